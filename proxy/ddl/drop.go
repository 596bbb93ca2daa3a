package ddl

import (
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// readDropList reads what follows DROP TABLE or DROP VIEW.
func (r *request) readDropList() (names []routing.Name, ifExists bool, err error) {
	ifExists = r.cursor.Accept("if", "exists")
	if names, err = readNames(r.cursor); err != nil {
		return nil, false, err
	}
	if r.cursor.Peek().IsAny("restrict", "cascade") {
		r.cursor.Next()
	}
	return names, ifExists, r.expectEnd()
}

// reportMissing fails as MySQL does, before anything is dropped.
func (r *request) reportMissing(missing []string, ifExists bool) error {
	if len(missing) > 0 && !ifExists {
		return mysql.NewDefaultError(mysql.ER_BAD_TABLE_ERROR, strings.Join(missing, ","))
	}
	for _, name := range missing {
		r.session.Note(mysql.ER_BAD_TABLE_ERROR, mysql.NewDefaultError(mysql.ER_BAD_TABLE_ERROR, name).Message)
	}
	return nil
}

func (r *request) dropTables(ctx context.Context, onlyTemporary bool) (wire.OK, error) {
	names, ifExists, err := r.readDropList()
	if err != nil {
		return wire.OK{}, err
	}
	var found []*vschema.Table
	var missing []string
	for _, name := range names {
		table, exists, err := r.findDropped(ctx, name, onlyTemporary)
		if err != nil {
			return wire.OK{}, err
		}
		if exists {
			found = append(found, table)
		} else {
			missing = append(missing, table.String())
		}
	}
	if err := r.reportMissing(missing, ifExists); err != nil {
		return wire.OK{}, err
	}
	return r.drop(ctx, found)
}

func (r *request) findDropped(ctx context.Context, name routing.Name, onlyTemporary bool) (table *vschema.Table, exists bool, err error) {
	if table = r.temporary(name); table != nil {
		return table, true, nil
	}
	if table, err = r.newTable(name, onlyTemporary); err != nil || onlyTemporary || table.View != nil {
		return table, false, err
	}
	if err := r.admit(ctx, table); err != nil { // first, since the table may have moved after the wait
		return nil, false, err
	}
	definitions, err := r.lookUp(ctx, r.possibleShards(table), table)
	return table, err == nil && slices.Max(definitions) != "", err
}

// possibleShards looks further than tableShards for a table that is unknown: one that the VSchema
// no longer lists may still be on every shard.
func (r *request) possibleShards(table *vschema.Table) []*vschema.Shard {
	if table.Keyspace.Tables[table.Name] == nil {
		return r.keyspaceShards(table.Keyspace)
	}
	return r.tableShards(table)
}

func (r *request) drop(ctx context.Context, tables []*vschema.Table) (ok wire.OK, err error) {
	var dropped perShard
	for _, table := range tables {
		if !r.isTemporary(table) {
			dropped.add(r.possibleShards(table), quoted(table))
		} else if _, err := r.defineTemporary(ctx, table, "DROP TEMPORARY TABLE "+quoted(table), ""); err != nil {
			return ok, err
		}
	}
	if len(dropped.shards) == 0 {
		return ok, nil
	}
	if ok, err = r.roll(ctx, canaryFirst(dropped.shards), dropped.script("DROP TABLE IF EXISTS")); err != nil {
		return ok, err
	}
	for _, table := range tables {
		for _, lookup := range r.ownedLookups(table) {
			if slices.Contains(tables, lookup) {
				continue
			}
			if _, err := r.roll(ctx, canaryFirst(lookup.Shards()), everywhere("TRUNCATE TABLE "+quoted(lookup))); err != nil {
				return ok, err
			}
		}
	}
	return ok, nil
}
