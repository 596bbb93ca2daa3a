package planbuilder

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/vschema"
)

// maxEquated bounds a class of equal columns, whose pairs grow as its square.
const maxEquated = 8

// imply adds the predicates that follow from the written ones, so that more can be pushed to the shards.
func (b *builder) imply(q *query) {
	b.eachBlock(q, func(blk *block) {
		blk.from.each(func(j *join) {
			b.tightenOuterJoins(j)
			if len(blk.sources) > 1 {
				b.implyFromAlternatives(j)
				b.implyFromEqualities(j)
			}
			b.implyInDerived(j)
		})
	})
}

func (b *builder) addImplied(j *join, e sqlparser.Expr) {
	p := b.newPredicate(e)
	p.implied = true
	j.predicates = append(j.predicates, p)
}

// tightenOuterJoins makes a left join an inner one where a predicate rejects its NULL rows anyway.
func (b *builder) tightenOuterJoins(j *join) {
	for i := 0; i < len(j.entries); i++ {
		outer := j.entries[i].outer
		if outer != nil && slices.ContainsFunc(j.predicates, func(p *predicate) bool { return b.rejectsNulls(p, outer.sources()) }) {
			j.entries = slices.Concat(j.entries[:i], outer.entries, j.entries[i+1:])
			j.predicates = append(j.predicates, outer.predicates...)
			i = -1
		}
	}
}

func (b *builder) rejectsNulls(p *predicate, of sourceSet) bool {
	var operands []sqlparser.Expr
	switch n := p.expr.(type) {
	case *sqlparser.ComparisonExpr:
		if n.Operator != sqlparser.NullSafeEqualOp && len(p.subqueries) == 0 {
			operands = []sqlparser.Expr{n.Left, n.Right}
		}
	case *sqlparser.BetweenExpr:
		operands = []sqlparser.Expr{n.Left}
	case *sqlparser.IsExpr:
		if n.Right == sqlparser.IsNotNullOp {
			operands = []sqlparser.Expr{n.Left}
		}
	}
	return slices.ContainsFunc(operands, func(e sqlparser.Expr) bool { return b.column(e) != nil && of.has(b.column(e).source) })
}

func alternatives(e sqlparser.Expr, into []sqlparser.Expr) []sqlparser.Expr {
	if or, ok := e.(*sqlparser.OrExpr); ok {
		return alternatives(or.Right, alternatives(or.Left, into))
	}
	return append(into, e)
}

// implyFromAlternatives turns "(a.x = b.x AND a.y = 1) OR (a.x = b.x AND a.y = 2)"
// into "a.x = b.x" and "a.y = 1 OR a.y = 2".
func (b *builder) implyFromAlternatives(j *join) {
	for _, p := range j.predicates {
		if _, isOr := p.expr.(*sqlparser.OrExpr); !isOr || len(p.sources) < 2 || !p.plain() {
			continue
		}
		var branches [][]sqlparser.Expr
		for _, branch := range alternatives(p.expr, nil) {
			branches = append(branches, sqlparser.SplitAndExpression(nil, branch))
		}
		for _, term := range branches[0] {
			if _, _, ok := b.equated(term); ok && !slices.ContainsFunc(branches, func(terms []sqlparser.Expr) bool {
				return !slices.ContainsFunc(terms, func(other sqlparser.Expr) bool { return b.sameExpr(term, other) })
			}) {
				b.addImplied(j, term)
			}
		}
		for _, s := range p.sources {
			if filter := b.filterOn(s, branches); filter != nil {
				b.addImplied(j, filter)
			}
		}
	}
}

