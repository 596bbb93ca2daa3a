package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// NamedKeyspace is one entry of GetKeyspaces.
type NamedKeyspace struct {
	Name     string                   `json:"name"`
	Keyspace vschema.KeyspaceDocument `json:"keyspace"`
}

// GetKeyspaces returns all keyspaces by name.
func (a *Admin) GetKeyspaces(ctx context.Context) ([]NamedKeyspace, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return nil, err
	}
	keyspaces := []NamedKeyspace{}
	for _, keyspace := range snapshot.Keyspaces {
		keyspaces = append(keyspaces, NamedKeyspace{Name: keyspace.Name, Keyspace: keyspace.Layout})
	}
	slices.SortFunc(keyspaces, func(a, b NamedKeyspace) int { return strings.Compare(a.Name, b.Name) })
	return keyspaces, nil
}

// GetKeyspace returns a keyspace's shards.
func (a *Admin) GetKeyspace(ctx context.Context, name string) (vschema.KeyspaceDocument, error) {
	keyspace, err := a.keyspace(ctx, name)
	if err != nil {
		return vschema.KeyspaceDocument{}, err
	}
	return keyspace.Layout, nil
}

func (a *Admin) keyspace(ctx context.Context, name string) (*vschema.Definition, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return nil, err
	}
	return keyspaceIn(snapshot, name)
}

// DeleteKeyspace removes a keyspace from the topology, unless something refers to it.
// Its databases stay as they are.
func (a *Admin) DeleteKeyspace(ctx context.Context, name string, options Options) error {
	return a.apply(ctx, proposal{edit: func(change *topo.Change) error {
		change.DeleteKeyspace(name)
		_, err := keyspaceIn(change.Base, name)
		return err
	}}, options)
}

// ApplyKeyspace adds a keyspace or replaces its shards, and creates the databases that are missing.
func (a *Admin) ApplyKeyspace(ctx context.Context, name string, text []byte, options Options) (vschema.KeyspaceDocument, error) {
	document, faults, err := decode[vschema.KeyspaceDocument](text)
	if err != nil {
		return document, err
	}
	return document, a.apply(ctx, proposal{
		faults: faults,
		edit: func(change *topo.Change) error {
			change.SetKeyspace(name, document)
			return nil
		},
		review: func(before, after *topo.Snapshot) (verdict, error) {
			if _, err := after.Router(nil); err != nil || len(faults) > 0 {
				return verdict{}, nil // the addresses are not to be trusted, and the faults are reported
			}
			return a.reviewShards(ctx, name, before, after, options.Force)
		},
	}, options)
}

func (a *Admin) reviewShards(ctx context.Context, name string, before, after *topo.Snapshot, force bool) (verdict, error) {
	old, proposed := declared(before).Keyspaces[name], declared(after).Keyspaces[name]
	var found verdict
	var faults vschema.Faults
	for _, shard := range proposed.Shards {
		if old != nil && samePlace(shard, old.Shard(shard.Name)) {
			continue
		}
		if err := a.planDatabase(ctx, shard, &found); err != nil && force {
			found.warnf("left out the check that the database of %s exists: %v", shard, err)
		} else if err != nil {
			faults.Addf("shard "+shard.String(), "%v; --force stores it all the same", err)
		}
	}
	if old != nil && !force && len(faults) == 0 {
		faults = a.strandedByShards(ctx, old, proposed)
	}
	return found, faults.Err()
}

func samePlace(a, b *vschema.Shard) bool {
	return b != nil && a.Primary == b.Primary && a.Database == b.Database
}

func (a *Admin) planDatabase(ctx context.Context, shard *vschema.Shard, found *verdict) error {
	existing, err := a.shards.Query(ctx, shard.Primary,
		"SELECT 1 FROM information_schema.schemata WHERE schema_name = "+lexer.QuoteString(shard.Database, 0))
	if err != nil || len(existing.Rows) > 0 {
		return err
	}
	found.preparations = append(found.preparations, step{
		what: fmt.Sprintf("create database %s on %s", shard.Database, shard.Primary),
		run: func(ctx context.Context) error {
			_, err := a.shards.Query(ctx, shard.Primary, "CREATE DATABASE IF NOT EXISTS "+lexer.QuoteName(shard.Database)+" CHARACTER SET utf8mb4")
			return err
		},
	})
	return nil
}

// strandedByShards finds rows that the new shards would not reach.
func (a *Admin) strandedByShards(ctx context.Context, old, proposed *vschema.Keyspace) (faults vschema.Faults) {
	changed := slices.DeleteFunc(slices.Clone(old.Shards), func(shard *vschema.Shard) bool {
		return samePlace(shard, proposed.Shard(shard.Name))
	})
	if len(changed) == 0 {
		return nil
	}
	contents := a.shards.ReadAll(ctx, &vschema.VSchema{Keyspaces: map[string]*vschema.Keyspace{old.Name: old}})[old.Name]
	for _, shard := range changed {
		place, heir := "shard "+shard.String(), proposed.Shard(shard.Name)
		if other := formerHolder(old, heir); other != nil && other != shard {
			faults.Addf(place, "database %s on %s holds the rows of shard %s; --force stores it all the same", heir.Database, heir.Primary, other.Name)
		} else if table := a.strandedTable(ctx, contents, shard, heir); table != "" {
			faults.Addf(place, "table %s has rows that the new shards would not reach; `yardctl Reshard` moves them, and --force strands them", table)
		} else if heir == nil && contents.Err != nil { // A shard that stays may be dead, or there could be no failover.
			faults.Addf(place, "cannot tell whether it has rows: %v; --force removes it all the same", contents.Err)
		}
	}
	return faults
}

// formerHolder finds the old shard that has the heir's database, on its primary or as a replica.
func formerHolder(old *vschema.Keyspace, heir *vschema.Shard) *vschema.Shard {
	for _, shard := range old.Shards {
		if heir != nil && shard.Database == heir.Database && slices.Contains(serversOf(shard), heir.Primary) {
			return shard
		}
	}
	return nil
}

func serversOf(shard *vschema.Shard) []string {
	return slices.Concat([]string{shard.Primary}, shard.Replicas, shard.Rdonly)
}

// strandedTable names a table that has rows on the shard and none on its heir, which may be nil.
func (a *Admin) strandedTable(ctx context.Context, contents *schema.Contents, shard, heir *vschema.Shard) string {
	for _, name := range slices.Sorted(maps.Keys(contents.Tables)) {
		if !contents.Has(shard, name) || contents.Tables[name].View != nil {
			continue
		}
		if heir != nil {
			if inherited, _ := a.hasRows(ctx, heir, name); inherited {
				continue
			}
		}
		if filled, err := a.hasRows(ctx, shard, name); filled || err != nil {
			return name
		}
	}
	return ""
}
