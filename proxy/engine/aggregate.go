package engine

import (
	"bytes"
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/mysql/decimal"
	"vitess.io/vitess/go/mysql/format"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// aggregate combines adjacent rows of one group. It holds one group at a time.
type aggregate struct {
	cursor
	functions []plan.Function
	order     ordering
	group     keptRow
	// ahead is the first row of the next group.
	ahead wire.Row
}

func (x *execution) openAggregate(node *plan.Aggregate) (cursor, error) {
	input, err := x.open(node.Input)
	if err != nil {
		return nil, err
	}
	a := &aggregate{cursor: input, functions: node.Functions, order: newOrdering(node.Keys, input.columns())}
	a.ahead, err = input.next()
	return a, err
}

func (a *aggregate) next() (wire.Row, error) {
	if a.ahead == nil {
		return nil, nil
	}
	a.group.keep(a.ahead)
	for combined := false; ; combined = true {
		var err error
		if a.ahead, err = a.cursor.next(); err != nil {
			return nil, err
		}
		order := 1
		if a.ahead != nil {
			order = a.order.compare(a.ahead, a.group.row)
		}
		switch {
		case order < 0:
			return nil, errUnsorted
		case order > 0 && combined:
			return a.group.row, a.average()
		case order > 0:
			return a.group.row, nil
		}
		if err := a.combine(a.ahead); err != nil {
			return nil, err
		}
	}
}

func (a *aggregate) combine(partial wire.Row) error {
	for _, f := range a.functions {
		var err error
		switch f.Op {
		case plan.Add:
			err = a.add(f.Cell, partial)
		case plan.Average:
			if err = a.add(f.Sum, partial); err == nil {
				err = a.add(f.Count, partial)
			}
		case plan.Least:
			a.takeIfLeast(f, partial)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregate) add(cell int, partial wire.Row) error {
	sum, term := &a.group.row[cell], partial[cell]
	switch column := &a.columns()[cell]; {
	case term == nil:
	case *sum == nil:
		*sum = bytes.Clone(term)
	case isFloat(column):
		total := parseFloat(*sum) + parseFloat(term)
		if math.IsInf(total, 0) {
			return mysql.NewDefaultError(mysql.ER_DATA_OUT_OF_RANGE, "DOUBLE", column.Name)
		}
		*sum = format.FormatFloat(total)
	default:
		x, y, err := decimals(*sum, term)
		if err != nil {
			return err
		}
		*sum = x.Add(y).FormatMySQL(int32(column.Decimals))
	}
	return nil
}

func decimals(first, second []byte) (x, y decimal.Decimal, err error) {
	if x, err = decimal.NewFromMySQL(first); err == nil {
		y, err = decimal.NewFromMySQL(second)
	}
	return x, y, err
}

func (a *aggregate) takeIfLeast(f plan.Function, partial wire.Row) {
	group := a.group.row
	if partial[f.Cell] == nil || group[f.Cell] != nil && newOrdering([]plan.SortKey{f.Order}, a.columns()).compare(partial, group) >= 0 {
		return
	}
	for _, cell := range [...]int{f.Cell, f.Order.Cell, f.Order.Pad} {
		if cell >= 0 {
			group[cell] = bytes.Clone(partial[cell])
		}
	}
}

// average divides as MySQL does, to the scale that the shards gave their own averages.
func (a *aggregate) average() error {
	group, header := a.group.row, a.columns()
	for _, f := range a.functions {
		switch {
		case f.Op != plan.Average || group[f.Sum] == nil:
		case isFloat(&header[f.Cell]):
			group[f.Cell] = format.FormatFloat(parseFloat(group[f.Sum]) / parseFloat(group[f.Count]))
		default:
			sum, count, err := decimals(group[f.Sum], group[f.Count])
			if err != nil {
				return err
			}
			scale := int32(header[f.Cell].Decimals)
			group[f.Cell] = sum.Div(count, scale-int32(header[f.Sum].Decimals)).FormatMySQL(scale)
		}
	}
	return nil
}
