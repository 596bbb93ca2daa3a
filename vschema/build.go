package vschema

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Definition is all that is known of one keyspace.
type Definition struct {
	Name   string
	Layout KeyspaceDocument
	// VSchema is nil until one is applied.
	VSchema *Document
	// Views are those stored in etcd.
	Views map[string]View
	// Found is what the shards hold, by table name. It is nil if they were not read.
	Found map[string]Found
}

// Found is a table or view that exists on a keyspace's shards.
type Found struct {
	Schema *TableSchema
	View   *View
	// OnlyOn names the shard that has the table, when no other has it.
	OnlyOn string
}

// Build makes a VSchema from keyspaces, oldest first. Whether it finds faults depends on the
// documents alone, never on what the shards hold. With faults, the VSchema is incomplete and only
// good for finding more of them.
func Build(definitions []Definition) (*VSchema, Faults) {
	b := builder{schema: &VSchema{Keyspaces: map[string]*Keyspace{}}, databases: map[location]*Shard{}}
	for _, definition := range definitions {
		b.addKeyspace(definition)
	}
	for _, definition := range definitions {
		if definition.VSchema != nil {
			b.link(b.schema.Keyspaces[definition.Name], definition.VSchema)
		}
	}
	return b.schema, b.faults
}

type builder struct {
	schema    *VSchema
	faults    Faults
	databases map[location]*Shard
}

func (b *builder) addKeyspace(definition Definition) {
	keyspace := &Keyspace{Name: definition.Name, Tables: map[string]*Table{}, Vindexes: map[string]*Vindex{}}
	b.schema.Keyspaces[keyspace.Name] = keyspace
	b.addShards(keyspace, definition.Layout)
	keyspace.Sharded = len(keyspace.Shards) > 1
	if b.schema.Anchor == nil && len(keyspace.Shards) > 0 {
		b.schema.Anchor = keyspace.Shards[0]
	}
	if definition.VSchema != nil {
		b.declare(keyspace, definition.VSchema)
	}
	for name, found := range definition.Found {
		keyspace.addFound(name, found)
	}
	for name, view := range definition.Views {
		if keyspace.Tables[name] == nil {
			view.Stored = true
			keyspace.Tables[name] = &Table{Keyspace: keyspace, Name: name, View: &view}
		}
	}
}

func (b *builder) declare(keyspace *Keyspace, document *Document) {
	if keyspace.Sharded && !document.Sharded {
		b.faults.Addf(vschemaPlace(keyspace, "sharded"), "must be true, since keyspace %s has %d shards",
			keyspace.Name, len(keyspace.Shards))
	}
	keyspace.Sharded = keyspace.Sharded || document.Sharded
	keyspace.RequireExplicitRouting = document.RequireExplicitRouting
	keyspace.RefuseScatters = document.RefuseScatters
	for _, name := range sortedKeys(document.Vindexes) {
		b.addVindex(keyspace, name, document.Vindexes[name])
	}
	for _, name := range sortedKeys(document.Tables) {
		b.addTable(keyspace, name, document.Tables[name])
	}
}

// addFound attaches what the shards hold. An undeclared table of a sharded keyspace is pinned if
// one shard has it. If several do, nothing says where its rows belong, so it stays out of reach.
func (k *Keyspace) addFound(name string, found Found) {
	table := k.Tables[name]
	if table == nil {
		table = &Table{Keyspace: k, Name: name}
		if shard := k.Shard(found.OnlyOn); shard != nil {
			table = k.PinnedTo(shard, name)
		} else if k.Sharded && found.View == nil {
			return
		}
	}
	table.View = found.View
	k.Tables[name] = table.WithSchema(found.Schema)
}

// Undeclared describes a table that the VSchema does not list: any table of an unsharded keyspace,
// or one pinned to the first shard of a sharded keyspace.
func (k *Keyspace) Undeclared(name string) *Table {
	table := &Table{Keyspace: k, Name: name}
	if k.Sharded {
		table.Pinned = []byte{0}
	}
	return table
}

// PinnedTo describes an undeclared table that lies on one of the keyspace's shards.
func (k *Keyspace) PinnedTo(shard *Shard, name string) *Table {
	table := k.Undeclared(name)
	if len(shard.Range.Start) > 0 {
		table.Pinned = shard.Range.Start
	}
	return table
}

// WithSchema returns a copy of the table as it would be with that definition on the shards.
func (t *Table) WithSchema(schema *TableSchema) *Table {
	table := *t
	table.Schema = schema
	table.Vindexes = nil
	for _, cv := range t.Vindexes {
		table.Vindexes = append(table.Vindexes, cv.bind(schema))
	}
	if t.AutoIncrement != nil && t.AutoIncrement.inferred {
		table.AutoIncrement = nil
	}
	if table.AutoIncrement == nil && schema != nil && t.Pinned == nil && t.Keyspace.Sharded {
		for _, column := range schema.Columns {
			if column.AutoIncrement {
				table.AutoIncrement = &AutoIncrement{Column: column.Name, inferred: true}
			}
		}
	}
	return &table
}

// ValidName reports whether a keyspace or table can go by this name in documents.
func ValidName(name string) bool {
	return name != "" && name == strings.TrimSpace(name) && !strings.ContainsAny(name, ".@`") &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}

func vschemaPlace(keyspace *Keyspace, path ...string) string {
	return "vschema " + keyspace.Name + ", " + strings.Join(path, ".")
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
