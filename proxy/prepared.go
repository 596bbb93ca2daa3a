package proxy

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// prepared is a client's prepared statement. It holds no plan and nothing on a shard, so it follows
// every change of rules and schema.
type prepared struct {
	lexer.Statement
	keyspace, shard string // as in MySQL, those at the time of preparing
	bindings        wire.Bindings
	cursor          *wire.Cursor
}

// prepare checks a statement and gives its columns, where they are known before it runs.
func (c *client) prepare(ctx context.Context, text []byte) (*prepared, []wire.Column, error) {
	if limit := c.server.config.Limits.PreparedStatements; len(c.prepared)+len(c.named) >= limit {
		return nil, nil, mysql.NewError(mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED,
			fmt.Sprintf("Can't create more than %d prepared statements on one connection (limits.prepared_statements)", limit))
	}
	p := &prepared{keyspace: c.session.Keyspace, shard: c.session.Shard}
	if err := c.scan(&p.Statement, bytes.Clone(text)); err != nil {
		return nil, nil, err
	}
	switch {
	case p.Params > math.MaxUint16:
		return nil, nil, mysql.NewDefaultError(mysql.ER_PS_MANY_PARAM)
	case slices.Contains([]string{"prepare", "execute", "deallocate", "use", "load"}, p.Verb), showsConditions(&p.Statement):
		return nil, nil, mysql.NewDefaultError(mysql.ER_UNSUPPORTED_PS)
	case !isForEngine(&p.Statement):
		return p, nil, nil
	}
	columns, err := c.server.engine.Describe(ctx, c.session, &p.Statement)
	return p, columns, err
}

func (c *client) handlePrepare(text []byte) error {
	var p *prepared
	var columns []wire.Column
	err := c.asStatement(func(ctx context.Context) (err error) {
		p, columns, err = c.prepare(ctx, text)
		return err
	})
	if err != nil {
		return err
	}
	if c.prepared == nil {
		c.prepared = map[uint32]*prepared{}
	}
	for c.lastPrepared++; c.lastPrepared == 0 || c.prepared[c.lastPrepared] != nil; {
		c.lastPrepared++
	}
	p.bindings = wire.NewBindings(p.Params)
	c.prepared[c.lastPrepared] = p
	return c.wire.WritePrepared(c.lastPrepared, p.Params, columns)
}

// handlePrepared handles the commands that name a prepared statement.
func (c *client) handlePrepared(command byte, payload []byte) error {
	id, payload, err := wire.CutUint32(payload)
	p := c.prepared[id]
	switch {
	case p == nil && (command == mysql.COM_STMT_CLOSE || command == mysql.COM_STMT_SEND_LONG_DATA):
		return nil // These two have no reply.
	case err != nil:
		return err
	case p == nil:
		return unknownStatement(strconv.FormatUint(uint64(id), 10), "mysqld_stmt_execute")
	case command == mysql.COM_STMT_SEND_LONG_DATA:
		p.bindings.AddLongData(payload, int(c.server.config.Limits.PacketSize))
		return nil
	case command == mysql.COM_STMT_FETCH:
		return c.fetch(id, p, payload)
	}
	p.closeCursor()
	defer p.bindings.Reset()
	switch command {
	case mysql.COM_STMT_EXECUTE:
		return c.execute(p, payload)
	case mysql.COM_STMT_RESET:
		return c.wire.Finish(wire.OK{})
	default:
		delete(c.prepared, id)
		return nil
	}
}

func unknownStatement(name, command string) error {
	return mysql.NewError(mysql.ER_UNKNOWN_STMT_HANDLER, fmt.Sprintf("Unknown prepared statement handler (%s) given to %s", name, command))
}

func (c *client) execute(p *prepared, payload []byte) error {
	params, wantsCursor, err := p.bindings.Bind(payload)
	if err != nil {
		return err
	}
	if err := c.followMode(p); err != nil {
		return err
	}
	if wantsCursor && isForEngine(&p.Statement) {
		p.cursor = wire.NewCursor(int64(c.server.config.Limits.CursorSize))
	}
	c.swapTarget(p)
	ok, err := c.run(engine.Query{Statement: &p.Statement, Params: params, Binary: true}, p.cursor)
	c.swapTarget(p)
	if err != nil || !c.wire.InRows() {
		p.closeCursor()
	}
	if err != nil {
		return err
	}
	if p.cursor != nil {
		c.wire.Status |= mysql.SERVER_STATUS_CURSOR_EXISTS
	}
	return c.wire.Finish(ok)
}

// followMode reads the statement again after a change of sql_mode, since the shards will read it under the new one.
func (c *client) followMode(p *prepared) error {
	if p.Mode == c.session.Mode {
		return nil
	}
	var again lexer.Statement
	if c.scan(&again, p.SQL) != nil || !bytes.Equal(again.Shape, p.Shape) || !sameReading(&p.Statement, &again) {
		return mysql.NewError(mysql.ER_NEED_REPREPARE, "Prepared statement needs to be re-prepared: its text reads differently under the present sql_mode")
	}
	p.Statement = again
	return nil
}

// sameReading tells whether two scans of one text, with one shape, also agree on what its strings and operators mean.
func sameReading(a, b *lexer.Statement) bool {
	differs := func(mode lexer.Mode, text string) bool {
		return (a.Mode^b.Mode)&mode != 0 && bytes.Contains(a.SQL, []byte(text))
	}
	return !differs(lexer.NoBackslashEscapes, `\`) && !differs(lexer.PipesAsConcat, "||")
}

// swapTarget exchanges the session's keyspace and shard with the statement's.
func (c *client) swapTarget(p *prepared) {
	s := c.session
	s.Keyspace, p.keyspace = p.keyspace, s.Keyspace
	s.Shard, p.shard = p.shard, s.Shard
}

func (c *client) fetch(id uint32, p *prepared, payload []byte) error {
	rows, _, err := wire.CutUint32(payload)
	if err != nil {
		return err
	}
	if p.cursor == nil {
		return mysql.NewError(mysql.ER_STMT_HAS_NO_OPEN_CURSOR, fmt.Sprintf("The statement (%d) has no open cursor.", id))
	}
	done, err := p.cursor.Fetch(c.wire, rows)
	if done {
		p.closeCursor()
		c.wire.Status |= mysql.SERVER_STATUS_LAST_ROW_SEND
	} else {
		c.wire.Status |= mysql.SERVER_STATUS_CURSOR_EXISTS
	}
	if err != nil {
		return err
	}
	return c.wire.WriteEOF(0)
}

func (p *prepared) closeCursor() {
	p.cursor.Close()
	p.cursor = nil
}

func (c *client) forgetStatements() {
	for _, p := range c.prepared {
		p.closeCursor()
	}
	c.prepared, c.named = nil, nil
}
