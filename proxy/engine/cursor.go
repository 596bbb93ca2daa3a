package engine

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// cursor is a running operator.
type cursor interface {
	columns() []wire.Column
	// next returns nil at the end. A row is valid until the next call.
	next() (wire.Row, error)
}

func drain(rows cursor, out wire.Sink) (count uint64, err error) {
	for ; ; count++ {
		row, err := rows.next()
		if row == nil {
			return count, err
		}
		if err := out.Row(row); err != nil {
			return count, err
		}
	}
}

// open starts an operator and, through it, its inputs.
func (x *execution) open(node plan.Node) (rows cursor, err error) {
	actual := x.trace.opened(node)
	switch n := node.(type) {
	case *plan.Route:
		return x.openRoute(n)
	case *plan.Finish:
		return x.openFinish(n)
	case *plan.Merge:
		rows, err = x.openMerge(n)
	case *plan.Aggregate:
		rows, err = x.openAggregate(n)
	case *plan.Limit:
		rows, err = x.openLimit(n)
	case *plan.Concat:
		rows, err = x.openConcat(n)
	case *plan.Join:
		rows, err = x.openJoin(n)
	case *plan.Project:
		rows, err = x.openProject(n)
	case *plan.NextValues:
		rows, err = x.nextValues(n)
	default:
		err = fmt.Errorf("a %T gives no rows", node)
	}
	return actual.measuring(rows), err
}

func (x *execution) openRoute(route *plan.Route) (cursor, error) {
	calls, err := x.callsFor(route)
	if err != nil {
		return nil, err
	}
	return x.openCalls(route, calls)
}

func (x *execution) openCalls(route *plan.Route, calls []call) (cursor, error) {
	streams, err := x.scatter(route, calls, x.readAccess())
	if err != nil {
		return nil, err
	}
	open := func(s *stream) (cursor, error) { return s, nil }
	return &chain[*stream]{header: streams[0].columns(), current: streams[0], rest: slices.Clone(streams[1:]), open: open}, nil
}

func (x *execution) openConcat(concat *plan.Concat) (cursor, error) {
	first, err := x.open(concat.Inputs[0])
	if err != nil {
		return nil, err
	}
	return &chain[plan.Node]{header: unionColumns(first.columns()), current: first, rest: concat.Inputs[1:], open: x.open}, nil
}

// unionColumns describes the columns of a union, which belong to no table and promise nothing of their values.
func unionColumns(first []wire.Column) []wire.Column {
	columns := slices.Clone(first)
	for i := range columns {
		c := &columns[i]
		c.Schema, c.Table, c.OrgTable, c.OrgName = "", "", "", ""
		c.Flags &= mysql.UNSIGNED_FLAG | mysql.BINARY_FLAG | mysql.BLOB_FLAG | mysql.NUM_FLAG
	}
	return columns
}

// chain passes the rows of one input after another, and opens each when its turn comes.
type chain[Input any] struct {
	header  []wire.Column
	current cursor
	rest    []Input
	open    func(Input) (cursor, error)
}

func (c *chain[Input]) columns() []wire.Column { return c.header }

func (c *chain[Input]) next() (wire.Row, error) {
	for {
		row, err := c.current.next()
		if row != nil || err != nil || len(c.rest) == 0 {
			return row, err
		}
		following, err := c.open(c.rest[0])
		if err != nil {
			return nil, err
		}
		c.current, c.rest = following, c.rest[1:]
	}
}

type limit struct {
	cursor
	x           *execution
	skip, left  uint64
	seen        uint64
	countsToEnd bool
}

func (x *execution) openLimit(node *plan.Limit) (cursor, error) {
	l := &limit{x: x, countsToEnd: node.CountsRows}
	var err error
	if l.skip, err = x.bindings.RowCount(node.Offset); err != nil {
		return nil, err
	}
	if l.left, err = x.bindings.RowCount(node.Count); err != nil {
		return nil, err
	}
	if !l.countsToEnd {
		x.rowsWanted = max(l.skip+l.left, l.left)
	}
	l.cursor, err = x.open(node.Input)
	return l, err
}

func (l *limit) next() (wire.Row, error) {
	for l.left > 0 || l.countsToEnd {
		row, err := l.cursor.next()
		if row == nil {
			if l.countsToEnd {
				l.x.session.FoundRows, l.x.countedRows = l.seen, true
			}
			return nil, err
		}
		if l.seen++; l.seen > l.skip && l.left > 0 {
			l.left--
			return row, nil
		}
	}
	return nil, nil
}

type projection struct {
	input  cursor
	cells  []int
	header []wire.Column
	row    wire.Row
}

func (x *execution) openProject(node *plan.Project) (cursor, error) {
	input, err := x.open(node.Input)
	if err != nil {
		return nil, err
	}
	p := &projection{input: input, cells: node.Cells, row: make(wire.Row, len(node.Cells))}
	for _, cell := range node.Cells {
		p.header = append(p.header, input.columns()[cell])
	}
	return p, nil
}

func (p *projection) columns() []wire.Column { return p.header }

func (p *projection) next() (wire.Row, error) {
	row, err := p.input.next()
	if row == nil {
		return nil, err
	}
	for i, cell := range p.cells {
		p.row[i] = row[cell]
	}
	return p.row, nil
}

var nextValuesColumns = []wire.Column{wire.UintColumn("nextval")}

func (x *execution) nextValues(node *plan.NextValues) (cursor, error) {
	count, err := x.bindings.RowCount(node.Count)
	if err != nil || count == 0 {
		return nil, mysql.NewDefaultError(mysql.ER_WRONG_ARGUMENTS, "NEXT VALUES")
	}
	first, err := x.ids.NextOfSequence(x.ctx, node.Sequence, count)
	if err != nil {
		return nil, err
	}
	rows := &spool{header: nextValuesColumns}
	return rows, rows.Row(wire.Row{strconv.AppendUint(nil, first, 10)})
}
