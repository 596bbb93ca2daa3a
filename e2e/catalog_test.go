package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

const librarySchema = `
	create table author (id int auto_increment primary key, name varchar(40) not null default 'ünknown' comment 'who', key by_name (name));
	create table book (author_id int not null, n int not null, price decimal(8, 2), primary key (author_id, n),
		constraint written_by foreign key (author_id) references author (id), constraint not_free check (price > 0));
	create view cheap as select author_id, price from book where price < 5;
	create trigger priced before insert on book for each row set new.price = coalesce(new.price, 1);
	create procedure greet(in who char(9)) select who`

func librarySpec(name string) harness.Spec {
	return harness.Spec{Name: name, Shards: 2, VSchema: harness.HashVSchema("author.id", "book.author_id"), Schema: librarySchema}
}

// resultText gives a result with its headings, and the database's name taken out.
func resultText(conn *harness.Conn, protocol harness.Protocol, sql, database string) string {
	answer := conn.Answer(protocol, strings.ReplaceAll(sql, "$db", database))
	if answer.Err != nil {
		return fmt.Sprint("error ", harness.ErrorCode(answer.Err))
	}
	var text strings.Builder
	for _, column := range answer.Columns {
		text.WriteString(string(column.Name) + ", ")
	}
	return strings.ReplaceAll(text.String()+answer.String(), database, "$db")
}

func TestCatalogLooksLikeOneServer(t *testing.T) {
	ks := harness.New(t).Keyspace(t, librarySpec(""))
	pair := ks.Compare(t)
	pair.Check(t, "insert into author (name) values ('a'), ('b'), ('c'), ('d')") // makes our own tables too
	for _, sql := range harness.Statements(`
		show databases like '$db';
		show schemas where ` + "`Database`" + ` in ('$db', 'information_schema');
		show tables;
		show full tables from $db like '%o%';
		show full tables in $db where Table_type = 'VIEW';
		show tables like 'book';
		show tables like 'BOOK';
		show tables like '\_switchyard%';
		show tables from information_schema like 'COLUMNS%';
		show tables from missing;
		show table status like 'missing';
		show columns from author;
		show full fields from author from $db like 'n%';
		show full columns from $db.book where field = 'price';
		show full columns from author where lower(field) = 'name';
		show columns from cheap;
		show columns from missing;
		show columns from _switchyard_ids_v1;
		show columns from information_schema.schemata;
		describe book;
		desc $db.author name;
		explain author 'i%';
		show index from book where key_name = 'missing';
		show keys from book where length(key_name) = 0;
		show create table author;
		show create table $db.book;
		show create view cheap;
		show create table cheap;
		show create view book;
		show create database $db;
		show create schema if not exists $db;
		show create procedure greet;
		show triggers like 'author';
		show function status where db = '$db';
		show events;
		show collation like 'utf8mb4\_0900%';
		show character set where charset = 'latin1';
		show nonsense;
		select table_schema, table_name, table_type, engine from information_schema.tables where table_schema = database() order by 2;
		select count(*) from information_schema.tables where table_schema = '$db' and table_name = 'book';
		select schema_name from Information_schema.SCHEMATA where SCHEMA_NAME like '$db' order by 1;
		select * from information_schema.columns where table_schema = '$db' order by table_name, ordinal_position;
		select table_name, column_name from information_schema.columns where (table_schema, table_name, lower(column_name)) in (('$db', 'book', 'n'));
		select index_schema, table_name, index_name, column_name from information_schema.statistics where table_schema = '$db' order by 2, 3, seq_in_index;
		select * from information_schema.key_column_usage where referenced_table_schema = '$db';
		select * from information_schema.referential_constraints where constraint_schema = '$db';
		select c.constraint_name, c.constraint_type, k.column_name from information_schema.table_constraints c
			join information_schema.key_column_usage k using (constraint_schema, table_name, constraint_name)
			where c.table_schema = database() order by 1, 3;
		select * from information_schema.check_constraints where constraint_schema = '$db';
		select table_schema, table_name, view_definition from information_schema.views where table_schema = "$db";
		select trigger_schema, trigger_name, event_object_table from information_schema.triggers where trigger_schema = '$db';
		select specific_schema, parameter_name from information_schema.parameters where specific_schema = '$db';
		select ENGINE from information_schema.engines where support = 'DEFAULT';
	`) {
		for _, protocol := range []harness.Protocol{harness.Text, harness.Prepared} {
			got, want := resultText(pair.Proxy, protocol, sql, ks.Name), resultText(pair.Oracle, protocol, sql, ks.Oracle.Physical)
			if got != want {
				t.Errorf("%s (%s)\n got: %s\nwant: %s", sql, protocol, got, want)
			}
		}
	}

	// These hold times, which differ.
	for _, sql := range []string{"show table status", "show triggers", "show procedure status where db = '$db'", "show index from book"} {
		got, want := pair.Proxy.Must(t, strings.ReplaceAll(sql, "$db", ks.Name)), pair.Oracle.Must(t, strings.ReplaceAll(sql, "$db", ks.Oracle.Physical))
		if len(got.Columns) != len(want.Columns) || fmt.Sprint(got.Column(1), got.Column(2)) != fmt.Sprint(want.Column(1), want.Column(2)) {
			t.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
		}
	}
	fields, err := pair.Proxy.FieldList("author", "n%")
	if err != nil || len(fields) != 1 || string(fields[0].Name) != "name" || string(fields[0].Schema) != ks.Name {
		t.Errorf("COM_FIELD_LIST gave %v, %v", fields, err)
	}
}

