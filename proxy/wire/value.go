package wire

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// format is what it takes to convert a value between the binary protocol and text.
type format struct {
	length   uint32
	flags    uint16
	kind     uint8
	decimals uint8
}

func formatOf(c *Column) format {
	return format{length: c.Length, flags: c.Flags, kind: c.Type, decimals: c.Decimals}
}

// numberSize is the size of a binary number of the given type, and 0 for other types.
func numberSize(kind uint8) int {
	switch kind {
	case mysql.MYSQL_TYPE_TINY:
		return 1
	case mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_YEAR:
		return 2
	case mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_FLOAT:
		return 4
	case mysql.MYSQL_TYPE_LONGLONG, mysql.MYSQL_TYPE_DOUBLE:
		return 8
	}
	return 0
}

func isFloat(kind uint8) bool {
	return kind == mysql.MYSQL_TYPE_FLOAT || kind == mysql.MYSQL_TYPE_DOUBLE
}

// isString tells whether a type has the same bytes in both protocols.
func isString(kind uint8) bool { return numberSize(kind) == 0 && !isTemporal(kind) }

// value reads one binary value, without its length.
func (d *decoder) value(kind uint8) []byte {
	if size := numberSize(kind); size > 0 {
		return d.take(uint64(size))
	}
	return d.text()
}

// appendText appends the text of a binary number or temporal value.
func (f format) appendText(dst, value []byte) []byte {
	start, bits := len(dst), littleEndian(value)
	switch {
	case isTemporal(f.kind):
		return f.appendTemporalText(dst, value)
	case isFloat(f.kind):
		dst = appendFloat(dst, floatOf(value), 8*numberSize(f.kind))
	case f.flags&mysql.UNSIGNED_FLAG != 0:
		dst = strconv.AppendUint(dst, bits, 10)
	default:
		unused := 64 - 8*len(value)
		dst = strconv.AppendInt(dst, int64(bits)<<unused>>unused, 10)
	}
	for f.flags&mysql.ZEROFILL_FLAG != 0 && len(dst)-start < int(min(f.length, math.MaxUint8)) {
		dst = slices.Insert(dst, start, '0')
	}
	return dst
}

func floatOf(value []byte) float64 {
	if len(value) == 4 {
		return float64(math.Float32frombits(uint32(littleEndian(value))))
	}
	return math.Float64frombits(littleEndian(value))
}

// appendFloat appends the shortest text that reads back as x, with an exponent where MySQL writes one.
func appendFloat(dst []byte, x float64, bits int) []byte {
	if size := math.Abs(x); size == 0 || size >= 1e-15 && size < 1e15 {
		return strconv.AppendFloat(dst, x, 'f', -1, bits)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, x, 'e', -1, bits)
	if plus := bytes.IndexByte(dst[start:], '+'); plus >= 0 {
		dst = slices.Delete(dst, start+plus, start+plus+1)
	}
	return dst
}

// appendBinary appends the binary form of a cell.
func (f format) appendBinary(dst, cell []byte) ([]byte, error) {
	size := numberSize(f.kind)
	switch {
	case isTemporal(f.kind):
		return f.appendTemporalBinary(dst, cell)
	case size == 0:
		return appendText(dst, cell), nil
	case f.kind == mysql.MYSQL_TYPE_FLOAT:
		x, err := strconv.ParseFloat(string(cell), 32)
		return appendFixed(dst, uint64(math.Float32bits(float32(x))), size), err
	case f.kind == mysql.MYSQL_TYPE_DOUBLE:
		x, err := strconv.ParseFloat(string(cell), 64)
		return appendFixed(dst, math.Float64bits(x), size), err
	case bytes.HasPrefix(cell, []byte("-")):
		n, err := strconv.ParseInt(string(cell), 10, 8*size)
		return appendFixed(dst, uint64(n), size), err
	default:
		n, err := strconv.ParseUint(string(cell), 10, 8*size)
		return appendFixed(dst, n, size), err
	}
}
