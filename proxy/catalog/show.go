package catalog

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// Answer is a result, or else a SELECT whose result the client is to get.
type Answer struct {
	Result *wire.Table
	Select string
}

// show is one SHOW or DESCRIBE while it is read.
type show struct {
	*outlook
	stmt           *lexer.Statement
	cur            *lexer.Cursor
	extended, full bool
}

// Show answers SHOW and DESCRIBE, except the forms that are about the connection.
func (c *Catalog) Show(ctx context.Context, s *session.Session, stmt *lexer.Statement) (Answer, error) {
	sh := &show{outlook: c.outlook(s), stmt: stmt, cur: lexer.NewCursor(stmt.SQL, stmt.Mode)}
	cur := sh.cur
	if !cur.Next().Is("show") {
		return sh.describe(ctx)
	}
	sh.extended, sh.full = cur.Accept("extended"), cur.Accept("full")
	switch {
	case cur.Accept("databases"), cur.Accept("schemas"):
		return sh.names("Database", append(sh.keyspaceNames(), informationSchema))
	case cur.Accept("tables"):
		return sh.tables()
	case cur.Accept("table", "status"):
		return sh.inKeyspace(tableStatusListing, "table_schema")
	case cur.Accept("open", "tables"):
		return sh.inKeyspace(openTablesListing, "table_schema")
	case cur.Accept("triggers"):
		return sh.inKeyspace(triggersListing, "event_object_schema")
	case cur.Accept("events"):
		return sh.inKeyspace(eventsListing, "event_schema")
	case cur.Accept("function", "status"):
		return sh.list(routinesListing.where("routine_type", "FUNCTION", stmt.Mode))
	case cur.Accept("procedure", "status"):
		return sh.list(routinesListing.where("routine_type", "PROCEDURE", stmt.Mode))
	case cur.Accept("columns"), cur.Accept("fields"):
		return sh.columns(ctx)
	case cur.Accept("index"), cur.Accept("indexes"), cur.Accept("keys"):
		return sh.index(ctx)
	case cur.Accept("create"):
		return sh.create(ctx)
	case cur.Accept("grants"):
		return sh.grants()
	case cur.Accept("shards"), cur.Accept("vitess_shards"):
		return sh.shards()
	case cur.Peek().IsAny("character", "char", "charset", "collation", "engines", "storage", "plugins", "privileges"):
		return sh.aboutMySQL(ctx)
	case cur.Peek().IsAny("binary", "binlog", "engine", "master", "profile", "profiles", "relaylog", "replica", "replicas", "slave"):
		return Answer{}, session.ServerWideError("SHOW " + strings.ToUpper(string(cur.Peek().Text)))
	default:
		return Answer{}, cur.SyntaxError()
	}
}

func expectEnd(cur *lexer.Cursor) error {
	if !cur.AtEnd() {
		return cur.SyntaxError()
	}
	return nil
}

func (sh *show) list(l listing) (Answer, error) {
	f, err := parseFilter(sh.cur)
	return Answer{Select: l.sql(f, sh.stmt.Mode)}, err
}

func (sh *show) names(heading string, names []string) (Answer, error) {
	f, err := parseFilter(sh.cur)
	if len(names) == 0 {
		return Answer{Result: textTable([]string{f.heading(heading)})}, err
	}
	return Answer{Select: namesListing(f.heading(heading), names, sh.stmt.Mode).sql(f, sh.stmt.Mode)}, err
}

// from reads an optional FROM or IN with a database's name.
func (sh *show) from() (written string, err error) {
	if !sh.cur.Accept("from") && !sh.cur.Accept("in") {
		return "", nil
	}
	written, ok := sh.cur.Name()
	if !ok {
		return "", sh.cur.SyntaxError()
	}
	return written, nil
}

func (sh *show) fromKeyspace() (string, error) {
	written, err := sh.from()
	if err != nil {
		return "", err
	}
	return sh.keyspace(written)
}

func (sh *show) inKeyspace(l listing, column string) (Answer, error) {
	keyspace, err := sh.fromKeyspace()
	if err != nil {
		return Answer{}, err
	}
	return sh.list(l.where(column, keyspace, sh.stmt.Mode))
}

func (sh *show) tables() (Answer, error) {
	keyspace, err := sh.fromKeyspace()
	if err != nil {
		return Answer{}, err
	}
	f, err := parseFilter(sh.cur)
	l := listing{from: "information_schema.tables", like: "table_name", columns: []output{{"table_name", f.heading("Tables_in_" + keyspace)}}}
	if sh.full {
		l.columns = append(l.columns, output{"table_type", "Table_type"})
	}
	return Answer{Select: l.where("table_schema", keyspace, sh.stmt.Mode).sql(f, sh.stmt.Mode)}, err
}

func (sh *show) shards() (Answer, error) {
	var names []string
	for _, keyspace := range sh.keyspaceNames() {
		for _, shard := range sh.router.VSchema.Keyspaces[keyspace].Shards {
			names = append(names, shard.String())
		}
	}
	return sh.names("Shards", names)
}

var privileges = map[session.Role]string{
	session.ReadOnly:  "SELECT, SHOW VIEW",
	session.ReadWrite: "SELECT, INSERT, UPDATE, DELETE, CREATE TEMPORARY TABLES, LOCK TABLES, EXECUTE, SHOW VIEW",
	session.Admin:     "ALL PRIVILEGES",
}

// grants tells the user's roles in MySQL's terms.
func (sh *show) grants() (Answer, error) {
	if sh.cur.Accept("for", "current_user") {
		sh.cur.Accept("(", ")")
	}
	if !sh.cur.AtEnd() {
		return Answer{}, session.ServerWideError("SHOW GRANTS FOR an account")
	}
	account := lexer.QuoteName(sh.session.User) + "@`%`"
	result := textTable([]string{"Grants for " + sh.session.User + "@%"}, wire.TextRow("GRANT USAGE ON *.* TO "+account))
	for _, keyspace := range sh.keyspaceNames() {
		result.Rows = append(result.Rows, wire.TextRow(
			fmt.Sprintf("GRANT %s ON %s.* TO %s", privileges[sh.session.Role(keyspace)], lexer.QuoteName(keyspace), account)))
	}
	return Answer{Result: result}, nil
}

func (sh *show) aboutMySQL(ctx context.Context) (Answer, error) {
	if !session.IsPlain(sh.stmt.SQL, sh.stmt.Mode) {
		return Answer{}, mysql.NewError(mysql.ER_NOT_SUPPORTED_YET,
			"This SHOW takes no function or subquery; select from information_schema instead")
	}
	conn, err := sh.session.AnyShard(ctx)
	if err != nil {
		return Answer{}, err
	}
	return sh.relay(conn, string(sh.stmt.SQL))
}

// relay releases the connection.
func (o *outlook) relay(conn *backend.Conn, sql string) (Answer, error) {
	defer o.session.Release(conn)
	result, err := conn.Query(sql)
	return Answer{Result: result}, err
}
