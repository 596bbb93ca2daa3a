package txn

import (
	"context"
	"fmt"
	"slices"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/vschema"
)

// pin is a connection that holds a client's temporary tables or named locks.
type pin struct {
	shard *vschema.Shard
	conn  *backend.Conn
	// forLocks says that it may hold named locks.
	forLocks bool
}

// Pin keeps one connection to the shard's primary for all the client's statements there, until Reset.
// It is for named locks: MySQL cannot tell us when the last one is released.
func (c *Client) Pin(ctx context.Context, shard *vschema.Shard, settings *backend.Settings) error {
	err := c.addPin(ctx, shard, settings)
	if err == nil {
		c.pinned(shard).forLocks = true
	}
	return err
}

func (c *Client) addPin(ctx context.Context, shard *vschema.Shard, settings *backend.Settings) error {
	if c.pinned(shard) != nil {
		return nil
	}
	conn := c.pinBranch(shard, true)
	if conn == nil {
		var err error
		if conn, _, err = c.acquire(ctx, backend.Want{Shard: shard, Settings: settings}); err != nil {
			return err
		}
	}
	conn.Detach()
	c.pins = append(c.pins, pin{shard: shard, conn: conn})
	return nil
}

// PinTemporary is Pin for a temporary table. Transactions can use those of one shard, the latest.
func (c *Client) PinTemporary(ctx context.Context, shard *vschema.Shard, settings *backend.Settings) error {
	err := c.addPin(ctx, shard, settings)
	if err == nil {
		c.temporaryShard = shard
	}
	return err
}

// UnpinTemporary is for a client with no temporary table left. An open transaction keeps its connections until it ends.
func (c *Client) UnpinTemporary() {
	c.temporaryShard = nil
	c.pins = slices.DeleteFunc(c.pins, func(p pin) bool {
		if !p.forLocks && c.pinBranch(p.shard, false) == nil {
			p.conn.Release()
		}
		return !p.forLocks
	})
}

// pinBranch marks and returns the connection that the open transaction has to the shard, or nil.
func (c *Client) pinBranch(shard *vschema.Shard, pinned bool) *backend.Conn {
	t := c.current
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	b := t.find(shard, vschema.Primary)
	if b == nil {
		return nil
	}
	b.pinned = pinned
	return b.conn
}

func (c *Client) pinned(shard *vschema.Shard) *pin {
	for i := range c.pins {
		if sameShard(c.pins[i].shard, shard) {
			return &c.pins[i]
		}
	}
	return nil
}

func (p *pin) use(want backend.Want) error {
	if !sameServer(p.shard, want.Shard) {
		p.conn.Sever()
	}
	if p.conn.Broken() {
		return fmt.Errorf("the connection to shard %s that held this session's temporary tables or locks was lost", p.shard)
	}
	p.conn.Use(want.Settings)
	return nil
}

// leavePinned ends a statement that ran outside any transaction of ours.
func leavePinned(conn *backend.Conn) {
	_ = conn.Discard() // Lost tells
	_ = conn.TakeError()
	if conn.InTransaction() { // a stored routine left it open, and a pooled connection would be closed
		_, _ = conn.Exec(rollBack(&branch{})[0])
	}
}

// Pinned reports whether the client has a connection of its own to any shard.
func (c *Client) Pinned() bool { return len(c.pins) > 0 }

// Lost reports whether temporary tables or named locks went with a broken connection. The client
// should then be disconnected, which is how it would learn of that from one MySQL.
func (c *Client) Lost() bool {
	if len(c.pins) == 0 {
		return false
	}
	if t := c.current; t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
	}
	return slices.ContainsFunc(c.pins, func(p pin) bool { return p.conn.Broken() })
}

// unpinAll waits for the locks to be released, since the client may ask for them again at once.
func (c *Client) unpinAll() {
	for _, p := range c.pins {
		_, _ = p.conn.Exec("do release_all_locks()") // closing releases them too, a moment later
		p.conn.Release()
	}
	c.pins, c.temporaryShard = nil, nil
}
