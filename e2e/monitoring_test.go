package e2e

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// sampleShop is a cluster with the demo's keyspaces, rules and rows, and a proxy. The copy of the orders is empty.
func sampleShop(t *testing.T, config harness.Config) (*harness.Cluster, *harness.Proxy) {
	t.Helper()
	c := harness.New(t)
	for _, name := range []string{"store", "sales"} {
		c.Keyspace(t, harness.Spec{Name: name, Shards: 2, VSchema: harness.ReadFile(t, "topo/sandbox/sample/"+name+".vschema.yaml")})
	}
	c.Yardctl(t, "ApplyRoutingRules", "--rules", harness.ReadFile(t, "topo/sandbox/sample/rules.yaml"))
	loader := c.StartProxy(t, nil)
	harness.Check(t, loader.Exec(t.Context(), "", harness.ReadFile(t, "topo/sandbox/sample/sample.sql")))
	harness.Check(t, loader.Stop())
	return c, c.StartProxy(t, config)
}

func keepSellerOrders(t *testing.T, c *harness.Cluster) {
	t.Helper()
	c.Yardctl(t, "Materialize", "--workflow=by_seller", "--target-keyspace=sales", "create", "--source-keyspace=store",
		"--table-settings", `[{"target_table": "seller_orders", "source_expression": "select * from orders"}]`)
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	c, proxy := sampleShop(t, nil)
	expect := func(want float64, name string, labels ...string) {
		t.Helper()
		if got := proxy.Metric(t, "switchyard_"+name, labels...); got != want {
			t.Errorf("%s%v is %v, want %v", name, labels, got, want)
		}
	}
	conn := proxy.Connect(t, "store")
	for _, id := range []int{1, 2, 4} {
		conn.Must(t, fmt.Sprint("select item from orders where customer_id = ", id))
	}
	expect(1, "plan_cache_misses_total")
	expect(1, "plan_cache_entries")
	conn.Must(t, "select item from orders where seller_id = ?", 4)
	conn.Must(t, "select item from orders")
	conn.Must(t, "explain select item from orders")
	conn.Fails(t, mysql.ER_NO_SUCH_TABLE, "select * from nowhere")
	conn.Fails(t, mysql.ER_SUBQUERY_NO_1_ROW, "select if(id = 4, (select id union all select 0), 0) from customer")

	expect(3, "queries_total", "plan=EqualUnique", "keyspace=store")
	expect(1, "queries_total", "plan=EqualUnique", "keyspace=sales")
	expect(2, "query_duration_seconds_bucket", "plan=Scatter", "le=30")
	expect(1, "query_errors_total", "plan=Scatter")
	expect(1, "query_errors_total", "plan=Refusal")
	expect(4, "shard_queries_total", "keyspace=store", "shard=-80")
	expect(3, "shard_queries_total", "keyspace=store", "shard=80-")
	expect(0, "shard_query_errors_total", "shard=-80")
	expect(1, "shard_query_errors_total", "shard=80-")
	expect(4, "rule_hits_total", "rule=orders", "target=store.orders")
	expect(1, "rule_hits_total", "rule=orders", "target=sales.seller_orders")
	harness.Eventually(t, "all servers are up", func() bool { return proxy.Metric(t, "switchyard_server_up") == 4 })

	conn.Must(t, "begin")
	conn.Must(t, "insert into orders values (99, 1, 1, 'lamp', 1)")
	expect(1, "queries_total", "plan=Transaction")
	if held := proxy.Metric(t, "switchyard_pool_connections_in_use", "keyspace=store", "shard=-80"); held < 1 {
		t.Errorf("a transaction holds %v connections", held)
	}
	conn.Must(t, "rollback")
	revision := proxy.Metric(t, "switchyard_topology_revision")
	c.ApplyRules(t, "orders -> store.orders")
	if now := proxy.Metric(t, "switchyard_topology_revision"); now <= revision {
		t.Errorf("the revision went from %v to %v", revision, now)
	}
	conn.Must(t, "select item from orders where seller_id = ?", 4)
	expect(6, "rule_hits_total", "rule=orders", "target=store.orders")

	keepSellerOrders(t, c)
	harness.Eventually(t, "the workflow is reported", func() bool {
		return proxy.Metric(t, "switchyard_workflow_rows_copied", "keyspace=sales", "workflow=by_seller") == 10 &&
			proxy.Metric(t, "switchyard_workflow_lag_seconds") > 0 && proxy.Metric(t, "switchyard_workflow_failing") == 0
	})

	if status, _ := proxy.Request(t, "/debug/pprof/heap", ""); status != http.StatusNotFound {
		t.Errorf("pprof gives %d though nobody asked for it", status)
	}
}

