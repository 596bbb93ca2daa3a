package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"golang.org/x/sync/errgroup"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

const peopleSchema = `create table person (id bigint primary key, name varchar(40), photo longblob, born datetime(6));`

const peopleRows = `insert into person (id, name) values (1, 'ann'), (2, 'Zoë'), (4, 'bob'), (6, 'eve')`

// addPeople adds a keyspace whose table has rows on both of its two shards.
func addPeople(t testing.TB, cluster *harness.Cluster) *harness.Keyspace {
	t.Helper()
	ks := cluster.Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("person.id"), Schema: peopleSchema})
	ks.Oracle.Exec(t, peopleRows)
	ks.Shards[0].Exec(t, peopleRows+"; delete from person where id > 3")
	ks.Shards[1].Exec(t, peopleRows+"; delete from person where id <= 3")
	return ks
}

// people is shared by the tests that leave its rows as they are.
var people = harness.Fixture(func(t testing.TB) *harness.Keyspace { return addPeople(t, harness.Shared(t)) })

// compareAsText is Pair.Script for statements whose outcome depends on running once.
func compareAsText(t *testing.T, pair harness.Pair, script string) {
	t.Helper()
	for _, sql := range harness.Statements(script) {
		pair.CheckAs(t, harness.Text, sql)
	}
}

// backendConnections counts the connections to a keyspace's databases.
func backendConnections(t *testing.T, ks *harness.Keyspace, condition string) (total int) {
	t.Helper()
	for _, shard := range ks.Shards {
		conn := harness.Connect(t, shard.Server, "")
		count, err := strconv.Atoi(conn.Must(t, "select count(*) from information_schema.processlist where db = ? and "+condition, shard.Physical).String())
		harness.Check(t, err)
		harness.Check(t, conn.Quit())
		total += count
	}
	return total
}

func TestSetForms(t *testing.T) {
	compareAsText(t, people(t).Compare(t), `
set time_zone = '+03:00', session div_precision_increment = 6, @@local.group_concat_max_len := 10, @@unique_checks = off;
select @@time_zone, 1/3, @@group_concat_max_len, @@unique_checks, from_unixtime(0);
set time_zone = default, div_precision_increment = default;
select @@time_zone, 1/3;
/*!40101 set @old_mode = @@sql_mode, sql_mode = 'no_auto_value_on_zero' */;
select @@sql_mode;
set sql_mode = @old_mode;
set autocommit = 1, sql_mode = concat(@@sql_mode, ',PIPES_AS_CONCAT');
select @@sql_mode, 'a' || 'b';
set timestamp = 1000000000.5;
select now(1) from person;
set timestamp = 0;
select year(now()) > 2001;
set session transaction isolation level read committed, read only;
select @@transaction_isolation, @@transaction_read_only;
set @@session.transaction_read_only = 0;
set @@transaction_isolation = 'serializable';
select @@transaction_isolation, @@transaction_read_only;
set session net_read_timeout = 700, session net_write_timeout = 800, wait_timeout = 900, last_insert_id = 42;
select @@net_read_timeout, @@net_write_timeout, @@wait_timeout, last_insert_id();
show variables like 'wait_timeout';
show session variables where variable_name in ('autocommit', 'time_zone', 'net_write_timeout');
set sql_select_limit = 1;
select id from person order by id;
set sql_select_limit = default;
select id from person order by id;
set time_zone = '+01:00', no_such_variable = 1;
set time_zone = 'nowhere';
set sql_mode = 'nonsense';
set max_connections = 5;
set version = 'x';
set time_zone;
set @a = ;
set @a = 1 2;
set names nonsense;
select @@time_zone`)
}

