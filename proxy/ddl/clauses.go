package ddl

import (
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/vschema"
)

// clause is one comma-separated item of a CREATE TABLE or ALTER TABLE.
type clause struct {
	sql  []byte
	mode lexer.Mode
}

// readClauses stops at the end or at a closing parenthesis.
func (r *request) readClauses(cursor *lexer.Cursor) (clauses []clause) {
	for more := !cursor.AtEnd(); more; more = cursor.Accept(",") {
		clauses = append(clauses, clause{sql: cursor.Until(","), mode: r.mode})
	}
	return clauses
}

func joinClauses(clauses []clause) []byte {
	var sql []byte
	for i, c := range clauses {
		sql = append(append(sql, optional(i > 0, ",\n")...), c.sql...)
	}
	return sql
}

func (c clause) cursor() *lexer.Cursor { return lexer.NewCursor(c.sql, c.mode) }

// constraint returns a cursor past any "ADD CONSTRAINT name".
func (c clause) constraint() *lexer.Cursor {
	cursor := c.cursor()
	cursor.Accept("add")
	if cursor.Accept("constraint") && !cursor.Peek().IsAny("foreign", "check", "unique", "primary") {
		cursor.Next()
	}
	return cursor
}

func (c clause) isCheck() bool      { return c.constraint().Accept("check") }
func (c clause) isForeignKey() bool { return c.constraint().Accept("foreign", "key") }

// column returns the name of the column that a clause of CREATE TABLE defines, or "" for a key or constraint.
func (c clause) column() string {
	first := c.cursor().Peek()
	if first.IsAny("constraint", "primary", "unique", "key", "index", "fulltext", "spatial", "foreign", "check") {
		return ""
	}
	return first.Name()
}

// foreignKey reads a clause for which isForeignKey holds. The parent's keyspace is empty unless written.
func (c clause) foreignKey() (key vschema.ForeignKey, parentKeyspace string, err error) {
	cursor := c.constraint()
	cursor.Accept("foreign", "key")
	cursor.Name()
	if key.Columns = readColumnList(cursor); key.Columns == nil || !cursor.Accept("references") {
		return key, "", cursor.SyntaxError()
	}
	parent, err := readName(cursor)
	key.ParentTable, key.ParentColumns = parent.Table, readColumnList(cursor)
	for cursor.Until("on"); cursor.Accept("on"); cursor.Until("on") {
		action := &key.OnUpdate
		if cursor.Next().Is("delete") {
			action = &key.OnDelete
		}
		if cursor.Accept("set", "null") {
			*action = "SET NULL"
		} else {
			*action = strings.ToUpper(cursor.Peek().Name())
		}
	}
	return key, parent.Keyspace, err
}

// readColumnList reads "(a, b)". It returns nil if something else comes next.
func readColumnList(cursor *lexer.Cursor) (columns []string) {
	for more := cursor.Accept("("); more; more = cursor.Accept(",") {
		name, ok := cursor.Name()
		if !ok {
			return nil
		}
		columns = append(columns, name)
		cursor.Until(",")
	}
	if columns == nil || !cursor.Accept(")") {
		return nil
	}
	return columns
}

// movedColumn names the column that a clause of ALTER TABLE drops or renames, and its new name if it has one.
func (c clause) movedColumn() (from, to string) {
	switch cursor := c.cursor(); {
	case cursor.Accept("rename", "column"), cursor.Accept("change", "column"), cursor.Accept("change"):
		from = cursor.Next().Name()
		cursor.Accept("to")
		return from, cursor.Peek().Name()
	case cursor.Accept("drop") && !cursor.Peek().IsAny("primary", "key", "index", "foreign", "check", "constraint", "partition"):
		cursor.Accept("column")
		return cursor.Peek().Name(), ""
	}
	return "", ""
}

// renamesTable returns a cursor at the new name if the clause is ALTER TABLE's RENAME TO, or else nil.
func (c clause) renamesTable() *lexer.Cursor {
	cursor := c.cursor()
	if !cursor.Accept("rename") || cursor.Peek().IsAny("column", "index", "key") {
		return nil
	}
	if cursor.Peek().IsAny("to", "as") {
		cursor.Next()
	}
	return cursor
}

// shapesTable reports whether a clause of ALTER TABLE can change columns or keys.
func (c clause) shapesTable(schema *vschema.TableSchema) bool {
	cursor := c.cursor()
	switch {
	case c.isCheck() || c.isForeignKey() || c.renamesTable() != nil:
		return false
	case cursor.Accept("drop", "constraint"):
		return schema != nil && hasUniqueKey(schema, cursor.Peek().Name())
	}
	verb := cursor.Next()
	return verb.IsAny("add", "drop", "modify", "change", "rename", "convert", "default", "character", "charset", "collate") &&
		!cursor.Peek().IsAny("foreign", "check", "partition")
}

// setsEngine looks past other table options, which need no comma between them.
func (c clause) setsEngine() bool {
	cursor := c.cursor()
	cursor.Until("engine")
	return cursor.Accept("engine") && !cursor.AtEnd() && !c.isCheck() && !c.isForeignKey() && c.renamesTable() == nil
}

func hasUniqueKey(schema *vschema.TableSchema, name string) bool {
	return slices.ContainsFunc(schema.Keys, func(key vschema.Key) bool { return key.Unique && strings.EqualFold(key.Name, name) })
}
