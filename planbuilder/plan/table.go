package plan

import (
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/vschema"
)

// Duties are what the proxy must do for a table's writes, since no one shard can.
type Duties struct {
	// Key places the rows. It is nil for a table that is not spread by a vindex.
	Key *vschema.ColumnVindex
	// Lookups are those that the table owns.
	Lookups []*vschema.ColumnVindex
	// Generated is the column whose ids the proxy generates, or nil.
	Generated *vschema.Column
	// Unique are the unique keys across shards that the proxy enforces.
	Unique []UniqueKey
}

// UniqueKey is a unique key whose equal rows could lie on two shards.
type UniqueKey struct {
	Name    string
	Columns []*vschema.Column
	// ByLookup says that a lookup table enforces it. Otherwise it holds a generated id.
	ByLookup bool
}

// DutiesOf works out a table's duties from its schema, which must be known.
func DutiesOf(table *vschema.Table) Duties {
	var d Duties
	if table.AutoIncrement != nil {
		d.Generated = table.Schema.Column(table.AutoIncrement.Column)
	}
	for _, vindex := range table.Vindexes {
		if vindex.Owned {
			d.Lookups = append(d.Lookups, vindex)
			if vindex.Vindex.Unique {
				d.Unique = append(d.Unique, UniqueKey{keyName(table, vindex), ColumnsOf(table, vindex.Columns), true})
			}
		}
	}
	if len(table.Vindexes) == 0 || len(table.Shards()) == 1 {
		return d
	}
	d.Key = table.Vindexes[0]
	for _, key := range table.Schema.Keys {
		columns := ColumnsOf(table, key.Columns)
		byLookup := slices.ContainsFunc(d.Unique, func(other UniqueKey) bool { return slices.Equal(other.Columns, columns) })
		if key.Unique && !key.Partial && !byLookup && slices.Contains(columns, d.Generated) && !slices.Contains(columns, d.Key.Column) {
			d.Unique = append(d.Unique, UniqueKey{Name: key.Name, Columns: columns})
		}
	}
	return d
}

// HasUniqueID reports whether the proxy must keep a generated id from lying on two shards.
func (d *Duties) HasUniqueID() bool {
	return slices.ContainsFunc(d.Unique, func(key UniqueKey) bool { return !key.ByLookup })
}

func keyName(table *vschema.Table, lookup *vschema.ColumnVindex) string {
	for _, key := range table.Schema.Keys {
		if key.Unique && slices.EqualFunc(key.Columns, lookup.Columns, strings.EqualFold) {
			return key.Name
		}
	}
	return lookup.Vindex.Name
}

// Watched are the columns whose values the duties depend on.
func (d *Duties) Watched(table *vschema.Table) []*vschema.Column {
	var all, watched []*vschema.Column
	if len(table.Vindexes) > 0 && (d.Key != nil || len(d.Lookups) > 0) {
		all = append(all, table.Vindexes[0].Column)
	}
	for _, lookup := range d.Lookups {
		all = append(all, ColumnsOf(table, lookup.Columns)...)
	}
	for _, key := range d.Unique {
		all = append(all, key.Columns...)
	}
	for _, c := range append(all, d.Generated) {
		if c != nil && !slices.Contains(watched, c) {
			watched = append(watched, c)
		}
	}
	return watched
}

// ColumnsOf finds columns of a table by name.
func ColumnsOf(table *vschema.Table, names []string) []*vschema.Column {
	columns := make([]*vschema.Column, len(names))
	for i, name := range names {
		columns[i] = table.Schema.Column(name)
	}
	return columns
}

// IdentityOf returns the columns of a key that tells a shard's rows apart, or nil if there is none.
func IdentityOf(table *vschema.Table) []*vschema.Column {
	var identity []*vschema.Column
	for _, key := range table.Schema.Keys {
		columns := ColumnsOf(table, key.Columns)
		usable := !slices.ContainsFunc(columns, func(c *vschema.Column) bool {
			return c == nil || c.Nullable || c.Class == vschema.ClassFloat
		})
		if key.Unique && usable && len(columns) > 0 && (identity == nil && !key.Partial || key.Primary) {
			identity = columns
		}
	}
	return identity
}

// Exactly selects a value of a declared column so that its text holds all of it:
// a FLOAT as a double, and a TIMESTAMP as seconds since 1970.
func Exactly(value Template, declared *vschema.Column) Template {
	switch {
	case declared == nil:
	case declared.Class == vschema.ClassFloat:
		return value.Join(Text(" + 0e0"))
	case declared.Class == vschema.ClassTimestamp:
		return Text("unix_timestamp(").Join(value, Text(")"))
	}
	return value
}
