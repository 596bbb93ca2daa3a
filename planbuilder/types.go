package planbuilder

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/vschema"
)

// exprType is as much as the planner knows of an expression's type: enough to
// tell how its values sort, and whether their text carries them whole. Where it
// knows nothing, it leaves the expression to MySQL.
type exprType struct {
	class vschema.Class
	// collation is known only where it comes from a column.
	collation string
	// declared is set when the value is that of a table's column, with its exact type.
	declared *vschema.Column
	nullable bool
	// hidden says that MySQL may carry digits that a result row drops, as after a division.
	hidden bool
	// rounded says that the text of a floating-point value is not the value.
	rounded bool
}

func typeOfColumn(c *vschema.Column) exprType {
	fixedDigits := c.Class == vschema.ClassDouble && strings.Contains(c.Type, ",")
	return exprType{
		class: c.Class, collation: c.Collation, declared: c, nullable: c.Nullable,
		rounded: c.Class == vschema.ClassFloat || fixedDigits,
	}
}

func (t exprType) is(classes ...vschema.Class) bool { return slices.Contains(classes, t.class) }

func (t exprType) isExactNumber() bool { return t.is(vschema.ClassInt, vschema.ClassDecimal) }

func (t exprType) isFloat() bool { return t.is(vschema.ClassFloat, vschema.ClassDouble) }

func (t exprType) isText() bool { return t.is(vschema.ClassText, vschema.ClassEnum, vschema.ClassSet) }

// shippable reports whether a temporary table can hold the value so that it behaves the same in any expression.
func (t exprType) shippable() bool {
	switch {
	case t.declared != nil:
		return true
	case t.hidden || t.rounded:
		return false
	case t.class == vschema.ClassText:
		return t.collation != ""
	}
	return t.is(vschema.ClassInt, vschema.ClassDecimal, vschema.ClassDouble, vschema.ClassDate, vschema.ClassDatetime)
}

// comparesLike reports whether a value of one type, written as a literal, equals the same values of the other as it did.
func (t exprType) comparesLike(other exprType) bool {
	if t.isExactNumber() && other.isExactNumber() {
		return true
	}
	if t.class == vschema.ClassText {
		return other.class == t.class && t.collation != "" && t.collation == other.collation
	}
	return t.class == other.class && t.is(vschema.ClassBinary, vschema.ClassDate, vschema.ClassDatetime)
}

// outputType is the type of a query's column as seen from outside.
func (b *builder) outputType(q *query, index int) exprType {
	switch {
	case q.set != nil:
		left, right := b.outputType(q.set.left, index), b.outputType(q.set.right, index)
		if l, r := left.declared, right.declared; l != nil && r != nil && l.Type == r.Type && l.Collation == r.Collation &&
			!left.is(vschema.ClassEnum, vschema.ClassSet) {
			left.nullable = left.nullable || right.nullable
			return left
		}
		both := commonType(left, right)
		both.hidden = false
		return both
	case q.block == nil:
		return exprType{nullable: true}
	}
	t := b.typeOf(q.block.items[index].expr)
	t.nullable = t.nullable || q.block.rollup || len(q.block.aggregates) > 0 && len(q.block.groupBy) == 0
	return t
}

// commonType is the type of a CASE or a UNION of the given types.
func commonType(types ...exprType) exprType {
	all := func(test func(exprType) bool) bool {
		return !slices.ContainsFunc(types, func(t exprType) bool { return !test(t) })
	}
	switch {
	case len(types) == 0:
		return exprType{nullable: true}
	case all(func(t exprType) bool { return t.isExactNumber() || t.isFloat() }):
		return numberType(types...)
	case all(exprType.isText):
		return textType(types...)
	case all(func(t exprType) bool { return t.class == types[0].class }) &&
		types[0].is(vschema.ClassDate, vschema.ClassDatetime, vschema.ClassBinary):
		return exprType{class: types[0].class, nullable: true}
	}
	return exprType{nullable: true}
}

// numberType is the type of arithmetic on the given types.
func numberType(operands ...exprType) exprType {
	result := exprType{class: vschema.ClassInt, nullable: true}
	for _, t := range operands {
		result.hidden, result.rounded = result.hidden || t.hidden, result.rounded || t.rounded
		switch {
		case t.isFloat() || t.isText() || t.is(vschema.ClassBinary, vschema.ClassJSON):
			result.class = vschema.ClassDouble
		case t.class != vschema.ClassInt && result.class == vschema.ClassInt:
			result.class = vschema.ClassDecimal
		}
		result.hidden = result.hidden || t.class == vschema.ClassUnknown
	}
	return result
}

