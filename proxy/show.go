package proxy

import (
	"context"
	"crypto/tls"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// show answers the SHOW statements that are about this connection or this proxy, and leaves the rest to the catalog.
func (c *client) show(ctx context.Context, stmt *lexer.Statement, out wire.Sink) (wire.OK, error) {
	cur := stmt.Cursor()
	table, err := c.ownShow(ctx, cur)
	switch {
	case err != nil:
		return wire.OK{}, err
	case table == nil:
		return c.showFromCatalog(ctx, stmt, out)
	case !cur.AtEnd():
		return wire.OK{}, cur.SyntaxError()
	}
	return wire.OK{}, table.CopyTo(out)
}

// ownShow returns nil for a statement that is not ours.
func (c *client) ownShow(ctx context.Context, cur *lexer.Cursor) (*wire.Table, error) {
	if !cur.Accept("show") {
		return nil, nil
	}
	switch {
	case cur.Accept("warnings"):
		return c.showConditions(cur, "")
	case cur.Accept("errors"):
		return c.showConditions(cur, "Error")
	case cur.Accept("count", "(", "*", ")", "warnings"):
		return countTable("@@session.warning_count", c.session.KeepConditions().Count), nil
	case cur.Accept("count", "(", "*", ")", "errors"):
		return countTable("@@session.error_count", c.session.KeepConditions().Errors), nil
	case cur.Accept("processlist"):
		return c.server.processList(c.session, shortStatement), nil
	case cur.Accept("full", "processlist"):
		return c.server.processList(c.session, fullStatement), nil
	}
	scope := "SESSION"
	if cur.Accept("global") {
		scope = "GLOBAL"
	} else if !cur.Accept("session") {
		cur.Accept("local")
	}
	switch {
	case cur.Accept("variables"):
		return c.showVariables(ctx, cur, scope)
	case cur.Accept("status"):
		return c.showStatus(ctx, cur, scope)
	}
	return nil, nil
}

// showsConditions is true of SHOW WARNINGS and its kin, which cannot be prepared: that would clear what they show.
func showsConditions(stmt *lexer.Statement) bool {
	if stmt.Verb != "show" {
		return false
	}
	cur := stmt.Cursor()
	return cur.Accept("show") && cur.Peek().IsAny("warnings", "errors", "count")
}

func countTable(name string, count int) *wire.Table {
	return &wire.Table{Header: []wire.Column{wire.UintColumn(name)}, Rows: []wire.Row{wire.TextRow(strconv.Itoa(count))}}
}

// showConditions lists the previous statement's conditions of one level, or of all.
func (c *client) showConditions(cur *lexer.Cursor, level string) (*wire.Table, error) {
	offset, count, err := parseLimit(cur)
	if err != nil {
		return nil, err
	}
	table := &wire.Table{Header: []wire.Column{wire.TextColumn("Level"), wire.UintColumn("Code"), wire.TextColumn("Message")}}
	table.Header[1].Type, table.Header[1].Length = mysql.MYSQL_TYPE_LONG, 5
	for _, condition := range c.session.KeepConditions().List {
		if level == "" || level == condition.Level {
			table.Rows = append(table.Rows, wire.TextRow(condition.Level, fmt.Sprint(condition.Code), condition.Message))
		}
	}
	table.Rows = table.Rows[min(offset, uint64(len(table.Rows))):]
	table.Rows = table.Rows[:min(count, uint64(len(table.Rows)))]
	return table, nil
}

func parseLimit(cur *lexer.Cursor) (offset, count uint64, err error) {
	if !cur.Accept("limit") {
		return 0, math.MaxUint64, nil
	}
	number := func() uint64 {
		n, bad := strconv.ParseUint(string(cur.Peek().Text), 10, 64)
		if bad != nil {
			err = cur.SyntaxError()
		}
		cur.Next()
		return n
	}
	if count = number(); cur.Accept(",") {
		offset, count = count, number()
	} else if cur.Accept("offset") {
		offset = number()
	}
	return offset, count, err
}

// showVariables asks a shard, under the session's settings, and puts in the values that the proxy owns.
func (c *client) showVariables(ctx context.Context, cur *lexer.Cursor, scope string) (*wire.Table, error) {
	table, err := c.filterOnShard(ctx, cur, "SHOW "+scope+" VARIABLES")
	if err != nil {
		return nil, err
	}
	for _, row := range table.Rows {
		if name := string(row[0]); session.OwnsVariable(name) && (scope != "GLOBAL" || session.OwnsGlobal(name)) {
			row[1] = []byte(c.session.ShownVariable(name))
		}
	}
	return table, nil
}

// showStatus gives the proxy's own counters: those of one shard would mislead.
func (c *client) showStatus(ctx context.Context, cur *lexer.Cursor, scope string) (*wire.Table, error) {
	n, cipher, version := c.server.count(), "", ""
	if scope != "GLOBAL" {
		n.questions = c.commands.Load()
	}
	if state, secure := c.wire.TLS(); secure {
		cipher, version = tls.CipherSuiteName(state.CipherSuite), strings.Replace(tls.VersionName(state.Version), " ", "v", 1)
	}
	var rows []string
	for _, status := range [][2]string{
		{"Connections", fmt.Sprint(n.connections)}, {"Questions", fmt.Sprint(n.questions)}, {"Ssl_cipher", cipher}, {"Ssl_version", version},
		{"Threads_connected", fmt.Sprint(n.connected)}, {"Threads_running", fmt.Sprint(n.running)}, {"Uptime", fmt.Sprint(n.uptime)},
	} {
		rows = append(rows, fmt.Sprintf("SELECT _utf8mb4'%s' COLLATE utf8mb4_general_ci AS Variable_name, '%s' AS Value", status[0], status[1]))
	}
	query := "SELECT * FROM (" + strings.Join(rows, " UNION ALL ") + ") AS status"
	if cur.Peek().Is("like") {
		query += " WHERE Variable_name"
	}
	return c.filterOnShard(ctx, cur, query)
}

// filterOnShard runs a query with the client's LIKE or WHERE clause, if any, at its end.
func (c *client) filterOnShard(ctx context.Context, cur *lexer.Cursor, query string) (*wire.Table, error) {
	if cur.Peek().IsAny("like", "where") {
		filter := cur.Until("into", "union", "procedure")
		if !session.IsPlain(filter, c.session.Mode) {
			return nil, notSupported("functions or subqueries in the filter of SHOW VARIABLES and SHOW STATUS")
		}
		query += " " + string(filter)
	}
	conn, err := c.session.AnyShard(ctx)
	if err != nil {
		return nil, err
	}
	defer c.session.Release(conn)
	return conn.Query(query)
}
