package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Export returns the whole topology, as of one revision.
func (a *Admin) Export(ctx context.Context) (topo.Backup, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return topo.Backup{}, err
	}
	return a.store.Export(ctx, snapshot)
}

// Import makes the topology that of a backup, in one change. With sameCluster it takes the backup's cluster id too.
func (a *Admin) Import(ctx context.Context, text []byte, sameCluster bool, options Options) error {
	if len(text) > vschema.MaxDocumentBytes {
		return fmt.Errorf("the backup is larger than the limit of %d MB", vschema.MaxDocumentBytes>>20)
	}
	backup, err := decodeBackup(text)
	if err != nil {
		return fmt.Errorf("this is not a backup that Export wrote: %w", err)
	}
	if sameCluster && backup.Cluster == "" {
		return errors.New("--same-cluster needs the backup's cluster id, and it has none")
	}
	err = a.apply(ctx, proposal{edit: func(change *topo.Change) error {
		if len(change.Base.Keyspaces) > 0 && !options.Force && !options.DryRun {
			return errors.New("the cluster has keyspaces already; --dry-run shows what would change, and --force replaces them all")
		}
		change.ByHand = true
		return change.Restore(backup)
	}}, options)
	if err != nil || options.DryRun {
		return err
	}
	return a.settleIdentity(ctx, backup.Cluster, sameCluster)
}

// decodeBackup heeds a byte order mark, which some shells put before what they redirect.
func decodeBackup(text []byte) (backup topo.Backup, err error) {
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return backup, err
	}
	err = json.Unmarshal(text, &backup)
	return backup, err
}

// settleIdentity takes the old id only when told to: a proxy finishes all transactions in doubt that
// bear its cluster's id, which a copy of a live cluster must not.
func (a *Admin) settleIdentity(ctx context.Context, old string, sameCluster bool) error {
	current, err := a.store.ClusterID(ctx)
	switch {
	case err != nil || current == old:
		return err
	case !sameCluster:
		a.notef("Warning: transactions that the backup's cluster left in doubt stay so; if this one replaces it, import with --same-cluster")
		return nil
	}
	a.notef("Taking the backup's cluster id. Restart the proxies that run.")
	return a.store.SetClusterID(ctx, old)
}
