package backend

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// drainTime is how long unwanted rows are read before their statement is stopped.
const drainTime = 20 * time.Millisecond

// Cancel stops the running statement with KILL QUERY and leaves the transaction open. It returns at once.
// Any goroutine may call it, provided that the connection has not been released.
func (c *Conn) Cancel() {
	c.Doom() // A KILL that comes late must never meet another client's statement.
	if c.cancelling.TryLock() {
		go func() {
			defer c.cancelling.Unlock()
			c.kill()
		}()
	}
}

// kill falls back on breaking the connection, so that its user never waits for a statement that goes on.
func (c *Conn) kill() {
	ctx, cancel := context.WithTimeout(context.Background(), c.config.Timeout)
	defer cancel()
	killer, err := c.sideConnection(ctx)
	if err == nil {
		defer killer.Release()
		err = killer.Within(ctx, func(killer *Conn) error {
			_, err := killer.Exec(fmt.Sprintf("KILL QUERY %d", c.id))
			return err
		})
	}
	if err != nil {
		c.Interrupt()
	}
}

func (c *Conn) sideConnection(ctx context.Context) (*Conn, error) {
	if c.pool == nil {
		return dial(ctx, c.config, target{address: c.target.address})
	}
	return c.pool.server.side.get(ctx, noSettings, false)
}

// AwaitCancel returns once no KILL is under way.
func (c *Conn) AwaitCancel() {
	if c.doomed.Load() {
		c.cancelling.Lock()
		defer c.cancelling.Unlock()
	}
}

// cancelIfSlow stops the running statement unless done is called soon. After done, no KILL is under way.
func (c *Conn) cancelIfSlow() (done func()) {
	killed := make(chan struct{})
	timer := time.AfterFunc(drainTime, func() {
		defer close(killed)
		c.kill()
	})
	return func() {
		if !timer.Stop() {
			<-killed
		}
	}
}

// Discard drops all unread replies, so that the connection can take a new request. Statements that return no rows
// run to their end. It fails only if the connection does.
func (c *Conn) Discard() error {
	_ = c.result.Close() // Its only error is c.err.
	for c.err == nil && (c.replies.awaited > 0 || len(c.held) > 0) {
		if result, err := c.Receive(); err == nil {
			_ = result.Close()
		}
	}
	c.AwaitCancel()
	return c.err
}

// Abandon is Discard for replies to reads, which it stops even before their first row.
func (c *Conn) Abandon() error {
	if c.err == nil && c.replies.awaited > 0 {
		defer c.cancelIfSlow()()
	}
	return c.Discard()
}

// Sever breaks a connection whose state is in doubt, so that nothing more runs on it.
func (c *Conn) Sever() { c.lose(errors.New("closed by the proxy")) }

// Within does work on the connection, and breaks the connection if ctx ends first.
func (c *Conn) Within(ctx context.Context, work func(*Conn) error) error {
	stop := context.AfterFunc(ctx, c.Interrupt)
	defer func() {
		if !stop() {
			c.Doom() // The interruption may be yet to come.
		}
	}()
	return work(c)
}
