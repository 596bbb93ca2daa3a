package planbuilder

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/vschema"
)

// An AVG of exact numbers equals SUM / COUNT only when it is read as a decimal. Read as a double
// it has more digits than that quotient, and read as an integer it rounds a half to the even one.
type reading int

const (
	asDecimal reading = iota
	asDouble
	// asOther covers integers, and all that we are not sure of.
	asOther
)

var decimalReaders = strings.Fields("concat concat_ws format from_unixtime sec_to_time")

// noteReadings finds out how the expression around each of a block's averages reads it.
func (f *finisher) noteReadings(blk *block) {
	for _, root := range blk.expressions() {
		var around []sqlparser.SQLNode
		sqlparser.Rewrite(root, func(cursor *sqlparser.Cursor) bool {
			switch node := cursor.Node().(type) {
			case *sqlparser.Subquery:
				return false
			case *sqlparser.Avg:
				if f.typeOf(node).class == vschema.ClassDecimal {
					f.readings[node] = f.readingIn(around)
				}
			}
			around = append(around, cursor.Node())
			return true
		}, func(*sqlparser.Cursor) bool {
			around = around[:len(around)-1]
			return true
		})
	}
}

// readingIn takes the nodes around a value, outermost first.
func (b *builder) readingIn(around []sqlparser.SQLNode) reading {
	for _, node := range slices.Backward(around) {
		switch reader := node.(type) {
		case sqlparser.ValTuple:
		case *sqlparser.OverClause:
			return asDecimal
		case sqlparser.Expr:
			return b.readingBy(reader)
		}
	}
	return asDecimal
}

func (b *builder) readingBy(reader sqlparser.Expr) reading {
	t := b.typeOf(reader)
	switch n := reader.(type) {
	case *sqlparser.ComparisonExpr:
		return b.readingAmong(n.Left, n.Right)
	case *sqlparser.BetweenExpr:
		return b.readingAmong(n.Left, n.From, n.To)
	case *sqlparser.IsExpr, *sqlparser.LagLeadExpr, *sqlparser.FirstOrLastValueExpr, *sqlparser.JSONObjectExpr, *sqlparser.JSONArrayExpr:
		return asDecimal
	case *sqlparser.CastExpr, *sqlparser.ConvertExpr:
		if t.isText() {
			return asDecimal
		}
	case *sqlparser.FuncExpr:
		if slices.Contains(decimalReaders, n.Name.Lowered()) {
			return asDecimal
		}
	}
	switch {
	case t.class == vschema.ClassDecimal:
		return asDecimal
	case t.class == vschema.ClassDouble && !t.rounded:
		return asDouble
	}
	return asOther
}

// readingAmong is for values that are compared.
func (b *builder) readingAmong(operands ...sqlparser.Expr) reading {
	if numberType(b.typesOf(operands...)...).class == vschema.ClassDouble {
		return asDouble
	}
	return asDecimal
}

// groupsInTable reports whether MySQL would likely keep a block's averages in a temporary table, from which it reads them as decimals.
func groupsInTable(blk *block) bool {
	return len(blk.groupBy) > 0 && !blk.rollup && !slices.ContainsFunc(blk.aggregates, func(call sqlparser.Expr) bool {
		switch call.(type) {
		case *sqlparser.GroupConcatExpr, *sqlparser.JSONArrayAgg, *sqlparser.JSONObjectAgg:
			return true
		}
		return isDistinct(call)
	})
}
