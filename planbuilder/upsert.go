package planbuilder

import (
	"cmp"
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
)

// noteUpsertColumns lists the columns that ON DUPLICATE KEY UPDATE changes.
func (b *builder) noteUpsertColumns(statement *sqlparser.Insert, insert *plan.Insert) error {
	key := plan.DutiesOf(insert.Table).Key
	walk(statement.OnDup, func(node sqlparser.SQLNode) bool {
		if _, isCall := node.(*sqlparser.ValuesFuncExpr); isCall {
			insert.ValuesCalls++
		}
		return true
	})
	for _, assignment := range statement.OnDup {
		switch c := insert.Table.Schema.Column(assignment.Name.Name.String()); {
		case c == nil:
			return unknownColumn(assignment.Name.Name.String())
		case (b.isVolatile(assignment.Expr) || takesVolatileDefault(c, assignment.Expr)) && routingOf(insert.Table).Kind == plan.Reference:
			return unsupported("ON DUPLICATE KEY UPDATE with a value that differs on each copy of a reference table")
		case keepsValue(assignment):
		case key != nil && key.Column == c && takesNewValue(statement, assignment):
			insert.Copied = append(insert.Copied, c) // the row stays on the shard that the new one was sent to
		default:
			insert.Assigned = append(insert.Assigned, c)
		}
	}
	return nil
}

// takesNewValue recognizes "c = VALUES(c)" and "c = new.c".
func takesNewValue(statement *sqlparser.Insert, assignment *sqlparser.UpdateExpr) bool {
	switch value := assignment.Expr.(type) {
	case *sqlparser.ValuesFuncExpr:
		return value.Name.Name.Equal(assignment.Name.Name)
	case *sqlparser.ColName:
		alias := statement.RowAlias
		return alias != nil && len(alias.Columns) == 0 && value.Qualifier.Name == alias.TableName && value.Name.Equal(assignment.Name.Name)
	}
	return false
}

// keepsValue recognizes "c = c" and "c = LAST_INSERT_ID(c)".
func keepsValue(assignment *sqlparser.UpdateExpr) bool {
	value := assignment.Expr
	if call, ok := value.(*sqlparser.FuncExpr); ok && call.Name.EqualString("last_insert_id") && len(call.Exprs) == 1 {
		value = call.Exprs[0]
	}
	same, ok := value.(*sqlparser.ColName)
	return ok && same.Qualifier.IsEmpty() && same.Name.Equal(assignment.Name.Name)
}

// upsertClause prints ON DUPLICATE KEY UPDATE for a shard, to which only the table itself and the new rows are
// in sight. q is the SELECT that the rows come from, or nil.
func (b *builder) upsertClause(statement *sqlparser.Insert, q *query, insert *plan.Insert) (plan.Template, error) {
	if len(statement.OnDup) == 0 {
		return nil, nil
	}
	var failure error
	var p *syntax.Printer
	p = b.tree.NewPrinter(func(node sqlparser.SQLNode) bool {
		var text plan.Template
		var err error
		switch n := node.(type) {
		case *sqlparser.ColName:
			text, err = b.upsertColumn(n, q, insert)
		case *sqlparser.Subquery, *sqlparser.ExistsExpr:
			text, err = b.upsertSubquery(node.(sqlparser.Expr))
		case *sqlparser.ComparisonExpr:
			if _, right := n.Right.(*sqlparser.Subquery); right && (n.Modifier != sqlparser.Missing || n.Operator == sqlparser.InOp || n.Operator == sqlparser.NotInOp) {
				text, err = b.upsertSubquery(n)
			}
		}
		if failure = cmp.Or(failure, err); text != nil {
			p.Add(text...)
		}
		return text != nil || err != nil
	})
	if statement.RowAlias != nil {
		p.Node(statement.RowAlias)
	}
	p.Node(statement.OnDup)
	return p.Template(), failure
}

// upsertColumn returns nil for a name that can stand as it is.
func (b *builder) upsertColumn(ref *sqlparser.ColName, q *query, insert *plan.Insert) (plan.Template, error) {
	qualifier, c := ref.Qualifier.Name.String(), insert.Table.Schema.Column(ref.Name.String())
	switch {
	case c != nil && qualifier == b.outline.Tables[0].Name:
		return sql("%.%", name(insert.Table.Name), name(c.Name)), nil
	case q == nil || c != nil && qualifier == "":
		return nil, nil
	}
	if i := b.selectedAs(q, qualifier, ref.Name); i >= 0 {
		return sql("values(%)", name(insert.Columns[i].Name)), nil
	}
	return nil, unsupported("ON DUPLICATE KEY UPDATE with %s, which the SELECT does not return, across shards", sqlparser.String(ref))
}

// upsertSubquery has a subquery run once, before the rows are written.
func (b *builder) upsertSubquery(e sqlparser.Expr) (plan.Template, error) {
	readsNewRow := false
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) { // the visitor returns no error
		_, isCall := node.(*sqlparser.ValuesFuncExpr)
		readsNewRow = readsNewRow || isCall
		return true, nil
	}, e)
	bound, err := bindNode(b, e, &scope{})
	if err != nil || readsNewRow || b.inspect(bound).volatile {
		return nil, unsupported("a subquery in ON DUPLICATE KEY UPDATE that may differ from row to row, across shards")
	}
	return sql("(%)", b.computedFirst(bound)), nil
}

func (b *builder) selectedAs(q *query, qualifier string, column sqlparser.IdentifierCI) int {
	if q.block == nil {
		return -1
	}
	return slices.IndexFunc(q.block.items, func(it *item) bool {
		c := b.column(it.expr)
		return c != nil && column.EqualString(c.name) && (qualifier == "" || qualifier == c.source.name)
	})
}
