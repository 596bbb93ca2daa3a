package harness

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Pair sends each statement to the proxy and to the oracle, and compares the replies: column names
// and types, rows, their order under an outermost ORDER BY, affected rows, info text and error numbers.
type Pair struct{ Proxy, Oracle *Conn }

// Protocol is the way a statement is sent.
type Protocol string

// The two protocols.
const (
	Text     Protocol = "text"
	Prepared Protocol = "prepared"
)

var (
	commentLine  = regexp.MustCompile(`(?m)^--( .*)?\n`)
	readsOnly    = regexp.MustCompile(`(?is)^(/\*.*?\*/|[\s(])*(select|with|table|values)\b`)
	writeVerb    = regexp.MustCompile(`(?i)\b(update|delete)\b`)
	unpreparable = regexp.MustCompile(`(?i)^(begin|start|savepoint|release|rollback|use|lock|unlock)\b`)
	innermost    = regexp.MustCompile(`'[^']*'|\([^()']*\)`)
	orderBy      = regexp.MustCompile(`(?i)\border\s+by\b`)
)

// Statements splits a script at the semicolons that end a line, and drops comment lines.
func Statements(script string) (statements []string) {
	for text := range strings.SplitSeq(commentLine.ReplaceAllString(script+"\n", ""), ";\n") {
		if text = strings.TrimSpace(text); text != "" {
			statements = append(statements, text)
		}
	}
	return statements
}

// Check compares one statement, and returns the proxy's result, or nil after an error.
// With arguments it is prepared. Without, a query runs in both protocols and all else as text.
func (p Pair) Check(t testing.TB, sql string, args ...any) *Result {
	t.Helper()
	if len(args) > 0 {
		return p.CheckAs(t, Prepared, sql, args...)
	}
	if readsOnly.MatchString(sql) && !writeVerb.MatchString(outermost(sql)) {
		p.CheckAs(t, Prepared, sql)
	}
	return p.CheckAs(t, Text, sql)
}

// CheckAs compares one statement, run once.
func (p Pair) CheckAs(t testing.TB, protocol Protocol, sql string, args ...any) *Result {
	t.Helper()
	got, want := p.Proxy.Answer(protocol, sql, args...), p.Oracle.Answer(protocol, sql, args...)
	if difference := Difference(sql, got, want); difference != "" {
		t.Errorf("%.1000s\n    (%s) %s", sql, protocol, difference)
	}
	return got.Result
}

// Script checks each statement of a script in turn.
func (p Pair) Script(t testing.TB, script string) {
	t.Helper()
	for _, sql := range Statements(script) {
		p.Check(t, sql)
	}
}

// Answer is a result or an error.
type Answer struct {
	*Result
	Err error
}

// Answer runs a statement, whatever comes of it. One that MySQL cannot prepare goes as text.
func (c *Conn) Answer(protocol Protocol, sql string, args ...any) (a Answer) {
	if protocol == Prepared && !unpreparable.MatchString(sql) {
		a.Result, a.Err = c.RunPrepared(sql, args...)
	} else {
		a.Result, a.Err = c.Run(sql)
	}
	return a
}

// Difference describes the first way in which two answers to sql differ, or is empty.
func Difference(sql string, got, want Answer) string {
	switch {
	case got.Err != nil || want.Err != nil:
		if code := ErrorCode(got.Err); code != 0 && code == ErrorCode(want.Err) {
			return ""
		}
		return fmt.Sprintf("error: got %.600v, want %.300v", errorText(got.Err), errorText(want.Err))
	case len(got.Columns) != len(want.Columns):
		return fmt.Sprintf("columns: got %q, want %q", header(got.Result), header(want.Result))
	case len(want.Columns) == 0 && (got.AffectedRows != want.AffectedRows || got.Info != want.Info):
		return fmt.Sprintf("affected: got %d %q, want %d %q", got.AffectedRows, got.Info, want.AffectedRows, want.Info)
	}
	if difference := rowDifference(rowTexts(got.Result), rowTexts(want.Result), orderBy.MatchString(outermost(sql))); difference != "" {
		return difference
	}
	gotHeader := header(got.Result)
	for i, column := range header(want.Result) {
		if gotHeader[i] != column {
			return fmt.Sprintf("header: column %d is %q, want %q", i+1, gotHeader[i], column)
		}
	}
	return ""
}

func errorText(err error) string {
	if err == nil {
		return "success"
	}
	return err.Error()
}

