package backend

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
)

const (
	trustedIdleTime = time.Millisecond // a connection that was idle for longer is checked before use
	settingsSearch  = 8                // idle connections searched for the wanted settings
	fullServerPause = 20 * time.Millisecond
)

// pool lends out the connections to one target.
type pool struct {
	server *server
	target target
	size   int

	mu      sync.Mutex
	lent    int                // connections in use, or being opened
	idle    []*Conn            // most recently used last
	waiters []chan struct{}    // each is closed when its owner gets a turn, oldest first
	open    map[*Conn]struct{} // idle or lent
}

func newPool(server *server, to target, size int) *pool {
	return &pool{server: server, target: to, size: size, open: map[*Conn]struct{}{}}
}

func (p *pool) get(ctx context.Context, settings *Settings, overdraw bool) (*Conn, error) {
	if err := p.takeTurn(ctx, overdraw); err != nil {
		return nil, err
	}
	c := p.takeIdle(settings)
	if c == nil {
		var err error
		if c, err = p.connect(ctx, settings); err != nil {
			p.put(nil)
			return nil, err
		}
	}
	c.Use(settings)
	return c, nil
}

// takeTurn waits for the right to hold a connection.
func (p *pool) takeTurn(ctx context.Context, overdraw bool) error {
	p.mu.Lock()
	if p.lent < p.size || overdraw {
		p.lent++
		p.mu.Unlock()
		return nil
	}
	turn := make(chan struct{})
	p.waiters = append(p.waiters, turn)
	p.mu.Unlock()

	timeout := time.NewTimer(p.server.config.PoolWait)
	defer timeout.Stop()
	select {
	case <-turn:
		return nil
	case <-ctx.Done():
		p.stopWaiting(turn)
		return context.Cause(ctx)
	case <-timeout.C:
		p.stopWaiting(turn)
		return mysql.NewError(mysql.ER_CON_COUNT_ERROR, fmt.Sprintf(
			"All %d connections to %s stayed busy for %s (backend.pool_size, backend.pool_wait)", p.size, p.target, p.server.config.PoolWait))
	}
}

func (p *pool) stopWaiting(turn chan struct{}) {
	p.mu.Lock()
	i := slices.Index(p.waiters, turn)
	if i >= 0 {
		p.waiters = slices.Delete(p.waiters, i, i+1)
	}
	p.mu.Unlock()
	if i < 0 { // The turn came at the last moment.
		p.put(nil)
	}
}

// takeIdle returns a live idle connection, or nil. Finding a dead one here, before anything is sent,
// means that no statement ever has to be sent twice.
func (p *pool) takeIdle(settings *Settings) *Conn {
	for {
		c := p.popIdle(settings)
		if c == nil || !c.doomed.Load() && (time.Since(c.idleSince) < trustedIdleTime || c.alive()) {
			return c
		}
		p.drop(c)
	}
}

func (p *pool) popIdle(settings *Settings) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	best := len(p.idle) - 1
	for i := best; i >= max(0, len(p.idle)-settingsSearch); i-- {
		if p.idle[i].applied.identity == settings.identity {
			best = i
			break
		}
	}
	c := p.idle[best]
	p.idle = slices.Delete(p.idle, best, best+1)
	return c
}

// connect opens a connection. While the server is full, it makes room among our own idle ones and waits.
func (p *pool) connect(ctx context.Context, settings *Settings) (*Conn, error) {
	for deadline := time.Now().Add(p.server.config.PoolWait); ; {
		c, err := p.server.dial(ctx, p.target)
		if err == nil {
			c.pool = p
			p.mu.Lock()
			p.open[c] = struct{}{}
			p.mu.Unlock()
			return c, nil
		}
		if !isServerFull(err) || time.Now().After(deadline) {
			return nil, err
		}
		p.server.closeIdle(fullServerPause)
		time.Sleep(fullServerPause)
		if c := p.takeIdle(settings); c != nil {
			return c, nil
		}
	}
}

func isServerFull(err error) bool {
	return wire.HasCode(err, mysql.ER_CON_COUNT_ERROR, mysql.ER_TOO_MANY_USER_CONNECTIONS, mysql.ER_USER_LIMIT_REACHED)
}

// put ends a turn, and keeps c for the next unless it is nil.
func (p *pool) put(c *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c != nil {
		p.idle = append(p.idle, c)
	}
	if len(p.waiters) > 0 && p.lent <= p.size {
		close(p.waiters[0])
		p.waiters = p.waiters[1:]
	} else {
		p.lent--
	}
}

func (p *pool) drop(c *Conn) {
	p.mu.Lock()
	delete(p.open, c)
	p.mu.Unlock()
	c.Close()
}

// closeIdle closes the connections that have been idle for at least age, and overdrawn ones that are idle.
func (p *pool) closeIdle(age time.Duration) {
	p.mu.Lock()
	n := 0
	for n < len(p.idle) && (time.Since(p.idle[n].idleSince) >= age || len(p.idle)-n > p.size) {
		n++
	}
	stale := slices.Clone(p.idle[:n])
	p.idle = slices.Delete(p.idle, 0, n)
	p.mu.Unlock()
	for _, c := range stale {
		p.drop(c)
	}
}

func (p *pool) interrupt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.open {
		c.Interrupt()
	}
}
