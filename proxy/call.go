package proxy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// abortingErrors may have ended the transaction, which txn tells by the connection's last error. So no query may follow them.
var abortingErrors = []uint16{
	mysql.ER_LOCK_DEADLOCK, mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_XA_RBDEADLOCK, mysql.ER_XA_RBROLLBACK, mysql.ER_XA_RBTIMEOUT,
}

// procedureCall is a parsed CALL.
type procedureCall struct {
	keyspace, name string
	arguments      []string
	variables      []string // among the arguments
}

// call runs a stored procedure on its keyspace's only shard, and relays all but the last of its results.
func (c *client) call(ctx context.Context, q engine.Query) (wire.OK, error) {
	call, err := parseCall(q.Statement)
	if err != nil {
		return wire.OK{}, err
	}
	shard, err := c.shardOfProcedure(call)
	if err != nil {
		return wire.OK{}, err
	}
	request, err := c.requestFor(ctx, call, q)
	if err != nil {
		return wire.OK{}, err
	}
	conn, err := c.session.Conn(ctx, shard, txn.Write)
	if err != nil {
		return wire.OK{}, err
	}
	defer c.session.Release(conn)
	c.session.BeforeCall(conn)
	if err := conn.Send(request); err != nil {
		return wire.OK{}, err
	}
	ok, err := c.relayResults(conn, call)
	if err != nil {
		if !conn.Broken() && !wire.HasCode(err, abortingErrors...) {
			_ = c.session.AfterCall(conn, call.variables) // What it did before it failed stays; its own error matters more.
		}
		return ok, err
	}
	if conn.InTransaction() && !c.session.Txn.InTransaction() {
		return ok, notSupported("a procedure that leaves a transaction of its own open; it was rolled back")
	}
	return ok, c.session.AfterCall(conn, call.variables)
}

func parseCall(stmt *lexer.Statement) (call procedureCall, err error) {
	cur := stmt.Cursor()
	cur.Next()
	var ok bool
	if call.keyspace, call.name, ok = cur.QualifiedName(); !ok {
		return call, cur.SyntaxError()
	}
	if cur.Accept("(") && !cur.Accept(")") {
		for more := true; more; more = cur.Accept(",") {
			if t := cur.Peek(); t.Kind == lexer.UserVariable {
				call.variables = append(call.variables, t.Name())
			}
			call.arguments = append(call.arguments, string(cur.Until(",")))
		}
		if slices.Contains(call.arguments, "") || !cur.Accept(")") {
			return call, cur.SyntaxError()
		}
	}
	if !cur.AtEnd() {
		return call, cur.SyntaxError()
	}
	return call, nil
}

func (c *client) shardOfProcedure(call procedureCall) (*vschema.Shard, error) {
	s := c.session
	name := cmp.Or(call.keyspace, s.Keyspace)
	if name == "" {
		return nil, mysql.NewDefaultError(mysql.ER_NO_DB_ERROR)
	}
	if s.Shard == "" { // A procedure must write where the keyspace's tables now are.
		name = c.server.schemas.Router().Redirect(name, s.Tablet)
	}
	if err := s.Authorize(name, txn.Write); err != nil {
		return nil, err
	}
	switch keyspace := c.server.vschema().Keyspaces[name]; {
	case keyspace == nil:
		return nil, mysql.NewDefaultError(mysql.ER_SP_DOES_NOT_EXIST, "PROCEDURE", name+"."+call.name)
	case name == s.Keyspace && s.Shard != "" && keyspace.Shard(s.Shard) != nil:
		return keyspace.Shard(s.Shard), nil
	case len(keyspace.Shards) > 1:
		return nil, notSupported(fmt.Sprintf("CALL in sharded keyspace %s, where a procedure would see only one shard's rows; "+
			"to run it on one, first USE `%s:%s`", name, name, keyspace.Shards[0].Name))
	default:
		return keyspace.Shards[0], nil
	}
}

// requestFor evaluates the arguments that need routing or authorizing. The others go as they are,
// so that variables and parameters can receive OUT values.
func (c *client) requestFor(ctx context.Context, call procedureCall, q engine.Query) (backend.Request, error) {
	request, params := backend.Request{Binary: q.Binary}, q.Params
	for i, argument := range call.arguments {
		var expression lexer.Statement
		if err := c.scan(&expression, []byte("("+argument+")")); err != nil {
			return request, err
		}
		own := params[:expression.Params]
		params = params[len(own):]
		if session.IsPlain(expression.SQL, expression.Mode) {
			request.Params = append(request.Params, own...)
			continue
		}
		bound, err := withLiterals(engine.Query{Statement: &expression, Params: own})
		if err == nil {
			call.arguments[i], err = c.session.Evaluate(ctx, bound.SQL, c.selectTable)
		}
		if err != nil {
			return request, err
		}
	}
	request.SQL = fmt.Appendf(nil, "CALL %s(%s)", lexer.QuoteName(call.name), strings.Join(call.arguments, ", "))
	return request, nil
}

// relayResults relays a procedure's result sets, and returns the OK that follows them.
func (c *client) relayResults(conn *backend.Conn, call procedureCall) (wire.OK, error) {
	for {
		result, err := conn.Receive()
		if err != nil {
			return wire.OK{}, err
		}
		if !result.HasRows() {
			return result.OK(), nil
		}
		if !c.login.Has(mysql.CLIENT_MULTI_RESULTS|mysql.CLIENT_MULTI_STATEMENTS) && !c.multiStatements {
			return wire.OK{}, mysql.NewDefaultError(mysql.ER_SP_BADSELECT, call.name)
		}
		status := c.session.Status() | mysql.SERVER_MORE_RESULTS_EXISTS
		// Some clients look for this flag before the rows, when only the columns can tell.
		if c.wire.Status = status; c.wire.Binary() && strings.EqualFold(result.Columns()[0].Table, call.name) {
			c.wire.Status |= mysql.SERVER_PS_OUT_PARAMS
		}
		if err := result.CopyHeader(c.wire, nil); err != nil {
			return wire.OK{}, err
		}
		if _, err := result.CopyRows(c.wire); err != nil {
			return wire.OK{}, err
		}
		if c.wire.Status = status; result.OutParameters() {
			c.wire.Status |= mysql.SERVER_PS_OUT_PARAMS
		}
		if err := c.wire.Finish(result.OK()); err != nil {
			return wire.OK{}, err
		}
	}
}
