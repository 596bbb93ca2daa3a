package vschema

// Vindex is a named way to get from a column's value to a keyspace id. A keyspace has one
// pointer for each entry, so equal pointers mean the same vindex.
type Vindex struct {
	Name, Type string
	Unique     bool
	Cost       int
	// Lookup is set when the way is a table and not a function.
	Lookup *Lookup
}

// Lookup is a table that maps values of its From columns to the keyspace id in its To column.
type Lookup struct {
	Table *Table
	From  []string
	To    string
	// Owner is the table of the vindex's keyspace whose writes keep the lookup current.
	Owner string
	// WriteOnly lookups are not backfilled yet: they are kept current, but not routed by.
	WriteOnly bool
}

// ColumnVindex ties a vindex to columns of a table.
type ColumnVindex struct {
	Vindex  *Vindex
	Columns []string
	// Column is the schema of Columns[0], nil if unknown.
	Column *Column
	// Owned says that the table is the owner of this lookup vindex.
	Owned bool
}
