// Package catalog shows the cluster as one server: keyspaces for databases, and each table once,
// under the names that routing rules give it.
//
// The rows of information_schema are read from the shards and renamed; the engine then lets MySQL
// run the client's query on them. A SHOW that lists things becomes such a query, as it does
// inside MySQL. A SHOW of one table is asked of a shard that has it.
package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/proxy/sequence"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

const informationSchema = "information_schema"

// Catalog answers questions about keyspaces and tables.
type Catalog struct {
	Schemas *schema.Tracker
	IDs     *sequence.Allocator
	// Describe gives the columns of a SELECT without running it.
	Describe func(ctx context.Context, s *session.Session, sql string) ([]wire.Column, error)
}

// outlook is the cluster as one session sees it at one moment.
type outlook struct {
	*Catalog
	session *session.Session
	router  *routing.Router
}

func (c *Catalog) outlook(s *session.Session) *outlook {
	return &outlook{Catalog: c, session: s, router: c.Schemas.Router()}
}

// entry is a table or view under one of its names.
type entry struct {
	name  routing.Name
	table *vschema.Table
}

func (e entry) storedView() bool { return e.table != nil && e.table.View != nil && e.table.View.Stored }

// keyspaceNames lists those that the user may see.
func (o *outlook) keyspaceNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.router.VSchema.Keyspaces)), func(name string) bool {
		return o.session.Role(name) == session.NoAccess
	})
}

// keyspace checks a name that the client wrote, or else gives the session's.
func (o *outlook) keyspace(written string) (string, error) {
	name := cmp.Or(written, o.session.Keyspace)
	switch {
	case name == "":
		return "", mysql.NewDefaultError(mysql.ER_NO_DB_ERROR)
	case strings.EqualFold(name, informationSchema):
		return informationSchema, nil
	}
	if err := o.session.Require(name, session.ReadOnly); err != nil {
		return "", err
	}
	if o.router.VSchema.Keyspaces[name] == nil {
		return "", mysql.NewDefaultError(mysql.ER_BAD_DB_ERROR, name)
	}
	return name, nil
}

// aimedAt returns the shard of USE keyspace:shard, if that is the keyspace.
func (o *outlook) aimedAt(keyspace *vschema.Keyspace) *vschema.Shard {
	if o.session.Shard == "" || o.session.Keyspace != keyspace.Name {
		return nil
	}
	return keyspace.Shard(o.session.Shard)
}

// firstShard speaks for what a keyspace has beside tables.
func (o *outlook) firstShard(keyspace *vschema.Keyspace) *vschema.Shard {
	return cmp.Or(o.aimedAt(keyspace), keyspace.Shards[0])
}

// shardsOf lists the shards whose rows add up to the table. The first speaks for it.
func (o *outlook) shardsOf(table *vschema.Table) []*vschema.Shard {
	if shard := o.aimedAt(table.Keyspace); shard != nil {
		return []*vschema.Shard{shard}
	}
	if table.Kind == vschema.Reference || table.View != nil {
		return table.Shards()[:1]
	}
	return table.Shards()
}

// find resolves a name in a keyspace that exists. A rule without a keyspace lends its name to
// the keyspace that the session uses, and to that of its home.
func (o *outlook) find(name routing.Name) (entry, error) {
	keyspace := o.router.VSchema.Keyspaces[name.Keyspace]
	if strings.HasPrefix(name.Table, vschema.InternalPrefix) {
		return entry{}, errNoTable(name)
	}
	if o.aimedAt(keyspace) != nil {
		return entry{name, cmp.Or(keyspace.Tables[name.Table], keyspace.Undeclared(name.Table))}, nil
	}
	resolution, err := o.router.Resolve(routing.Name{Table: name.Table}, name.Keyspace, o.session.Tablet)
	if name.Keyspace != o.session.Keyspace && (err != nil || resolution.Targets[0].Keyspace != keyspace) {
		resolution, err = o.router.Resolve(name, "", o.session.Tablet)
	}
	if err != nil {
		return entry{}, err
	}
	home := resolution.Targets[0]
	return entry{name, home}, o.session.Require(home.Keyspace.Name, session.ReadOnly)
}

func errNoTable(name routing.Name) error {
	return mysql.NewDefaultError(mysql.ER_NO_SUCH_TABLE, name.Keyspace, name.Table)
}

// entries lists what the user may see in a keyspace, or only that of one name. Whether a table
// exists is for its shard to say.
func (o *outlook) entries(keyspace *vschema.Keyspace, only string) (entries []entry) {
	names := []string{only}
	if only == "" {
		names = append(slices.Collect(maps.Keys(keyspace.Tables)), o.router.RuleNames(keyspace.Name)...)
		slices.Sort(names)
	}
	for _, name := range slices.Compact(names) {
		if e, err := o.find(routing.Name{Keyspace: keyspace.Name, Table: name}); err == nil {
			entries = append(entries, e)
		}
	}
	return entries
}
