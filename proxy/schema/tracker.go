// Package schema joins the topology in etcd with the table definitions on the shards, and keeps
// one current router made of both.
package schema

import (
	"context"
	"log/slog"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// The shards are polled for DDL that did not come through a proxy: often while that is cheap,
// and never for more than about one part in pollRest of the time.
const (
	minPollInterval = time.Second
	maxPollInterval = 30 * time.Second
	pollRest        = 50
)

// Config is what a Tracker needs.
type Config struct {
	Store   *topo.Store
	Backend backend.Config
	// Name tells an operator which proxy this is.
	Name string
	Log  *slog.Logger
}

// Tracker follows etcd and the shards.
type Tracker struct {
	store  *topo.Store
	reader *Reader
	log    *slog.Logger
	router atomic.Pointer[routing.Router]
	ready  chan struct{}
	// refreshes carries a channel to close once a read that began later has finished.
	refreshes chan chan struct{}
	stop      context.CancelFunc
	running   sync.WaitGroup

	mu      sync.Mutex
	current state
}

// state is all that a router is made from. Its maps are replaced, never changed.
type state struct {
	snapshot *topo.Snapshot
	contents map[string]*Contents
	system   systemTables
}

// Start returns once the tracker serves the topology. A shard that is down does not hold that up.
// The context bounds only the start.
func Start(ctx context.Context, config Config) (*Tracker, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	t := &Tracker{
		store: config.Store, reader: NewReader(config.Backend), log: config.Log, stop: stop,
		ready: make(chan struct{}), refreshes: make(chan chan struct{}),
	}
	t.running.Go(func() { config.Store.Follow(life, topo.Follower{Name: config.Name, Serve: t.serve, Log: config.Log}) })
	select {
	case <-t.ready:
		t.running.Go(func() { t.poll(life) })
		return t, nil
	case <-ctx.Done():
		t.Close()
		return nil, ctx.Err()
	}
}

// Close stops following and takes the proxy off the list of live ones.
func (t *Tracker) Close() {
	t.stop()
	t.running.Wait()
	t.reader.Close()
}

// Router returns the current router. It is a new one whenever something has changed.
func (t *Tracker) Router() *routing.Router { return t.router.Load() }

// Snapshot is the topology in use.
func (t *Tracker) Snapshot() *topo.Snapshot { return t.state().snapshot }

// Revision is that of the topology in use.
func (t *Tracker) Revision() int64 { return t.state().snapshot.Revision }

// Refresh reads the shards' tables again. Callers that come at the same time share one read.
func (t *Tracker) Refresh(ctx context.Context) error {
	done := make(chan struct{})
	select {
	case t.refreshes <- done:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Unreadable says why some shard of the keyspace could not be read last time, or returns nil.
// A table that seems to be missing may then well exist.
func (t *Tracker) Unreadable(keyspace string) error {
	if contents := t.state().contents[keyspace]; contents != nil {
		return contents.Err
	}
	return nil
}

func (t *Tracker) state() state {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.current
}

// serve reads only the keyspaces that the snapshot has changed, so new rules wait for no shard.
func (t *Tracker) serve(ctx context.Context, snapshot *topo.Snapshot) error {
	before := t.state()
	if reflect.DeepEqual(snapshot, before.snapshot) {
		return nil
	}
	declared, err := snapshot.Router(nil)
	if err != nil {
		return err
	}
	stale := map[string]*Contents{}
	for name := range declared.VSchema.Keyspaces {
		if old := before.contents[name]; old == nil {
			stale[name] = &Contents{}
		} else if snapshot.SchemaRevision(name) != before.snapshot.SchemaRevision(name) {
			stale[name] = old
		}
	}
	fresh := t.reader.reread(ctx, declared.VSchema, stale)
	system := t.reader.systemTables(ctx, declared.VSchema, before.system, fresh)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	t.reader.retain(primaries(declared.VSchema))

	t.mu.Lock()
	defer t.mu.Unlock()
	next := t.merge(fresh, system)
	next.snapshot = snapshot
	maps.DeleteFunc(next.contents, func(name string, _ *Contents) bool { return declared.VSchema.Keyspaces[name] == nil })
	if err := t.publish(next); err != nil {
		return err
	}
	if before.snapshot == nil {
		close(t.ready)
	}
	return nil
}

func (t *Tracker) poll(ctx context.Context) {
	interval := minPollInterval
	for {
		var waiting []chan struct{}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		case done := <-t.refreshes:
			waiting = append(t.queuedRefreshes(), done)
		}
		started := time.Now()
		healthy := t.readAgain(ctx)
		if healthy { // else the time went on waiting, not on work
			interval = min(max(minPollInterval, pollRest*time.Since(started)), maxPollInterval)
		}
		for _, done := range waiting {
			close(done)
		}
	}
}

func (t *Tracker) queuedRefreshes() (waiting []chan struct{}) {
	for {
		select {
		case done := <-t.refreshes:
			waiting = append(waiting, done)
		default:
			return waiting
		}
	}
}

// readAgain reads all keyspaces, and reports whether every shard answered.
func (t *Tracker) readAgain(ctx context.Context) (healthy bool) {
	t.mu.Lock()
	before, schema := t.current, t.Router().VSchema
	t.mu.Unlock()
	fresh := t.reader.reread(ctx, schema, before.contents)
	system := t.reader.systemTables(ctx, schema, before.system, fresh)
	if ctx.Err() != nil {
		return false
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	healthy = true
	changed := len(system) > len(t.current.system)
	for name, contents := range fresh {
		healthy = healthy && contents.Err == nil
		if t.current.contents[name] != before.contents[name] {
			delete(fresh, name) // a snapshot has brought a later read meanwhile
		} else if old := before.contents[name]; contents.Unseen != old.Unseen || !reflect.DeepEqual(contents.Tables, old.Tables) {
			changed = true
		}
	}
	if t.current = t.merge(fresh, system); changed {
		if err := t.publish(t.current); err != nil {
			t.log.Error("cannot use the shards' tables", "error", err)
		}
	}
	return healthy
}

// merge returns the current state with fresh reads in it. The caller holds the lock.
func (t *Tracker) merge(fresh map[string]*Contents, system systemTables) state {
	next := state{snapshot: t.current.snapshot, contents: map[string]*Contents{}, system: t.current.system}
	maps.Copy(next.contents, t.current.contents)
	for name, contents := range fresh {
		if old := next.contents[name]; contents.Err != nil && (old == nil || old.Err == nil) {
			t.log.Warn("cannot read the tables of some shards", "keyspace", name, "error", contents.Err)
		}
		next.contents[name] = contents
	}
	if system != nil {
		next.system = system
	}
	return next
}

// publish serves a router made from the state. The caller holds the lock.
func (t *Tracker) publish(next state) error {
	router, err := next.snapshot.Router(Tables(next.contents))
	if err != nil {
		return err
	}
	router.VSchema.System = next.system
	for name, contents := range next.contents {
		router.VSchema.Keyspaces[name].Unseen = contents.Unseen
	}
	t.current = next
	t.router.Store(router)
	return nil
}

// Tables picks the tables out of each keyspace's contents.
func Tables(contents map[string]*Contents) topo.Tables {
	tables := topo.Tables{}
	for name, keyspace := range contents {
		tables[name] = keyspace.Tables
	}
	return tables
}

func primaries(schema *vschema.VSchema) map[string]bool {
	addresses := map[string]bool{}
	for _, keyspace := range schema.Keyspaces {
		for _, shard := range keyspace.Shards {
			addresses[shard.Primary] = true
		}
	}
	return addresses
}
