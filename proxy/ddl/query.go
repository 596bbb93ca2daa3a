package ddl

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// query is the SELECT of a view or of a CREATE TABLE.
type query struct {
	statement *lexer.Statement
	// tables are the homes of the names that it reads.
	tables []*vschema.Table
	// needsProxy says that it reads something which no shard knows under that name.
	needsProxy bool
	// usesSession says that it asks for something which only the proxy knows.
	usesSession bool
	// unqualified says that some name depends on the default keyspace.
	unqualified bool
}

func (r *request) readQuery(sql []byte) (query, error) {
	q := query{statement: &lexer.Statement{}}
	if cursor := lexer.NewCursor(sql, r.mode); !startsQuery(*cursor) {
		return q, cursor.SyntaxError()
	}
	if err := q.statement.Scan(sql, r.mode); err != nil {
		return q, err
	}
	outline, err := syntax.NewOutline(q.statement, session.OwnsVariable)
	if err != nil {
		return q, err
	}
	q.usesSession = outline.UsesSession()
	for _, mention := range outline.Tables {
		if vschema.IsSystemSchema(mention.Keyspace) {
			q.needsProxy = true
			continue
		}
		table, err := r.source(routing.Name{Keyspace: mention.Keyspace, Table: mention.Name})
		switch {
		case mention.MaybeCTE && (err != nil || table.Schema == nil && table.View == nil):
			continue
		case codeOf(err) == mysql.ER_NO_SUCH_TABLE && r.session.Shard != "": // that shard may know it
			continue
		case err != nil:
			return q, err
		}
		q.tables = append(q.tables, table)
		q.unqualified = q.unqualified || mention.Keyspace == ""
		renamed := table.Name != mention.Name || mention.Keyspace != "" && mention.Keyspace != table.Keyspace.Name
		q.needsProxy = q.needsProxy || renamed || isStoredView(table)
	}
	return q, nil
}

// runsOn reports whether the query, as written, finds each of its tables on each of the shards,
// and none on any other.
func (q query) runsOn(shards []*vschema.Shard) bool {
	return !q.needsProxy && !slices.ContainsFunc(q.tables, func(table *vschema.Table) bool {
		copied := table.Kind == vschema.Reference && table.Keyspace.Name == shards[0].Keyspace
		return !copied && !sameShards(table.Shards(), shards)
	})
}
