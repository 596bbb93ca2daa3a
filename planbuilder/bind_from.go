package planbuilder

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/vt/sqlparser"
)

// maxJoined is MySQL's own limit.
const maxJoined = 61

// relation is a bound part of a FROM clause.
type relation struct {
	join
	visible []*column
}

func (r *relation) add(other *relation) {
	r.entries = append(r.entries, other.entries...)
	r.predicates = append(r.predicates, other.predicates...)
}

// bindFromWhere fills in a block's join and returns the scope of its other clauses.
func (b *builder) bindFromWhere(blk *block, from []sqlparser.TableExpr, where *sqlparser.Where, outer *scope) (*scope, error) {
	s := outer.child()
	s.block = blk
	r, err := b.bindTables(from, s)
	if err != nil {
		return nil, err
	}
	blk.from, s.visible = &r.join, r.visible
	if where != nil {
		err = b.bindCondition(where.Expr, blk.from, s)
	}
	return s, err
}

func (b *builder) bindCondition(condition sqlparser.Expr, into *join, s *scope) error {
	bound, err := bindNode(b, condition, s)
	if err != nil {
		return err
	}
	for _, term := range sqlparser.SplitAndExpression(nil, bound) {
		into.predicates = append(into.predicates, b.newPredicate(term))
	}
	return nil
}

// bindTables binds a comma-separated list. Meanwhile s holds the sources so far, which LATERAL sees.
func (b *builder) bindTables(tables []sqlparser.TableExpr, s *scope) (*relation, error) {
	all := &relation{}
	for _, table := range tables {
		r, err := b.bindTable(table, s)
		if err != nil {
			return nil, err
		}
		all.add(r)
		all.visible = append(all.visible, r.visible...)
	}
	return all, nil
}

func (b *builder) bindTable(table sqlparser.TableExpr, s *scope) (*relation, error) {
	var one *source
	var err error
	switch t := table.(type) {
	case *sqlparser.ParenTableExpr:
		return b.bindTables(t.Exprs, s)
	case *sqlparser.JoinTableExpr:
		return b.bindJoin(t, s)
	case *sqlparser.JSONTableExpr:
		one, err = b.bindJSONTable(t, s)
	case *sqlparser.AliasedTableExpr:
		one, err = b.bindSource(t, s)
	}
	if one == nil || err != nil {
		return &relation{}, err
	}
	for _, other := range s.sources {
		if other.name == one.name {
			if other.table == nil || one.table == nil || other.keyspace == one.keyspace {
				return nil, fmt.Errorf("two tables named %s", one.name)
			}
			b.rewritten = true // without their keyspaces, the two would clash
		}
	}
	if len(s.sources) == maxJoined {
		return nil, mysql.NewDefaultError(mysql.ER_TOO_MANY_TABLES, maxJoined)
	}
	one.block = s.block
	s.block.sources = append(s.block.sources, one)
	s.sources, s.visible = s.block.sources, append(slices.Clip(s.visible), one.visibleColumns()...)
	return &relation{join{entries: []*entry{{source: one}}}, one.visibleColumns()}, nil
}

func (b *builder) bindJoin(node *sqlparser.JoinTableExpr, s *scope) (*relation, error) {
	left, err := b.bindTable(node.LeftExpr, s)
	if err != nil {
		return nil, err
	}
	right, err := b.bindTable(node.RightExpr, s)
	if err != nil {
		return nil, err
	}
	if len(left.entries) == 0 || len(right.entries) == 0 {
		return nil, errors.New("a join with DUAL")
	}
	operands := *s
	operands.sources, operands.visible = append(left.sources(), right.sources()...), slices.Concat(left.visible, right.visible)
	isRight := node.Join == sqlparser.RightJoinType || node.Join == sqlparser.NaturalRightJoinType
	if isRight {
		left, right = right, left
	}

	joined := &relation{join: left.join, visible: operands.visible}
	switch common := commonNames(node, left, right); {
	case isNatural(node) && len(columnsNamed(operands.visible, "")) > 0:
		err = errNamedByLiterals
	case len(common) > 0:
		joined.visible, err = b.bindUsing(common, left, right)
	case node.Condition != nil && node.Condition.On != nil:
		err = b.bindCondition(node.Condition.On, &right.join, &operands)
	}
	if isRight || node.Join == sqlparser.LeftJoinType || node.Join == sqlparser.NaturalLeftJoinType {
		for _, one := range right.sources() {
			one.nullable = true
		}
		joined.entries = append(joined.entries, &entry{outer: &right.join})
	} else {
		joined.add(right)
	}
	return joined, err
}

// commonNames returns the columns of USING or of a natural join.
func commonNames(node *sqlparser.JoinTableExpr, left, right *relation) []string {
	var names []string
	if node.Condition != nil {
		for _, name := range node.Condition.Using {
			names = append(names, name.String())
		}
	}
	for _, c := range left.visible {
		if isNatural(node) && len(columnsNamed(right.visible, c.name)) > 0 {
			names = append(names, c.name)
		}
	}
	return names
}

func isNatural(node *sqlparser.JoinTableExpr) bool {
	return node.Join == sqlparser.NaturalJoinType || node.Join == sqlparser.NaturalLeftJoinType || node.Join == sqlparser.NaturalRightJoinType
}

// bindUsing equates the common columns. They come first in *, once, from the preserved side.
func (b *builder) bindUsing(names []string, left, right *relation) ([]*column, error) {
	var common []*column
	for _, name := range names {
		ours, theirs := columnsNamed(left.visible, name), columnsNamed(right.visible, name)
		if len(ours) != 1 || len(theirs) != 1 {
			return nil, fmt.Errorf("column %s is not once on each side of the join", name)
		}
		common = append(common, ours[0], theirs[0])
		right.predicates = append(right.predicates, b.newPredicate(equals(b.reference(ours[0]), b.reference(theirs[0]))))
	}
	isCommon := func(c *column) bool { return slices.Contains(common, c) }
	first := slices.DeleteFunc(slices.Clone(left.visible), func(c *column) bool { return !isCommon(c) })
	return append(first, slices.DeleteFunc(slices.Concat(left.visible, right.visible), isCommon)...), nil
}

func equals(left, right sqlparser.Expr) sqlparser.Expr {
	return &sqlparser.ComparisonExpr{Operator: sqlparser.EqualOp, Left: left, Right: right}
}
