package session

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// valueKind is one of the types that MySQL lets a variable have.
type valueKind uint8

const (
	nullValue valueKind = iota
	signedValue
	unsignedValue
	decimalValue
	doubleValue
	textValue
	flagValue // a boolean system variable: 1 or 0, but ON or OFF in SHOW VARIABLES
)

// value is the exact content of a variable.
type value struct {
	kind      valueKind
	text      string // digits, the bytes of a string in its own character set, or SQL for a typed NULL
	collation string
}

// neverSet is the value of a user variable that does not exist. Unlike a NULL, it takes its type from its context.
var neverSet value

// probe is the select list that reveals the type, bytes and collation of an expression,
// whatever character_set_results is.
func probe(expression string) string {
	return fmt.Sprintf("%[1]s, CAST(%[1]s AS BINARY), CAST(COLLATION(%[1]s) AS BINARY)", expression)
}

const probeWidth = 3

func probeQuery(expressions []string) string {
	probes := make([]string, len(expressions))
	for i, expression := range expressions {
		probes[i] = probe(expression)
	}
	return "SELECT " + strings.Join(probes, ", ") + " LIMIT 1" // whatever sql_select_limit is
}

func readValues(conn *backend.Conn, expressions []string) ([]value, error) {
	table, err := conn.Query(probeQuery(expressions))
	if err != nil {
		return nil, err
	}
	conn.TakeWarnings() // They are about our query, not the client's.
	return probedValues(table, len(expressions))
}

// readVariables is readValues for system variables, and for user variables named with their @.
func readVariables(conn *backend.Conn, names []string) ([]value, error) {
	expressions := make([]string, len(names))
	for i, name := range names {
		expressions[i] = variableSQL(name)
	}
	return readValues(conn, expressions)
}

func probedValues(table *wire.Table, count int) ([]value, error) {
	if len(table.Rows) != 1 || len(table.Header) != count*probeWidth {
		return nil, fmt.Errorf("read %d variables: got %d rows of %d columns", count, len(table.Rows), len(table.Header))
	}
	values := make([]value, count)
	for i := range values {
		column, cells := table.Header[i*probeWidth], table.Rows[0][i*probeWidth:]
		switch {
		case cells[1] == nil && column.Type == mysql.MYSQL_TYPE_VAR_STRING && string(cells[2]) == "binary":
			values[i] = neverSet
		case cells[1] == nil:
			values[i] = value{kind: nullValue, text: typedNull(kindOf(column), string(cells[2]))}
		case column.Type == mysql.MYSQL_TYPE_BIT:
			values[i] = value{kind: unsignedValue, text: new(big.Int).SetBytes(cells[1]).String()}
		default:
			values[i] = value{kind: kindOf(column), text: string(cells[1]), collation: string(cells[2])}
		}
	}
	return values, nil
}

func kindOf(column wire.Column) valueKind {
	switch column.Type {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG,
		mysql.MYSQL_TYPE_LONGLONG, mysql.MYSQL_TYPE_YEAR:
		if column.Flags&mysql.UNSIGNED_FLAG != 0 {
			return unsignedValue
		}
		return signedValue
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		return decimalValue
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		return doubleValue
	}
	return textValue
}

// typedNull spells a NULL of a type.
func typedNull(kind valueKind, collation string) string {
	if kind != textValue {
		name := map[valueKind]string{signedValue: "SIGNED", unsignedValue: "UNSIGNED", decimalValue: "DECIMAL", doubleValue: "DOUBLE"}[kind]
		return "CAST(NULL AS " + name + ")"
	}
	if collation == "binary" {
		return "CAST(NULL AS BINARY)"
	}
	return fmt.Sprintf("CONVERT(NULL USING %s) COLLATE %s", charsetOf(collation), collation)
}

// literal is SQL for the same value, type and collation, under every sql_mode and character set.
func (v value) literal() string {
	switch {
	case v.kind == nullValue:
		return cmp.Or(v.text, "NULL")
	case v.kind == unsignedValue:
		return "CAST(" + v.text + " AS UNSIGNED)"
	case v.kind == decimalValue && !strings.Contains(v.text, "."):
		return v.text + "."
	case v.kind == doubleValue && !strings.Contains(v.text, "e"):
		return v.text + "e0"
	case v.kind != textValue:
		return v.text
	case v.collation == "binary":
		return fmt.Sprintf("_binary X'%x'", v.text)
	}
	return fmt.Sprintf("_%s X'%x' COLLATE %s", charsetOf(v.collation), v.text, v.collation)
}

// settingLiteral is literal for a system variable, which has a type of its own.
func (v value) settingLiteral() string {
	switch {
	case v.kind == nullValue:
		return "NULL"
	case v.kind != textValue:
		return v.text
	}
	return stringLiteral(v.text)
}

// stringLiteral spells UTF-8 text readably where that is safe under every sql_mode and character set.
func stringLiteral(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '\'' || r == '\\' }) {
		return fmt.Sprintf("X'%x'", text)
	}
	return "'" + text + "'"
}
