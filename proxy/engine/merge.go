package engine

import (
	"container/heap"
	"errors"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

var errUnsorted = errors.New("a shard sorted its rows otherwise than their values compare; is max_sort_length too small?")

// merge is a k-way merge. It holds one row for each shard.
type merge struct {
	header []wire.Column
	order  ordering
	heads  []head
	// taken says that the first head has been given out, and must advance.
	taken    bool
	distinct bool
	previous keptRow
}

type head struct {
	row    wire.Row
	stream *stream
}

func (m *merge) Len() int           { return len(m.heads) }
func (m *merge) Less(i, k int) bool { return m.order.compare(m.heads[i].row, m.heads[k].row) < 0 }
func (m *merge) Swap(i, k int)      { m.heads[i], m.heads[k] = m.heads[k], m.heads[i] }
func (m *merge) Push(any)           {}

func (m *merge) Pop() any {
	m.heads = m.heads[:len(m.heads)-1]
	return nil
}

func (x *execution) openMerge(node *plan.Merge) (cursor, error) {
	m := &merge{distinct: node.Distinct}
	var all []*stream
	for _, route := range node.Inputs {
		calls, err := x.callsFor(route)
		if err != nil {
			return nil, err
		}
		streams, err := x.scatter(route, calls, x.readAccess())
		if err != nil {
			return nil, err
		}
		all = append(all, streams...)
	}
	if m.header = all[0].columns(); len(node.Inputs) > 1 {
		m.header = unionColumns(m.header)
	}
	m.order = newOrdering(node.Keys, m.header)
	for _, s := range all {
		row, err := s.next()
		if err != nil {
			return nil, err
		}
		if row != nil {
			m.heads = append(m.heads, head{row, s})
		}
	}
	heap.Init(m)
	return m, nil
}

func (m *merge) columns() []wire.Column { return m.header }

func (m *merge) next() (wire.Row, error) {
	for {
		row, err := m.least()
		if row == nil || !m.distinct {
			return row, err
		}
		order := 1
		if m.previous.row != nil {
			order = m.order.compare(row, m.previous.row)
		}
		if order < 0 {
			return nil, errUnsorted
		}
		if order > 0 {
			m.previous.keep(row)
			return row, nil
		}
	}
}

func (m *merge) least() (wire.Row, error) {
	if m.taken && len(m.heads) > 0 {
		row, err := m.heads[0].stream.next()
		if err != nil {
			return nil, err
		}
		if m.heads[0].row = row; row == nil {
			heap.Pop(m)
		} else {
			heap.Fix(m, 0)
		}
	}
	if m.taken = true; len(m.heads) == 0 {
		return nil, nil
	}
	return m.heads[0].row, nil
}