// textType is the type of a string function of the given types.
func textType(arguments ...exprType) exprType {
	var collations []string
	for _, t := range arguments {
		switch {
		case t.isText() && t.collation != "":
			collations = append(collations, t.collation)
		case t.is(vschema.ClassUnknown, vschema.ClassBinary, vschema.ClassBit, vschema.ClassJSON, vschema.ClassGeometry):
			return exprType{class: vschema.ClassText, nullable: true}
		}
	}
	result := exprType{class: vschema.ClassText, nullable: true}
	if collations = slices.Compact(collations); len(collations) == 1 {
		result.collation = collations[0]
	}
	return result
}

func (b *builder) typesOf(exprs ...sqlparser.Expr) []exprType {
	var types []exprType
	for _, e := range exprs {
		if _, isNull := e.(*sqlparser.NullVal); e != nil && !isNull {
			types = append(types, b.typeOf(e))
		}
	}
	return types
}

func (b *builder) typeOf(e sqlparser.Expr) exprType {
	if c := b.column(e); c != nil {
		t := c.typ
		t.nullable = t.nullable || c.source.nullable
		return t
	}
	switch n := b.resolved(e).(type) {
	case *sqlparser.Literal:
		return b.typeOfLiteral(n)
	case *sqlparser.BinaryExpr:
		return b.typeOfArithmetic(n)
	case *sqlparser.UnaryExpr:
		if n.Operator == sqlparser.UMinusOp {
			return numberType(b.typeOf(n.Expr))
		}
	case *sqlparser.CaseExpr:
		results := []sqlparser.Expr{n.Else}
		for _, when := range n.Whens {
			results = append(results, when.Val)
		}
		return commonType(b.typesOf(results...)...)
	case *sqlparser.Subquery:
		if t := b.outputType(b.subqueries[n], 0); t.isExactNumber() || t.isFloat() || t.isText() {
			return commonType(t)
		}
	case *sqlparser.FuncExpr:
		return b.typeOfFunction(n.Name.Lowered(), n.Exprs)
	case sqlparser.AggrFunc:
		return b.typeOfAggregate(n)
	default:
		return b.typeOfSpecialForm(n)
	}
	return exprType{nullable: true}
}

func (b *builder) typeOfLiteral(node *sqlparser.Literal) exprType {
	literal, _ := b.tree.Literal(node)
	switch node.Type {
	case sqlparser.DateVal:
		return exprType{class: vschema.ClassDate}
	case sqlparser.TimestampVal:
		return exprType{class: vschema.ClassDatetime}
	case sqlparser.TimeVal:
		return exprType{class: vschema.ClassTime}
	}
	return exprType{nullable: literal.Kind == lexer.Param, class: map[lexer.Kind]vschema.Class{
		lexer.Int: vschema.ClassInt, lexer.Decimal: vschema.ClassDecimal,
		lexer.Float: vschema.ClassDouble, lexer.String: vschema.ClassText,
	}[literal.Kind]}
}

func (b *builder) typeOfArithmetic(n *sqlparser.BinaryExpr) exprType {
	t := numberType(b.typeOf(n.Left), b.typeOf(n.Right))
	switch n.Operator {
	case sqlparser.PlusOp, sqlparser.MinusOp, sqlparser.MultOp, sqlparser.ModOp:
		return t
	case sqlparser.DivOp:
		if t.class != vschema.ClassDouble {
			t.class, t.hidden = vschema.ClassDecimal, true
		}
		return t
	case sqlparser.IntDivOp:
		return exprType{class: vschema.ClassInt, nullable: true}
	case sqlparser.BitAndOp, sqlparser.BitOrOp, sqlparser.ShiftLeftOp, sqlparser.ShiftRightOp:
		if t.class == vschema.ClassInt {
			return exprType{class: vschema.ClassInt, nullable: true}
		}
	default:
	}
	return exprType{nullable: true}
}

func (b *builder) typeOfAggregate(call sqlparser.AggrFunc) exprType {
	switch call.(type) {
	case *sqlparser.Count, *sqlparser.CountStar:
		return exprType{class: vschema.ClassInt}
	case *sqlparser.Sum, *sqlparser.Avg:
		t := numberType(b.typeOf(call.GetArg()), exprType{class: vschema.ClassDecimal})
		_, isAverage := call.(*sqlparser.Avg)
		t.hidden = t.hidden || isAverage && t.class == vschema.ClassDecimal
		return t
	case *sqlparser.Min, *sqlparser.Max, *sqlparser.AnyValue:
		t := b.typeOf(call.GetArg())
		if t.is(vschema.ClassEnum, vschema.ClassSet, vschema.ClassBit, vschema.ClassYear) {
			return exprType{nullable: true} // whether the result still is one depends on MySQL's plan
		}
		t.declared, t.nullable = nil, true
		return t
	}
	return exprType{nullable: true}
}
