package plan

import "github.com/switchyard-sql/switchyard/vschema"

// Write runs one UPDATE, DELETE or INSERT on the shards of its route, atomically.
type Write struct {
	Route *Route
	// Everywhere says that every shard has the same rows, so that one shard's counts are the statement's.
	Everywhere bool
}

// Conflict says what an INSERT does with a row whose unique key is taken.
type Conflict uint8

// The ways to meet a conflict.
const (
	Fail Conflict = iota
	Ignore
	Replace
	Upsert
)

// Insert sends each row to the shard that its key names.
type Insert struct {
	Table *vschema.Table
	// Head ends with the table's name, and Tail follows the rows.
	Head, Tail Template
	Columns    []*vschema.Column
	// AllColumns says that the client listed none, so that an empty row is one of defaults.
	AllColumns bool
	// The rows come from Rows, as "(1, 2), (3, 4)", or from Select.
	Rows     Template
	Select   Node
	Conflict Conflict
	// Assigned are the columns that ON DUPLICATE KEY UPDATE changes. A sharding
	// key that it only sets to the new row's is in Copied instead.
	Assigned, Copied []*vschema.Column
	// ValuesCalls counts the client's own calls of VALUES(), each of which MySQL warns of.
	ValuesCalls int
	// Volatile says that the rows call a function that gives each shard another value.
	Volatile bool
}

// Change is an UPDATE or DELETE that first reads and locks its rows, and then changes them by key.
type Change struct {
	Rows    Node
	Targets []*Target
	Deletes bool
	Ignore  bool
	// Unbounded says that the statement has neither a condition nor a LIMIT.
	Unbounded bool
}

// Target is a table that a Change writes.
type Target struct {
	Table *vschema.Table
	// Identity is a unique key of the table.
	Identity []*vschema.Column
	// Before and After give the cells that hold a column's value before and after the change.
	Before, After map[*vschema.Column]int
	// Assignments is the SET clause. Its fills are cells of the row, by position.
	Assignments Template
	Assigned    []*vschema.Column
	// Repeats says that a row may be read more than once, yet must be changed once.
	Repeats bool
}
