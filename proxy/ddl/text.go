package ddl

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/vschema"
)

// tokens is a piece of SQL without its comments.
type tokens []lexer.Token

func (r *request) tokens(sql []byte) tokens {
	var all tokens
	for cursor := lexer.NewCursor(sql, r.mode); !cursor.AtEnd(); {
		all = append(all, cursor.Next())
	}
	return all
}

// at returns a token of kind End outside the text.
func (t tokens) at(i int) lexer.Token {
	if i < 0 || i >= len(t) {
		return lexer.Token{}
	}
	return t[i]
}

// isKeyword reports whether token i is one of the words, and not part of a dotted name.
func (t tokens) isKeyword(i int, words ...string) bool {
	return t.at(i).IsAny(words...) && !t.at(i-1).Is(".") && !t.at(i+1).Is(".")
}

func (t tokens) hasKeyword(words ...string) bool {
	for i := range t {
		if t.isKeyword(i, words...) {
			return true
		}
	}
	return false
}

// qualifies reports whether token i starts a dotted name.
func (t tokens) qualifies(i int) bool {
	return t[i].IsName() && t.at(i+1).Is(".") && !t.at(i-1).Is(".")
}

var serverObjects = []string{"user", "role", "server", "tablespace", "undo", "logfile", "instance", "resource", "reference", "aggregate"}

// refuseServerAccess keeps DDL from reaching the server's files, other servers and our own tables.
func (r *request) refuseServerAccess(sql []byte) error {
	t := r.tokens(sql)
	for i, token := range t {
		if !token.IsName() {
			continue
		}
		name, next := strings.ToLower(token.Name()), t.at(i+1)
		takesPath := next.Kind == lexer.String || next.Is("=") && t.at(i+2).Kind == lexer.String
		switch {
		case strings.HasPrefix(name, vschema.InternalPrefix):
			return mysql.NewDefaultError(mysql.ER_WRONG_TABLE_NAME, token.Name())
		case name == "load_file" && next.Is("("),
			takesPath && token.IsAny("outfile", "dumpfile", "soname"),
			takesPath && token.Is("directory") && t.at(i-1).IsAny("data", "index"),
			name == "federated" && (t.at(i-1).Is("engine") || t.at(i-2).Is("engine")):
			return session.ServerWideError(strings.ToUpper(name))
		}
	}
	return nil
}

// localize prepares a part of a statement for the keyspace's shards, whose databases have other
// names: it drops the keyspace as a qualifier, and refuses all other databases.
func (r *request) localize(sql []byte, keyspace *vschema.Keyspace) (string, error) {
	t := r.tokens(sql)
	local := map[string]bool{"new": true, "old": true} // what may qualify a column: tables and aliases
	for i, token := range t {
		if token.IsName() && !t.at(i+1).Is(".") {
			local[strings.ToLower(token.Name())] = true
		}
	}
	var text strings.Builder
	copied := 0
	for i, token := range t {
		if !t.qualifies(i) {
			continue
		}
		qualifier, member := token.Name(), t.at(i+2).Name()
		isLocal := local[strings.ToLower(qualifier)] && !t.at(i+3).IsAny(".", "(") && !t.at(i-1).IsAny("join", "references", "call", "table")
		table := keyspace.Tables[qualifier]
		switch {
		case table != nil && table.Schema.Column(member) != nil && isLocal:
		case qualifier == keyspace.Name && (!isLocal || keyspace.Tables[member] != nil):
			text.Write(sql[copied:token.Start])
			text.WriteByte(' ')
			copied = t[i+1].End()
		case r.isPhysical(qualifier) || !isLocal && table == nil:
			return "", r.errForeignDatabase(qualifier, keyspace)
		}
	}
	return text.String() + string(sql[copied:]), nil
}

func (r *request) isPhysical(database string) bool {
	for _, keyspace := range r.router.VSchema.Keyspaces {
		if slices.ContainsFunc(keyspace.Shards, func(shard *vschema.Shard) bool { return strings.EqualFold(shard.Database, database) }) {
			return true
		}
	}
	return vschema.IsSystemSchema(database) || r.databases[strings.ToLower(database)]
}

func (r *request) errForeignDatabase(database string, own *vschema.Keyspace) error {
	if r.router.VSchema.Keyspaces[database] != nil {
		return unsupported("This definition is kept on the shards of %s, which cannot reach keyspace %s", own.Name, database)
	}
	return mysql.NewDefaultError(mysql.ER_DBACCESS_DENIED_ERROR, r.session.User, "%", database)
}

// optional returns the text if the condition holds.
func optional(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
