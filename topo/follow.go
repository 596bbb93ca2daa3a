package topo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"maps"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"vitess.io/vitess/go/timer"
)

// leaseTTL is how long a proxy that died still counts as live, and so holds up an Apply.
const leaseTTL = 5 * time.Second

// Follower is a proxy that serves the topology.
type Follower struct {
	// Name tells an operator which proxy this is.
	Name string
	// Serve puts a snapshot into use. Its revision is acknowledged once Serve returns nil.
	Serve func(context.Context, *Snapshot) error
	Log   *slog.Logger
}

// Follow lists the proxy as live and hands it the topology, now and after each change, until ctx
// ends. While etcd is away the proxy just keeps its last snapshot.
func (s *Store) Follow(ctx context.Context, follower Follower) {
	m := &member{Follower: follower, store: s, key: s.root + proxiesDir + rand.Text()}
	defer func() { s.revoke(ctx, m.lease) }()
	for {
		err := m.follow(ctx)
		if ctx.Err() == nil && !m.cutOff {
			m.Log.Warn("cannot follow the topology; will keep trying", "error", err)
		}
		m.cutOff = true
		if timer.SleepContext(ctx, retryDelay) != nil {
			return
		}
	}
}

type member struct {
	Follower
	store  *Store
	key    string
	lease  lease
	served int64
	cutOff bool
}

// follow starts from a full read, so it does not matter what was missed or compacted before.
func (m *member) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	// Joining comes before reading: a writer then either waits for us, or wrote before we read.
	if err := m.join(ctx); err != nil {
		return err
	}
	snapshot, storeRevision, err := m.store.load(ctx)
	if err != nil {
		return err
	}
	if m.cutOff {
		m.Log.Info("following the topology again", "revision", snapshot.Revision)
		m.cutOff = false
	}
	changes := m.store.client.Watch(ctx, m.store.root+topologyDir, clientv3.WithPrefix(), clientv3.WithRev(storeRevision+1))
	for {
		if err := m.serve(ctx, snapshot); err != nil {
			return err
		}
		events, err := m.lease.awaitChange(changes)
		if err != nil {
			return m.store.failed("watch", err)
		}
		snapshot = m.store.advance(snapshot, events)
	}
}

func (s *Store) advance(snapshot *Snapshot, events []*clientv3.Event) *Snapshot {
	entries := maps.Clone(snapshot.entries)
	for _, event := range events {
		if event.Type == clientv3.EventTypeDelete {
			delete(entries, s.entryName(event.Kv))
		} else {
			entries[s.entryName(event.Kv)] = newEntry(event.Kv)
		}
	}
	return newSnapshot(entries)
}

func (m *member) serve(ctx context.Context, snapshot *Snapshot) error {
	if err := m.Serve(ctx, snapshot); err != nil {
		if ctx.Err() == nil {
			m.Log.Error("cannot serve the topology in etcd; keeping the last good one", "revision", snapshot.Revision, "error", err)
		}
		return nil
	}
	m.served = snapshot.Revision
	return m.acknowledge(ctx)
}

func (m *member) join(ctx context.Context) error {
	fresh, err := m.store.takeLease(ctx, leaseTTL)
	if err != nil {
		return err
	}
	m.lease = fresh
	return m.acknowledge(ctx)
}

func (m *member) acknowledge(ctx context.Context) error {
	record, err := json.Marshal(proxyRecord{Name: m.Name, Revision: m.served})
	if err != nil {
		return err
	}
	_, err = m.store.do(ctx, "acknowledge", m.lease.put(m.key, string(record)))
	return err
}
