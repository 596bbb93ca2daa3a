package planbuilder

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// traits decide where an expression may be evaluated.
type traits struct {
	// sources are those whose columns it reads, also from within its subqueries.
	sources    sourceSet
	subqueries []*query
	// volatile expressions may give another value each time.
	volatile bool
	// stateful expressions change or read what the statement changes on its connection.
	stateful bool
}

var volatileFunctions = []string{"rand", "uuid", "uuid_short", "random_bytes", "sysdate", "sleep", "benchmark"}

// absorb takes on the traits of a part, but not its list of subqueries.
func (t *traits) absorb(part traits) {
	t.sources = t.sources.union(part.sources)
	t.volatile, t.stateful = t.volatile || part.volatile, t.stateful || part.stateful
}

// plain reports whether the expression is a function of its columns alone.
func (t *traits) plain() bool { return len(t.subqueries) == 0 && !t.volatile }

// walk visits the nodes of an expression, but not those of its subqueries. visit reports whether to descend.
func walk(node sqlparser.SQLNode, visit func(sqlparser.SQLNode) bool) {
	_ = sqlparser.Walk(func(n sqlparser.SQLNode) (bool, error) { // the visitor returns no error
		_, isSubquery := n.(*sqlparser.Subquery)
		return visit(n) && !isSubquery, nil
	}, node)
}

// contains reports whether a node of an expression, outside its subqueries, passes the test.
func contains(root sqlparser.SQLNode, test func(sqlparser.SQLNode) bool) bool {
	found := false
	walk(root, func(node sqlparser.SQLNode) bool {
		found = found || test(node)
		return !found
	})
	return found
}

func hasSubquery(e sqlparser.SQLNode) bool {
	return contains(e, func(node sqlparser.SQLNode) bool {
		_, isSubquery := node.(*sqlparser.Subquery)
		return isSubquery
	})
}

// containsCall reports whether an expression has an aggregate or a window function in it.
func containsCall(e sqlparser.Expr) bool {
	return contains(e, func(node sqlparser.SQLNode) bool { return isAggregate(node) || isWindowed(node) })
}

func (b *builder) inspect(nodes ...sqlparser.SQLNode) traits {
	var t traits
	for _, node := range nodes {
		walk(node, func(n sqlparser.SQLNode) bool {
			b.note(&t, n)
			return true
		})
	}
	t.volatile = t.volatile || t.stateful
	return t
}

func (b *builder) note(t *traits, node sqlparser.SQLNode) {
	switch n := node.(type) {
	case *sqlparser.ColName:
		if c := b.columns[n]; c != nil && !t.sources.has(c.source) {
			t.sources = append(t.sources, c.source)
		} else if ref, ok := b.aliases[n]; ok {
			t.absorb(b.inspect(ref.item.expr))
			t.sources = t.sources.union(ref.outerSources)
		}
	case *sqlparser.Subquery:
		t.subqueries = append(t.subqueries, b.subqueries[n])
		t.absorb(b.subqueries[n].traits)
	case *sqlparser.Variable:
		t.stateful = t.stateful || n.Scope == sqlparser.VariableScope && len(b.outline.Effects.Assigns) > 0
	case *sqlparser.LockingFunc:
		t.stateful = true
	case *sqlparser.CurTimeFuncExpr:
		t.volatile = t.volatile || n.Name.EqualString("sysdate")
	case *sqlparser.FuncExpr:
		t.volatile = t.volatile || slices.Contains(volatileFunctions, n.Name.Lowered())
		t.stateful = t.stateful || n.Name.EqualString("last_insert_id")
	}
}

func isWindowed(node sqlparser.SQLNode) bool {
	call, ok := node.(interface{ GetOverClause() *sqlparser.OverClause })
	return ok && call.GetOverClause() != nil
}

func isAggregate(node sqlparser.SQLNode) bool {
	switch node.(type) {
	case *sqlparser.AnyValue:
		return false
	case sqlparser.AggrFunc, *sqlparser.JSONArrayAgg, *sqlparser.JSONObjectAgg:
		return !isWindowed(node)
	}
	call, ok := node.(*sqlparser.FuncExpr)
	return ok && call.Name.EqualString("st_collect")
}

