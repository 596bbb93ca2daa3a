package engine

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/mysql/collations/colldata"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// The cells here are raw: text is in its column's own character set, which the column's definition names.

func isInteger(column *wire.Column) bool {
	switch column.Type {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG:
		return true
	}
	return false
}

func isTemporal(column *wire.Column) bool {
	switch column.Type {
	case mysql.MYSQL_TYPE_DATE, mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP, mysql.MYSQL_TYPE_TIME:
		return true
	}
	return false
}

func isExactNumber(column *wire.Column) bool {
	return isInteger(column) || column.Type == mysql.MYSQL_TYPE_NEWDECIMAL || column.Type == mysql.MYSQL_TYPE_YEAR
}

func isText(column *wire.Column) bool {
	return column.Collation != wire.BinaryCollation && !isExactNumber(column) && !isFloat(column) && !isTemporal(column)
}

func charsetOf(column *wire.Column) string {
	return collations.MySQL8().LookupCharsetName(collations.ID(column.Collation))
}

// appendLiteral appends SQL with a cell's value, which reads the same under every sql_mode and character set.
func appendLiteral(dst []byte, column *wire.Column, cell []byte) []byte {
	switch {
	case cell == nil:
		return append(dst, "NULL"...)
	case isExactNumber(column):
		return append(dst, cell...)
	case isFloat(column):
		if dst = append(dst, cell...); bytes.IndexByte(cell, 'e') < 0 {
			dst = append(dst, "e0"...)
		}
		return dst
	case isTemporal(column):
		return lexer.AppendString(dst, cell, 0)
	case column.Type == mysql.MYSQL_TYPE_JSON:
		return append(appendText(append(dst, "cast("...), "utf8mb4", cell), " as json)"...)
	}
	return appendText(dst, charsetOf(column), cell)
}

func appendText(dst []byte, charset string, text []byte) []byte {
	dst = append(append(dst, '_'), charset...)
	if bytes.IndexByte(text, '\\') >= 0 {
		return append(hex.AppendEncode(append(dst, " x'"...), text), '\'')
	}
	return lexer.AppendString(dst, text, 0)
}

// appendStored is appendLiteral for a cell that plan.Exactly selected, to be stored under exactSettings.
func appendStored(dst []byte, declared *vschema.Column, column *wire.Column, cell []byte) []byte {
	if declared == nil || declared.Class != vschema.ClassTimestamp || cell == nil || isTemporal(column) {
		return appendLiteral(dst, column, cell)
	}
	whole, _, _ := bytes.Cut(cell, []byte("."))
	seconds, _ := strconv.ParseInt(string(whole), 10, 64) // MySQL wrote it
	if seconds == 0 {
		return append(dst, '0')
	}
	dst = time.Unix(seconds, 0).UTC().AppendFormat(append(dst, '\''), time.DateTime)
	return append(append(dst, cell[len(whole):]...), '\'')
}

func valueOfCell(column *wire.Column, cell []byte) vschema.Value {
	value := vschema.Value{Kind: vschema.Binary, Bytes: cell}
	switch {
	case isInteger(column):
		value.Kind = vschema.Int
	case isExactNumber(column):
		value.Kind = vschema.Decimal
	case isTemporal(column):
		value.Kind = vschema.String
	case isText(column):
		value.Kind, value.Charset = vschema.String, charsetOf(column)
	}
	return value
}

// collationHash returns a hash that texts share if the collation calls them equal, or nil for an unknown collation.
func collationHash(id uint16) func([]byte) uint64 {
	collation := colldata.Lookup(collations.ID(id))
	if collation == nil {
		return nil
	}
	space := collation.WeightString(nil, []byte(" "), 0)
	var weights []byte
	return func(text []byte) uint64 {
		weights = collation.WeightString(weights[:0], text, 0)
		for len(space) > 0 && bytes.HasSuffix(weights, space) {
			weights = weights[:len(weights)-len(space)]
		}
		return xxhash.Sum64(weights)
	}
}
