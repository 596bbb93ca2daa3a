package engine

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// keptBuffer is the largest buffer that an execution keeps for the next statement.
const keptBuffer = 64 << 10

// execution is the state of one running statement. It is reused, so that a relayed statement allocates nothing.
type execution struct {
	*Engine
	statementState

	bindings plan.Bindings
	renderer plan.Renderer
	key      []byte
	number   [64]byte
	params   []wire.Param
	calls    []call
	short    backend.ShortRead
	database [1][]byte
	// streams holds those of this statement; the ones past its length wait to be reused.
	streams []*stream
}

// statementState starts at zero for each statement.
type statementState struct {
	ctx     context.Context // an execution lives exactly as long as its call
	session *session.Session
	query   Query
	plan    *plan.Plan
	trace   *trace
	spools  []*spool

	// raw has the shards send text in its columns' own character sets, for rows that go back into SQL.
	raw bool
	// timestamp, if not empty, is the one time that all shards must use.
	timestamp string
	// inner marks a statement that the engine wrote itself; atomic, one that runs inside Atomically.
	inner, atomic bool
	// ownTransaction says that the statement was a transaction of its own, of several steps.
	ownTransaction bool
	// quiet drops the shards' warnings: those of inner statements, and all but one copy's.
	quiet bool
	// dropped counts those warnings.
	dropped uint16
	// answered says that the client has been sent part of a result.
	answered bool
	// countedRows says that SQL_CALC_FOUND_ROWS has set FOUND_ROWS().
	countedRows bool
	// rowsWanted is how many rows a LIMIT will take, or 0.
	rowsWanted uint64
	charged    int64
}

func (e *Engine) begin(ctx context.Context, s *session.Session, q Query) *execution {
	x, _ := e.executions.Get().(*execution)
	if x == nil {
		x = &execution{Engine: e}
		x.renderer.Bindings = &x.bindings
	}
	x.statementState = statementState{ctx: ctx, session: s, query: q}
	x.bindings = plan.Bindings{Statement: q.Statement, Charset: s.Charset, Outside: x}
	return x
}

func (x *execution) end() {
	x.releaseStreams()
	for _, s := range x.spools {
		s.close()
	}
	x.refund(x.charged)
	x.statementState, x.bindings = statementState{}, plan.Bindings{}
	x.renderer.Subset, x.renderer.Fills = nil, nil
	clear(x.params[:cap(x.params)])
	clear(x.calls[:cap(x.calls)])
	if max(cap(x.renderer.SQL), cap(x.key)) <= keptBuffer {
		x.executions.Put(x)
	}
}

// rescan makes the execution that of another text with the same parameters.
func (x *execution) rescan(sql []byte) error {
	x.query.Statement = &lexer.Statement{}
	x.bindings.Statement = x.query.Statement
	return x.query.Statement.Scan(sql, x.session.Mode)
}

// runInner runs a statement that the engine wrote, as part of this one. Its rows are raw.
func (x *execution) runInner(sql string) (*wire.Table, wire.OK, error) {
	inner := x.begin(x.ctx, x.session, Query{})
	defer inner.end()
	inner.inner, inner.quiet, inner.raw = true, true, true
	inner.atomic, inner.timestamp, inner.trace = x.atomic, x.timestamp, x.trace
	if err := inner.rescan([]byte(sql)); err != nil {
		return nil, wire.OK{}, err
	}
	rows := &wire.Table{}
	ok, err := inner.execute(rows)
	ok.Warnings = inner.dropped
	return rows, ok, err
}

// Param implements plan.Outside.
func (x *execution) Param(index int) (vschema.Value, bool) {
	if index >= len(x.query.Params) {
		return vschema.Value{}, false
	}
	return x.query.Params[index].Value(x.number[:0]), true
}

// AppendParam implements plan.Outside.
func (x *execution) AppendParam(dst []byte, index int) []byte {
	if index >= len(x.query.Params) {
		return append(dst, '?')
	}
	return x.query.Params[index].AppendLiteral(dst, x.session.Mode)
}

// AppendSession implements plan.Outside.
func (x *execution) AppendSession(dst []byte, name string) []byte {
	if name != plan.SourceLock {
		return x.session.AppendValue(dst, name)
	}
	if strings.HasPrefix(x.session.Variable("transaction_isolation"), "READ-") {
		return dst
	}
	return append(dst, " lock in share mode"...)
}

