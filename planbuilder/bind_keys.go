package planbuilder

import (
	"fmt"
	"slices"
	"strconv"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

func (b *builder) bindOrder(orderBy sqlparser.OrderBy, s *scope) ([]key, error) {
	var keys []key
	for _, order := range orderBy {
		rule := columnsFirst
		if name, ok := order.Expr.(*sqlparser.ColName); ok && name.Qualifier.IsEmpty() {
			rule = aliasesFirst
		} else if b.tree.SortsOutside && namesAlias(order.Expr, s.block) {
			b.unprintable = true // Outside the parentheses an alias hides a column, even in an expression.
		}
		k, err := b.bindKey(order.Expr, s.with(rule))
		if err != nil {
			return nil, err
		}
		k.desc = order.Direction == sqlparser.DescOrder
		keys = append(keys, k)
	}
	return keys, nil
}

func namesAlias(e sqlparser.Expr, blk *block) bool {
	return contains(e, func(node sqlparser.SQLNode) bool {
		name, ok := node.(*sqlparser.ColName)
		return ok && slices.ContainsFunc(blk.items, func(it *item) bool { return name.Name.EqualString(it.alias) })
	})
}

func (b *builder) bindKey(e sqlparser.Expr, s *scope) (key, error) {
	items := s.block.items
	if literal, ok := b.tree.Literal(e); ok && literal.Kind == lexer.Int && !literal.Negative {
		position, err := strconv.Atoi(b.pin(literal))
		if err != nil || position < 1 || position > len(items) {
			return key{}, fmt.Errorf("no column at position %s", literal.Text)
		}
		return key{expr: items[position-1].expr, position: position}, nil
	}
	if name, ok := e.(*sqlparser.ColName); ok && s.aliases == aliasesFirst {
		// In ORDER BY a select item hides even a grouped column.
		if position, err := b.findItem(name.Name.String(), s.block); err != nil || position > 0 {
			return key{expr: items[max(position, 1)-1].expr, position: position}, err
		}
	}
	bound, err := bindNode(b, e, s)
	if err != nil {
		return key{}, err
	}
	for i, it := range items {
		if _, isName := bound.(*sqlparser.ColName); isName && b.sameExpr(bound, it.expr) {
			return key{expr: it.expr, position: i + 1}, nil
		}
	}
	return key{expr: bound}, nil
}
