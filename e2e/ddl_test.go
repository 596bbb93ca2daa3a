package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

func mustMention(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

// tablesOnShards lists what each shard holds, as "a b | a", scratch tables included.
func tablesOnShards(t *testing.T, ks *harness.Keyspace) string {
	t.Helper()
	var all []string
	for _, shard := range ks.Shards {
		all = append(all, strings.Join(shard.Connect(t).Must(t, `select table_name from information_schema.tables where table_schema = database()
			and (table_name not like '\_switchyard%' or table_name like '%probe%') order by 1`).Column(0), " "))
	}
	return strings.Join(all, " | ")
}

func expectTables(t *testing.T, ks *harness.Keyspace, want string) {
	t.Helper()
	if got := tablesOnShards(t, ks); got != want {
		t.Errorf("the shards hold %q, want %q", got, want)
	}
}

func TestDDLAnswersAsMySQL(t *testing.T) {
	t.Parallel()
	for _, spec := range []harness.Spec{{}, {Shards: 2, VSchema: harness.HashVSchema("t.id", "t2.id", "child.t_id", "country")}} {
		harness.New(t).Keyspace(t, spec).Compare(t).Script(t, `
			create table t (id bigint primary key auto_increment, name varchar(20) not null default 'x', n int, check (n > 0)) /*! engine = innodb */;
			create table t (id int);
			create table if not exists t (id int);
			show warnings;
			insert into t (n) values (1), (2), (3), (4);
			alter table t add note text, add index by_n (n), algorithm = copy;
			alter table t add note text;
			alter table t add column;
			alter table t drop column nothing;
			alter table missing add n int;
			create unique index by_name using btree on t (id, name(3)) algorithm inplace lock = none;
			drop index by_n on t;
			drop index by_n on t;
			/*!40000 alter table t disable keys */;
			select * from t order by id;
			create table country (code char(2) primary key);
			create table child (t_id bigint, code char(2), constraint up foreign key (t_id) references t (id) on delete cascade,
				foreign key (code) references country (code));
			insert into child values (1, null), (4, null);
			insert into child values (9, null);
			drop table t;
			truncate t;
			delete from t where id = 4;
			select * from child;
			alter table child drop foreign key up;
			truncate table t;
			insert into t (n) values (5);
			alter table t auto_increment = 100;
			insert into t (n) values (6);
			create table t2 like t;
			insert into t2 (n) values (0);
			rename table t to swap, t2 to t, swap to t2;
			select * from t2 order by id;
			rename table t to t2;
			drop table t, missing;
			drop table if exists t, missing;
			alter table t2 rename to t;
			select id, n from t order by id;
			select * from t2;
			begin;
			insert into t (n) values (7);
			create table plain (n int);
			rollback;
			select count(*) from t;
			drop table plain, child, t, country;
			select count(*) from information_schema.tables where table_schema = database();`)
	}
}

func TestDDLIsSeenByAllProxies(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ks := c.Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("t.id"), Schema: "create table t (id int)"})
	one, other := c.StartProxy(t, nil).Connect(t, ks.Name), c.StartProxy(t, nil).Connect(t, ks.Name)
	values := "4"
	for i := range 5 {
		other.Must(t, "insert into t values ("+values+")")
		one.Must(t, fmt.Sprintf("alter table t add c%d int first", i))
		values = "1, " + values
	}
	ks.CheckPlacement(t, "t", "id")
}

func TestUnlistedTablesArePinned(t *testing.T) {
	t.Parallel()
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 2})
	pair := ks.Compare(t)
	pair.Script(t, `
		set foreign_key_checks = 0;
		create table posts (id int auto_increment primary key, user_id int, foreign key (user_id) references users (id) on delete cascade);
		set foreign_key_checks = 1;
		create table users (id int auto_increment primary key, email varchar(20) unique);
		insert into users (email) values ('a'), ('b'), ('c'), ('d');
		insert into users (email) values ('A');
		insert into posts (user_id) values (1), (4);
		insert into posts (user_id) values (99);
		delete from users where id = 4;
		select email, posts.id from users join posts on user_id = users.id;
		rename table posts to articles;
		select * from articles;`)
	pair.Proxy.Must(t, "create table "+ks.Name+".later (id int primary key)")
	mustMention(t, pair.Proxy.Must(t, "show warnings").String(), "pinned to shard "+ks.Name+"/-80")
	expectTables(t, ks, "articles later users | ")

	_, err := ks.Cluster.TryYardctl(t, "ApplyVSchema", "--vschema", harness.HashVSchema("users.id"), ks.Name)
	mustMention(t, fmt.Sprint(err), "users: it is now pinned", "strands")
	ks.Cluster.Yardctl(t, "ApplyVSchema", "--vschema", harness.HashVSchema("later.id"), ks.Name)
	pair.Proxy.Must(t, "insert into later values (1), (4)")
	ks.CheckPlacement(t, "later", "id")
}

