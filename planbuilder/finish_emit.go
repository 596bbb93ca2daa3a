package planbuilder

import (
	"slices"
	"strconv"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// cell returns the place of an expression among the input's cells, adding it if need be.
func (f *finisher) cell(in *input, e sqlparser.Expr) int {
	c := f.column(e)
	index := slices.IndexFunc(in.cells, func(cell inputCell) bool { return c != nil && f.column(cell.expr) == c })
	if index < 0 {
		index, in.cells = len(in.cells), append(in.cells, inputCell{expr: e, typ: f.typeOf(e)})
	}
	return index
}

func cellName(index int) string { return "_" + strconv.Itoa(index+1) }

func (in *input) cellText(index int) plan.Template { return sql("%."+cellName(index), name(in.alias)) }

// substitute returns what stands for a node in the final query, or nil if that is the node itself.
func (f *finisher) substitute(node sqlparser.SQLNode) plan.Template {
	switch n := node.(type) {
	case sqlparser.ValTuple:
	case *sqlparser.ColName:
		if c := f.columns[n]; c != nil && f.bySource[c.source] != nil {
			return f.bySource[c.source].cellText(f.cell(f.bySource[c.source], n))
		}
	case *sqlparser.MatchExpr: // needs the table's own index
		if in := f.bySource[f.column(n.Columns[0]).source]; in != nil && in.route != nil && in.route.sources.covers(f.inspect(n).sources) {
			return in.cellText(f.cell(in, n))
		}
	case *sqlparser.Count:
		if slices.Contains(f.guardedCounts, sqlparser.Expr(n)) {
			return f.guardedCount(n)
		}
		return f.replaced[n]
	case sqlparser.Expr:
		return f.replaced[n]
	}
	return nil
}

func (f *finisher) fromWhere(blk *block) plan.Template {
	l := f.layouts[blk]
	if len(l.parts) == 0 {
		return listed(" from dual where ", " and ", f.terms(l))
	}
	return sql(" from %", f.tables(l)).Join(listed(" where ", " and ", f.terms(l)))
}

func (f *finisher) terms(l *layout) []plan.Template {
	// Implied equalities stay, as they give MySQL joins to hash or look up by.
	return f.final.terms(slices.DeleteFunc(slices.Clone(l.residual), func(p *predicate) bool {
		_, _, isEquality := f.equated(p.expr)
		return p.implied && !isEquality
	}))
}

func (f *finisher) tables(l *layout) plan.Template {
	var text plan.Template
	for _, p := range l.parts {
		switch in := f.inputOfPart(p); {
		case in != nil:
			text = innerJoin(text, sql("% as %", name(in.table), name(in.alias)))
		case p.outer != nil:
			text = leftJoin(text, f.tables(p.outer), len(p.outer.parts), f.terms(p.outer))
		case p.entry.source.once != nil:
			text = innerJoin(text, sql("% as %", name(f.evaluatedTable(p.entry.source)), name(p.entry.source.alias)))
		default:
			text = innerJoin(text, f.final.source(p.entry.source))
		}
	}
	return text
}

func (f *finisher) inputOfPart(p *part) *input {
	if p.route != nil {
		return f.bySource[p.route.sources[0]]
	}
	return f.bySource[p.entry.source]
}
