package flow

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Difference is a row of a target shard that is not as its source says. A side that lacks it is nil.
type Difference struct {
	Table    string `json:"table"`
	Shard    string `json:"shard"`
	Expected Cells  `json:"expected"`
	Found    Cells  `json:"found"`
}

// Cells holds a row by column name, with nil for NULL and bytes that are not UTF-8 in hexadecimal.
type Cells map[string]*string

func temporaryName(purpose, table string) string {
	return fmt.Sprintf("%s%s_%x", vschema.InternalPrefix, purpose, xxhash.Sum64String(table))
}

// Expectation is the temporary table for what the target should hold.
func (f *Flow) Expectation() string { return temporaryName("expected", f.Target.Name) }

// written lists the target's columns that the flow fills.
func (f *Flow) written() []*vschema.Column {
	return slices.DeleteFunc(slices.Clone(f.Target.Schema.Columns), func(c *vschema.Column) bool {
		return c.Generated || f.query != nil && f.query.item(c.Name).name == ""
	})
}

// Expect creates the Expectation, empty.
func (f *Flow) Expect(l *link.Link) error {
	const longestPrefix = 191
	key := join(f.targetKey, ", ", func(name string) string {
		if c := f.Target.Schema.Column(name); c.MaxBytes > 4*4*longestPrefix || c.Type == "tinytext" || c.Type == "tinyblob" {
			return fmt.Sprintf("%s(%d)", lexer.QuoteName(name), longestPrefix)
		}
		return lexer.QuoteName(name)
	})
	return l.Run(fmt.Sprintf("CREATE TEMPORARY TABLE %s (%s, UNIQUE KEY (%s))", f.Expectation(), join(f.written(), ", ", define), key))
}

// Compare reports each row in which a table differs from the Expectation.
func (f *Flow) Compare(l *link.Link, table string, report func(Difference)) error {
	columns, key := f.written(), lexer.QuoteName(f.targetKey[0])
	list := func(alias string) string {
		return join(columns, ", ", func(c *vschema.Column) string { return alias + "." + lexer.QuoteName(c.Name) })
	}
	joined := func(side string) string {
		return fmt.Sprintf("SELECT %s, %s FROM %s AS e %s JOIN %s AS t ON %s",
			list("e"), list("t"), f.Expectation(), side, lexer.QuoteName(table), f.sameKey("e", "t"))
	}
	for _, sql := range []string{
		joined("LEFT") + " WHERE NOT (" + join(columns, " AND ", identical) + ")",
		joined("RIGHT") + " WHERE e." + key + " IS NULL",
	} {
		err := l.Stream(sql, func(row wire.Row) error {
			report(Difference{
				Table: f.Target.String(), Shard: l.Shard.Name,
				Expected: cellsOf(columns, row[:len(columns)]), Found: cellsOf(columns, row[len(columns):]),
			})
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// identical goes by bytes, since a collation calls different texts equal.
func identical(column *vschema.Column) string {
	e, t := binlog.Selector("e", column), binlog.Selector("t", column)
	same := fmt.Sprintf("CAST(%s AS BINARY) <=> CAST(%s AS BINARY)", e, t)
	if column.Class == vschema.ClassJSON { // whose decimals print with zeros that text does not bring back
		return fmt.Sprintf("(%s OR %s <=> %s)", same, e, t)
	}
	return same
}

// cellsOf returns nil for the NULLs of an outer join, which no real row has in its key.
func cellsOf(columns []*vschema.Column, row wire.Row) Cells {
	if !slices.ContainsFunc(row, func(cell []byte) bool { return cell != nil }) {
		return nil
	}
	cells := Cells{}
	for i, cell := range row {
		switch name := columns[i].Name; {
		case cell == nil:
			cells[name] = nil
		case utf8.Valid(cell):
			cells[name] = new(string(cell))
		default:
			cells[name] = new(fmt.Sprintf("0x%x", cell))
		}
	}
	return cells
}
