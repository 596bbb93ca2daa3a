package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"

	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Backfilled is the result of BackfillLookup.
type Backfilled struct {
	Rows  uint64 `json:"rows"`
	Added uint64 `json:"entries_added"`
}

// BackfillLookup gives every row of a lookup vindex's owner its entry, while the owner takes writes.
// Then it drops write_only, so that queries are routed by the vindex. It can be run again at any time.
func (a *Admin) BackfillLookup(ctx context.Context, keyspace, vindex string, options Options) (Backfilled, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return Backfilled{}, err
	}
	if _, err := keyspaceIn(snapshot, keyspace); err != nil {
		return Backfilled{}, err
	}
	owner, use, err := findLookup(a.survey(ctx, snapshot).router(snapshot).VSchema.Keyspaces[keyspace], vindex)
	if err != nil {
		return Backfilled{}, err
	}
	if _, err := a.uptake(ctx, snapshot.Revision, options); err != nil {
		return Backfilled{}, fmt.Errorf("every proxy must keep the lookup current first, but %w", err)
	}

	f := newFiller(a.backend, owner, use)
	defer f.close()
	for _, shard := range owner.Shards() {
		if err := f.fillFrom(ctx, shard); err != nil {
			return f.done, fmt.Errorf("backfill from shard %s: %w", shard, err)
		}
		a.notef("Shard %s is done. Rows so far: %d.", shard, f.done.Rows)
	}
	if !use.Vindex.Lookup.WriteOnly {
		return f.done, nil
	}
	return f.done, a.apply(ctx, proposal{edit: func(change *topo.Change) error {
		return activate(change, snapshot.Keyspace(keyspace), vindex)
	}}, options)
}

func findLookup(keyspace *vschema.Keyspace, name string) (*vschema.Table, *vschema.ColumnVindex, error) {
	vindex := keyspace.Vindexes[name]
	if vindex == nil || vindex.Lookup == nil {
		return nil, nil, fmt.Errorf("keyspace %s has no lookup vindex %s", keyspace.Name, name)
	}
	owner := keyspace.Tables[vindex.Lookup.Owner]
	use := owner.Owning(vindex)
	if use == nil {
		return nil, nil, fmt.Errorf("vindex %s has no owner to fill it from", name)
	}
	for _, table := range []*vschema.Table{owner, vindex.Lookup.Table} {
		if table.Schema == nil {
			return nil, nil, fmt.Errorf("table %s is not on the shards, or they cannot be reached", table)
		}
		if misfits := table.Misfits(); len(misfits) > 0 {
			return nil, nil, errors.New(misfits[0])
		}
	}
	return owner, use, nil
}

// activate drops write_only, unless the keyspace is no longer the one that was backfilled.
func activate(change *topo.Change, filled *vschema.Definition, vindex string) error {
	current := change.Base.Keyspace(filled.Name)
	if current == nil || !reflect.DeepEqual(current.VSchema, filled.VSchema) || !reflect.DeepEqual(current.Layout, filled.Layout) {
		return fmt.Errorf("keyspace %s changed during the backfill; run it again", filled.Name)
	}
	document := *current.VSchema
	entry := document.Vindexes[vindex]
	entry.Params = maps.Clone(entry.Params)
	delete(entry.Params, vschema.WriteOnlyParam)
	document.Vindexes = maps.Clone(document.Vindexes)
	document.Vindexes[vindex] = entry
	change.SetVSchema(filled.Name, document)
	return nil
}
