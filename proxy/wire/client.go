package wire

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Client is a logged-in client's connection. It reads commands, and as a Sink it writes their results.
// Replies are buffered until the next command is awaited.
type Client struct {
	socket    *Socket
	conn      net.Conn // socket, or TLS over it
	stream    *Stream
	handshake *handshake
	modernEOF bool // CLIENT_DEPRECATE_EOF

	// Status holds the flags that go out with the next OK or EOF packet.
	Status uint16

	binary  bool
	inRows  bool
	formats []format
}

// ReadCommand sends what is buffered and waits for the next command. The payload is valid until the next read.
func (c *Client) ReadCommand() (command byte, payload []byte, err error) {
	if err := c.stream.Flush(); err != nil {
		return 0, nil, err
	}
	c.stream.Rest()
	packet, err := c.read()
	if len(packet) == 0 {
		return mysql.COM_SLEEP, nil, err
	}
	return packet[0], packet[1:], nil
}

func (c *Client) read() ([]byte, error) {
	packet, err := c.stream.ReadPacket()
	c.stream.sequence = c.stream.lastRead + 1
	return packet, err
}

// SkipPacket reads and drops the packet that ReadCommand found too large.
func (c *Client) SkipPacket() {
	c.stream.skipPacket()
	c.stream.sequence = c.stream.lastRead + 1
}

// TLS describes the connection's encryption, if it has any.
func (c *Client) TLS() (state tls.ConnectionState, secure bool) {
	if conn, ok := c.conn.(*tls.Conn); ok {
		return conn.ConnectionState(), true
	}
	return state, false
}

// Close sends what is buffered and closes the connection.
func (c *Client) Close() error { return errors.Join(c.stream.Flush(), c.conn.Close()) }

// StartResult says in which protocol the rows of the next result go out.
func (c *Client) StartResult(binary bool) { c.binary, c.inRows = binary, false }

// Binary tells whether rows go out in the binary protocol.
func (c *Client) Binary() bool { return c.binary }

// InRows tells whether the present result has columns.
func (c *Client) InRows() bool { return c.inRows }

// Columns implements Sink.
func (c *Client) Columns(columns []Column) error {
	c.queueColumns(columns)
	return c.endDefinitions()
}

func (c *Client) queueColumns(columns []Column) {
	c.queueColumnCount(len(columns))
	for i := range columns {
		c.formats = append(c.formats, formatOf(&columns[i]))
		c.stream.Queue(appendColumn(c.stream.Begin(), &columns[i]))
	}
}

// RelayHeader is Columns for definitions that need no decoding.
func (c *Client) RelayHeader(header *Header, naming Naming) error {
	c.queueColumnCount(header.Len())
	c.formats = append(c.formats, header.formats...)
	for i := range header.Len() {
		c.stream.Queue(header.appendDefinition(c.stream.Begin(), i, naming))
	}
	return c.endDefinitions()
}

func (c *Client) queueColumnCount(n int) {
	c.inRows, c.formats = true, c.formats[:0]
	c.stream.Queue(mysql.AppendLengthEncodedInteger(c.stream.Begin(), uint64(n)))
}

func (c *Client) endDefinitions() error {
	if c.modernEOF {
		return c.stream.writeErr
	}
	return c.WriteEOF(0)
}

// Row implements Sink.
func (c *Client) Row(row Row) error {
	if len(row) != len(c.formats) {
		return fmt.Errorf("a row of %d cells in a result of %d columns", len(row), len(c.formats))
	}
	if !c.binary {
		return c.stream.End(appendTextRow(c.stream.Begin(), row))
	}
	packet, err := appendBinaryRow(c.stream.Begin(), c.formats, row)
	if err != nil {
		return err
	}
	return c.stream.End(packet)
}

// WritePacket writes a payload that is encoded already, such as a shard's row.
func (c *Client) WritePacket(payload []byte) error {
	return c.stream.End(append(c.stream.Begin(), payload...))
}

// Finish ends the present result: its rows if it has columns, and otherwise with ok.
func (c *Client) Finish(ok OK) error {
	if c.inRows {
		c.inRows = false
		return c.WriteEOF(ok.Warnings)
	}
	return c.stream.End(appendOK(c.stream.Begin(), mysql.OK_HEADER, ok, c.Status))
}

// Fail ends the present command with an error, also in the middle of its rows.
func (c *Client) Fail(err error) error {
	c.inRows = false
	return c.stream.End(appendError(c.stream.Begin(), SQLError(err)))
}

// WriteEOF writes an end marker in the style that the client asked for.
func (c *Client) WriteEOF(warnings uint16) error {
	if c.modernEOF {
		return c.stream.End(appendOK(c.stream.Begin(), mysql.EOF_HEADER, OK{Warnings: warnings}, c.Status))
	}
	packet := appendFixed(append(c.stream.Begin(), mysql.EOF_HEADER), uint64(warnings), 2)
	return c.stream.End(appendFixed(packet, uint64(c.Status), 2))
}

// WritePrepared answers COM_STMT_PREPARE.
func (c *Client) WritePrepared(id uint32, params int, columns []Column) error {
	packet := appendFixed(append(c.stream.Begin(), mysql.OK_HEADER), uint64(id), 4)
	packet = appendFixed(appendFixed(packet, uint64(len(columns)), 2), uint64(params), 2)
	err := c.stream.End(append(packet, 0, 0, 0))
	if params > 0 {
		param := TextColumn("?")
		for range params {
			c.stream.Queue(appendColumn(c.stream.Begin(), &param))
		}
		err = c.endDefinitions()
	}
	if len(columns) > 0 {
		for i := range columns {
			c.stream.Queue(appendColumn(c.stream.Begin(), &columns[i]))
		}
		err = c.endDefinitions()
	}
	return err
}

// WriteFieldList answers COM_FIELD_LIST.
func (c *Client) WriteFieldList(columns []Column) error {
	for i := range columns {
		c.stream.Queue(append(appendColumn(c.stream.Begin(), &columns[i]), nullCell)) // no default value
	}
	return c.WriteEOF(0)
}
