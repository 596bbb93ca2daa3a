// Package course says what a workflow means for the topology: which tables and shards its rows
// run between at present, how it edits the rules, and which other edits would undercut it.
// It does no I/O.
package course

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Leg is a workflow between two switches. Rows run from the home to the standby, so its sources
// are the workflow's targets after an odd number of switches.
type Leg struct {
	Workflow         topo.Workflow
	Sources, Targets []*vschema.Shard
	Pairs            []Pair
}

// Pair is a table and the one that follows it. Neither has a Schema.
type Pair struct {
	Source, Target *vschema.Table
	Query          string
}

// LegOf finds a workflow's tables and shards in a topology.
func LegOf(snapshot *topo.Snapshot, w topo.Workflow) (Leg, error) {
	from, faults := vschema.Build(snapshot.Keyspaces)
	to := from
	if w.Kind == topo.Reshard && faults == nil {
		to, faults = vschema.Build(Resharded(snapshot.Keyspaces, w))
	}
	if err := faults.Err(); err != nil {
		return Leg{}, err
	}
	leg := Leg{Workflow: w}
	for _, table := range w.Tables {
		home, follower := w.Ends(table)
		source, err := from.Target(home.String())
		if err != nil {
			return Leg{}, fmt.Errorf(`%w; declare it in the VSchema of %s, as {pinned: "00"} if it lies on the first shard alone`, err, home.Keyspace)
		}
		target, err := to.Target(follower.String())
		if err != nil {
			return Leg{}, fmt.Errorf("%w; declare it in the VSchema of %s", err, follower.Keyspace)
		}
		leg.Pairs = append(leg.Pairs, Pair{Source: source, Target: target, Query: table.Query})
		leg.Sources, leg.Targets = source.Keyspace.Shards, target.Keyspace.Shards
	}
	if w.Kind == topo.Reshard {
		leg.Sources = slices.DeleteFunc(slices.Clone(leg.Sources), func(s *vschema.Shard) bool { return !Replaced(s.Name, w.Standby) })
		leg.Targets = slices.DeleteFunc(slices.Clone(leg.Targets), func(s *vschema.Shard) bool { return !Replaced(s.Name, w.Standby) })
	}
	return leg, nil
}

// Resharded returns the keyspaces with a Reshard's standby shards in place.
func Resharded(keyspaces []vschema.Definition, w topo.Workflow) []vschema.Definition {
	keyspaces = slices.Clone(keyspaces)
	for i, keyspace := range keyspaces {
		if keyspace.Name == w.Target {
			keyspaces[i].Layout, _ = swap(keyspace.Layout, w.Standby)
		}
	}
	return keyspaces
}

// swap puts the standby shards into a layout, and returns those that they replace.
func swap(layout vschema.KeyspaceDocument, standby map[string]vschema.ShardDocument) (vschema.KeyspaceDocument, map[string]vschema.ShardDocument) {
	shards, old := maps.Clone(standby), map[string]vschema.ShardDocument{}
	for name, shard := range layout.Shards {
		if Replaced(name, standby) {
			old[name] = shard
		} else {
			shards[name] = shard
		}
	}
	return vschema.KeyspaceDocument{Shards: shards}, old
}

// Replaced reports whether the standby shards cover a shard's keys. Both sides cover the same ones.
func Replaced(shard string, standby map[string]vschema.ShardDocument) bool {
	own, _ := vschema.ParseKeyRange(shard) // all names have been checked
	for name := range standby {
		if other, _ := vschema.ParseKeyRange(name); other.Contains(own.Start) {
			return true
		}
	}
	return false
}

// Retires reports whether the topology no longer has a shard, or has a Reshard that is switching away from it.
func Retires(snapshot *topo.Snapshot, shard *vschema.Shard) bool {
	keyspace := snapshot.Keyspace(shard.Keyspace)
	if keyspace == nil {
		return true
	}
	if listed := keyspace.Layout.Shards[shard.Name]; listed.Primary != shard.Primary || listed.Database != shard.Database {
		return true
	}
	return slices.ContainsFunc(snapshot.Workflows, func(w topo.Workflow) bool {
		return w.Switch != nil && w.Target == shard.Keyspace && Replaced(shard.Name, w.Standby)
	})
}

// Fenced is the name that a table has while no client may reach it.
func (l Leg) Fenced(table *vschema.Table) string {
	const longest = 32 // leaves room for the names that MySQL derives for constraints
	name := table.Name
	if len(name) > longest {
		name = fmt.Sprintf("%.15s_%016x", name, xxhash.Sum64String(name))
	}
	return vschema.InternalPrefix + l.Workflow.ID + "_" + name
}

// Physical is the name of a pair's target on its shards. Once it has been the home, it is fenced.
func (l Leg) Physical(pair Pair) string {
	if l.Workflow.Switches > 0 {
		return l.Fenced(pair.Target)
	}
	return pair.Target.Name
}

// Homes lists the source tables.
func (l Leg) Homes() (tables []*vschema.Table) {
	for _, pair := range l.Pairs {
		tables = append(tables, pair.Source)
	}
	return tables
}

// Followers lists the target tables.
func (l Leg) Followers() (tables []*vschema.Table) {
	for _, pair := range l.Pairs {
		tables = append(tables, pair.Target)
	}
	return tables
}

// Fencing maps the tables' names to their fenced ones.
func (l Leg) Fencing(tables []*vschema.Table) map[string]string {
	names := map[string]string{}
	for _, table := range tables {
		names[table.Name] = l.Fenced(table)
	}
	return names
}

// Unfencing is the reverse of Fencing.
func (l Leg) Unfencing(tables []*vschema.Table) map[string]string {
	names := map[string]string{}
	for _, table := range tables {
		names[l.Fenced(table)] = table.Name
	}
	return names
}
