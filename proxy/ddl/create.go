package ddl

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// creation is a CREATE TABLE.
type creation struct {
	table                  *vschema.Table
	temporary, ifNotExists bool
	clauses                []clause
	// options is all that follows the clauses, for the shards to read.
	options []byte
}

func (r *request) createTable(ctx context.Context, temporary bool) (wire.OK, error) {
	c := creation{temporary: temporary, ifNotExists: r.cursor.Accept("if", "not", "exists")}
	name, err := readName(r.cursor)
	if err != nil {
		return wire.OK{}, err
	}
	if c.ifNotExists && !temporary && r.leadsElsewhere(name) { // Applications send it at each start, also after a move.
		return wire.OK{}, r.exists(name.Table, true)
	}
	if c.table, err = r.newTable(name, temporary); err != nil {
		return wire.OK{}, err
	}
	if isStoredView(c.table) {
		return wire.OK{}, r.exists(c.table.Name, c.ifNotExists)
	}
	if parenthesized := r.cursor.Accept("(", "like"); parenthesized || r.cursor.Accept("like") {
		return r.createLike(ctx, c, parenthesized)
	}
	if err := r.readDefinition(r.cursor, &c); err != nil {
		return wire.OK{}, err
	}
	if !r.cursor.AtEnd() {
		return r.createAsSelect(ctx, c)
	}
	return r.create(ctx, c)
}

func (r *request) newTable(name routing.Name, temporary bool) (*vschema.Table, error) {
	if !temporary {
		return r.subject(name)
	}
	keyspace, err := r.keyspace(name.Keyspace, session.ReadWrite)
	if err != nil {
		return nil, err
	}
	return keyspace.Undeclared(name.Table), nil
}

// leadsElsewhere reports whether rules keep DDL off a name, because they point it at a table that exists.
func (r *request) leadsElsewhere(name routing.Name) bool {
	_, refusal := r.subject(name)
	home, err := r.source(name)
	return codeOf(refusal) == mysql.ER_NOT_SUPPORTED_YET && err == nil && home.Schema != nil
}

func (r *request) exists(table string, ifNotExists bool) error {
	err := mysql.NewDefaultError(mysql.ER_TABLE_EXISTS_ERROR, table)
	if ifNotExists {
		r.session.Note(err.Code, err.Message)
		return nil
	}
	return err
}

// readDefinition reads the clauses and options, and stops where a query starts.
func (r *request) readDefinition(cursor *lexer.Cursor, c *creation) error {
	if !startsQuery(*cursor) && cursor.Accept("(") {
		if c.clauses = r.readClauses(cursor); !cursor.Accept(")") {
			return cursor.SyntaxError()
		}
	}
	rest := cursor.Rest()
	for !cursor.AtEnd() && !startsQuery(*cursor) && !cursor.Peek().IsAny("as", "ignore", "replace") {
		if cursor.Next().Is("(") {
			cursor.Until()
		}
	}
	c.options = rest[:len(rest)-len(cursor.Rest())]
	return nil
}

func startsQuery(ahead lexer.Cursor) bool {
	for ahead.Accept("(") {
		continue
	}
	return ahead.Peek().IsAny("select", "with", "table", "values")
}

func (c creation) body() []byte {
	if len(c.clauses) == 0 {
		return c.options
	}
	return slices.Concat([]byte("("), joinClauses(c.clauses), []byte("\n) "), c.options)
}

func (r *request) create(ctx context.Context, c creation) (ok wire.OK, err error) {
	plan, err := r.planRollout(ctx, c.table)
	if err != nil {
		return ok, err
	}
	isNew, err := r.isMissing(ctx, c, plan.first[:1])
	if err != nil {
		return ok, err
	}
	if !isNew && plan.resumes == nil {
		return ok, r.exists(c.table.Name, c.ifNotExists)
	}
	if err := r.checkCreation(ctx, &c, plan); err != nil {
		return ok, err
	}
	body, err := r.localize(c.body(), c.table.Keyspace)
	if err != nil {
		return ok, err
	}
	sql := "CREATE" + optional(c.temporary, " TEMPORARY") + " TABLE " + optional(c.ifNotExists, "IF NOT EXISTS ") + quoted(c.table) + " " + body
	if c.temporary {
		return r.defineTemporary(ctx, c.table, sql, c.table.Name)
	}
	if ok, err = r.roll(ctx, plan, everywhere(sql)); err != nil {
		return ok, err
	}
	r.renumbered, r.created = append(r.renumbered, routing.NameOf(c.table)), c.table
	return ok, nil
}

