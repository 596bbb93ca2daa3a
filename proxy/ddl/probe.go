package ddl

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/vschema"
)

// needsProbe reports whether the VSchema makes demands on the table's columns and keys.
func (r *request) needsProbe(table *vschema.Table) bool {
	return table.View == nil && r.aimedShard(table.Keyspace) == nil && (len(table.Shards()) > 1 || r.router.VSchema.IsLookupTable(table))
}

// probe creates an empty scratch table and alters it, unless the alteration is "". That way MySQL
// itself says what a statement would make. Both texts are what follows the table's name.
func (r *request) probe(ctx context.Context, shard *vschema.Shard, table *vschema.Table, definition, alteration string) (created, altered *vschema.Table, err error) {
	conn, err := r.session.Scratch(ctx, shard)
	if err != nil {
		return nil, nil, err
	}
	defer r.session.Release(conn)
	if err := conn.Writable(ctx); err != nil {
		return nil, nil, err
	}
	name := vschema.InternalPrefix + "probe_" + strings.ToLower(rand.Text()[:8])
	defer func() { _, _ = conn.Exec("DROP TABLE IF EXISTS " + name) }() // one left behind is empty and hidden

	try := func(sql string) (*vschema.Table, error) {
		if _, err := conn.Exec(sql); err != nil {
			return nil, mysql.NewError(cmp.Or(codeOf(err), mysql.ER_UNKNOWN_ERROR), strings.ReplaceAll(messageOf(err), name, table.Name))
		}
		made, err := r.describe(conn, name)
		return table.WithSchema(made), err
	}
	if created, err = try("CREATE TABLE " + name + " " + definition); err != nil || alteration == "" {
		return created, nil, err
	}
	drops, err := r.checkDrops(conn, name)
	if err != nil {
		return nil, nil, err
	}
	altered, err = try("ALTER TABLE " + name + " " + drops + alteration)
	return created, altered, err
}

// checkDrops spells clauses that drop a scratch table's checks. The client's own would miss, since
// LIKE gives checks new names, and a check that stays keeps its columns from being dropped or renamed.
func (r *request) checkDrops(conn *backend.Conn, table string) (clauses string, err error) {
	defer r.useUTF8(conn)()
	checks, err := conn.Query("SELECT constraint_name FROM information_schema.table_constraints " +
		"WHERE table_schema = DATABASE() AND constraint_type = 'CHECK' AND table_name = '" + table + "'")
	if err != nil {
		return "", err
	}
	for _, row := range checks.Rows {
		clauses += "DROP CHECK " + lexer.QuoteName(string(row[0])) + ", "
	}
	return clauses, nil
}

func (r *request) describe(conn *backend.Conn, table string) (*vschema.TableSchema, error) {
	defer r.useUTF8(conn)()
	return schema.Describe(conn, table)
}

func (r *request) useUTF8(conn *backend.Conn) (restore func()) {
	conn.Use(r.session.Settings().With("character_set_results", "'utf8mb4'"))
	return func() { conn.Use(r.session.Settings()) }
}

// checkPromises refuses a definition that breaks a promise which the one before it kept.
func (r *request) checkPromises(before, after *vschema.Table) error {
	problems := newProblems(before, after, func(table *vschema.Table) []string {
		return slices.Concat(table.Misfits(), table.Unenforced(), r.router.VSchema.LookupMisfits(table))
	})
	if len(problems) > 0 {
		return unsupported("%s", strings.Join(problems, ". Also, "))
	}
	return nil
}

func newProblems(before, after *vschema.Table, problemsOf func(*vschema.Table) []string) []string {
	known := problemsOf(before)
	return slices.DeleteFunc(problemsOf(after), func(problem string) bool { return slices.Contains(known, problem) })
}
