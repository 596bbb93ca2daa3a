package stats

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// maxShapes bounds the shapes that a proxy remembers.
const maxShapes = 2000

// Shape sums up the statements that differ only in their values.
type Shape struct {
	Origin
	Wording
	// Routing is that of the shape's newest plan.
	Routing
	Totals
}

type shapeKey struct {
	Origin
	Wording
}

type shape struct {
	count, errors atomic.Uint64
	time, lastRun atomic.Int64
	// dropped tells the meters that still point here to list the shape anew.
	dropped atomic.Bool

	key     shapeKey
	routing Routing // under the table's lock
}

func (s *shape) observe(started, elapsed time.Duration, failed bool) {
	s.count.Add(1)
	s.time.Add(int64(elapsed))
	if failed {
		s.errors.Add(1)
	}
	if int64(started-time.Second) > s.lastRun.Load() {
		s.lastRun.Store(int64(started))
	}
}

type shapeTable struct {
	mu    sync.Mutex
	byKey map[shapeKey]*shape
}

func (t *shapeTable) list(m *Meter, bindings *plan.Bindings, now time.Duration) *shape {
	key := shapeKey{m.origin, wordingOf(bindings)}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byKey[key] == nil && len(t.byKey) >= maxShapes {
		t.makeRoom()
	}
	s := t.byKey[key]
	if s == nil {
		s = &shape{key: key}
		t.byKey[key] = s
	}
	s.routing = m.routing
	s.lastRun.Store(int64(now))
	return s
}

// makeRoom drops the older half of the cheaper half, so that a flood of new shapes pushes out
// neither the costly ones nor those in use.
func (t *shapeTable) makeRoom() {
	all := slices.Collect(maps.Values(t.byKey))
	slices.SortFunc(all, func(a, b *shape) int { return cmp.Compare(a.time.Load(), b.time.Load()) })
	cheap := all[:len(all)/2]
	slices.SortFunc(cheap, func(a, b *shape) int { return cmp.Compare(a.lastRun.Load(), b.lastRun.Load()) })
	for _, s := range cheap[:len(cheap)/2] {
		s.dropped.Store(true)
		delete(t.byKey, s.key)
	}
}

// Shapes returns the remembered shapes, the one that has taken most time first.
func (r *Registry) Shapes() []Shape {
	r.shapes.mu.Lock()
	all := make([]Shape, 0, len(r.shapes.byKey))
	for _, s := range r.shapes.byKey {
		totals := Totals{s.count.Load(), s.errors.Load(), time.Duration(s.time.Load())}
		all = append(all, Shape{s.key.Origin, s.key.Wording, s.routing, totals})
	}
	r.shapes.mu.Unlock()
	slices.SortFunc(all, func(a, b Shape) int { return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Text, b.Text)) })
	return all
}
