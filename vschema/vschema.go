// Package vschema describes where rows live: keyspaces and their shards, tables and their
// columns, and the vindexes that turn a column's value into a keyspace id. It does no I/O,
// and everything it builds is immutable.
package vschema

import "sort"

// InternalPrefix starts the name of every table that Switchyard keeps on a shard for itself.
const InternalPrefix = "_switchyard_"

// TabletType is the role of the server that a connection reads from.
type TabletType uint8

// The tablet types.
const (
	Primary TabletType = iota
	Replica
	Rdonly
)

func (t TabletType) String() string {
	return [...]string{"primary", "replica", "rdonly"}[t]
}

// ParseTabletType reads the text after the @ of a name. "master" is an old name for primary.
func ParseTabletType(name string) (tablet TabletType, ok bool) {
	switch name {
	case "primary", "master":
		return Primary, true
	case "replica":
		return Replica, true
	case "rdonly":
		return Rdonly, true
	}
	return Primary, false
}

// VSchema is every keyspace of a cluster.
type VSchema struct {
	Keyspaces map[string]*Keyspace
	// Anchor is the first shard of the oldest keyspace, nil if there is none.
	Anchor *Shard
	// System holds the tables of information_schema by lower-case name.
	System map[string]*TableSchema
}

// Keyspace is a logical database, spread over one or more shards.
type Keyspace struct {
	Name    string
	Sharded bool
	// RequireExplicitRouting keeps the keyspace out of the search for an unqualified name.
	RequireExplicitRouting bool
	// RefuseScatters fails the statements that would ask all shards, unless they insist.
	RefuseScatters bool
	// Shards are in key order.
	Shards []*Shard
	// Tables holds the declared tables, those found on the shards, and views.
	Tables   map[string]*Table
	Vindexes map[string]*Vindex
	// Unseen says that some shard has never been read, so that Tables may lack undeclared ones.
	Unseen bool
}

// ShardFor returns the shard whose range holds the keyspace id.
func (k *Keyspace) ShardFor(keyspaceID []byte) *Shard {
	last := len(k.Shards) - 1
	return k.Shards[sort.Search(last, func(i int) bool {
		return compareIDs(keyspaceID, k.Shards[i].Range.End) < 0
	})]
}

// Shard returns the shard of that name, or nil.
func (k *Keyspace) Shard(name string) *Shard {
	wanted, err := ParseKeyRange(name)
	if err != nil {
		return nil
	}
	for _, shard := range k.Shards {
		if shard.Range.Equal(wanted) {
			return shard
		}
	}
	return nil
}

// Shard is one database on one primary server and its replicas.
type Shard struct {
	Keyspace, Name string
	// Index is the shard's place in Keyspace.Shards.
	Index int
	Range KeyRange
	// Primary, Replicas and Rdonly are host:port addresses.
	Primary          string
	Replicas, Rdonly []string
	Database         string
}

func (s *Shard) String() string { return s.Keyspace + "/" + s.Name }

// TableKind tells ordinary tables from those with a special role.
type TableKind uint8

// The table kinds.
const (
	Plain TableKind = iota
	// Reference tables have all their rows on every shard.
	Reference
	// Sequence tables hand out ids.
	Sequence
)

// Table is a table or view of one keyspace.
type Table struct {
	Keyspace *Keyspace
	Name     string
	Kind     TableKind
	// Declared says that the keyspace's VSchema document lists the table.
	Declared bool
	// Vindexes is empty for unsharded, reference and pinned tables. The first one places the row.
	Vindexes []*ColumnVindex
	// Pinned is the keyspace id of all rows, nil if the table is not pinned.
	Pinned []byte
	// Source is the table that this reference table copies, and References is the way back.
	Source     *Table
	References []*Table
	// AutoIncrement is set where the proxy must generate ids: for a declared auto_increment,
	// and for any AUTO_INCREMENT column of a table that lies on several shards.
	AutoIncrement *AutoIncrement
	// Schema is nil when the shards do not have the table.
	Schema *TableSchema
	View   *View
	// DeclaredColumns is the document's whole column list, if it says that it is authoritative.
	DeclaredColumns []string
	// Guaranteed names the constraints that the application keeps by itself.
	Guaranteed []Constraint
}

func (t *Table) String() string { return t.Keyspace.Name + "." + t.Name }

// Exists reports whether the name is that of a view, or of a table that was found on the shards.
func (t *Table) Exists() bool { return t.Schema != nil || t.View != nil }

// Shards returns the shards that hold the table's rows.
func (t *Table) Shards() []*Shard {
	if t.Pinned == nil {
		return t.Keyspace.Shards
	}
	i := t.Keyspace.ShardFor(t.Pinned).Index
	return t.Keyspace.Shards[i : i+1]
}

// AutoIncrement names a column whose values the proxy generates.
type AutoIncrement struct {
	Column string
	// Sequence is the sequence table's name as declared. Empty means our own counter.
	Sequence string

	inferred bool
}

// View is a named SELECT, which the planner inlines.
type View struct {
	// SQL is the SELECT. Its unqualified table names belong to the view's keyspace.
	SQL string `json:"sql"`
	// Columns names the result's columns in order.
	Columns []string `json:"columns"`
	// Stored says that the view lives in etcd, and the shards know nothing of it.
	Stored bool `json:"-"`
}
