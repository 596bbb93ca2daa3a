package ddl

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// checkForeignKeys refuses those that the shards cannot enforce. One that the application guarantees
// is left out, since a shard would reject each row whose parent lies on another.
func (r *request) checkForeignKeys(table *vschema.Table, clauses []clause) ([]clause, error) {
	if r.aimedShard(table.Keyspace) != nil {
		return clauses, nil
	}
	var kept []clause
	for _, c := range clauses {
		if !c.isForeignKey() {
			if len(table.Keyspace.Shards) > 1 && r.tokens(c.sql).hasKeyword("foreign") && !c.cursor().Accept("drop") {
				return nil, unsupported("In a sharded keyspace, give each FOREIGN KEY an ADD clause of its own")
			}
			kept = append(kept, c)
			continue
		}
		key, parentKeyspace, err := c.foreignKey()
		if err != nil {
			return nil, err
		}
		constraint := vschema.Constraint{Foreign: true, Columns: key.Columns}
		switch obstacle := r.foreignKeyObstacle(table, key, parentKeyspace); {
		case obstacle == "":
			kept = append(kept, c)
		case table.Guarantees(constraint):
			r.session.Warn(mysql.ER_UNKNOWN_ERROR, fmt.Sprintf(
				"Neither %s of %s nor its index was created: the VSchema says that the application guarantees it", constraint, table))
		default:
			return nil, unsupported("%s", table.UnenforcedForeignKey(key, obstacle))
		}
	}
	return kept, nil
}

func (r *request) foreignKeyObstacle(table *vschema.Table, key vschema.ForeignKey, parentKeyspace string) string {
	own := routing.Name{Keyspace: table.Keyspace.Name, Table: key.ParentTable}
	parent := routing.Name{Keyspace: cmp.Or(parentKeyspace, own.Keyspace), Table: key.ParentTable}
	resolution, _ := r.router.Resolve(routing.Name{Keyspace: parentKeyspace, Table: key.ParentTable}, own.Keyspace, vschema.Primary)
	if len(resolution.Targets) > 0 { // a parent may be created after its child
		parent = nameOf(resolution.Targets[0])
	}
	if parent != own {
		return fmt.Sprintf("the parent's rows are written to %s; keep both tables in one keyspace under their own names", parent)
	}
	return table.ForeignKeyObstacle(key)
}

// needsProbe reports whether the VSchema makes demands on the table's columns and keys.
func (r *request) needsProbe(table *vschema.Table) bool {
	return table.View == nil && r.aimedShard(table.Keyspace) == nil && (len(table.Shards()) > 1 || r.router.VSchema.IsLookupTable(table))
}

// probe runs statements on an empty scratch table, and returns its definition after each. That way
// MySQL itself says what a statement would make. Each statement is a function of the table's quoted name.
func (r *request) probe(ctx context.Context, shard *vschema.Shard, table *vschema.Table, statements ...func(string) string) ([]*vschema.Table, error) {
	conn, err := r.session.Scratch(ctx, shard)
	if err != nil {
		return nil, err
	}
	defer r.session.Release(conn)
	if err := conn.Writable(ctx); err != nil {
		return nil, err
	}
	name := vschema.InternalPrefix + "probe_" + strings.ToLower(rand.Text()[:8])
	defer func() { _, _ = conn.Exec("DROP TABLE IF EXISTS " + name) }() // one left behind is empty and hidden

	var stages []*vschema.Table
	for _, statement := range statements {
		if _, err := conn.Exec(statement(lexer.QuoteName(name))); err != nil {
			return nil, mysql.NewError(cmp.Or(codeOf(err), mysql.ER_UNKNOWN_ERROR), strings.ReplaceAll(messageOf(err), name, table.Name))
		}
		definition, err := r.describe(conn, name)
		if err != nil {
			return nil, err
		}
		stages = append(stages, table.WithSchema(definition))
	}
	return stages, nil
}

func (r *request) describe(conn *backend.Conn, table string) (*vschema.TableSchema, error) {
	conn.Use(r.session.Settings().With("character_set_results", "'utf8mb4'"))
	defer conn.Use(r.session.Settings())
	return schema.Describe(conn, table)
}

// newProblems refuses a definition that breaks a promise which the one before it kept.
func (r *request) newProblems(before, after *vschema.Table) error {
	problemsOf := func(table *vschema.Table) []string {
		return slices.Concat(table.Misfits(), table.Unenforced(), r.router.VSchema.LookupMisfits(table))
	}
	known := problemsOf(before)
	problems := slices.DeleteFunc(problemsOf(after), func(problem string) bool { return slices.Contains(known, problem) })
	if len(problems) > 0 {
		return unsupported("%s", strings.Join(problems, ". Also, "))
	}
	return nil
}

// disturbsRows says why an ALTER is only safe while the table is empty, or is "".
func (r *request) disturbsRows(before, after *vschema.Table, clauses []clause) string {
	if auto := after.AutoIncrement; auto != nil && before.Schema.Column(auto.Column) == nil && !hasCounter(before) {
		return "each shard would number its own rows from 1"
	}
	strict := strings.Contains(r.session.Variable("sql_mode"), "STRICT_")
	for _, cv := range before.Vindexes {
		for _, name := range cv.Columns {
			removed := slices.ContainsFunc(clauses, func(c clause) bool { return strings.EqualFold(c.removedColumn(), name) })
			if old := before.Schema.Column(name); old != nil && (removed || !keepsValues(old, after.Schema.Column(name), strict)) {
				return fmt.Sprintf("column %s would no longer map to the shards that hold its rows", name)
			}
		}
	}
	return ""
}

func hasCounter(table *vschema.Table) bool {
	return slices.ContainsFunc(table.Schema.Columns, func(column *vschema.Column) bool { return column.AutoIncrement })
}

// keepsValues reports whether each value maps as before. Strict mode fails where it would have to cut one.
func keepsValues(old, changed *vschema.Column, strict bool) bool {
	if changed == nil || old.Class != changed.Class || old.Collation != changed.Collation || old.Scale != changed.Scale {
		return false
	}
	if old.Type == changed.Type {
		return strict || !old.Nullable || changed.Nullable
	}
	resizes := func(kind string) bool {
		return strings.HasPrefix(old.Type, kind) && strings.HasPrefix(changed.Type, kind)
	}
	return strict && (old.Class == vschema.ClassInt || resizes("decimal") || resizes("var") || resizes("char") || resizes("enum"))
}
