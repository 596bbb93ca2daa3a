package wire

import (
	"bytes"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// BinaryCollation is the collation of numbers, temporal values and byte strings.
const BinaryCollation = 63

// Column describes one column of a result.
type Column struct {
	Schema, Table, OrgTable, Name, OrgName string
	Collation                              uint16
	Length                                 uint32
	Type                                   uint8
	Flags                                  uint16
	Decimals                               uint8
}

// TextColumn describes a computed column of UTF-8 text.
func TextColumn(name string) Column {
	return Column{Name: name, Collation: uint16(mysql.DEFAULT_COLLATION_ID), Length: 4096, Type: mysql.MYSQL_TYPE_VAR_STRING}
}

// UintColumn describes a computed BIGINT UNSIGNED column.
func UintColumn(name string) Column {
	return Column{
		Name: name, Collation: BinaryCollation, Length: 21, Type: mysql.MYSQL_TYPE_LONGLONG,
		Flags: mysql.UNSIGNED_FLAG | mysql.BINARY_FLAG,
	}
}

// Row holds cells in text form, whichever protocol carried them. A nil cell is NULL.
type Row [][]byte

// TextRow makes a row without NULLs.
func TextRow(cells ...string) Row {
	row := make(Row, len(cells))
	for i, cell := range cells {
		row[i] = []byte(cell)
	}
	return row
}

// Clone returns a copy that shares no memory with r.
func (r Row) Clone() Row {
	cells := bytes.Join(r, nil)
	if cells == nil {
		cells = []byte{}
	}
	clone := make(Row, len(r))
	for i, cell := range r {
		if cell != nil {
			clone[i], cells = cells[:len(cell):len(cell)], cells[len(cell):]
		}
	}
	return clone
}

// Sink receives one result: its columns, then its rows. It must copy what it keeps.
type Sink interface {
	Columns([]Column) error
	Row(Row) error
}

// Table is a Sink that keeps the result.
type Table struct {
	Header []Column
	Rows   []Row
}

// Columns implements Sink.
func (t *Table) Columns(columns []Column) error {
	t.Header = slices.Clone(columns)
	return nil
}

// Row implements Sink.
func (t *Table) Row(row Row) error {
	t.Rows = append(t.Rows, row.Clone())
	return nil
}

// CopyTo sends the whole table to out.
func (t *Table) CopyTo(out Sink) error {
	if err := out.Columns(t.Header); err != nil {
		return err
	}
	for _, row := range t.Rows {
		if err := out.Row(row); err != nil {
			return err
		}
	}
	return nil
}
