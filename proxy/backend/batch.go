package backend

import (
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// Reads that wait for the same line and differ only in an integer key go out as one query with an IN list.
// MySQL spends far less on a further key than on a further statement.

// largestBatch keeps one query about as short as a few single reads.
const largestBatch = 16

// oneByteLengths bounds the lengths that the protocol writes in one byte.
const oneByteLengths = 251

// Batching tells how a read can be asked along with others. The zero value says that it cannot.
type Batching struct {
	// Before, Database and After make up a query that ends in "IN (", with the key as an added last column.
	Before, Database, After string
	Key                     uint64
}

func (b *Batching) sameQuery(other *Batching) bool {
	return b.Database == other.Database && b.Before == other.Before && b.After == other.After
}

// join adds a read to a request that has not been sent yet, if there is one that it fits.
func (l *line) join(r *ShortRead) bool {
	if r.batching.Before == "" {
		return false
	}
	for i := len(l.queue) - l.unsent; i < len(l.queue); i++ {
		if a := &l.queue[i]; a.read != nil && a.reads < largestBatch && a.read.batching.sameQuery(&r.batching) {
			r.next, a.read, a.reads = a.read, r, a.reads+1
			l.unsentReads++
			return true
		}
	}
	return false
}

func (l *line) writeBatch(first *ShortRead) {
	b := &first.batching
	query := append(l.conn.stream.BeginCommand(mysql.COM_QUERY), b.Before...)
	query = append(lexer.AppendName(query, b.Database), b.After...)
	for r := first; r != nil; r = r.next {
		query = append(strconv.AppendUint(query, r.batching.Key, 10), ',')
	}
	query[len(query)-1] = ')'
	l.conn.stream.Queue(query)
}

// receiveBatch gives each read the row with its key, without the added column.
func (l *line) receiveBatch(first *ShortRead) (usable bool) {
	result := &l.conn.result
	if result.readStart() != nil || !result.HasRows() {
		return false
	}
	for r := first; r != nil; r = r.next {
		r.header.CopyFirst(&result.header, result.header.Len()-1)
		r.row, r.binary = r.row[:0], false
	}
	for usable = true; ; {
		packet, err := result.nextPacket()
		if packet == nil {
			return usable && err == nil && result.warnings == 0
		}
		usable = usable && l.deal(packet, first)
	}
}

// deal reports false for a row that nobody asked for, or that is the second with its key.
func (l *line) deal(packet []byte, first *ShortRead) (wanted bool) {
	result := &l.conn.result
	row, err := result.decoder.Decode(&result.header, packet, false)
	if err != nil {
		return false
	}
	cell := row[len(row)-1]
	key, err := strconv.ParseUint(string(cell), 10, 64)
	// The cell is the end of the packet, after one byte for its length.
	for r := first; r != nil && err == nil && len(cell) < oneByteLengths; r = r.next {
		if r.batching.Key == key {
			if len(r.row) > 0 {
				return false
			}
			r.row, wanted = append(r.row, packet[:len(packet)-len(cell)-1]...), true
		}
	}
	return wanted
}
