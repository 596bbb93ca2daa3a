package catalog

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// answer is one shard's part of a table of information_schema.
type answer struct {
	// columns are in lower case.
	columns []string
	rows    []wire.Row
	byTable map[string][]wire.Row
}

func (r *reading) filter(database, table string) string {
	filter := r.subject.schema + " = " + lexer.QuoteString(database, 0)
	if table != "" {
		filter += " and " + r.subject.table + " = " + lexer.QuoteString(table, 0)
	}
	return filter
}

func (r *reading) fromAnyShard(ctx context.Context, filter string) ([]wire.Row, error) {
	conn, err := r.session.AnyShard(ctx)
	if err != nil {
		return nil, err
	}
	found, err := r.ask(conn, filter)
	if err != nil {
		return nil, err
	}
	return found.rows, nil
}

func (r *reading) fromShard(ctx context.Context, shard *vschema.Shard, table string) (*answer, error) {
	conn, err := r.session.Scratch(ctx, shard)
	if err != nil {
		return nil, err
	}
	return r.ask(conn, r.filter(shard.Database, table))
}

// ask releases the connection.
func (r *reading) ask(conn *backend.Conn, filter string) (*answer, error) {
	defer r.session.Release(conn)
	settings := (*backend.Settings)(nil).With("sql_mode", "''")
	for _, name := range []string{"time_zone", "information_schema_stats_expiry"} {
		settings = settings.With(name, r.session.Settings().Literal(name))
	}
	conn.Use(settings)
	result, err := conn.Query("select * from information_schema." + r.table + " where " + filter)
	if err != nil {
		return nil, err
	}
	conn.TakeWarnings() // they may be about tables that the user cannot see
	found := &answer{rows: result.Rows, byTable: map[string][]wire.Row{}}
	for _, column := range result.Header {
		found.columns = append(found.columns, strings.ToLower(column.Name))
	}
	if i := slices.Index(found.columns, r.subject.table); i >= 0 {
		for _, row := range found.rows {
			found.byTable[string(row[i])] = append(found.byTable[string(row[i])], row)
		}
	}
	return found, nil
}

// renamed returns copies of a shard's rows as they read for an entry.
func (r *reading) renamed(from *answer, rows []wire.Row, shard *vschema.Shard, e entry) []wire.Row {
	copies := make([]wire.Row, len(rows))
	for n, row := range rows {
		copies[n] = slices.Clone(row)
		for i, column := range from.columns {
			switch {
			case row[i] == nil:
			case column == r.subject.table:
				copies[n][i] = []byte(e.name.Table)
			case column == r.subject.schema || strings.HasSuffix(column, "_schema"):
				copies[n][i] = []byte(r.keyspaceOf(string(row[i]), shard, e))
			case column == "view_definition":
				copies[n][i] = []byte(schema.LogicalNames(string(row[i]), shard.Primary, r.router.VSchema))
			}
		}
	}
	return copies
}

// keyspaceOf names a database that an entry's row mentions. One that the user may not see has no name.
func (r *reading) keyspaceOf(database string, shard *vschema.Shard, e entry) string {
	if database == shard.Database {
		return e.name.Keyspace
	}
	for _, name := range r.keyspaceNames() {
		for _, other := range r.router.VSchema.Keyspaces[name].Shards {
			if other.Primary == shard.Primary && other.Database == database {
				return name
			}
		}
	}
	return ""
}

// answers asks each shard at most once.
type answers struct {
	*reading
	byShard map[*vschema.Shard]*answer
}

func (a *answers) from(ctx context.Context, shard *vschema.Shard, table string) (found *answer, err error) {
	if a.onlyTable == "" {
		table = ""
	}
	if a.byShard[shard] == nil {
		a.byShard[shard], err = a.fromShard(ctx, shard, table)
	}
	return a.byShard[shard], err
}

// withNewTables adds the tables that were made straight on a shard since the last look.
func (a *answers) withNewTables(ctx context.Context, keyspace *vschema.Keyspace, entries []entry) ([]entry, error) {
	found, err := a.from(ctx, a.firstShard(keyspace), "")
	if err != nil {
		return nil, err
	}
	ruled := a.router.RuleNames(keyspace.Name)
	for _, name := range slices.Sorted(maps.Keys(found.byTable)) {
		if keyspace.Tables[name] != nil || slices.Contains(ruled, name) {
			continue
		}
		if e, err := a.find(routing.Name{Keyspace: keyspace.Name, Table: name}); err == nil {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func (a *answers) describe(ctx context.Context, e entry) ([]wire.Row, error) {
	shards := a.shardsOf(e.table)
	found, err := a.from(ctx, shards[0], e.table.Name)
	if err != nil {
		return nil, err
	}
	rows := a.renamed(found, found.byTable[e.table.Name], shards[0], e)
	if a.table != "tables" || len(rows) == 0 {
		return rows, nil
	}
	for _, shard := range shards[1:] {
		other, err := a.from(ctx, shard, e.table.Name)
		if err != nil { // the sizes are estimates, and not worth failing SHOW TABLES for
			other = &answer{}
			a.byShard[shard] = other
		}
		for _, row := range other.byTable[e.table.Name] {
			addSizes(found.columns, rows[0], row)
		}
	}
	return rows, nil
}

// addSizes adds another shard's figures to a row of information_schema.tables.
func addSizes(columns []string, total, part wire.Row) {
	for i, column := range columns[:min(len(columns), len(part))] {
		if part[i] == nil {
			continue
		}
		a, _ := strconv.ParseUint(string(total[i]), 10, 64)
		b, _ := strconv.ParseUint(string(part[i]), 10, 64)
		switch column {
		case "table_rows", "data_length", "index_length", "data_free":
			total[i] = strconv.AppendUint(nil, a+b, 10)
		case "auto_increment":
			total[i] = strconv.AppendUint(nil, max(a, b), 10)
		}
	}
}
