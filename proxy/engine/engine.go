// Package engine runs queries and writes. It finds a statement's plan in the
// cache or has it built, sends the plan's routes to the shards, and streams what
// comes back through the plan's operators to the client.
//
// A statement runs on one goroutine. It writes to all its shards before it
// reads from any, so the shards work in parallel. Rows are text inside the
// engine, whichever protocol carries them; a relayed reply is not decoded at all.
package engine

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/proxy/sequence"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/stats"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
)

const deadlockRetries = 3

// Config bounds what statements may use.
type Config struct {
	// QueryMemory and ProcessMemory bound the bytes that one statement, and all together, may hold.
	QueryMemory, ProcessMemory int64
	// BatchRows is how many rows of a bulk write go to a shard at a time.
	BatchRows int
	// Stats gives each plan its counters.
	Stats *stats.Registry
}

// SystemTables supplies information_schema.
type SystemTables interface {
	// Rows gives a table as one logical server would show it to the session: all its columns, in UTF-8.
	// hints maps lower-case column names to values that the query demands.
	Rows(ctx context.Context, s *session.Session, table string, hints map[string]string) ([]wire.Row, error)
}

// Engine is shared by all connections.
type Engine struct {
	config  Config
	schemas *schema.Tracker
	ids     *sequence.Allocator
	system  SystemTables
	// mirror is nil in the engine that runs the repeated reads, which has repeats set.
	mirror  *Mirror
	repeats bool

	cache      atomic.Pointer[cache]
	executions sync.Pool
	// held counts the bytes that running statements hold.
	held atomic.Int64
	// turn spreads the work that any shard can do.
	turn atomic.Uint64
}

// New returns an engine.
func New(config Config, schemas *schema.Tracker, ids *sequence.Allocator, system SystemTables) *Engine {
	return &Engine{config: config, schemas: schemas, ids: ids, system: system}
}

// Held counts the bytes that running statements hold.
func (e *Engine) Held() int64 { return e.held.Load() }

// Query is one statement with its bound values.
type Query struct {
	Statement *lexer.Statement
	Params    []wire.Param
	// Binary says that the client wants rows in the binary protocol.
	Binary bool
	// LocalFile asks the client for a file. It is nil if the client does not allow that.
	LocalFile func(name string) (io.ReadCloser, error)
}

// Execute runs a statement. Its rows, if it has any, go to out.
func (e *Engine) Execute(ctx context.Context, s *session.Session, q Query, out wire.Sink) (wire.OK, error) {
	x := e.begin(ctx, s, q)
	defer x.end()
	switch q.Statement.Verb {
	case "explain", "describe", "desc", "vexplain":
		return wire.OK{}, x.explain(out)
	case "load":
		return x.loadData()
	case "do":
		if err := x.rescan(append([]byte("select "), afterVerb(q.Statement)...)); err != nil {
			return wire.OK{}, err
		}
		out = discard{}
	}
	return x.execute(out)
}

func afterVerb(statement *lexer.Statement) []byte {
	cursor := statement.Cursor()
	cursor.Next()
	return cursor.Rest()
}

// execute runs the statement, and once more if it failed for want of a table or column that the shards have gained.
func (x *execution) execute(out wire.Sink) (wire.OK, error) {
	router := x.schemas.Router()
	ok, err := x.planAndRun(router, out)
	if err != nil && !x.answered && x.learns(router, err) {
		router = x.schemas.Router()
		ok, err = x.planAndRun(router, out)
	}
	if err != nil {
		err = x.outwaitFence(router, err, func(router *routing.Router) (err error) {
			ok, err = x.planAndRun(router, out)
			return err
		})
	}
	// Statements that one MySQL would queue can deadlock across shards. The loser has left nothing behind.
	for retries := 0; retries < deadlockRetries && x.ownTransaction && wire.HasCode(err, mysql.ER_LOCK_DEADLOCK); retries++ {
		ok, err = x.planAndRun(x.schemas.Router(), out)
	}
	return ok, err
}

