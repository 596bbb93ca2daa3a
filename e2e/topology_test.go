package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

const twoTargets = "create table a (n int); create table b (n int); insert into a values (0); insert into b values (1)"

func TestEachRuleChangeIsObeyedAtOnce(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Keyspace(t, harness.Spec{Name: "ks", Schema: twoTargets})
	c.ApplyRules(t, "t -> ks.b")
	const query = "select n from t where n >= 0"
	prepared := map[*harness.Conn]*client.Stmt{}
	for range 2 {
		conn := c.StartProxy(t, nil).Connect(t, "ks")
		statement, err := conn.Prepare(query)
		harness.Check(t, err)
		prepared[conn] = statement
	}
	for i := range 100 {
		c.ApplyRules(t, "t -> ks."+"ab"[i%2:i%2+1])
		for conn, statement := range prepared {
			result, err := conn.RunStatement(statement)
			if harness.Check(t, err); result.String() != fmt.Sprint(i%2) {
				t.Fatalf("change %d: the prepared statement read %s", i, result)
			}
			conn.Expect(t, query, fmt.Sprint(i%2))
		}
	}
}

func TestApplyNamesAFrozenProxy(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Keyspace(t, harness.Spec{Name: "ks", Schema: twoTargets})
	proxy := c.StartProxy(t, nil)
	conn := proxy.Connect(t, "ks")
	proxy.Pause()
	output, _ := c.TryYardctl(t, "ApplyRoutingRules", "--timeout=300ms", "--rules", "rules: [{from_table: t, to_tables: [ks.b]}]")
	proxy.Resume()
	mustMention(t, output.Stderr, "did not answer", proxy.Addr)
	harness.Eventually(t, "the proxy catches up", func() bool { _, err := conn.Run("select n from t"); return err == nil })
}

func TestQueriesAndDDLGoOnWithoutEtcd(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ks := c.Keyspace(t, harness.Spec{Name: "ks", Schema: twoTargets})
	c.ApplyRules(t, "t -> ks.a")
	conn := ks.Connect(t)
	c.Etcd.Kill()
	conn.Must(t, "alter table a add m int default 7")
	mustMention(t, conn.Must(t, "show warnings").String(), "Other proxies")
	conn.Expect(t, "select * from t", "0 7")

	harness.Check(t, c.Etcd.Restart(t.Context()))
	c.ApplyRules(t, "t -> ks.b")
	harness.Eventually(t, "the new rule holds", func() bool { return conn.Must(t, "select n from t").String() == "1" })
}

