// Package tablelock holds the locks of LOCK TABLES among the proxies. MySQL cannot hold them,
// because it refuses XA under LOCK TABLES, and restoring a dump needs both.
//
// A lock is a claim in etcd. Each proxy that sees a claim stops admitting statements that conflict
// with it, waits for those it has admitted, and then yields. The claim is granted once all proxies
// have yielded and no older claim conflicts with it.
package tablelock

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"vitess.io/vitess/go/timer"

	"github.com/switchyard-sql/switchyard/topo"
)

const (
	// drainPoll is how often a proxy looks whether its clients have left a claimed table.
	drainPoll   = 10 * time.Millisecond
	rejoinPause = 250 * time.Millisecond
)

// Manager is one proxy's part in table locks.
type Manager struct {
	view  atomic.Pointer[view]
	stop  context.CancelFunc
	loops sync.WaitGroup

	mu      sync.Mutex
	clients map[*Client]struct{}
	// abandoned holds the ids of this proxy's claims that nobody wants any more.
	abandoned map[string]bool
}

// view is the claims of one moment.
type view struct {
	member *topo.LockMember
	claims []topo.TableClaim
	// outdated is closed when there is a newer view.
	outdated chan struct{}
}

func (v *view) index(id string) int {
	return slices.IndexFunc(v.claims, func(c topo.TableClaim) bool { return c.ID == id })
}

// Start returns once the present locks are known. The context bounds only the start. While etcd
// is away, the locks stay as they were last seen.
func Start(ctx context.Context, store *topo.Store, log *slog.Logger) (*Manager, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	m := &Manager{stop: stop, clients: map[*Client]struct{}{}, abandoned: map[string]bool{}}
	blank := &view{outdated: make(chan struct{})}
	m.view.Store(blank)
	m.loops.Go(func() { m.follow(life, store, log) })
	m.loops.Go(func() { m.answerClaims(life) })
	select {
	case <-blank.outdated:
		return m, nil
	case <-ctx.Done():
		m.Close()
		return nil, context.Cause(ctx)
	}
}

// Close releases this proxy's locks.
func (m *Manager) Close() {
	m.stop()
	m.loops.Wait()
}

func (m *Manager) follow(ctx context.Context, store *topo.Store, log *slog.Logger) {
	for {
		err := store.FollowLocks(ctx, func(member *topo.LockMember, claims []topo.TableClaim) {
			close(m.view.Swap(&view{member, claims, make(chan struct{})}).outdated)
		})
		if timer.SleepContext(ctx, rejoinPause) != nil {
			return
		}
		log.Debug("cannot follow table locks; will keep trying", "error", err)
	}
}

// answerClaims yields to claims, and withdraws abandoned ones. What fails is tried again.
func (m *Manager) answerClaims(ctx context.Context) {
	for {
		v := m.view.Load()
		var again <-chan time.Time
		for _, claim := range v.claims {
			again = time.After(drainPoll)
			if m.isAbandoned(claim.ID) {
				m.withdraw(ctx, v.member, claim.ID)
			} else if slices.Contains(claim.Awaited, v.member.ID) && !m.inUse(claim) {
				_ = v.member.Yield(ctx, claim)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-v.outdated:
		case <-again:
		}
	}
}

func (m *Manager) inUse(claim topo.TableClaim) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for c := range m.clients {
		c.mu.Lock()
		blocks := c.blocks(claim)
		c.mu.Unlock()
		if blocks {
			return true
		}
	}
	return false
}

func (m *Manager) isAbandoned(id string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.abandoned[id]
}

// withdraw leaves a claim that it cannot remove now to answerClaims.
func (m *Manager) withdraw(ctx context.Context, member *topo.LockMember, id string) {
	err := member.Withdraw(ctx, id)
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		m.abandoned[id] = true
	} else {
		delete(m.abandoned, id)
	}
}
