// Package plan holds a statement's plan as plain data: a dataflow graph whose
// nodes say which part runs on the shards, in the proxy or in a finishing
// MySQL. A plan serves every statement of one shape for which its guards hold.
package plan

import "github.com/switchyard-sql/switchyard/vschema"

// Plan is immutable and shared by all connections.
type Plan struct {
	Root Node
	// Scalars are subqueries of one value, which run first. Templates name their results by position.
	Scalars []Node
	Guards  []Guard

	// Reads and Writes are the tables that the statement reaches, after rules.
	Reads, Writes []*vschema.Table
	// Copies are those of Reads that stand in for a home.
	Copies []Copy
	// Hits are the rules that led to them.
	Hits []Hit
	// Scatters are the keyspaces of which some route asks every shard.
	Scatters []*vschema.Keyspace
	// Locks marks a locking read.
	Locks bool
	// CallsStored says that the statement may call a stored function, which may write.
	CallsStored bool
	// UsesClock says that the statement calls NOW() or its kin.
	UsesClock bool
	// Unlimited marks a SELECT with no LIMIT of its own, which sql_select_limit caps.
	Unlimited bool
	// NeedsCheck says that the plan no longer shows MySQL the statement as a
	// whole, so its shadow must be prepared once to find MySQL's own objections.
	NeedsCheck bool
	Effects    Effects
}

// Copy is a table that is read in place of its home.
type Copy struct{ Home, Copy *vschema.Table }

// Hit is a rule, by its from_table, with the target that was chosen.
type Hit struct {
	Rule   string
	Target *vschema.Table
}

// Effects are what a statement leaves on the connection that evaluates it.
type Effects struct {
	// Assigns names the user variables that it may set.
	Assigns []string
	// SetsInsertID marks LAST_INSERT_ID(expr).
	SetsInsertID bool
	// CountsRows marks SQL_CALC_FOUND_ROWS.
	CountsRows bool
	// UsesLocks marks GET_LOCK and its kin.
	UsesLocks bool
}

// Node is one operator of a plan.
type Node interface {
	describe(d *Describer) *Description
}

// Kind says how a route finds its shards. The order is that of cost.
type Kind uint8

// The kinds of route.
const (
	Unsharded Kind = iota
	Reference
	EqualUnique
	In
	Equal
	Scatter
)

func (k Kind) String() string {
	return [...]string{"Unsharded", "Reference", "EqualUnique", "IN", "Equal", "Scatter"}[k]
}

// SingleShard reports whether a route of this kind always reaches one shard.
func (k Kind) SingleShard() bool { return k <= EqualUnique }

// Routing picks the shards of a route.
type Routing struct {
	Keyspace *vschema.Keyspace
	Kind     Kind
	// Shard is set where the shard does not depend on any value.
	Shard *vschema.Shard
	// Vindex maps Value to shards; or, with ByKeys, the keys of the route's first key filter.
	Vindex *vschema.ColumnVindex
	Value  Value
	ByKeys bool
	// SplitList says that each shard needs only its own part of the list in Value.
	SplitList bool
}

// Route sends one query to one or more shards and concatenates their rows.
type Route struct {
	Routing
	Query Template
	// Filters are the key filters that Query mentions, by position.
	Filters []KeyFilter
	// Renames maps physical table names back to those that the client wrote.
	Renames map[string]string
	// Options records the choice, for EXPLAIN.
	Options []Option
	// ShortRead is nil for most routes.
	ShortRead *ShortRead
}

// ShortRead is a read of one row by a unique key, which may share a connection with others.
type ShortRead struct {
	// Query is the route's, with the shard's database as a fill.
	Query Template
	// Batch is set if the key is one integer. It reads the rows of several keys.
	Batch *Batch
	Key   Value
	// Limit is the read's own, which Batch leaves out.
	Limit Template
}

// Batch is a query, cut where the database goes, that ends in "key IN (" and has the key as an added last column.
type Batch struct{ Before, After string }

// Option is one way that a route could have run.
type Option struct {
	Tables []string `json:"tables"`
	Kind   string   `json:"kind"`
	Chosen bool     `json:"chosen"`
	Reason string   `json:"reason,omitempty"`
}

