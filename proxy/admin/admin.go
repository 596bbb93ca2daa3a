// Package admin is what yardctl does: it checks documents against each other and against the
// shards, stores them in etcd, and waits until the proxies serve them.
package admin

import (
	"context"
	"fmt"
	"io"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Admin changes one cluster.
type Admin struct {
	store   *topo.Store
	backend backend.Config
	shards  *schema.Reader
	notes   io.Writer
}

// New returns an Admin that writes its warnings and progress to notes.
func New(store *topo.Store, login backend.Config, notes io.Writer) *Admin {
	return &Admin{store: store, backend: login, shards: schema.NewReader(login), notes: notes}
}

// Close closes the connections to the shards.
func (a *Admin) Close() { a.shards.Close() }

func (a *Admin) notef(format string, args ...any) { fmt.Fprintf(a.notes, format+"\n", args...) }

func keyspaceIn(snapshot *topo.Snapshot, name string) (*vschema.Definition, error) {
	if keyspace := snapshot.Keyspace(name); keyspace != nil {
		return keyspace, nil
	}
	return nil, fmt.Errorf("keyspace %s not found; ApplyKeyspace creates one", name)
}

func (a *Admin) load(ctx context.Context) (*topo.Snapshot, error) {
	snapshot, err := a.store.Load(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot, snapshot.Readable()
}
