package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

func TestCall(t *testing.T) {
	const routines = `create table note (id int primary key);
create procedure report(in n int, out doubled int) begin select n; select 'second' as part; set doubled = 2 * n, @inner = 'seen'; end;
create procedure failing() begin select 1; signal sqlstate '45000'; end;
create procedure careless() begin start transaction; insert into note values (1); end`
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Schema: routines})
	conn := ks.Connect(t, harness.Capability(mysql.CLIENT_MULTI_RESULTS), harness.Capability(mysql.CLIENT_PS_MULTI_RESULTS))

	if got := allResults(t, conn, "call report((select count(*) + 21 from note), @out)"); got != "21 | second | OK" {
		t.Errorf("got %s", got)
	}
	conn.Expect(t, "select @out, @inner", "42 seen")
	ks.Connect(t).Expect(t, "select @out, @inner", "<null> <null>")
	if got := allResults(t, conn, "call failing()"); got != "1 | error 1644" {
		t.Errorf("got %s", got)
	}
	conn.Fails(t, mysql.ER_NOT_SUPPORTED_YET, "call careless()")
	conn.Expect(t, "select count(*) from note", "0")
	if message := conn.Fails(t, mysql.ER_SP_DOES_NOT_EXIST, "call missing"); !strings.Contains(message, ks.Name+".missing") {
		t.Errorf("%s does not name the keyspace", message)
	}
	people(t).Connect(t).Fails(t, mysql.ER_NOT_SUPPORTED_YET, "call report(1, @out)")

	id := prepareRaw(t, conn, "call report(?, ?)")
	sendRaw(t, conn, mysql.COM_STMT_EXECUTE, id, noCursor, []byte{2, 1, mysql.MYSQL_TYPE_TINY, 0, mysql.MYSQL_TYPE_NULL, 0, 8})
	packets := readRaw(t, conn, 4+4+4+1)
	if row, end := packets[10], packets[11]; !slices.Equal(row, []byte{0, 0, 16, 0, 0, 0}) || endStatus(end)&mysql.SERVER_PS_OUT_PARAMS == 0 {
		t.Errorf("OUT parameter: row %v, end %v", row, end)
	}
}

func TestCallSharesTheSessionsCountersAndVariables(t *testing.T) {
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Schema: `create table note (id int auto_increment primary key, body json);
create procedure add_note(in doc json) insert into note (body) values (doc);
create procedure newest() select last_insert_id();
create procedure first_page() select sql_calc_found_rows id from note order by id limit 1;
create procedure halfway() begin set @step = 7; insert into note values (); signal sqlstate '45000'; end`})
	pair := ks.Compare(t, harness.Capability(mysql.CLIENT_MULTI_RESULTS))
	for _, sql := range []string{
		"call add_note(json_object('a', 1))", "select last_insert_id()", "insert into note values ()", "call newest()",
		"call first_page()", "select found_rows()", "call halfway()", "select concat(@step, ' ', last_insert_id())",
	} {
		if got, want := allResults(t, pair.Proxy, sql), allResults(t, pair.Oracle, sql); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}

func TestIndirectWritesAreReadFromTheHome(t *testing.T) {
	cluster := harness.New(t)
	home := cluster.Keyspace(t, harness.Spec{Name: "home", Schema: `create table parent (id int primary key); insert into parent values (1);
create table note (parent_id int, foreign key (parent_id) references parent (id) on delete cascade);
create table event (id int);
create trigger noted after insert on event for each row insert into note values (1);
create procedure add_note() insert into note values (1)`})
	cluster.Keyspace(t, harness.Spec{Name: "far", Schema: `create table note (parent_id int); insert into note values (1), (1), (1);
create table neighbour (id int); insert into neighbour values (1)`})
	cluster.ApplyRules(t, "note -> home.note, far.note")
	cluster.StartProxy(t, harness.Config{"copy_lag": "1h"})

	const count = "select count(*) from note join far.neighbour on id = parent_id"
	for _, step := range [][2]string{{"call add_note()", "1"}, {"insert into event values (1)", "2"}, {"delete from parent", "0"}} {
		conn := home.Connect(t)
		conn.Expect(t, count, "3")
		conn.Must(t, step[0])
		conn.Expect(t, count, step[1])
	}
}
