package stats

import (
	"time"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Tally follows a client's running statement. Outside Start and Finish its methods do nothing.
type Tally struct {
	registry *Registry
	class    class
	started  time.Duration
	meter    *Meter
	shape    *shape
	visits   []visit
	blamed   *vschema.Shard
}

type visit struct {
	shard  *vschema.Shard
	series *series
}

// Caller says who ran a statement.
type Caller struct {
	Connection     uint32
	User, Keyspace string
}

// Start begins a statement.
func (t *Tally) Start(r *Registry, statement *lexer.Statement) {
	t.registry, t.class, t.started = r, classOf(statement.Verb), r.now()
}

// Planned counts the statement under a plan, whose values are in bindings.
func (t *Tally) Planned(m *Meter, bindings *plan.Bindings) {
	if t.registry == nil || t.class != planned {
		return
	}
	t.meter, t.shape = m, m.shape.Load()
	if t.shape == nil || t.shape.dropped.Load() {
		t.shape = t.registry.shapes.list(m, bindings, t.started)
		m.shape.Store(t.shape)
	}
}

// Visit notes that the statement turns to a shard.
func (t *Tally) Visit(shard *vschema.Shard) {
	if t.registry == nil {
		return
	}
	series := t.meter.seriesOf(shard)
	if series == nil {
		series = t.registry.seriesOf(shard)
	}
	for _, earlier := range t.visits {
		if earlier.series == series {
			return
		}
	}
	t.visits = append(t.visits, visit{shard, series})
}

// Blame charges the statement's error, if it ends in one, to this shard among several.
func (t *Tally) Blame(shard *vschema.Shard) {
	if t.registry != nil {
		t.blamed = shard
	}
}

// Finish counts the statement.
func (t *Tally) Finish(statement *lexer.Statement, caller Caller, err error) {
	r, failed := t.registry, err != nil
	elapsed := r.now() - t.started
	if t.meter == nil {
		r.classes[t.class].observe(elapsed, failed)
	} else {
		t.meter.series.observe(elapsed, failed)
		t.shape.observe(t.started, elapsed, failed)
		for _, hit := range t.meter.hits {
			hit.Add(1)
		}
	}
	for _, v := range t.visits {
		v.series.observe(elapsed, failed && (len(t.visits) == 1 || v.shard == t.blamed))
	}
	if elapsed >= r.config.SlowQuery {
		t.logSlow(statement, caller, elapsed, err)
	}
	if r.config.Tracer != nil {
		t.trace(statement, caller, elapsed, err)
	}
	clear(t.visits)
	*t = Tally{visits: t.visits[:0]}
}
