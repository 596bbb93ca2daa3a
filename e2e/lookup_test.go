package e2e

import (
	"fmt"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// lookupKeyspace has members sharded by team, with generated ids, a unique lookup on email and a plain one on city.
func lookupKeyspace(t *testing.T) *harness.Keyspace {
	name := harness.UniqueName("ks")
	return harness.Shared(t).Keyspace(t, harness.Spec{
		Name: name, Shards: 2,
		Schema: `create table member (id int auto_increment primary key, team int not null, email varchar(20), city varchar(20), visits int default 0, unique key (email));
			create table by_email (email varchar(20) primary key, keyspace_id varbinary(16));
			create table by_city (city varchar(20), keyspace_id varbinary(16), primary key (city, keyspace_id))`,
		VSchema: fmt.Sprintf(`{"sharded": true,
			"vindexes": {"hash": {"type": "hash"}, "text": {"type": "unicode_loose_xxhash"},
				"email": {"type": "consistent_lookup_unique", "owner": "member", "params": {"table": "%s.by_email", "from": "email", "to": "keyspace_id"}},
				"city": {"type": "lookup", "owner": "member", "params": {"table": "%[1]s.by_city", "from": "city", "to": "keyspace_id"}}},
			"tables": {
				"member": {"column_vindexes": [{"column": "team", "name": "hash"}, {"column": "email", "name": "email"}, {"column": "city", "name": "city"}]},
				"by_email": {"column_vindexes": [{"column": "email", "name": "text"}]},
				"by_city": {"column_vindexes": [{"column": "city", "name": "text"}]}}}`, name),
	})
}

func TestLookupsAndUniqueKeysFollowEveryKindOfWrite(t *testing.T) {
	t.Parallel()
	keyspace := lookupKeyspace(t)
	pair := keyspace.Compare(t)
	for _, sql := range harness.Statements(`
		insert into member (id, team, email, city) values (1, 1, 'a', 'Oslo'), (2, 4, 'b', 'Oslo'), (3, 1, 'c', 'oslo'), (4, 4, null, null);
		insert into member (id, team, email) values (5, 4, 'A');
		insert into member (id, team, email) values (1, 4, 'other');
		insert into member (id, team, email) values (6, 1, 'x'), (6, 4, 'y');
		insert ignore into member (id, team, email) values (7, 4, 'a'), (8, 4, 'd'), (2, 1, 'e'), (9, 1, 'd');
		insert into member (id, team, email) values (10, 4, 'a'), (11, 4, 'f') on duplicate key update visits = visits + 1;
		insert into member (id, team, email) values (1, 4, 'g') on duplicate key update team = values(team), email = values(email);
		insert into member (id, team, email) values (12, 1, 'g') on duplicate key update id = id + 100;
		replace into member (id, team, email, city) values (2, 1, 'c', 'Rome');
		update member set email = 'h' where id = 2;
		update member set email = 'G' where id = 2;
		update member set id = 8 where id = 2;
		update member set team = 5 - team;
		update member set city = 'Oslo' where team = 1;
		update member set visits = 9 where email = 'H';
		delete from member where email = 'd';
		delete from member where city = 'Rome';
		insert into member (id, team, email, city) select id + 200, team, concat(email, '2'), city from member;`) {
		pair.CheckAs(t, harness.Text, sql)
		pair.Script(t, `
			select * from member;
			select id from member where email in ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h');
			select count(*) from member where city = 'OSLO';`)
		pair.Proxy.Expect(t, `select (select count(*) from by_email) - (select count(email) from member),
			(select count(*) from by_city) - (select count(distinct city, team) from member)`, "0 0")
	}
	sent := keyspace.Cluster.Record(t, func() { pair.Check(t, "select id from member where email = 'g'") })
	if got, want := sent.In(keyspace.Name).Matching("member").Shards(), keyspace.Name+"/-80"; got != want {
		t.Errorf("a read by email reached %s, want %s", got, want)
	}
}

func TestKeysAreSearchedForAsTheyAreStored(t *testing.T) {
	t.Parallel()
	pair := lookupKeyspace(t).Compare(t, harness.Capability(mysql.CLIENT_FOUND_ROWS))
	pair.Script(t, `
		insert into member (id, team, email) values (1, 1, 'a'), (2, 4, 'b'), (3, 4, '12345678901234567890');
		replace into member (id, team, email) values (4, 1, 0);
		insert ignore into member (id, team, email) values (5, 1, '12345678901234567890x'), (6, 1, 'c2345678901234567890x');
		insert into member (id, team, email) values (1.2, 4, 'd');
		insert into member (id, team, email) values ('abc', 4, 'd');
		update ignore member set email = 'a' where id = 2;
		update ignore member set id = 1 where id = 2;
		update member set visits = 7, email = concat(email, visits) where id < 3;
		select id from member where email in ('0', 'a7', 'b7', '12345678901234567890', 'c2345678901234567890');
		select * from member;`)
}

func TestUpsertMeetsARivalThatArrivesAfterItsSearch(t *testing.T) {
	t.Parallel()
	keyspace := lookupKeyspace(t)
	gate, slow, rival := keyspace.ShardOf(1).Connect(t), keyspace.Connect(t), keyspace.Connect(t)
	gate.Must(t, "create trigger gate before insert on member for each row do if(new.id = 2, get_lock(database(), 60) + release_lock(database()), 0)")
	gate.Must(t, "do get_lock(database(), 0)")
	slow.Must(t, "set session transaction isolation level read committed")
	outcome := runInBackground(slow, "insert into member (id, team, email) values (2, 1, 'a') on duplicate key update email = 'b', visits = visits + 1")
	awaitNamedLock(t, gate)
	rival.Must(t, "insert into member (id, team, email) values (1, 1, 'a')")
	gate.Must(t, "do release_lock(database())")
	harness.Check(t, <-outcome)
	rival.Expect(t, "select id, email, visits from member", "1 b 1")
	rival.Expect(t, "select email from by_email", "b")
}

func TestRowsAreChangedByAnyKindOfKeyAndInOrder(t *testing.T) {
	t.Parallel()
	keyspace := harness.Shared(t).Keyspace(t, harness.Spec{
		Shards: 2, VSchema: harness.HashVSchema("step.list"),
		Schema: "create table step (list int, flags bit(8), position int, note varchar(9), primary key (list, flags), unique key (list, position))",
	})
	keyspace.Compare(t).Script(t, `
		insert into step values (1, 1, 1, ''), (1, 49, 2, ''), (1, 200, 3, ''), (4, 0, 1, '');
		update step set position = position + 1 order by position desc limit 9;
		update step set list = list + 10;
		insert into step select list + 10, flags, position, flags from step;
		delete from step order by list, position limit 2;
		select * from step;`)
	keyspace.CheckPlacement(t, "step", "list")
}

func TestCopiesOfAReferenceTableStayEqual(t *testing.T) {
	t.Parallel()
	keyspace := harness.Shared(t).Keyspace(t, harness.Spec{
		Shards: 2, VSchema: `{"sharded": true, "tables": {"label": {"type": "reference"}}}`,
		Schema: "create table label (id int auto_increment primary key, token char(36) default (uuid()), n double)",
	})
	conn := keyspace.Connect(t)
	conn.Must(t, "insert into label (n) values (rand()), (1)")
	conn.Must(t, "update label set n = rand() where id = 2")
	conn.Must(t, "update label set n = 5, id = n + 1 where id = 1")
	conn.Fails(t, 1235, "update label set token = default")
	conn.Fails(t, 1235, "insert into label (id) values (2) on duplicate key update token = default")
	conn.Expect(t, "select id from label order by id", "2; 6")
	const all = "select * from label order by id"
	keyspace.Shards[1].Connect(t).Expect(t, all, keyspace.Shards[0].Connect(t).Must(t, all).String())
}

func TestLastInsertIDIsThatOfTheFirstStoredRow(t *testing.T) {
	t.Parallel()
	const schema = "create table tag (id int auto_increment, team int not null default 1, name varchar(9), n int default 0, primary key (id), unique key (team, name))"
	for _, spec := range []harness.Spec{{Schema: schema}, {Schema: schema, Shards: 2, VSchema: harness.HashVSchema("tag.team")}} {
		conn := harness.Shared(t).Keyspace(t, spec).Connect(t)
		for _, c := range [][2]string{
			{"insert into tag (team, name) values (1, 'a'), (4, 'b')", "a"},
			{"insert into tag values (50, 4, 'explicit', 0)", "a"},
			{"insert into tag (id, name) values (60, 'c'), (null, 'd'), (0, 'e')", "d"},
			{"insert ignore into tag (team, name) values (1, 'a'), (4, 'b'), (4, 'f'), (1, 'g')", "f"},
			{"insert ignore into tag (name) values ('a')", "f"},
			{"insert into tag (name) values ('a') on duplicate key update n = n + 1", "f"},
			{"insert into tag (team, name) values (1, 'a'), (4, 'h') on duplicate key update n = n + 1", "h"},
			{"insert into tag (name) values ('c') on duplicate key update id = last_insert_id(id)", "c"},
			{"insert into tag (team, name) select 4, concat(name, '2') from tag where name in ('a', 'b') order by name", "a2"},
			{"update tag set n = last_insert_id(id) where name = 'e'", "e"},
		} {
			conn.Must(t, c[0])
			if got := conn.Must(t, "select name from tag where id = last_insert_id()").String(); got != c[1] {
				t.Errorf("%d shards: after %s, LAST_INSERT_ID() is that of %q, want %q", spec.Shards, c[0], got, c[1])
			}
		}
	}
}

func TestMovedRowsArriveUnchanged(t *testing.T) {
	t.Parallel()
	keyspace := harness.Shared(t).Keyspace(t, harness.Spec{
		Shards: 2, VSchema: harness.HashVSchema("kinds.id", "parent.id", "child.parent_id"),
		Schema: `create table kinds (id int primary key, f float, d double, ts timestamp(3) null, j json, e enum('a', '2'), bits bit(9),
				l varchar(9) charset latin1, b blob, g point, twice int as (id * 2), hidden int invisible default 7);
			create table parent (id int primary key);
			create table child (parent_id int, n int, primary key (parent_id, n), foreign key (parent_id) references parent (id) on delete cascade)`,
	})
	keyspace.Compare(t).Script(t, `
		set time_zone = '+05:30';
		insert into kinds (id, f, d, ts, j, e, bits, l, b, g, hidden) values
			(1, 1.2345678, 0.1e0 + 0.2e0, '2024-03-31 02:30:00.125', '{"a": [1.0, null, "é\\\\"]}', '2', b'100000001', 'é', x'005c27ff', point(1, 2), 8);
		update kinds set id = 4;
		select id, f + 0e0, d, ts, j, e + 0, bits + 0, hex(l), hex(b), st_astext(g), twice, hidden from kinds;
		insert into parent values (1), (2), (4);
		insert into child values (1, 1), (1, 2);
		update child set parent_id = 4 where n = 1;
		update child set parent_id = 6 where n = 2;
		update parent set id = 7 where id = 1;
		update parent set id = 8 where id = 2;
		select * from parent left join child on parent_id = id;`)
	keyspace.CheckPlacement(t, "kinds", "id")
	keyspace.CheckPlacement(t, "child", "parent_id")
}
