package backend

import (
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// alive tells whether a connection with no reply due is still open. It costs a system call, not a round trip.
func (c *Conn) alive() bool {
	pending, gone := c.socket.Peek()
	return c.err == nil && !pending && !gone
}

// Release gives the connection back to its pool, clean, or else closes it. It deals with unread replies.
func (c *Conn) Release() {
	if c.pool == nil {
		c.Close()
		return
	}
	p := c.pool
	if c.detached {
		p.drop(c)
		return
	}
	if !c.clean() || p.server.ctx.Err() != nil {
		p.drop(c)
		p.put(nil)
		return
	}
	c.result.decoder.Forget()
	c.stream.Rest()
	c.idleSince = time.Now()
	p.put(c)
}

// clean readies the connection for another client, if it can.
func (c *Conn) clean() bool {
	if c.Abandon() != nil || c.doomed.Load() || c.readSilentReplies() != nil || c.InTransaction() {
		return false
	}
	c.result.reset()
	c.reported = nil
	if c.tainted {
		c.reset()
	}
	return c.readSilentReplies() == nil
}

func (c *Conn) reset() {
	c.applied, c.wanted, c.statements, c.tainted = noSettings, noSettings, statementCache{}, false
	c.write(c.stream.BeginCommand(mysql.COM_RESET_CONNECTION), expected{kind: silentReply})
	c.Defer(setUp)
}

// Renew makes a connection that has just left the pool as good as new. It declines if work is under way.
func (c *Conn) Renew() bool {
	if c.err != nil || c.InTransaction() || !c.replies.empty() || len(c.held) > 0 {
		return false
	}
	defer c.Use(c.wanted)
	c.reset()
	return true
}

// Detach gives the connection's place in the pool to others, for a client that keeps it indefinitely.
// Release then closes it.
func (c *Conn) Detach() {
	if c.pool != nil && !c.detached {
		c.detached = true
		c.pool.put(nil)
	}
}