// resolved follows a reference to a select item.
func (b *builder) resolved(e sqlparser.Expr) sqlparser.Expr {
	if name, ok := e.(*sqlparser.ColName); ok && b.aliases[name].item != nil && b.aliases[name].outerSources == nil {
		return b.resolved(b.aliases[name].item.expr)
	}
	return e
}

// column returns the column that e is, or nil if it is any other expression.
func (b *builder) column(e sqlparser.Expr) *column {
	name, _ := b.resolved(e).(*sqlparser.ColName)
	return b.columns[name]
}

// reference returns a new expression that reads the column.
func (b *builder) reference(c *column) *sqlparser.ColName {
	name := sqlparser.NewColName(c.sqlName)
	b.columns[name] = c
	return name
}

func (b *builder) newPredicate(e sqlparser.Expr) *predicate {
	return &predicate{expr: e, traits: b.inspect(e)}
}

// equated returns the two columns of "a = b".
func (b *builder) equated(e sqlparser.Expr) (left, right *column, ok bool) {
	if cmp, isComparison := e.(*sqlparser.ComparisonExpr); isComparison && cmp.Operator == sqlparser.EqualOp {
		left, right = b.column(cmp.Left), b.column(cmp.Right)
	}
	return left, right, left != nil && right != nil
}

// value returns the slot that e is, if it is a literal, a parameter or a list of them.
func (b *builder) value(e sqlparser.Expr) (plan.Value, bool) {
	var prefix string
	if introduced, ok := e.(*sqlparser.IntroducerExpr); ok {
		prefix, e = introduced.CharacterSet, introduced.Expr
	}
	literal, ok := b.tree.Literal(e)
	if literal.Negative {
		prefix = "-"
	}
	usable := ok && literal.Part.Kind == plan.SlotPart && (prefix == "" || literal.Kind != lexer.Param)
	return plan.Value{Slot: literal.Part.Index, Prefix: prefix}, usable
}

// sameExpr reports whether two expressions are written alike, guarding the literals that it finds equal.
func (b *builder) sameExpr(x, y sqlparser.Expr) bool {
	x, y = b.resolved(x), b.resolved(y)
	if _, isTuple := x.(sqlparser.ValTuple); !isTuple && x == y {
		return true
	}
	var literals [][2]plan.Value
	alike := (&sqlparser.Comparator{
		RefOfColName_: func(one, other *sqlparser.ColName) bool {
			return b.columns[one] == b.columns[other] && b.aliases[one].item == b.aliases[other].item
		},
	}).Expr(b.blanked(x, &literals, 0), b.blanked(y, &literals, 1))
	return alike && !slices.ContainsFunc(literals, func(pair [2]plan.Value) bool {
		return !b.ask(plan.Guard{Question: plan.Same, Value: pair[0], Other: pair[1]})
	})
}

// blanked copies an expression without its literals, which it lists on one side of pairs.
func (b *builder) blanked(e sqlparser.Expr, pairs *[][2]plan.Value, side int) sqlparser.Expr {
	count := 0
	blank, _ := sqlparser.CopyOnRewrite(e, nil, func(cursor *sqlparser.CopyOnWriteCursor) {
		node, isLiteral := cursor.Node().(*sqlparser.Literal)
		if !isLiteral {
			return
		}
		if value, ok := b.value(node); ok {
			if count == len(*pairs) {
				*pairs = append(*pairs, [2]plan.Value{})
			}
			(*pairs)[count][side] = value
			count++
			cursor.Replace(&sqlparser.Literal{Type: node.Type})
		} else if literal, ok := b.tree.Literal(node); ok && !literal.Negative {
			cursor.Replace(&sqlparser.Literal{Type: node.Type, Val: literal.Text})
		}
	}, nil).(sqlparser.Expr)
	return blank
}
