package flow

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	statementBytes = 1 << 20
	// keysPerDelete keeps a list of keys small enough for MySQL to use an index.
	keysPerDelete = 500
	// strictly makes a value that does not fit its column an error.
	strictly = "/*+ SET_VAR(sql_mode = 'STRICT_ALL_TABLES," + link.Mode + "') */"
)

// Writer changes a flow's target on one shard.
type Writer struct {
	flow *Flow
	link *link.Link
	// table is quoted, and so is staging: the temporary table of changed rows that a query runs over.
	table, staging string
	sql            []byte
}

// Writer prepares to write the flow's rows into a table. The link must have no transaction open.
func (f *Flow) Writer(l *link.Link, table string) (*Writer, error) {
	w := &Writer{flow: f, link: l, table: lexer.QuoteName(table)}
	if f.query == nil {
		return w, nil
	}
	w.staging = lexer.QuoteName(temporaryName("rows", table))
	return w, l.Run(fmt.Sprintf("CREATE TEMPORARY TABLE IF NOT EXISTS %s (%s)", w.staging, join(f.query.reads, ", ", define)))
}

// Add writes what source rows contribute. A row that is there already is an error.
func (w *Writer) Add(rows []wire.Row) error {
	q := w.flow.query
	if q == nil {
		return w.insert(w.table, rows)
	}
	sql := fmt.Sprintf("INSERT %s INTO %s (%s) SELECT * FROM (%s) AS d",
		strictly, w.table, join(q.items, ", ", func(it item) string { return lexer.QuoteName(it.name) }), q.over(w.staging))
	if q.count != "" {
		sql += " ON DUPLICATE KEY UPDATE " + w.adjustments("+")
	}
	return w.staged(rows, sql)
}

// Remove takes away what source rows contributed.
func (w *Writer) Remove(rows []wire.Row) error {
	q := w.flow.query
	if q == nil {
		return w.delete(rows)
	}
	joined := fmt.Sprintf("(%s) AS d STRAIGHT_JOIN %s ON %s", q.over(w.staging), w.table, w.flow.sameKey(w.table, "d"))
	deletion := "DELETE " + w.table + " FROM " + joined
	if q.count == "" {
		return w.staged(rows, deletion)
	}
	return w.staged(rows, "UPDATE "+strictly+" "+joined+" SET "+w.adjustments("-"), deletion+" WHERE "+w.table+"."+lexer.QuoteName(q.count)+" = 0")
}

func (f *Flow) sameKey(a, b string) string {
	return join(f.targetKey, " AND ", func(name string) string { return fmt.Sprintf("%s.%s = %s.%[2]s", a, lexer.QuoteName(name), b) })
}

func (w *Writer) adjustments(operator string) string {
	aggregates := slices.DeleteFunc(slices.Clone(w.flow.query.items), func(it item) bool { return !it.aggregate })
	return join(aggregates, ", ", func(it item) string {
		return fmt.Sprintf("%s.%s = %[1]s.%[2]s %s d.%[2]s", w.table, lexer.QuoteName(it.name), operator)
	})
}

// staged runs statements while the staging table holds the rows.
func (w *Writer) staged(rows []wire.Row, statements ...string) error {
	if len(rows) == 0 {
		return nil
	}
	if err := w.insert(w.staging, rows); err != nil {
		return err
	}
	return w.link.Run(append(statements, "DELETE FROM "+w.staging)...)
}

func (w *Writer) insert(table string, rows []wire.Row) error {
	return w.send("INSERT INTO "+table+" "+w.names(w.flow.shipped)+" VALUES ", "", w.flow.shipped, rows)
}

func (w *Writer) delete(rows []wire.Row) error {
	key := w.flow.places(w.flow.targetKey)
	for chunk := range slices.Chunk(rows, keysPerDelete) {
		if err := w.send("DELETE FROM "+w.table+" WHERE "+w.names(key)+" IN (", ")", key, chunk); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) names(places []int) string {
	return "(" + join(places, ", ", func(at int) string { return lexer.QuoteName(w.flow.Source.Schema.Columns[at].Name) }) + ")"
}

// send lists some cells of each row between head and tail, in as many statements as it takes.
func (w *Writer) send(head, tail string, places []int, rows []wire.Row) error {
	for len(rows) > 0 {
		sql := append(w.sql[:0], head...)
		for ; len(rows) > 0 && len(sql) < len(head)+statementBytes; rows = rows[1:] {
			sql = append(sql, '(')
			for _, at := range places {
				sql = append(appendLiteral(sql, w.flow.Source.Schema.Columns[at], rows[0][at]), ',')
			}
			sql = append(sql[:len(sql)-1], "),"...)
		}
		if sql = append(sql[:len(sql)-1], tail...); cap(sql) <= 2*statementBytes {
			w.sql = sql
		}
		if err := w.link.Run(string(sql)); err != nil {
			return err
		}
	}
	return nil
}

func appendLiteral(dst []byte, column *vschema.Column, cell []byte) []byte {
	switch kind := column.Value(cell).Kind; {
	case kind == vschema.Null:
		return append(dst, "NULL"...)
	case kind == vschema.Float && !bytes.ContainsRune(cell, 'e'):
		return append(append(dst, cell...), "e0"...)
	case kind == vschema.Int || kind == vschema.Decimal || kind == vschema.Float || binlog.IsNumbered(column):
		return append(dst, cell...)
	case kind == vschema.Binary || column.Class == vschema.ClassUnknown:
		dst = append(dst, "_binary"...)
	case column.Class == vschema.ClassText && column.Charset != "utf8mb4":
		return append(hex.AppendEncode(append(dst, "_"+column.Charset+" x'"...), cell), '\'')
	}
	return lexer.AppendString(dst, cell, 0)
}
