package planbuilder

import (
	"slices"
	"strconv"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// finisher plans the third way to answer. The final query keeps the client's
// structure, with a temporary table in place of each route, so that MySQL gives
// it the same meaning. Printing it finds the columns that each route must ship.
type finisher struct {
	*builder
	final    emitter
	layouts  map[*block]*layout
	inputs   []*input
	bySource map[*source]*input
	// replaced are the aggregates and group keys that the shards compute, in whole or in part.
	replaced map[sqlparser.Expr]plan.Template
	readings map[sqlparser.Expr]reading
	// guardedCounts and hints are the work of finish_guards.go.
	guardedCounts []sqlparser.Expr
	hints         map[*block]string
	filters       []keyEdge
	// evaluated are the mentions of CTEs that get tables of their own.
	evaluated []*source
}

// input is a route, or a table of information_schema, on its way into a temporary table.
type input struct {
	route  *route
	system *source
	block  *block
	alias  string
	table  string
	cells  []inputCell
	// grouped says that the shards group the rows by all the cells that are no aggregates.
	grouped bool
	// exactKeys are text columns for which any spelling of a group's value will do.
	exactKeys []*column
	topN      bool
	// indexed are the columns that the final query looks rows up by.
	indexed []*column
	// hints are the values that the query demands of a system table's columns.
	hints map[string]plan.Template
}

// inputCell is one column of a temporary table.
type inputCell struct {
	expr      sqlparser.Expr
	typ       exprType
	aggregate bool
}

func (b *builder) planFinish(q *query) plan.Node {
	f := &finisher{
		builder: b, layouts: map[*block]*layout{}, bySource: map[*source]*input{},
		replaced: map[sqlparser.Expr]plan.Template{}, readings: map[sqlparser.Expr]reading{}, hints: map[*block]string{},
	}
	f.final = emitter{builder: b, finisher: f}
	f.tear(q, false)
	node := &plan.Finish{Query: f.final.query(q), Keyspace: b.anyShard().Keyspace, Relaxed: true, ReadOnly: b.plan.CallsStored}
	evaluated := f.evaluatedInputs()
	node.Inputs = append(f.orderInputs(), evaluated...)
	// Stored functions are those of the default keyspace. With none, take one that the statement needs anyway.
	routed := slices.DeleteFunc(slices.Clone(node.Inputs), func(in *plan.Input) bool { return in.Route == nil })
	if len(routed) > 0 && b.Keyspace == "" {
		node.Keyspace = routed[0].Route.Keyspace
	}
	for i := range q.width() {
		t := b.outputType(q, i)
		node.NeedsBinary = node.NeedsBinary || t.rounded || t.class == vschema.ClassUnknown
		node.Origins = append(node.Origins, b.origin(q, i))
	}
	b.plan.NeedsCheck = true
	return node
}

func (b *builder) origin(q *query, index int) plan.Origin {
	if q.block == nil || q.block.wrapper {
		return plan.Origin{}
	}
	c := b.column(q.block.items[index].expr)
	switch {
	case c == nil:
		return plan.Origin{}
	case c.source.table == nil:
		return plan.Origin{Alias: c.source.name, Column: c.name}
	}
	return plan.Origin{Keyspace: c.source.keyspace, Alias: c.source.name, Table: c.source.table.ref.Name, Column: c.name}
}

// tear cuts every block of a query into routes and a remainder. If asSet, the query's duplicates do not count.
func (f *finisher) tear(q *query, asSet bool) {
	if q.block != nil && !q.block.outermost || q.set != nil && !q.first().block.isOutermost() {
		f.shipWhole(q)
	}
	if q.set != nil {
		asSet = q.set.operator == "union" || q.set.operator == "intersect" || q.set.operator == "except" || asSet && q.set.operator == "union all"
		for _, operand := range []*query{q.set.left, q.set.right} {
			if blk := operand.block; blk != nil && blk.grouped() && len(blk.orderBy) > 0 {
				f.guardSortedOperand(operand)
			}
			f.tear(operand, asSet)
		}
	}
	blk := q.block
	if blk == nil {
		return
	}
	l := f.layOut(blk.from, blk, false)
	f.layouts[blk] = l
	first := len(f.inputs)
	f.addInputs(l, blk)
	own := f.inputs[first:len(f.inputs):len(f.inputs)]
	f.tearRemainder(l)
	for _, e := range blk.expressions() {
		f.tearSubqueries(e)
	}
	f.findKeyEdges(l)
	if !q.volatile && !blk.tangled && !blk.keepsRows {
		f.shrink(blk, own, asSet)
	}
	if len(q.sources) > 0 {
		f.guardCorrelated(blk)
	}
}

func (blk *block) isOutermost() bool { return blk != nil && blk.outermost }

// shipWhole wraps q, which makes it one route, where the shards can run all of it and that leaves fewer rows.
func (f *finisher) shipWhole(q *query) {
	blk := q.block
	// In a derived table, MySQL gets NULLs wrong under EXCEPT, and drops the total of a ROLLUP over one row.
	if q.subtracts() || slices.ContainsFunc(q.arms(), func(arm *block) bool { return arm.rollup }) {
		return
	}
	if len(q.sources) > 0 || q.volatile || blk != nil && (blk.wrapper || blk.keepsRows || !blk.grouped() && blk.limit == nil && blk.having == nil) {
		return
	}
	if r := f.whole(q); r == nil || r.options[0].Keyspace == nil {
		return
	}
	for i := range q.width() {
		if !f.outputType(q, i).shippable() {
			return
		}
	}
	f.wrap(q)
}

// wrap turns q into "select * from (q)", under the same column names.
func (f *finisher) wrap(q *query) {
	var aliases []string
	outermost := false
	if first := q.first().block; first != nil {
		aliases = mapped(first.items, func(it *item) string { return it.alias })
		outermost, first.outermost = first.outermost, false
	}
	inner := *q
	wrapper := f.around(&inner)
	for i, alias := range aliases {
		wrapper.items[i].alias = alias
	}
	q.block, q.set, wrapper.outermost = wrapper, nil, outermost
}

func (f *finisher) addInputs(l *layout, blk *block) {
	for _, p := range l.parts {
		in := &input{route: p.route, block: blk, table: vschema.InternalPrefix + "input_" + strconv.Itoa(len(f.inputs)+1)}
		var sources sourceSet
		switch {
		case p.route != nil:
			sources = p.route.sources
		case p.outer != nil:
			f.addInputs(p.outer, blk)
			continue
		case p.entry.source.table.isSystem():
			in.system, sources = p.entry.source, sourceSet{p.entry.source}
			in.hints = f.systemHints(in.system, l.residual)
		default:
			continue
		}
		in.alias = sources[0].alias
		f.inputs = append(f.inputs, in)
		for _, s := range sources {
			f.bySource[s] = in
		}
	}
}

// tearRemainder tears the queries that stay in the final query: derived tables and the subqueries of residual predicates.
func (f *finisher) tearRemainder(l *layout) {
	for _, p := range l.parts {
		switch {
		case p.route != nil:
		case p.outer != nil:
			f.tearRemainder(p.outer)
			f.guardOuterCondition(p.outer)
		case p.entry.source.once != nil:
			f.evaluateOnce(p.entry.source)
		case p.entry.source.derived != nil:
			f.tear(p.entry.source.derived, false)
			f.guardNullable(p.entry.source)
		case p.entry.source.jsonTable != nil:
			f.tearSubqueries(p.entry.source.jsonTable.Expr)
		}
	}
	for _, p := range l.residual {
		f.tearSubqueries(p.expr)
	}
}

// evaluateOnce gives each mention of a CTE a table: the first its result, and the others a copy of that.
func (f *finisher) evaluateOnce(s *source) {
	if !slices.ContainsFunc(f.evaluated, func(other *source) bool { return other.once == s.once }) {
		f.tear(s.derived, false)
	}
	f.evaluated = append(f.evaluated, s)
}

func (f *finisher) evaluatedTable(s *source) string {
	return vschema.InternalPrefix + "cte_" + strconv.Itoa(slices.Index(f.evaluated, s)+1)
}

func (f *finisher) evaluatedInputs() []*plan.Input {
	return mapped(f.evaluated, func(s *source) *plan.Input {
		first := f.evaluated[slices.IndexFunc(f.evaluated, func(other *source) bool { return other.once == s.once })]
		from := name(f.evaluatedTable(first))
		if first == s {
			from = f.final.source(s)
		}
		return &plan.Input{Table: f.evaluatedTable(s), Select: sql("select * from %", from)}
	})
}

func (f *finisher) tearSubqueries(node sqlparser.SQLNode) {
	asSet := map[sqlparser.Expr]bool{}
	walk(node, func(n sqlparser.SQLNode) bool {
		switch e := n.(type) {
		case *sqlparser.ExistsExpr:
			asSet[e.Subquery] = true
			f.dropItems(f.subqueries[e.Subquery])
		case *sqlparser.ComparisonExpr:
			if sub, ok := e.Right.(*sqlparser.Subquery); ok {
				asSet[sub] = e.Modifier != sqlparser.Missing || e.Operator == sqlparser.InOp || e.Operator == sqlparser.NotInOp
			}
		case *sqlparser.Subquery:
			f.tear(f.subqueries[e], asSet[e])
			f.guardSubquery(f.subqueries[e])
		}
		return true
	})
}

// dropItems spares EXISTS (SELECT * ...) from shipping columns that no one reads.
func (f *finisher) dropItems(q *query) {
	blk := q.block
	if blk == nil {
		return
	}
	if blk.limit != nil && blk.limit.Offset != nil {
		blk.keepsRows = true // there MySQL counts the rows before DISTINCT and GROUP BY
		if set := blk.wrappedSet(); set != nil {
			for _, arm := range set.arms() {
				arm.keepsRows = true
			}
		}
	}
	if !blk.grouped() && blk.having == nil && len(blk.windowed) == 0 && blk.limit == nil && !q.volatile {
		blk.items, blk.orderBy = []*item{{expr: sqlparser.NewIntLiteral("1")}}, nil
	}
}