// text renders a template with its parameters spliced in. The result is the caller's to keep.
func (x *execution) text(t plan.Template, fills ...[]byte) []byte {
	return (&plan.Renderer{Bindings: &x.bindings, Fills: fills}).Render(t)
}

// fixClock gives NOW() one value on all the statement's connections.
func (x *execution) fixClock() {
	if !x.plan.UsesClock || x.timestamp != "" || x.session.Settings().Literal("timestamp") != "" {
		return
	}
	root := x.plan.Root
	if write, ok := root.(*plan.Write); ok {
		root = write.Route
	}
	if route, ok := root.(*plan.Route); !ok || !route.Kind.SingleShard() || len(x.plan.Scalars) > 0 {
		now := time.Now()
		x.timestamp = fmt.Sprintf("%d.%06d", now.Unix(), now.Nanosecond()/int(time.Microsecond))
	}
}

// conn returns the session's connection to a shard, ready for a new request.
func (x *execution) conn(shard *vschema.Shard, access txn.Access) (*backend.Conn, error) {
	conn, err := x.session.Conn(x.ctx, shard, access)
	if err != nil {
		return nil, err
	}
	// A transaction has one connection to a shard, which an earlier stream may still be reading.
	for _, earlier := range x.streams {
		if earlier.conn == conn {
			if err := earlier.setAside(); err != nil {
				x.session.Release(conn)
				return nil, err
			}
		}
	}
	x.adjust(conn)
	return conn, nil
}

func (x *execution) adjust(conn *backend.Conn) {
	if x.raw {
		conn.Use(conn.Settings().With("character_set_results", "NULL"))
	}
	if x.timestamp != "" {
		conn.Use(conn.Settings().With("timestamp", x.timestamp))
	}
}

func (x *execution) release(conn *backend.Conn) {
	if x.quiet {
		x.dropped += conn.TakeWarnings()
	}
	x.session.Release(conn)
}

// rawly runs a step whose rows go back into SQL.
func (x *execution) rawly(step func() error) error {
	defer func(was bool) { x.raw = was }(x.raw)
	x.raw = true
	return step()
}

// atomically makes several steps, or a step on several shards, succeed or fail as one.
func (x *execution) atomically(steps func() error) error {
	if x.atomic {
		return steps()
	}
	x.atomic, x.ownTransaction = true, !x.session.Txn.InTransaction()
	defer func() { x.atomic = false }()
	return x.session.Txn.Atomically(x.ctx, func() error {
		defer x.releaseStreams()
		return steps()
	})
}

func (x *execution) readAccess() txn.Access {
	switch {
	case x.plan.CallsStored && x.session.Tablet == vschema.Primary && x.session.Txn.InTransaction():
		return txn.Write
	case x.plan.Locks || len(x.plan.Writes) > 0:
		return txn.Lock
	case len(x.plan.Reads) == 0:
		return txn.NoTable
	}
	return txn.Read
}

func (x *execution) isTemporary(table *vschema.Table) bool {
	return len(x.session.Temporary) > 0 && x.session.Temporary[routing.NameOf(table)] == table
}

func (x *execution) homeOf(table *vschema.Table) *vschema.Table {
	for _, read := range x.plan.Copies {
		if read.Copy == table {
			return read.Home
		}
	}
	return table
}

// charge counts bytes that the statement holds, and fails past its budget or the process's.
func (x *execution) charge(bytes int) error {
	x.charged += int64(bytes)
	switch held := x.held.Add(int64(bytes)); {
	case x.charged > x.config.QueryMemory:
		return overBudget("The statement needs", x.config.QueryMemory, "limits.query_memory")
	case held > x.config.ProcessMemory:
		return overBudget("The running statements together need", x.config.ProcessMemory, "limits.process_memory")
	}
	return nil
}

func (x *execution) refund(bytes int64) {
	if bytes != 0 {
		x.charged -= bytes
		x.held.Add(-bytes)
	}
}

func overBudget(who string, limit int64, setting string) error {
	return mysql.NewError(mysql.ER_OUT_OF_RESOURCES, fmt.Sprintf(
		"%s more than %d bytes for rows from several shards; narrow the query or raise %s", who, limit, setting))
}

// rowSize is what a kept row costs.
func rowSize(row wire.Row) int {
	const sliceHeader = 24
	size := sliceHeader * (len(row) + 1)
	for _, cell := range row {
		size += len(cell)
	}
	return size
}
