package engine

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/stats"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	// generationBytes bounds each of the cache's two generations, by a rough count.
	generationBytes = 16 << 20
	entryBytes      = 2 << 10
	longestKey      = 256 << 10
	// maxVariants bounds the plans of one shape that differ in their guards.
	maxVariants = 16
)

// cache holds the plans for one version of the rules and schemas. What has not
// been used while a generation filled up is dropped with the older one.
type cache struct {
	router *routing.Router

	mu           sync.RWMutex
	young, old   map[string][]*cacheEntry
	youngerBytes int
}

type cacheEntry struct {
	plan    *plan.Plan
	meter   *stats.Meter
	checked atomic.Bool
	// columns is the description that a shadow plan gave.
	columns []wire.Column
}

func (e *Engine) cacheFor(router *routing.Router) *cache {
	c := e.cache.Load()
	if c == nil || c.router != router {
		c = &cache{router: router, young: map[string][]*cacheEntry{}}
		if router == e.schemas.Router() {
			e.cache.Store(c)
		}
	}
	return c
}

// CachedShapes counts the keys of the plan cache, some of them twice.
func (e *Engine) CachedShapes() int {
	c := e.cacheFor(e.schemas.Router())
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.young) + len(c.old)
}

func (c *cache) find(key []byte, bindings *plan.Bindings) *cacheEntry {
	c.mu.RLock()
	variants, isYoung := c.young[string(key)]
	if !isYoung {
		variants = c.old[string(key)]
	}
	c.mu.RUnlock()
	for _, entry := range variants {
		if entry.plan.Serves(bindings) {
			if !isYoung {
				c.add(key, entry)
			}
			return entry
		}
	}
	return nil
}

func (c *cache) add(key []byte, entry *cacheEntry) {
	if len(key) > longestKey {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.youngerBytes += entryBytes + 4*len(key); c.youngerBytes > generationBytes {
		c.young, c.old, c.youngerBytes = map[string][]*cacheEntry{}, c.young, 0
	}
	variants := c.young[string(key)]
	c.young[string(key)] = append([]*cacheEntry{entry}, variants[:min(len(variants), maxVariants-1)]...)
}

// cacheKey holds, besides the text, all of the session that a plan depends on.
func (x *execution) cacheKey(purpose byte, text []byte) []byte {
	s := x.session
	x.key = append(x.key[:0], purpose, byte(s.Tablet), byte(s.Mode))
	for _, name := range [...]string{s.Keyspace, s.Shard, s.Charset} {
		x.key = append(append(x.key, name...), 0)
	}
	x.key = append(x.key, text...)
	return x.key
}

// What an entry of the cache is for.
const (
	forAnyTarget byte = iota
	forHomes
	forDescription
)

func (x *execution) request(router *routing.Router, homeOnly bool) planbuilder.Request {
	s := x.session
	if x.repeats {
		router = router.Mirrored()
	}
	return planbuilder.Request{
		Router: router, Bindings: &x.bindings, Keyspace: s.Keyspace, Tablet: s.Tablet, Shard: s.Shard,
		HomeOnly: homeOnly, Temporary: s.Temporary, OwnsVariable: session.OwnsVariable,
	}
}

// findPlan returns a plan that reads copies only where this session may.
func (x *execution) findPlan(router *routing.Router) (*cacheEntry, error) {
	if !x.session.Txn.InTransaction() && !x.inner {
		entry, err := x.cachedPlan(router, forAnyTarget)
		if err != nil || x.mayRead(entry.plan.Copies) {
			return entry, err
		}
	}
	return x.cachedPlan(router, forHomes)
}

func (x *execution) mayRead(copies []plan.Copy) bool {
	for _, read := range copies {
		if !x.session.MayReadCopy(read.Home, read.Copy) || x.session.Role(read.Copy.Keyspace.Name) == session.NoAccess {
			return false
		}
	}
	return true
}

func (x *execution) cachedPlan(router *routing.Router, purpose byte) (*cacheEntry, error) {
	c, key := x.cacheFor(router), x.cacheKey(purpose, x.query.Statement.Shape)
	shared := len(x.session.Temporary) == 0
	if shared {
		if entry := c.find(key, &x.bindings); entry != nil {
			return entry, nil
		}
	}
	built, err := planbuilder.Build(x.request(router, purpose == forHomes))
	if wire.HasCode(err, mysql.ER_NO_SUCH_TABLE) { // It may well exist, on a shard that does not answer.
		err = cmp.Or(x.schemas.Unreadable(x.session.Keyspace), err)
	}
	if err != nil {
		return nil, err
	}
	if err := x.requireSchemas(router, built); err != nil {
		return nil, err
	}
	s := x.session
	entry := &cacheEntry{plan: built, meter: x.config.Stats.Meter(stats.Origin{Keyspace: s.Keyspace, Shard: s.Shard, Tablet: s.Tablet, Mode: s.Mode}, built)}
	if shared {
		c.add(key, entry)
	}
	return entry, nil
}

// requireSchemas fails a plan for a table that the shards may just have gained, so that it is planned again.
func (x *execution) requireSchemas(router *routing.Router, built *plan.Plan) error {
	i := slices.IndexFunc(built.Reads, func(table *vschema.Table) bool { return table.Schema == nil && table.View == nil })
	if i < 0 || x.session.Shard != "" {
		return nil
	}
	table := built.Reads[i]
	if router.IsMoving(table) || x.schemas.Refresh(x.ctx) == nil && x.schemas.Router() != router {
		return mysql.NewDefaultError(mysql.ER_NO_SUCH_TABLE, table.Keyspace.Name, table.Name)
	}
	return x.schemas.Unreadable(table.Keyspace.Name)
}
