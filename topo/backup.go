package topo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Backup is a whole topology as one document.
type Backup struct {
	Format  string `json:"format"`
	Cluster string `json:"cluster"`
	// Keyspaces lists their names, oldest first, since the oldest one holds the cluster's named locks.
	Keyspaces []string `json:"keyspaces"`
	// Documents holds each document by its key below the topology.
	Documents map[string]json.RawMessage `json:"documents"`
}

// Documents returns the snapshot's documents by key, without the keys that only keep order or signal a change.
func (s *Snapshot) Documents() map[string]json.RawMessage {
	documents := map[string]json.RawMessage{}
	for key, stored := range s.entries {
		if key != orderKey && len(stored.value) > 0 {
			documents[key] = stored.value
		}
	}
	return documents
}

// Export makes a backup of a snapshot.
func (s *Store) Export(ctx context.Context, snapshot *Snapshot) (Backup, error) {
	cluster, err := s.ClusterID(ctx)
	backup := Backup{Format: formatVersion, Cluster: cluster, Keyspaces: []string{}, Documents: snapshot.Documents()}
	for _, keyspace := range snapshot.Keyspaces {
		backup.Keyspaces = append(backup.Keyspaces, keyspace.Name)
	}
	return backup, err
}

// Restore replaces all documents with those of a backup.
func (c *Change) Restore(backup Backup) error {
	if backup.Format != formatVersion {
		return fmt.Errorf("the backup's format is %q, and this version reads %q; make one with Export", backup.Format, formatVersion)
	}
	if backup.Documents == nil {
		return errors.New(`the backup has no "documents"`)
	}
	for _, name := range backup.Keyspaces {
		if backup.Documents[keyspacesDir+name] == nil {
			return fmt.Errorf("the backup lists keyspace %s, but lacks the document %s", name, keyspacesDir+name)
		}
	}
	backup.Documents = c.withoutPastMoves(backup.Documents)
	for key := range c.Base.Documents() {
		if isRules := slices.Contains(ruleKinds, RuleKind(key)); backup.Documents[key] == nil && isRules {
			c.puts[key] = []byte(noRules) // and not deleted, so that their history goes on
		} else if backup.Documents[key] == nil {
			c.deletes = append(c.deletes, key)
		}
	}
	size := 0
	for key, document := range backup.Documents {
		if name, ok := strings.CutPrefix(key, vschemasDir); ok && backup.Documents[keyspacesDir+name] == nil {
			return fmt.Errorf("the backup has the document %s, but not %s", key, keyspacesDir+name)
		}
		put(c, key, document)
		size += len(key) + len(c.puts[key])
	}
	if size > maxChangeBytes {
		return fmt.Errorf("the documents take %d KiB as JSON, over the limit of %d KiB for one change", size>>10, maxChangeBytes>>10)
	}
	put(c, orderKey, backup.Keyspaces)
	return nil
}

// SetClusterID gives the cluster the id of the one that it replaces. Proxies read it when they start.
func (s *Store) SetClusterID(ctx context.Context, id string) error {
	_, err := s.do(ctx, "write the cluster id", clientv3.OpPut(s.root+clusterKey, id))
	return err
}
