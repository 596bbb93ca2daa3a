package ddl

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// defineDatabase answers the statements with which tools make sure of their database. Keyspaces
// themselves come and go through yardctl.
func (r *request) defineDatabase(ctx context.Context, verb string) (wire.OK, error) {
	if verb == "alter" {
		return r.alterDatabase(ctx)
	}
	lenient := r.cursor.Accept("if", "not", "exists") || r.cursor.Accept("if", "exists")
	name, ok := r.cursor.Name()
	if !ok {
		return wire.OK{}, r.cursor.SyntaxError()
	}
	if err := r.session.Require(name, session.ReadOnly); err != nil {
		return wire.OK{}, err
	}
	var answer *mysql.MyError
	var result wire.OK
	switch exists := r.router.VSchema.Keyspaces[name] != nil; {
	case verb == "create" && exists:
		answer, result = mysql.NewDefaultError(mysql.ER_DB_CREATE_EXISTS, name), wire.OK{AffectedRows: 1}
	case verb == "create":
		return wire.OK{}, unsupported("CREATE DATABASE cannot know where the shards of %s should be; add it with yardctl ApplyKeyspace", name)
	case exists:
		return wire.OK{}, unsupported("DROP DATABASE does not remove keyspace %s; drop its tables, or use yardctl DeleteKeyspace", name)
	default:
		answer = mysql.NewDefaultError(mysql.ER_DB_DROP_EXISTS, name)
	}
	if !lenient {
		return wire.OK{}, answer
	}
	r.session.Note(answer.Code, answer.Message)
	return result, nil
}

func (r *request) alterDatabase(ctx context.Context) (wire.OK, error) {
	var name string
	if !r.cursor.Peek().IsAny("default", "character", "charset", "collate", "read", "encryption") {
		name, _ = r.cursor.Name()
	}
	keyspace, err := r.keyspace(name, session.Admin)
	if err != nil {
		return wire.OK{}, err
	}
	options := r.tokens(r.cursor.Rest())
	if !options.at(0).IsAny("default", "character", "charset", "collate") || options.hasKeyword("read", "encryption") {
		return wire.OK{}, unsupported("ALTER DATABASE can only change a keyspace's character set and collation")
	}
	ok, err := r.roll(ctx, canaryFirst(r.keyspaceShards(keyspace)), everywhere("ALTER DATABASE "+string(r.cursor.Rest())))
	return wire.OK{AffectedRows: min(ok.AffectedRows, 1)}, err
}
