package txn

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/tablelock"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// defaultLockWait is MySQL's lock_wait_timeout.
const defaultLockWait = 365 * 24 * time.Hour

// Resolver finds the home of a name in LOCK TABLES, and checks that the user may so access it.
type Resolver func(name routing.Name, access Access) (*vschema.Table, error)

// Admit waits until no LOCK TABLES of another client forbids a statement's use of a table.
func (c *Client) Admit(ctx context.Context, table *vschema.Table, access Access) error {
	return c.locks.Admit(ctx, tablelock.Use{Table: table, Write: access == Write})
}

func (c *Client) lockWait() time.Duration {
	if seconds := number([]byte(c.owner.Variable("lock_wait_timeout"))); seconds > 0 {
		return time.Duration(seconds) * time.Second
	}
	return defaultLockWait
}

func (c *Client) execLock(ctx context.Context, cur *lexer.Cursor, resolve Resolver) error {
	var uses []tablelock.Use
	for more := true; more; more = cur.Accept(",") {
		name, access, ok := parseLock(cur)
		if !ok {
			return cur.SyntaxError()
		}
		table, err := resolve(name, access)
		if err != nil {
			return err
		}
		if table.Schema == nil && table.View == nil {
			return mysql.NewDefaultError(mysql.ER_NO_SUCH_TABLE, table.Keyspace.Name, name.Table)
		}
		uses = addUse(uses, table, access, resolve)
	}
	if err := expectEnd(cur); err != nil {
		return err
	}
	if err := c.Commit(ctx); err != nil {
		return err
	}
	return c.locks.Lock(ctx, uses)
}

// parseLock reads: name [[AS] alias] {READ [LOCAL] | [LOW_PRIORITY] WRITE}
func parseLock(cur *lexer.Cursor) (name routing.Name, access Access, ok bool) {
	if name.Keyspace, name.Table, ok = cur.QualifiedName(); !ok {
		return name, Read, false
	}
	if cur.Accept("as") || !cur.Peek().IsAny("read", "write", "low_priority") {
		cur.Name()
	}
	if cur.Accept("read", "local") || cur.Accept("read") {
		return name, Read, true
	}
	return name, Write, cur.Accept("low_priority", "write") || cur.Accept("write")
}

// addUse adds a table, or a view and what it reads. A column that is named like a table locks
// that table too, which is harmless.
func addUse(uses []tablelock.Use, table *vschema.Table, access Access, resolve Resolver) []tablelock.Use {
	use := tablelock.Use{Table: table, Write: access == Write}
	if slices.Contains(uses, use) {
		return uses
	}
	uses = append(uses, use)
	if table.View == nil {
		return uses
	}
	for cur := lexer.NewCursor([]byte(table.View.SQL), 0); !cur.AtEnd(); {
		keyspace, name, ok := cur.QualifiedName()
		if !ok {
			cur.Next()
			continue
		}
		base, err := resolve(routing.Name{Keyspace: cmp.Or(keyspace, table.Keyspace.Name), Table: name}, access)
		if err == nil && (base.Schema != nil || base.View != nil) {
			uses = addUse(uses, base, access, resolve)
		}
	}
	return uses
}

func (c *Client) execUnlock(ctx context.Context, cur *lexer.Cursor) error {
	if err := expectEnd(cur); err != nil || !c.locks.Holding() {
		return err
	}
	defer c.locks.Unlock()
	return c.Commit(ctx)
}
