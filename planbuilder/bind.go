package planbuilder

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
	"github.com/switchyard-sql/switchyard/vschema"
)

// The binder gives every name its meaning, knowing nothing of targets. It need
// not word its errors as MySQL does: what it cannot bind is shown to MySQL.

// scope is what names can mean at one place in a statement.
type scope struct {
	outer   *scope
	block   *block
	sources sourceSet
	// visible are the columns that need no qualifier, in the order of *.
	visible []*column
	aliases aliasRule
	ctes    []*cte
	// view is the view whose text this is, if any.
	view *vschema.Table
}

// aliasRule says how a clause sees the names of select items.
type aliasRule uint8

const (
	noAliases    aliasRule = iota
	aliasesBelow           // only its subqueries see them
	columnsFirst
	aliasesFirst
)

func (s *scope) child() *scope { return &scope{outer: s, view: s.view} }

func (s *scope) with(rule aliasRule) *scope {
	copied := *s
	copied.aliases = rule
	return &copied
}

func (b *builder) bindQuery(node sqlparser.TableStatement, outer *scope) (*query, error) {
	outer = outer.withCTEs(node.GetWith())
	if err := b.checkLimit(node.GetLimit()); err != nil {
		return nil, err
	}
	switch n := node.(type) {
	case *sqlparser.Select:
		blk, err := b.bindSelect(n, outer)
		if err != nil {
			return nil, err
		}
		return b.queryOf(blk), nil
	case *sqlparser.Union:
		return b.bindUnion(n, outer)
	case *sqlparser.ValuesStatement:
		values, err := bindNode(b, n, outer.child())
		if err != nil || len(n.Rows) == 0 || len(b.inspect(values).subqueries) > 0 {
			return nil, errors.Join(err, errors.New("this VALUES statement"))
		}
		return &query{values: values, traits: b.inspect(values)}, nil
	}
	return nil, fmt.Errorf("a query of type %T", node)
}

// checkLimit is there because the parser takes any expression.
func (b *builder) checkLimit(limit *sqlparser.Limit) error {
	if limit == nil {
		return nil
	}
	for _, count := range []sqlparser.Expr{limit.Offset, limit.Rowcount} {
		literal, _ := b.tree.Literal(count)
		if count != nil && (literal.Negative || literal.Kind != lexer.Int && literal.Kind != lexer.Param) {
			return errors.New("a LIMIT that is no whole number")
		}
	}
	return nil
}

// queryOf sums up a block's traits.
func (b *builder) queryOf(blk *block) *query {
	q := &query{block: blk}
	q.absorb(b.inspect(blk.expressions()...))
	blk.from.each(func(j *join) {
		for _, p := range j.predicates {
			q.absorb(p.traits)
		}
	})
	for _, s := range blk.sources {
		q.absorb(s.traits)
	}
	q.sources = q.sources.without(blk.sources)
	return q
}

func setOf(operator string, left, right *query) *query {
	q := &query{set: &setOperation{operator, left, right}}
	q.absorb(left.traits)
	q.absorb(right.traits)
	return q
}

func (b *builder) bindUnion(union *sqlparser.Union, outer *scope) (*query, error) {
	operator, leftGrouped, err := b.tree.SetOperator(union)
	if err != nil {
		return nil, err
	}
	left, err := b.bindQuery(union.Left, outer)
	if err != nil {
		return nil, err
	}
	right, err := b.bindQuery(union.Right, outer)
	if err != nil {
		return nil, err
	}
	if left.width() != right.width() {
		return nil, errors.New("operands with different numbers of columns")
	}
	q := setOf(operator, left, right)
	// The parser ranks all set operators alike, but INTERSECT binds tighter.
	if strings.HasPrefix(operator, "intersect") && !leftGrouped && left.set != nil && !strings.HasPrefix(left.set.operator, "intersect") {
		q = setOf(left.set.operator, left.set.left, setOf(operator, left.set.right, right))
	}
	if arms := right.arms(); union.Lock != sqlparser.NoLock && len(arms) > 0 {
		arms[len(arms)-1].syntax.Lock = union.Lock
	}
	if len(union.OrderBy) == 0 && union.Limit == nil && union.Into == nil {
		return q, nil
	}
	blk := b.around(q)
	blk.syntax.Into, blk.limit = union.Into, union.Limit
	inner := outer.child()
	inner.block, inner.sources, inner.visible = blk, blk.sources, blk.sources[0].columns
	if blk.orderBy, err = b.bindOrder(union.OrderBy, inner); err != nil {
		return nil, err
	}
	if b.noteCalls(blk); blk.grouped() {
		return nil, errors.New("an aggregate in the ORDER BY of a set operation")
	}
	return b.queryOf(blk), nil
}

