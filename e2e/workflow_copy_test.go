package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

var saleQueries = map[string]string{
	"by_seller": "select * from sale",
	"on_all":    "select * from sale",
	"large":     "select s.id, seller, upper(note) as loud, total * 2 as twice from sale s where total > 50",
	"totals":    "select seller, customer % 2 as odd, count(*) as sales, count(note) as notes, sum(total) as total from sale where total > 5 group by seller, odd",
}

func newSales(t *testing.T) (c *harness.Cluster, from, to *harness.Keyspace) {
	c = harness.New(t)
	from = c.Keyspace(t, harness.Spec{Name: "shop", Shards: 2, VSchema: harness.HashVSchema("sale.customer"), Schema: `create table sale (
		id bigint auto_increment primary key, customer bigint not null, seller bigint not null, total decimal(8,2) not null, note varchar(9),
		key (note, total), key by_total ((total + 1)) comment 'a, b')`})
	to = c.Keyspace(t, harness.Spec{Name: "report", Shards: 2, VSchema: harness.HashVSchema("by_seller.seller", "on_all", "large.seller", "totals.seller")})
	return c, from, to
}

func materializeFrom(source, table, query string, flags ...string) []string {
	return append([]string{"create", "--source-keyspace", source, "--table-settings", fmt.Sprintf(`[{"target_table": %q, "source_expression": %q}]`, table, query)}, flags...)
}

func changeSales(t *testing.T, conn *harness.Conn, dice *rand.Rand) {
	for range 40 {
		a, b := dice.IntN(8), dice.IntN(8)
		conn.Must(t, []string{
			fmt.Sprintf("insert into sale (customer, seller, total, note) values (%d, %d, %d.25, 'x'), (%[2]d, %[1]d, 60, null)", a, b, dice.IntN(99)),
			fmt.Sprintf("insert into sale (customer, seller, total) values (%d, %d, 1)", a, b),
			fmt.Sprintf("update sale set customer = %d where seller = %d", a, b),
			fmt.Sprintf("update sale set seller = %d, total = 100 - total where customer = %d", a, b),
			fmt.Sprintf("delete from sale where seller = %d and id %% 2", a),
		}[dice.IntN(5)])
	}
}

func TestWorkflowMaterializesQueries(t *testing.T) {
	t.Parallel()
	c, from, to := newSales(t)
	conn, dice := from.Connect(t), rand.New(rand.NewPCG(1, 1))
	var settings []map[string]string
	for table, query := range saleQueries {
		settings = append(settings, map[string]string{"target_table": table, "source_expression": query})
	}
	w := newWorkflow(c, "Materialize", "reports", "report")
	changeSales(t, conn, dice)
	w.run(t, "create", "--source-keyspace", "shop", "--table-settings", harness.JSON(t, settings))
	changeSales(t, conn, dice)
	w.run(t, "status", "--wait")

	// A transaction that is prepared when the owner stops must arrive once, and only after its commit.
	commit := prepareOn(t, from.ShardOf(1), "insert into sale values (9000, 1, 77, 70, 'xa')")
	conn.Must(t, "insert into sale values (9001, 1, 77, 70, 'after')")
	harness.Eventually(t, "the later write arrives", func() bool {
		return conn.Must(t, "select id from report.by_seller where seller = 77").String() == "9001"
	})
	harness.Check(t, c.Proxy.Stop())
	commit()
	harness.Check(t, c.Proxy.Restart(t.Context()))
	conn = from.Connect(t)
	changeSales(t, conn, dice)

	w.vdiff().run(t)
	for table, query := range saleQueries {
		conn.Expect(t, "select * from report."+table+" order by 1, 2", conn.Must(t, query+" order by 1, 2").String())
		conn.Fails(t, 1036, "delete from report."+table)
	}
	conn.Fails(t, 1036, "truncate report.totals")
	conn.Fails(t, 1036, "rename table report.totals to report.spare, report.by_seller to report.totals, report.spare to report.by_seller")
	conn.Fails(t, 1036, "create trigger report.more before insert on totals for each row set new.sales = 0")
	to.CheckPlacement(t, "totals", "seller")
	to.Shards[1].Connect(t).Expect(t, "select distinct index_name from information_schema.statistics "+
		"where table_schema = database() and table_name = 'by_seller' order by 1", "by_total; note; PRIMARY")

	to.Shards[1].Exec(t, "update on_all set note = 'XA' where id = 9000; delete from on_all where id = 9001; insert into totals values (99, 0, 1, 1, 1)")
	output, err := c.TryYardctl(t, w.vdiff().command...)
	for _, want := range []string{`"note":"XA"`, `"id":"9001"`, `"seller":"99"`, "differ: 3."} {
		if err == nil || !strings.Contains(output.Stdout, want) {
			t.Errorf("VDiff does not show %s: %v\n%s", want, err, output.Stdout)
		}
	}
	conn.Must(t, "delete from sale where id = 9001")
	w.refuses(t, "no longer matches", "status", "--wait")
}

