package engine

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/sequence"
	"github.com/switchyard-sql/switchyard/vschema"
)

// What MySQL stores for a literal need not equal it: 1.4 is stored as 1, and 0 in a text column as '0',
// while `email = 0` is true of most rows. So the proxy never searches for a value as the client wrote it.

// makeStored gives the rows' cells in the columns the values that MySQL will store.
func (in *inserter) makeStored(rows []newRow, columns []*vschema.Column) error {
	for _, c := range columns {
		at := slices.Index(in.columns, c)
		var unsure []*[]byte
		for _, row := range rows {
			switch value, _ := in.valueOf(row.cells[at]); {
			case value.Kind == vschema.Null && in.takesNull(c):
			case !keeps(c, value):
				unsure = append(unsure, &row.cells[at])
			case c.Class == vschema.ClassInt && value.Kind == vschema.String:
				row.cells[at] = value.Bytes // a string may be compared as a double
			}
		}
		if err := in.convert(c, unsure); err != nil {
			return err
		}
	}
	return nil
}

func (in *inserter) takesNull(c *vschema.Column) bool { return c.Nullable || c == in.duties.Generated }

// keeps reports whether a column surely stores a value unchanged. It knows only the common cases.
func keeps(c *vschema.Column, v vschema.Value) bool {
	isString := v.Kind == vschema.String && (v.Charset == "" || strings.HasPrefix(v.Charset, "utf8") || strings.HasPrefix(v.Charset, "latin"))
	switch c.Class {
	case vschema.ClassInt:
		digits, negative := bytes.CutPrefix(v.Bytes, []byte("-"))
		n, err := strconv.ParseUint(string(digits), 10, 64)
		return (isString || v.Kind == vschema.Int) && err == nil && n <= sequence.Largest(c) && (!negative || !c.Unsigned)
	case vschema.ClassText:
		return isString && keepsText(c, v)
	case vschema.ClassBinary:
		size := int64(len(v.Bytes))
		return (isString || v.Kind == vschema.Binary) && (size == c.MaxBytes || size < c.MaxBytes && !strings.HasPrefix(c.Type, "binary"))
	case vschema.ClassDate:
		_, err := time.Parse(time.DateOnly, string(v.Bytes))
		return isString && err == nil
	case vschema.ClassDatetime, vschema.ClassTimestamp:
		moment, err := time.Parse(time.DateTime, string(v.Bytes))
		inRange := c.Class == vschema.ClassDatetime || 1970 < moment.Year() && moment.Year() < 2038
		return isString && err == nil && inRange && len(v.Bytes) <= len(time.DateTime+".")+c.Scale
	}
	return false
}

func keepsText(c *vschema.Column, v vschema.Value) bool {
	length := int(c.MaxBytes) / utf8.UTFMax
	if _, declared, ok := strings.Cut(strings.TrimSuffix(c.Type, ")"), "("); ok {
		length, _ = strconv.Atoi(declared)
	}
	isASCII := !slices.ContainsFunc(v.Bytes, func(b byte) bool { return b >= utf8.RuneSelf })
	isUnicode := c.Charset == "utf8mb4" && (v.Charset == "" || v.Charset == c.Charset) && utf8.Valid(v.Bytes)
	return (isASCII || isUnicode) && utf8.RuneCount(v.Bytes) <= length && !bytes.HasSuffix(v.Bytes, []byte(" "))
}

// convert replaces cells such as '7 dwarfs' by what MySQL makes of them in a column of
// the same type. The errors and warnings that this gives are the statement's.
func (in *inserter) convert(c *vschema.Column, cells []*[]byte) error {
	if len(cells) == 0 {
		return nil
	}
	const table = vschema.InternalPrefix + "keys"
	name, verb := lexer.QuoteName(c.Name), "insert"
	if slices.ContainsFunc(lexer.Tokens(in.head, in.session.Mode), func(t lexer.Token) bool { return t.Is("ignore") }) {
		verb = "insert ignore"
	}
	insert := fmt.Appendf(nil, "%s into %s (%s) values ", verb, table, name)
	for _, cell := range cells {
		insert = fmt.Appendf(insert, "(%s),", *cell)
	}
	return in.rawly(func() error {
		conn, err := in.finisher(in.Table.Keyspace)
		if err != nil {
			return err
		}
		defer in.release(conn)
		in.adjust(conn)
		conn.Defer(fmt.Sprintf("create temporary table %s (%s serial, %s)", table, table, columnDefinition(c.Name, c, in.takesNull(c))))
		defer conn.Defer("drop temporary table " + table)
		if _, err := conn.Exec(string(insert[:len(insert)-1])); err != nil {
			return err
		}
		in.session.CollectWarnings(conn)
		if c.Class == vschema.ClassFloat {
			name = plan.Exactly(plan.Text(name), c)[0].Text
		}
		stored, err := conn.Query(fmt.Sprintf("select %s from %s order by %[2]s limit %d", name, table, len(cells)))
		if err != nil {
			return err
		}
		for i, cell := range cells {
			*cell = appendLiteral(nil, &stored.Header[0], stored.Rows[i][0])
		}
		return nil
	})
}

// searchedColumns are those whose values the duties look for or count on from, whatever the statement.
func searchedColumns(table *vschema.Table, duties *plan.Duties) []*vschema.Column {
	return slices.DeleteFunc(duties.Watched(table), func(c *vschema.Column) bool {
		onlyPlaces := len(table.Vindexes) > 0 && c == table.Vindexes[0].Column && table.Vindexes[0].Vindex.Lookup == nil
		return onlyPlaces && c != duties.Generated && !slices.ContainsFunc(duties.Lookups, func(lookup *vschema.ColumnVindex) bool {
			return slices.Contains(plan.ColumnsOf(table, lookup.Columns), c)
		})
	})
}