// filterOn returns what every branch demands of one source, or nil if one demands nothing.
func (b *builder) filterOn(s *source, branches [][]sqlparser.Expr) sqlparser.Expr {
	var either sqlparser.Expr
	for _, terms := range branches {
		var all sqlparser.Expr
		for _, term := range terms {
			if read := b.inspect(term).sources; len(read) != 1 || read[0] != s {
				continue
			}
			if all != nil {
				term = &sqlparser.AndExpr{Left: all, Right: term}
			}
			all = term
		}
		if all == nil {
			return nil
		}
		if either != nil {
			all = &sqlparser.OrExpr{Left: either, Right: all}
		}
		either = all
	}
	return either
}

// implyFromEqualities closes "a = b AND b = c AND c = 5" over integer columns, whose equality is transitive.
func (b *builder) implyFromEqualities(j *join) {
	var classes [][]*column
	written := map[[2]*column]bool{}
	for _, p := range j.predicates {
		left, right, ok := b.equated(p.expr)
		if !ok || left.typ.class != vschema.ClassInt || right.typ.class != vschema.ClassInt || left == right {
			continue
		}
		written[[2]*column{left, right}], written[[2]*column{right, left}] = true, true
		class := []*column{left, right}
		classes = slices.DeleteFunc(classes, func(other []*column) bool {
			overlaps := slices.Contains(other, left) || slices.Contains(other, right)
			if overlaps {
				class = append(class, slices.DeleteFunc(slices.Clone(other), func(c *column) bool { return c == left || c == right })...)
			}
			return overlaps
		})
		classes = append(classes, class)
	}
	given := j.predicates
	for _, class := range classes {
		class = class[:min(len(class), maxEquated)]
		for i, c := range class {
			for _, other := range class[:i] {
				if !written[[2]*column{c, other}] && c.source != other.source {
					b.addImplied(j, equals(b.reference(other), b.reference(c)))
				}
			}
			b.spreadValues(j, given, c, class)
		}
	}
}

func (b *builder) spreadValues(j *join, given []*predicate, from *column, class []*column) {
	for _, p := range given {
		if filter, ok := b.valueFilter(p.expr); !ok || filter.list || filter.column != from {
			continue
		}
		for _, to := range class {
			if to != from {
				b.addImplied(j, b.substituted(p.expr, func(*column) *column { return to }))
			}
		}
	}
}

// substituted copies an expression with other columns in it.
func (b *builder) substituted(e sqlparser.Expr, replace func(*column) *column) sqlparser.Expr {
	copied, _ := sqlparser.CopyOnRewrite(e, nil, func(cursor *sqlparser.CopyOnWriteCursor) {
		if name, ok := cursor.Node().(*sqlparser.ColName); ok {
			cursor.Replace(b.reference(replace(b.columns[name])))
		}
	}, nil).(sqlparser.Expr)
	return copied
}

// implyInDerived repeats a filter on a derived table inside it.
func (b *builder) implyInDerived(j *join) {
	for _, p := range j.predicates {
		if len(p.sources) != 1 || !p.plain() || !slices.ContainsFunc(j.entries, func(e *entry) bool { return e.source == p.sources[0] }) {
			continue
		}
		s := p.sources[0]
		if s.derived == nil || s.recursion != "" || s.once != nil {
			continue
		}
		for _, arm := range s.derived.arms() {
			if !contains(p.expr, func(node sqlparser.SQLNode) bool {
				name, isName := node.(*sqlparser.ColName)
				c := b.columns[name]
				return isName && (c == nil || c.typ.declared == nil || b.filterable(arm, c.index) == nil)
			}) {
				b.addImplied(arm.from, b.substituted(p.expr, func(c *column) *column { return b.filterable(arm, c.index) }))
			}
		}
	}
}

// filterable returns the column behind a select item if a filter on the item
// can as well be applied before the block's other clauses, else nil.
func (b *builder) filterable(blk *block, index int) *column {
	c := b.column(blk.items[index].expr)
	if blk.limit != nil || blk.rollup || len(blk.windowed) > 0 || blk.grouped() && !b.groupsBy(blk, c) || b.queryOf(blk).stateful {
		return nil
	}
	return c
}
