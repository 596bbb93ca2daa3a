package ddl

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

func readName(cursor *lexer.Cursor) (routing.Name, error) {
	keyspace, table, ok := cursor.QualifiedName()
	if !ok {
		return routing.Name{}, cursor.SyntaxError()
	}
	return routing.Name{Keyspace: keyspace, Table: table}, nil
}

func readNames(cursor *lexer.Cursor) (names []routing.Name, err error) {
	for more := true; more; more = cursor.Accept(",") {
		name, err := readName(cursor)
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

func quoted(table *vschema.Table) string { return lexer.QuoteName(table.Name) }

// keyspace finds the keyspace that a qualifier means, and checks the user's role in it.
func (r *request) keyspace(qualifier string, role session.Role) (*vschema.Keyspace, error) {
	if qualifier == "" {
		qualifier = r.session.Keyspace
	}
	if qualifier == "" {
		return nil, mysql.NewDefaultError(mysql.ER_NO_DB_ERROR)
	}
	if vschema.IsSystemSchema(qualifier) {
		return nil, mysql.NewDefaultError(mysql.ER_DBACCESS_DENIED_ERROR, r.session.User, "%", qualifier)
	}
	if err := r.session.Require(qualifier, role); err != nil {
		return nil, err
	}
	keyspace := r.router.VSchema.Keyspaces[qualifier]
	if keyspace == nil {
		return nil, mysql.NewDefaultError(mysql.ER_BAD_DB_ERROR, qualifier)
	}
	return keyspace, nil
}

// temporary returns the session's temporary table of that name, or nil.
func (r *request) temporary(name routing.Name) *vschema.Table {
	if name.Keyspace == "" {
		name.Keyspace = r.session.Keyspace
	}
	return r.session.Temporary[name]
}

func (r *request) isTemporary(table *vschema.Table) bool {
	return r.temporary(routing.NameOf(table)) == table
}

// existing finds the table that a statement changes, where a temporary one hides a permanent one.
func (r *request) existing(name routing.Name) (*vschema.Table, error) {
	if table := r.temporary(name); table != nil {
		return table, nil
	}
	return r.subject(name)
}

// subject finds the permanent table that a statement defines, whether or not it exists. DDL never
// follows a rule: dropping one name must not drop the table behind another.
func (r *request) subject(name routing.Name) (*vschema.Table, error) {
	resolution, unresolved := r.router.Resolve(name, r.session.Keyspace, vschema.Primary)
	if name.Keyspace == "" && r.session.Keyspace == "" && unresolved == nil {
		name.Keyspace = resolution.Targets[0].Keyspace.Name
	}
	keyspace, err := r.keyspace(name.Keyspace, session.Admin)
	if err != nil {
		return nil, err
	}
	table := keyspace.Tables[name.Table]
	if table == nil {
		table = keyspace.Undeclared(name.Table)
	}
	switch {
	case r.aimedShard(keyspace) != nil:
	case r.router.Redirect(keyspace.Name, vschema.Primary) != keyspace.Name:
		return nil, unsupported("DDL in keyspace %s is refused, because a keyspace routing rule points it at %s; name that keyspace, or remove the rule",
			keyspace.Name, r.router.Redirect(keyspace.Name, vschema.Primary))
	case unresolved != nil && codeOf(unresolved) != mysql.ER_NO_SUCH_TABLE:
		return nil, unresolved
	case resolution.Rule != "" && routing.NameOf(resolution.Targets[0]) != routing.NameOf(table):
		return nil, unsupported("DDL on %s is refused, because routing rule %s points it at %s; name the physical table, or remove the rule",
			name.Table, resolution.Rule, resolution.Targets[0])
	}
	return table, nil
}

// source finds a table that a statement reads.
func (r *request) source(name routing.Name) (*vschema.Table, error) {
	if table := r.temporary(name); table != nil {
		return table, nil
	}
	resolution, err := r.router.Resolve(name, r.session.Keyspace, vschema.Primary)
	if err != nil {
		return nil, err
	}
	home := resolution.Targets[0]
	return home, r.session.Require(home.Keyspace.Name, session.ReadOnly)
}

// aimedShard is the one shard that the session has chosen with USE keyspace:shard, or nil.
func (r *request) aimedShard(keyspace *vschema.Keyspace) *vschema.Shard {
	if r.session.Shard == "" || r.session.Keyspace != keyspace.Name {
		return nil
	}
	return keyspace.Shard(r.session.Shard)
}

func (r *request) keyspaceShards(keyspace *vschema.Keyspace) []*vschema.Shard {
	if shard := r.aimedShard(keyspace); shard != nil {
		return []*vschema.Shard{shard}
	}
	return keyspace.Shards
}

func (r *request) tableShards(table *vschema.Table) []*vschema.Shard {
	if shard := r.aimedShard(table.Keyspace); shard != nil {
		return []*vschema.Shard{shard}
	}
	return table.Shards()
}

// sameShards goes by name, since a temporary table keeps the shards of an older router.
func sameShards(a, b []*vschema.Shard) bool {
	return slices.EqualFunc(a, b, func(x, y *vschema.Shard) bool { return x.String() == y.String() })
}

func isStoredView(table *vschema.Table) bool { return table.View != nil && table.View.Stored }

func errNotBaseTable(table *vschema.Table) error {
	return mysql.NewDefaultError(mysql.ER_WRONG_OBJECT, table.Keyspace.Name, table.Name, "BASE TABLE")
}

// admit waits until LOCK TABLES, which the proxies hold among themselves, lets the session change the table.
func (r *request) admit(ctx context.Context, table *vschema.Table) error {
	if err := r.router.CheckWrite(table); err != nil {
		return err
	}
	return r.session.Txn.Admit(ctx, table, txn.Write)
}