func TestSetThatDependsOnEarlierValues(t *testing.T) {
	for _, earlier := range []string{"set optimizer_switch = 'mrr=off'", "set sql_big_selects = 1"} {
		compareAsText(t, people(t).Compare(t), earlier+`;
set optimizer_switch = 'skip_scan=off';
set max_join_size = 1000;
select @@optimizer_switch, @@sql_big_selects from person;
set sql_big_selects = 1;
select @@sql_big_selects from person;
set max_join_size = 2000, sql_big_selects = 1;
select @@sql_big_selects from person`)
	}
}

func TestSQLModeChangesHowTextIsRead(t *testing.T) {
	pair := people(t).Compare(t)
	compareAsText(t, pair, `
set sql_mode = 'ANSI_QUOTES';
select "name" from person where "id" = 1;
set @v = 'a\\b', sql_mode = 'NO_BACKSLASH_ESCAPES';
select 'a\', @v from person where id = 4`)
	for _, text := range []string{`\`, `'`, `\'; select 1 -- `} {
		pair.Check(t, "set @v = ?", text)
		pair.Proxy.Expect(t, "select @v", text)
	}
	if !strings.Contains(pair.Proxy.StatusString(), "NO_BACKSLASH") {
		t.Errorf("status %s lacks NO_BACKSLASH_ESCAPES", pair.Proxy.StatusString())
	}
}

func TestCharacterSets(t *testing.T) {
	latin1 := func(c *client.Conn) error { return c.SetCollation("latin1_swedish_ci") }
	pair := people(t).Compare(t, latin1)
	compareAsText(t, pair, `
select @@character_set_client, @@character_set_results, @@collation_connection;
select name from person order by id;
set @z = 'Zo`+"\xeb"+`';
select id from person where name = @z;
set names utf8mb4 collate utf8mb4_bin;
select 'q' = 'Q', @z, name from person where id = 2;
set names 'utf8mb4';
select 'q' = 'Q';
set character_set_results = null, character_set_connection = latin1;
select @@character_set_results, @@collation_connection, @z;
set character set utf8mb3;
select @@character_set_client, @@character_set_results, @@collation_connection`)

	pair.Proxy.Fails(t, mysql.ER_WRONG_VALUE_FOR_VAR, "set names gbk")
	pair.Proxy.Expect(t, "select @@character_set_client", "utf8mb3")
	sjis := func(c *client.Conn) error { return c.SetCollation("sjis_japanese_ci") }
	if _, err := harness.Dial(t.Context(), people(t).Cluster.Proxy.Login, "", sjis); harness.ErrorCode(err) != mysql.ER_WRONG_VALUE_FOR_VAR {
		t.Errorf("a login in sjis: %v", err)
	}
}

func TestWarnings(t *testing.T) {
	pair := people(t).Compare(t, oldEOF) // go-mysql reads the count only from such a packet.
	if got := pair.CheckAs(t, harness.Text, "select cast(name as signed) from person").Warnings; got != 4 {
		t.Errorf("got %d warnings from two shards, want 4", got)
	}
	compareAsText(t, pair, `
show warnings;
show count(*) warnings;
show errors;
select @@warning_count;
show warnings;
select binary name from person;
show warnings;
set div_precision_increment = 99;
show warnings limit 1;
show warnings limit 1, 1;
set time_zone = 'nowhere';
show errors;
show count(*) errors`)
	pair.CheckAs(t, harness.Prepared, "show warnings")
}

func TestStatusFlags(t *testing.T) {
	pair := people(t).Compare(t)
	for _, sql := range []string{
		"begin", "commit", "set autocommit = 0", "set @a = 1", "select 1", "select * from person", "set autocommit = 1", "start transaction", "rollback",
	} {
		pair.CheckAs(t, harness.Text, sql)
		if got, want := pair.Proxy, pair.Oracle; got.IsAutoCommit() != want.IsAutoCommit() || got.IsInTransaction() != want.IsInTransaction() {
			t.Errorf("after %s: got %s, want %s", sql, got.StatusString(), want.StatusString())
		}
	}
}

