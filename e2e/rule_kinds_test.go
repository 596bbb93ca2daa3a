package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// refusedByYardctl runs a command that must fail, and returns what it says.
func refusedByYardctl(t *testing.T, c *harness.Cluster, args ...string) string {
	t.Helper()
	output, err := c.TryYardctl(t, args...)
	if err == nil {
		t.Errorf("yardctl %s succeeded: %s", args, output.Stderr)
	}
	return output.Stderr
}

// notesOfYardctl runs a command that must succeed, and returns its standard error.
func notesOfYardctl(t *testing.T, c *harness.Cluster, args ...string) string {
	t.Helper()
	output, err := c.TryYardctl(t, args...)
	harness.Check(t, err)
	return output.Stderr
}

func printedByYardctl[T any](t *testing.T, c *harness.Cluster, args ...string) (document T) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(c.Yardctl(t, args...)), &document))
	return document
}

func TestKeyspaceRoutingRules(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	const tables = "create table t (n int); insert into t values (%[1]d); create table only%[1]d (n int); create procedure p() update t set n = n + 10"
	old := c.Keyspace(t, harness.Spec{Name: "old", Schema: fmt.Sprintf(tables, 1)})
	c.Keyspace(t, harness.Spec{Name: "fresh", Schema: fmt.Sprintf(tables, 2)})
	conn, replica, nowhere := old.Connect(t), c.Connect(t, "old@replica"), c.Connect(t, "")

	c.Yardctl(t, "ApplyKeyspaceRoutingRules", "-r", `{"rules": [{"fromKeyspace": "old@replica", "toKeyspace": "fresh"}]}`)
	conn.Expect(t, "select n from t", "1")
	replica.Expect(t, "select n from t", "2")

	notes := notesOfYardctl(t, c, "ApplyKeyspaceRoutingRules", "-r",
		`{"rules": [{"from_keyspace": "old", "to_keyspace": "fresh"}]}`)
	mustMention(t, notes, "hides table old.only1")
	conn.Expect(t, "select old.t.n from old.t", "2")
	nowhere.Expect(t, "select n from t", "2")
	nowhere.Fails(t, mysql.ER_NO_SUCH_TABLE, "insert into only1 values (1)")
	conn.Expect(t, "show tables", "only2; t")
	conn.Must(t, "update t set n = 3")
	conn.Must(t, "call p()")
	conn.Expect(t, "select n from fresh.t", "13")
	old.Shards[0].Connect(t).Expect(t, "select n from t", "1")
	mustMention(t, conn.Fails(t, mysql.ER_NOT_SUPPORTED_YET, "drop table t"), "keyspace routing rule")
	mustMention(t, refusedByYardctl(t, c, "DeleteKeyspace", "fresh"), "to_keyspace")

	c.ApplyRules(t, "fresh.alias -> old.t") // Table rules come second, and their targets are physical.
	conn.Expect(t, "select n from alias", "1")

	mustMention(t, refusedByYardctl(t, c, "ApplyKeyspaceRoutingRules", "-r",
		"rules: [{from_keyspace: old, to_keyspace: nope}, {from_keyspace: old@x, to_keyspace: old}, {from_keyspace: nada, to_keyspace: old}]"),
		"keyspace nope not found", "invalid keyspace name old@x", "keyspace nada not found")
	c.Yardctl(t, "RollbackKeyspaceRoutingRules")
	mustMention(t, c.Yardctl(t, "GetKeyspaceRoutingRules"), `"from_keyspace": "old@replica"`)
	conn.Expect(t, "select n from t", "1")
}

type mirrorCount struct{ Same, Different, Failed, Dropped int }

func awaitMirrorCount(t *testing.T, c *harness.Cluster, want mirrorCount) {
	t.Helper()
	var got mirrorCount
	harness.Eventually(t, "the reads are repeated", func() bool {
		if counts := printedByYardctl[[]mirrorCount](t, c, "GetMirrorCounts"); len(counts) > 0 {
			got = counts[0]
		}
		return got.Same+got.Different+got.Failed+got.Dropped >= want.Same+want.Different+want.Failed+want.Dropped
	})
	if got != want {
		t.Fatalf("the mirror counted %+v, want %+v", got, want)
	}
}

func mirroredCluster(t *testing.T) (c *harness.Cluster, source, target *harness.Keyspace) {
	c = harness.New(t)
	const schema = `create table t (id int primary key, name varchar(20)); create table calls (n int);
		create function noted() returns int deterministic begin insert into calls values (1); return 1; end`
	source = c.Keyspace(t, harness.Spec{Name: "source", Schema: schema})
	target = c.Keyspace(t, harness.Spec{Name: "target", Schema: schema, Shards: 2, VSchema: harness.HashVSchema("t.id")})
	conn := source.Connect(t)
	conn.Must(t, "insert into source.t values (1, 'ann'), (4, 'bob'), (5, null), (6, 'dee')")
	conn.Must(t, "insert into target.t values (1, 'ann'), (4, 'bob'), (5, ''), (6, 'dee')")
	c.Yardctl(t, "ApplyMirrorRules", "-r", `{"rules": [{"from_table": "source.t", "to_table": "target.t", "percent": 100}]}`)
	return c, source, target
}

