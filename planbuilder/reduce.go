package planbuilder

import (
	"cmp"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// keyEdge says that a row whose target column holds none of the supplier
// column's values cannot affect the answer, and so need not leave its shard.
type keyEdge struct{ supplier, target *column }

// findKeyEdges collects the edges that a join's residual predicates give.
func (f *finisher) findKeyEdges(l *layout) {
	for _, p := range l.parts {
		if p.outer != nil {
			f.findKeyEdges(p.outer)
		}
	}
	for _, p := range l.residual {
		f.equalityEdges(p, l)
		if sub, negated, ok := f.existence(p.expr); ok && !negated && sub.block != nil && len(sub.block.aggregates) == 0 {
			// What the subquery demands of an outer row, this join demands too.
			for _, inner := range f.layouts[sub.block].residual {
				f.equalityEdges(inner, l)
			}
		}
		if tested, sub, negated, ok := f.membership(p.expr); ok && sub.block != nil {
			f.membershipEdges(tested, sub.block, negated, l)
		}
	}
}

func (f *finisher) equalityEdges(p *predicate, l *layout) {
	if left, right, ok := f.equated(p.expr); ok {
		f.addEdge(left, f.filtered(right, l))
		f.addEdge(right, f.filtered(left, l))
		if left.typ.comparesLike(right.typ) {
			f.index(left)
			f.index(right)
		}
	}
}

func (f *finisher) membershipEdges(tested sqlparser.Expr, sub *block, negated bool, l *layout) {
	operands, isTuple := tested.(sqlparser.ValTuple)
	if !isTuple {
		operands = sqlparser.ValTuple{tested}
	}
	if len(operands) != len(sub.items) {
		return
	}
	for i, operand := range operands {
		selected := sub.items[i].expr
		if !negated {
			f.addEdge(f.column(selected), f.filtered(f.column(operand), l))
		}
		// For NOT IN, a NULL on either side makes rows count that equal nothing.
		if !negated || !isTuple && !f.typeOf(operand).nullable && !f.typeOf(selected).nullable {
			f.addEdge(f.column(operand), f.filtered(f.filterable(sub, i), f.layouts[sub]))
		}
	}
}

// filtered returns the shipped column whose rows a filter on c in the layout's join may be applied to, or nil.
func (f *finisher) filtered(c *column, l *layout) *column {
	for _, p := range l.parts {
		switch {
		case c == nil:
		case p.route != nil:
			if p.route.sources.has(c.source) {
				return c
			}
		case p.entry.source == c.source && c.source.derived != nil && c.source.derived.block != nil && c.source.once == nil:
			inner := c.source.derived.block
			return f.filtered(f.filterable(inner, c.index), f.layouts[inner])
		}
	}
	return nil
}

// shipped returns the column of an input that has at least all of c's values, or nil.
func (f *finisher) shipped(c *column) *column {
	switch {
	case c == nil || f.bySource[c.source] != nil:
		return c
	case c.source.derived == nil || c.source.derived.block == nil || c.source.once != nil:
		return nil
	}
	return f.shipped(f.column(c.source.derived.block.items[c.index].expr))
}

func (f *finisher) addEdge(supplier, target *column) {
	supplier = f.shipped(supplier)
	if supplier != nil && target != nil && f.bySource[supplier.source] != f.bySource[target.source] && supplier.typ.comparesLike(target.typ) {
		f.filters = append(f.filters, keyEdge{supplier, target})
	}
}

// index asks for an index on a column that the final query joins by.
func (f *finisher) index(c *column) {
	const longestKey = 767
	in := f.bySource[c.source]
	if in == nil || c.typ.declared == nil || slices.Contains(in.indexed, c) {
		return
	}
	short := c.typ.is(vschema.ClassText, vschema.ClassBinary) && strings.Contains(c.typ.declared.Type, "(") && c.typ.declared.MaxBytes <= longestKey
	if short || c.typ.is(vschema.ClassInt, vschema.ClassDecimal, vschema.ClassDate, vschema.ClassDatetime) {
		in.indexed = append(in.indexed, c)
	}
}

// orderInputs runs the input with the fewest rows first, counting what the keys of earlier ones take off.
func (f *finisher) orderInputs() []*plan.Input {
	rows := map[*input]float64{}
	cost := func(in *input) float64 { return f.reducedRows(in, rows) + callCost(in.route) }
	var ordered []*input
	for left := slices.Clone(f.inputs); len(left) > 0; {
		next := slices.MinFunc(left, func(x, y *input) int { return cmp.Compare(cost(x), cost(y)) })
		rows[next] = f.reducedRows(next, rows)
		ordered, left = append(ordered, next), slices.DeleteFunc(left, func(in *input) bool { return in == next })
	}
	edges := make([][]keyEdge, len(ordered))
	for i, in := range ordered {
		edges[i] = f.edgesInto(in, ordered[:i], rows)
		for _, edge := range edges[i] {
			f.cell(f.bySource[edge.supplier.source], f.reference(edge.supplier))
		}
	}
	inputs := make([]*plan.Input, len(ordered))
	for i, in := range ordered {
		inputs[i] = f.wireInput(in, edges[i], ordered)
	}
	return inputs
}

// keptShare guesses the share of a target's rows that pass an edge.
func (f *finisher) keptShare(edge keyEdge, rows map[*input]float64) float64 {
	supplierRows, loaded := rows[f.bySource[edge.supplier.source]]
	if !loaded {
		return 1
	}
	supplied, _ := distinctValues(edge.supplier)
	wanted, known := distinctValues(edge.target)
	if !known {
		wanted = min(wanted, supplied)
	}
	return min(min(supplierRows, supplied)/max(wanted, supplied), 1)
}

func (f *finisher) reducedRows(in *input, rows map[*input]float64) float64 {
	if in.route == nil {
		return unknownRows
	}
	if in.topN {
		return 1
	}
	estimate := f.estimate(in.route)
	for _, edge := range f.filters {
		if f.bySource[edge.target.source] == in {
			estimate *= f.keptShare(edge, rows)
		}
	}
	return max(estimate, 1)
}

// edgesInto returns the best edge from earlier inputs for each of an input's columns, best first.
func (f *finisher) edgesInto(in *input, earlier []*input, rows map[*input]float64) []keyEdge {
	edges := slices.DeleteFunc(slices.Clone(f.filters), func(edge keyEdge) bool {
		return f.bySource[edge.target.source] != in || !slices.Contains(earlier, f.bySource[edge.supplier.source])
	})
	slices.SortStableFunc(edges, func(x, y keyEdge) int { return cmp.Compare(f.keptShare(x, rows), f.keptShare(y, rows)) })
	var best []keyEdge
	for _, edge := range edges {
		if !slices.ContainsFunc(best, func(other keyEdge) bool { return other.target == edge.target }) {
			best = append(best, edge)
		}
	}
	return best
}

func (f *finisher) wireInput(in *input, edges []keyEdge, ordered []*input) *plan.Input {
	node := &plan.Input{Table: in.table}
	for i, cell := range in.cells {
		node.Columns = append(node.Columns, plan.InputColumn{Name: cellName(i), Declared: cell.typ.declared})
		if !cell.aggregate && slices.Contains(in.indexed, f.column(cell.expr)) {
			node.Indexes = append(node.Indexes, []int{i})
		}
	}
	if in.system != nil {
		cells := mapped(in.cells, func(cell inputCell) int { return f.column(cell.expr).index })
		node.System = &plan.System{Table: strings.ToLower(in.system.table.ref.Name), Cells: cells, Hints: in.hints}
		return node
	}
	r := in.route.displaced()
	if len(edges) > 0 {
		r = r.byKeys(edges[0].target)
	}
	var filters []plan.KeyFilter
	var terms []plan.Template
	for i, edge := range edges {
		filter, term := f.keyFilter(edge.target, i)
		supplier := f.bySource[edge.supplier.source]
		filter.Input, filter.Cell = slices.Index(ordered, supplier), f.cell(supplier, f.reference(edge.supplier))
		filters, terms = append(filters, filter), append(terms, term)
	}
	node.Route = f.wireup(r, r.best(), f.inputQuery(in, r, terms))
	node.Route.Filters = filters
	return node
}

func (e emitter) exactCell(cell inputCell) plan.Template {
	// Around MIN or MAX of only NULLs, UNIX_TIMESTAMP can warn of a zero date.
	if call, ok := cell.expr.(sqlparser.AggrFunc); ok && cell.aggregate && cell.typ.declared != nil {
		return sql(call.AggrName()+"(%)", plan.Exactly(e.node(call.GetArg()), cell.typ.declared))
	}
	return plan.Exactly(e.node(cell.expr), cell.typ.declared)
}

func (f *finisher) inputQuery(in *input, r *route, terms []plan.Template) plan.Template {
	e := f.emitterFor(r.best())
	e.expandAliases = true
	text := e.routeQuery(r, mapped(in.cells, e.exactCell), terms...)
	switch {
	case in.grouped:
		text = text.Join(f.grouping(in, e))
	case in.topN:
		order := slices.DeleteFunc(slices.Clone(in.block.orderBy), func(k key) bool { return len(f.inspect(k.expr).sources) == 0 })
		text = text.Join(e.orderBy(in.block, mapped(order, func(k key) key { return key{expr: k.expr, desc: k.desc} })), e.shardLimit(in.block))
	}
	return text.Join(e.lock(in.block))
}

// systemHints returns the values that predicates demand of a system table's columns.
func (f *finisher) systemHints(s *source, predicates []*predicate) map[string]plan.Template {
	hints := map[string]plan.Template{}
	for _, p := range predicates {
		comparison, ok := p.expr.(*sqlparser.ComparisonExpr)
		if !ok || comparison.Operator != sqlparser.EqualOp {
			continue
		}
		if literal, ok := f.tree.Literal(comparison.Right); ok && f.column(comparison.Left) != nil && f.column(comparison.Left).source == s {
			hints[strings.ToLower(f.column(comparison.Left).name)] = plan.Template{literal.Part}
		}
	}
	return hints
}