func rowDifference(got, want []string, ordered bool) string {
	surplus := map[string]int{}
	for _, row := range got {
		surplus[row]++
	}
	for _, row := range want {
		surplus[row]--
	}
	var extra, missing []string
	for row, n := range surplus {
		if n > 0 {
			extra = append(extra, row)
		} else if n < 0 {
			missing = append(missing, row)
		}
	}
	if len(extra)+len(missing) > 0 {
		return fmt.Sprintf("rows: got %d, want %d; extra %s; missing %s", len(got), len(want), sample(extra), sample(missing))
	}
	for i := range want {
		if ordered && got[i] != want[i] {
			return fmt.Sprintf("order: row %d is %.300s, want %.300s", i+1, got[i], want[i])
		}
	}
	return ""
}

func sample(rows []string) string {
	slices.Sort(rows)
	return fmt.Sprintf("%.400s", fmt.Sprint(rows[:min(len(rows), 3)]))
}

// outermost blanks strings and parentheses.
func outermost(sql string) string {
	for innermost.MatchString(sql) {
		sql = innermost.ReplaceAllString(sql, " ")
	}
	return sql
}

func rowTexts(result *Result) []string {
	texts := make([]string, len(result.Rows))
	for i, row := range result.Rows {
		cells := slices.Clone(row)
		for j, column := range result.Columns {
			// The last digits of a sum of doubles depend on the order of addition.
			if column.Type != mysql.MYSQL_TYPE_DOUBLE {
				continue
			}
			if value, err := strconv.ParseFloat(cells[j], 64); err == nil {
				cells[j] = strconv.FormatFloat(value, 'g', 11, 64)
			}
		}
		texts[i] = fmt.Sprintf("%q", cells)
	}
	return texts
}

func header(result *Result) []string {
	columns := make([]string, len(result.Columns))
	for i, column := range result.Columns {
		columns[i] = string(column.Name) + " " + TypeName(column)
	}
	return columns
}

const binaryCollation = 63

var (
	integerTypes = map[uint8]string{
		mysql.MYSQL_TYPE_TINY: "tinyint", mysql.MYSQL_TYPE_SHORT: "smallint", mysql.MYSQL_TYPE_INT24: "mediumint",
		mysql.MYSQL_TYPE_LONG: "int", mysql.MYSQL_TYPE_LONGLONG: "bigint",
	}
	// stringTypes holds the names with and without a character set.
	stringTypes = map[uint8][2]string{
		mysql.MYSQL_TYPE_STRING: {"char", "binary"}, mysql.MYSQL_TYPE_BLOB: {"text", "blob"},
		mysql.MYSQL_TYPE_VARCHAR: {"varchar", "varbinary"}, mysql.MYSQL_TYPE_VAR_STRING: {"varchar", "varbinary"},
		mysql.MYSQL_TYPE_TINY_BLOB: {"tinytext", "tinyblob"}, mysql.MYSQL_TYPE_MEDIUM_BLOB: {"mediumtext", "mediumblob"},
		mysql.MYSQL_TYPE_LONG_BLOB: {"longtext", "longblob"},
	}
	otherTypes = map[uint8]string{
		mysql.MYSQL_TYPE_NEWDECIMAL: "decimal", mysql.MYSQL_TYPE_FLOAT: "float", mysql.MYSQL_TYPE_DOUBLE: "double",
		mysql.MYSQL_TYPE_DATE: "date", mysql.MYSQL_TYPE_DATETIME: "datetime", mysql.MYSQL_TYPE_TIMESTAMP: "timestamp",
		mysql.MYSQL_TYPE_TIME: "time", mysql.MYSQL_TYPE_YEAR: "year", mysql.MYSQL_TYPE_BIT: "bit",
		mysql.MYSQL_TYPE_JSON: "json", mysql.MYSQL_TYPE_GEOMETRY: "geometry", mysql.MYSQL_TYPE_NULL: "null",
	}
)

// TypeName is a column's type as drivers report it.
func TypeName(column *mysql.Field) string {
	integer, isInteger := integerTypes[column.Type]
	text, isString := stringTypes[column.Type]
	other, isOther := otherTypes[column.Type]
	switch {
	case isInteger && column.Flag&mysql.UNSIGNED_FLAG != 0:
		return integer + " unsigned"
	case isInteger:
		return integer
	case column.Type == mysql.MYSQL_TYPE_STRING && column.Flag&mysql.ENUM_FLAG != 0:
		return "enum"
	case column.Type == mysql.MYSQL_TYPE_STRING && column.Flag&mysql.SET_FLAG != 0:
		return "set"
	case isString && column.Charset == binaryCollation:
		return text[1]
	case isString:
		return text[0]
	case isOther:
		return other
	}
	return fmt.Sprint("type ", column.Type)
}
