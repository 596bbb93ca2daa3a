package planbuilder

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// sameShard reports whether two single-shard options are sure to reach the same one.
func (b *builder) sameShard(x, y *routeOption) bool {
	if x.Shard != nil || y.Shard != nil {
		return x.Shard == y.Shard
	}
	return x.Kind == plan.EqualUnique && y.Kind == plan.EqualUnique && x.Vindex.Colocated(y.Vindex) &&
		(x.Value == y.Value || b.ask(plan.Guard{Question: plan.Same, Value: x.Value, Other: y.Value}))
}

// follows reports whether guest can run on whichever shards host reaches.
func follows(guest, host *routeOption) bool {
	return guest.replicated() && (guest.Keyspace == nil || guest.Keyspace == host.Keyspace) && (!guest.unrepeatable || host.singleShard())
}

// colocated reports whether a predicate equates a vindex column of each option, so that matching rows lie together.
func (b *builder) colocated(x, y *routeOption, predicates []*predicate) bool {
	return slices.ContainsFunc(predicates, func(p *predicate) bool {
		left, right, ok := b.equated(p.expr)
		return ok && (colocatedBy(x, left, y, right) || colocatedBy(x, right, y, left))
	})
}

func colocatedBy(x *routeOption, xColumn *column, y *routeOption, yColumn *column) bool {
	for _, v := range x.vindexes {
		for _, w := range y.vindexes {
			if v.column == xColumn && w.column == yColumn && v.vindex.Colocated(w.vindex) {
				return true
			}
		}
	}
	return false
}

// combined is the option that runs both x and y, routed as given.
func combined(x, y *routeOption, routing plan.Routing) *routeOption {
	return &routeOption{
		Routing: routing, choices: slices.Concat(x.choices, y.choices), vindexes: slices.Clip(x.vindexes),
		unrepeatable: x.unrepeatable || y.unrepeatable, settled: true,
	}
}

// whollyWith returns a routing under which each shard that outer reaches has all of inner's rows.
func (b *builder) whollyWith(outer, inner *routeOption) (plan.Routing, bool) {
	switch {
	case follows(inner, outer), b.sameShard(outer, inner):
		return outer.Routing, true
	case follows(outer, inner) && inner.singleShard():
		return inner.Routing, true
	}
	return plan.Routing{}, false
}

func (b *builder) innerJoined(x, y *routeOption, predicates []*predicate) *routeOption {
	routing, ok := b.whollyWith(x, y)
	switch {
	case ok:
	case follows(x, y):
		routing = y.Routing
	case !b.colocated(x, y, predicates):
		return nil
	case compareCost(y.Routing, x.Routing) < 0:
		routing = y.Routing
	default:
		routing = x.Routing
	}
	joined := combined(x, y, routing)
	joined.vindexes = append(joined.vindexes, y.vindexes...)
	return joined
}

// leftJoined keeps the left side's routing: the right side must never cut off a preserved row.
func (b *builder) leftJoined(x, y *routeOption, on []*predicate) *routeOption {
	routing, ok := b.whollyWith(x, y)
	if !ok {
		if routing = x.Routing; !b.colocated(x, y, on) {
			return nil
		}
	}
	joined := combined(x, y, routing)
	for _, v := range y.vindexes {
		v.nullable = true
		joined.vindexes = append(joined.vindexes, v)
	}
	return joined
}

// merged pairs the options of two routes, in list order, and returns nil if no pair passes.
func merged(left, right *route, construct string, pair func(x, y *routeOption) *routeOption) *route {
	r := left.copied()
	r.options, r.dropped = nil, append(r.dropped, right.dropped...)
	paired := map[*routeOption]bool{}
	for _, x := range left.options {
		for _, y := range right.options {
			if both := pair(x, y); both != nil && len(r.options) < maxOptions {
				r.options, paired[x], paired[y] = append(r.options, both), true, true
			}
		}
	}
	if len(r.options) == 0 {
		return nil
	}
	for _, o := range slices.Concat(left.options, right.options) {
		if !paired[o] {
			r.drop(o, "its shards do not hold the other side of the "+construct)
		}
	}
	return r
}

// withSubquery merges a query that is evaluated for each row of r, or returns
// nil. If it is the right side of "tested IN (...)", tested is that column.
func (b *builder) withSubquery(r *route, q *query, tested *column) *route {
	switch {
	case q.set != nil:
		if q.set.operator != "union" && q.set.operator != "union all" {
			tested = nil
		}
		if r = b.withSubquery(r, q.set.left, tested); r == nil {
			return nil
		}
		return b.withSubquery(r, q.set.right, tested)
	case q.block == nil:
		return r
	}
	inner := b.rows(q.block)
	if inner == nil {
		return nil
	}
	return merged(r, inner, "subquery or union", func(x, y *routeOption) *routeOption {
		if q.block.limit != nil || q.volatile && len(q.sources) == 0 {
			y = y.copied()
			y.unrepeatable = true
		}
		if routing, ok := b.whollyWith(x, y); ok {
			return combined(x, y, routing)
		}
		selected := b.column(q.block.items[0].expr)
		if b.colocated(x, y, q.block.from.predicates) || colocatedBy(x, tested, y, selected) && b.distributes(q.block, y) {
			return combined(x, y, x.Routing)
		}
		return nil
	})
}

// withPredicate pushes a predicate into a route, with its subqueries, or returns nil.
func (b *builder) withPredicate(r *route, p *predicate) *route {
	if r = b.withSubqueriesOf(r, p); r == nil {
		return nil
	}
	r = b.narrowed(r, p).copied()
	r.where = append(slices.Clip(r.where), p)
	return r
}

func (b *builder) withSubqueriesOf(r *route, p *predicate) *route {
	for _, sub := range p.subqueries {
		if r = b.withSubquery(r, sub, b.testedColumn(p.expr, sub)); r == nil {
			return nil
		}
	}
	return r
}

// testedColumn returns c for the term "c IN (sub)". Seeing only its own shard's
// part of sub, IN may give false for NULL, which a filter cannot tell apart;
// NOT IN would give true for NULL, so it qualifies only where no NULL can arise.
func (b *builder) testedColumn(term sqlparser.Expr, sub *query) *column {
	tested, inner, negated, ok := b.membership(term)
	if !ok || inner != sub || negated && (b.typeOf(tested).nullable || b.outputType(sub, 0).nullable) {
		return nil
	}
	return b.column(tested)
}

// membership takes apart "tested [NOT] IN (subquery)".
func (b *builder) membership(term sqlparser.Expr) (tested sqlparser.Expr, sub *query, negated, ok bool) {
	comparison, ok := term.(*sqlparser.ComparisonExpr)
	if !ok {
		return nil, nil, false, false
	}
	node, ok := comparison.Right.(*sqlparser.Subquery)
	negated = comparison.Operator == sqlparser.NotInOp
	isAny := comparison.Operator == sqlparser.EqualOp && comparison.Modifier == sqlparser.Any
	return comparison.Left, b.subqueries[node], negated, ok && (negated || isAny || comparison.Operator == sqlparser.InOp)
}

// existence takes apart "[NOT] EXISTS (subquery)".
func (b *builder) existence(term sqlparser.Expr) (sub *query, negated, ok bool) {
	if not, isNot := term.(*sqlparser.NotExpr); isNot {
		term, negated = not.Expr, true
	}
	exists, ok := term.(*sqlparser.ExistsExpr)
	if !ok {
		return nil, false, false
	}
	return b.subqueries[exists.Subquery], negated, true
}