// KeyFilter narrows a route to the rows whose column holds a key that earlier
// rows supplied. It may let further rows through.
type KeyFilter struct {
	// Column is the SQL name of the filtered column.
	Column string
	// Input and Cell say where the keys come from: an input of a Finish and a
	// column of it. A Join supplies the keys itself.
	Input, Cell int
}

// SortKey says how to compare two rows by one key.
type SortKey struct {
	Cell int
	Desc bool
	// Numeric keys compare as numbers, all others bytewise.
	Numeric bool
	// Pad is the cell that holds the weight of a trailing space, or -1.
	Pad int
}

// Merge merges the sorted streams of all the shards of its routes.
type Merge struct {
	Inputs []*Route
	Keys   []SortKey
	// Distinct drops a row that equals the one before it in all keys.
	Distinct bool
}

// Aggregate combines the partial aggregates of adjacent rows with equal keys.
type Aggregate struct {
	Input     Node
	Keys      []SortKey
	Functions []Function
}

// Function combines one cell of a group's rows.
type Function struct {
	Op   Op
	Cell int
	// Sum and Count are the cells that an average is made from.
	Sum, Count int
	// Order ranks the candidates of Least; the cells it names travel with Cell.
	Order SortKey
}

// Op is a way to combine partial aggregates.
type Op string

// The ways to combine partial aggregates.
const (
	Add     Op = "add"
	Average Op = "average"
	Least   Op = "least"
)

// Limit skips Offset rows and passes at most Count.
type Limit struct {
	Input         Node
	Offset, Count Template
	// CountsRows reads on to the end, for FOUND_ROWS().
	CountsRows bool
}

// Concat passes the rows of one input after another.
type Concat struct{ Inputs []Node }

// JoinKind says which rows a Join yields.
type JoinKind string

// The kinds of join. Semi and anti joins yield the left row alone.
const (
	InnerJoin JoinKind = "inner"
	LeftJoin  JoinKind = "left"
	SemiJoin  JoinKind = "semi"
	AntiJoin  JoinKind = "anti"
)

// Join sends the keys of its left rows to Right in batches and matches the
// rows by hash. It keeps the order of the left rows. Keys are integers.
type Join struct {
	Kind  JoinKind
	Left  Node
	Right *Route
	// LeftKeys and RightKeys are the cells that must be equal. The first pair feeds Right's key filter.
	LeftKeys, RightKeys []int
}

// Project picks the cells that the client asked for.
type Project struct {
	Input Node
	Cells []int
}

// Finish ships its inputs into temporary tables on one MySQL connection and lets it evaluate Query.
type Finish struct {
	// Inputs run in order, since each may be filtered by the keys of earlier ones.
	Inputs []*Input
	Query  Template
	// Keyspace supplies the connection, and with it the stored functions.
	Keyspace *vschema.Keyspace
	// Origins are the tables and columns that the client should see behind the result's columns.
	Origins []Origin
	// NeedsBinary says that text would lose some of the result's values or types.
	NeedsBinary bool
	// Relaxed turns ONLY_FULL_GROUP_BY off, since the inputs lack the keys that it reasons from.
	Relaxed bool
	// ReadOnly keeps stored functions from writing, since the connection is in no transaction and on no shard in particular.
	ReadOnly bool
}

// Origin names the source of a result column. It is zero for an expression.
type Origin struct{ Keyspace, Alias, Table, Column string }

// Input is one temporary table of a Finish. Its rows come from Route or
// System, or from a Select over earlier inputs.
type Input struct {
	Table   string
	Route   *Route
	System  *System
	Select  Template
	Columns []InputColumn
	// Indexes and Unique are lists of positions in Columns.
	Indexes, Unique [][]int
	// Verbatim says that the table stands for a whole one, whose invisible columns stay invisible.
	Verbatim bool
}

// InputColumn is a column of a temporary table.
type InputColumn struct {
	Name string
	// Declared is nil for a computed column, whose type the shard's reply gives.
	// A declared one is selected with Exactly.
	Declared *vschema.Column
}

// System reads a table of information_schema.
type System struct {
	Table string
	// Cells are the positions of the wanted columns.
	Cells []int
	// Hints are values that the query demands of columns.
	Hints map[string]Template
}

// NextValues takes ids from a sequence table.
type NextValues struct {
	Sequence *vschema.Table
	Count    Template
}

// Refusal fails the statement, once MySQL has had its chance to find a plainer fault.
type Refusal struct{ Err error }
