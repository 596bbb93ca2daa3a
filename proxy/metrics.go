package proxy

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/stats"
)

// scrapeWait is how long a scrape waits for answers from the shards.
const scrapeWait = 2 * time.Second

func (s *server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, export := range []stats.Collector{s.stats.Export, s.exportState, s.exportPools, s.exportServers, s.exportMirrors, s.exportWorkflows} {
		registry.MustRegister(export)
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func (s *server) exportState(out stats.Exporter) {
	out.Gauge("client_connections", "Clients that are connected.", float64(len(s.allClients())))
	out.Gauge("topology_revision", "The etcd revision of the topology in use.", float64(s.schemas.Revision()))
	out.Gauge("plan_cache_entries", "Entries of the plan cache.", float64(s.engine.CachedShapes()))
	out.Gauge("query_memory_bytes", "Bytes that running statements hold, of limits.process_memory.", float64(s.engine.Held()))
	out.Gauge("transactions_in_doubt", "Transactions of the cluster that have stayed prepared for over a second.",
		float64(s.sessions.Coordinator.Lingering()))
}

func (s *server) exportPools(out stats.Exporter) {
	type place struct{ keyspace, shard, server string }
	sums := map[place]backend.PoolStats{} // A shard has up to four pools on one server.
	for _, pool := range s.sessions.Pools.Stats() {
		at := place{pool.Keyspace, pool.Shard, pool.Address}
		sum := sums[at]
		sums[at] = backend.PoolStats{InUse: sum.InUse + pool.InUse, Idle: sum.Idle + pool.Idle, Waiting: sum.Waiting + pool.Waiting}
	}
	for at, sum := range sums {
		labels := []string{"keyspace", at.keyspace, "shard", at.shard, "server", at.server}
		out.Gauge("pool_connections_in_use", "Connections that are lent out.", float64(sum.InUse), labels...)
		out.Gauge("pool_connections_idle", "Connections that are open and free.", float64(sum.Idle), labels...)
		out.Gauge("pool_waiting", "Statements that wait for a connection.", float64(sum.Waiting), labels...)
	}
}

func (s *server) exportServers(out stats.Exporter) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeWait)
	defer cancel()
	for _, keyspace := range s.vschema().Keyspaces {
		for _, shard := range keyspace.Shards {
			seen := map[backend.ServerStatus]bool{} // An address may be listed twice.
			for _, server := range s.sessions.Pools.Status(ctx, shard) {
				key := backend.ServerStatus{Address: server.Address, Role: server.Role}
				if server.Condition != backend.Unchecked && !seen[key] {
					out.Gauge("server_up", "1 if the server is fit for its role, else 0.", oneIf(server.Condition == backend.Up),
						"keyspace", keyspace.Name, "shard", shard.Name, "server", server.Address, "role", server.Role)
				}
				seen[key] = true
			}
		}
	}
}

func (s *server) exportMirrors(out stats.Exporter) {
	for _, m := range s.mirror.Counts() {
		for outcome, count := range map[string]uint64{"same": m.Same, "different": m.Different, "failed": m.Failed, "dropped": m.Dropped} {
			out.Counter("mirrored_reads_total", "Reads that a mirror rule picked.", count, "from", m.From, "to", m.To, "outcome", outcome)
		}
	}
}

func (s *server) exportWorkflows(out stats.Exporter) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeWait)
	defer cancel()
	for _, w := range s.workflows.Statuses(ctx) {
		labels := []string{"keyspace", w.Target, "workflow", w.Workflow}
		out.Gauge("workflow_failing", "1 if the workflow has stopped, is retrying or cannot be read, else 0.", oneIf(w.Error != ""), labels...)
		if w.Error == "" || w.LagSeconds > 0 { // Otherwise zero stands for unknown.
			out.Gauge("workflow_lag_seconds", "How far the workflow's target is behind its source.", w.LagSeconds, labels...)
			out.Gauge("workflow_rows_copied", "Rows that the workflow's first copy has written.", float64(w.RowsCopied), labels...)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
