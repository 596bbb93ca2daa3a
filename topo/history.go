package topo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	historyDir = "history/"
	// keptVersions is how many former versions each kind of rules has.
	keptVersions = 50
	noRules      = `{"rules":[]}`
)

// RuleKind names one of the documents that hold rules.
type RuleKind string

// The kinds of rules.
const (
	TableRules    RuleKind = rulesKey
	KeyspaceRules RuleKind = keyspaceRulesKey
	MirrorRules   RuleKind = mirrorRulesKey
)

var ruleKinds = []RuleKind{TableRules, KeyspaceRules, MirrorRules}

// Version is a document of rules as it was from one revision on.
type Version struct {
	// Revision is 0 for the time before the first document.
	Revision int64 `json:"revision"`
	// ReplacedAt is zero for the version in force.
	ReplacedAt time.Time `json:"replaced_at,omitzero"`
	// ReplacedByWorkflow says that the next version came with a move of data, and not from an operator's document.
	ReplacedByWorkflow bool            `json:"replaced_by_workflow,omitempty"`
	Document           json.RawMessage `json:"document"`
}

// Version returns the rules of one kind as the snapshot has them.
func (s *Snapshot) Version(kind RuleKind) Version {
	stored, found := s.entries[string(kind)]
	if !found {
		return Version{Document: []byte(noRules)}
	}
	return Version{Revision: stored.modified, Document: stored.value}
}

// History lists the versions of one kind of rules, from the snapshot's own back to the oldest that is kept.
func (s *Store) History(ctx context.Context, snapshot *Snapshot, kind RuleKind) ([]Version, error) {
	reply, err := s.list(ctx, historyDir+string(kind)+"/")
	if err != nil {
		return nil, err
	}
	versions := []Version{snapshot.Version(kind)}
	for _, kv := range slices.Backward(reply.Kvs) {
		var version Version
		if err := json.Unmarshal(kv.Value, &version); err != nil {
			return nil, fmt.Errorf("etcd key %s: %w", kv.Key, err)
		}
		// A change that was not committed leaves a record of rules that were not replaced then.
		if newer := versions[len(versions)-1]; version.Revision < newer.Revision && !bytes.Equal(version.Document, newer.Document) {
			versions = append(versions, version)
		}
	}
	return versions, nil
}

// archive keeps the rules that a change is about to replace. It is a request of its own, since
// two large documents do not fit into one.
func (s *Store) archive(ctx context.Context, change *Change) error {
	for _, kind := range ruleKinds {
		version := change.Base.Version(kind)
		next, replaced := change.puts[string(kind)]
		if !replaced || bytes.Equal(next, version.Document) || !json.Valid(version.Document) {
			continue
		}
		version.ReplacedAt, version.ReplacedByWorkflow = time.Now().UTC().Truncate(time.Second), !change.ByHand
		if err := s.keep(ctx, s.root+historyDir+string(kind)+"/", version); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) keep(ctx context.Context, dir string, version Version) error {
	const step = "write the history of the rules"
	record, err := json.Marshal(version)
	if err != nil {
		return err
	}
	reply, err := s.do(ctx, step, clientv3.OpGet(dir, clientv3.WithPrefix(), clientv3.WithKeysOnly()))
	if err != nil {
		return err
	}
	kept, key := reply.Get().Kvs, fmt.Sprintf("%s%019d", dir, version.Revision)
	operations := []clientv3.Op{clientv3.OpPut(key, string(record))}
	if surplus := len(kept) + 1 - keptVersions; surplus > 0 {
		operations = append(operations, clientv3.OpDelete(dir, clientv3.WithRange(min(key, string(kept[surplus].Key)))))
	}
	_, err = s.do(ctx, step, clientv3.OpTxn(nil, operations, nil))
	return err
}
