package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// subject names the columns that say what a row of information_schema is about.
type subject struct {
	schema string
	// table is empty where rows belong to a whole keyspace.
	table string
}

var aboutTable = subject{"table_schema", "table_name"}

// subjects lists the tables of information_schema that describe what clients have made.
var subjects = map[string]subject{
	"tables": aboutTable, "tables_extensions": aboutTable, "columns": aboutTable, "columns_extensions": aboutTable,
	"statistics": aboutTable, "key_column_usage": aboutTable, "table_constraints": aboutTable, "partitions": aboutTable,
	"st_geometry_columns": aboutTable, "views": aboutTable, "view_routine_usage": aboutTable,

	"referential_constraints":      {"constraint_schema", "table_name"},
	"table_constraints_extensions": {"constraint_schema", "table_name"},
	"triggers":                     {"event_object_schema", "event_object_table"},
	"view_table_usage":             {"view_schema", "view_name"},

	"schemata": {schema: "schema_name"}, "schemata_extensions": {schema: "schema_name"},
	"routines": {schema: "routine_schema"}, "parameters": {schema: "specific_schema"},
	"events": {schema: "event_schema"}, "check_constraints": {schema: "constraint_schema"},
}

// sameEverywhere lists those that describe MySQL itself. All the rest tell of one server's
// files, accounts or activity, and are empty.
var sameEverywhere = []string{
	"character_sets", "collations", "collation_character_set_applicability", "engines", "keywords", "plugins",
	"st_spatial_reference_systems", "st_units_of_measure",
}

// Rows gives a table of information_schema as one server would show it to the session, in UTF-8.
// Hints map lower-case columns to the only value that the query wants in them.
func (c *Catalog) Rows(ctx context.Context, s *session.Session, table string, hints map[string]string) ([]wire.Row, error) {
	table = strings.ToLower(table)
	r := reading{outlook: c.outlook(s), table: table, subject: subjects[table]}
	if slices.Contains(sameEverywhere, table) {
		return r.fromAnyShard(ctx, "true")
	}
	if r.subject == (subject{}) {
		return nil, nil
	}
	r.onlyTable = hints[r.subject.table]
	onlyKeyspace := cmp.Or(hints[r.subject.schema], hints["constraint_schema"])

	var rows []wire.Row
	for _, name := range append([]string{informationSchema}, r.keyspaceNames()...) {
		if onlyKeyspace != "" && onlyKeyspace != name {
			continue
		}
		more, err := r.ofKeyspace(ctx, r.router.VSchema.Keyspaces[name])
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

// reading is one read of a table of information_schema.
type reading struct {
	*outlook
	table     string
	subject   subject
	onlyTable string
}

// ofKeyspace takes nil for information_schema itself.
func (r *reading) ofKeyspace(ctx context.Context, keyspace *vschema.Keyspace) ([]wire.Row, error) {
	switch {
	case keyspace == nil && !slices.Contains([]string{"schemata", "tables", "columns"}, r.table):
		return nil, nil
	case keyspace == nil:
		return r.fromAnyShard(ctx, r.filter(informationSchema, r.onlyTable))
	case r.subject.table == "":
		shard := r.firstShard(keyspace)
		found, err := r.fromShard(ctx, shard, "")
		if err != nil {
			return nil, err
		}
		return r.renamed(found, found.rows, shard, entry{name: routing.Name{Keyspace: keyspace.Name}}), nil
	default:
		return r.ofTables(ctx, keyspace)
	}
}

func (r *reading) ofTables(ctx context.Context, keyspace *vschema.Keyspace) (rows []wire.Row, err error) {
	answers := answers{reading: r, byShard: map[*vschema.Shard]*answer{}}
	entries := r.entries(keyspace, r.onlyTable)
	if r.onlyTable == "" {
		if entries, err = answers.withNewTables(ctx, keyspace, entries); err != nil {
			return nil, err
		}
	}
	for _, e := range entries {
		describe := answers.describe
		if e.storedView() {
			describe = r.describeStoredView
		}
		more, err := describe(ctx, e)
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}
