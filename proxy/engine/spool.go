package engine

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// spoolMemory is how much of a spool stays in memory.
const spoolMemory = 1 << 20

// spool keeps rows that must all be read before any is used: in memory at
// first, and then in a temporary file that has no name.
type spool struct {
	header  []wire.Column
	rows    uint64
	pending []byte
	file    *os.File

	reader *bufio.Reader
	row    wire.Row
	cells  []byte
}

func (x *execution) newSpool() *spool {
	x.spools = append(x.spools, &spool{})
	return x.spools[len(x.spools)-1]
}

// Columns implements wire.Sink.
func (s *spool) Columns(columns []wire.Column) error {
	s.header = slices.Clone(columns)
	return nil
}

// Row implements wire.Sink. A row is stored as its number of cells, their lengths (-1 for NULL) and their bytes.
func (s *spool) Row(row wire.Row) error {
	s.rows++
	s.pending = binary.AppendVarint(s.pending, int64(len(row)))
	for _, cell := range row {
		length := int64(len(cell))
		if cell == nil {
			length = -1
		}
		s.pending = binary.AppendVarint(s.pending, length)
	}
	for _, cell := range row {
		s.pending = append(s.pending, cell...)
	}
	if len(s.pending) < spoolMemory {
		return nil
	}
	if err := s.writeOut(); err != nil {
		return fmt.Errorf("setting rows aside: %w", err)
	}
	return nil
}

func (s *spool) writeOut() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "switchyard-rows-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	_, err = s.file.Write(s.pending)
	s.pending = s.pending[:0]
	return err
}

func (s *spool) columns() []wire.Column { return s.header }

func (s *spool) rewind() { s.reader = nil }

func (s *spool) next() (wire.Row, error) {
	if s.reader == nil {
		var all io.Reader = bytes.NewReader(s.pending)
		if s.file != nil {
			all = io.MultiReader(io.NewSectionReader(s.file, 0, 1<<62), all)
		}
		s.reader = bufio.NewReader(all)
	}
	count, err := binary.ReadVarint(s.reader)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	lengths, total := make([]int64, count), int64(0)
	for i := 0; i < len(lengths) && err == nil; i++ {
		lengths[i], err = binary.ReadVarint(s.reader)
		total += max(lengths[i], 0)
	}
	if s.cells = slices.Grow(s.cells[:0], int(total)+1)[:total]; err == nil {
		_, err = io.ReadFull(s.reader, s.cells)
	}
	if err != nil {
		return nil, fmt.Errorf("reading back rows that were set aside: %w", err)
	}
	s.row = s.row[:0]
	for rest, i := s.cells, 0; i < len(lengths); i++ {
		var cell []byte
		if lengths[i] >= 0 {
			cell, rest = rest[:lengths[i]], rest[lengths[i]:]
		}
		s.row = append(s.row, cell)
	}
	return s.row, nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted any more
	}
}

// spooled runs a node to its end, with raw rows, and frees the shards' connections for writing.
func (x *execution) spooled(node plan.Node) (*spool, error) {
	rows := x.newSpool()
	return rows, x.rawly(func() error {
		defer x.releaseStreams()
		input, err := x.open(node)
		if err != nil {
			return err
		}
		rows.header = input.columns()
		_, err = drain(input, rows)
		return err
	})
}
