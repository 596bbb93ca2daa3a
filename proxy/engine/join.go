package engine

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

const (
	// Under a small LIMIT the first batch of a join is small too. Each next one is larger, up to keyBatch.
	smallestJoinBatch = 64
	joinBatchGrowth   = 4
	joinBatchBytes    = 4 << 20
)

// join holds one batch of left rows, and the right rows that match them.
type join struct {
	x      *execution
	node   *plan.Join
	left   cursor
	header []wire.Column

	batchSize int
	leftEnded bool
	arena     rowArena
	batch     []wire.Row
	matches   map[string][]wire.Row
	charged   int64

	// pending are the right rows that the current left row has yet to be joined with.
	current wire.Row
	pending []wire.Row
	key     []byte
	row     wire.Row
}

func (x *execution) openJoin(node *plan.Join) (cursor, error) {
	j := &join{x: x, node: node, batchSize: keyBatch}
	if x.rowsWanted > 0 {
		j.batchSize = int(max(min(x.rowsWanted, keyBatch), smallestJoinBatch))
	}
	var err error
	if j.left, err = x.open(node.Left); err != nil {
		return nil, err
	}
	return j, j.fill()
}

func (j *join) columns() []wire.Column { return j.header }

func (j *join) next() (wire.Row, error) {
	for len(j.pending) == 0 {
		if len(j.batch) == 0 {
			if j.leftEnded {
				return nil, nil
			}
			if err := j.fill(); err != nil {
				return nil, err
			}
			continue
		}
		j.current, j.batch = j.batch[0], j.batch[1:]
		matches := j.matches[string(j.keyOf(j.current, j.node.LeftKeys))]
		switch kind := j.node.Kind; {
		case kind == plan.SemiJoin && len(matches) > 0, kind == plan.AntiJoin && len(matches) == 0:
			return j.current, nil
		case kind == plan.LeftJoin && len(matches) == 0:
			return j.joined(make(wire.Row, len(j.header)-len(j.current))), nil
		case kind == plan.InnerJoin, kind == plan.LeftJoin:
			j.pending = matches
		}
	}
	right := j.pending[0]
	j.pending = j.pending[1:]
	return j.joined(right), nil
}

func (j *join) joined(right wire.Row) wire.Row {
	j.row = append(append(j.row[:0], j.current...), right...)
	return j.row
}

// keyOf spells a row's integer keys so that equal ones are the same. It is empty if one is NULL.
func (j *join) keyOf(row wire.Row, cells []int) []byte {
	j.key = j.key[:0]
	for _, cell := range cells {
		if row[cell] == nil {
			return nil
		}
		digits, negative := magnitude(row[cell])
		if negative {
			j.key = append(j.key, '-')
		}
		j.key = append(append(j.key, digits...), ',')
	}
	return j.key
}

// fill reads the next batch of left rows and fetches their matches.
func (j *join) fill() error {
	j.x.refund(j.charged)
	j.arena, j.charged = rowArena{}, 0
	keys := newKeySet(j.left.columns()[j.node.LeftKeys[0]])
	for len(j.batch) < j.batchSize && j.charged < joinBatchBytes {
		row, err := j.left.next()
		if j.leftEnded = row == nil; j.leftEnded {
			if err != nil {
				return err
			}
			break
		}
		if row, err = j.keep(row); err != nil {
			return err
		}
		j.batch = append(j.batch, row)
		keys.add(row[j.node.LeftKeys[0]])
	}
	j.batchSize, j.matches = min(j.batchSize*joinBatchGrowth, keyBatch), make(map[string][]wire.Row, len(j.batch))
	if len(j.batch) == 0 && j.header != nil {
		return nil
	}
	return j.x.fetchByKeys(j.node.Right, []*keySet{keys}, j)
}

func (j *join) keep(row wire.Row) (wire.Row, error) {
	size := rowSize(row)
	j.charged += int64(size)
	return j.arena.keep(row), j.x.charge(size)
}

// Columns takes the right side's header.
func (j *join) Columns(right []wire.Column) error {
	j.header = j.left.columns()
	if j.node.Kind == plan.SemiJoin || j.node.Kind == plan.AntiJoin {
		return nil
	}
	j.header = slices.Concat(j.header, right)
	for i := len(j.header) - len(right); i < len(j.header) && j.node.Kind == plan.LeftJoin; i++ {
		j.header[i].Flags &^= mysql.NOT_NULL_FLAG
	}
	return nil
}

// Row takes a row of the right side.
func (j *join) Row(right wire.Row) error {
	key := j.keyOf(right, j.node.RightKeys)
	if len(key) == 0 {
		return nil
	}
	kept, err := j.keep(right)
	j.matches[string(key)] = append(j.matches[string(key)], kept)
	return err
}
