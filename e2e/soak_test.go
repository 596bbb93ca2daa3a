package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

var soakTime = flag.Duration("soak", 4*time.Second, "how long TestSoak runs")

const soakPoolSize = 4

// footprint is what a proxy holds once its clients have left.
type footprint struct{ Goroutines, Files, HeapKiB float64 }

func footprintOf(t *testing.T, proxy *harness.Proxy) footprint {
	t.Helper()
	harness.Eventually(t, "the clients and their connections are gone", func() bool {
		return proxy.Metric(t, "switchyard_client_connections")+proxy.Metric(t, "switchyard_pool_connections_in_use")+
			proxy.Metric(t, "switchyard_query_memory_bytes") == 0
	})
	for range 2 { // A sync.Pool survives one collection.
		expectPage(t, proxy, http.StatusOK, "/debug/pprof/heap?gc=1", "")
	}
	return footprint{
		Goroutines: proxy.Metric(t, "go_goroutines"),
		Files:      proxy.Metric(t, "process_open_fds") - proxy.Metric(t, "switchyard_pool_connections_idle"),
		HeapKiB:    proxy.Metric(t, "go_memstats_heap_alloc_bytes") / 1024,
	}
}

func soakSteps(t *testing.T, proxy *harness.Proxy, database string) []step {
	shapes := 0
	return []step{
		counting(1), reading(4), repeating("begin", "update alias set n = n + 1 where id in (2, 6)", "commit"),
		repeating("select a.id, rank() over (order by b.n) from alias a join counter b on a.id = b.id + 1", "show tables"),
		func(conn *harness.Conn) error {
			shapes++
			_, err := conn.Run(fmt.Sprintf("select n as n%d from alias where id = ?", shapes), 3)
			return err
		},
		func(*harness.Conn) error { // It vanishes with a transaction open and a reply on its way.
			conn, err := harness.Dial(t.Context(), proxy.Login, database)
			if err != nil {
				return err
			}
			defer conn.Close()
			if err := repeating("set @a = 1", "begin", "update counter set n = n + 1 where id = 7")(conn); err != nil {
				return err
			}
			conn.ResetSequence()
			return conn.WritePacket(append([]byte{0, 0, 0, 0, mysql.COM_QUERY}, "select repeat('x', 100000) from alias"...))
		},
	}
}

// TestSoak compares what a proxy holds after a fifth of the run with what it holds at the end.
func TestSoak(t *testing.T) {
	c := harness.New(t)
	ks, other := addCounters(t, c), addCounters(t, c)
	c.ApplyRules(t, "alias -> "+ks.Name+".counter")
	config := withBackend(c, harness.Config{"pool_size": soakPoolSize, "pool_wait": "1m"})
	config["pprof"] = true
	proxy := c.StartProxy(t, config)
	steps, changes := soakSteps(t, proxy, ks.Name), 0
	changeRules := func() {
		changes++
		c.ApplyRules(t, "alias -> "+[]string{ks.Name, other.Name}[changes%2]+".counter")
	}
	soak := func(duration time.Duration) footprint {
		clients := startLoad(t, proxy, ks.Name, steps...)
		clients.goesOn(t)
		for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
			changeRules()
			expectPage(t, proxy, http.StatusOK, "/api/overview", "")
		}
		clients.finishWithoutErrors(t)
		changeRules() // It empties the plan cache.
		t.Logf("steps by client: %v", clients.done)
		return footprintOf(t, proxy)
	}

	warm := soak(*soakTime / 5)
	last := soak(*soakTime * 4 / 5)
	t.Logf("%d rule changes; after warming up %+v, at the end %+v", changes, warm, last)
	// The slack is for background work that is under way, and for the bounded tables of shapes and prepared statements.
	harness.Eventually(t, "the proxy holds no more than after warming up", func() bool {
		last = footprintOf(t, proxy)
		return last.Goroutines <= warm.Goroutines+5 && last.Files <= warm.Files+5 && last.HeapKiB <= warm.HeapKiB+8<<10
	})
	if open := backendConnections(t, ks, "true"); open > 2*4*soakPoolSize {
		t.Errorf("%d connections are open on the shards", open)
	}
}
