// Package stats counts what a proxy's statements do: by plan kind, keyspace, shard, rule and shape.
// It gives the counts to Prometheus and the console, logs slow statements and reports traces.
// Nothing that it keeps or writes holds a statement's literals.
//
// Names are looked up once for each plan, into a Meter that the plan cache keeps. A statement with
// a cached plan then costs two reads of the clock and a few atomic additions.
package stats

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/switchyard-sql/switchyard/vschema"
)

// Config says where single statements are reported.
type Config struct {
	// SlowQuery is the time from which a statement goes to Log.
	SlowQuery time.Duration
	Log       *slog.Logger
	// Tracer is nil when traces are off.
	Tracer trace.Tracer
}

// Registry holds the counts of one proxy.
type Registry struct {
	config     Config
	started    time.Time
	plansBuilt atomic.Uint64
	classes    [classCount]*series
	shapes     shapeTable

	mu     sync.Mutex
	kinds  map[kindKey]*series
	shards map[shardKey]*series
	hits   map[hitKey]*atomic.Uint64
	// layouts holds the latest of each keyspace, so that its plans share one.
	layouts map[string]*layout
}

type (
	kindKey  struct{ kind, keyspace string }
	shardKey struct{ keyspace, shard string }
	hitKey   struct{ rule, target string }
)

// layout holds the series of a keyspace's shards, by index.
type layout struct {
	keyspace *vschema.Keyspace
	shards   []*series
}

// New returns a registry with nothing counted.
func New(config Config) *Registry {
	r := &Registry{
		config: config, started: time.Now(), shapes: shapeTable{byKey: map[shapeKey]*shape{}},
		kinds: map[kindKey]*series{}, shards: map[shardKey]*series{}, hits: map[hitKey]*atomic.Uint64{}, layouts: map[string]*layout{},
	}
	for class, name := range classNames {
		r.classes[class] = entry(r.kinds, kindKey{kind: name})
	}
	return r
}

// now reads only the monotonic clock, which is half the work of time.Now.
func (r *Registry) now() time.Duration { return time.Since(r.started) }

func entry[K comparable, V any](table map[K]*V, key K) *V {
	if table[key] == nil {
		table[key] = new(V)
	}
	return table[key]
}

// layoutOf needs the lock held.
func (r *Registry) layoutOf(keyspace *vschema.Keyspace) *layout {
	l := r.layouts[keyspace.Name]
	if l == nil || l.keyspace != keyspace {
		l = &layout{keyspace: keyspace}
		for _, shard := range keyspace.Shards {
			l.shards = append(l.shards, entry(r.shards, shardKey{shard.Keyspace, shard.Name}))
		}
		r.layouts[keyspace.Name] = l
	}
	return l
}

func (r *Registry) seriesOf(shard *vschema.Shard) *series {
	r.mu.Lock()
	defer r.mu.Unlock()
	return entry(r.shards, shardKey{shard.Keyspace, shard.Name})
}

// Hits counts the statements in which a rule, named by its from_table, led to a target, named keyspace.table.
func (r *Registry) Hits(rule, target string) uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	if count := r.hits[hitKey{rule, target}]; count != nil {
		return count.Load()
	}
	return 0
}

// Shard sums up the statements that reached a shard.
func (r *Registry) Shard(shard *vschema.Shard) Totals { return r.seriesOf(shard).totals() }

// Kinds sums up, by plan kind, the statements whose keyspace passes the test.
func (r *Registry) Kinds(include func(keyspace string) bool) map[string]Totals {
	r.mu.Lock()
	defer r.mu.Unlock()
	sums := map[string]Totals{}
	for key, series := range r.kinds {
		if more, sum := series.totals(), sums[key.kind]; more.Count > 0 && include(key.keyspace) {
			sums[key.kind] = Totals{sum.Count + more.Count, sum.Errors + more.Errors, sum.Time + more.Time}
		}
	}
	return sums
}
