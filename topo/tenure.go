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
	lease lease
}

// Owner returns the zero Owner if no proxy runs the workflow.
func (s *Store) Owner(ctx context.Context, workflow string) (owner Owner, err error) {
	reply, err := s.list(ctx, ownersDir+workflow)
	if err != nil || len(reply.Kvs) == 0 {
		return owner, err
	}
	err = json.Unmarshal(reply.Kvs[0].Value, &owner)
	return owner, err
}

// Own runs work under the workflow's lease, unless another proxy has it. The work's context ends
// when the lease seems lost, which a frozen process notices late: only the Tenure's methods are sure.
func (s *Store) Own(ctx context.Context, workflow, proxy string, work func(context.Context, *Tenure)) error {
	if owner, err := s.Owner(ctx, workflow); err != nil || owner != (Owner{}) {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	term, err := s.takeLease(ctx, tenureTTL)
	if err != nil {
		return err
	}
	defer s.revoke(ctx, term)
	t := &Tenure{store: s, key: s.root + ownersDir + workflow, name: proxy, lease: term}
	if won, err := t.put(ctx, absent(t.key), ""); !won {
		return err
	}
	go func() {
		defer stop()
		for range term.heartbeats {
		}
	}()
	work(ctx, t)
	return nil
}

func (t *Tenure) held() clientv3.Cmp {
	return clientv3.Compare(clientv3.LeaseValue(t.key), "=", t.lease.id)
}

func (t *Tenure) put(ctx context.Context, condition clientv3.Cmp, trouble string) (bool, error) {
	record, err := json.Marshal(Owner{Name: t.name, Trouble: trouble})
	if err != nil {
		return false, err
	}
	return t.store.doIf(ctx, "write a workflow's owner", condition, t.lease.put(t.key, string(record)))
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
	// Without a read in it, etcd would let a member that lags answer the request.
	held, err := t.store.doIf(ctx, "check the lease", t.held(), clientv3.OpGet(t.key))
	if err != nil {
		return nil, err
	}
	if !held {
		return nil, ErrDeposed
	}
	return snapshot, nil
}

// Update is Store.Update, which takes effect only while the lease holds.
func (t *Tenure) Update(ctx context.Context, edit func(*Change) error) (revision int64, err error) {
	return t.store.update(ctx, t.Load, edit, t.held())
}