func TestStatementsWithoutContent(t *testing.T) {
	pair := people(t).Compare(t)
	for _, sql := range []string{"-- a dump's comment", "/* nothing */", "/*!99999 select 1 */", "", " ", "select $$", "select ?", "frobnicate", "select 1; select 2"} {
		pair.CheckAs(t, harness.Text, sql)
	}
}

func TestUseForms(t *testing.T) {
	ks := people(t)
	conn := ks.Cluster.Connect(t, "")
	conn.Expect(t, "select database()", harness.Null)
	for target, want := range map[string]string{
		"%s": "4 %s", "%s:-80": "2 %s:-80", "`%s/80-`": "2 %s:80-", "%s@replica": "4 %s", "`%s:80-@replica`": "2 %s:80-@replica",
	} {
		conn.Must(t, "use "+fmt.Sprintf(target, ks.Name))
		conn.Expect(t, "select count(*), database() from person", fmt.Sprintf(want, ks.Name))
	}
	conn.Must(t, "use "+ks.Name)
	conn.Must(t, "use @replica")
	conn.Fails(t, mysql.ER_OPTION_PREVENTS_STATEMENT, "delete from person where id = 99")
	for _, target := range []string{ks.Name + "@replica", ks.Name + ":-80@replica"} {
		// The mysql client sends all this for a quoted target.
		conn.Must(t, "USE `"+target+"`")
		for range 2 {
			sendRaw(t, conn, mysql.COM_INIT_DB, []byte(conn.Must(t, "SELECT DATABASE()").String()))
			readRaw(t, conn, 1)
		}
		conn.Fails(t, mysql.ER_OPTION_PREVENTS_STATEMENT, "delete from person where id = 99")
	}
	for _, target := range []string{"nowhere", ks.Name + ":-40", ks.Name + "@standby", ks.Shards[0].Physical, "mysql"} {
		conn.Fails(t, mysql.ER_BAD_DB_ERROR, "use "+target)
	}
	harness.Check(t, conn.UseDB("information_schema"))
	conn.Expect(t, "select table_name from tables where table_schema = ?", "person", ks.Name)
}

func TestPrepareAndExecuteInSQL(t *testing.T) {
	compareAsText(t, people(t).Compare(t), `
prepare one from 'select name from person where id = ?';
set @id = 4, @name = 'zoë', @n = 3;
execute one using @id;
execute one using @unset;
execute one;
set @text = 'select id from person where name <> ? order by id limit ?';
prepare Two from @text;
execute two using @name, @n;
prepare setter from 'set @copy = ?';
execute setter using @name;
select @copy;
deallocate prepare one;
execute one using @id;
drop prepare two;
drop prepare two;
prepare bad from 'select from';
prepare bad from @unset;
prepare bad from 'execute bad'`)
}

func TestStateStaysWithItsClient(t *testing.T) {
	cluster := harness.Shared(t)
	ks := cluster.Keyspace(t, harness.Spec{Schema: `create table note (id int);
create trigger leak before insert on note for each row set @leaked = new.id;
create table quiet (id int);
create trigger unreported before insert on quiet for each row select new.id into @unseen;
create function hide(n int) returns int deterministic return @hidden := n`})
	proxy := cluster.StartProxy(t, withBackend(cluster, harness.Config{"pool_size": 1}))
	first, second := proxy.Connect(t, ks.Name), proxy.Connect(t, ks.Name)

	first.Must(t, "set timestamp = 1000000000, @v = 5, names latin1")
	first.Must(t, "set time_zone = ?", "+05:00")
	first.Expect(t, "select now(), @v, @w := 6", "2001-09-09 06:46:40 5 6")
	first.Must(t, "insert into note values (7)")
	second.Expect(t, "select year(now()) > 2001, @@time_zone, @@character_set_client, @v, @w, @leaked", "1 SYSTEM utf8mb4 <null> <null> <null>")

	first.Expect(t, "select hide(8)", "8")
	second.Expect(t, "select @hidden", "<null>")

	second.Must(t, "prepare p from 'select @unseen from quiet limit 1'")
	for _, sql := range []string{"select @unseen from quiet where id = 1", "execute p"} {
		first.Must(t, "delete from quiet")
		first.Must(t, "insert into quiet values (1)")
		second.Expect(t, sql, "<null>")
	}

	first.Expect(t, "select get_lock('job', 0)", "1")
	first.Must(t, "create temporary table scratch (n int)")
	second.Expect(t, "select get_lock('job', 0)", "0")
	second.Fails(t, mysql.ER_NO_SUCH_TABLE, "select * from scratch")
	harness.Check(t, first.Close())
	second.Expect(t, "select get_lock('job', 30)", "1")
}