func TestDDLThatStopsHalfWay(t *testing.T) {
	t.Parallel()
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("t.id", "u.id"), Schema: "create table t (id int, n int)"})
	conn := ks.Connect(t)
	conn.Must(t, "insert into t values (1, 1), (4, 999)")
	const alter = "alter table t modify n tinyint, add index (n)"
	mustMention(t, conn.Fails(t, 1264, alter), "half-way", "failed on "+ks.Name+"/80-: Out of range", "done on "+ks.Name+"/-80")
	conn.Must(t, "update t set n = 4 where id = 4")
	conn.Must(t, alter)
	for _, shard := range ks.Shards {
		shard.Connect(t).Expect(t, "select index_name from information_schema.statistics where table_schema = database() and table_name = 't'", "n")
	}

	ks.Shards[0].Exec(t, "alter table t modify n tinyint first")
	mustMention(t, conn.Fails(t, 1105, "select * from t"), "different columns")
	conn.Must(t, "alter table t modify n tinyint first")
	conn.Expect(t, "select * from t where n = 1", "1 1")

	ks.Shards[0].Exec(t, "alter table t add extra int; create table u (id int)")
	conn.Must(t, "alter table t drop extra")
	conn.Must(t, "create table u (id int)")
	expectTables(t, ks, "t u | t u")
	ks.Shards[0].Exec(t, "drop table u")
	conn.Must(t, "drop table u")
	conn.Fails(t, 1051, "drop table u")
	expectTables(t, ks, "t | t")

	ks.Shards[1].Exec(t, "create table u (id int, unexpected int)")
	mustMention(t, conn.Fails(t, 1050, "create table u (id int)"), "failed on "+ks.Name+"/80-")
	ks.Shards[0].Exec(t, "drop table u")
	mustMention(t, conn.Fails(t, 1050, "rename table t to u"), "failed on "+ks.Name+"/80-")
	ks.Shards[1].Exec(t, "drop table u")
	conn.Must(t, "rename table t to u")
	conn.Expect(t, "select id from u order by id", "1; 4")
}

func TestDDLAndRules(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Keyspace(t, harness.Spec{Name: "main", Schema: "create table product (id int primary key, name varchar(9)); insert into product values (1, 'pen')"})
	shop := c.Keyspace(t, harness.Spec{Name: "shop", Shards: 2, VSchema: harness.HashVSchema("orders.id"), Schema: "create table orders (id int, product_id int)"})
	c.ApplyRules(t, "product -> main.product", "purchases -> shop.orders", "orders -> shop.orders")
	conn := shop.Connect(t)
	for _, sql := range []string{"drop table purchases", "truncate product", "alter table product add n int", "create table purchases (n int)"} {
		mustMention(t, conn.Fails(t, 1235, sql), "routing rule")
	}
	conn.Must(t, "create table if not exists product (n int)")
	conn.Must(t, "alter table orders add n int")
	conn.Must(t, "insert into orders values (1, 1, 1), (4, 1, 2)")

	conn.Must(t, "create view sold as select o.id, p.name from purchases o join product p on p.id = o.product_id")
	conn.Must(t, "create view everything as select * from product")
	conn.Must(t, "alter table main.product add price int")
	conn.Fails(t, 1050, "create table sold (n int)")
	conn.Fails(t, 1353, "create view wrong (a, b) as select id from product")
	expectTables(t, shop, "orders | orders")
	other := c.StartProxy(t, nil).Connect(t, "main")
	other.Expect(t, "select * from shop.sold order by id", "1 pen; 4 pen")
	other.Expect(t, "select * from shop.everything", "1 pen")
	conn.Must(t, "alter view sold as select count(*) as n from orders")
	other.Expect(t, "select * from shop.sold", "2")
	conn.Must(t, "drop view sold, everything")
	other.Fails(t, 1146, "select * from shop.everything")

	conn.Must(t, "create database if not exists shop")
	conn.Fails(t, 1007, "create database shop")
	mustMention(t, conn.Fails(t, 1235, "create database other"), "ApplyKeyspace")
	mustMention(t, conn.Fails(t, 1235, "drop database shop"), "DeleteKeyspace")
	conn.Expect(t, "analyze table orders, main.product", "shop.orders analyze status OK; main.product analyze status OK")
}

