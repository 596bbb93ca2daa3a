package backend

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/vschema"
)

var errClosed = errors.New("the proxy is shutting down")

// Want describes the connection that a caller needs.
type Want struct {
	Shard    *vschema.Shard
	Tablet   vschema.TabletType
	Settings *Settings
	Overdraw bool // the caller holds a connection already, so waiting could deadlock
	Reserved bool // from a pool of its own, which ordinary statements cannot exhaust
}

// Pools holds a pool for each shard and server. A pool is found by the address in the shard that the
// caller passes, so a new primary gets traffic with the first snapshot that names it.
type Pools struct {
	config   Config
	ctx      context.Context
	stop     context.CancelCauseFunc
	watchers sync.WaitGroup

	mu      sync.RWMutex
	servers map[string]*server
	pools   map[poolKey]*pool
	lines   map[linesKey]*lineGroup
}

type poolKey struct {
	target
	reserved bool
}

// NewPools returns empty pools, which connect on demand.
func NewPools(config Config) *Pools {
	ctx, stop := context.WithCancelCause(context.Background())
	return &Pools{
		config: config.withDefaults(), ctx: ctx, stop: stop,
		servers: map[string]*server{}, pools: map[poolKey]*pool{}, lines: map[linesKey]*lineGroup{},
	}
}

// Close closes the idle connections and breaks those in use.
func (p *Pools) Close() {
	p.mu.Lock()
	p.stop(errClosed)
	p.mu.Unlock()
	p.watchers.Wait()
}

// Get lends out a connection, to be given back with Release.
func (p *Pools) Get(ctx context.Context, want Want) (*Conn, error) {
	want.Settings = want.Settings.orEmpty()
	switch want.Tablet {
	case vschema.Replica:
		return p.getReplica(ctx, want, want.Shard.Replicas)
	case vschema.Rdonly:
		return p.getReplica(ctx, want, want.Shard.Rdonly)
	default:
		return p.pool(want, want.Shard.Primary).get(ctx, want.Settings, want.Overdraw)
	}
}

// getReplica picks among the healthy replicas. If there is none the primary answers, which is never stale.
func (p *Pools) getReplica(ctx context.Context, want Want, addresses []string) (*Conn, error) {
	first := rand.IntN(max(len(addresses), 1))
	for i := range addresses {
		pool := p.pool(want, addresses[(first+i)%len(addresses)])
		if !pool.server.servesReplicaReads(ctx) {
			continue
		}
		if c, err := pool.get(ctx, want.Settings, want.Overdraw); err == nil || isServerFull(err) {
			return c, err
		}
	}
	return p.pool(want, want.Shard.Primary).get(ctx, want.Settings, want.Overdraw)
}

func (p *Pools) pool(want Want, address string) *pool {
	key := poolKey{shardTarget(want.Shard, address), want.Reserved}
	key.foundRows = want.Settings.foundRows
	p.mu.RLock()
	found := p.pools[key]
	p.mu.RUnlock()
	if found == nil {
		found = p.addPool(key)
	}
	found.server.noteUse()
	return found
}

func (p *Pools) addPool(key poolKey) *pool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pools[key] != nil {
		return p.pools[key]
	}
	s := p.servers[key.address]
	if s == nil {
		s = newServer(p.ctx, p.config, key.address)
		p.servers[key.address] = s
		if p.ctx.Err() == nil {
			p.watchers.Go(s.watch)
		}
	}
	p.pools[key] = s.addPool(key.target)
	return p.pools[key]
}

// PoolStats describes one pool at one moment.
type PoolStats struct {
	Keyspace, Shard, Address string
	InUse, Idle, Waiting     int
}

// Stats describes all pools.
func (p *Pools) Stats() []PoolStats {
	p.mu.RLock()
	defer p.mu.RUnlock()
	stats := make([]PoolStats, 0, len(p.pools))
	for key, pool := range p.pools {
		pool.mu.Lock()
		stats = append(stats, PoolStats{key.keyspace, key.shard, key.address, pool.lent, len(pool.idle), len(pool.waiters)})
		pool.mu.Unlock()
	}
	return stats
}

// Writable fails if the server is read-only. MySQL itself would let an account with SUPER write there.
func (c *Conn) Writable(ctx context.Context) error {
	if c.pool != nil && c.pool.server.isReadOnly(ctx) {
		return mysql.NewError(mysql.ER_OPTION_PREVENTS_STATEMENT, fmt.Sprintf("The %s is read-only, so it takes no writes", c.target))
	}
	return nil
}
