package backend

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// Renames maps a physical table to the name that the client wrote.
type Renames map[string]string

// Result is a reply that is being read: an OK, or columns and then rows.
type Result struct {
	conn     *Conn
	header   wire.Header
	decoder  wire.RowDecoder
	ok       wire.OK
	warnings uint16 // that nobody has taken
	binary   bool
	inRows   bool
	more     bool
}

func (r *Result) unfinished() bool { return r.inRows || r.more }

func (r *Result) reset() {
	r.header.Reset()
	r.ok, r.warnings, r.inRows, r.more = wire.OK{}, 0, false, false
}

// readStart reads up to the first row.
func (r *Result) readStart() error {
	r.reset()
	packet, err := r.conn.read()
	if err != nil {
		return err
	}
	if packet[0] == mysql.OK_HEADER {
		return r.finish(packet)
	}
	count, err := wire.ParseColumnCount(packet)
	if err != nil {
		r.conn.lose(err)
	}
	err = r.conn.readHeader(&r.header, count)
	r.inRows = err == nil
	return err
}

func (c *Conn) readHeader(header *wire.Header, count int) error {
	for range count {
		packet, err := c.read()
		if err != nil {
			return err
		}
		if err := header.Add(packet); err != nil {
			c.lose(err)
		}
	}
	return c.err
}

func (r *Result) finish(packet []byte) error {
	c := r.conn
	var err error
	if r.ok, c.status, err = wire.ParseOK(packet); err != nil {
		c.lose(err)
		return c.err
	}
	r.warnings = r.ok.Warnings
	r.more = c.status&mysql.SERVER_MORE_RESULTS_EXISTS != 0
	c.tainted = c.tainted || c.status&mysql.SERVER_SESSION_STATE_CHANGED != 0
	return nil
}

// nextPacket returns the next row as it came, or nil at the end.
func (r *Result) nextPacket() ([]byte, error) {
	if !r.inRows {
		return nil, nil
	}
	packet, err := r.conn.read()
	if err == nil && !wire.IsEnd(packet) {
		return packet, nil
	}
	r.inRows = false
	if err != nil {
		return nil, err
	}
	return nil, r.finish(packet)
}

func (r *Result) skipRows() error {
	for {
		if packet, err := r.nextPacket(); packet == nil {
			return err
		}
	}
}

// HasRows tells a result set, even an empty one, from an OK reply.
func (r *Result) HasRows() bool { return r.header.Len() > 0 }

// Columns decodes the columns, which the caller may keep. It returns nil for an OK reply.
func (r *Result) Columns() []wire.Column {
	if !r.HasRows() {
		return nil
	}
	return r.header.Columns(r.naming(nil))
}

func (r *Result) naming(names Renames) wire.Naming {
	return wire.Naming{Keyspace: r.conn.target.keyspace, Tables: names}
}

// Next returns the next row, or nil at the end. The row is valid until the next call.
func (r *Result) Next() (wire.Row, error) {
	packet, err := r.nextPacket()
	if packet == nil {
		return nil, err
	}
	row, err := r.decoder.Decode(&r.header, packet, r.binary)
	if err != nil {
		r.conn.lose(err)
		return nil, r.conn.err
	}
	return row, nil
}

// ForgetRow leaves the last row's list of cells to the caller, so that Next does not reuse it.
func (r *Result) ForgetRow() { r.decoder = wire.RowDecoder{} }

// SameTypes tells whether two results' rows can be read by the same column definitions.
func (r *Result) SameTypes(other *Result) bool { return r.header.SameTypes(&other.header) }

// SameNames tells whether both results have the same columns in the same order.
func (r *Result) SameNames(other *Result) bool { return r.header.SameNames(&other.header) }

// OK is the outcome, known once the rows are read.
func (r *Result) OK() wire.OK { return r.ok }

// OutParameters tells, once the rows are read, whether they were the OUT parameters of a prepared CALL.
func (r *Result) OutParameters() bool { return r.conn.status&mysql.SERVER_PS_OUT_PARAMS != 0 }

// CopyHeader sends the columns to out, under their logical names. It does nothing for an OK reply.
func (r *Result) CopyHeader(out wire.Sink, names Renames) error {
	if !r.HasRows() {
		return nil
	}
	return copyHeader(&r.header, r.naming(names), out)
}

func copyHeader(header *wire.Header, naming wire.Naming, out wire.Sink) error {
	if client, ok := out.(*wire.Client); ok {
		return client.RelayHeader(header, naming)
	}
	return out.Columns(header.Columns(naming))
}

// CopyRows sends the remaining rows to out. For a client of the same protocol it does not decode them.
func (r *Result) CopyRows(out wire.Sink) (rows uint64, err error) {
	if client, ok := out.(*wire.Client); ok && client.Binary() == r.binary {
		return r.relayRows(client)
	}
	for ; ; rows++ {
		row, err := r.Next()
		if row == nil {
			return rows, err
		}
		if err := out.Row(row); err != nil {
			return rows, err
		}
	}
}

func (r *Result) relayRows(client *wire.Client) (rows uint64, err error) {
	for ; ; rows++ {
		packet, err := r.nextPacket()
		if packet == nil {
			return rows, err
		}
		if err := client.WritePacket(packet); err != nil {
			return rows, err
		}
	}
}

// Close drops the rest of the reply, and stops the statement if that takes long.
// It fails only if the connection does.
func (r *Result) Close() error {
	if !r.unfinished() {
		return nil
	}
	c := r.conn
	if c.replies.empty() { // Otherwise a KILL might hit the next statement.
		defer c.cancelIfSlow()()
	}
	for r.skipRows() == nil && r.more {
		if r.readStart() != nil {
			break
		}
	}
	return c.err
}
