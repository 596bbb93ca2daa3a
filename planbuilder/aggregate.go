package planbuilder

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// planAggregate plans a block whose items are plain aggregates and group keys,
// in the order of its keys: the shards aggregate and sort, and the proxy
// combines adjacent rows. It returns nil for any other query.
func (b *builder) planAggregate(q *query) plan.Node {
	blk := q.block
	if blk == nil || !blk.grouped() || blk.having != nil || blk.distinct || blk.rollup || blk.tangled ||
		len(blk.windowed) > 0 || q.volatile || b.rows(blk) == nil {
		return nil
	}
	r := b.rows(blk)
	best := r.best()
	s := &sorter{emitter: b.emitterFor(best), visible: len(blk.items), grouped: true}
	order, ok := b.groupOrder(blk)
	if !ok || slices.ContainsFunc(order, func(k key) bool { return !s.groupBy(k) }) {
		return nil
	}
	aggregate := &plan.Aggregate{Keys: s.keys}
	for i, it := range blk.items {
		if !containsCall(it.expr) {
			// With no GROUP BY an empty shard gives a row too, whose NULLs must not be taken for a value.
			// And a subquery might read a partial aggregate by its alias.
			if t := b.inspect(it.expr); len(blk.groupBy) == 0 && len(t.sources) > 0 || len(t.subqueries) > 0 && len(b.aliases) > 0 {
				return nil
			}
			continue
		}
		function, ok := s.combiner(it.expr, i, best)
		if !ok {
			return nil
		}
		aggregate.Functions = append(aggregate.Functions, function)
	}
	text := s.selection(blk, "", s.hidden).Join(orderClause(blk, s.orderBy))
	if len(aggregate.Keys) > 0 {
		text = text.Join(s.shardLimit(blk)) // the first groups of all are among each shard's first
	}
	aggregate.Input = &plan.Merge{Inputs: []*plan.Route{b.wireup(r, best, text.Join(s.lock(blk)))}, Keys: s.keys}
	return project(b.limited(aggregate, blk), blk)
}

// groupOrder returns the group keys, those of ORDER BY first. It fails if the order needs anything else.
func (b *builder) groupOrder(blk *block) ([]key, bool) {
	if len(blk.groupBy) == 0 {
		// An aggregate in ORDER BY alone is an error, which MySQL must see.
		return nil, slices.ContainsFunc(blk.items, func(it *item) bool { return containsCall(it.expr) })
	}
	order, rest := slices.Clone(blk.orderBy), slices.Clone(blk.groupBy)
	for _, k := range blk.orderBy {
		matches := func(group key) bool { return b.sameExpr(group.expr, k.expr) }
		if !slices.ContainsFunc(blk.groupBy, matches) {
			return nil, false
		}
		rest = slices.DeleteFunc(rest, matches)
	}
	return append(order, rest...), true
}

// combiner says how the shards' values of an aggregate in the given cell combine.
func (s *sorter) combiner(call sqlparser.Expr, cell int, o *routeOption) (plan.Function, bool) {
	aggregate, ok := call.(sqlparser.AggrFunc)
	if !ok || !isAggregate(call) {
		return plan.Function{}, false
	}
	function := plan.Function{Op: plan.Add, Cell: cell}
	// Distinct values may be counted shard by shard only where no two shards share one.
	disjoint := !isDistinct(call) || slices.ContainsFunc(aggregate.GetArgs(), func(e sqlparser.Expr) bool { return o.placedBy(s.column(e)) })
	switch call.(type) {
	case *sqlparser.CountStar, *sqlparser.Count:
		return function, disjoint
	case *sqlparser.Sum:
		return function, disjoint && s.addsUp(aggregate.GetArg())
	case *sqlparser.Avg:
		function.Op = plan.Average
		function.Sum = s.addCell(s.expanded(&sqlparser.Sum{Arg: aggregate.GetArg(), Distinct: isDistinct(call)}))
		function.Count = s.addCell(s.expanded(&sqlparser.Count{Args: aggregate.GetArgs(), Distinct: isDistinct(call)}))
		return function, disjoint && s.addsUp(aggregate.GetArg())
	case *sqlparser.Min, *sqlparser.Max:
		_, isMax := call.(*sqlparser.Max)
		t := s.typeOf(call)
		if argument := s.typeOf(aggregate.GetArg()); argument.isText() {
			t = textType(argument) // MIN and MAX take an ENUM for its text
		}
		function.Op = plan.Least
		function.Order, ok = s.comparable(key{expr: call, position: cell + 1, desc: isMax}, t)
		return function, ok
	}
	return function, false
}

func isDistinct(call sqlparser.Expr) bool {
	switch n := call.(type) {
	case *sqlparser.GroupConcatExpr:
		return n.Distinct
	case sqlparser.DistinctableAggr:
		return n.IsDistinct()
	}
	return false
}

// addsUp reports whether the text of a partial sum of e carries all of it.
func (b *builder) addsUp(e sqlparser.Expr) bool {
	t := b.typeOf(e)
	plainFloat := t.declared != nil && t.declared.Type == "float"
	return plainFloat || !t.hidden && !t.rounded && t.is(vschema.ClassInt, vschema.ClassDecimal, vschema.ClassDouble)
}