func TestWorkflowCopyIsReadOnlyWhileCurrent(t *testing.T) {
	t.Parallel()
	c, from, to := newSales(t)
	c.StartProxy(t, harness.Config{"copy_lag": "1h"})
	writer, reader := from.Connect(t), from.Connect(t)
	w := newWorkflow(c, "Materialize", "copy", "report")
	w.run(t, materializeFrom("shop", "by_seller", "select * from sale", "--add-to-rule", "--wait")...)
	const query = "select count(*) from sale where seller = 4"
	readsCopy := func(conn *harness.Conn) bool {
		return strings.Contains(conn.Must(t, "vexplain queries "+query).String(), "by_seller")
	}
	harness.Eventually(t, "the copy is read", func() bool { return readsCopy(reader) })

	release := lockOn(t, to.ShardOf(4), "select * from by_seller for update")
	writer.Must(t, "insert into sale (customer, seller, total) values (1, 4, 1)")
	writer.Expect(t, query, "1")
	reader.Expect(t, query, "0")
	impatient := c.StartProxy(t, harness.Config{"copy_lag": "1s"}).Connect(t, "shop")
	impatient.Expect(t, query, "1")
	release()
	harness.Eventually(t, "the writer is back on the copy", func() bool { return readsCopy(writer) })
	writer.Expect(t, query, "1")

	writer.Must(t, "alter table sale add extra int")
	harness.Eventually(t, "the workflow stops", func() bool { return w.status(t).State == "Stopped" })
	harness.Eventually(t, "the copy is out of routing", func() bool { return !readsCopy(reader) })
	if cause := w.status(t).Error; !strings.Contains(cause, "extra") {
		t.Errorf("the cause is %q", cause)
	}
	w.run(t, "cancel")
	if rules := c.Yardctl(t, "GetRoutingRules"); strings.Contains(rules, "sale") {
		t.Errorf("cancel left rules: %s", rules)
	}
}

func TestWorkflowRefusals(t *testing.T) {
	t.Parallel()
	server := harness.StartMySQL(t, "--binlog-ignore-db=unlogged")
	c := harness.New(t, server.Login)
	old := c.Keyspace(t, harness.Spec{Name: "old", Schema: `
		create table t (id int primary key, k int not null, maybe int, f float not null);
		create table keyless (id int);
		create table flat (id int primary key) engine = MyISAM;
		create table mail (id int primary key, address varchar(40) unique);
		create table p (id int primary key);
		create table child (id int primary key, foreign key (id) references p (id) on delete cascade);
		create table tree (id int primary key, up int);
		create table fired (id int primary key);
		create trigger fire before insert on fired for each row set new.id = new.id + 1`})
	c.Keyspace(t, harness.Spec{Name: "new", Shards: 2, VSchema: harness.HashVSchema("keyless.id", "flat.id", "mail.id", "p.id", "child.id", "fired.id", "m.k")})
	move, copying := newWorkflow(c, "MoveTables", "w", "new"), newWorkflow(c, "Materialize", "w", "new")
	for tables, want := range map[string]string{
		"t": "declare it", "keyless": "add a primary key", "mail": "no shard can enforce", "p": "move them together",
		"p,child": "cascades", "fired": "triggers", "m": "no such table", "flat": "convert it to InnoDB",
	} {
		move.refuses(t, want, "create", "--source-keyspace", "old", "--tables", tables)
	}
	c.Keyspace(t, harness.Spec{Name: "made", Schema: "create table tree (id int primary key, up int, foreign key (up) references tree (id) on delete cascade)"})
	newWorkflow(c, "MoveTables", "w", "made").refuses(t, "cascades", "create", "--source-keyspace", "old", "--tables", "tree")
	for query, want := range map[string]string{
		"select k from t":                                      "key column id",
		"select id, k from t join p using (id)":                "one table",
		"select id, k from t where id < rand()":                "row alone",
		"select id, k, now() as seen from t":                   "row alone",
		"select id, k + 1 as k from t":                         "plain column",
		"select k, max(id) m from t group by k":                "only COUNT and SUM",
		"select k, sum(id) s from t group by k":                "COUNT(*)",
		"select k, count(*) n, sum(f) s from t group by k":     "drift",
		"select k, count(*) n, sum(maybe) s from t group by k": "COALESCE",
	} {
		copying.refuses(t, want, materializeFrom("old", "m", query)...)
	}
	c.Yardctl(t, "ApplyKeyspace", "unlogged", "--keyspace", fmt.Sprintf(`shards: {"-": {primary: %q, database: unlogged}}`, server.Addr))
	harness.Check(t, server.Exec(t.Context(), "unlogged", "create table t (id int primary key, k int not null)"))
	copying.refuses(t, "out of its binlog", materializeFrom("unlogged", "m", "select * from t")...)
	source, create := old.Shards[0], materializeFrom("old", "m", "select * from t", "--wait")
	source.Exec(t, "set global binlog_row_image = minimal")
	copying.refuses(t, "binlog_row_image = 'FULL'", create...)
	source.Exec(t, "set global binlog_row_image = full, global gtid_mode = on_permissive")
	copying.refuses(t, "gtid_mode = 'ON'", create...)
	source.Exec(t, "set global gtid_mode = on")

	proxy := c.StartProxy(t, nil)
	copying.run(t, create...)
	harness.Check(t, proxy.Stop())
	source.Exec(t, "insert into t values (1, 1, 1, 1); flush binary logs")
	harness.Eventually(t, "the binlog is purged", func() bool {
		conn := source.Connect(t)
		defer conn.Close()
		logs := conn.Must(t, "show binary logs").Column(0)
		conn.Must(t, "purge binary logs to '"+logs[len(logs)-1]+"'")
		return len(logs) == 1
	})
	harness.Check(t, proxy.Restart(t.Context()))
	copying.refuses(t, "purged", "status", "--wait")
}

