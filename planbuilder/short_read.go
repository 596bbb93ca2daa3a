package planbuilder

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// shortRead returns nil unless a relayed query only fetches columns of one row by a unique key.
func (b *builder) shortRead(q *query, o *routeOption) *plan.ShortRead {
	blk := q.block
	if blk == nil || len(blk.sources) != 1 || blk.sources[0].table == nil || len(o.choices) != 1 || !o.singleShard() || !b.onlyFetches(q) {
		return nil
	}
	var filters []valueFilter
	for _, p := range blk.from.predicates {
		filter, ok := b.valueFilter(p.expr)
		if !ok || filter.list || !b.usesIndex(filter) {
			return nil
		}
		filters = append(filters, filter)
	}
	ref, table := blk.sources[0].table.ref, o.choices[0].table
	if !hasUniqueKey(table.Schema, mapped(filters, func(f valueFilter) string { return f.column.name })) {
		return nil
	}
	read := &plan.ShortRead{Query: b.outline.RewriteInDatabase(ref, table.Name)}
	if len(filters) == 1 && filters[0].column.typ.class == vschema.ClassInt && b.isBatchable(blk) {
		read.Key, read.Batch = filters[0].value, b.outline.RewriteForKeys(ref, table.Name, filters[0].column.name)
		if blk.limit != nil {
			read.Limit = emitter{builder: b}.node(blk.limit.Rowcount)
		}
	}
	return read
}

func (b *builder) onlyFetches(q *query) bool {
	blk, effects := q.block, &b.outline.Effects
	isComputed := func(e sqlparser.Expr) bool { return b.column(e) == nil }
	return !b.outline.Locks && !q.volatile && len(effects.Assigns) == 0 && !effects.CountsRows && blk.having == nil && !blk.grouped() &&
		!slices.ContainsFunc(blk.items, func(it *item) bool { return isComputed(it.expr) }) &&
		!slices.ContainsFunc(blk.orderBy, func(k key) bool { return isComputed(k.expr) })
}

// usesIndex is false for a text column compared with a number, which MySQL answers by a scan.
func (b *builder) usesIndex(filter valueFilter) bool {
	return filter.column.typ.isExactNumber() || !b.Bindings.Statement.Slots[filter.value.Slot].Kind.IsNumber()
}

// isBatchable reports whether the read's answer is its key's row, as text.
func (b *builder) isBatchable(blk *block) bool {
	return !blk.distinct && (blk.limit == nil || blk.limit.Offset == nil) &&
		!slices.ContainsFunc(blk.items, func(it *item) bool { return b.typeOf(it.expr).rounded })
}
