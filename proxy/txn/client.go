package txn

import (
	"context"
	"slices"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/tablelock"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Access is what a statement does on a shard.
type Access int8

// The kinds of access, weakest first.
const (
	// NoTable is for a statement that touches no table, which in MySQL opens no transaction.
	NoTable Access = iota - 1
	Read
	// Lock is a locking read.
	Lock
	Write
)

// Owner is the session that a Client belongs to.
type Owner interface {
	// Variable returns a session variable's value, or "" for MySQL's default.
	Variable(name string) string
	// Reach lists the connections that the session would want to the shards it is likely to read.
	Reach() []backend.Want
	// Committed is called after each commit that may have taken effect.
	Committed()
}

// Client is one client's hold on shard connections. Only that client's goroutine may use it.
type Client struct {
	coordinator *Coordinator
	owner       Owner
	locks       *tablelock.Client
	autocommit  bool
	current     *transaction
	// next is for the next transaction, and nextSpent says that a lone statement was that.
	next      Characteristics
	nextSpent bool
	// wroteAlone says that the running statement writes under autocommit, on one shard.
	wroteAlone bool
	// atomic is true inside Atomically.
	atomic bool
	pins   []pin
	// temporaryShard joins every transaction first, since XA refuses temporary tables.
	temporaryShard *vschema.Shard
	// borrowed counts the pooled connections that it holds outside a transaction.
	borrowed int
}

// NewClient returns a client with autocommit on, which must be closed.
func (c *Coordinator) NewClient(owner Owner) *Client {
	client := &Client{coordinator: c, owner: owner, autocommit: true}
	client.locks = c.Locks.NewClient(client.lockWait)
	return client
}

// Conn returns the connection on which a statement must run on a shard, to be given back with
// Release. A transaction has one per shard. Read the reply to a write or locking read before
// sending the next on that connection: after a deadlock, the next would commit by itself.
func (c *Client) Conn(ctx context.Context, shard *vschema.Shard, tablet vschema.TabletType, settings *backend.Settings, access Access) (*backend.Conn, error) {
	want := backend.Want{Shard: shard, Tablet: tablet, Settings: settings}
	if c.pinned(shard) != nil {
		want.Tablet = vschema.Primary
	}
	if access == NoTable {
		return c.connForNoTable(ctx, want)
	}
	if c.current == nil && c.autocommit {
		if c.next != (Characteristics{}) {
			want.Settings, c.nextSpent = c.next.apply(settings), true
		}
		conn, err := c.connAlone(ctx, want)
		c.wroteAlone = c.wroteAlone || access == Write && err == nil
		return conn, err
	}
	t := c.transaction()
	t.mu.Lock()
	defer t.mu.Unlock()
	b, err := c.branch(ctx, t, want)
	if err != nil {
		return nil, err
	}
	t.lend(b, access)
	return b.conn, nil
}

func (c *Client) connForNoTable(ctx context.Context, want backend.Want) (*backend.Conn, error) {
	if t := c.current; t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		if b := t.find(want.Shard, want.Tablet); b != nil {
			b.conn.Use(want.Settings)
			t.lend(b, NoTable)
			return b.conn, nil
		}
	}
	return c.connAlone(ctx, want)
}

func (c *Client) connAlone(ctx context.Context, want backend.Want) (*backend.Conn, error) {
	conn, pinned, err := c.acquire(ctx, want)
	if err == nil && !pinned {
		c.borrowed++
	}
	return conn, err
}

// acquire returns the shard's pinned connection, or else a pooled one.
func (c *Client) acquire(ctx context.Context, want backend.Want) (conn *backend.Conn, pinned bool, err error) {
	if p := c.pinned(want.Shard); p != nil {
		return p.conn, true, p.use(want)
	}
	want.Overdraw = c.borrowed > 0 || c.current != nil && c.current.begunOnShards
	conn, err = c.coordinator.Pools.Get(ctx, want)
	return conn, false, err
}

// branch finds or adds the transaction's branch on a shard.
func (c *Client) branch(ctx context.Context, t *transaction, want backend.Want) (*branch, error) {
	b := t.find(want.Shard, want.Tablet)
	if b != nil && !sameServer(b.shard, want.Shard) {
		t.fail(&failure{err: errRolledBack(errNewPrimary(b.shard))})
	}
	if t.failure != nil {
		return nil, t.failure.err
	}
	if b != nil {
		b.conn.Use(want.Settings)
		return b, nil
	}
	if first := c.temporaryShard; first != nil && len(t.branches) == 0 && !sameShard(first, want.Shard) {
		if _, err := c.branch(ctx, t, backend.Want{Shard: first, Settings: want.Settings}); err != nil {
			return nil, err
		}
	}
	conn, pinned, err := c.acquire(ctx, want)
	if err != nil {
		return nil, err
	}
	b = &branch{shard: want.Shard, tablet: want.Tablet, conn: conn, connID: conn.ID(), pinned: pinned}
	t.join(b, c.sessionCharacteristics())
	return b, nil
}

// Unattached tells whether a read may run on any connection: no transaction, lock or pinned connection is involved.
func (c *Client) Unattached() bool {
	return c.current == nil && c.autocommit && len(c.pins) == 0 && c.next == (Characteristics{})
}

// Release gives back what Conn returned. It deals with unread replies.
func (c *Client) Release(conn *backend.Conn) {
	switch {
	case c.current != nil && c.current.takeBack(conn):
	case slices.ContainsFunc(c.pins, func(p pin) bool { return p.conn == conn }):
		leavePinned(conn)
	default:
		c.borrowed--
		conn.Release()
	}
}
