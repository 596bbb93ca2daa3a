package ddl

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

func (r *request) alterTable(ctx context.Context) (wire.OK, error) {
	name, err := readName(r.cursor)
	if err != nil {
		return wire.OK{}, err
	}
	clauses := r.readClauses(r.cursor)
	if err := r.expectEnd(); err != nil {
		return wire.OK{}, err
	}
	return r.alter(ctx, name, clauses)
}

// defineIndex runs CREATE INDEX and DROP INDEX as the ALTER TABLE that they stand for.
func (r *request) defineIndex(ctx context.Context, head heading) (wire.OK, error) {
	index := r.cursor.Until("on")
	if len(index) == 0 || !r.cursor.Accept("on") {
		return wire.OK{}, r.cursor.SyntaxError()
	}
	name, err := readName(r.cursor)
	if err != nil {
		return wire.OK{}, err
	}
	sql := fmt.Appendf(nil, "DROP INDEX %s", index)
	if head.verb == "create" {
		sql = fmt.Appendf(nil, "ADD%s INDEX %s %s", head.options, index, r.cursor.Until("algorithm", "lock", ","))
	}
	clauses := []clause{{sql: sql, mode: r.mode}}
	for r.cursor.Peek().IsAny("algorithm", "lock") {
		option := r.keyword()
		r.cursor.Accept("=")
		clauses = append(clauses, clause{sql: []byte(option + " = " + r.keyword()), mode: r.mode})
	}
	if err := r.expectEnd(); err != nil {
		return wire.OK{}, err
	}
	return r.alter(ctx, name, clauses)
}

func (r *request) alter(ctx context.Context, name routing.Name, clauses []clause) (ok wire.OK, err error) {
	table, err := r.existing(name)
	if err != nil {
		return ok, err
	}
	if isStoredView(table) {
		return ok, errNotBaseTable(table)
	}
	nameAfter, err := r.checkNewName(table, clauses)
	if err != nil {
		return ok, err
	}
	if clauses, err = r.checkForeignKeys(table, clauses); err != nil {
		return ok, err
	}
	body, err := r.localize(joinClauses(clauses), table.Keyspace)
	if err != nil {
		return ok, err
	}
	sql := "ALTER TABLE " + quoted(table) + " " + body
	if r.isTemporary(table) {
		return r.defineTemporary(ctx, table, sql, nameAfter)
	}
	if err := r.admit(ctx, table); err != nil {
		return ok, err
	}
	words := r.tokens([]byte(body))
	if len(words) == 2 && words[1].Is("keys") { // DISABLE KEYS, around each table of a dump, changes no definition
		return report{outcomes: r.send(ctx, r.tableShards(table), everywhere(sql))}.result()
	}

	plan, err := r.planRollout(ctx, table)
	if err != nil {
		return ok, err
	}
	if err := r.checkAlteration(ctx, table, clauses, plan); err != nil {
		return ok, err
	}
	if ok, err = r.roll(ctx, plan, everywhere(sql)); err != nil {
		return ok, err
	}
	if words.hasKeyword("auto_increment", "serial") || nameAfter != table.Name {
		r.renumbered = append(r.renumbered, routing.Name{Keyspace: table.Keyspace.Name, Table: nameAfter})
	}
	r.warnOfCopies(name, table)
	return ok, nil
}

// checkNewName returns the name that the table will have.
func (r *request) checkNewName(table *vschema.Table, clauses []clause) (string, error) {
	nameAfter := table.Name
	for i, c := range clauses {
		cursor := c.renamesTable()
		if cursor == nil {
			continue
		}
		name, err := readName(cursor)
		if err != nil {
			return "", err
		}
		target, err := r.newTable(name, r.isTemporary(table))
		if err != nil {
			return "", err
		}
		if err := r.checkRename(table, target); err != nil {
			return "", err
		}
		nameAfter = target.Name
		clauses[i].sql = fmt.Appendf(nil, "RENAME TO %s %s", lexer.QuoteName(nameAfter), cursor.Rest())
	}
	return nameAfter, nil
}

func (r *request) checkAlteration(ctx context.Context, table *vschema.Table, clauses []clause, plan rollout) error {
	if len(table.Keyspace.Shards) > 1 && r.aimedShard(table.Keyspace) == nil &&
		slices.ContainsFunc(clauses, func(c clause) bool { return c.cursor().Accept("exchange", "partition") }) {
		return unsupported("EXCHANGE PARTITION could put rows on the wrong shard; run it on each shard after USE keyspace:shard")
	}
	shaping := slices.DeleteFunc(slices.Clone(clauses), func(c clause) bool { return !c.shapesTable(table.Schema) && !c.setsEngine() })
	if !r.needsProbe(table) || len(shaping) == 0 {
		return nil
	}
	body, err := r.localize(joinClauses(shaping), table.Keyspace)
	if err != nil {
		return err
	}
	a := alteration{clauses: clauses}
	a.before, a.after, err = r.probe(ctx, plan.first[0], table, "LIKE "+quoted(table), body)
	if err != nil && plan.resumes != nil { // it may be meant to undo what the other shards have
		a.before, a.after, err = r.probe(ctx, plan.rest[0], table, "LIKE "+quoted(table), body)
	}
	if err != nil {
		return err
	}
	if err := r.checkPromises(a.before, a.after); err != nil {
		return err
	}
	return r.checkRows(ctx, a)
}

func (r *request) warnOfCopies(name routing.Name, table *vschema.Table) {
	resolution, _ := r.router.Resolve(name, r.session.Keyspace, vschema.Primary) // an unknown table has no copies
	for _, other := range resolution.Targets {
		if routing.NameOf(other) != routing.NameOf(table) {
			r.session.Warn(mysql.ER_UNKNOWN_ERROR, fmt.Sprintf("%s holds the same rows as %s, but was not altered", other, table))
		}
	}
}
