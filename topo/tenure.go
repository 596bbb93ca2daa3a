package topo

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	ownersDir = "owners/"
	// tenureTTL is how long a dead proxy's workflows wait for another.
	tenureTTL = 3 * time.Second
)

// ErrDeposed means that a tenure is over.
var ErrDeposed = errors.New("the workflow's lease has run out")

// Owner is the proxy that runs a workflow.
type Owner struct {
	Name string `json:"name"`
	// Trouble is the error after which it is about to start over.
	Trouble string `json:"trouble,omitempty"`
}

// Tenure is one proxy's lease on a workflow.
type Tenure struct {
	store *Store
	key   string
	name  string
	lease clientv3.LeaseID
}

// Owner returns the zero Owner if no proxy runs the workflow.
func (s *Store) Owner(ctx context.Context, workflow string) (owner Owner, err error) {
	reply, err := s.list(ctx, ownersDir+workflow)
	if err != nil || len(reply.Kvs) == 0 {
		return owner, err
	}
	return owner, json.Unmarshal(reply.Kvs[0].Value, &owner)
}

// Own runs work under the workflow's lease, unless another proxy has it. The work's context ends
// when the lease seems lost, which a frozen process notices late: only the Tenure's methods are sure.
func (s *Store) Own(ctx context.Context, workflow, proxy string, work func(context.Context, *Tenure)) error {
	if owner, err := s.Owner(ctx, workflow); err != nil || owner != (Owner{}) {
		return err
	}
	request, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	grant, err := s.client.Grant(request, int64(tenureTTL/time.Second))
	if err != nil {
		return s.failed("take a lease", err)
	}
	defer s.revoke(context.WithoutCancel(ctx), grant.ID)
	t := &Tenure{store: s, key: s.root + ownersDir + workflow, name: proxy, lease: grant.ID}
	if won, err := t.put(ctx, clientv3.Compare(clientv3.CreateRevision(t.key), "=", 0), ""); !won {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	heartbeats, err := s.client.KeepAlive(ctx, grant.ID)
	if err != nil {
		return s.failed("keep the lease", err)
	}
	go func() {
		defer stop()
		for range heartbeats {
		}
	}()
	work(ctx, t)
	return nil
}

func (t *Tenure) held() clientv3.Cmp {
	return clientv3.Compare(clientv3.LeaseValue(t.key), "=", t.lease)
}

func (t *Tenure) put(ctx context.Context, condition clientv3.Cmp, trouble string) (bool, error) {
	record, err := json.Marshal(Owner{Name: t.name, Trouble: trouble})
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := t.store.client.Txn(ctx).If(condition).Then(clientv3.OpPut(t.key, string(record), clientv3.WithLease(t.lease))).Commit()
	if err != nil {
		return false, t.store.failed("write a workflow's owner", err)
	}
	return reply.Succeeded, nil
}

// Report shows an error to operators for the rest of the tenure.
func (t *Tenure) Report(ctx context.Context, trouble error) error {
	_, err := t.put(ctx, t.held(), trouble.Error())
	return err
}

// Load reads the topology, and then makes sure that the lease still holds.
func (t *Tenure) Load(ctx context.Context) (*Snapshot, error) {
	snapshot, err := t.store.Load(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := t.store.client.Txn(ctx).If(t.held()).Commit()
	if err != nil {
		return nil, t.store.failed("check the lease", err)
	}
	if !reply.Succeeded {
		return nil, ErrDeposed
	}
	return snapshot, nil
}

// Update is Store.Update, which takes effect only while the lease holds.
func (t *Tenure) Update(ctx context.Context, edit func(*Change) error) (revision int64, err error) {
	return t.store.update(ctx, t.Load, edit, t.held())
}
