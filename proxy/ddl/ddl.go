// Package ddl runs the statements that define things: CREATE, ALTER, DROP, RENAME and TRUNCATE, and
// those that maintain tables.
//
// A statement is read only as far as it takes to find its shards and to check that they can keep
// its promises. MySQL does the rest. It runs on one shard first, so that most errors change
// nothing, and returns once every proxy has read the new definitions.
package ddl

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/proxy/sequence"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Executor runs DDL for all sessions.
type Executor struct {
	Store   *topo.Store
	Schemas *schema.Tracker
	IDs     *sequence.Allocator
	// Describe gives the columns of a SELECT, and Write runs an INSERT, both as if the client had sent them.
	Describe func(context.Context, *session.Session, *lexer.Statement) ([]wire.Column, error)
	Write    func(context.Context, *session.Session, *lexer.Statement) (wire.OK, error)
}

// request is one statement on its way.
type request struct {
	*Executor
	session *session.Session
	router  *routing.Router
	cursor  *lexer.Cursor
	mode    lexer.Mode
	// touched holds the keyspaces whose definitions may have changed, and viewEdits the stored views that do.
	touched   map[string]bool
	viewEdits []func(*topo.Change)
	// changed holds the shards that have run the statement, or may have.
	changed []*vschema.Shard
	// renumbered holds the tables whose generated ids may start from another value now.
	renumbered []routing.Name
	created    *vschema.Table
	// databases holds, in lower case, all on the shards' servers. It is read only for stored programs.
	databases map[string]bool
	started   time.Time
}

// Execute runs a statement. Only ANALYZE and its kin write rows to out.
func (e *Executor) Execute(ctx context.Context, s *session.Session, stmt *lexer.Statement, out wire.Sink) (ok wire.OK, err error) {
	err = outwaitSwitch(ctx, func() (err error) {
		ok, err = e.attempt(ctx, s, stmt, out)
		return err
	})
	return ok, err
}

func (e *Executor) attempt(ctx context.Context, s *session.Session, stmt *lexer.Statement, out wire.Sink) (wire.OK, error) {
	r := &request{
		Executor: e, session: s, router: e.Schemas.Router(), cursor: stmt.Cursor(), mode: stmt.Mode,
		touched: map[string]bool{}, started: time.Now(),
	}
	if stmt.Params > 0 {
		return wire.OK{}, unsupported("DDL cannot take parameters")
	}
	if s.Tablet != vschema.Primary {
		return wire.OK{}, mysql.NewError(mysql.ER_OPTION_PREVENTS_STATEMENT, "This connection is aimed at read-only replicas; run USE @primary before DDL")
	}
	if err := r.refuseServerAccess(stmt.SQL); err != nil {
		return wire.OK{}, err
	}
	if head := r.cursor.Peek(); !head.IsAny("create", "drop") || !isTemporary(*r.cursor) {
		if err := s.Txn.Commit(ctx); err != nil {
			return wire.OK{}, err
		}
	}
	ok, err := r.dispatch(ctx, out)
	if err == nil {
		r.warnIfPinned(r.created)
	}
	return ok, r.finish(ctx, err)
}

func isTemporary(ahead lexer.Cursor) bool {
	ahead.Next()
	return ahead.Accept("temporary")
}

func (r *request) dispatch(ctx context.Context, out wire.Sink) (wire.OK, error) {
	switch verb := r.keyword(); verb {
	case "create", "alter", "drop":
		return r.define(ctx, verb)
	case "truncate":
		return r.truncate(ctx)
	case "rename":
		if !r.tableKeyword() {
			return wire.OK{}, r.unknownObject(verb)
		}
		return r.renameTables(ctx)
	default:
		return wire.OK{}, r.maintain(ctx, verb, out)
	}
}

// heading is what stands between the verb and the kind of object.
type heading struct {
	verb                string
	replaces, temporary bool
	// options are words to pass on, such as UNIQUE or ALGORITHM=MERGE.
	options string
}

func (r *request) define(ctx context.Context, verb string) (wire.OK, error) {
	head := r.heading(verb)
	ahead := *r.cursor
	object := r.keyword()
	switch statement := verb + " " + object; {
	case statement == "create table":
		return r.createTable(ctx, head.temporary)
	case statement == "alter table":
		return r.alterTable(ctx)
	case statement == "drop table" || statement == "drop tables":
		return r.dropTables(ctx, head.temporary)
	case statement == "create index" || statement == "drop index":
		return r.defineIndex(ctx, head)
	case statement == "drop view":
		return r.dropViews(ctx)
	case object == "view":
		return r.defineView(ctx, head)
	case object == "database" || object == "schema":
		return r.defineDatabase(ctx, verb)
	case object == "procedure" || object == "function" || object == "trigger" || object == "event":
		return r.defineProgram(ctx, verb, object)
	}
	*r.cursor = ahead
	return wire.OK{}, r.unknownObject(verb)
}

func (r *request) heading(verb string) heading {
	c := r.cursor
	head := heading{verb: verb, replaces: c.Accept("or", "replace") || verb == "alter", temporary: c.Accept("temporary")}
	for {
		switch {
		case c.Accept("definer", "="): // All clients share one account on the shards, so that is the definer.
			c.Next()
			if !c.Accept("(", ")") && c.Peek().Kind == lexer.UserVariable {
				c.Next()
			}
		case c.Accept("algorithm", "="):
			head.options += " ALGORITHM = " + r.keyword()
		case c.Accept("sql", "security"):
			head.options += " SQL SECURITY " + r.keyword()
		case c.Peek().IsAny("unique", "fulltext", "spatial"):
			head.options += " " + r.keyword()
		default:
			return head
		}
	}
}

// keyword takes a word and returns it in lower case. It is empty if something else comes next.
func (r *request) keyword() string {
	if r.cursor.Peek().Kind != lexer.Word {
		return ""
	}
	return strings.ToLower(string(r.cursor.Next().Text))
}

func (r *request) tableKeyword() bool { return r.cursor.Accept("table") || r.cursor.Accept("tables") }

func (r *request) unknownObject(verb string) error {
	if object := r.cursor.Peek(); object.IsAny(serverObjects...) {
		return session.ServerWideError(strings.ToUpper(verb + " " + string(object.Text)))
	}
	return r.cursor.SyntaxError()
}

func (r *request) expectEnd() error {
	if !r.cursor.AtEnd() {
		return r.cursor.SyntaxError()
	}
	return nil
}

func unsupported(format string, args ...any) error {
	return mysql.NewError(mysql.ER_NOT_SUPPORTED_YET, fmt.Sprintf(format, args...))
}
