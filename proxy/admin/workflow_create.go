package admin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/workflow/course"
	"github.com/switchyard-sql/switchyard/proxy/workflow/flow"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/proxy/workflow/pump"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// outline fills in what is particular to a kind of workflow. The source keyspace has its schemas.
type outline func(w *topo.Workflow, snapshot *topo.Snapshot, source *vschema.Keyspace) error

// create checks a workflow, makes its tables and stores it, for a proxy to run.
func (a *Admin) create(ctx context.Context, w topo.Workflow, fill outline) error {
	const idLength = 8
	w.ID, w.Created, w.Phase = strings.ToLower(rand.Text()[:idLength]), time.Now().UTC(), topo.Copying
	leg, err := a.planWorkflow(ctx, w, fill)
	if err != nil {
		return fmt.Errorf("nothing was started: %w", err)
	}
	p, err := a.openPump(ctx, leg)
	if err != nil {
		return err
	}
	defer p.Close()
	if err := prepareShards(p); err != nil {
		return errors.Join(fmt.Errorf("nothing was started: %w", err), dropFollowers(p, false))
	}
	revision, err := a.store.Update(ctx, func(change *topo.Change) error {
		w := p.Workflow
		if err := checkRivals(change.Base, w); err != nil {
			return err
		}
		course.Begin(change, &w)
		change.SetWorkflow(w)
		return nil
	})
	if err != nil {
		return err
	}
	return a.await(ctx, revision, Options{})
}

func (a *Admin) planWorkflow(ctx context.Context, w topo.Workflow, fill outline) (course.Leg, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return course.Leg{}, err
	}
	if !vschema.ValidName(w.Name) {
		return course.Leg{}, fmt.Errorf("%q cannot be the name of a workflow", w.Name)
	}
	shards := a.survey(ctx, snapshot)
	for _, name := range []string{w.Source, w.Target} {
		if _, err := keyspaceIn(snapshot, name); err != nil {
			return course.Leg{}, err
		}
		if err := shards[name].Err; err != nil {
			return course.Leg{}, err
		}
	}
	router := shards.router(snapshot)
	if err := fill(&w, snapshot, router.VSchema.Keyspaces[w.Source]); err != nil {
		return course.Leg{}, err
	}
	if err := checkRivals(snapshot, w); err != nil {
		return course.Leg{}, err
	}
	leg, err := course.LegOf(snapshot, w)
	if err != nil {
		return leg, err
	}
	if err := checkTables(leg, snapshot, shards); err != nil {
		return leg, err
	}
	for _, pair := range leg.Pairs {
		rows := router.VSchema.Keyspaces[w.Source].Tables[pair.Source.Name].Schema.Rows
		if pair.Target.Kind == vschema.Reference {
			rows *= int64(len(leg.Targets))
		} else if w.Kind == topo.Reshard && len(pair.Source.Shards()) > 1 {
			rows = rows * int64(len(leg.Sources)) / int64(len(pair.Source.Shards()))
		}
		leg.Workflow.Rows += rows
	}
	return leg, nil
}

func (a *Admin) openPump(ctx context.Context, leg course.Leg) (p *pump.Pump, err error) {
	p = &pump.Pump{Leg: leg, Login: a.backend}
	if p.From, err = link.Open(ctx, a.backend, leg.Sources); err != nil {
		return nil, err
	}
	if p.To, err = link.Open(ctx, a.backend, leg.Targets); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func prepareShards(p *pump.Pump) error {
	if err := p.From.Each((*link.Link).CheckBinlog); err != nil {
		return err
	}
	if p.Workflow.Moves() { // The way back reads the target's binlog.
		if err := p.To.Each((*link.Link).CheckBinlog); err != nil {
			return err
		}
	}
	if err := p.CheckLeftovers(); err != nil {
		return err
	}
	for i, pair := range p.Pairs {
		if err := prepareTable(p, pair, &p.Workflow.Tables[i]); err != nil {
			return err
		}
	}
	return nil
}

func prepareTable(p *pump.Pump, pair course.Pair, record *topo.WorkflowTable) error {
	source, query, err := pump.Bind(p.From, pair)
	if err != nil {
		return err
	}
	var definition link.Definition
	if from := p.From.Holding(source)[0]; query != nil {
		definition, err = query.Define(from)
	} else if definition, err = from.Define(source.Name); !p.Workflow.Moves() {
		definition = definition.WithoutConstraints()
	}
	if err != nil {
		return err
	}
	holders := p.To.Holding(pair.Target)
	if found, err := holders[0].Has(pair.Target.Name); err != nil {
		return err
	} else if !found {
		definition, record.LateKeys = definition.SplitKeys()
	}
	return holders.Each(func(l *link.Link) error {
		physical, err := provideTable(l, pair.Target, p.Fenced(pair.Target), definition)
		if err != nil {
			return err
		}
		target, err := pump.Describe(link.Group{l}, pair.Target, physical)
		if err != nil {
			return err
		}
		_, err = flow.New(source, target, query)
		return err
	})
}

// provideTable takes a table that is there and empty. Else it makes one under the fenced name, which
// the owner changes once the rules keep clients away from the real one.
func provideTable(l *link.Link, table *vschema.Table, fenced string, definition link.Definition) (physical string, err error) {
	if found, err := l.Has(table.Name); err != nil {
		return "", err
	} else if !found {
		return fenced, l.Run("CREATE TABLE " + lexer.QuoteName(fenced) + string(definition))
	}
	filled, err := l.Value("SELECT 1 FROM " + lexer.QuoteName(table.Name) + " LIMIT 1")
	if filled != "" {
		return "", fmt.Errorf("table %s has rows already; empty it or drop it", table)
	}
	return table.Name, err
}

// dropFollowers drops the followers that have their fenced names, and the others too if asked.
func dropFollowers(p *pump.Pump, unfencedToo bool) error {
	return p.To.Each(func(l *link.Link) error {
		var names []string
		for _, table := range p.Followers() {
			if names = append(names, p.Fenced(table)); unfencedToo && l.Holds(table) {
				names = append(names, table.Name)
			}
		}
		for i, name := range names {
			names[i] = lexer.QuoteName(name)
		}
		return l.Run("DROP TABLE IF EXISTS " + strings.Join(names, ", "))
	})
}
