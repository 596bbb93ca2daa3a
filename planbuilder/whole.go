package planbuilder

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// rows returns the route that runs a block's FROM and WHERE and all its subqueries, or nil if there is none.
func (b *builder) rows(blk *block) *route {
	r, known := b.rowRoutes[blk]
	if !known {
		r = b.mergeBlock(blk)
		b.rowRoutes[blk] = r
	}
	return r
}

func (b *builder) mergeBlock(blk *block) *route {
	r := b.layOut(blk.from, blk, true).only()
	if r == nil {
		return nil
	}
	r = r.displaced()
	for _, sub := range b.inspect(blk.expressions()...).subqueries {
		if r = b.withSubquery(r, sub, nil); r == nil {
			return nil
		}
	}
	return r
}

// displaced keeps only the single-shard options, if there are any.
func (r *route) displaced() *route {
	if single := r.pruned("another option needs only one shard", (*routeOption).singleShard); single != nil {
		return single
	}
	return r
}

// whole returns the route whose shards' answers, put one after another, are the query's answer, or nil.
func (b *builder) whole(q *query) *route {
	if q.block == nil {
		if r := b.withSubquery(&route{options: []*routeOption{anywhere()}}, q, nil); r != nil {
			return r
		}
		return b.scatteredUnion(q)
	}
	r := b.rows(q.block)
	if r == nil {
		return nil
	}
	return r.pruned("a group, a duplicate or a limit would span its shards", func(o *routeOption) bool {
		return o.singleShard() || b.distributes(q.block, o)
	})
}

// scatteredUnion merges a UNION ALL of scatters: each shard adds its own part of each side.
func (b *builder) scatteredUnion(q *query) *route {
	if q.set == nil || q.set.operator != "union all" {
		return nil
	}
	left, right := b.whole(q.set.left), b.whole(q.set.right)
	if left == nil || right == nil {
		return nil
	}
	return merged(left, right, "union", func(x, y *routeOption) *routeOption {
		if x.Kind != plan.Scatter || y.Kind != plan.Scatter || x.Keyspace != y.Keyspace {
			return nil
		}
		both := combined(x, y, x.Routing)
		both.vindexes = nil
		return both
	})
}

// distributes reports whether each shard can apply all of a block's clauses to its own rows.
func (b *builder) distributes(blk *block, o *routeOption) bool {
	keepsOrder := blk.orderMatters && len(blk.orderBy) > 0
	return blk.limit == nil && !keepsOrder && b.completesRows(blk, o) && (!blk.distinct || b.distinctPerShard(blk, o))
}

// completesRows reports whether no group and no window of the block spans shards.
func (b *builder) completesRows(blk *block, o *routeOption) bool {
	// Under ROLLUP each shard would add its own grand total.
	if blk.tangled || blk.grouped() && (blk.rollup || !slices.ContainsFunc(blk.groupBy, func(k key) bool { return o.placedBy(b.column(k.expr)) })) {
		return false
	}
	return !slices.ContainsFunc(blk.windowed, func(call sqlparser.Expr) bool {
		over := call.(interface{ GetOverClause() *sqlparser.OverClause }).GetOverClause()
		return over.WindowSpec == nil ||
			!slices.ContainsFunc(over.WindowSpec.PartitionClause, func(e sqlparser.Expr) bool { return o.placedBy(b.column(e)) })
	})
}

func (b *builder) distinctPerShard(blk *block, o *routeOption) bool {
	return slices.ContainsFunc(blk.items, func(it *item) bool { return o.placedBy(b.column(it.expr)) })
}

// derivedRoute hands a derived table's options outward, with the selected vindex columns under their new names.
func (b *builder) derivedRoute(s *source) *route {
	q := s.derived
	inner := b.whole(q)
	if inner != nil && s.recursion != "" {
		inner = inner.pruned("a recursion would span its shards", (*routeOption).singleShard)
	}
	if inner == nil {
		return nil
	}
	r := &route{dropped: inner.dropped}
	for _, o := range inner.options {
		handed := o.copied()
		handed.vindexes, handed.settled = nil, true
		handed.unrepeatable = o.unrepeatable || q.volatile || q.block != nil && q.block.limit != nil
		for _, v := range o.vindexes {
			for i, c := range s.columns {
				if q.block != nil && b.column(q.block.items[i].expr) == v.column {
					handed.vindexes = append(handed.vindexes, vindexColumn{c, v.vindex, v.nullable || q.block.rollup})
				}
			}
		}
		r.options = append(r.options, handed)
	}
	return r
}