// learns reports whether the error may come from a stale schema, and there is a newer one.
func (x *execution) learns(router *routing.Router, err error) bool {
	x.releaseStreams()
	return wire.HasCode(err, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_FIELD_ERROR, mysql.ER_WRONG_VALUE_COUNT_ON_ROW) &&
		x.schemas.Refresh(x.ctx) == nil && x.schemas.Router() != router
}

func (x *execution) planAndRun(router *routing.Router, out wire.Sink) (wire.OK, error) {
	if err := x.prepare(router); err != nil {
		return wire.OK{}, err
	}
	if err := x.checkScatters(); err != nil {
		return wire.OK{}, err
	}
	if err := x.runScalars(); err != nil {
		return wire.OK{}, err
	}
	switch root := x.plan.Root.(type) {
	case *plan.Write:
		return x.write(root)
	case *plan.Insert:
		return x.insert(root)
	case *plan.Change:
		return x.change(root)
	case *plan.Refusal:
		return wire.OK{}, root.Err
	}
	if router.HasMirrors() && x.mirror != nil {
		return x.answerAndMirror(router, out)
	}
	return x.answer(out)
}

// prepare finds the statement's plan, and makes sure that the session may run it.
func (x *execution) prepare(router *routing.Router) error {
	entry, err := x.findPlan(router)
	if err != nil {
		return err
	}
	x.plan = entry.plan
	if !x.inner {
		x.session.Tally.Planned(entry.meter, &x.bindings)
	}
	if err := x.admit(router); err != nil {
		return err
	}
	if len(router.Moving) > 0 && !x.inner && x.schemas.Router() != router { // It may have been held during a switch.
		return x.prepare(x.schemas.Router())
	}
	if entry.plan.NeedsCheck && !entry.checked.Load() {
		if _, err := x.describe(router); err != nil {
			return err
		}
		entry.checked.Store(true)
	}
	x.fixClock()
	return nil
}

func (x *execution) admit(router *routing.Router) error {
	if x.inner {
		return nil
	}
	access := txn.Read
	if x.plan.Locks {
		access = txn.Lock
	}
	for _, table := range x.plan.Reads {
		if err := x.session.Authorize(table.Keyspace.Name, access); err != nil {
			return err
		}
		if !x.isTemporary(table) && !slices.Contains(x.plan.Writes, table) {
			if err := x.session.Txn.Admit(x.ctx, x.homeOf(table), txn.Read); err != nil {
				return err
			}
		}
	}
	for _, table := range x.plan.Writes {
		if err := x.session.Authorize(table.Keyspace.Name, txn.Write); err != nil {
			return err
		}
		if !x.isTemporary(table) {
			if err := router.CheckWrite(table); err != nil {
				return err
			}
			if err := x.session.Txn.Admit(x.ctx, table, txn.Write); err != nil {
				return err
			}
			x.session.NoteWrite(table)
		}
	}
	return nil
}

// Describe returns the columns of a statement's result without running it.
func (e *Engine) Describe(ctx context.Context, s *session.Session, statement *lexer.Statement) ([]wire.Column, error) {
	switch statement.Verb {
	case "explain", "describe", "desc", "vexplain", "load", "do":
		return nil, nil
	}
	x := e.begin(ctx, s, Query{Statement: statement})
	defer x.end()
	router := e.schemas.Router()
	columns, err := x.cachedDescription(router)
	if err != nil && x.learns(router, err) {
		router = e.schemas.Router()
		columns, err = x.cachedDescription(router)
	}
	err = x.outwaitFence(router, err, func(router *routing.Router) (err error) {
		columns, err = x.cachedDescription(router)
		return err
	})
	return columns, err
}

type discard struct{}

func (discard) Columns([]wire.Column) error { return nil }
func (discard) Row(wire.Row) error          { return nil }