func TestMirrorRepeatsPlainReadsAndComparesThem(t *testing.T) {
	t.Parallel()
	c, source, target := mirroredCluster(t)
	conn := source.Connect(t)
	for _, sql := range []string{
		"update t set name = 'Ann' where id = 1", "update t set name = 'ann' where id = 1", "select * from t for update",
		"select name into @name from t where id = 1", "explain analyze select * from t", "begin", "select * from t", "commit",
	} {
		conn.Must(t, sql)
	}
	conn.Expect(t, "select id from t", "1; 4; 5; 6") // The shards give another order.
	conn.Expect(t, "select name from t where id = ?", "bob", 4)
	conn.Expect(t, "select id from t where name = @name", "1")
	conn.Expect(t, "select id, rank() over (order by id desc) from t order by id limit 1", "1 4")
	awaitMirrorCount(t, c, mirrorCount{Same: 4})

	conn.Expect(t, "select name from t where id = 5 and 'private' != ''", harness.Null)
	awaitMirrorCount(t, c, mirrorCount{Same: 4, Different: 1})
	harness.Eventually(t, "the difference is logged", func() bool { return strings.Contains(c.Proxy.Log(), "where id = ? and ? != ?") })

	conn.Must(t, "select noted() from t where id = 1")
	conn.Must(t, "select noted(), rank() over (order by id) from t where id in (1, 4)")
	awaitMirrorCount(t, c, mirrorCount{Same: 4, Different: 1, Failed: 2})
	conn.Expect(t, "select count(*) from calls", "3")
	for _, shard := range target.Shards {
		shard.Connect(t).Expect(t, "select count(*) from calls", "0")
	}

	mustMention(t, notesOfYardctl(t, c, "ApplyMirrorRules", "-r", "rules: [{from_table: source.t, to_table: target.t}]"), "repeats no read")
	mustMention(t, refusedByYardctl(t, c, "ApplyMirrorRules", "-r",
		"rules: [{from_table: t, to_table: target.u, percent: 101}, {from_table: source.t, to_table: source.t, percent: .nan}]"),
		"table t must be qualified", "table u not found", "[0].percent", "[1].percent", "cannot mirror itself")
}

func TestStuckMirrorHoldsUpNoClient(t *testing.T) {
	t.Parallel()
	c, source, target := mirroredCluster(t)
	conn, blocker := source.Connect(t), target.ShardOf(1).Connect(t)
	blocker.Must(t, "lock tables t write")
	for range 50 {
		conn.Expect(t, "select name from t where id = 1", "ann")
	}
	blocker.Must(t, "unlock tables")
	awaitMirrorCount(t, c, mirrorCount{Same: 16, Dropped: 34})
}

func TestRefusingScatters(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	vschema := harness.HashVSchema("t.id", "ref")
	ks := c.Keyspace(t, harness.Spec{Name: "ks", Shards: 2, VSchema: vschema, Schema: "create table t (id int primary key, n int); create table ref (n int primary key)"})
	proxy := c.StartProxy(t, harness.Config{"users": []harness.Config{
		{"name": harness.User, "password": harness.Password}, {"name": "web", "password": harness.Password, "refuse_scatters": true},
	}})
	login := proxy.Login
	login.User = "web"
	app, web := ks.Connect(t), harness.Connect(t, login, "ks")
	app.Must(t, "insert into t values (1, 4), (4, 1)")
	app.Expect(t, "select count(*) from t", "2")

	check := func(conn *harness.Conn, refuser string) {
		for _, sql := range []string{
			"select count(*) from t", "update t set n = 0", "select n from t where id = (select max(n) from t)",
			"select '/*vt+ ALLOW_SCATTER */' from t", "select /*vt+ ALLOW_SCATTER=false */ n from t",
		} {
			mustMention(t, conn.Fails(t, mysql.ER_TOO_BIG_SELECT, sql), "all shards of ks", refuser, "ALLOW_SCATTER")
		}
		conn.Expect(t, "select /*vt+ ALLOW_SCATTER */ sum(n) from t", "5")
		conn.Fails(t, mysql.ER_TOO_BIG_SELECT, "select /* the same shape */ sum(n) from t")
		conn.Expect(t, "select sum(n) from t where id in (1, 4)", "5")
		conn.Expect(t, "select b.n from t a join t b on b.id = a.n where a.id = ?", "1", 1)
		conn.Must(t, "delete from ref")
		conn.Must(t, "explain select * from t")
	}
	check(web, "user web")
	c.Yardctl(t, "ApplyVSchema", "--vschema", `{"refuse_scatters": true, `+vschema[1:], "ks")
	check(app, "the keyspace")
}
