package wire

import (
	"encoding/binary"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const nullCell = 0xfb

// ErrMalformed reports a packet that does not follow the protocol.
var ErrMalformed = mysql.NewError(mysql.ER_MALFORMED_PACKET, "Malformed communication packet.")

// decoder reads the fields of a payload. Past the end it yields zeros and remembers the fault for err.
type decoder struct {
	rest  []byte
	short bool
}

func (d *decoder) err() error {
	if d.short {
		return ErrMalformed
	}
	return nil
}

func (d *decoder) take(n uint64) []byte {
	if n > uint64(len(d.rest)) {
		d.rest, d.short = nil, true
		return nil
	}
	field := d.rest[:n:n]
	d.rest = d.rest[n:]
	return field
}

// fixed reads a little-endian integer of size bytes.
func (d *decoder) fixed(size uint64) uint64 { return littleEndian(d.take(size)) }

// number reads a length-encoded integer.
func (d *decoder) number() uint64 {
	switch first := d.fixed(1); first {
	case 0xfc:
		return d.fixed(2)
	case 0xfd:
		return d.fixed(3)
	case 0xfe:
		return d.fixed(8)
	default:
		return first
	}
}

// text reads a length-encoded string.
func (d *decoder) text() []byte { return d.take(d.number()) }

func littleEndian(field []byte) (n uint64) {
	for i, b := range field {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func appendFixed(dst []byte, n uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, n)[:len(dst)+size]
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(mysql.AppendLengthEncodedInteger(dst, uint64(len(text))), text...)
}
