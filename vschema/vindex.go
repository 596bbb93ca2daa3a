package vschema

import (
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Vindex is a named way to get from a column's value to a keyspace id. A keyspace has one
// pointer for each entry, so equal pointers mean the same vindex.
type Vindex struct {
	Name, Type string
	Unique     bool
	Cost       int
	// Lookup is set when the way is a table and not a function.
	Lookup *Lookup

	function *function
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

	storage *storage
	sound   bool
}

func (cv *ColumnVindex) bind(schema *TableSchema) *ColumnVindex {
	bound := &ColumnVindex{Vindex: cv.Vindex, Columns: cv.Columns, Owned: cv.Owned, Column: schema.Column(cv.Columns[0])}
	if bound.Column != nil {
		bound.storage = newStorage(bound.Column)
		bound.sound = cv.Vindex.function == nil || cv.Vindex.function.soundFor(bound.storage)
	}
	return bound
}

// Sound reports whether all values that MySQL calls equal in this column share a keyspace id.
// Without that, a group or a join on the column may span shards.
func (cv *ColumnVindex) Sound() bool { return cv.sound }

// Colocated reports whether rows that are equal on the two columns lie on the same shard.
func (cv *ColumnVindex) Colocated(other *ColumnVindex) bool {
	if cv.Vindex != other.Vindex || !cv.Vindex.Unique || !cv.sound || !other.sound {
		return false
	}
	a, b := cv.Column, other.Column
	return a.Class == b.Class && a.Collation == b.Collation && a.Scale == b.Scale
}

// Locate maps the filter `column = v` to a keyspace id, which it appends to dst. It succeeds only
// if every row that MySQL would match has that id. A lookup vindex never does.
func (cv *ColumnVindex) Locate(dst []byte, v Value) (keyspaceID []byte, ok bool) {
	function := cv.Vindex.function
	if function == nil || !cv.sound {
		return dst, false
	}
	text, ok := cv.storage.matched(v)
	if !ok {
		return dst, false
	}
	id, ok := function.apply(dst, text, cv.storage)
	if !ok || function.misplacedByVitess(id[len(dst):], text, cv.storage) {
		return dst, false
	}
	return id, true
}

// Place appends to dst the keyspace id of a row that is given v, going by the value that MySQL will
// store. Where sql_mode decides between an error and an adjusted value, it goes by the adjusted
// value and leaves the error to the shard.
func (cv *ColumnVindex) Place(dst []byte, v Value) (keyspaceID []byte, err error) {
	switch {
	case cv.Vindex.function == nil:
		return dst, fmt.Errorf("vindex %s is a lookup and cannot compute a keyspace id", cv.Vindex.Name)
	case cv.Column == nil:
		return dst, mysql.NewDefaultError(mysql.ER_BAD_FIELD_ERROR, cv.Columns[0], "vindex "+cv.Vindex.Name)
	case v.Kind == Null && !cv.Column.Nullable:
		return dst, mysql.NewDefaultError(mysql.ER_BAD_NULL_ERROR, cv.Column.Name)
	}
	text, ok := cv.storage.stored(v)
	if !ok {
		return dst, cv.unplaceable(v, "it is not certain what MySQL would store; write it in the plain form of "+cv.Column.Type)
	}
	id, ok := cv.Vindex.function.apply(dst, text, cv.storage)
	if !ok {
		return dst, cv.unplaceable(v, "a vindex of type "+cv.Vindex.Type+" cannot map it")
	}
	return id, nil
}

func (cv *ColumnVindex) unplaceable(v Value, why string) error {
	code := uint16(mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD)
	if cv.Column.Class == ClassDate || cv.Column.Class == ClassDatetime {
		code = mysql.ER_TRUNCATED_WRONG_VALUE
	}
	return mysql.NewError(code, fmt.Sprintf("Incorrect value %.64q for sharding column '%s': %s", string(v.Bytes), cv.Column.Name, why))
}
