package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

const ordersByCustomerAndSeller = "orders -> shop.orders, sales.orders"

func clusterWithTwoTargets(t *testing.T) *harness.Cluster {
	c := harness.New(t)
	const schema = "create table orders (customer int, seller int, note text)"
	c.Keyspace(t, harness.Spec{Name: "shop", Shards: 2, VSchema: harness.HashVSchema("orders.customer"), Schema: schema})
	c.Keyspace(t, harness.Spec{Name: "sales", Shards: 2, VSchema: harness.HashVSchema("orders.seller"), Schema: schema})
	return c
}

func TestDryRunTellsWhatRecentQueriesWouldDo(t *testing.T) {
	t.Parallel()
	c := clusterWithTwoTargets(t)
	c.ApplyRules(t, ordersByCustomerAndSeller, "alias -> shop.orders", "doomed -> shop.orders")
	for range 2 {
		conn := c.StartProxy(t, nil).Connect(t, "shop")
		conn.Must(t, "select note from orders where customer = 1")
		conn.Must(t, "select note from orders where seller = ? and note = 'private'", 4)
		conn.Must(t, "select count(*) from alias /* private */")
		conn.Must(t, "insert into doomed values (1, 2, 'private')")
	}
	before := c.Yardctl(t, "Export")
	got := notesOfYardctl(t, c, "ApplyRoutingRules", "--dry-run", "-r",
		"rules: [{from_table: orders, to_tables: [shop.orders]}, {from_table: alias, to_tables: [sales.orders]}, {from_table: doomed}]")
	mustMention(t, got, `- rule alias: [shop.orders]
+ rule alias: [sales.orders]
- rule doomed: [shop.orders]
+ rule doomed: []
- rule orders: [shop.orders, sales.orders]
+ rule orders: [shop.orders]
Would fail:
  insert into doomed values (?, ?, ?)
    in shop@primary, runs: 2; `, `table doomed has been disabled
Would turn into a scatter:
  select note from orders where seller = ? and note = ?
    in shop@primary, runs: 2; sales.orders -> shop.orders
Would change target:
  select count(*) from alias
    in shop@primary, runs: 2; shop.orders -> sales.orders
Recent query shapes: 4. Would fail: 1. Would scatter: 1. Would change target: 1.
`)
	got = notesOfYardctl(t, c, "ApplyVSchema", "-d", "--vschema", `{"refuse_scatters": true, `+harness.HashVSchema("orders.customer")[1:], "shop")
	mustMention(t, got, `+ vschema shop: {"sharded":true,"refuse_scatters":true}`, "Would fail:\n  select count(*) from alias\n", "Would fail: 1.")
	if after := c.Yardctl(t, "Export"); after != before {
		t.Errorf("a dry run changed the topology from\n%s\nto\n%s", before, after)
	}
}

func TestExplainPlansAgainstProposedFiles(t *testing.T) {
	t.Parallel()
	c := clusterWithTwoTargets(t)
	const query = "select note from orders where seller = 4"
	rules := harness.WriteFile(t, "rules.yaml", "rules: [{from_table: orders, to_tables: [shop.orders, sales.orders]}]")
	vschema := harness.WriteFile(t, "shop.json", harness.HashVSchema("orders.seller"))
	mustMention(t, c.Yardctl(t, "Explain", "-k", "shop", query), "Route shop Scatter on -80, 80-")
	mustMention(t, c.Yardctl(t, "Explain", "-k", "shop@replica", "--json", "--vschema-file", "shop="+vschema, query), `"kind": "EqualUnique"`)
	mustMention(t, refusedByYardctl(t, c, "Explain", "-k", "shop", "select * from nope"), "table nope not found")
	mustMention(t, refusedByYardctl(t, c, "Explain", "-f", harness.WriteFile(t, "empty", ""), query), "routing rules", "empty")
	proposed := c.Yardctl(t, "Explain", "-k", "shop", "-f", rules, query)
	mustMention(t, proposed, "Route sales EqualUnique hash(seller) on 80-")

	c.ApplyRules(t, ordersByCustomerAndSeller)
	if served := strings.Join(c.Connect(t, "shop").Must(t, "explain "+query).Column(0), "\n") + "\n"; served != proposed {
		t.Errorf("yardctl foresaw\n%s\nbut the proxy plans\n%s", proposed, served)
	}
}