func TestYardctl(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	server, database := c.Servers[0], harness.UniqueName("made")
	layout := fmt.Sprintf("\uFEFFshards:\r\n  -80: {primary: '%s', database: %s_0}\r\n  80-: {primary: '%[1]s', database: %[2]s_1}\r\n", server.Addr, database)
	file, direct := harness.WriteFile(t, "shop.txt", layout), harness.Connect(t, server, "")
	expect := func(want string, args ...string) {
		t.Helper()
		if got := strings.Join(strings.Fields(c.Yardctl(t, args...)), ""); got != want {
			t.Errorf("%s printed %s, want %s", args, got, want)
		}
	}
	refused := func(args ...string) string {
		t.Helper()
		output, err := c.TryYardctl(t, args...)
		if err == nil || output.Stdout != "" {
			t.Errorf("%s was not refused: %s", args, output.Stdout)
		}
		return output.Stderr
	}

	c.Yardctl(t, "ApplyKeyspace", "--dry-run", "--keyspace-file", file, "shop")
	expect("[]", "GetKeyspaces")
	direct.Expect(t, "show databases like '"+database+"\\__'", "")
	c.Yardctl(t, "ApplyKeyspace", "--keyspace-file", file, "shop")
	c.Yardctl(t, "ApplyKeyspace", "--keyspace-file", harness.WriteFile(t, "again.json", c.Yardctl(t, "GetKeyspace", "shop")), "shop")
	direct.Expect(t, "show databases like '"+database+"\\__'", database+"_0; "+database+"_1")
	expect(`{"sharded":true}`, "GetVSchema", "shop")
	expect(`{"rules":[]}`, "GetRoutingRules")

	harness.Check(t, server.Exec(t.Context(), database+"_0", "create table a (id int); create table b (id int, name varchar(9)); insert into a values (1)"))
	harness.Check(t, server.Exec(t.Context(), database+"_1", "create table a (id int); create table b (id int, name varchar(9))"))
	mustMention(t, refused("ApplyVSchema", "--vschema", "{}", "nowhere"), "keyspace nowhere not found")
	mustMention(t, refused("ApplyVSchema", "--vschema", "{sharded: true, vindexes: {x: {type: xxhash}}, tables: {a: {colour: red}, b: {columnVindexes: [{name: x, column: name}]}}}", "shop"),
		"3 faults", `unknown field "colour"`, "missing primary vindex", "use unicode_loose_xxhash")
	c.Yardctl(t, "ApplyVSchema", "--vschema", harness.HashVSchema("a.id", "b.id"), "--strict", "shop")

	const rules = `{"rules":[{"from_table":"t","to_tables":["shop.a"]},{"from_table":"off","to_tables":[]}]}`
	expect(rules, "ApplyRoutingRules", "-r", `{"rules": [{"fromTable": "t", "toTables": ["shop.a"]}, {"fromTable": "off"}]}`, "--cells=zone1", "--skip-rebuild")
	mustMention(t, refused("ApplyRoutingRules", "-r", "rules: [{from_table: t, to_table: [shop.a]}, {from_table: u, to_tables: [a, shop.a, shop.b]}]"),
		"nothing was stored", `rules[0].to_table (line 1): unknown field`, "table a must be qualified", "targets of u have different columns")
	mustMention(t, refused("ApplyRoutingRules", "-f", harness.WriteFile(t, "empty.json", "")), "empty")
	mustMention(t, refused("ApplyVSchema", "--vschema", harness.HashVSchema("b.id"), "shop"), "rules[0].to_tables[0]: table a not found")
	mustMention(t, refused("ApplyVSchema", "--vschema", harness.HashVSchema("a", "b.id"), "shop"), "strands")
	mustMention(t, refused("ApplyKeyspace", "--keyspace", strings.ReplaceAll(layout, "80-: ", "40-: "), "shop"), "overlap")
	mustMention(t, refused("ApplyKeyspace", "--keyspace", strings.NewReplacer(" -80:", " -40:", " 80-:", " 40-:").Replace(layout), "shop"), "table a has rows")
	mustMention(t, refused("Import"), "write yardctl Import FILE")
	mustMention(t, refused("MoveTables", "status"), `"target-keyspace", "workflow" not set`)
	mustMention(t, refused("MoveTables", "--format=xml", "status"), "give json or text")
	mustMention(t, refused("MoveTables", "-w", "w", "--target-keyspace=shop", "create", "--source-keyspace=shop", "--all-tables=false"), "give --tables")
	mustMention(t, refused("DeleteKeyspace", "shop"), "keyspace shop not found in vschema")
	c.Yardctl(t, "ApplyRoutingRules", "--dry-run", "--rules", "{}")
	expect(rules, "GetRoutingRules")

	c.Yardctl(t, "ApplyRoutingRules", "--rules", "{}")
	c.Yardctl(t, "DeleteKeyspace", "shop")
	expect("[]", "GetKeyspaces")
	direct.Expect(t, "select * from "+database+"_0.a", "1")
}

