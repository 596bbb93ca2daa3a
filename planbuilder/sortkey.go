package planbuilder

import (
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// longestGroupedText is MySQL's max_sort_length. Shards sort by no more than
// that, so equal values that are longer need not arrive side by side.
const longestGroupedText = 1024

// sorter has the shards send each sort key in a form that compares as a number
// or bytewise, so that the proxy needs to know nothing of collations or ENUMs.
type sorter struct {
	emitter
	// visible counts the cells before the hidden ones.
	visible int
	hidden  []plan.Template
	// grouped queries need their hidden cells excused from ONLY_FULL_GROUP_BY.
	grouped bool
	// distinct queries need hidden cells that are equal wherever the items are.
	distinct bool

	keys    []plan.SortKey
	orderBy []plan.Template
}

func (s *sorter) addCell(text plan.Template) int {
	s.hidden = append(s.hidden, text)
	return s.visible + len(s.hidden) - 1
}

// sortBy adds a key, and reports false if the proxy cannot compare its values.
func (s *sorter) sortBy(k key) bool {
	t := s.inspect(k.expr)
	if len(t.sources) == 0 && !t.volatile && !containsCall(k.expr) {
		return true // a constant
	}
	if t.volatile && !s.typeOf(k.expr).is(vschema.ClassInt, vschema.ClassDecimal, vschema.ClassDouble) {
		return false
	}
	sortKey, ok := s.comparable(k, s.typeOf(k.expr))
	s.keys = append(s.keys, sortKey)
	if t.volatile {
		k.position = sortKey.Cell + 1 // sort by the very value that is sent
	}
	s.orderBy = append(s.orderBy, s.key(k))
	return ok
}

// groupBy is sortBy for a key whose equal values must arrive side by side.
func (s *sorter) groupBy(k key) bool {
	if t := s.typeOf(k.expr); t.is(vschema.ClassText, vschema.ClassBinary) && len(s.inspect(k.expr).sources) > 0 &&
		(t.declared == nil || t.declared.MaxBytes > longestGroupedText) {
		return false
	}
	// Grouping and sorting by a BIT column at once, MySQL returns it as a number.
	return !s.inspect(k.expr).volatile && s.typeOf(k.expr).class != vschema.ClassBit && s.sortBy(k)
}

func (s *sorter) comparable(k key, t exprType) (plan.SortKey, bool) {
	value := s.expanded(k.expr)
	sortKey := plan.SortKey{Desc: k.desc, Pad: -1, Numeric: true}
	form := "%"
	switch t.class {
	case vschema.ClassInt, vschema.ClassDecimal, vschema.ClassYear, vschema.ClassFloat, vschema.ClassDouble:
		if t.rounded {
			form = "(%) + 0e0"
		}
	case vschema.ClassEnum, vschema.ClassSet, vschema.ClassBit:
		form = "cast(% as unsigned)"
	case vschema.ClassTime:
		form = "(%) + 0"
	case vschema.ClassTimestamp:
		form = "unix_timestamp(%)" // local times repeat when clocks go back
	case vschema.ClassDate, vschema.ClassDatetime, vschema.ClassBinary:
		sortKey.Numeric = false
	case vschema.ClassText:
		form, sortKey.Numeric = "weight_string(%)", false
		if pad := padWeight(t, value); pad != nil {
			if sortKey.Pad = s.addCell(s.excused(pad)); s.distinct {
				form, value = "trim(trailing %)", sql("% from weight_string(%)", pad, value)
			}
		}
	default:
		return sortKey, false
	}
	if sortKey.Cell = k.position - 1; k.position == 0 || form != "%" {
		sortKey.Cell = s.addCell(s.excused(sql(form, value)))
	}
	return sortKey, true
}

func (s *sorter) excused(cell plan.Template) plan.Template {
	if s.grouped {
		return sql("any_value(%)", cell)
	}
	return cell
}

// padWeight gives the weight of a space where the collation ignores trailing ones.
func padWeight(t exprType, value plan.Template) plan.Template {
	switch {
	case t.collation == "":
		empty := sql("left(%, 0)", value)
		space := sql("concat(%, ' ')", empty)
		return sql("if(% = %, weight_string(%), '')", space, empty, space)
	case slices.ContainsFunc([]string{"_0900_", "_nopad_"}, func(mark string) bool { return strings.Contains(t.collation, mark) }):
		return nil
	}
	charset, _, _ := strings.Cut(t.collation, "_")
	return plan.Text("weight_string(convert(' ' using " + charset + ") collate " + t.collation + ")")
}
