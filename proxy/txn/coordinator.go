// Package txn holds a client's shard connections and makes its transactions atomic across them.
//
// A transaction has one branch for each shard that it touches. The first branch is a plain
// MySQL transaction, so one shard costs nothing extra, and later ones join with XA START. When
// several have written, the earliest writer is the decider, and the commit takes four steps:
//
//  1. insert a decision row inside the decider's branch;
//  2. prepare the other writers;
//  3. commit the decider, which commits the whole transaction;
//  4. commit the others.
//
// So any proxy can finish a prepared branch by a locking read of the row. While the row is
// locked the decider lives; after that it is there if and only if the transaction committed.
// Step 1 must be acknowledged before step 2 is sent. Otherwise that read could find no row and
// roll a branch back, while a slow proxy went on to commit the decider.
package txn

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"vitess.io/vitess/go/timer"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/tablelock"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Config is what a Coordinator works with.
type Config struct {
	// Cluster tells this cluster's XA transactions from all others on the same servers.
	Cluster string
	Pools   *backend.Pools
	// Locks is needed only by clients.
	Locks *tablelock.Manager
	// VSchema returns the current topology.
	VSchema func() *vschema.VSchema
	// IdleTimeout rolls back a transaction that has done nothing for so long. Zero is no limit.
	IdleTimeout time.Duration
	Log         *slog.Logger
}

// Coordinator is the part that all clients of one proxy share.
type Coordinator struct {
	Config
	cluster   tag
	lingering atomic.Int64

	mu   sync.Mutex
	open map[*transaction]struct{}
}

// New returns a coordinator. A proxy must also Run it.
func New(config Config) *Coordinator {
	if config.Log == nil {
		config.Log = slog.Default()
	}
	return &Coordinator{Config: config, cluster: tagOf(config.Cluster), open: map[*transaction]struct{}{}}
}

// Run finishes the commits that other proxies left, removes spent decision rows, breaks
// deadlocks across shards and ends idle transactions, until ctx is done.
func (c *Coordinator) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { every(ctx, recoveryInterval, (&recovery{Coordinator: c}).round) })
	loops.Go(func() { every(ctx, sweepInterval, c.sweepDecisions) })
	loops.Go(func() { every(ctx, deadlockInterval, newDetector(c).round) })
	loops.Go(func() { every(ctx, time.Second, func(context.Context) { c.endIdleTransactions(&loops) }) })
	loops.Wait()
}

// Lingering counts the transactions that the last two rounds of recovery both found prepared.
func (c *Coordinator) Lingering() int64 { return c.lingering.Load() }

func every(ctx context.Context, pause time.Duration, work func(context.Context)) {
	for timer.SleepContext(ctx, pause) == nil {
		work(ctx)
	}
}

func (c *Coordinator) register(t *transaction) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[t] = struct{}{}
}

func (c *Coordinator) unregister(t *transaction) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.open, t)
}

// inspect visits the open transactions with their locks held. It passes over those in the
// middle of a change, which may be waiting for a shard.
func (c *Coordinator) inspect(visit func(*transaction)) {
	c.mu.Lock()
	open := slices.Collect(maps.Keys(c.open))
	c.mu.Unlock()
	for _, t := range open {
		if t.mu.TryLock() {
			visit(t)
			t.mu.Unlock()
		}
	}
}

func (c *Coordinator) endIdleTransactions(group *sync.WaitGroup) {
	c.inspect(func(t *transaction) {
		if t.idleFor(c.IdleTimeout) {
			group.Go(func() { t.endIfIdle(c.IdleTimeout) })
		}
	})
}
