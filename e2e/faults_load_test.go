package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

func compactEtcd(t *testing.T, c *harness.Cluster) {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{c.EtcdAddr}})
	harness.Check(t, err)
	defer client.Close()
	latest, err := client.Put(t.Context(), "/elsewhere", "")
	harness.Check(t, err)
	_, err = client.Compact(t.Context(), latest.Header.Revision, clientv3.WithCompactPhysical())
	harness.Check(t, err)
}

func TestEtcdFaultsUnderLoad(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ks := addCounters(t, c)
	c.ApplyRules(t, "alias -> "+ks.Name+".counter")
	proxy := c.StartProxy(t, nil)
	clients := startLoad(t, proxy, ks.Name, counting(1), reading(4), repeating("select sum(n) from alias"),
		repeating("begin", "update alias set n = n + 1 where id in (2, 6)", "commit"))
	addRule := func(name string) {
		rules := fmt.Sprintf("rules: [{from_table: alias, to_tables: [%s.counter]}, {from_table: %s, to_tables: [%[1]s.counter]}]", ks.Name, name)
		_, _ = c.TryYardctl(t, "ApplyRoutingRules", "--timeout=300ms", "--rules", rules) // The proxy need not be back yet.
		mustMention(t, c.Yardctl(t, "GetRoutingRules"), name)
	}
	serves := func(name string) {
		conn := proxy.Connect(t, ks.Name)
		harness.Eventually(t, "the proxy serves the rule "+name, func() bool { return repeating("select n from "+name)(conn) == nil })
		clients.goesOn(t)
	}
	clients.goesOn(t)

	c.Etcd.Pause()
	serves("alias")
	c.Etcd.Kill()
	serves("alias")
	expectPage(t, proxy, http.StatusOK, "/readyz", "")
	harness.Check(t, c.Etcd.Restart(t.Context()))
	addRule("after_restart")
	serves("after_restart")

	// The proxy wakes to find that the revisions which it has missed are gone.
	proxy.Pause()
	harness.Check(t, c.Etcd.Restart(t.Context()))
	addRule("missed")
	addRule("after_compaction")
	compactEtcd(t, c)
	proxy.Resume()
	serves("after_compaction")
	addRule("and_later")
	serves("and_later")

	clients.finishWithoutErrors(t)
	clients.checkCounter(t, ks.Shards[0], 1, true)
}

func TestShardFaultsUnderLoad(t *testing.T) {
	// The fragile server has the first shard, which the proxy also asks about things that need no table.
	fragile := harness.StartMySQL(t)
	c := harness.New(t, fragile.Login, harness.Servers(t)[0])
	ks := addCounters(t, c)
	proxy := c.StartProxy(t, withBackend(c, harness.Config{"timeout": "3s"}))
	hit := startLoad(t, proxy, ks.Name, counting(1), reading(2), reading(3), repeating("select count(*) from counter"))
	spared := startLoad(t, proxy, ks.Name, counting(4), reading(6), repeating("begin", "update counter set n = n + 1 where id = 7", "commit"))
	isUp := func() bool { return proxy.Metric(t, "switchyard_server_up", "shard=-80") == 1 }

	for _, fault := range []struct{ begin, end func() }{
		{fragile.Kill, func() { harness.Check(t, fragile.Restart(t.Context())) }},
		{fragile.Pause, fragile.Resume},
	} {
		hit.goesOn(t)
		fault.begin()
		hit.keepsFailing(t)
		spared.goesOn(t)
		proxy.Connect(t, ks.Name).Expect(t, "select id from counter where id = ?", "4", 4)
		harness.Eventually(t, "the shard is reported down", func() bool { return !isUp() })
		fault.end()
		harness.Eventually(t, "the shard is reported up", isUp)
	}
	hit.goesOn(t)

	spared.finishWithoutErrors(t)
	spared.checkCounter(t, ks.Shards[1], 4, true)
	hit.finish()
	hit.checkCounter(t, ks.Shards[0], 1, false)
	for _, err := range hit.failures {
		if harness.ErrorCode(err) == 0 || !strings.Contains(err.Error(), ks.Name+"/-80") {
			t.Fatalf("want an error packet that names the shard, got %v", err)
		}
	}
	if blamed := proxy.Metric(t, "switchyard_shard_query_errors_total", "shard=80-"); blamed > 0 {
		t.Errorf("the healthy shard is blamed for %v errors", blamed)
	}
}

func TestWriteWhoseReplyIsLostIsNotRepeated(t *testing.T) {
	t.Parallel()
	var between relays
	servers := harness.Servers(t)
	ks := addCounters(t, harness.New(t, between.before(t, servers[0]), between.before(t, servers[1])))
	proxy := ks.Cluster.StartProxy(t, nil)
	writer, others := startLoad(t, proxy, ks.Name, counting(1)), startLoad(t, proxy, ks.Name, reading(2), reading(4))
	const cuts = 5
	for range cuts {
		writer.goesOn(t)
		reply := between.arm(t, "update counter", true)
		<-reply.caught
		reply.release <- false
	}
	writer.goesOn(t)
	others.finishWithoutErrors(t)
	if writer.finish(); len(writer.failures) != cuts {
		t.Errorf("%d replies were lost, and the client heard: %v", cuts, writer.failures)
	}
	ks.Shards[0].Connect(t).Expect(t, "select n from counter where id = 1", fmt.Sprint(writer.done[0]+cuts))
}

