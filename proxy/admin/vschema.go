package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// GetVSchema returns a keyspace's VSchema, which lists no tables until one is applied.
func (a *Admin) GetVSchema(ctx context.Context, name string) (vschema.Document, error) {
	keyspace, err := a.keyspace(ctx, name)
	switch {
	case err != nil:
		return vschema.Document{}, err
	case keyspace.VSchema == nil:
		return vschema.Document{Sharded: len(keyspace.Layout.Shards) > 1}, nil
	}
	return *keyspace.VSchema, nil
}

// ApplyVSchema replaces a keyspace's VSchema, and warns of each constraint that its shards cannot enforce.
func (a *Admin) ApplyVSchema(ctx context.Context, name string, text []byte, options Options) (vschema.Document, error) {
	document, faults, err := decode[vschema.Document](text)
	if err != nil {
		return document, err
	}
	return document, a.apply(ctx, proposal{
		faults: faults,
		edit: func(change *topo.Change) error {
			change.SetVSchema(name, document)
			_, err := keyspaceIn(change.Base, name)
			return err
		},
		review: func(before, after *topo.Snapshot) (verdict, error) {
			return a.reviewTables(ctx, name, before, after, options.Force)
		},
	}, options)
}

// tableReview compares one keyspace's proposed VSchema with its shards.
type tableReview struct {
	*Admin
	shards survey
	force  bool

	verdict
	faults vschema.Faults
}

func (a *Admin) reviewTables(ctx context.Context, name string, before, after *topo.Snapshot, force bool) (verdict, error) {
	shards := a.survey(ctx, after)
	was, will := shards.router(before), shards.router(after)
	old, proposed := was.VSchema.Keyspaces[name], will.VSchema.Keyspaces[name]

	r := tableReview{Admin: a, shards: shards, force: force, faults: proposed.CheckColumns()}
	survey{name: shards[name]}.warnOfGaps(&r.verdict, "the checks of columns, collations and constraints")
	if len(was.CheckColumns()) == 0 {
		r.faults = append(r.faults, will.CheckColumns()...)
	}
	if _, err := after.Router(nil); err != nil {
		return r.verdict, r.faults.Err() // A faulty document does not say where the rows would lie.
	}
	r.checkOmitted(ctx, old, proposed)
	for _, tableName := range slices.Sorted(maps.Keys(proposed.Tables)) {
		table := proposed.Tables[tableName]
		r.warnings = append(r.warnings, table.Unenforced()...)
		r.checkPlacement(ctx, old.Tables[tableName], table)
		r.checkLookups(ctx, old.Tables[tableName], table)
		if auto := table.AutoIncrement; auto != nil && auto.Sequence != "" {
			if _, err := will.SequenceOf(table); err != nil {
				r.warnf("%v", err) // its keyspace may be applied next
			}
		}
	}
	return r.verdict, r.faults.Err()
}

// checkOmitted keeps a table with rows from dropping out of reach. Nothing would then tell how its
// rows were placed, and a later VSchema could list it in another way.
func (r *tableReview) checkOmitted(ctx context.Context, old, proposed *vschema.Keyspace) {
	if r.force || !proposed.Sharded {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(old.Tables)) {
		if table := old.Tables[name]; table.Declared && proposed.Tables[name] == nil && r.mayHaveRows(ctx, table) {
			r.faults.Addf("table "+table.String(), "the VSchema would no longer list it, which strands the rows it may have; "+
				"keep its entry, drop the table first, or use --force")
		}
	}
}

func (r *tableReview) checkPlacement(ctx context.Context, old, table *vschema.Table) {
	if old == nil || old.View != nil || len(table.Keyspace.Shards) == 1 || placement(old) == placement(table) {
		return
	}
	if !r.force && r.mayHaveRows(ctx, old) {
		r.faults.Addf("table "+table.String(), "it is now %s and would be %s, which strands the rows it may have; "+
			"move it to a keyspace with that VSchema by `yardctl MoveTables`, or use --force", placement(old), placement(table))
		return
	}
	contents := r.shards[table.Keyspace.Name]
	from := slices.IndexFunc(old.Shards(), func(shard *vschema.Shard) bool { return contents.Has(shard, old.Name) })
	for _, shard := range table.Shards() {
		if from >= 0 && !contents.Has(shard, table.Name) {
			r.preparations = append(r.preparations, step{
				what: fmt.Sprintf("create table %s on %s", table.Name, shard),
				run:  func(ctx context.Context) error { return r.copyDefinition(ctx, table.Name, old.Shards()[from], shard) },
			})
		}
	}
}

func placement(table *vschema.Table) string {
	switch {
	case table.Pinned != nil:
		return "pinned to " + table.Shards()[0].String()
	case len(table.Vindexes) == 0:
		return "a reference table"
	}
	first := table.Vindexes[0]
	return fmt.Sprintf("sharded by %s(%s)", first.Vindex.Type, strings.ToLower(strings.Join(first.Columns, ", ")))
}

// mayHaveRows says yes when a shard cannot be asked.
func (r *tableReview) mayHaveRows(ctx context.Context, table *vschema.Table) bool {
	contents := r.shards[table.Keyspace.Name]
	return slices.ContainsFunc(table.Shards(), func(shard *vschema.Shard) bool {
		if !contents.Has(shard, table.Name) {
			return contents.Err != nil
		}
		filled, err := r.hasRows(ctx, shard, table.Name)
		return filled || err != nil
	})
}

// checkLookups keeps queries from being routed by a lookup that lacks the rows written before it.
func (r *tableReview) checkLookups(ctx context.Context, old, table *vschema.Table) {
	for _, cv := range table.Vindexes {
		if cv.Owned && !cv.Vindex.Lookup.WriteOnly && !r.force && !r.seemsFilled(ctx, old, cv) && r.mayHaveRows(ctx, table) {
			r.faults.Addf("vindex "+cv.Vindex.Name, `%s has rows that the lookup may lack; give it the param "write_only": "true", `+
				"then run `yardctl BackfillLookup %s %s`", table, table.Keyspace.Name, cv.Vindex.Name)
		}
	}
}

// seemsFilled trusts a lookup that is routed by already. An owner that is listed for the first time
// may come from Vitess with its lookup, which is trusted unless it is empty.
func (r *tableReview) seemsFilled(ctx context.Context, owner *vschema.Table, cv *vschema.ColumnVindex) bool {
	if owner == nil || !owner.Declared {
		return r.mayHaveRows(ctx, cv.Vindex.Lookup.Table)
	}
	known := owner.Owning(owner.Keyspace.Vindexes[cv.Vindex.Name])
	return known != nil && !known.Vindex.Lookup.WriteOnly && slices.Equal(known.Columns, cv.Columns) &&
		known.Vindex.Lookup.Table != nil && known.Vindex.Lookup.Table.String() == cv.Vindex.Lookup.Table.String()
}

func (a *Admin) copyDefinition(ctx context.Context, table string, from, to *vschema.Shard) error {
	definition, err := a.shards.Query(ctx, from.Primary, "SHOW CREATE TABLE "+physicalName(from, table))
	if err != nil {
		return err
	}
	conn, err := backend.DialShard(ctx, a.backend, to)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Interrupt)()
	conn.Defer("SET foreign_key_checks = 0, sql_mode = ''")
	_, err = conn.Exec(string(definition.Rows[0][1]))
	return err
}
