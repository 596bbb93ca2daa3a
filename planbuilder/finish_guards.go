package planbuilder

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// The final query has other tables and so another plan than the client's would have on one
// server. These guards keep that plan clear of faults of MySQL 8.4.

// guardCorrelated is for a block that MySQL runs again for each outer row, and where it may keep too much of the run before.
func (f *finisher) guardCorrelated(blk *block) {
	// A hash table that was filled by another hash join is not filled anew.
	if tableCount(f.layouts[blk]) > 2 {
		f.unhashed = append(f.unhashed, blk)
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

// hints go after a block's SELECT.
func (f *finisher) hints(blk *block) string {
	if slices.Contains(f.unhashed, blk) {
		return "/*+ no_bnl() */ "
	}
	return ""
}

func (f *finisher) guardedCount(call *sqlparser.Count) plan.Template {
	unguarded := *call
	return sql("if(count(*) = 0, 0, %)", f.final.node(&unguarded))
}

// guardSortedOperand is for this: in a sorted operand of a set operation, MySQL gets
// expressions of aggregates wrong, and combining partial results makes such expressions.
// A derived table cures that, but could change the types of some values.
func (f *finisher) guardSortedOperand(q *query) {
	if len(q.sources) > 0 || slices.ContainsFunc(q.block.items, func(it *item) bool {
		t := f.typeOf(it.expr)
		return containsCall(it.expr) && !isAggregate(it.expr) || t.declared == nil && !t.isExactNumber()
	}) {
		q.block.keepsRows = true
	} else {
		f.wrap(q)
	}
}
