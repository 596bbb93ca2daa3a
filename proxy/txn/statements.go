package txn

import (
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// Exec runs a statement that controls transactions or table locks. It reports whether the
// statement asks for the client to be disconnected.
func (c *Client) Exec(ctx context.Context, stmt *lexer.Statement, resolve Resolver) (disconnect bool, err error) {
	cur := lexer.NewCursor(stmt.SQL, stmt.Mode)
	switch {
	case cur.Accept("begin"):
		cur.Accept("work")
		if err := expectEnd(cur); err != nil {
			return false, err
		}
		return false, c.Begin(ctx, Characteristics{})
	case cur.Accept("start", "transaction"):
		return false, c.execStart(ctx, cur)
	case cur.Accept("rollback", "to"), cur.Accept("rollback", "work", "to"):
		return false, c.execRollbackTo(cur)
	case cur.Accept("commit"):
		return c.execEnd(ctx, cur, c.Commit)
	case cur.Accept("rollback"):
		return c.execEnd(ctx, cur, func(context.Context) error { c.Rollback(); return nil })
	case cur.Accept("savepoint"):
		return false, c.execSavepoint(cur)
	case cur.Accept("release", "savepoint"):
		return false, c.execRelease(cur)
	case cur.Accept("lock", "tables"), cur.Accept("lock", "table"):
		return false, c.execLock(ctx, cur, resolve)
	case cur.Accept("unlock", "tables"), cur.Accept("unlock", "table"):
		return false, c.execUnlock(ctx, cur)
	case stmt.Verb == "release":
		return false, cur.SyntaxError()
	default:
		words := strings.Fields(strings.ToUpper(string(cur.Next().Text) + " " + string(cur.Next().Text)))
		return false, mysql.NewError(mysql.ER_NOT_SUPPORTED_YET, "Switchyard does not support "+strings.Join(words, " "))
	}
}

func expectEnd(cur *lexer.Cursor) error {
	if !cur.AtEnd() {
		return cur.SyntaxError()
	}
	return nil
}

func (c *Client) execStart(ctx context.Context, cur *lexer.Cursor) error {
	var chosen Characteristics
	snapshot := false
	for more := !cur.AtEnd(); more; more = cur.Accept(",") {
		if cur.Accept("with", "consistent", "snapshot") {
			snapshot = true
		} else if !chosen.acceptAccess(cur) {
			return cur.SyntaxError()
		}
	}
	if err := expectEnd(cur); err != nil {
		return err
	}
	if err := c.Begin(ctx, chosen); err != nil || !snapshot {
		return err
	}
	return c.takeSnapshots(ctx)
}

// execEnd reads the options of COMMIT or ROLLBACK, and runs it.
func (c *Client) execEnd(ctx context.Context, cur *lexer.Cursor, end func(context.Context) error) (disconnect bool, err error) {
	cur.Accept("work")
	completion := strings.ToUpper(c.owner.Variable("completion_type"))
	chain := cur.Accept("and", "chain") || !cur.Accept("and", "no", "chain") && completion == "CHAIN"
	disconnect = !chain && cur.Accept("release") || !cur.Accept("no", "release") && !chain && completion == "RELEASE"
	if err := expectEnd(cur); err != nil {
		return false, err
	}
	chosen := c.next
	if c.current != nil {
		chosen = c.current.effective
	}
	c.next = Characteristics{}
	if err := end(ctx); err != nil {
		return false, err
	}
	if chain {
		return false, c.Begin(ctx, chosen)
	}
	return disconnect, nil
}

func savepointName(cur *lexer.Cursor) (string, error) {
	name, ok := cur.Name()
	if !ok {
		return "", cur.SyntaxError()
	}
	return name, expectEnd(cur)
}

func (c *Client) execSavepoint(cur *lexer.Cursor) error {
	name, err := savepointName(cur)
	if err == nil && c.InTransaction() {
		c.transaction().setSavepoint(name)
	}
	return err
}

// namedSavepoint reads a name, and returns its index among the open transaction's savepoints.
func (c *Client) namedSavepoint(cur *lexer.Cursor) (int, error) {
	name, err := savepointName(cur)
	if err != nil {
		return 0, err
	}
	if c.current != nil {
		if index := c.current.findSavepoint(name); index >= 0 {
			return index, nil
		}
	}
	return 0, errNoSavepoint(name)
}

func (c *Client) execRollbackTo(cur *lexer.Cursor) error {
	if ahead := *cur; ahead.Accept("savepoint") && !ahead.AtEnd() { // else that is its name
		*cur = ahead
	}
	index, err := c.namedSavepoint(cur)
	if err != nil {
		return err
	}
	return c.current.rollbackTo(index)
}

func (c *Client) execRelease(cur *lexer.Cursor) error {
	index, err := c.namedSavepoint(cur)
	if err == nil {
		c.current.savepoints = c.current.savepoints[:index]
	}
	return err
}
