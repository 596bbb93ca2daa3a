package planbuilder

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// joinInput is one route of a join that the proxy runs.
type joinInput struct {
	route *route
	block *block
	kind  plan.JoinKind
	// on are the integer equalities that it may be joined by.
	on    []equality
	keys  []equality
	cells []joinCell
	// offset is the place of its first cell in the joined row.
	offset int
}

// equality equates a column of earlier inputs with one of the input that it belongs to.
type equality struct{ left, right *column }

// joinCell is a select item, or a column that a join needs.
type joinCell struct {
	item   *item
	column *column
}

func (in *joinInput) cellOf(c *column) int {
	index := slices.IndexFunc(in.cells, func(cell joinCell) bool { return cell.column == c })
	if index < 0 {
		index, in.cells = len(in.cells), append(in.cells, joinCell{column: c})
	}
	return index
}

// planJoin plans a block that only joins routes on integer keys, and whose
// items each come from one route. It returns nil for any other query.
func (b *builder) planJoin(q *query) plan.Node {
	blk := q.block
	if blk == nil || blk.grouped() || blk.distinct || blk.having != nil || len(blk.windowed) > 0 || q.volatile {
		return nil
	}
	inputs := b.orderJoin(blk, b.joinInputs(blk))
	if len(inputs) < 2 || b.startsBadly(inputs) {
		return nil
	}
	itemInputs, itemCells := make([]*joinInput, len(blk.items)), make([]int, len(blk.items))
	for i, it := range blk.items {
		if itemInputs[i] = b.inputFor(it.expr, inputs); itemInputs[i] == nil {
			return nil
		}
		itemCells[i] = len(itemInputs[i].cells)
		itemInputs[i].cells = append(itemInputs[i].cells, joinCell{it, b.column(it.expr)})
	}
	for _, in := range inputs {
		for _, k := range in.keys {
			inputOf(k.left, inputs).cellOf(k.left)
			in.cellOf(k.right)
		}
	}
	node, width := b.firstOfJoin(blk, inputs[0])
	if node == nil {
		return nil
	}
	for _, in := range inputs[1:] {
		node, in.offset = b.joinedWith(node, in, inputs), width
		if in.kind == plan.InnerJoin || in.kind == plan.LeftJoin {
			width += len(in.cells)
		}
	}
	for i, in := range itemInputs {
		itemCells[i] += in.offset
	}
	return &plan.Project{Input: b.limited(node, blk), Cells: itemCells}
}

// startsBadly reports whether the join would read its first input whole, although the keys of a later one would spare it most rows.
func (b *builder) startsBadly(inputs []*joinInput) bool {
	first := inputs[0].route
	return slices.ContainsFunc(inputs[1:], func(in *joinInput) bool {
		rows := b.estimate(in.route)
		selective := rows <= max(equalShare*tableRows(in.route), 1) && len(in.route.where) > 0
		return (in.kind == plan.InnerJoin || in.kind == plan.SemiJoin) && selective && rows+callCost(in.route) < b.estimate(first)+callCost(first)
	})
}

func inputOf(c *column, inputs []*joinInput) *joinInput {
	for _, in := range inputs {
		if in.route.sources.has(c.source) {
			return in
		}
	}
	return nil
}

// inputFor returns the input that can compute an item. Beyond an outer join
// only a bare column will do: an expression need not be NULL when its columns are.
func (b *builder) inputFor(e sqlparser.Expr, inputs []*joinInput) *joinInput {
	t := b.inspect(e)
	for i, in := range inputs {
		// Later inputs are read as text, which must carry the value and give it its type.
		exact := i == 0 || b.typeOf(e).class != vschema.ClassUnknown && !b.typeOf(e).rounded
		if in.route.sources.covers(t.sources) && t.plain() && exact && (in.kind == plan.InnerJoin || b.column(e) != nil) {
			return in
		}
	}
	return nil
}

func (e emitter) joinCells(in *joinInput) []plan.Template {
	return mapped(in.cells, func(cell joinCell) plan.Template {
		if cell.item != nil {
			return e.item(cell.item, true)
		}
		return e.node(e.reference(cell.column))
	})
}

func (b *builder) firstOfJoin(blk *block, in *joinInput) (node plan.Node, width int) {
	r := in.route.displaced()
	s := &sorter{emitter: b.emitterFor(r.best()), visible: len(in.cells)}
	s.expandAliases = true
	for _, k := range blk.orderBy {
		if !s.sortBy(key{expr: k.expr, desc: k.desc}) {
			return nil, 0
		}
	}
	text := s.routeQuery(r, append(s.joinCells(in), s.hidden...)).Join(orderClause(blk, s.orderBy))
	if b.keepsEveryRow(blk, in.route) {
		text = text.Join(s.shardLimit(blk))
	}
	route := b.wireup(r, r.best(), text.Join(s.lock(blk)))
	if len(s.keys) == 0 {
		return route, len(in.cells)
	}
	return &plan.Merge{Inputs: []*plan.Route{route}, Keys: s.keys}, len(in.cells) + len(s.hidden)
}

// keepsEveryRow reports whether each row of r gives at least one row of the block's FROM and WHERE.
func (b *builder) keepsEveryRow(blk *block, r *route) bool {
	l := b.layOut(blk.from, blk, false)
	return !l.hasResidual() && l.parts[0].route != nil && l.parts[0].route.sources.covers(r.sources) &&
		!slices.ContainsFunc(l.parts[1:], func(p *part) bool { return p.outer == nil })
}

func (b *builder) joinedWith(left plan.Node, in *joinInput, inputs []*joinInput) plan.Node {
	node := &plan.Join{Kind: in.kind, Left: left}
	for _, k := range in.keys {
		from := inputOf(k.left, inputs)
		node.LeftKeys = append(node.LeftKeys, from.offset+from.cellOf(k.left))
		node.RightKeys = append(node.RightKeys, in.cellOf(k.right))
	}
	r := in.route.displaced().byKeys(in.keys[0].right)
	e := b.emitterFor(r.best())
	filter, term := b.keyFilter(in.keys[0].right, 0)
	cells := e.joinCells(in)
	if in.kind == plan.SemiJoin || in.kind == plan.AntiJoin {
		cells[0] = sql("distinct %", cells[0])
	}
	node.Right = b.wireup(r, r.best(), e.routeQuery(r, cells, term).Join(e.lock(in.block)))
	node.Right.Filters = []plan.KeyFilter{filter}
	return node
}

// keyFilter returns the filter on a column, and the term that stands for it in a route's query.
func (b *builder) keyFilter(c *column, index int) (plan.KeyFilter, plan.Template) {
	text := emitter{builder: b}.node(b.reference(c))[0].Text
	return plan.KeyFilter{Column: text}, plan.Template{{Kind: plan.FillPart, Index: index, Text: text + " in (keys)"}}
}