func withBackend(cluster *harness.Cluster, settings harness.Config) harness.Config {
	settings["user"], settings["password"] = cluster.Servers[0].User, cluster.Servers[0].Password
	return harness.Config{"backend": settings}
}

func TestManyClientsOnASmallPool(t *testing.T) {
	ks := people(t)
	proxy := ks.Cluster.StartProxy(t, withBackend(ks.Cluster, harness.Config{"pool_size": 4, "pool_wait": "1m"}))
	var clients errgroup.Group
	for n := range 200 {
		conn := proxy.Connect(t, ks.Name)
		clients.Go(func() error {
			if err := actAsClient(conn, n); err != nil {
				return fmt.Errorf("client %d: %w", n, err)
			}
			return nil
		})
		if n%20 == 0 { // These are cancelled at whatever point they have reached.
			killer := proxy.Connect(t, "")
			clients.Go(func() error {
				for range 20 {
					if _, err := killer.Run(fmt.Sprint("kill query ", conn.GetConnectionID())); err != nil {
						return err
					}
					time.Sleep(20 * time.Millisecond)
				}
				return nil
			})
		}
	}
	harness.Check(t, clients.Wait())
}

// actAsClient checks that each reply echoes the client's own settings and the request's own token.
func actAsClient(conn *harness.Conn, n int) error {
	run := func(sql string, args ...any) (result *harness.Result, err error) {
		for {
			if result, err = conn.Run(sql, args...); n%20 != 0 || harness.ErrorCode(err) != mysql.ER_QUERY_INTERRUPTED {
				return result, err
			}
		}
	}
	zone := fmt.Sprintf("+%02d:%02d", n/60, n%60)
	if _, err := run(fmt.Sprintf("set time_zone = '%s', @me = %d", zone, n)); err != nil {
		return err
	}
	for round := range 6 {
		if n%10 == 5 && round == 2 {
			if _, err := run("select /*+ max_execution_time(5) */ sleep(1) from person"); harness.ErrorCode(err) != 3024 {
				return fmt.Errorf("a query that must time out: %w", err)
			}
		}
		token := fmt.Sprintf("token-%d-%d", n, round)
		sql, args := "select @@time_zone, @me, '"+token+"' from person where id in (1, 4)", []any{}
		if round%2 == 1 {
			sql, args = "select @@time_zone, @me, ? from person where id in (1, 4)", []any{token}
		}
		result, err := run(sql, args...)
		if err != nil {
			return err
		}
		if row := fmt.Sprint(zone, " ", n, " ", token); result.String() != row+"; "+row {
			return fmt.Errorf("got %s, want %s twice", result, row)
		}
	}
	return nil
}

func TestSetPinsNoConnection(t *testing.T) {
	ks := addPeople(t, harness.Shared(t))
	conns := make([]*harness.Conn, 2000)
	for n := range conns {
		conns[n] = ks.Connect(t)
		conns[n].Must(t, fmt.Sprintf("set group_concat_max_len = %d", 1000+n%50))
		conns[n].Expect(t, "select @@group_concat_max_len from person where id = 1", strconv.Itoa(1000+n%50))
	}
	if held := backendConnections(t, ks, "true"); held >= 100 {
		t.Errorf("%d clients hold %d connections", len(conns), held)
	}
}
