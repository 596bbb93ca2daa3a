package engine

import (
	"slices"
	"time"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// trace records what a statement does, for VEXPLAIN QUERIES and EXPLAIN ANALYZE. A nil trace records nothing.
type trace struct {
	queries  []sentQuery
	measures []*measure
}

type sentQuery struct {
	shard *vschema.Shard
	sql   string
}

// measure counts the rows of an operator, or of one shard's reply, and the time until its last.
type measure struct {
	plan.Actual
	node    plan.Node
	started time.Time
}

func (t *trace) opened(node plan.Node) *measure {
	switch node.(type) {
	case *plan.Route, *plan.Finish: // measured by the shard
		return nil
	}
	return t.measure(node, "")
}

func (t *trace) measure(node plan.Node, shard string) *measure {
	if t == nil {
		return nil
	}
	t.measures = append(t.measures, &measure{Actual: plan.Actual{Shard: shard}, node: node, started: time.Now()})
	return t.measures[len(t.measures)-1]
}

func (t *trace) sent(node plan.Node, shard *vschema.Shard, sql []byte) *measure {
	if t == nil {
		return nil
	}
	t.queries = append(t.queries, sentQuery{shard, string(sql)})
	return t.measure(node, shard.String())
}

// actuals adds up the batches that one node sent to one shard.
func (t *trace) actuals() map[plan.Node][]plan.Actual {
	all := map[plan.Node][]plan.Actual{}
	for _, m := range t.measures {
		of := all[m.node]
		if i := slices.IndexFunc(of, func(a plan.Actual) bool { return a.Shard == m.Shard }); i >= 0 {
			of[i].Rows, of[i].Bytes, of[i].Time = of[i].Rows+m.Rows, of[i].Bytes+m.Bytes, of[i].Time+m.Time
		} else {
			all[m.node] = append(of, m.Actual)
		}
	}
	return all
}

// count takes a row, or nil at the end.
func (m *measure) count(row wire.Row) {
	if m == nil {
		return
	}
	if m.Time = time.Since(m.started); row != nil {
		m.Rows++
	}
	for _, cell := range row {
		m.Bytes += uint64(len(cell))
	}
}

func (m *measure) measuring(rows cursor) cursor {
	if m == nil {
		return rows
	}
	return &measuredCursor{rows, m}
}

type measuredCursor struct {
	cursor
	measure *measure
}

func (c *measuredCursor) next() (wire.Row, error) {
	row, err := c.cursor.next()
	c.measure.count(row)
	return row, err
}

func (m *measure) counting(out wire.Sink) wire.Sink {
	if m == nil {
		return out
	}
	m.count(nil)
	return &measuredSink{out, m}
}

type measuredSink struct {
	wire.Sink
	measure *measure
}

func (s *measuredSink) Row(row wire.Row) error {
	s.measure.count(row)
	return s.Sink.Row(row)
}
