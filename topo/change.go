package topo

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// maxChangeBytes stays below the 1.5 MiB that etcd takes in one request by default.
const maxChangeBytes = 1400 << 10

// Change is a set of edits that etcd takes all at once or not at all.
type Change struct {
	// Base is the topology that the edits start from.
	Base *Snapshot
	// ByHand marks rules that an operator wrote, as against those of a workflow. Their history says which.
	ByHand bool

	puts map[string][]byte
	// deletes holds keys, and directories with their final slash.
	deletes []string
	err     error
}

// Edit starts a change.
func (s *Snapshot) Edit() *Change { return &Change{Base: s, puts: map[string][]byte{}} }

func put[T any](c *Change, key string, document T) {
	value, err := json.Marshal(document)
	if err == nil && len(value) > maxChangeBytes {
		err = fmt.Errorf("the document takes %d KiB as JSON, over the limit of %d KiB", len(value)>>10, maxChangeBytes>>10)
	}
	if err != nil {
		c.err = err
	}
	c.puts[key] = value
}

// SetKeyspace adds a keyspace or replaces its shards.
func (c *Change) SetKeyspace(name string, document vschema.KeyspaceDocument) {
	put(c, keyspacesDir+name, document)
}

// DeleteKeyspace removes a keyspace with its VSchema and views.
func (c *Change) DeleteKeyspace(name string) {
	c.deletes = append(c.deletes, keyspacesDir+name, vschemasDir+name, schemasDir+name, viewsDir+name+"/")
}

// SetVSchema replaces a keyspace's VSchema.
func (c *Change) SetVSchema(keyspace string, document vschema.Document) {
	put(c, vschemasDir+keyspace, document)
}

// SetRules replaces the routing rules.
func (c *Change) SetRules(document routing.Document) { put(c, rulesKey, document) }

// SetKeyspaceRules replaces the keyspace routing rules.
func (c *Change) SetKeyspaceRules(document routing.KeyspaceRules) { put(c, keyspaceRulesKey, document) }

// SetMirrorRules replaces the mirror rules.
func (c *Change) SetMirrorRules(document routing.MirrorRules) { put(c, mirrorRulesKey, document) }

// SetView stores a view.
func (c *Change) SetView(name routing.Name, view vschema.View) { put(c, viewKey(name), view) }

// DeleteView removes a stored view.
func (c *Change) DeleteView(name routing.Name) { c.deletes = append(c.deletes, viewKey(name)) }

func viewKey(name routing.Name) string { return viewsDir + name.Keyspace + "/" + name.Table }

// TouchSchema makes every proxy read the keyspace's tables again.
func (c *Change) TouchSchema(keyspace string) { c.puts[schemasDir+keyspace] = nil }

// Result returns the topology as the change would leave it, and every fault that it would have.
func (c *Change) Result() (*Snapshot, error) {
	entries := maps.Clone(c.Base.entries)
	for _, deleted := range c.deletes {
		maps.DeleteFunc(entries, func(key string, _ entry) bool {
			return key == deleted || isDir(deleted) && strings.HasPrefix(key, deleted)
		})
	}
	next := c.Base.Revision + 1
	for key, value := range c.puts {
		edited := entry{value: value, created: next, modified: next}
		if old, found := entries[key]; found {
			edited.created = old.created
		}
		entries[key] = edited
	}
	result := newSnapshot(entries)
	if c.err != nil {
		return result, c.err
	}
	_, err := result.Router(nil)
	return result, err
}

func isDir(key string) bool { return strings.HasSuffix(key, "/") }

// Update stores the change that edit makes, unless the result would be invalid, and returns its
// revision. If another change gets in first, edit runs again on the newer topology.
func (s *Store) Update(ctx context.Context, edit func(*Change) error) (revision int64, err error) {
	return s.update(ctx, s.Load, edit)
}

// update stores a change only while the conditions hold. Once they never will, load must fail.
func (s *Store) update(ctx context.Context, load func(context.Context) (*Snapshot, error), edit func(*Change) error, conditions ...clientv3.Cmp) (revision int64, err error) {
	for revision == 0 {
		base, err := load(ctx)
		if err != nil {
			return 0, err
		}
		change := base.Edit()
		if err := edit(change); err != nil {
			return 0, err
		}
		if _, err := change.Result(); err != nil {
			return 0, err
		}
		if err := s.archive(ctx, change); err != nil {
			return 0, err
		}
		if revision, err = s.commit(ctx, change, conditions...); err != nil {
			return 0, err
		}
	}
	return revision, nil
}

// grouped nests a long list of operations, since etcd takes only 128 side by side.
func grouped(operations []clientv3.Op) (groups []clientv3.Op) {
	const groupSize = 64
	if len(operations) <= groupSize {
		return operations
	}
	for group := range slices.Chunk(operations, groupSize) {
		groups = append(groups, clientv3.OpTxn(nil, group, nil))
	}
	return groups
}

// commit returns revision 0 if the change's base is out of date.
func (s *Store) commit(ctx context.Context, change *Change, conditions ...clientv3.Cmp) (revision int64, err error) {
	dir := s.root + topologyDir
	operations := []clientv3.Op{clientv3.OpPut(dir+headKey, "")}
	for _, key := range change.deletes {
		if isDir(key) {
			operations = append(operations, clientv3.OpDelete(dir+key, clientv3.WithPrefix()))
		} else {
			operations = append(operations, clientv3.OpDelete(dir+key))
		}
	}
	for key, value := range change.puts {
		operations = append(operations, clientv3.OpPut(dir+key, string(value)))
	}
	unchanged := clientv3.Compare(clientv3.ModRevision(dir), "<", change.Base.Revision+1).WithPrefix()
	const step = "write the topology, which may or may not have changed"
	reply, err := s.do(ctx, step, clientv3.OpTxn(append(conditions, unchanged), grouped(operations), nil))
	if err != nil || !reply.Txn().Succeeded {
		return 0, err
	}
	return reply.Txn().Header.Revision, nil
}
