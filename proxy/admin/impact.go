package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/proxy/stats"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// ask joins the lists that the live proxies give on a topic.
func ask[T any](ctx context.Context, a *Admin, topic topo.Topic, wait time.Duration) ([]T, error) {
	answers, silent, err := topo.Ask[[]T](ctx, a.store, topic, wait)
	if silent > 0 {
		a.notef("Warning: left out the %s of the proxies that did not answer: %d", topic, silent)
	}
	return slices.Concat(answers...), err
}

// effect is what a change does to the statements of one shape. The gravest comes first.
type effect uint8

const (
	fails effect = iota
	scatters
	changesTarget
	unaffected
)

var effectHeadings = [...]string{fails: "Would fail", scatters: "Would turn into a scatter", changesTarget: "Would change target"}

// showImpact plans the proxies' recent statements on both topologies, and prints those that would fare differently.
func (a *Admin) showImpact(ctx context.Context, before, after *topo.Snapshot, options Options) error {
	recent, err := ask[stats.Recent](ctx, a, topo.RecentShapes, cmp.Or(options.Wait, DefaultWait))
	if err != nil {
		return err
	}
	listed := len(recent)
	if recent = slices.DeleteFunc(recent, func(shape stats.Recent) bool { return shape.Example == "" }); len(recent) < listed {
		a.notef("Warning: left out the query shapes that are too long: %d", listed-len(recent))
	}
	if len(recent) == 0 {
		a.notef("No live proxy has recent queries to check.")
		return nil
	}
	was, will := a.survey(ctx, before).router(before), a.survey(ctx, after).router(after)
	var reports [unaffected + 1][]string
	shapes := busiestFirst(recent)
	for _, shape := range shapes {
		effect, detail := compareFates(fateOf(was, shape), fateOf(will, shape))
		reports[effect] = append(reports[effect], fmt.Sprintf("  %s\n    in %s@%s, runs: %d; %s",
			printable(shape.Text), shape.Keyspace, shape.Tablet, shape.Count, printable(detail)))
	}
	for effect, heading := range effectHeadings {
		if len(reports[effect]) > 0 {
			a.notef("%s:\n%s", heading, strings.Join(reports[effect], "\n"))
		}
	}
	a.notef("Recent query shapes: %d. Would fail: %d. Would scatter: %d. Would change target: %d.",
		len(shapes), len(reports[fails]), len(reports[scatters]), len(reports[changesTarget]))
	return nil
}

// printable keeps a client's text on one line, and keeps it from steering the operator's terminal.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}

// busiestFirst adds up the counts of a shape that several proxies have seen.
func busiestFirst(recent []stats.Recent) []stats.Recent {
	sums := map[stats.Recent]stats.Recent{}
	for _, shape := range recent {
		key := shape
		key.Count = 0
		shape.Count += sums[key].Count
		sums[key] = shape
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b stats.Recent) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Text, b.Text))
	})
}

// fate is how a statement fares under one topology.
type fate struct {
	err       error
	tables    string
	scattered []*vschema.Keyspace
}

func fateOf(router *routing.Router, shape stats.Recent) fate {
	var statement lexer.Statement
	if err := statement.Scan([]byte(shape.Example), shape.Mode); err != nil {
		return fate{err: err}
	}
	built, _, err := engine.Preview(router, engine.Target{Keyspace: shape.Keyspace, Tablet: shape.Tablet}, &statement)
	if err != nil {
		return fate{err: err}
	}
	if refusal, ok := built.Root.(*plan.Refusal); ok {
		return fate{err: refusal.Err}
	}
	var names []string
	for _, table := range slices.Concat(built.Writes, built.Reads) {
		if !table.Exists() {
			return fate{err: fmt.Errorf("table %s is not on the shards, or they cannot be reached", table)}
		}
		names = append(names, table.String())
	}
	slices.Sort(names)
	return fate{tables: strings.Join(slices.Compact(names), ", "), scattered: built.Scatters}
}

func compareFates(was, will fate) (effect, string) {
	move := was.tables + " -> " + will.tables
	switch {
	case was.err != nil:
		return unaffected, ""
	case will.err != nil:
		return fails, will.err.Error()
	}
	for _, keyspace := range will.scattered {
		refusedBefore := slices.ContainsFunc(was.scattered, func(k *vschema.Keyspace) bool { return k.RefuseScatters })
		if keyspace.RefuseScatters && !refusedBefore {
			return fails, "it scatters, and keyspace " + keyspace.Name + " has refuse_scatters"
		}
	}
	switch {
	case len(will.scattered) > len(was.scattered):
		return scatters, move
	case will.tables != was.tables:
		return changesTarget, move
	}
	return unaffected, ""
}