func TestRulesRollBack(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	conn := c.Keyspace(t, harness.Spec{Name: "ks", Schema: twoTargets}).Connect(t)
	mustMention(t, refusedByYardctl(t, c, "RollbackRoutingRules"), "no earlier version")
	c.ApplyRules(t, "t -> ks.a")
	c.ApplyRules(t, "t -> ks.b")
	c.ApplyRules(t, "t -> ks.b") // The same again is no new version.
	history := printedByYardctl[[]struct{ Revision int64 }](t, c, "GetRoutingRulesHistory")
	if len(history) != 3 || history[2].Revision != 0 {
		t.Fatalf("the history is %v", history)
	}
	mustMention(t, notesOfYardctl(t, c, "RollbackRoutingRules", "--dry-run"), "+ rule t: [ks.a]")
	conn.Expect(t, "select n from t", "1")
	c.Yardctl(t, "RollbackRoutingRules")
	conn.Expect(t, "select n from t", "0")
	c.Yardctl(t, "RollbackRoutingRules", "--to", fmt.Sprint(history[0].Revision))
	conn.Expect(t, "select n from t", "1")
	mustMention(t, refusedByYardctl(t, c, "RollbackRoutingRules", "--to", "9999"), "no revision 9999")
}

func TestValidate(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ks := c.Keyspace(t, harness.Spec{Name: "ks", Shards: 2, VSchema: harness.HashVSchema("t.id", "u.id"),
		Schema: "create table t (id int primary key, name varchar(10)); create table u (id int)"})
	ks.ShardOf(1).Exec(t, "insert into t values (1, 'ann')")
	ks.ShardOf(4).Exec(t, "insert into t values (4, 'bob')")
	if got := c.Yardctl(t, "Validate"); got != "[]\n" {
		t.Errorf("a sound cluster has the problems %s", got)
	}
	ks.Shards[0].Exec(t, "insert into t values (6, 'stray'), (7, 'stray')")
	ks.Shards[1].Exec(t, "alter table t modify name varchar(20), add key by_name (name); drop table u")
	dead := harness.FreeAddr(t)
	c.Keyspace(t, harness.Spec{Name: "other", Replicas: map[string][]string{c.Servers[0].Addr: {dead}}})

	output, err := c.TryYardctl(t, "Validate")
	var problems []struct{ Kind, Place, Detail string }
	if harness.Check(t, json.Unmarshal([]byte(output.Stdout), &problems)); err == nil || len(problems) != 4 {
		t.Errorf("Validate gave %v and %s", err, output.Stdout)
	}
	mustMention(t, fmt.Sprint(problems),
		"schema_drift ks.t shard 80- has column 2 name varchar(20)", "key by_name (name), where shard -80 has column 2 name varchar(10)",
		"schema_drift ks.u shard 80- does not have it",
		"misplaced_rows ks.t rows on shard -80 that do not belong there: 2, such as id = 6, which belongs on 80-",
		"unreachable other/- "+dead)
	mustMention(t, refusedByYardctl(t, c, "Validate", "--skip-rows", "ks"), "problems found: 2")
}

func TestExportAndImport(t *testing.T) {
	t.Parallel()
	c := clusterWithTwoTargets(t)
	c.ApplyRules(t, ordersByCustomerAndSeller)
	c.Yardctl(t, "ApplyMirrorRules", "-r", "rules: [{from_table: shop.orders, to_table: sales.orders, percent: 0.5}]")
	conn := c.Connect(t, "shop")
	conn.Must(t, "insert into orders values (1, 4, 'kept')")
	conn.Must(t, "create view notes as select o.note from shop.orders o left join sales.orders s using (seller)")
	backup := c.Yardctl(t, "Export")
	mustMention(t, backup, "views/shop/notes")
	file := harness.WriteFile(t, "backup.json", "\uFEFF"+strings.ReplaceAll(backup, "\n", "\r\n"))

	heir := harness.New(t)
	conn = heir.Connect(t, "")
	mustMention(t, refusedByYardctl(t, heir, "Import", harness.WriteFile(t, "cut.json", backup[:len(backup)/2])), "not a backup")
	mustMention(t, refusedByYardctl(t, heir, "Import", harness.WriteFile(t, "other.json", "{}")), "format")
	heir.Yardctl(t, "Import", "--same-cluster", file)
	conn.Expect(t, "select * from shop.notes", "kept")

	heir.Keyspace(t, harness.Spec{Name: "later"})
	heir.ApplyRules(t)
	mustMention(t, refusedByYardctl(t, heir, "Import", file), "--force")
	mustMention(t, notesOfYardctl(t, heir, "Import", "--dry-run", file), "- shard later/-", "+ rule orders")
	heir.Yardctl(t, "Import", "--force", file)
	if restored := heir.Yardctl(t, "Export"); restored != backup {
		t.Errorf("the backup\n%s\ncame back as\n%s", backup, restored)
	}
	if names := printedByYardctl[struct{ Keyspaces []string }](t, heir, "Export").Keyspaces; !slices.Equal(names, []string{"shop", "sales"}) {
		t.Errorf("the keyspaces by age are %v", names)
	}
	mustMention(t, heir.Yardctl(t, "__complete", "GetVSchema", "--etcd", heir.EtcdAddr, ""), "sales\nshop\n")
}