func TestDrainUnderLoad(t *testing.T) {
	t.Parallel()
	ks := addCounters(t, harness.Shared(t))
	proxy := ks.Cluster.StartProxy(t, nil)
	single := startLoad(t, proxy, ks.Name, counting(1), reading(4))
	spanning := startLoad(t, proxy, ks.Name, repeating(
		"begin", "update counter set n = n + 1 where id = 2", "do sleep(0.05)", "update counter set n = n + 1 where id = 6", "commit"))
	spanning.goesOn(t)
	if err := proxy.Stop(); err != nil {
		t.Errorf("after SIGTERM the proxy ended with: %v", err)
	}
	single.finish()
	spanning.finish()

	single.checkCounter(t, ks.Shards[0], 1, true)
	spanning.checkCounter(t, ks.Shards[0], 2, true)
	spanning.checkCounter(t, ks.Shards[1], 6, true)
	for _, err := range spanning.failures {
		if !strings.HasPrefix(err.Error(), "begin") && !strings.HasPrefix(err.Error(), "connect") {
			t.Fatalf("a transaction was cut short: %v", err)
		}
	}
}

// checkHeapPeak uses what the heap has taken from the system, which never falls.
func checkHeapPeak(t *testing.T, proxy *harness.Proxy) {
	t.Helper()
	const bound = 96 << 20
	peak := proxy.Metric(t, "go_memstats_heap_sys_bytes")
	if t.Logf("the heap peaked at %.0f MiB", peak/(1<<20)); peak == 0 || peak > bound {
		t.Errorf("the heap grew to %.0f bytes", peak)
	}
}

func TestClientsThatNeverReadCostBoundedMemory(t *testing.T) {
	ks := addCounters(t, harness.Shared(t))
	proxy := ks.Cluster.StartProxy(t, nil)
	others := startLoad(t, proxy, ks.Name, counting(1), reading(4))

	const stuck, gigabytes = 4, "select repeat('x', 100000 + id) from counter, json_table(concat('[', repeat('0,', 9999), '0]'), '$[*]' columns (i for ordinality)) j"
	var deaf []*harness.Conn
	for range stuck {
		deaf = append(deaf, proxy.Connect(t, ks.Name))
		sendRaw(t, deaf[len(deaf)-1], mysql.COM_QUERY, []byte(gigabytes))
	}
	harness.Eventually(t, "the shards have to wait", func() bool { return backendConnections(t, ks, "info like '%json_table%0]%' and time >= 2") == 2*stuck })

	// This one asks and asks, until the proxy stops taking its commands.
	eager := proxy.Connect(t, ks.Name)
	command := append([]byte{0, 0, 0, 0, mysql.COM_QUERY}, "select repeat('x', 100000) from counter where id = 1 -- "+strings.Repeat("x", 10_000)...)
	harness.Eventually(t, "the proxy stops reading", func() bool {
		harness.Check(t, eager.SetDeadline(time.Now().Add(time.Second)))
		for range 100 {
			if eager.ResetSequence(); eager.WritePacket(command) != nil {
				return true
			}
		}
		return false
	})
	others.goesOn(t)
	checkHeapPeak(t, proxy)

	others.finishWithoutErrors(t)
	for _, conn := range append(deaf, eager) {
		_ = conn.Close() // It cannot flush.
	}
	harness.Eventually(t, "their connections are free again", func() bool {
		return proxy.Metric(t, "switchyard_client_connections")+proxy.Metric(t, "switchyard_pool_connections_in_use", "keyspace="+ks.Name) == 0
	})
}

func TestTenTimesMoreClientsThanThePoolsHold(t *testing.T) {
	const poolSize = 3
	ks := addCounters(t, harness.Shared(t))
	proxy := ks.Cluster.StartProxy(t, withBackend(ks.Cluster, harness.Config{"pool_size": poolSize, "pool_wait": "1m"}))
	crowd := startLoad(t, proxy, ks.Name, slices.Repeat([]step{
		repeating("select repeat('x', 100000), sleep(0.002) from counter"), reading(1), reading(4),
		repeating("begin", "select n from counter where id = 2", "select n from counter where id = 6", "commit"),
		repeating("begin", "select n from counter where id = 6", "select n from counter where id = 2", "commit"),
	}, 2*poolSize*10/5)...)
	harness.Eventually(t, "clients queue", func() bool { return proxy.Metric(t, "switchyard_pool_waiting") > 0 })
	crowd.goesOn(t)
	// A client that holds a connection to one shard may overdraw the other's pool, and short reads have lines of their own.
	if open := backendConnections(t, ks, "true"); open > 2*5*poolSize {
		t.Errorf("%d connections are open on the shards", open)
	}
	checkHeapPeak(t, proxy)
	crowd.finishWithoutErrors(t)
}
