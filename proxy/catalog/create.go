package catalog

import (
	"bytes"
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
)

// create answers SHOW CREATE.
func (sh *show) create(ctx context.Context) (Answer, error) {
	if sh.cur.Accept("user") {
		return Answer{}, session.ServerWideError("SHOW CREATE USER")
	}
	if !sh.cur.Peek().IsAny("database", "schema", "table", "view", "function", "procedure", "trigger", "event") {
		return Answer{}, sh.cur.SyntaxError()
	}
	kind := strings.ToLower(string(sh.cur.Next().Text))
	if kind == "database" || kind == "schema" {
		return sh.createDatabase(ctx)
	}
	name, err := sh.tableName()
	if err != nil {
		return Answer{}, err
	}
	if err := expectEnd(sh.cur); err != nil {
		return Answer{}, err
	}
	if kind == "table" || kind == "view" {
		return sh.createTable(ctx, kind, name)
	}
	return sh.askKeyspace(ctx, name.Keyspace, func(string) string { return "show create " + kind + " " + lexer.QuoteName(name.Table) })
}

// askKeyspace runs a statement, made from the physical database's name, on a keyspace's first shard.
func (sh *show) askKeyspace(ctx context.Context, written string, sql func(database string) string) (Answer, error) {
	keyspace, err := sh.keyspace(written)
	if err != nil {
		return Answer{}, err
	}
	if keyspace == informationSchema {
		conn, err := sh.session.AnyShard(ctx)
		if err != nil {
			return Answer{}, err
		}
		return sh.relay(conn, sql(informationSchema))
	}
	shard := sh.firstShard(sh.router.VSchema.Keyspaces[keyspace])
	conn, err := sh.session.Scratch(ctx, shard)
	if err != nil {
		return Answer{}, err
	}
	return sh.relay(conn, sql(shard.Database))
}

func (sh *show) createDatabase(ctx context.Context) (Answer, error) {
	statement := "show create database "
	if sh.cur.Accept("if", "not", "exists") {
		statement += "if not exists "
	}
	name, ok := sh.cur.Name()
	if !ok || !sh.cur.AtEnd() {
		return Answer{}, sh.cur.SyntaxError()
	}
	answer, err := sh.askKeyspace(ctx, name, func(database string) string { return statement + lexer.QuoteName(database) })
	if err != nil {
		return Answer{}, err
	}
	renameCreated(answer.Result.Rows[0], name)
	return answer, nil
}

func (sh *show) createTable(ctx context.Context, kind string, name routing.Name) (Answer, error) {
	e, err := sh.lookUp(ctx, name)
	switch {
	case err != nil:
		return Answer{}, err
	case e.storedView():
		return Answer{Result: createStoredView(e)}, nil
	case kind == "view" && e.table != nil && e.table.Schema != nil && e.table.View == nil:
		return Answer{}, mysql.NewDefaultError(mysql.ER_WRONG_OBJECT, e.name.Keyspace, e.name.Table, "VIEW")
	}
	answer, err := sh.askHolder(ctx, e, "show create "+kind+" ", "")
	if err != nil || e.table == nil {
		return answer, err
	}
	row, shards := answer.Result.Rows[0], sh.shardsOf(e.table)
	renameCreated(row, e.name.Table)
	row[1] = []byte(schema.LogicalNames(string(row[1]), shards[0].Primary, sh.router.VSchema))
	if len(shards) > 1 {
		if whole, err := sh.IDs.WithClusterCounter(ctx, e.table, row[1]); err == nil { // else one shard's counter must do
			row[1] = whole
		}
	}
	return answer, nil
}

// renameCreated renames the object in a row of SHOW CREATE, however the session has names quoted.
func renameCreated(row wire.Row, name string) {
	physical := string(row[0])
	if physical == name {
		return
	}
	row[0] = []byte(name)
	for _, quote := range []string{"`", `"`, ""} {
		spell := func(name string) []byte {
			if quote == "" {
				return []byte(" " + name + " ")
			}
			return []byte(" " + quote + strings.ReplaceAll(name, quote, quote+quote) + quote + " ")
		}
		if firstLine, _, _ := bytes.Cut(row[1], []byte("\n")); bytes.Contains(firstLine, spell(physical)) {
			row[1] = bytes.Replace(row[1], spell(physical), spell(name), 1)
			return
		}
	}
}
