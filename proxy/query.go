package proxy

import (
	"bytes"
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/stats"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// What an idle client keeps of its last statement's scan.
const (
	keptShape = 2 << 10
	keptSlots = 64
)

// query answers COM_QUERY: one statement, or several until one fails.
func (c *client) query(text []byte) error {
	defer c.forgetScan()
	for {
		var rest []byte
		if c.multiStatements {
			text, rest = lexer.Split(text, c.session.Mode)
		}
		err := c.scan(&c.scanned, text)
		if err == nil && c.scanned.Verb == "load" { // Its file will overwrite the packet.
			err, rest = c.scan(&c.scanned, bytes.Clone(text)), bytes.Clone(rest)
		}
		if err != nil {
			return c.asStatement(func(context.Context) error { return err })
		}
		ok, err := c.run(engine.Query{Statement: &c.scanned, LocalFile: c.localFile}, nil)
		if err != nil {
			return err
		}
		if rest == nil || c.leaving.Load() {
			return c.wire.Finish(ok)
		}
		c.wire.Status |= mysql.SERVER_MORE_RESULTS_EXISTS
		if err := c.wire.Finish(ok); err != nil {
			return err
		}
		text = rest
	}
}

func (c *client) scan(stmt *lexer.Statement, text []byte) error {
	if err := stmt.Scan(text, c.session.Mode); err != nil {
		return err
	}
	if stmt.Verb == "" && len(bytes.Trim(text, "; \t\r\n")) == 0 {
		return mysql.NewDefaultError(mysql.ER_EMPTY_QUERY)
	}
	return nil
}

// forgetScan lets go of the packet, and of memory that only an unusual statement needs.
func (c *client) forgetScan() {
	stmt := &c.scanned
	if cap(stmt.Shape) > keptShape || cap(stmt.Slots) > keptSlots {
		*stmt = lexer.Statement{}
	}
	stmt.SQL = nil
	clear(stmt.Slots)
}

// run runs one statement. Its rows go to the client, or else to the cursor; the caller ends the result.
func (c *client) run(q engine.Query, cursor *wire.Cursor) (wire.OK, error) {
	var out wire.Sink = c.wire
	if cursor != nil {
		out = cursor
	}
	c.wire.StartResult(q.Binary)
	c.session.Tally.Start(c.server.stats, q.Statement)
	ok, err := c.dispatch(c.session.Begin(q.Statement.SQL), q, out)
	if err == nil && cursor != nil {
		err = cursor.Open(c.wire)
	}
	ok, err = c.session.End(session.Outcome{OK: ok, HadRows: c.wire.InRows(), Err: err})
	c.session.Tally.Finish(q.Statement, stats.Caller{Connection: c.id, User: c.session.User, Keyspace: c.session.Keyspace}, err)
	c.wire.Status = c.session.Status()
	return ok, err
}

// selectInto runs a SELECT that the proxy has written on the client's behalf.
func (c *client) selectInto(ctx context.Context, sql string, out wire.Sink) (wire.OK, error) {
	var stmt lexer.Statement
	if err := c.scan(&stmt, []byte(sql)); err != nil {
		return wire.OK{}, err
	}
	return c.server.engine.Execute(ctx, c.session, engine.Query{Statement: &stmt}, out)
}

// selectTable is the session's Selector.
func (c *client) selectTable(ctx context.Context, sql string) (*wire.Table, error) {
	var table wire.Table
	_, err := c.selectInto(ctx, sql, &table)
	return &table, err
}

// substitute returns the statement with each parameter replaced by a literal.
func substitute(stmt *lexer.Statement, appendLiteral func(dst []byte, param int) []byte) (*lexer.Statement, error) {
	var text []byte
	param, copied := 0, 0
	for offset := range lexer.ParamOffsets(stmt.SQL, stmt.Mode) {
		// Spaces keep a literal from joining its neighbours.
		text = append(appendLiteral(append(append(text, stmt.SQL[copied:offset]...), ' '), param), ' ')
		param, copied = param+1, offset+1
	}
	var bound lexer.Statement
	return &bound, bound.Scan(append(text, stmt.SQL[copied:]...), stmt.Mode)
}

// withLiterals is q's statement with its bound values in the text.
func withLiterals(q engine.Query) (*lexer.Statement, error) {
	if len(q.Params) == 0 {
		return q.Statement, nil
	}
	return substitute(q.Statement, func(dst []byte, i int) []byte { return q.Params[i].AppendLiteral(dst, q.Statement.Mode) })
}