func TestSlowQueryLogHoldsNoValues(t *testing.T) {
	t.Parallel()
	ks := people(t)
	proxy := ks.Cluster.StartProxy(t, harness.Config{"log": harness.Config{"format": "json", "level": "debug", "slow_query": "1ns"}})
	conn := proxy.Connect(t, ks.Name)
	conn.Must(t, "select /* hunter2 */ name from person where id = 1 and name <> 'hunter2'")
	conn.Must(t, "select name from person where name in (?, \"hunter2\")", "hunter2")
	conn.Must(t, "set @password = 'hunter2'")
	conn.Must(t, "prepare p from 'select \"hunter2\"'")
	conn.Must(t, "execute p")
	for _, failing := range []string{"create user x identified by 'hunter2'", "set password = hunter2", "hunter2", "select 'hunter2", "select 1 1 'hunter2'"} {
		if _, err := conn.Run(failing); err == nil {
			t.Errorf("%s did not fail", failing)
		}
	}
	_, _ = harness.Dial(t.Context(), loginAs(proxy, harness.User, "hunter2"), "")
	harness.Check(t, proxy.Stop())

	var slow []string
	for line := range strings.Lines(proxy.Log()) {
		var entry struct {
			Msg, Query, Plan, User string
			Shards                 []string
		}
		if harness.Check(t, json.Unmarshal([]byte(line), &entry)); entry.Msg == "slow query" {
			slow = append(slow, fmt.Sprint(entry.Query, "|", entry.Plan, "|", entry.User, "|", entry.Shards))
		}
		if strings.Contains(line, "hunter2") || strings.Contains(line, harness.Password) {
			t.Errorf("the log has a secret: %s", line)
		}
	}
	mustMention(t, strings.Join(slow, "\n"),
		"select name from person where id = ? and name <> ?|EqualUnique|app|["+ks.Name+"/-80]", "where name in (?)|Scatter|", "set ...|Set|")
}

type spanCollector struct {
	collector.UnimplementedTraceServiceServer
	spans chan string
}

func (c spanCollector) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	for _, span := range request.ResourceSpans[0].ScopeSpans[0].Spans {
		c.spans <- fmt.Sprint(hex.EncodeToString(span.TraceId), " ", span.Name, " ", span.Attributes)
	}
	return &collector.ExportTraceServiceResponse{}, nil
}

func TestTraces(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	server, sink := grpc.NewServer(), spanCollector{spans: make(chan string, 10)}
	collector.RegisterTraceServiceServer(server, sink)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	ks := people(t)
	proxy := ks.Cluster.StartProxy(t, harness.Config{"trace_endpoint": "http://" + listener.Addr().String()}, "OTEL_BSP_SCHEDULE_DELAY=50")
	traceID := strings.Repeat("ab", 16)
	proxy.Connect(t, ks.Name).Must(t, "select id from person where name = 'hunter2' /*traceparent='00-"+traceID+"-0123456789abcdef-01'*/")
	harness.Eventually(t, "a span arrives", func() bool { return len(sink.spans) > 0 })
	span := <-sink.spans
	mustMention(t, span, traceID+" Scatter", "select id from person where name = ?", ks.Name+"/80-")
	if strings.Contains(span, "hunter2") {
		t.Errorf("the span has a value: %s", span)
	}
}

func TestTransactionsInDoubtAreCounted(t *testing.T) {
	t.Parallel()
	var between relays
	servers := harness.Servers(t)
	ks := addCounters(t, harness.New(t, between.before(t, servers[0]), between.before(t, servers[1])))
	proxy := ks.Cluster.StartProxy(t, nil)
	inDoubt := func(want float64) func() bool {
		return func() bool { return proxy.Metric(t, "switchyard_transactions_in_doubt") == want }
	}
	lastStep := between.arm(t, "xa commit", false)
	sendRaw(t, proxy.Connect(t, ks.Name), mysql.COM_QUERY, []byte("update counter set n = 1"))
	harness.Eventually(t, "one is in doubt", inDoubt(1))
	lastStep.release <- true
	harness.Eventually(t, "none is in doubt", inDoubt(0))
}
