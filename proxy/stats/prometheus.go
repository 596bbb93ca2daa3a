package stats

import (
	"maps"

	"github.com/prometheus/client_golang/prometheus"
)

// Exporter takes the samples of one scrape. Labels are given as name, value, name, value.
type Exporter chan<- prometheus.Metric

// Collector makes a Prometheus collector of a function that exports samples.
type Collector func(Exporter)

// Describe implements prometheus.Collector. It promises nothing, since keyspaces and rules come and go.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c Collector) Collect(out chan<- prometheus.Metric) { c(out) }

func describe(name, help string, labels []string) *prometheus.Desc {
	pairs := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		pairs[labels[i]] = validText(labels[i+1])
	}
	return prometheus.NewDesc("switchyard_"+name, help, nil, pairs)
}

// Gauge exports a value that may fall.
func (e Exporter) Gauge(name, help string, value float64, labels ...string) {
	e <- prometheus.MustNewConstMetric(describe(name, help, labels), prometheus.GaugeValue, value)
}

// Counter exports a count since the proxy started.
func (e Exporter) Counter(name, help string, count uint64, labels ...string) {
	e <- prometheus.MustNewConstMetric(describe(name, help, labels), prometheus.CounterValue, float64(count))
}

func (e Exporter) series(prefix, what string, s *series, labels ...string) {
	buckets, totals := s.cumulative(), s.totals()
	if totals.Count == 0 {
		return
	}
	e.Counter(prefix+"queries_total", what+".", totals.Count, labels...)
	e.Counter(prefix+"query_errors_total", what+", that failed.", totals.Errors, labels...)
	e <- prometheus.MustNewConstHistogram(
		describe(prefix+"query_duration_seconds", what+", by the time they took.", labels), totals.Count, totals.Time.Seconds(), buckets)
}

// Export exports the counts. Shapes stay out, so that labels come only from the topology.
func (r *Registry) Export(out Exporter) {
	r.mu.Lock()
	kinds, shards, hits := maps.Clone(r.kinds), maps.Clone(r.shards), maps.Clone(r.hits)
	r.mu.Unlock()
	for key, series := range kinds {
		out.series("", "Statements of clients", series, "plan", key.kind, "keyspace", key.keyspace)
	}
	for key, series := range shards {
		out.series("shard_", "Statements that reached a shard", series, "keyspace", key.keyspace, "shard", key.shard)
	}
	for key, count := range hits {
		out.Counter("rule_hits_total", "Statements in which a routing rule led to a target.", count.Load(), "rule", key.rule, "target", key.target)
	}
	out.Counter("plan_cache_misses_total", "Plans that had to be built.", r.plansBuilt.Load())
}