func TestNoApplyHidesRows(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	const tables = `create table t (id int primary key); create table spare (id int); create table owner (id int, n int);
		create table by_n (n int primary key, keyspace_id varbinary(128))`
	ks := c.Keyspace(t, harness.Spec{Name: "ks", Shards: 2, VSchema: harness.HashVSchema("t.id", "spare.id"), Schema: tables})
	low, high := ks.Shards[0].Database, ks.Shards[1].Database
	low.Exec(t, "insert into t values (1); insert into owner values (1, 7)")
	high.Exec(t, "insert into t values (4)")

	layout := func(low, high *harness.Database) string {
		return fmt.Sprintf("shards: {-80: {primary: '%s', database: %s}, 80-: {primary: '%s', database: %s}}",
			low.Server.Addr, low.Physical, high.Server.Addr, high.Physical)
	}
	mustMention(t, refusedByYardctl(t, c, "ApplyKeyspace", "-k", layout(high, low), "ks"), "holds the rows of shard 80-", "holds the rows of shard -80")
	copied := harness.NewDatabase(t, high.Server, "copied", tables)
	mustMention(t, refusedByYardctl(t, c, "ApplyKeyspace", "-k", layout(low, copied), "ks"), "table t has rows")
	copied.Exec(t, "insert into t values (4)")
	c.Yardctl(t, "ApplyKeyspace", "-k", layout(low, copied), "ks")

	mustMention(t, refusedByYardctl(t, c, "ApplyVSchema", "--vschema", harness.HashVSchema("spare.id"), "ks"), "ks.t: the VSchema would no longer list it")
	if got := refusedByYardctl(t, c, "ApplyVSchema", "--vschema", "{sharded: true, tables: {t: {}}}", "ks"); strings.Contains(got, "strands") {
		t.Errorf("a missing vindex is taken for a change of placement: %s", got)
	}
	const withLookup = `{sharded: true,
		vindexes: {hash: {type: hash}, n: {type: lookup_unique, owner: owner, params: {table: by_n, from: n, to: keyspace_id}}},
		tables: {t: {column_vindexes: [{name: hash, column: id}]}, by_n: {column_vindexes: [{name: hash, column: n}]},
			owner: {column_vindexes: [{name: hash, column: id}, {name: n, column: n}]}}}`
	mustMention(t, refusedByYardctl(t, c, "ApplyVSchema", "--vschema", withLookup, "ks"), "ks.owner has rows that the lookup may lack")
	copied.Exec(t, "insert into by_n values (7, x'166b40b44aba4bd6')")
	c.Yardctl(t, "ApplyVSchema", "--vschema", withLookup, "ks")
	ks.Connect(t).Expect(t, "select id from owner where n = 7", "1")
}

func TestRuleToAMissingTableIsWarnedOf(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Keyspace(t, harness.Spec{Name: "ks", Schema: twoTargets})
	mustMention(t, notesOfYardctl(t, c, "ApplyRoutingRules", "-r", "rules: [{from_table: t, to_tables: [ks.a, ks.typo]}]"),
		"rule t leads to ks.typo, which is not on the shards")
}

func TestRulesApplyWithoutTheShards(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	layout := fmt.Sprintf(`{"shards": {"-": {"primary": %q, "database": "gone"}}}`, harness.FreeAddr(t))
	_, err := c.TryYardctl(t, "ApplyKeyspace", "--keyspace", layout, "ks")
	mustMention(t, fmt.Sprint(err), "shard ks/-", "connection refused")
	c.Yardctl(t, "ApplyKeyspace", "--force", "--keyspace", layout, "ks")
	split := fmt.Sprintf("shards: {-80: {primary: '%s', database: left_0}, 80-: {primary: '%[1]s', database: left_1}}", c.Servers[0].Addr)
	mustMention(t, refusedByYardctl(t, c, "ApplyKeyspace", "--keyspace", split, "ks"), "cannot tell whether it has rows")
	c.StartProxy(t, nil)

	rules := make([]string, 10_000)
	for i := range rules {
		rules[i] = fmt.Sprintf(`{"from_table": "t%d", "to_tables": ["ks.a%[1]d", "ks.b%[1]d"]}`, i)
	}
	output, err := c.TryYardctl(t, "ApplyRoutingRules", "-f", harness.WriteFile(t, "rules.json", `{"rules": [`+strings.Join(rules, ",")+`]}`))
	harness.Check(t, err)
	mustMention(t, output.Stderr, "left out the checks", "Live proxies that serve it: 1")
	var stored struct{ Rules []json.RawMessage }
	if harness.Check(t, json.Unmarshal([]byte(c.Yardctl(t, "GetRoutingRules")), &stored)); len(stored.Rules) != len(rules) {
		t.Errorf("%d rules were stored", len(stored.Rules))
	}
}

func TestTablesMadeStraightOnTheShards(t *testing.T) {
	t.Parallel()
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("t.id")})
	conn := ks.Connect(t)
	conn.Fails(t, 1146, "insert into t values (1), (4)")
	for _, shard := range ks.Shards {
		shard.Exec(t, "create table t (id int)")
	}
	conn.Must(t, "insert into t values (1), (4)")
	ks.CheckPlacement(t, "t", "id")
}
