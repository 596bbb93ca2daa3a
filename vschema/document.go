package vschema

// KeyspaceDocument says where a keyspace's shards are.
type KeyspaceDocument struct {
	Shards map[string]ShardDocument `json:"shards"`
}

// ShardDocument is one entry of a KeyspaceDocument.
type ShardDocument struct {
	Primary  string   `json:"primary"`
	Replicas []string `json:"replicas,omitempty"`
	Rdonly   []string `json:"rdonly,omitempty"`
	Database string   `json:"database"`
}

// Document is one keyspace's VSchema, in Vitess's format.
type Document struct {
	Sharded                bool                      `json:"sharded,omitempty"`
	Vindexes               map[string]VindexDocument `json:"vindexes,omitempty"`
	Tables                 map[string]TableDocument  `json:"tables,omitempty"`
	RequireExplicitRouting bool                      `json:"require_explicit_routing,omitempty"`
	// RefuseScatters is Switchyard's own.
	RefuseScatters bool `json:"refuse_scatters,omitempty"`

	// These are kept only so that a document from Vitess reads back as it was given.
	ForeignKeyMode  string            `json:"foreign_key_mode,omitempty"`
	MultiTenantSpec map[string]string `json:"multi_tenant_spec,omitempty"`
}

// VindexDocument declares a named vindex.
type VindexDocument struct {
	Type   string            `json:"type"`
	Params map[string]string `json:"params,omitempty"`
	Owner  string            `json:"owner,omitempty"`
}

// TableDocument declares a table.
type TableDocument struct {
	Type                    string                 `json:"type,omitempty"`
	ColumnVindexes          []ColumnVindexDocument `json:"column_vindexes,omitempty"`
	AutoIncrement           *AutoIncrementDocument `json:"auto_increment,omitempty"`
	Columns                 []ColumnDocument       `json:"columns,omitempty"`
	Pinned                  string                 `json:"pinned,omitempty"`
	ColumnListAuthoritative bool                   `json:"column_list_authoritative,omitempty"`
	Source                  string                 `json:"source,omitempty"`
	// ApplicationGuarantees lists constraints, as Constraint.String spells them, that the shards
	// cannot enforce and the application keeps by itself.
	ApplicationGuarantees []string `json:"application_guarantees,omitempty"`
}

// ColumnVindexDocument applies the vindex Name to either Column or Columns.
type ColumnVindexDocument struct {
	Column  string   `json:"column,omitempty"`
	Name    string   `json:"name"`
	Columns []string `json:"columns,omitempty"`
}

// AutoIncrementDocument declares a column whose values are generated.
type AutoIncrementDocument struct {
	Column   string `json:"column"`
	Sequence string `json:"sequence,omitempty"`
}

// ColumnDocument declares a column. Only its name is used: the shards know the rest.
type ColumnDocument struct {
	Name          string   `json:"name"`
	Type          string   `json:"type,omitempty"`
	Invisible     bool     `json:"invisible,omitempty"`
	Default       string   `json:"default,omitempty"`
	CollationName string   `json:"collation_name,omitempty"`
	Size          int      `json:"size,omitempty"`
	Scale         int      `json:"scale,omitempty"`
	Nullable      *bool    `json:"nullable,omitempty"`
	Values        []string `json:"values,omitempty"`
}
