package ddl

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// renaming follows tables through the steps of one RENAME TABLE.
type renaming struct {
	steps, undo perShard
	// origins maps each name that has been given to the table that now bears it.
	origins map[routing.Name]move
	// reusesNames says that a name was freed and given again, as in a swap.
	reusesNames bool
	freed       map[routing.Name]bool
}

type move struct{ from, to *vschema.Table }

func (r *request) renameTables(ctx context.Context) (wire.OK, error) {
	plan := renaming{origins: map[routing.Name]move{}, freed: map[routing.Name]bool{}}
	for more := true; more; more = r.cursor.Accept(",") {
		if err := r.readRenameStep(&plan); err != nil {
			return wire.OK{}, err
		}
	}
	if err := r.expectEnd(); err != nil {
		return wire.OK{}, err
	}
	for _, m := range plan.origins {
		if err := r.checkRename(m.from, m.to); err != nil {
			return wire.OK{}, err
		}
		if err := r.admit(ctx, m.from); err != nil {
			return wire.OK{}, err
		}
	}
	ok, err := r.runRenaming(ctx, plan)
	if err == nil {
		r.renumbered = slices.Collect(maps.Keys(plan.origins))
	}
	return ok, err
}

func (r *request) readRenameStep(plan *renaming) error {
	var tables [2]*vschema.Table
	for i := range tables {
		if i > 0 && !r.cursor.Accept("to") {
			return r.cursor.SyntaxError()
		}
		name, err := readName(r.cursor)
		if err != nil {
			return err
		}
		if tables[i], err = r.subject(name); err != nil {
			return err
		}
	}
	from, to := tables[0], tables[1]
	origin := from
	if earlier, moved := plan.origins[routing.NameOf(from)]; moved {
		origin = earlier.from
		delete(plan.origins, routing.NameOf(from))
	}
	plan.origins[routing.NameOf(to)] = move{from: origin, to: to}
	plan.reusesNames = plan.reusesNames || plan.freed[routing.NameOf(to)]
	plan.freed[routing.NameOf(from)] = true
	plan.steps.add(r.tableShards(origin), quoted(from)+" TO "+quoted(to))
	plan.undo.add(r.tableShards(origin), quoted(to)+" TO "+quoted(from))
	return nil
}

// runRenaming can be run again after it stopped half-way. A shard refuses to repeat a plain rename,
// but would swap two tables back, so a swap is undone instead.
func (r *request) runRenaming(ctx context.Context, plan renaming) (wire.OK, error) {
	progress := report{untried: plan.steps.shards}
	for len(progress.untried) > 0 && progress.failure() == nil {
		answer := r.send(ctx, progress.untried[:1], plan.steps.script("RENAME TABLE"))[0]
		answer.conflicts = answer.err != nil && !r.isRenamed(ctx, plan, answer.shard)
		progress = report{outcomes: append(progress.outcomes, answer), untried: progress.untried[1:]}
	}
	r.noteChanges(progress)
	failure := progress.failure()
	switch {
	case failure == nil || !plan.reusesNames:
		return progress.result()
	case !errors.Is(failure, backend.ErrLost) && r.undoRenaming(ctx, plan, progress):
		return wire.OK{}, failure
	}
	return wire.OK{}, mysql.NewError(mysql.ER_ERROR_ON_RENAME, "The swap stopped half-way, and running it again would swap some shards back; "+
		"finish it on each shard that needs it after USE keyspace:shard. "+progress.String())
}

// isRenamed reports whether the shard has none of the old names left.
func (r *request) isRenamed(ctx context.Context, plan renaming, shard *vschema.Shard) bool {
	for _, m := range plan.origins {
		if definitions, err := r.definitions(ctx, []*vschema.Shard{shard}, m.from); err != nil || definitions[0] != "" {
			return false
		}
	}
	return true
}

func (r *request) undoRenaming(ctx context.Context, plan renaming, progress report) bool {
	for _, steps := range plan.undo.parts {
		slices.Reverse(steps)
	}
	var done []*vschema.Shard
	for _, answer := range progress.outcomes {
		if answer.err == nil {
			done = append(done, answer.shard)
		}
	}
	return report{outcomes: r.send(ctx, done, plan.undo.script("RENAME TABLE"))}.failure() == nil
}

// checkRename refuses a new name under which the VSchema would look for the rows elsewhere.
func (r *request) checkRename(from, to *vschema.Table) error {
	switch {
	case from.Keyspace.Name != to.Keyspace.Name:
		return unsupported("%s cannot be renamed into another keyspace", from)
	case isStoredView(to):
		return mysql.NewDefaultError(mysql.ER_TABLE_EXISTS_ERROR, to.Name)
	case isStoredView(from):
		return unsupported("View %s is kept in etcd and cannot be renamed; drop it and create it again", from)
	case from.View != nil && !to.Declared || r.isTemporary(from) || r.aimedShard(from.Keyspace) != nil:
		return nil
	case !sameShards(from.Shards(), to.Shards()) || !slices.EqualFunc(from.Vindexes, to.Vindexes, sameUse):
		return unsupported("%s cannot be renamed to %s, whose rows the VSchema places differently; give both names the same entry there first", from, to.Name)
	}
	return nil
}

func sameUse(a, b *vschema.ColumnVindex) bool {
	return a.Vindex == b.Vindex && a.Owned == b.Owned && slices.EqualFunc(a.Columns, b.Columns, strings.EqualFold)
}