func TestCatalogFollowsRulesAndRoles(t *testing.T) {
	cluster := harness.New(t)
	library := cluster.Keyspace(t, librarySpec("library"))
	office := cluster.Keyspace(t, harness.Spec{Name: "office", Schema: "create table salary (n int); create table archive (n int)"})
	cluster.ApplyRules(t, "writer -> library.author", "library.pay -> office.salary", "office.archive ->")
	cluster.StartProxy(t, harness.Config{"users": []map[string]any{
		{"name": harness.User, "password": harness.Password},
		{"name": "reader", "password": harness.Password, "grants": []map[string]string{{"keyspace": "library", "role": "read-only"}}},
	}})
	conn := library.Connect(t)
	conn.Must(t, "insert into author (name) values ('a'), ('b'), ('c'), ('d')")
	conn.Must(t, "create view wages as select a.name, s.n * 1.5 as wage from author a, office.salary s")
	office.Shards[0].Exec(t, "create table fresh (n int)")

	conn.Expect(t, "show databases", "information_schema; library; office")
	conn.Expect(t, "show shards like 'l%'", "library/-80; library/80-")
	conn.Expect(t, "show tables", "author; book; cheap; pay; wages; writer")
	conn.Expect(t, "show tables from office", "fresh; salary")
	conn.Expect(t, "describe pay", "n int YES  "+harness.Null+" ")
	conn.Expect(t, "select column_name, column_type from information_schema.columns where table_name = 'wages' order by ordinal_position",
		"name varchar(40); wage decimal(12,1)")
	for sql, want := range map[string]string{
		"show create table writer": "writer CREATE TABLE `writer` (",
		"show index from writer":   "writer 0 PRIMARY",
		"show create view wages":   "wages CREATE ALGORITHM",
	} {
		if got := conn.Must(t, sql).String(); !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", sql, got)
		}
	}
	conn.Must(t, "create temporary table notes (line text)")
	conn.Expect(t, "show columns from notes like 'line'", "line text YES  "+harness.Null+" NULL") // MySQL spells Extra so for a temporary table

	login := cluster.Proxy.Login
	login.User = "reader"
	reader := harness.Connect(t, login, "library")
	reader.Expect(t, "show databases", "information_schema; library")
	reader.Expect(t, "show tables like '%a%'", "author; cheap; wages")
	reader.Fails(t, mysql.ER_DBACCESS_DENIED_ERROR, "show tables from office")
	reader.Fails(t, mysql.ER_DBACCESS_DENIED_ERROR, "show create table office.salary")
	reader.Fails(t, mysql.ER_DBACCESS_DENIED_ERROR, "describe pay")
	reader.Fails(t, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, "show binary logs")

	for _, table := range reader.Must(t, "show tables from information_schema").Column(0) {
		rows := reader.Must(t, "select * from information_schema."+table).String()
		for _, secret := range []string{library.Shards[0].Physical, library.Shards[1].Physical, "_switchyard_", "salary"} {
			if strings.Contains(rows, secret) && (table != "VIEWS" || secret != "salary") { // a view's text names what it reads
				t.Errorf("information_schema.%s shows %s", table, secret)
			}
		}
	}
}