func TestViewsAndCopiesOfTables(t *testing.T) {
	t.Parallel()
	ks := harness.Shared(t).Keyspace(t, harness.Spec{
		Shards: 2, VSchema: harness.HashVSchema("t.id", "spread.id"),
		Schema: "create table t (id int primary key, name varchar(9) collate utf8mb4_bin default 'x', price decimal(6,2))",
	})
	ks.Compare(t).Script(t, `
		insert into t values (1, 'a', 1.5), (4, 'a', 2), (6, 'b', null);
		create table notes (id int, note text);
		insert into notes values (4, 'hi');
		/*!50001 create algorithm=undefined */ /*!50013 definer=root@localhost sql security definer */ /*!50001 view totals (name, total) as select name, sum(price) from t group by name */;
		create view totals as select 1;
		create view noted as select t.id, note from t join notes using (id);
		create view nested as select * from totals where total > 3;
		create view t as select 1;
		create view broken as select nothing from t;
		select * from totals order by name;
		select * from noted;
		select * from nested;
		create or replace view noted as select note from notes;
		select * from noted;
		drop table noted;
		drop view t;
		drop view nested, noted, totals;
		drop view if exists totals;
		create table summary (extra int default 7) as select name, count(*) as n, sum(price) as total, concat(name, '!') as label from t group by name;
		select * from summary order by name;
		create table spread (primary key (id)) select * from t;
		select * from spread order by id;
		create table failing (name varchar(9) primary key) select name from t;
		create table notes2 as select * from notes;
		create table pinned like t;
		insert into pinned (id) values (4);
		select * from pinned, notes2;`)
	expectTables(t, ks, "notes notes2 pinned spread summary t | spread t")
	ks.CheckPlacement(t, "spread", "id")
}

func TestTemporaryTables(t *testing.T) {
	t.Parallel()
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("t.id"), Schema: "create table t (id int primary key)"})
	pair := ks.Compare(t)
	pair.Script(t, `
		insert into t values (1), (4), (6);
		create temporary table picks (id int auto_increment primary key, n int);
		create temporary table picks (id int);
		begin;
		insert into t values (7);
		insert into picks (n) values (1), (4);
		create temporary table copied as select id from t where id > 1;
		select t.id from t join picks on n = t.id order by 1;
		select * from copied order by id;
		rollback;
		select count(*) from t;
		alter table picks add m int default 3, rename to chosen;
		insert into chosen (n) select id from t order by id;
		select n, m from chosen order by n;
		create temporary table t (word text);
		insert into t values ('hides the other');
		select * from t;
		truncate t;
		drop table t;
		select * from t order by id;
		drop temporary table t;
		drop temporary table if exists t, copied;`)
	ks.Connect(t).Fails(t, 1146, "select * from chosen")
	expectTables(t, ks, "t | t")
}

func TestStoredPrograms(t *testing.T) {
	t.Parallel()
	ks := harness.Shared(t).Keyspace(t, harness.Spec{
		Shards: 2, VSchema: harness.HashVSchema("t.id", "audit.t_id"), Schema: "create table t (id int, n int); create table audit (what text, t_id int)",
	})
	pair := ks.Compare(t)
	pair.Script(t, `
		create function twice(n int) returns int deterministic return n * 2;
		/*!50003 create*/ /*!50017 definer=root@localhost*/ /*!50003 trigger doubled before insert on t for each row begin set new.n = twice(new.n); insert into audit values (concat('n=', new.n), new.id); end */;
		create trigger doubled before insert on t for each row set new.n = 0;
		insert into t values (1, 1), (4, 2);
		select t.id, twice(n), what from t join audit on t_id = id order by id;
		drop trigger doubled;
		drop trigger doubled;
		drop function if exists twice;`)
	for _, sql := range []string{
		"create function total() returns int reads sql data return (select count(*) from t)",
		"create trigger moves before insert on t for each row set new.id = new.id + 1",
		"create trigger strays after insert on t for each row insert into audit values ('x', new.n)",
		"create event sweep on schedule every 1 day do delete from t",
	} {
		pair.Proxy.Fails(t, 1235, sql)
	}
}

func TestDDLCannotReachTheServer(t *testing.T) {
	t.Parallel()
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Schema: "create table t (id int)"})
	conn, physical := ks.Connect(t), ks.Oracle.Physical
	for sql, code := range map[string]uint16{
		"create user someone":                                                  1227,
		"create table x (n int) data directory = '/nowhere'":                   1227,
		"create table x as select load_file('/nowhere')":                       1227,
		"create procedure p() set global sort_buffer_size = default":           1227,
		"create procedure p() begin prepare s from 'do 1'; execute s; end":     1227,
		"create procedure p() select user from mysql.user":                     1044,
		"create procedure p() select * from " + physical + ".t":                1044,
		"create procedure p() select * from t, " + physical + ".t " + physical: 1044,
		"create table x like " + physical + ".t":                               1049,
		"create table " + ks.Shards[0].Physical + ".x (n int)":                 1049,
		"create table mysql.x (n int)":                                         1044,
		"create view v as select user from mysql.user":                         1049,
		"create table _switchyard_x (n int)":                                   1103,
	} {
		conn.Fails(t, code, sql)
	}
	conn.Must(t, "create procedure "+ks.Name+".p(n int) begin insert into "+ks.Name+".t values (n); update t a set a.id = a.id + 1; end")
	conn.Must(t, "call p(1)")
	conn.Expect(t, "select * from t", "2")
}
