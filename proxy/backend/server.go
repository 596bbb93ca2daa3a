package backend

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	sidePoolSize    = 4
	maxIdleTime     = time.Minute
	maxAcceptedKept = 4096
)

// server is what the pools on one MySQL server share.
type server struct {
	ctx     context.Context // ends with the Pools
	config  Config
	address string
	side    *pool // for KILL

	health  atomic.Pointer[health]
	used    atomic.Bool // since the last health check
	replica atomic.Bool // its lag matters
	wake    chan struct{}

	mu       sync.RWMutex
	pools    []*pool
	accepted map[identity]struct{} // settings that a SET has succeeded with
	checked  chan struct{}         // closed after the next health check to start
}

func newServer(ctx context.Context, config Config, address string) *server {
	s := &server{
		ctx: ctx, config: config, address: address,
		wake: make(chan struct{}, 1), accepted: map[identity]struct{}{}, checked: make(chan struct{}),
	}
	s.side = newPool(s, target{address: address}, sidePoolSize)
	s.pools = []*pool{s.side}
	return s
}

func (s *server) addPool(to target) *pool {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := newPool(s, to, s.config.PoolSize)
	s.pools = append(s.pools, p)
	return p
}

func (s *server) allPools() []*pool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.pools)
}

func (s *server) closeIdle(age time.Duration) {
	for _, p := range s.allPools() {
		p.closeIdle(age)
	}
}

// disconnect fails the statements that wait for this server.
func (s *server) disconnect() {
	s.closeIdle(0)
	for _, p := range s.allPools() {
		p.interrupt()
	}
}

func (s *server) noteUse() {
	if !s.used.Load() {
		s.used.Store(true)
	}
}

// dial fails at once for a server that is known to hang, where each attempt would take the whole time-out.
func (s *server) dial(ctx context.Context, to target) (*Conn, error) {
	if s.ctx.Err() != nil {
		return nil, errClosed
	}
	if h := s.health.Load(); h != nil && h.hung {
		return nil, fmt.Errorf("connect to %s: it has not answered for %s", to, s.config.Timeout)
	}
	return dial(ctx, s.config, to)
}

func (s *server) hasAccepted(settings *Settings) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, ok := s.accepted[settings.systemIdentity]
	return ok
}

func (s *server) noteAccepted(settings *Settings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.accepted) >= maxAcceptedKept {
		clear(s.accepted)
	}
	s.accepted[settings.systemIdentity] = struct{}{}
}