// around returns the block "select * from (q)".
func (b *builder) around(q *query) *block {
	blk := &block{syntax: emptySelect(), wrapper: true}
	s := b.derivedSource("_all", q)
	s.block = blk
	s.numberColumns()
	blk.sources, blk.from = sourceSet{s}, &join{entries: []*entry{{source: s}}}
	for _, c := range s.columns {
		blk.items = append(blk.items, b.itemOf(c))
	}
	return blk
}

// numberColumns is for a derived table that the client did not write, whose columns' names need not be unique.
func (s *source) numberColumns() {
	if first := s.derived.first().block; first != nil {
		for i, c := range s.columns {
			c.sqlName = internalName(i)
			first.items[i].alias = c.sqlName
		}
	}
}

func internalName(index int) string { return "_c" + strconv.Itoa(index+1) }

func (b *builder) itemOf(c *column) *item {
	return &item{expr: b.reference(c), name: c.name, label: c.label}
}

func (b *builder) bindSelect(sel *sqlparser.Select, outer *scope) (*block, error) {
	copied := *sel
	blk := &block{syntax: &copied, distinct: sel.Distinct, limit: sel.Limit}
	s, err := b.bindFromWhere(blk, sel.From, sel.Where, outer)
	if err != nil {
		return nil, err
	}
	if err := b.bindItems(sel, s.with(aliasesBelow)); err != nil {
		return nil, err
	}
	if sel.GroupBy != nil {
		blk.rollup = sel.GroupBy.WithRollup
		for _, e := range sel.GroupBy.Exprs {
			k, err := b.bindKey(e, s.with(columnsFirst))
			if err != nil {
				return nil, err
			}
			blk.groupBy = append(blk.groupBy, k)
		}
	}
	if sel.Having != nil {
		if blk.having, err = bindNode(b, sel.Having.Expr, s.with(aliasesFirst)); err != nil {
			return nil, err
		}
	}
	if len(sel.Windows) > 0 {
		if blk.windows, err = bindNode(b, sel.Windows, s.with(columnsFirst)); err != nil {
			return nil, err
		}
	}
	if blk.orderBy, err = b.bindOrder(sel.OrderBy, s); err != nil {
		return nil, err
	}
	b.noteCalls(blk)
	if only := blk.sources; len(only) == 1 && only[0].derived != nil && only[0].derived.block != nil {
		only[0].derived.block.orderMatters = len(blk.orderBy) == 0 && len(blk.groupBy) == 0 && !blk.distinct
	}
	return blk, nil
}

// pin returns a literal's text, and makes the plan serve only statements that spell it so.
func (b *builder) pin(literal syntax.Literal) string {
	if literal.Part.Kind == plan.SlotPart {
		b.ask(plan.Guard{Question: plan.Spelled, Value: plan.Value{Slot: literal.Part.Index}, Text: literal.Text})
	}
	return literal.Text
}

// noteCalls lists a block's aggregates and window functions. An aggregate of
// outer columns alone belongs to the block that those come from.
func (b *builder) noteCalls(blk *block) {
	nodes := blk.expressions()
	for _, p := range blk.from.predicates {
		nodes = append(nodes, p.expr)
	}
	for _, node := range nodes {
		walk(node, func(n sqlparser.SQLNode) bool {
			call, _ := n.(sqlparser.Expr)
			if isWindowed(n) {
				blk.windowed = append(blk.windowed, call)
			}
			if !isAggregate(n) {
				return true
			}
			if read := b.inspect(n).sources; len(read) > 0 && len(read.within(blk.sources)) == 0 {
				for _, s := range read {
					s.block.aggregates, s.block.tangled = append(s.block.aggregates, call), true
				}
				blk.tangled = true
			}
			blk.aggregates = append(blk.aggregates, call)
			return false
		})
	}
}
