package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const cursorMemory = 256 << 10

// Cursor is a Sink that keeps a result for COM_STMT_FETCH, so that no shard waits for the client.
// All but its first rows lie in a temporary file.
type Cursor struct {
	columns []Column
	formats []format
	spool   spool
	stream  *Stream
}

// NewCursor returns a cursor that may hold limit bytes.
func NewCursor(limit int64) *Cursor {
	c := &Cursor{spool: spool{limit: limit}}
	c.stream = NewStream(&c.spool, restingBuffer, math.MaxInt)
	return c
}

// Columns implements Sink.
func (c *Cursor) Columns(columns []Column) error {
	c.columns = slices.Clone(columns)
	for i := range columns {
		c.formats = append(c.formats, formatOf(&columns[i]))
	}
	return nil
}

// Row implements Sink.
func (c *Cursor) Row(row Row) error {
	packet, err := appendBinaryRow(c.stream.Begin(), c.formats, row)
	if err != nil {
		return err
	}
	return c.stream.End(packet)
}

// Open ends the filling, and sends the client the columns. It does nothing for a statement without any.
func (c *Cursor) Open(client *Client) error {
	if err := c.stream.Flush(); err != nil || c.columns == nil {
		return err
	}
	client.queueColumns(c.columns)
	return nil
}

// Fetch answers COM_STMT_FETCH, and tells whether the rows have run out.
func (c *Cursor) Fetch(client *Client, rows uint32) (done bool, err error) {
	defer c.stream.Rest()
	for range rows {
		packet, err := c.stream.ReadPacket()
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		if err == nil {
			err = client.WritePacket(packet)
		}
		if err != nil {
			return true, err
		}
	}
	return false, nil
}

// Close frees the file. A nil cursor is closed already.
func (c *Cursor) Close() {
	if c != nil && c.spool.file != nil {
		_ = c.spool.file.Close() // Nobody will read it.
	}
}

// spool is written once and then read once.
type spool struct {
	memory      bytes.Buffer
	file        *os.File
	size, limit int64
	offset      int64
}

func (s *spool) Write(p []byte) (n int, err error) {
	switch s.size += int64(len(p)); {
	case s.size > s.limit:
		return 0, mysql.NewError(mysql.ER_OUT_OF_RESOURCES, fmt.Sprintf("A cursor may hold %d bytes (limits.cursor_size)", s.limit))
	case s.size <= cursorMemory:
		return s.memory.Write(p)
	case s.file == nil:
		if s.file, err = os.CreateTemp("", "switchyard-cursor-"); err == nil {
			err = os.Remove(s.file.Name()) // It lives until it is closed.
		}
		if err != nil {
			return 0, fmt.Errorf("keep a cursor's rows: %w", err)
		}
	}
	return s.file.Write(p)
}

func (s *spool) Read(p []byte) (int, error) {
	if s.memory.Len() > 0 || s.file == nil {
		return s.memory.Read(p)
	}
	n, err := s.file.ReadAt(p, s.offset)
	s.offset += int64(n)
	return n, err
}
