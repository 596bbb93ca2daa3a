package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

const oddSchema = `
create table parent (id int primary key);
create table odd (
	id int not null, name varchar(10) character set latin1 not null,
	ti tinyint unsigned, mi mediumint unsigned, ms mediumint, bi bigint unsigned, z int(6) zerofill, de decimal(30,10),
	f float, d double, b bit(64), y year, e enum('2','1','x'), s set('a','b','c'), j json,
	da date, dt datetime(6), ts timestamp(3) null, ti2 time(2),
	bin binary(4), bl blob, c char(5), sj text character set sjis, u16 varchar(5) character set utf16, g point,
	virt bigint as (ms + 1), sto bigint as (ms * 2) stored, hidden int invisible,
	primary key (id, name), key ((ms + 2)), foreign key (id) references parent (id), check (id >= 0))`

func oddRows(id int) string {
	return fmt.Sprintf(`set sql_mode = '', time_zone = '+05:30';
	insert into parent values (%[1]d), (%[1]d + 1), (%[1]d + 2);
	insert into odd (id, name, ti, mi, ms, bi, z, de, f, d, b, y, e, s, j, da, dt, ts, ti2, bin, bl, c, sj, u16, g, hidden) values
	(%[1]d, 'é''\\', 255, 16777215, -8388608, 18446744073709551615, 42, -12345678901234567890.0123456789, 1.2345678, 0.1e0 + 0.2e0,
		~0, 2155, '1', 'a,c', '{"a": [1, 1.0, 18446744073709551615, "é\\"\\\\", null], "b": 1e300}', '2020-00-00', '1000-01-01 00:00:00.000001',
		'2021-03-28 02:30:00.123', '-838:59:58.99', x'6100', x'00ff275c', 'a ', '表ソ', '😀', point(1.5, -2), 7),
	(%[1]d + 1, '', 0, 0, 0, 0, 0, 0, 3.402823466e38, -0e0, 0, 0, 'none', '', 'null', 0, 0, 0, '00:00:00', '', '', '', '', '', null, null);
	insert into odd (id, name) values (%[1]d + 2, 'nulls')`, id)
}

func TestWorkflowCarriesEveryType(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	old := c.Keyspace(t, harness.Spec{Name: "old", Schema: oddSchema})
	c.Keyspace(t, harness.Spec{Name: "new", Shards: 2, VSchema: harness.HashVSchema("odd.id", "parent.id")})
	both := func(sql string) {
		old.Shards[0].Exec(t, sql)
		old.Oracle.Exec(t, sql)
	}
	pair := old.Compare(t)
	const everything = "select *, hidden, f + 0e0, e + 0, hex(sj) from odd order by id"
	move := newWorkflow(c, "MoveTables", "odd", "new")
	both(oddRows(0))
	move.run(t, "create", "--source-keyspace", "old", "--all-tables", "--wait")

	both(oddRows(3))
	both("set binlog_transaction_compression = on; " + oddRows(6))
	both("update odd set hidden = 1 where id in (0, 1, 3, 4); delete from odd where id = 6")
	both("xa start 'a'; update odd set hidden = 2; xa end 'a'; xa prepare 'a'; xa rollback 'a'")
	both("xa start 'b'; update odd set ti = 3 where id = 2; xa end 'b'; xa commit 'b' one phase")
	both("begin; update odd set ti = 4 where id = 5; savepoint s; delete from odd; rollback to s; commit")
	move.vdiff().run(t)
	move.run(t, "switchtraffic")
	pair.Check(t, everything)
	pair.Script(t, "update odd set hidden = 9;\ninsert into odd (id, name) values (99, 'orphan');\ndelete from parent where id = 1;")
	move.run(t, "reversetraffic")
	pair.Check(t, everything)
	pair.Check(t, "delete from parent where id = 1")
}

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
	server := harness.StartMySQL(t)
	c := harness.New(t, server.Login)
	old := c.Keyspace(t, harness.Spec{Name: "old", Schema: `
		create table t (id int primary key, k int not null, maybe int, f float not null);
		create table keyless (id int);
		create table flat (id int primary key) engine = MyISAM;
		create table mail (id int primary key, address varchar(40) unique);
		create table p (id int primary key);
		create table child (id int primary key, foreign key (id) references p (id) on delete cascade);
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
