package bench

import (
	"compress/gzip"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

var tpchDir = flag.String("tpch", "", "a folder with TPC-H as schema.sql, data.sql.gz, queries.sql and vschema.json")

func read(b *testing.B, db *sql.DB, query string, args ...any) {
	rows, err := db.Query(query, args...)
	harness.Check(b, err)
	defer rows.Close()
	for rows.Next() {
	}
	harness.Check(b, rows.Err())
}

// querying has one client send the queries that next makes.
func querying(b *testing.B, next func() (string, []any)) func(side) sample {
	open := map[side]*sql.DB{}
	return func(s side) sample {
		if open[s] == nil {
			open[s] = s.open(b)
		}
		return timed(func() {
			query, args := next()
			read(b, open[s], query, args...)
		})
	}
}

func always(query string, args ...any) func() (string, []any) {
	return func() (string, []any) { return query, args }
}

func randomIDs(count int) string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = fmt.Sprint(1 + rand.IntN(tableRows))
	}
	return strings.Join(ids, ",")
}

// shop has orders sharded by customer, so that a join on the order's id crosses shards.
var shop = harness.Fixture(func(t testing.TB) *[2]side {
	direct, proxied := sharedRig(t).keyspace(t, "shop", 4, harness.HashVSchema("orders.customer_id", "item.customer_id", "wide.id"), `
		create table orders (id int primary key, customer_id int not null, status varchar(12), total decimal(10,2), key (customer_id));
		create table item (id int primary key, order_id int not null, customer_id int not null, qty int, key (order_id), key (customer_id));
		create table wide (id int primary key, body mediumtext)`)
	execute(t, numbered(100_000, "insert into orders", "i, i % 9973, elt(1 + i % 3, 'new', 'paid', 'shipped'), i % 977 / 3")+
		numbered(100_000, "insert into item", "i, 1 + i * 7919 % 100000, i % 9967, i % 7")+
		numbered(200, "insert into wide", "i, repeat('x', 100000)")+"analyze table orders, item", direct, proxied)
	return &[2]side{direct, proxied}
})

// numbered inserts rows that are made of i, from 1 to count.
func numbered(count int, insert, cells string) string {
	return fmt.Sprintf(`%s select %s from (with recursive n (i) as (select 0 union all select i + 1 from n where i < 999)
		select 1 + a.i + 1000 * b.i as i from n a, n b where b.i <= %d / 1000) n where i <= %[3]d;`, insert, cells, count)
}

func BenchmarkQueries(b *testing.B) {
	r, sides := sharedRig(b), shop(b)
	for _, c := range []struct{ name, query string }{
		{"join_1000_rows", "select o.id, i.id, i.qty from orders o join item i on i.order_id = o.id where o.id <= 1000"},
		{"join_1000_scattered_keys", "select i.id, o.total from item i join orders o on o.id = i.order_id where i.id <= 1000"},
		{"join_10000_scattered_keys", "select i.id, o.total from item i join orders o on o.id = i.order_id where i.id <= 10000"},
		{"join_1000_rows_counted", "select count(*), sum(i.qty) from orders o join item i on i.order_id = o.id where o.id <= 1000"},
		{"group_by", "select status, count(*), avg(total) from orders group by status"},
		{"finish_100_rows", "select id, rank() over (order by total) from orders where id <= 100"},
		{"finish_10000_rows", "select id, rank() over (order by total) from orders where id <= 10000"},
		{"wide_rows_20_MB", "select * from wide"},
	} {
		b.Run(c.name, func(b *testing.B) { compare(b, querying(b, always(c.query)), sides[:]...) })
	}
	b.Run("order_by_limit_100", func(b *testing.B) {
		compare(b, querying(b, always("select * from sbtest1 order by k limit 100")), r.direct, r.sharded)
	})
	for _, count := range []int{10, 1000, 50_000} {
		b.Run(fmt.Sprint("in_list_", count), func(b *testing.B) {
			compare(b, querying(b, always("select k from sbtest1 where id in ("+randomIDs(count)+")")), r.direct, r.sharded)
		})
	}
	b.Run("plan_cache_miss", func(b *testing.B) {
		compare(b, querying(b, func() (string, []any) {
			return fmt.Sprintf("select k as k%d, c from sbtest1 where id = 7", rand.Uint64()), nil
		}), r.haproxy, r.sharded)
	})
	b.Run("prepare_execute_close", func(b *testing.B) {
		compare(b, querying(b, always("select c from sbtest1 where id = ?", 7)), r.haproxy, r.sharded)
	})
}

func BenchmarkStream(b *testing.B) {
	const schema = "create table event (id int primary key, k int, note varchar(80))"
	r := sharedRig(b)
	direct, four := r.keyspace(b, "events", 4, harness.HashVSchema("event.id"), schema)
	_, one := r.keyspace(b, "events_unsharded", 0, "", schema)
	execute(b, numbered(1_000_000, "insert into event", "i, i * 7919 % 1000003, repeat('x', 60)"), direct, one, four)
	haproxy := r.haproxy
	haproxy.database = direct.database
	b.Run("1M_rows/1_shard", func(b *testing.B) { compare(b, querying(b, always("select * from event")), haproxy, one) })
	b.Run("1M_rows/4_shards", func(b *testing.B) { compare(b, querying(b, always("select * from event")), haproxy, four) })
	b.Run("5M_rows_sorted", func(b *testing.B) {
		const five = "(select 1 n union all select 2 union all select 3 union all select 4 union all select 5) five"
		compare(b, querying(b, always("select id, k, n from event, "+five+" order by k, n")), direct, four)
	})
}

func BenchmarkTPCH(b *testing.B) {
	if *tpchDir == "" {
		fmt.Println("TPC-H is left out; name its folder with TPCH=")
		return
	}
	file := func(name string) string {
		opened, err := os.Open(filepath.Join(*tpchDir, name))
		harness.Check(b, err)
		defer opened.Close()
		var content io.Reader = opened
		if filepath.Ext(name) == ".gz" {
			content, err = gzip.NewReader(opened)
			harness.Check(b, err)
		}
		text, err := io.ReadAll(content)
		harness.Check(b, err)
		return string(text)
	}
	direct, proxied := sharedRig(b).keyspace(b, "tpch", 4, file("vschema.json"), file("schema.sql"))
	execute(b, file("data.sql.gz")+"analyze table nation, region, part, supplier, partsupp, customer, orders, lineitem", direct, proxied)
	var directTotal, proxiedTotal float64
	for i, query := range harness.Statements(file("queries.sql")) {
		b.Run(fmt.Sprint("q", i+1), func(b *testing.B) {
			all := compare(b, querying(b, always(query)), direct, proxied)
			directTotal, proxiedTotal = directTotal+all[0].p50, proxiedTotal+all[1].p50
		})
	}
	fmt.Printf("TPC-H in total: direct %.0f ms, switchyard %.0f ms | time ×%.2f\n", directTotal, proxiedTotal, proxiedTotal/directTotal)
}
