package planbuilder

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/vschema"
)

// hoistScalars takes uncorrelated subqueries of one value out of the filters.
// They run first, so that the shards can apply the filters themselves.
func (b *builder) hoistScalars(q *query) {
	if r := b.whole(q); r != nil && r.best().singleShard() {
		return
	}
	b.eachBlock(q, func(blk *block) {
		blk.from.each(func(j *join) {
			for _, p := range j.predicates {
				if len(p.subqueries) > 0 && b.hoistFrom(p) {
					p.traits = b.inspect(p.expr)
					clear(b.rowRoutes)
				}
			}
		})
	})
}

func (b *builder) hoistFrom(p *predicate) bool {
	if sub, negated, ok := b.existence(p.expr); ok && b.standsApart(sub) {
		if not, isNot := p.expr.(*sqlparser.NotExpr); negated && isNot {
			not.Expr = b.hoisted(b.selecting(not.Expr))
		} else {
			p.expr = b.hoisted(b.selecting(p.expr))
		}
		return true
	}
	comparison, ok := p.expr.(*sqlparser.ComparisonExpr)
	if !ok || comparison.Modifier != sqlparser.Missing || comparison.Operator > sqlparser.NullSafeEqualOp {
		return false
	}
	left := b.hoistOperand(&comparison.Left, comparison.Right)
	return b.hoistOperand(&comparison.Right, comparison.Left) || left
}

// standsApart reports whether a subquery reads tables and means the same without its surroundings.
func (b *builder) standsApart(sub *query) bool {
	return len(sub.sources) == 0 && !sub.volatile && slices.ContainsFunc(sub.arms(), func(blk *block) bool { return len(blk.sources) > 0 })
}

func (b *builder) hoistOperand(operand *sqlparser.Expr, other sqlparser.Expr) bool {
	node, ok := (*operand).(*sqlparser.Subquery)
	if !ok {
		return false
	}
	sub := b.subqueries[node]
	if !b.standsApart(sub) || sub.width() != 1 || !b.hasOneRowAtMost(sub) {
		return false
	}
	t := b.outputType(sub, 0)
	if !t.comparesLike(b.typeOf(other)) || t.hidden && !b.allTypesKnown(sub.block.items[0].expr) {
		return false
	}
	if t.hidden {
		sub = b.selecting(withHiddenDigits(node))
	}
	*operand = b.hoisted(sub)
	return true
}

// withHiddenDigits makes a decimal show all the digits that MySQL carries.
func withHiddenDigits(e sqlparser.Expr) sqlparser.Expr {
	const digits, fraction = 65, 30
	return &sqlparser.CastExpr{Expr: e, Type: &sqlparser.ConvertType{Type: "decimal", Length: new(digits), Scale: new(fraction)}}
}

// allTypesKnown reports whether e surely has the class that it seems to: a parameter could make it a double.
func (b *builder) allTypesKnown(e sqlparser.Expr) bool {
	return !contains(e, func(node sqlparser.SQLNode) bool {
		part, ok := node.(sqlparser.Expr)
		return ok && b.typeOf(part).class == vschema.ClassUnknown
	})
}

func (b *builder) hasOneRowAtMost(sub *query) bool {
	blk := sub.block
	if blk == nil {
		return false
	}
	if blk.limit != nil {
		if count, ok := b.tree.Literal(blk.limit.Rowcount); ok && b.pin(count) == "1" {
			return true
		}
	}
	return len(blk.aggregates) > 0 && len(blk.groupBy) == 0
}

// selecting returns the query "select value".
func (b *builder) selecting(value sqlparser.Expr) *query {
	return b.queryOf(&block{syntax: emptySelect(), from: &join{}, items: []*item{{expr: value}}})
}

// hoisted plans a query of one value to run first, and returns what stands for its result.
func (b *builder) hoisted(q *query) *sqlparser.Offset {
	input := b.planQuery(q)
	b.plan.Scalars = append(b.plan.Scalars, input)
	return &sqlparser.Offset{V: len(b.plan.Scalars) - 1}
}

func emptySelect() *sqlparser.Select { return &sqlparser.Select{} }
