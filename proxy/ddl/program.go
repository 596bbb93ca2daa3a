package ddl

import (
	"context"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// defineProgram creates, alters or drops a procedure, function, trigger or event.
func (r *request) defineProgram(ctx context.Context, verb, kind string) (ok wire.OK, err error) {
	head := verb + " " + kind + " "
	if r.cursor.Accept("if", "not", "exists") || r.cursor.Accept("if", "exists") {
		head += "IF " + optional(verb == "create", "NOT ") + "EXISTS "
	}
	name, err := readName(r.cursor)
	if err != nil {
		return ok, err
	}
	keyspace, err := r.keyspace(name.Keyspace, session.Admin)
	if err != nil {
		return ok, err
	}
	if err := r.readDatabases(ctx, keyspace); err != nil {
		return ok, err
	}
	rest, err := r.localize(r.cursor.Rest(), keyspace)
	if err != nil {
		return ok, err
	}
	body := r.tokens([]byte(rest))
	if err := refuseServerStatements(body); err != nil {
		return ok, err
	}

	if table := keyspace.Tables[body.at(triggerTableAt(body)).Name()]; kind == "trigger" && table != nil {
		if err := r.admit(ctx, table); err != nil { // On a workflow's copy, it would change the rows that arrive.
			return ok, err
		}
	}

	shards := r.keyspaceShards(keyspace)
	switch {
	case len(shards) == 1:
	case kind != "procedure" && body.hasKeyword("call"):
		err = unsupported("In a sharded keyspace a %s cannot call a procedure, which would see only one shard's rows", kind)
	case kind == "trigger" && verb == "create":
		shards, err = checkTrigger(keyspace, body)
	case kind == "event":
		shards = shards[:1] // else it would run once for each
		err = checkReach(keyspace, body, kind, shards)
	case kind == "function":
		err = checkReach(keyspace, body, kind, shards[:1])
	}
	if err != nil {
		return ok, err
	}
	return r.roll(ctx, canaryFirst(shards), everywhere(head+lexer.QuoteName(name.Table)+" "+rest))
}

// readDatabases lets localize tell a database from an alias, since nobody parses a program's body.
func (r *request) readDatabases(ctx context.Context, keyspace *vschema.Keyspace) error {
	r.databases = map[string]bool{}
	for _, answer := range r.send(ctx, r.keyspaceShards(keyspace), everywhere("SHOW DATABASES")) {
		if answer.err != nil {
			return answer.err
		}
		for _, row := range answer.rows.Rows {
			r.databases[strings.ToLower(string(row[0]))] = true
		}
	}
	return nil
}

// A stored program runs with the backend account's rights, so it may not hold what clients may not send.
var serverVerbs = []string{
	"grant", "revoke", "shutdown", "restart", "kill", "flush", "reset", "purge", "install", "uninstall", "clone", "binlog", "prepare", "xa",
}

func refuseServerStatements(body tokens) error {
	for i, token := range body {
		scope, _, _ := strings.Cut(strings.ToLower(token.Name()), ".")
		setsServer := scope == "global" || scope == "persist" || scope == "persist_only"
		switch {
		case body.isKeyword(i, serverVerbs...),
			body.isKeyword(i, "show") && !body.at(i+1).IsAny("warnings", "errors"),
			setsServer && token.Kind != lexer.QuotedName && body.at(i-1).IsAny("set", ",") && (body.at(i+1).IsName() || body.at(i+1).IsAny("=", ":=")),
			token.Is("password") && body.at(i-1).Is("set") && !assignsColumns(body[:i]),
			body.isKeyword(i, "replica", "slave", "replication", "group_replication") && body.at(i-1).IsAny("start", "stop", "change"),
			token.IsAny(append(serverObjects, "database", "schema")...) && body.at(i-1).IsAny("create", "alter", "drop", "rename"):
			return session.ServerWideError(strings.ToUpper(token.Name()) + " in a stored program (put it in backticks if it is a name)")
		}
	}
	return nil
}

// assignsColumns reports whether the last statement of the text is an UPDATE or INSERT.
func assignsColumns(text tokens) bool {
	for i := len(text) - 1; i >= 0 && !text[i].IsAny(";", "begin", "then", "else", "row"); i-- {
		if text[i].IsAny("update", "insert", "replace") {
			return true
		}
	}
	return false
}
