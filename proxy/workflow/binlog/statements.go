package binlog

import (
	"cmp"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Harmless starts the DDL that workflows run themselves, which changes no row and no column.
const Harmless = "/* switchyard workflow */ "

// beforeTable lists, by verb, the words after which a statement names a table that it changes.
// Writes are here because a session may choose to log them as statements.
var beforeTable = map[string][]string{
	"alter":    {"table"},
	"create":   {"table", "exists", "on"},
	"drop":     {"table", "tables", "exists", ",", "on"},
	"rename":   {"table", "tables", ",", "to"},
	"truncate": {"truncate", "table"},
	"insert":   {"insert", "ignore", "into"},
	"replace":  {"replace", "into"},
	"update":   {"update", "ignore", "join", ","},
	"delete":   {"from", "join", "using", ","},
	"with":     {"update", "from", "join"},
}

// touchedBy reports whether a logged statement changes a followed table other than by row events.
func (s Source) touchedBy(database, sql string) bool {
	var statement lexer.Statement
	if strings.HasPrefix(sql, Harmless) || !s.isOurs(database) && !strings.Contains(strings.ToLower(sql), strings.ToLower(s.Shard.Database)) {
		return false
	}
	if statement.Scan([]byte(sql), 0) != nil {
		return true // it may, and only its sql_mode could tell
	}
	cursor := statement.Cursor()
	if ahead := *cursor; ahead.Accept("drop", "database") || ahead.Accept("drop", "schema") {
		return s.isOurs(database) // which is logged as the default database
	}
	for !cursor.AtEnd() {
		if !cursor.Next().IsAny(beforeTable[statement.Verb]...) || cursor.Peek().IsAny("if", "table", "update", "delete") {
			continue
		}
		ahead := *cursor
		qualifier, name, ok := ahead.QualifiedName()
		if ok && s.isOurs(cmp.Or(qualifier, database)) && s.follows(name) {
			return true
		}
	}
	return false
}

func (s Source) follows(table string) bool {
	return s.listed(table) != "" || s.WholeDatabase && !strings.HasPrefix(table, vschema.InternalPrefix)
}
