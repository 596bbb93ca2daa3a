package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/mysql/collations/colldata"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	insertBytes = 512 << 10
	// largestInMemory bounds a MEMORY table, which fills five times as fast as an InnoDB one but pads every row.
	largestInMemory = 64 << 20
	// longestVarchar is where MySQL's own temporary tables turn to TEXT.
	longestVarchar = 512
)

// shipment is the rows of one temporary table, as SQL.
type shipment struct {
	*plan.Input
	x      *execution
	header []wire.Column
	// keys collects the columns that later inputs are filtered by.
	keys map[int]*keySet
	rows int
	// chunks are lists of rows, each for one INSERT.
	chunks [][]byte
	// lenient says that a value is one that only a lenient INSERT can store: an ENUM's error value.
	lenient bool
	// hasNull marks columns with a NULL, which MySQL may have called NOT NULL, as a constant beyond an outer join.
	hasNull map[int]bool
	// local says that timestamps are in the session's time zone.
	local bool
}

// Columns implements wire.Sink.
func (s *shipment) Columns(header []wire.Column) error {
	s.header = header
	for cell, keys := range s.keys {
		keys.column = header[cell]
	}
	return nil
}

// Row implements wire.Sink.
func (s *shipment) Row(row wire.Row) error {
	if len(s.chunks) == 0 || len(s.chunks[len(s.chunks)-1]) >= insertBytes {
		s.chunks = append(s.chunks, nil)
	}
	chunk := s.chunks[len(s.chunks)-1]
	before := len(chunk)
	chunk = append(chunk, ",("...)
	for i, column := range s.Input.Columns {
		if i > 0 {
			chunk = append(chunk, ',')
		}
		chunk = appendStored(chunk, column.Declared, &s.header[i], row[i])
		if row[i] == nil && s.header[i].Flags&mysql.NOT_NULL_FLAG != 0 {
			s.hasNull[i] = true
		}
		s.lenient = s.lenient || row[i] != nil && len(row[i]) == 0 && column.Declared != nil && column.Declared.Class == vschema.ClassEnum
	}
	s.chunks[len(s.chunks)-1] = append(chunk, ')')
	s.rows++
	size := len(chunk) - before
	for cell, keys := range s.keys {
		keys.add(row[cell])
		size += rowSize(row[cell : cell+1])
	}
	return s.x.charge(size)
}

func (s *shipment) inserts() []string {
	head := "insert into "
	if s.lenient || s.local {
		head = "insert ignore into "
	}
	names := make([]string, len(s.Input.Columns))
	for i, column := range s.Input.Columns {
		names[i] = lexer.QuoteName(column.Name)
	}
	head += s.Table + " (" + strings.Join(names, ",") + ") values "
	inserts := make([]string, len(s.chunks))
	for i, chunk := range s.chunks {
		inserts[i], s.chunks[i] = head+string(chunk[1:]), nil
	}
	return inserts
}

func (s *shipment) definition() string {
	var parts []string
	width, fitsMemory := int64(0), true
	for i, column := range s.Input.Columns {
		declared := column.Declared
		if declared == nil {
			declared = computedColumn(&s.header[i])
		}
		parts = append(parts, s.columnDefinition(i, declared))
		width += max(declared.MaxBytes, 8)
		fitsMemory = fitsMemory && !isLarge(declared)
	}
	if len(parts) == 0 {
		parts = append(parts, "_none bool") // only the number of rows counts
	}
	for _, index := range s.Indexes {
		parts = append(parts, s.key("key", index))
	}
	for _, index := range s.Unique {
		parts = append(parts, s.key("unique", index))
	}
	engine := "InnoDB"
	// MySQL reads a MEMORY table of one row while it plans, on a path where it gets some subqueries wrong.
	if fitsMemory && (s.rows > 1 || s.x == nil) && width*int64(s.rows) <= largestInMemory {
		engine = "MEMORY"
	}
	return fmt.Sprintf("create temporary table %s (%s) engine=%s", s.Table, strings.Join(parts, ", "), engine)
}

