package binlog

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Selector is the expression that reads a column as the binlog gives it, on a connection in UTC
// that converts no text: ENUM, SET and BIT as numbers, and FLOAT with all its digits.
func Selector(table string, column *vschema.Column) string {
	name := table + "." + lexer.QuoteName(column.Name)
	switch {
	case IsNumbered(column):
		return "CAST(" + name + " AS UNSIGNED)"
	case column.Class == vschema.ClassFloat || column.Class == vschema.ClassDouble:
		return name + " * 1e0"
	case strings.HasSuffix(column.Type, " zerofill"):
		return name + " + 0"
	}
	return name
}

// IsNumbered reports whether a column's cells are numbers that stand for its values.
func IsNumbered(column *vschema.Column) bool {
	return column.Class == vschema.ClassEnum || column.Class == vschema.ClassSet || column.Class == vschema.ClassBit
}

// convertRows ignores the hidden columns of functional indexes, which come last.
func convertRows(schema *vschema.TableSchema, decoded [][]any) ([]wire.Row, error) {
	rows := make([]wire.Row, len(decoded))
	for i, values := range decoded {
		if len(values) < len(schema.Columns) {
			return nil, fmt.Errorf("it has %d columns, but a logged row has %d", len(schema.Columns), len(values))
		}
		rows[i] = make(wire.Row, len(schema.Columns))
		for c, column := range schema.Columns {
			var err error
			if rows[i][c], err = convert(column, values[c]); err != nil {
				return nil, err
			}
		}
	}
	return rows, nil
}

func convert(column *vschema.Column, decoded any) ([]byte, error) {
	switch value := reflect.ValueOf(decoded); {
	case decoded == nil:
		return nil, nil
	case value.CanInt():
		return integer(column, uint64(value.Int())), nil
	case value.CanUint():
		return integer(column, value.Uint()), nil
	case value.CanFloat():
		return strconv.AppendFloat(nil, value.Float(), 'e', -1, 64), nil
	}
	switch value := decoded.(type) {
	case string:
		return restore(column, append([]byte{}, value...)), nil
	case []byte:
		return restore(column, append([]byte{}, value...)), nil
	}
	return nil, fmt.Errorf("column %s is logged in part; binlog_row_value_options must stay empty", column.Name)
}

// spareBits is what an integer type leaves of 64 bits, by its first letters.
var spareBits = map[string]int{"tin": 56, "sma": 48, "med": 40, "int": 32}

// integer goes by the column, since the binlog need not say which integers have a sign.
func integer(column *vschema.Column, bits uint64) []byte {
	if column.Class != vschema.ClassInt {
		return strconv.AppendUint(nil, bits, 10)
	}
	spare := spareBits[column.Type[:3]]
	if column.Unsigned {
		return strconv.AppendUint(nil, bits<<spare>>spare, 10)
	}
	return strconv.AppendInt(nil, int64(bits<<spare)>>spare, 10)
}

// restore puts back what the binlog leaves out.
func restore(column *vschema.Column, cell []byte) []byte {
	switch {
	case column.Class == vschema.ClassJSON && len(cell) == 0:
		return []byte("null")
	case strings.HasPrefix(column.Type, "binary("):
		return append(cell, make([]byte, max(0, int(column.MaxBytes)-len(cell)))...)
	}
	return cell
}
