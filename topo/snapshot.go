package topo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	topologyDir      = "topology/"
	headKey          = "head"
	rulesKey         = "rules"
	keyspaceRulesKey = "keyspace_rules"
	mirrorRulesKey   = "mirror_rules"
	orderKey         = "order"
	keyspacesDir     = "keyspaces/"
	vschemasDir      = "vschemas/"
	viewsDir         = "views/"
	schemasDir       = "schemas/"
)

// Snapshot is the topology at one revision. It is immutable.
type Snapshot struct {
	// Revision is that of the last change, or 0 for an empty topology.
	Revision int64
	// Keyspaces come oldest first. They hold nothing of what is found on the shards.
	Keyspaces     []vschema.Definition
	Rules         routing.Document
	KeyspaceRules routing.KeyspaceRules
	MirrorRules   routing.MirrorRules

	// Workflows come oldest first.
	Workflows []Workflow

	entries map[string]entry
	// unreadable lists the entries that someone else than Switchyard must have written.
	unreadable vschema.Faults
}

// entry is one key below topologyDir.
type entry struct {
	value             []byte
	created, modified int64
}

// Load reads the current topology.
func (s *Store) Load(ctx context.Context) (*Snapshot, error) {
	snapshot, _, err := s.load(ctx)
	return snapshot, err
}

// Head returns the revision of the current topology.
func (s *Store) Head(ctx context.Context) (revision int64, err error) {
	reply, err := s.list(ctx, topologyDir+headKey)
	if err != nil || len(reply.Kvs) == 0 {
		return 0, err
	}
	return reply.Kvs[0].ModRevision, nil
}

func (s *Store) load(ctx context.Context) (snapshot *Snapshot, storeRevision int64, err error) {
	reply, err := s.list(ctx, topologyDir)
	if err != nil {
		return nil, 0, err
	}
	entries := make(map[string]entry, len(reply.Kvs))
	for _, kv := range reply.Kvs {
		entries[s.entryName(kv)] = newEntry(kv)
	}
	return newSnapshot(entries), reply.Header.Revision, nil
}

func (s *Store) entryName(kv *mvccpb.KeyValue) string {
	return strings.TrimPrefix(string(kv.Key), s.root+topologyDir)
}

func newEntry(kv *mvccpb.KeyValue) entry {
	return entry{value: kv.Value, created: kv.CreateRevision, modified: kv.ModRevision}
}

func newSnapshot(entries map[string]entry) *Snapshot {
	s := &Snapshot{entries: entries}
	// The keyspaces of a restored backup are of one age, so their order is stored beside them.
	rank := map[string]int{}
	for i, name := range decode[[]string](s, orderKey) {
		rank[keyspacesDir+name] = i - len(entries)
	}
	byAge := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(cmp.Compare(entries[a].created, entries[b].created), cmp.Compare(rank[a], rank[b]), cmp.Compare(a, b))
	})
	for _, key := range byAge {
		s.Revision = max(s.Revision, entries[key].modified)
		if name, ok := strings.CutPrefix(key, keyspacesDir); ok {
			s.Keyspaces = append(s.Keyspaces, vschema.Definition{
				Name:    name,
				Layout:  decode[vschema.KeyspaceDocument](s, key),
				VSchema: decode[*vschema.Document](s, vschemasDir+name),
				Views:   map[string]vschema.View{},
			})
		} else if strings.HasPrefix(key, workflowsDir) {
			s.Workflows = append(s.Workflows, decode[Workflow](s, key))
		} else if path, ok := strings.CutPrefix(key, viewsDir); ok {
			keyspaceName, name, _ := strings.Cut(path, "/")
			if keyspace := s.Keyspace(keyspaceName); keyspace != nil {
				keyspace.Views[name] = decode[vschema.View](s, key)
			}
		}
	}
	s.Rules = decode[routing.Document](s, rulesKey)
	s.KeyspaceRules = decode[routing.KeyspaceRules](s, keyspaceRulesKey)
	s.MirrorRules = decode[routing.MirrorRules](s, mirrorRulesKey)
	return s
}

// decode returns the zero document for a key that is absent.
func decode[T any](s *Snapshot, key string) (document T) {
	if stored, found := s.entries[key]; found {
		decoder := json.NewDecoder(bytes.NewReader(stored.value))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&document); err != nil {
			s.unreadable.Addf("etcd key "+topologyDir+key, "%v; apply the document again", err)
		}
	}
	return document
}

// Keyspace returns nil if there is none of that name.
func (s *Snapshot) Keyspace(name string) *vschema.Definition {
	at := slices.IndexFunc(s.Keyspaces, func(keyspace vschema.Definition) bool { return keyspace.Name == name })
	if at < 0 {
		return nil
	}
	return &s.Keyspaces[at]
}

// SchemaRevision changes whenever there is reason to read the keyspace's tables again.
func (s *Snapshot) SchemaRevision(keyspace string) int64 {
	return max(s.entries[keyspacesDir+keyspace].modified, s.entries[vschemasDir+keyspace].modified, s.entries[schemasDir+keyspace].modified)
}

// Readable returns an error if some stored document could not be decoded.
func (s *Snapshot) Readable() error { return s.unreadable.Err() }

// Tables holds what was found on the shards, by keyspace and table.
type Tables map[string]map[string]vschema.Found

// Router builds the snapshot's router. With an error, it holds only what is right.
func (s *Snapshot) Router(found Tables) (*routing.Router, error) {
	keyspaces := slices.Clone(s.Keyspaces)
	for i := range keyspaces {
		keyspaces[i].Found = found[keyspaces[i].Name]
	}
	router, err := routing.Build(keyspaces, s.Rules)
	faults, _ := errors.AsType[vschema.Faults](err)
	router, keyspaceFaults := router.WithKeyspaceRules(s.KeyspaceRules)
	router, mirrorFaults := router.WithMirrorRules(s.MirrorRules)
	router.Upkeep = s.upkeep()
	return router, cmp.Or(s.Readable(), slices.Concat(faults, keyspaceFaults, mirrorFaults).Err())
}