func TestWorkflowOutlivesItsServers(t *testing.T) {
	t.Parallel()
	primary := harness.StartMySQL(t)
	replica, err := primary.StartReplica(t.Context())
	harness.Check(t, err)
	t.Cleanup(replica.Close)
	c := harness.New(t, primary.Login)
	from := c.Keyspace(t, harness.Spec{Name: "shop", Schema: "create table sale (id int auto_increment primary key, seller int not null)"})
	to := c.Keyspace(t, harness.Spec{Name: "report"})
	c.StartProxy(t, nil)
	w := newWorkflow(c, "Materialize", "counts", "report")
	w.run(t, materializeFrom("shop", "counts", "select seller, count(*) as n from sale group by seller", "--wait")...)
	const sell = "insert into sale (seller) values (1), (2), (1)"
	from.Shards[0].Exec(t, sell)
	primary.Kill()
	harness.Check(t, primary.Restart(t.Context()))
	from.Shards[0].Exec(t, sell)
	w.run(t, "status", "--wait")

	from.Shards[0].Exec(t, sell)
	harness.Check(t, replica.CatchUp(t.Context(), primary))
	primary.Kill()
	harness.Check(t, replica.Exec(t.Context(), "", "stop replica; set global super_read_only = 0, global read_only = 0"))
	for _, ks := range []*harness.Keyspace{from, to} {
		c.Yardctl(t, "ApplyKeyspace", ks.Name, "--keyspace", fmt.Sprintf(`shards: {"-": {primary: %q, database: %s}}`, replica.Addr, ks.Shards[0].Physical))
	}
	conn := from.Connect(t)
	conn.Must(t, sell)
	w.run(t, "status", "--wait")
	conn.Expect(t, "select * from report.counts order by seller", "1 8; 2 4")
}

func TestWorkflowStopsWhenAFailoverLosesRows(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	from := c.Keyspace(t, harness.Spec{Name: "shop", Schema: "create table sale (id int primary key)"})
	c.Keyspace(t, harness.Spec{Name: "report"})
	c.StartProxy(t, nil)
	from.Shards[0].Exec(t, "insert into sale values (1)")
	w := newWorkflow(c, "Materialize", "copy", "report")
	w.run(t, materializeFrom("shop", "sales", "select * from sale", "--wait")...)

	// The other server stands for a replica that got the table, but not its row.
	successor, database := c.Servers[1], from.Shards[0].Physical
	harness.Check(t, successor.Exec(t.Context(), "", fmt.Sprintf("create database %s; create table %[1]s.sale (id int primary key)", database)))
	c.Yardctl(t, "ApplyKeyspace", "shop", "--force", "--keyspace", fmt.Sprintf(`shards: {"-": {primary: %q, database: %s}}`, successor.Addr, database))
	harness.Eventually(t, "the workflow stops", func() bool { return w.status(t).State == "Stopped" })
	mustMention(t, w.status(t).Error, "lost in a failover")
}
