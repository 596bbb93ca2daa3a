package ddl

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// defineView puts a view on the shards where they have all its tables, and else in etcd. Either way
// the planner inlines it, so no shard ever answers for the whole from its own part.
func (r *request) defineView(ctx context.Context, head heading) (ok wire.OK, err error) {
	name, err := readName(r.cursor)
	if err != nil {
		return ok, err
	}
	view, err := r.subject(name)
	if err != nil {
		return ok, err
	}
	definition := r.cursor.Rest()
	columns := readColumnList(r.cursor)
	if !r.cursor.Accept("as") {
		return ok, r.cursor.SyntaxError()
	}
	q, err := r.readQuery(r.withoutCheckOption(r.cursor.Rest()))
	if err != nil {
		return ok, err
	}
	if at := slices.IndexFunc(q.tables, r.isTemporary); at >= 0 {
		return ok, mysql.NewDefaultError(mysql.ER_VIEW_SELECT_TMPTABLE, q.tables[at].Name)
	}
	shards := r.viewShards(view.Keyspace, q)
	if err := r.checkViewName(head, view, shards); err != nil {
		return ok, err
	}
	if shards != nil {
		return r.createOnShards(ctx, head, view, definition, shards)
	}
	if err := r.store(ctx, view, columns, q); err != nil || view.View == nil || view.View.Stored {
		return ok, err
	}
	return ok, r.removeView(ctx, view, nil)
}

func (r *request) withoutCheckOption(sql []byte) []byte {
	t := r.tokens(sql)
	for _, with := range []int{len(t) - 3, len(t) - 4} {
		if t.at(with).Is("with") && t.at(len(t)-2).Is("check") {
			return sql[:t[with].Start]
		}
	}
	return sql
}

// checkViewName leaves a view that exists on several of the same shards to them: it may be half-made.
func (r *request) checkViewName(head heading, view *vschema.Table, shards []*vschema.Shard) error {
	resumable := view.View != nil && !view.View.Stored && (len(shards) > 1 || r.aimedShard(view.Keyspace) != nil)
	switch {
	case view.View == nil && view.Schema != nil && head.replaces:
		return errNotView(view)
	case !head.replaces && !resumable && (view.View != nil || view.Schema != nil):
		return mysql.NewDefaultError(mysql.ER_TABLE_EXISTS_ERROR, view.Name)
	case view.View == nil && head.verb == "alter":
		return mysql.NewDefaultError(mysql.ER_NO_SUCH_TABLE, view.Keyspace.Name, view.Name)
	}
	return nil
}

func errNotView(table *vschema.Table) error {
	return mysql.NewDefaultError(mysql.ER_WRONG_OBJECT, table.Keyspace.Name, table.Name, "VIEW")
}

// viewShards returns the shards that can hold the view as it is written, or nil.
func (r *request) viewShards(keyspace *vschema.Keyspace, q query) []*vschema.Shard {
	if r.aimedShard(keyspace) != nil || q.runsOn(keyspace.Shards) {
		return r.keyspaceShards(keyspace)
	}
	for _, table := range q.tables {
		if table.Keyspace == keyspace && q.runsOn(table.Shards()) {
			return table.Shards()
		}
	}
	return nil
}

func (r *request) createOnShards(ctx context.Context, head heading, view *vschema.Table, definition []byte, shards []*vschema.Shard) (ok wire.OK, err error) {
	body, err := r.localize(definition, view.Keyspace)
	if err != nil {
		return ok, err
	}
	sql := "CREATE" + optional(head.replaces, " OR REPLACE") + head.options + " VIEW " + quoted(view) + " " + body
	if ok, err = r.roll(ctx, canaryFirst(shards), everywhere(sql)); err != nil || view.View == nil {
		return ok, err
	}
	return ok, r.removeView(ctx, view, shards)
}

// removeView removes a view from etcd, or from all shards but some.
func (r *request) removeView(ctx context.Context, view *vschema.Table, except []*vschema.Shard) error {
	if view.View.Stored {
		r.viewEdits = append(r.viewEdits, func(change *topo.Change) { change.DeleteView(routing.NameOf(view)) })
		return nil
	}
	shards := slices.DeleteFunc(slices.Clone(r.tableShards(view)), func(shard *vschema.Shard) bool { return slices.Contains(except, shard) })
	if len(shards) == 0 {
		return nil
	}
	_, err := r.roll(ctx, canaryFirst(shards), everywhere("DROP VIEW IF EXISTS "+quoted(view)))
	return err
}

func (r *request) dropViews(ctx context.Context) (ok wire.OK, err error) {
	names, ifExists, err := r.readDropList()
	if err != nil {
		return ok, err
	}
	var views []*vschema.Table
	var missing []string
	for _, name := range names {
		switch view, err := r.subject(name); {
		case err != nil:
			return ok, err
		case view.View != nil:
			views = append(views, view)
		case view.Schema != nil && !ifExists:
			return ok, errNotView(view)
		default:
			missing = append(missing, view.String())
		}
	}
	if err := r.reportMissing(missing, ifExists); err != nil {
		return ok, err
	}
	for _, view := range views {
		if err := r.removeView(ctx, view, nil); err != nil {
			return ok, err
		}
	}
	return ok, nil
}
