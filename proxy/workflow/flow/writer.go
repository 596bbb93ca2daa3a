package flow

import (
	"bytes"
	"encoding/hex"
	"errors"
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
	// keysPerDelete is small, since MySQL tests each row that it finds against the keys in turn.
	keysPerDelete = 100
	// strictly makes a value that does not fit its column an error.
	strictly = "/*+ SET_VAR(sql_mode = 'STRICT_ALL_TABLES," + link.Mode + "') */"
)

// ErrDiverged means that the target has been changed by something other than its workflow.
var ErrDiverged = errors.New("the target no longer matches its source")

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

// insert takes as many statements as keep each near statementBytes.
func (w *Writer) insert(table string, rows []wire.Row) error {
	columns := w.flow.Source.Schema.Columns
	head := "INSERT INTO " + table + " (" + join(w.flow.shipped, ", ", func(at int) string { return lexer.QuoteName(columns[at].Name) }) + ") VALUES "
	for len(rows) > 0 {
		sql := append(w.sql[:0], head...)
		for ; len(rows) > 0 && len(sql) < len(head)+statementBytes; rows = rows[1:] {
			sql = append(sql, '(')
			for _, at := range w.flow.shipped {
				sql = append(appendLiteral(sql, columns[at], rows[0][at]), ',')
			}
			sql = append(sql[:len(sql)-1], "),"...)
		}
		if sql = sql[:len(sql)-1]; cap(sql) <= 2*statementBytes {
			w.sql = sql
		}
		if err := w.link.Run(string(sql)); err != nil {
			return err
		}
	}
	return nil
}

// delete spells out each comparison: in (a, b) IN ((1, 2), ...), MySQL finds no ENUM or SET by its number.
func (w *Writer) delete(rows []wire.Row) error {
	columns, key := w.flow.Source.Schema.Columns, w.flow.places(w.flow.targetKey)
	hasKey := func(row wire.Row) string {
		return join(key, " AND ", func(at int) string {
			return lexer.QuoteName(columns[at].Name) + " = " + string(appendLiteral(nil, columns[at], row[at]))
		})
	}
	for chunk := range slices.Chunk(rows, keysPerDelete) {
		deleted, err := w.link.Exec("DELETE FROM " + w.table + " WHERE " + join(chunk, " OR ", hasKey))
		if err != nil {
			return err
		}
		if deleted.AffectedRows != uint64(len(chunk)) {
			return fmt.Errorf("%w: of %d rows that changed there, %s has %d", ErrDiverged, len(chunk), w.flow.Target, deleted.AffectedRows)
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
