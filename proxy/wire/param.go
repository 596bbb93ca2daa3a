package wire

import (
	"bytes"
	"math"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Param is one bound value, as it came.
type Param struct {
	data       []byte // nil is NULL
	kind, flag uint8
}

// IntParam binds a signed integer.
func IntParam(n int64) Param {
	return Param{kind: mysql.MYSQL_TYPE_LONGLONG, data: appendFixed(nil, uint64(n), 8)}
}

// UintParam binds an unsigned integer.
func UintParam(n uint64) Param {
	return Param{kind: mysql.MYSQL_TYPE_LONGLONG, flag: mysql.PARAM_UNSIGNED, data: appendFixed(nil, n, 8)}
}

// StringParam binds text in the client's character set; nil binds NULL.
func StringParam(text []byte) Param { return Param{kind: mysql.MYSQL_TYPE_VAR_STRING, data: text} }

// BinaryParam binds a byte string.
func BinaryParam(data []byte) Param { return Param{kind: mysql.MYSQL_TYPE_BLOB, data: data} }

// DecimalParam binds an exact number, given as text.
func DecimalParam(digits []byte) Param { return Param{kind: mysql.MYSQL_TYPE_NEWDECIMAL, data: digits} }

// DoubleParam binds a floating-point number.
func DoubleParam(x float64) Param {
	return Param{kind: mysql.MYSQL_TYPE_DOUBLE, data: appendFixed(nil, math.Float64bits(x), 8)}
}

// Clone returns a copy that outlives the packet that p came in.
func (p Param) Clone() Param {
	p.data = bytes.Clone(p.data)
	return p
}

// Size is the number of bytes of the value.
func (p Param) Size() int { return len(p.data) }

// AppendType appends the two bytes that state p's type in the protocol.
func (p Param) AppendType(dst []byte) []byte { return append(dst, p.kind, p.flag) }

// Value gives the value for routing. Numbers and temporal values are appended to buf as text.
func (p Param) Value(buf []byte) vschema.Value {
	kind := p.valueKind()
	if kind == vschema.Null || isString(p.kind) {
		return vschema.Value{Kind: kind, Bytes: p.data}
	}
	return vschema.Value{Kind: kind, Bytes: p.appendText(buf)[len(buf):]}
}

func (p Param) valueKind() vschema.ValueKind {
	switch {
	case p.data == nil:
		return vschema.Null
	case isFloat(p.kind):
		return vschema.Float
	case numberSize(p.kind) > 0:
		return vschema.Int
	case p.kind >= mysql.MYSQL_TYPE_TINY_BLOB && p.kind <= mysql.MYSQL_TYPE_BLOB:
		return vschema.Binary
	case (p.kind == mysql.MYSQL_TYPE_NEWDECIMAL || p.kind == mysql.MYSQL_TYPE_DECIMAL) && isDecimal(p.data):
		return vschema.Decimal
	}
	return vschema.String
}

func isDecimal(text []byte) bool {
	const digits = "0123456789"
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	return len(whole)+len(fraction) > 0 && len(bytes.Trim(whole, digits))+len(bytes.Trim(fraction, digits)) == 0
}

func (p Param) appendText(dst []byte) []byte {
	if isFloat(p.kind) {
		return appendFloat(dst, floatOf(p.data), 64) // MySQL widens a FLOAT before it uses it.
	}
	f := format{kind: p.kind, decimals: math.MaxUint8}
	if p.flag&mysql.PARAM_UNSIGNED != 0 {
		f.flags = mysql.UNSIGNED_FLAG
	}
	return f.appendText(dst, p.data)
}

// AppendLiteral appends SQL text of the same value and type.
func (p Param) AppendLiteral(dst []byte, mode lexer.Mode) []byte {
	switch p.valueKind() {
	case vschema.Null:
		return append(dst, "NULL"...)
	case vschema.Int:
		return p.appendText(dst)
	case vschema.Float:
		return strconv.AppendFloat(dst, floatOf(p.data), 'e', -1, 64)
	case vschema.Decimal:
		if dst = append(dst, p.data...); !bytes.Contains(p.data, []byte(".")) {
			dst = append(dst, '.')
		}
		return dst
	case vschema.Binary:
		return lexer.AppendString(append(dst, "_binary"...), p.data, mode)
	default:
		if isTemporal(p.kind) {
			return append(p.appendText(append(append(dst, p.temporalKeyword()...), '\'')), '\'')
		}
		return lexer.AppendString(dst, p.data, mode)
	}
}

func (p Param) temporalKeyword() string {
	switch {
	case p.kind == mysql.MYSQL_TYPE_TIME:
		return "TIME"
	case len(p.data) < 4 || p.data[2] == 0 || p.data[3] == 0:
		return "" // A typed literal may not have a zero month or day, though a parameter may.
	case p.kind == mysql.MYSQL_TYPE_DATE:
		return "DATE"
	}
	return "TIMESTAMP"
}

// AppendExecute appends the payload of COM_STMT_EXECUTE, after the command byte.
func AppendExecute(dst []byte, statement uint32, params []Param) []byte {
	dst = append(appendFixed(dst, uint64(statement), 4), 0, 1, 0, 0, 0) // no cursor, one iteration
	if len(params) == 0 {
		return dst
	}
	nulls := len(dst)
	dst = append(append(dst, make([]byte, bitmapSize(len(params)))...), 1) // types follow
	for _, p := range params {
		dst = p.AppendType(dst)
	}
	for i, p := range params {
		switch {
		case p.data == nil:
			setBit(dst[nulls:], i)
		case numberSize(p.kind) > 0:
			dst = append(dst, p.data...)
		default:
			dst = appendText(dst, p.data)
		}
	}
	return dst
}
