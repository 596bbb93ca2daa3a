package txn

import (
	"context"
	"errors"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// Atomically runs a statement of several steps or shards so that it takes effect whole or not
// at all. The statement must release its connections before it returns.
func (c *Client) Atomically(ctx context.Context, statement func() error) error {
	if c.atomic {
		return statement()
	}
	c.atomic = true
	defer func() { c.atomic = false }()
	if c.current == nil && c.autocommit {
		return c.inOwnTransaction(ctx, statement)
	}
	return c.Tentatively(statement)
}

// Tentatively undoes some steps if they fail. It is for use inside Atomically, by a statement that can go on without them.
func (c *Client) Tentatively(steps func() error) error {
	t := c.transaction()
	mark := len(t.savepoints)
	t.pushSavepoint(savepoint{ofStatement: true})
	err := steps()
	if err != nil {
		_ = t.rollbackTo(mark) // its failure is the transaction's, which Finish reports
	}
	t.savepoints = t.savepoints[:mark]
	return err
}

func (c *Client) inOwnTransaction(ctx context.Context, statement func() error) error {
	t := c.transaction()
	err := statement()
	if err == nil {
		return c.Commit(ctx)
	}
	if f := t.failed(); f != nil {
		err = f.err
	}
	c.Rollback()
	return err
}

// Finish must follow every statement. It takes the statement's error, or nil, and returns the
// one for the client. If any branch was rolled back, it rolls back the rest.
func (c *Client) Finish(err error) error {
	if c.nextSpent {
		c.next, c.nextSpent = Characteristics{}, false
	}
	if c.wroteAlone && errors.Is(err, backend.ErrLost) {
		err = errOutcomeUnknown(err)
	}
	c.wroteAlone = false
	if c.current != nil {
		err = c.checkBranches(c.current, err)
	}
	if c.current == nil {
		c.locks.Leave()
	}
	return err
}

func (c *Client) checkBranches(t *transaction, err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.failure
	if f == nil || len(t.branches) == 0 && !f.expected {
		return err
	}
	endedByRoutine := f.by != nil && len(without(t.with(Write), f.by)) == 0
	t.abortLocked()
	if endedByRoutine || f.expected {
		c.current = nil
	}
	if endedByRoutine {
		c.owner.Committed()
		return err
	}
	return f.err
}

// transaction returns the current transaction, which it opens if need be.
func (c *Client) transaction() *transaction {
	if c.current == nil {
		c.open(Characteristics{})
	}
	return c.current
}

func (c *Client) open(chosen Characteristics) {
	effective := chosen.over(c.next).over(c.sessionCharacteristics())
	c.next, c.current = Characteristics{}, &transaction{coordinator: c.coordinator, id: newTransactionID(), effective: effective, begin: "begin"}
}

func (c *Client) sessionCharacteristics() Characteristics {
	readOnly := c.owner.Variable("transaction_read_only")
	ch := Characteristics{Isolation: strings.ToUpper(c.owner.Variable("transaction_isolation"))}
	ch.ReadOnly = readOnly == "1" || strings.EqualFold(readOnly, "ON")
	ch.ReadWrite = !ch.ReadOnly
	return ch
}

// Begin commits the open transaction, releases table locks, and starts another transaction.
func (c *Client) Begin(ctx context.Context, chosen Characteristics) error {
	if err := c.Commit(ctx); err != nil {
		return err
	}
	c.locks.Leave()
	c.locks.Unlock()
	c.open(chosen)
	c.current.explicit = true
	return nil
}

// Commit commits the open transaction, if there is one. Afterwards there is none, even on error.
func (c *Client) Commit(ctx context.Context) error {
	t := c.current
	if t == nil {
		return nil
	}
	c.current = nil
	err := t.commit(ctx)
	if !wire.HasCode(err, mysql.ER_XA_RBROLLBACK) {
		c.owner.Committed()
	}
	return err
}

// Rollback rolls back the open transaction, if there is one.
func (c *Client) Rollback() {
	if t := c.current; t != nil {
		c.current = nil
		t.abort()
	}
}

// SetAutocommit commits the open transaction when it turns autocommit on.
func (c *Client) SetAutocommit(ctx context.Context, on bool) error {
	if on && !c.autocommit {
		if err := c.Commit(ctx); err != nil {
			return err
		}
	}
	c.autocommit = on
	return nil
}

// SetNext is SET TRANSACTION, which holds for the next transaction only.
func (c *Client) SetNext(ch Characteristics) error {
	if c.active() {
		return mysql.NewError(mysql.ER_CANT_CHANGE_TX_CHARACTERISTICS,
			"Transaction characteristics can't be changed while a transaction is in progress")
	}
	c.next = ch.over(c.next)
	return nil
}

// Autocommit is the value of the variable.
func (c *Client) Autocommit() bool { return c.autocommit }

// InTransaction reports whether a statement would be part of a transaction.
func (c *Client) InTransaction() bool { return c.current != nil || !c.autocommit }

func (c *Client) active() bool {
	return c.current != nil && (c.current.explicit || c.current.begunOnShards)
}

// Status returns the protocol's status flags for transactions.
func (c *Client) Status() (flags uint16) {
	if c.autocommit {
		flags |= mysql.SERVER_STATUS_AUTOCOMMIT
	}
	if c.active() {
		flags |= mysql.SERVER_STATUS_IN_TRANS
		if c.current.effective.ReadOnly {
			flags |= mysql.SERVER_STATUS_IN_TRANS_READONLY
		}
	}
	return flags
}

// Reset rolls back and lets go of all that the client holds.
func (c *Client) Reset() {
	c.Rollback()
	c.unpinAll()
	c.locks.Leave()
	c.locks.Unlock()
	c.autocommit, c.next = true, Characteristics{}
}

// Close is for a client that has gone.
func (c *Client) Close() {
	c.Reset()
	c.locks.Close()
}
