// Package pump moves a workflow's rows: the first copy from a snapshot, then the changes from the
// binlog. It also compares the two sides.
package pump

import (
	"errors"
	"fmt"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/tablelock"
	"github.com/switchyard-sql/switchyard/proxy/workflow/course"
	"github.com/switchyard-sql/switchyard/proxy/workflow/flow"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Pump works on one leg of a workflow.
type Pump struct {
	course.Leg
	Login backend.Config
	Locks *tablelock.Manager
	// From and To lead to the leg's sources and targets.
	From, To link.Group

	// Flows has one for each pair, once the pump is primed.
	Flows []*flow.Flow
}

// Close closes the links.
func (p *Pump) Close() {
	p.From.Close()
	p.To.Close()
}

// Prime reads the tables' definitions. It comes before any row is moved or compared.
func (p *Pump) Prime() error {
	p.Flows = nil
	for _, pair := range p.Pairs {
		f, err := p.flowOf(pair)
		if err != nil {
			return err
		}
		p.Flows = append(p.Flows, f)
	}
	return nil
}

func (p *Pump) flowOf(pair course.Pair) (*flow.Flow, error) {
	source, query, err := Bind(p.From, pair)
	if err != nil {
		return nil, err
	}
	target, err := Describe(p.To, pair.Target, p.Physical(pair))
	if err != nil {
		return nil, err
	}
	f, err := flow.New(source, target, query)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrHopeless, err)
	}
	return f, nil
}

// Bind gives a pair's source its schema, and reads the pair's query, if it has one.
func Bind(sources link.Group, pair course.Pair) (*vschema.Table, *flow.Query, error) {
	source, err := Describe(sources, pair.Source, pair.Source.Name)
	if err != nil || pair.Query == "" {
		return source, nil, err
	}
	statement, err := flow.Parse(pair.Query)
	if err != nil {
		return nil, nil, err
	}
	query, err := statement.Bind(source)
	return source, query, err
}

// Describe gives a table the schema that it has under a physical name, which all its shards must agree on.
func Describe(shards link.Group, table *vschema.Table, physical string) (described *vschema.Table, err error) {
	for _, l := range shards.Holding(table) {
		schema, err := l.Describe(physical)
		if err == nil {
			err = l.CheckTable(physical)
		}
		if err != nil {
			return nil, fmt.Errorf("shard %s: %w", l.Shard, err)
		}
		if described == nil {
			described = table.WithSchema(schema)
		} else if err := flow.SameColumns(described, table.WithSchema(schema)); err != nil {
			return nil, fmt.Errorf("shard %s differs from the others: %w", l.Shard, err)
		}
	}
	return described, nil
}

// feeds reports whether the flow takes rows from a source shard. One copy of a reference table is enough.
func (p *Pump) feeds(shard *vschema.Shard, f *flow.Flow) bool {
	if f.Source.Kind == vschema.Reference {
		return shard == p.Sources[0]
	}
	return len(f.Source.Shards()) > 1 || f.Source.Shards()[0] == shard
}

// writers returns a writer for each flow whose target the link's shard holds.
func (p *Pump) writers(l *link.Link, table func(pair int) string) (map[*flow.Flow]*flow.Writer, error) {
	writers := map[*flow.Flow]*flow.Writer{}
	for i, f := range p.Flows {
		if !l.Holds(f.Target) {
			continue
		}
		var err error
		if writers[f], err = f.Writer(l, table(i)); err != nil {
			return nil, err
		}
	}
	return writers, nil
}

func (p *Pump) physical(pair int) string { return p.Physical(p.Pairs[pair]) }

// ErrHopeless marks a failure that another attempt would meet again.
var ErrHopeless = errors.New("the target cannot be kept current")

// outOfReach judges a row for a shard that a Reshard leaves alone. Such a shard has its own copy of
// a reference table. Any other row lay on the wrong shard, and must not just vanish.
func outOfReach(f *flow.Flow, shard *vschema.Shard) error {
	if f.Target.Kind == vschema.Reference {
		return nil
	}
	return fmt.Errorf("%w: a row of %s belongs on %s, but lies on another shard", ErrHopeless, f.Source, shard)
}
