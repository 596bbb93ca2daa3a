package wire

import (
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"
)

var errBadArguments = mysql.NewDefaultError(mysql.ER_WRONG_ARGUMENTS, "mysqld_stmt_execute")

// Bindings is what a server remembers about the parameters of a prepared statement:
// their types, which a client sends only when they change, and values sent ahead in pieces.
type Bindings struct {
	params   []Param
	typed    bool
	long     map[int][]byte
	longSize int
	longErr  error // COM_STMT_SEND_LONG_DATA has no reply, so the next execution reports it
}

// NewBindings returns the bindings of a statement with count parameters.
func NewBindings(count int) Bindings { return Bindings{params: make([]Param, count)} }

// CutUint32 splits a payload after its first field, an id or a count.
func CutUint32(payload []byte) (n uint32, rest []byte, err error) {
	d := decoder{rest: payload}
	n = uint32(d.fixed(4))
	return n, d.rest, d.err()
}

// AddLongData takes COM_STMT_SEND_LONG_DATA, after the id. All pieces together may have limit bytes.
func (b *Bindings) AddLongData(payload []byte, limit int) {
	d := decoder{rest: payload}
	i := int(d.fixed(2))
	b.longSize += len(d.rest)
	switch {
	case d.short || i >= len(b.params):
		b.longErr = mysql.NewDefaultError(mysql.ER_WRONG_ARGUMENTS, "mysqld_stmt_send_long_data")
	case b.longSize > limit:
		b.long, b.longErr = nil, mysql.NewDefaultError(mysql.ER_NET_PACKET_TOO_LARGE)
	default:
		if b.long == nil {
			b.long = map[int][]byte{}
		}
		if b.long[i] == nil {
			b.long[i] = []byte{}
		}
		b.long[i] = append(b.long[i], d.rest...)
	}
}

// Reset drops the values and keeps the types.
func (b *Bindings) Reset() {
	b.long, b.longSize, b.longErr = nil, 0, nil
	for i := range b.params {
		b.params[i].data = nil
	}
}

// Bind takes COM_STMT_EXECUTE, after the id. The parameters point into payload, and are valid until Reset.
func (b *Bindings) Bind(payload []byte) (params []Param, cursor bool, err error) {
	if b.longErr != nil {
		return nil, false, b.longErr
	}
	d := decoder{rest: payload}
	cursor = d.fixed(1)&uint64(mysql.CURSOR_TYPE_READ_ONLY) != 0
	d.take(4)
	if len(b.params) == 0 {
		return nil, cursor, d.err()
	}
	nulls := d.take(uint64(bitmapSize(len(b.params))))
	if d.fixed(1) != 0 {
		for i := range b.params {
			b.params[i] = Param{kind: uint8(d.fixed(1)), flag: uint8(d.fixed(1)) & mysql.PARAM_UNSIGNED}
		}
		b.typed = !d.short
	}
	if d.short {
		return nil, false, errBadArguments
	}
	for i := range b.params {
		if !b.typed { // Some drivers send no types while every value is NULL.
			b.params[i].kind = mysql.MYSQL_TYPE_NULL
		}
		if !b.typed && !bitIsSet(nulls, i) || !b.readValue(&d, i, bitIsSet(nulls, i)) {
			return nil, false, errBadArguments
		}
	}
	return b.params, cursor, d.err()
}

func (b *Bindings) readValue(d *decoder, i int, null bool) (ok bool) {
	p := &b.params[i]
	if p.data = b.long[i]; p.data != nil {
		return isString(p.kind)
	}
	if null || p.kind == mysql.MYSQL_TYPE_NULL {
		return true
	}
	p.data = d.value(p.kind)
	// SQL has no spelling for these, and MySQL no value.
	return !isFloat(p.kind) || !math.IsNaN(floatOf(p.data)) && !math.IsInf(floatOf(p.data), 0)
}
