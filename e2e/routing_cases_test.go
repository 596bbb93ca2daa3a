package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

const (
	shopBoth  = "shop/-80 shop/80-"
	salesBoth = "sales/-80 sales/80-"
)

// A routingCase says which shards a statement reaches. Keys 1 and 2 lie on -80, and 4 on 80-.
type routingCase struct {
	before string // runs first, on the same connection
	sql    string
	shards string
	// sent is part of what each of them receives, or of what one does if it starts with "shard:".
	sent      []string
	onReplica bool
}

var routingCases = []routingCase{
	{sql: "select total from orders where customer_id = 1", shards: "shop/-80", sent: []string{"select total from orders where customer_id = 1"}},
	{sql: "select total from orders where seller_id = 4", shards: "sales/80-", sent: []string{"select total from seller_orders orders where seller_id = 4"}},
	{sql: "select total from orders where customer_id = 1 and seller_id = 4", shards: "shop/-80"},
	{sql: "select total from orders where customer_id = 1 or seller_id = 4", shards: shopBoth},
	{sql: "select o.id from orders o where customer_id in (1, 4) and seller_id = 2", shards: "sales/-80", sent: []string{"from seller_orders o where"}},
	{sql: "select orders.* from orders where seller_id in (1, 2, 4)", shards: salesBoth, sent: []string{"from seller_orders orders", "sales/-80:in (1, 2)", "sales/80-:in (4)"}},
	{sql: "select seller_id, sum(total) from orders group by seller_id", shards: salesBoth, sent: []string{"from seller_orders orders group by seller_id"}},
	{sql: "select distinct seller_id from orders", shards: salesBoth, sent: []string{"select distinct seller_id from seller_orders orders"}},
	{sql: "select id from orders order by id limit 2, 3", shards: shopBoth, sent: []string{"order by", "limit 5"}},
	{sql: "select c.name from orders o join customer c on c.id = o.customer_id", shards: shopBoth, sent: []string{"orders o join customer c"}},
	{sql: "select s.name from orders o join seller s on s.id = o.seller_id where s.id = 4", shards: "sales/80-", sent: []string{"seller_orders o join seller s"}},
	{sql: "select c.name from orders o join customer c on c.id = o.customer_id join seller s on s.id = o.seller_id", shards: salesBoth + " " + shopBoth},
	{sql: "select c.id from customer c left join orders o on o.customer_id = c.id and c.id = 1", shards: shopBoth, sent: []string{"left join orders o"}},
	{sql: "select name from product where id = 7", shards: "main/-"},
	{sql: "select p.name from orders o join product p on p.id = o.product_id where o.customer_id = 1", shards: "shop/-80", sent: []string{"orders o join product_ref p"}},
	{sql: "select p.id, o.id from product p left join orders o on o.product_id = p.id", shards: "main/- " + shopBoth},
	{sql: "select id from seller s where exists (select 1 from orders o where o.seller_id = s.id)", shards: salesBoth, sent: []string{"select 1 from seller_orders o"}},
	{sql: "select name from seller where id in (select seller_id from orders where customer_id = 1)", shards: "sales/80- shop/-80"},
	{sql: "select id from seller s where exists (select 1 from customer c where c.id = s.id)", shards: salesBoth + " " + shopBoth},
	{sql: "select id from orders where seller_id = 4 union select id from seller where id = 4", shards: "sales/80-", sent: []string{"from seller_orders orders where seller_id = 4 union"}},
	{sql: "select id from customer union all select id from product", shards: "main/- " + shopBoth},
	{sql: "select d.id from (select id, seller_id from orders) d where d.seller_id = 4", shards: "sales/80-", sent: []string{"from seller_orders orders"}},
	{sql: "select total from orders where seller_id = 4 for update", shards: shopBoth, sent: []string{"for update"}},
	{before: "begin", sql: "select total from orders where seller_id = 4", shards: shopBoth},
	{before: "use shop", sql: "select total from orders where seller_id = 4", shards: "sales/80-"},
	{sql: "select id from invoice", shards: "main/-"},
	{before: "use @replica", sql: "select id from invoice", shards: shopBoth, onReplica: true},
	{before: "use @replica", sql: "select shop.invoice.id from shop.invoice", shards: "main/-", sent: []string{"select invoice.id from invoice"}, onReplica: true},
	{sql: "select id from bill", shards: shopBoth, sent: []string{"from invoice bill"}},
	{sql: "select n.name from customer c join country n on n.code = c.country", shards: shopBoth, sent: []string{"customer c join country n"}},
	// A connection reads its own writes from the home.
	{before: "update orders set total = 9 where customer_id = 1", sql: "select id from orders where seller_id = 4", shards: shopBoth},
	{sql: "update orders set total = 0 where seller_id = 4", shards: shopBoth, sent: []string{"update orders set total = 0 where seller_id = 4"}},
	{sql: "update purchases set purchases.total = 0 where customer_id = 1", shards: "shop/-80", sent: []string{"update orders purchases set purchases.total = 0"}},
	{sql: "delete from purchases where purchases.customer_id = 4", shards: "shop/80-", sent: []string{"delete from orders", "customer_id = 4"}},
	{sql: "insert into purchases (id, customer_id) values (8, 1), (9, 4)", shards: shopBoth, sent: []string{"insert into orders", "shop/-80:values (8, 1)", "shop/80-:values (9, 4)"}},
	{sql: "insert into shop.country (code) values ('NZ')", shards: "main/-", sent: []string{"insert into country (code)"}},
}

