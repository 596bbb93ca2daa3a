package planbuilder

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// The final query has other tables and so another plan than the client's would have on one
// server. These guards keep that plan clear of faults of MySQL 8.4.

// guardCorrelated is for a block that MySQL runs again for each outer row, and where it may keep too much of the run before.
func (f *finisher) guardCorrelated(blk *block) {
	// A hash table that was filled by another hash join is not filled anew.
	if tableCount(f.layouts[blk]) > 2 {
		f.hint(blk, "no_bnl()")
	}
	// Over no rows, COUNT(DISTINCT) can still hold its earlier values.
	for _, call := range blk.aggregates {
		if _, counts := call.(*sqlparser.Count); counts && isDistinct(call) && len(blk.groupBy) == 0 && !blk.tangled {
			f.guardedCounts = append(f.guardedCounts, call)
		}
	}
}

func tableCount(l *layout) (count int) {
	for _, p := range l.parts {
		if p.outer != nil {
			count += tableCount(p.outer)
		} else {
			count++
		}
	}
	return count
}

// guardSubquery is for this: when a semijoin's column is computed in a merged derived table
// from one that a filter makes constant, MySQL drops the comparison with it.
func (f *finisher) guardSubquery(q *query) {
	computes := func(s *source) bool {
		return s.derived != nil && s.derived.block != nil && f.bySource[s] == nil && !s.derived.block.grouped() &&
			slices.ContainsFunc(s.derived.block.items, func(it *item) bool { return f.column(it.expr) == nil })
	}
	if q.block != nil && slices.ContainsFunc(q.block.sources, computes) {
		f.hint(q.block, "no_semijoin()")
	}
}

// guardOuterCondition is for this: as a semijoin, a subquery in the ON of an outer join can match rows that it should not.
func (f *finisher) guardOuterCondition(outer *layout) {
	for _, p := range outer.residual {
		for _, sub := range p.subqueries {
			if sub.block != nil {
				f.hint(sub.block, "no_semijoin()")
			}
		}
	}
}

// guardNullable is for this: merged into an outer join, a derived table's column need not be NULL where its row is
// missing. That goes for a subquery's value, and under LATERAL for a column from outside or from a further derived table.
func (f *finisher) guardNullable(s *source) {
	blk := s.derived.block
	isBorrowed := func(from *source) bool {
		return s.lateral && (!blk.sources.has(from) || from.derived != nil && f.bySource[from] == nil)
	}
	if s.nullable && blk != nil && slices.ContainsFunc(blk.items, func(it *item) bool {
		t := f.inspect(it.expr)
		return len(t.subqueries) > 0 && len(t.sources) == 0 || slices.ContainsFunc(t.sources, isBorrowed)
	}) {
		f.hint(s.block, "no_merge()")
	}
}

// hint adds an optimizer hint once, since MySQL warns of a second.
func (f *finisher) hint(blk *block, hint string) {
	if !strings.Contains(f.hints[blk], hint) {
		f.hints[blk] += hint + " "
	}
}

func (f *finisher) guardedCount(call *sqlparser.Count) plan.Template {
	unguarded := *call
	return sql("if(count(*) = 0, 0, %)", f.final.node(&unguarded))
}

// guardSortedOperand is for this: in a sorted operand of a set operation, MySQL gets
// expressions of aggregates wrong, and combining partial results makes such expressions.
// A derived table cures that, but could change the types of some values. Under ROLLUP the server can crash without one.
func (f *finisher) guardSortedOperand(q *query) {
	risksTypes := slices.ContainsFunc(q.block.items, func(it *item) bool {
		t := f.typeOf(it.expr)
		return containsCall(it.expr) && !isAggregate(it.expr) || t.declared == nil && !t.isExactNumber()
	})
	if q.block.rollup || len(q.sources) == 0 && !risksTypes {
		f.wrap(q)
	} else {
		q.block.keepsRows = true
	}
}

// guardNulls makes the columns of an inner EXCEPT or INTERSECT nullable. Where they
// are not, MySQL takes an operand's NULL for the value of the row before.
func (f *finisher) guardNulls(q *query, left, right plan.Template) (plan.Template, plan.Template) {
	if strings.HasPrefix(q.set.operator, "union") || q.first().block.isOutermost() {
		return left, right
	}
	for i := range q.width() {
		// Behind a union, a literal would no longer yield to the other operand's collation.
		if slices.ContainsFunc(q.arms(), func(arm *block) bool {
			t := f.typeOf(arm.items[i].expr)
			return t.is(vschema.ClassText, vschema.ClassUnknown) && t.collation == "" && t.declared == nil
		}) {
			return left, right
		}
	}
	nullable := "(% union all select null" + strings.Repeat(", null", q.width()-1) + " from dual where false)"
	if strings.HasPrefix(q.set.operator, "intersect") {
		right = sql(nullable, right)
	}
	return sql(nullable, left), right
}
