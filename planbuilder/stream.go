package planbuilder

import (
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// planStream plans a query whose shards give finished rows, which the proxy
// only has to merge in order, rid of duplicates and cut. It returns nil for any other.
func (b *builder) planStream(q *query) plan.Node {
	blocks, top := b.streamedBlocks(q)
	if blocks == nil {
		return nil
	}
	merge := &plan.Merge{}
	var concat plan.Concat
	for _, blk := range blocks {
		route, keys, distinct := b.sortedRoute(blk, len(blocks) > 1)
		if route == nil {
			return nil
		}
		merge.Inputs, merge.Keys, merge.Distinct = append(merge.Inputs, route), keys, distinct
		concat.Inputs = append(concat.Inputs, route)
	}
	var node plan.Node = merge
	switch {
	case len(merge.Keys) > 0 || merge.Distinct:
	case len(blocks) == 1:
		node = merge.Inputs[0]
	default:
		node = &concat
	}
	if node = b.limited(node, top); len(merge.Keys) > 0 {
		node = project(node, top)
	}
	return node
}

// streamedBlocks returns the blocks whose rows together are the query's, each
// with the order and the limit of the whole, and the block that those come from.
func (b *builder) streamedBlocks(q *query) (blocks []*block, top *block) {
	if q.block != nil && b.rows(q.block) != nil {
		return []*block{q.block}, q.block
	}
	set := q
	if top = q.block; top == nil {
		top = &block{items: make([]*item, q.width()), syntax: emptySelect()}
	} else if set = top.wrappedSet(); set == nil {
		return nil, nil
	}
	arms := unionArms(set, set.set != nil && set.set.operator == "union")
	for i := range set.width() {
		if b.outputType(set, i).declared == nil {
			return nil, nil // MySQL would convert the arms to a common type
		}
	}
	for i, arm := range arms {
		if arm.limit != nil || b.rows(arm) == nil || slices.ContainsFunc(top.orderBy, isUnlisted) {
			return nil, nil
		}
		blk := *arm
		blk.outermost, blk.limit, blk.distinct = i == 0, top.limit, arm.distinct || set.set.operator == "union"
		blk.orderBy = mapped(top.orderBy, func(k key) key { return key{arm.items[k.position-1].expr, k.position, k.desc} })
		if blk.distinct != (set.set.operator == "union") || top.syntax.SQLCalcFoundRows || arm.syntax.SQLCalcFoundRows {
			return nil, nil
		}
		b.rowRoutes[&blk] = b.rows(arm)
		blocks = append(blocks, &blk)
	}
	return blocks, top
}

// wrappedSet returns the set operation that the block only orders and limits, or nil.
func (blk *block) wrappedSet() *query {
	if !blk.wrapper || blk.sources[0].derived.set == nil {
		return nil
	}
	return blk.sources[0].derived
}

// unionArms flattens a chain of UNION ALL, or any unions under a UNION. It returns nil for other sets.
func unionArms(q *query, distinct bool) []*block {
	if q.set == nil {
		return q.arms()
	}
	if q.set.operator != "union all" && (!distinct || !strings.HasPrefix(q.set.operator, "union")) {
		return nil
	}
	left, right := unionArms(q.set.left, distinct), unionArms(q.set.right, distinct)
	if left == nil || right == nil {
		return nil
	}
	return append(left, right...)
}

// sortedRoute has the shards sort a block's rows, by all columns if duplicates are to be dropped.
func (b *builder) sortedRoute(blk *block, amongOthers bool) (route *plan.Route, keys []plan.SortKey, distinct bool) {
	r := b.rows(blk).pruned("a group or a window would span its shards", func(o *routeOption) bool {
		return o.singleShard() || b.completesRows(blk, o)
	})
	if r == nil {
		return nil, nil, false
	}
	if distinct = blk.distinct; distinct && !amongOthers {
		if local := r.pruned("duplicates would span its shards", func(o *routeOption) bool { return b.distinctPerShard(blk, o) }); local != nil {
			r, distinct = local, false
		}
	}
	best := r.best()
	s := &sorter{emitter: b.emitterFor(best), visible: len(blk.items), grouped: blk.grouped(), distinct: blk.distinct}
	order, add := blk.orderBy, s.sortBy
	if distinct {
		order, add = b.byAllItems(blk), s.groupBy
	}
	// Hidden cells would count in DISTINCT, so there they may only restate the items.
	if blk.distinct && slices.ContainsFunc(order, isUnlisted) || slices.ContainsFunc(order, func(k key) bool { return !add(k) }) {
		return nil, nil, false
	}
	text := s.selection(blk, "", s.hidden).Join(orderClause(blk, s.orderBy), s.shardLimit(blk), s.lock(blk))
	return b.wireup(r, best, text), s.keys, distinct
}

// byAllItems extends a block's order until it tells any two different rows apart.
func (b *builder) byAllItems(blk *block) []key {
	order := slices.Clone(blk.orderBy)
	for i, it := range blk.items {
		if !slices.ContainsFunc(order, func(k key) bool { return k.position == i+1 }) {
			order = append(order, key{expr: it.expr, position: i + 1})
		}
	}
	return order
}

func (b *builder) limited(node plan.Node, blk *block) plan.Node {
	if blk.limit == nil {
		return node
	}
	e := emitter{builder: b}
	limit := &plan.Limit{Input: node, Count: e.node(blk.limit.Rowcount), CountsRows: blk.syntax.SQLCalcFoundRows}
	if blk.limit.Offset != nil {
		limit.Offset = e.node(blk.limit.Offset)
	}
	return limit
}

// project drops the hidden cells after a block's items.
func project(node plan.Node, blk *block) plan.Node {
	cells := make([]int, len(blk.items))
	for i := range cells {
		cells[i] = i
	}
	return &plan.Project{Input: node, Cells: cells}
}