func columnDefinition(name string, declared *vschema.Column, nullable bool) string {
	definition := lexer.QuoteName(name) + " " + declared.Type
	if declared.Collation != "" {
		definition += " collate " + declared.Collation
	}
	if !nullable {
		definition += " not"
	}
	return definition + " null"
}

func (s *shipment) columnDefinition(i int, declared *vschema.Column) string {
	nullable := declared.Nullable || s.System != nil
	if s.Route != nil {
		nullable = s.hasNull[i] || s.header[i].Flags&mysql.NOT_NULL_FLAG == 0 && (nullable || !s.Verbatim)
	}
	definition := columnDefinition(s.Input.Columns[i].Name, declared, nullable)
	if s.Verbatim && hasPlainDefault(declared) {
		definition += " default " + lexer.QuoteString(*declared.Default, 0) // for DEFAULT(column)
	}
	if declared.Invisible && s.Verbatim {
		definition += " invisible"
	}
	return definition
}

// hasPlainDefault leaves out the empty default that information_schema reports for its own numbers.
func hasPlainDefault(c *vschema.Column) bool {
	return c.Default != nil && !isLarge(c) && (c.Class == vschema.ClassText || isNumber(c) && *c.Default != "")
}

func (s *shipment) key(kind string, cells []int) string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = lexer.QuoteName(s.Input.Columns[cell].Name)
	}
	return kind + " (" + strings.Join(names, ", ") + ")"
}

func isNumber(c *vschema.Column) bool {
	return slices.Contains([]vschema.Class{vschema.ClassInt, vschema.ClassDecimal, vschema.ClassFloat, vschema.ClassDouble}, c.Class)
}

func isLarge(c *vschema.Column) bool {
	isString := slices.Contains([]vschema.Class{vschema.ClassText, vschema.ClassBinary}, c.Class)
	return c.Class == vschema.ClassJSON || c.Class == vschema.ClassGeometry || isString && !strings.Contains(c.Type, "(")
}

// computedColumn declares a column for an expression, as MySQL's own temporary tables would.
func computedColumn(c *wire.Column) *vschema.Column {
	var declared vschema.Column
	switch {
	case isInteger(c), c.Type == mysql.MYSQL_TYPE_YEAR:
		const longestInt = 9
		if declared.Type = "bigint"; c.Length <= longestInt {
			declared.Type = "int"
		}
		if c.Flags&mysql.UNSIGNED_FLAG != 0 {
			declared.Type += " unsigned"
		}
	case c.Type == mysql.MYSQL_TYPE_NEWDECIMAL:
		const mostDigits = 65
		digits := int(c.Length) - min(int(c.Decimals), 1)
		if c.Flags&mysql.UNSIGNED_FLAG == 0 {
			digits--
		}
		declared.Type = fmt.Sprintf("decimal(%d,%d)", min(max(digits, int(c.Decimals), 1), mostDigits), c.Decimals)
	case isFloat(c):
		declared.Type = "double"
	case c.Type == mysql.MYSQL_TYPE_DATE:
		declared.Type = "date"
	case isTemporal(c):
		declared.Type = fmt.Sprintf("datetime(%d)", c.Decimals)
	default:
		declared.Collation, declared.MaxBytes = collations.MySQL8().LookupName(collations.ID(c.Collation)), int64(c.Length)
		characters := int(c.Length)
		if collation := colldata.Lookup(collations.ID(c.Collation)); collation != nil {
			characters /= collation.Charset().MaxWidth()
		}
		if declared.Type = "longtext"; characters <= longestVarchar {
			declared.Type = fmt.Sprintf("varchar(%d)", characters)
		}
	}
	declared.Class = vschema.ClassOf(declared.Type)
	return &declared
}
