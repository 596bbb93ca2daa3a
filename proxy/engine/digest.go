package engine

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// digest sums up the hashes of the rows that pass through it. Their order does not count, since shards
// may give any, and even ORDER BY leaves that of ties open.
type digest struct {
	wire.Sink
	sum    uint64
	hash   xxhash.Digest
	length [8]byte
}

func (d *digest) Row(row wire.Row) error {
	d.hash.Reset()
	for _, cell := range row {
		length := uint64(len(cell))
		if cell != nil {
			length++ // NULL is not the empty string.
		}
		_, _ = d.hash.Write(binary.LittleEndian.AppendUint64(d.length[:0], length)) // A hash never fails.
		_, _ = d.hash.Write(cell)
	}
	d.sum += d.hash.Sum64()
	return d.Sink.Row(row)
}
