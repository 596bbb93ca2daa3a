package engine

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// ordering compares rows by sort keys, as MySQL has sorted them.
type ordering []sortKey

type sortKey struct {
	plan.SortKey
	float bool
}

func newOrdering(keys []plan.SortKey, header []wire.Column) ordering {
	order := make(ordering, len(keys))
	for i, key := range keys {
		order[i] = sortKey{key, isFloat(&header[key.Cell])}
	}
	return order
}

func isFloat(column *wire.Column) bool {
	return column.Type == mysql.MYSQL_TYPE_DOUBLE || column.Type == mysql.MYSQL_TYPE_FLOAT
}

func (o ordering) compare(a, b wire.Row) int {
	for i := range o {
		if order := o[i].compare(a, b); order != 0 {
			if o[i].Desc {
				return -order
			}
			return order
		}
	}
	return 0
}

func (k *sortKey) compare(a, b wire.Row) int {
	x, y := a[k.Cell], b[k.Cell]
	switch {
	case x == nil && y == nil:
		return 0
	case x == nil:
		return -1
	case y == nil:
		return 1
	case k.float:
		return cmp.Compare(parseFloat(x), parseFloat(y))
	case k.Numeric:
		return compareDecimals(x, y)
	case k.Pad >= 0:
		return comparePadded(x, y, a[k.Pad])
	}
	return bytes.Compare(x, y)
}

func parseFloat(text []byte) float64 {
	f, _ := strconv.ParseFloat(string(text), 64) // MySQL wrote it
	return f
}

// compareDecimals compares the texts of two integers or decimals. Their scales may differ even within a column, as under IF().
func compareDecimals(x, y []byte) int {
	x, xNegative := magnitude(x)
	y, yNegative := magnitude(y)
	xWhole, xFraction, _ := bytes.Cut(x, []byte("."))
	yWhole, yFraction, _ := bytes.Cut(y, []byte("."))
	order := len(xWhole) - len(yWhole)
	if order == 0 {
		order = bytes.Compare(xWhole, yWhole)
	}
	if order == 0 {
		order = comparePadded(xFraction, yFraction, []byte("0"))
	}
	switch {
	case xNegative && yNegative:
		return -order
	case xNegative:
		return -1
	case yNegative:
		return 1
	}
	return order
}

func magnitude(number []byte) (digits []byte, negative bool) {
	if negative = len(number) > 0 && number[0] == '-'; negative {
		number = number[1:]
		negative = len(bytes.Trim(number, "0.")) > 0
	}
	for len(number) > 0 && number[0] == '0' {
		number = number[1:]
	}
	return number, negative
}

// comparePadded compares weight strings as if the shorter went on with the weights of spaces.
func comparePadded(x, y, space []byte) int {
	common := min(len(x), len(y))
	if order := bytes.Compare(x[:common], y[:common]); order != 0 || len(space) == 0 {
		return cmp.Or(order, len(x)-len(y))
	}
	longer, sign := x[common:], 1
	if len(y) > len(x) {
		longer, sign = y[common:], -1
	}
	for i, weight := range longer {
		if order := cmp.Compare(weight, space[i%len(space)]); order != 0 {
			return sign * order
		}
	}
	return 0
}