func (r *request) warnIfPinned(table *vschema.Table) {
	if table != nil && len(table.Keyspace.Shards) > 1 && !table.Declared && r.aimedShard(table.Keyspace) == nil {
		r.session.Warn(mysql.ER_UNKNOWN_ERROR, fmt.Sprintf(
			"Table %s is not in the VSchema, so it was created pinned to shard %s; list it there to spread it", table, table.Shards()[0]))
	}
}

func (r *request) isMissing(ctx context.Context, c creation, shards []*vschema.Shard) (bool, error) {
	if hidden := r.temporary(routing.NameOf(c.table)) != nil; c.temporary || hidden {
		return !hidden || !c.temporary, nil
	}
	definitions, err := r.lookUp(ctx, shards, c.table)
	return err == nil && slices.Max(definitions) == "", err
}

func (r *request) checkCreation(ctx context.Context, c *creation, plan rollout) (err error) {
	if c.temporary {
		return nil
	}
	if c.clauses, err = r.checkForeignKeys(c.table, c.clauses); err != nil || !r.needsProbe(c.table) {
		return err
	}
	// The names of foreign keys and checks are unique in a database, and a scratch table needs neither.
	trial := *c
	trial.clauses = slices.DeleteFunc(slices.Clone(c.clauses), func(c clause) bool { return c.isForeignKey() || c.isCheck() })
	body, err := r.localize(trial.body(), c.table.Keyspace)
	if err != nil {
		return err
	}
	created, _, err := r.probe(ctx, plan.first[0], c.table, body, "")
	if err != nil {
		return err
	}
	return r.checkPromises(c.table.WithSchema(nil), created)
}

// createLike copies a definition as text, unless both tables lie on the same one shard.
func (r *request) createLike(ctx context.Context, c creation, parenthesized bool) (wire.OK, error) {
	name, err := readName(r.cursor)
	if err != nil {
		return wire.OK{}, err
	}
	if parenthesized && !r.cursor.Accept(")") || !r.cursor.AtEnd() {
		return wire.OK{}, r.cursor.SyntaxError()
	}
	source, err := r.source(name)
	if err != nil {
		return wire.OK{}, err
	}
	if source.View != nil {
		return wire.OK{}, errNotBaseTable(source)
	}
	from := r.tableShards(source)[:1]
	if sameShards(from, r.tableShards(c.table)) {
		c.options = []byte("LIKE " + quoted(source))
		return r.create(ctx, c)
	}
	definitions, err := r.lookUp(ctx, from, source)
	if err != nil {
		return wire.OK{}, err
	}
	if definitions[0] == "" {
		return wire.OK{}, mysql.NewDefaultError(mysql.ER_NO_SUCH_TABLE, source.Keyspace.Name, source.Name)
	}
	if err := r.readCopy(definitions[0], &c); err != nil {
		return wire.OK{}, err
	}
	return r.create(ctx, c)
}

// readCopy takes from SHOW CREATE TABLE what LIKE does: no foreign keys, and checks under new names.
func (r *request) readCopy(definition string, c *creation) error {
	var stmt lexer.Statement
	if err := stmt.Scan([]byte(definition), r.mode); err != nil {
		return err
	}
	cursor := stmt.Cursor()
	cursor.Until("(")
	if err := r.readDefinition(cursor, c); err != nil {
		return err
	}
	c.clauses = slices.DeleteFunc(c.clauses, clause.isForeignKey)
	for i, copied := range c.clauses {
		if copied.isCheck() {
			c.clauses[i].sql = copied.constraint().Rest()
		}
	}
	return nil
}
