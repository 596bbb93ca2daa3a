package planbuilder

import (
	"cmp"
	"slices"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// maxOptions bounds the pairs that a long chain of joins can multiply into. The first in list order stay.
const maxOptions = 32

// route is a part of a query that shards can run as one statement. Routes and options are never changed once made.
type route struct {
	entries []*entry
	sources sourceSet
	where   []*predicate
	options []*routeOption
	// dropped tells EXPLAIN what became of the other options.
	dropped []plan.Option
}

// routeOption is one choice of targets for all the tables of a route.
type routeOption struct {
	// Routing has no keyspace while the route has no table: it can then run anywhere.
	plan.Routing
	choices  []choice
	vindexes []vindexColumn
	// unrepeatable says that two shards might give different rows, although each has all the data.
	unrepeatable bool
	// settled says that other choices rest on the routing, which may no longer change.
	settled bool
}

// choice is the target that a source is read from.
type choice struct {
	source *source
	table  *vschema.Table
}

// vindexColumn is a column whose value tells the shard of a route's row.
type vindexColumn struct {
	column *column
	vindex *vschema.ColumnVindex
	// nullable says that an outer join may put NULL there, on any shard.
	nullable bool
}

func anywhere() *routeOption { return &routeOption{Routing: plan.Routing{Kind: plan.Reference}} }

func (o *routeOption) singleShard() bool { return o.Kind.SingleShard() }

// replicated reports whether every shard of the keyspace can give all the option's rows.
func (o *routeOption) replicated() bool { return o.Kind == plan.Reference }

func (o *routeOption) copied() *routeOption {
	copied := *o
	return &copied
}

func (o *routeOption) tableOf(s *source) *vschema.Table {
	for _, c := range o.choices {
		if c.source == s {
			return c.table
		}
	}
	return nil
}

// placedBy reports whether all rows with the same value of c lie on one shard.
func (o *routeOption) placedBy(c *column) bool {
	return slices.ContainsFunc(o.vindexes, func(v vindexColumn) bool {
		// Rows with NULL in a lookup's column may lie anywhere.
		holdsNulls := v.vindex.Vindex.Lookup != nil && c != nil && c.typ.nullable
		return v.column == c && !v.nullable && !holdsNulls && v.vindex.Vindex.Unique && v.vindex.Sound()
	})
}

func routingOf(table *vschema.Table) plan.Routing {
	routing := plan.Routing{Keyspace: table.Keyspace, Kind: plan.Scatter}
	switch {
	case len(table.Keyspace.Shards) == 1:
		routing.Kind, routing.Shard = plan.Unsharded, table.Keyspace.Shards[0]
	case table.Pinned != nil:
		routing.Kind, routing.Shard = plan.EqualUnique, table.Shards()[0]
	case table.Kind == vschema.Reference:
		routing.Kind = plan.Reference
	}
	return routing
}

// tableRoute starts a route with one option per target.
func (b *builder) tableRoute(s *source) *route {
	r := &route{}
	for i, table := range s.table.targets {
		o := &routeOption{Routing: routingOf(table), choices: []choice{{s, table}}}
		for _, vindex := range table.Vindexes {
			columns := columnsNamed(s.columns, vindex.Columns[0])
			usable := vindex.Vindex.Lookup == nil || !vindex.Vindex.Lookup.WriteOnly
			if o.Kind == plan.Scatter && len(vindex.Columns) == 1 && len(columns) == 1 && usable {
				o.vindexes = append(o.vindexes, vindexColumn{column: columns[0], vindex: vindex})
			}
		}
		switch {
		case i > 0 && b.HomeOnly:
			r.drop(o, "only the home is read in a write, a locking read or a transaction, or just after a write")
		case i > 0 && table.Schema == nil:
			r.drop(o, "its shards do not have the table")
		default:
			r.options = append(r.options, o)
		}
	}
	return r
}

func (r *route) copied() *route {
	copied := *r
	copied.dropped = slices.Clip(r.dropped)
	return &copied
}

func (r *route) drop(o *routeOption, reason string) {
	if o.Keyspace != nil {
		r.dropped = append(r.dropped, o.explained(reason))
	}
}

func (o *routeOption) explained(reason string) plan.Option {
	explained := plan.Option{Kind: o.Kind.String(), Reason: reason, Tables: []string{}}
	for _, c := range o.choices {
		explained.Tables = append(explained.Tables, c.table.String())
	}
	return explained
}

// pruned returns the route with only the options that pass, or nil if none does.
func (r *route) pruned(reason string, passes func(*routeOption) bool) *route {
	kept := r.copied()
	kept.options = nil
	for _, o := range r.options {
		if passes(o) {
			kept.options = append(kept.options, o)
		} else {
			kept.drop(o, reason)
		}
	}
	if len(kept.options) == 0 {
		return nil
	}
	return kept
}

// compareCost ranks by kind, then by the cost of the vindex.
func compareCost(a, b plan.Routing) int {
	kind := func(r plan.Routing) plan.Kind { return max(r.Kind, plan.Reference) }
	vindex := func(r plan.Routing) int {
		if r.Vindex == nil {
			return 0
		}
		return r.Vindex.Vindex.Cost
	}
	return cmp.Or(cmp.Compare(kind(a), kind(b)), cmp.Compare(vindex(a), vindex(b)))
}

// best picks the cheapest option, and the first of equals. The home comes
// first and wins whenever it is single-shard, since a copy may lag.
func (r *route) best() *routeOption {
	if r.options[0].singleShard() {
		return r.options[0]
	}
	return slices.MinFunc(r.options, func(a, b *routeOption) int { return compareCost(a.Routing, b.Routing) })
}
