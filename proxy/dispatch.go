package proxy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

var (
	// serverStatements act on a MySQL server as a whole. Each is given by its first words.
	serverStatements = [][]string{
		{"grant"}, {"revoke"}, {"shutdown"}, {"restart"}, {"flush"}, {"reset"}, {"purge"}, {"change"}, {"stop"},
		{"install"}, {"uninstall"}, {"clone"}, {"binlog"}, {"import"}, {"cache"}, {"load", "index"},
		{"start", "replica"}, {"start", "slave"}, {"start", "group_replication"},
		{"lock", "instance"}, {"unlock", "instance"}, {"alter", "instance"},
		{"create", "user"}, {"alter", "user"}, {"drop", "user"}, {"rename", "user"}, {"create", "role"}, {"drop", "role"},
		{"create", "server"}, {"alter", "server"}, {"drop", "server"},
		{"create", "tablespace"}, {"alter", "tablespace"}, {"drop", "tablespace"},
		{"create", "resource"}, {"alter", "resource"}, {"drop", "resource"},
	}
	unsupportedVerbs = []string{"handler", "help", "get", "signal", "resignal", "checksum"}
)

// dispatch hands a statement to the part that runs it.
func (c *client) dispatch(ctx context.Context, q engine.Query, out wire.Sink) (wire.OK, error) {
	switch stmt := q.Statement; {
	case stmt.Params != len(q.Params): // a question mark outside a prepared statement
		return wire.OK{}, lexer.SyntaxError(stmt.SQL, slices.Collect(lexer.ParamOffsets(stmt.SQL, stmt.Mode))[0])
	case isForEngine(stmt):
		return c.server.engine.Execute(ctx, c.session, q, out)
	case stmt.Verb == "call":
		return c.call(ctx, q)
	}
	stmt, err := withLiterals(q)
	if err != nil {
		return wire.OK{}, err
	}
	if err := refuseServerStatement(stmt); err != nil {
		return wire.OK{}, err
	}
	switch stmt.Verb {
	case "prepare":
		return wire.OK{Info: "Statement prepared"}, c.prepareNamed(ctx, stmt)
	case "execute":
		return c.executeNamed(ctx, stmt, out)
	case "show", "describe", "desc", "explain":
		return c.show(ctx, stmt, out)
	case "create", "alter", "drop", "rename", "truncate", "analyze", "optimize", "check", "repair":
		if !stmt.Cursor().Accept("drop", "prepare") {
			return c.server.ddl.Execute(ctx, c.session, stmt, out)
		}
	}
	return wire.OK{}, c.control(ctx, stmt)
}

// control runs the statements that have no result.
func (c *client) control(ctx context.Context, stmt *lexer.Statement) error {
	switch stmt.Verb {
	case "": // only comments
		return nil
	case "begin", "start", "commit", "rollback", "savepoint", "release", "lock", "unlock", "xa":
		disconnect, err := c.session.Txn.Exec(ctx, stmt, c.resolveHome)
		if disconnect {
			c.leaving.Store(true)
		}
		return err
	case "set":
		err := c.session.Set(ctx, stmt, c.selectTable)
		c.followTimeout()
		return err
	case "use":
		return c.use(stmt)
	case "kill":
		return c.killStatement(ctx, stmt)
	case "deallocate", "drop":
		return c.deallocate(stmt)
	}
	if slices.Contains(unsupportedVerbs, stmt.Verb) {
		return notSupported(strings.ToUpper(stmt.Verb))
	}
	return stmt.Cursor().SyntaxError()
}

func isForEngine(stmt *lexer.Statement) bool {
	switch stmt.Verb {
	case "select", "insert", "update", "delete", "replace", "with", "table", "values", "do", "vexplain":
		return true
	case "load":
		return !stmt.Cursor().Accept("load", "index")
	case "explain", "describe", "desc": // of a statement, not of a table
		cur := stmt.Cursor()
		cur.Next()
		return cur.Accept("format", "=") || cur.Peek().IsAny(
			"select", "insert", "update", "delete", "replace", "with", "table", "values", "(", "analyze", "for", "into")
	}
	return false
}

func refuseServerStatement(stmt *lexer.Statement) error {
	for _, words := range serverStatements {
		if words[0] == stmt.Verb && stmt.Cursor().Accept(words...) {
			return session.ServerWideError(strings.ToUpper(strings.Join(words, " ")))
		}
	}
	return nil
}

func notSupported(what string) error {
	return mysql.NewError(mysql.ER_NOT_SUPPORTED_YET, fmt.Sprintf("Switchyard does not support %s", what))
}

// resolveHome finds and authorizes a table of LOCK TABLES.
func (c *client) resolveHome(name routing.Name, access txn.Access) (*vschema.Table, error) {
	s := c.session
	if table := s.Temporary[routing.Name{Keyspace: cmp.Or(name.Keyspace, s.Keyspace), Table: name.Table}]; table != nil {
		return table, nil
	}
	resolution, err := c.server.schemas.Router().Resolve(name, s.Keyspace, vschema.Primary)
	if err != nil {
		return nil, err
	}
	home := resolution.Targets[0]
	return home, s.Authorize(home.Keyspace.Name, access)
}
