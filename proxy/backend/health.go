package backend

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/wire"
)

const checkInterval = 500 * time.Millisecond

// health is the outcome of one check of a server.
type health struct {
	err      error // why it could not be checked
	hung     bool  // it neither answered nor refused
	readOnly bool
	lagKnown bool // replication was looked at
	current  bool // and it is within the bound
}

// watch checks the server for as long as it is in use, and closes connections that are idle for long.
func (s *server) watch() {
	checker := checker{server: s}
	defer checker.hangUp()
	defer s.disconnect()
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	for lastUse := time.Now(); ; {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		case <-s.wake:
		}
		s.closeIdle(maxIdleTime)
		if s.used.Swap(false) || s.hasLentConnections() {
			lastUse = time.Now()
		}
		s.mu.Lock()
		checked := s.checked
		s.checked = make(chan struct{})
		s.mu.Unlock()
		if time.Since(lastUse) < maxIdleTime {
			s.publish(checker.check())
		} else { // It may have left the topology.
			checker.hangUp()
			s.health.Store(nil)
		}
		close(checked)
	}
}

func (s *server) hasLentConnections() bool {
	for _, p := range s.allPools() {
		p.mu.Lock()
		lent := p.lent
		p.mu.Unlock()
		if lent > 0 {
			return true
		}
	}
	return false
}

func (s *server) publish(now *health) {
	before := s.health.Swap(now)
	wasFailing := before != nil && before.err != nil
	switch {
	case s.ctx.Err() != nil:
	case now.err != nil && !wasFailing:
		slog.Warn("server fails its health check", "address", s.address, "error", now.err)
	case now.err == nil && wasFailing:
		slog.Info("server is healthy again", "address", s.address)
	}
	if now.hung {
		s.disconnect()
	}
}

// freshHealth has the server checked now. It returns nil if ctx ends first.
func (s *server) freshHealth(ctx context.Context) *health {
	s.mu.RLock()
	checked := s.checked
	s.mu.RUnlock()
	s.noteUse()
	select {
	case s.wake <- struct{}{}:
	default:
	}
	select {
	case <-checked:
		return s.health.Load()
	case <-ctx.Done():
	case <-s.ctx.Done():
	}
	return nil
}

// isReadOnly looks again before it says yes, so that a promoted replica takes writes at once.
func (s *server) isReadOnly(ctx context.Context) bool {
	h := s.health.Load()
	if h == nil || h.readOnly || h.err != nil {
		h = s.freshHealth(ctx)
	}
	return h != nil && h.readOnly
}

func (s *server) servesReplicaReads(ctx context.Context) bool {
	h := s.health.Load()
	if h == nil || h.err == nil && !h.lagKnown {
		s.replica.Store(true)
		h = s.freshHealth(ctx)
	}
	return h != nil && h.current
}

// checker holds the connection that health checks run on.
type checker struct {
	server *server
	conn   *Conn
}

func (c *checker) hangUp() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

func (c *checker) check() *health {
	ctx, cancel := context.WithTimeout(c.server.ctx, c.server.config.Timeout)
	defer cancel()
	h := &health{}
	if h.err = c.ask(ctx, h); h.err != nil {
		h.hung = ctx.Err() != nil
		if c.conn != nil && c.conn.Broken() {
			c.hangUp()
			c.server.closeIdle(0) // A host that restarted has told none of them.
		}
	}
	return h
}

func (c *checker) ask(ctx context.Context, h *health) (err error) {
	if c.conn != nil && !c.conn.alive() {
		c.hangUp()
	}
	if c.conn == nil {
		if c.conn, err = Dial(ctx, c.server.config, c.server.address); err != nil {
			return err
		}
	}
	defer context.AfterFunc(ctx, c.conn.Interrupt)()
	writable, err := c.conn.Query("SELECT 1 FROM DUAL WHERE NOT @@global.read_only")
	if err != nil {
		return err
	}
	if h.readOnly = len(writable.Rows) == 0; !c.server.replica.Load() {
		return nil
	}
	channels, err := c.conn.Query("SHOW REPLICA STATUS")
	if err != nil {
		return err
	}
	h.lagKnown, h.current = true, isCurrent(channels, c.server.config.MaxReplicaLag)
	return nil
}

// isCurrent tells whether every replication channel runs and is within the bound.
// A server with no channel, such as a reader on shared storage, has no lag to measure.
func isCurrent(channels *wire.Table, bound time.Duration) bool {
	for i, column := range channels.Header {
		if !strings.HasPrefix(column.Name, "Seconds_Behind_") {
			continue
		}
		for _, channel := range channels.Rows {
			seconds, err := strconv.Atoi(string(channel[i])) // NULL when replication has stopped
			if err != nil || time.Duration(seconds)*time.Second > bound {
				return false
			}
		}
	}
	return true
}