func TestRoutingSeenFromTheShards(t *testing.T) {
	t.Parallel()
	primary := harness.StartMySQL(t)
	replica, err := primary.StartReplica(t.Context())
	harness.Check(t, err)
	t.Cleanup(replica.Close)
	cluster := harness.New(t, primary.Login)
	createRoutingKeyspaces(t, cluster, map[string][]string{primary.Addr: {replica.Addr}})
	harness.Check(t, replica.CatchUp(t.Context(), primary))
	reader := cluster.Connect(t, "@replica")
	harness.Eventually(t, "the proxy uses the replica", func() bool {
		result, err := reader.Run("select @@read_only from main.product limit 1")
		return err == nil && result.String() == "1"
	})

	for _, c := range routingCases {
		conn := cluster.Connect(t, "")
		if c.before != "" {
			conn.Must(t, c.before)
		}
		// Inputs that are finished in MySQL may go to any shard, so only statements on our tables count.
		traffic := cluster.Record(t, func() {
			if _, err := conn.Run(c.sql); err != nil {
				t.Errorf("%s: %v", c.sql, err)
			}
		}, replica.Login).Matching("(from|join|into|update) `?(customer|orders|seller|seller_orders|product|product_ref|invoice|country)\\b")
		c.check(t, traffic, replica.Addr)
		_ = conn.Close()
	}

	traffic := cluster.Record(t, func() {
		if _, err := reader.Run("select 1 from archive"); err == nil || !strings.Contains(err.Error(), "table archive has been disabled") {
			t.Errorf("a disabled name gave %v", err)
		}
	}, replica.Login)
	if sent := traffic.Matching("archive"); len(sent) > 0 {
		t.Errorf("a disabled name reached a shard: %s", sent)
	}
}

func (c routingCase) check(t *testing.T, traffic harness.Traffic, replica string) {
	t.Helper()
	if traffic.Shards() != c.shards {
		t.Errorf("%s\nshould reach %s, but sent:%s", c.sql, c.shards, traffic)
	}
	if slices.ContainsFunc(traffic, func(sent harness.Sent) bool { return (sent.Server == replica) != c.onReplica }) {
		t.Errorf("%s went to the wrong kind of server", c.sql)
	}
	for _, sent := range traffic {
		for _, want := range c.sent {
			if shard, part, targeted := strings.Cut(want, ":"); targeted && shard != sent.Shard {
				continue
			} else if targeted {
				want = part
			}
			if !strings.Contains(withoutSpelling(sent.SQL), withoutSpelling(want)) {
				t.Errorf("%s\nshould send %s ... %s ..., but sent %s", c.sql, sent.Shard, want, sent.SQL)
			}
		}
	}
}

var spelling = regexp.MustCompile("\\bas\\b|[`\\s]")

func withoutSpelling(sql string) string { return spelling.ReplaceAllString(strings.ToLower(sql), "") }

func createRoutingKeyspaces(t *testing.T, cluster *harness.Cluster, replicas map[string][]string) {
	const (
		orders  = "(id int, customer_id int, seller_id int, product_id int, total int, primary key (id, customer_id));"
		product = "(id int primary key, name varchar(20));"
		common  = "create table invoice (id int, customer_id int); create table country (code char(2) primary key, name varchar(20));"
	)
	cluster.Keyspace(t, harness.Spec{
		Name: "main", Replicas: replicas, Schema: common + "create table product " + product,
		VSchema: `{"tables": {"product": {}, "invoice": {}, "country": {}}}`,
	})
	cluster.Keyspace(t, harness.Spec{
		Name: "shop", Shards: 2, Replicas: replicas,
		Schema: common + "create table product_ref " + product + "create table orders " + orders +
			"create table customer (id int primary key, name varchar(20), country char(2))",
		VSchema: strings.Replace(harness.HashVSchema("customer.id", "orders.customer_id", "invoice.customer_id", "product_ref", "country"),
			`"country": {`, `"country": {"source": "main.country", `, 1),
	})
	cluster.Keyspace(t, harness.Spec{
		Name: "sales", Shards: 2, Replicas: replicas,
		Schema: "create table seller (id int primary key, name varchar(20)); create table seller_orders " +
			strings.Replace(orders, "(id, customer_id)", "(id, seller_id)", 1),
		VSchema: harness.HashVSchema("seller.id", "seller_orders.seller_id"),
	})
	conn := cluster.Connect(t, "")
	for _, sql := range harness.Statements(`
		insert into main.product values (7, 'lamp');
		insert into shop.product_ref values (7, 'lamp');
		insert into shop.customer values (1, 'ann', 'DE'), (4, 'bob', 'SE');
		insert into sales.seller values (1, 'north'), (2, 'east'), (4, 'west');
		insert into shop.orders values (1, 1, 4, 7, 10), (2, 4, 2, 7, 20);
		insert into sales.seller_orders values (1, 1, 4, 7, 10), (2, 4, 2, 7, 20);`) {
		conn.Must(t, sql)
	}
	cluster.ApplyRules(t,
		"orders -> shop.orders, sales.seller_orders", "product -> main.product, shop.product_ref", "purchases -> shop.orders",
		"invoice -> main.invoice", "invoice@replica -> shop.invoice", "shop.invoice -> main.invoice", "bill -> shop.invoice", "archive ->")
}
