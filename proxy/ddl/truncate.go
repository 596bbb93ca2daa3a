package ddl

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// lockAttempts of a second each. Giving up the locks in between ends any deadlock with a writer.
const lockAttempts = 30

func (r *request) truncate(ctx context.Context) (ok wire.OK, err error) {
	r.cursor.Accept("table")
	name, err := readName(r.cursor)
	if err != nil {
		return ok, err
	}
	if err := r.expectEnd(); err != nil {
		return ok, err
	}
	table, err := r.existing(name)
	if err != nil {
		return ok, err
	}
	sql := "TRUNCATE TABLE " + quoted(table)
	if r.isTemporary(table) {
		return r.defineTemporary(ctx, table, sql, table.Name)
	}
	if err := r.admit(ctx, table); err != nil {
		return ok, err
	}
	if lookups := r.ownedLookups(table); len(lookups) > 0 {
		err = r.truncateTogether(ctx, append([]*vschema.Table{table}, lookups...))
	} else {
		ok, err = r.roll(ctx, canaryFirst(r.tableShards(table)), everywhere(sql))
	}
	if err == nil {
		r.session.NoteWrite(table)
		r.session.Committed()
		r.renumbered = append(r.renumbered, routing.NameOf(table))
	}
	return ok, err
}

// ownedLookups lists the lookup tables that exist and index the table's rows.
func (r *request) ownedLookups(table *vschema.Table) (lookups []*vschema.Table) {
	for _, cv := range table.Vindexes {
		if cv.Owned && cv.Vindex.Lookup.Table.Schema != nil && r.aimedShard(table.Keyspace) == nil {
			lookups = append(lookups, cv.Vindex.Lookup.Table)
		}
	}
	return lookups
}

// truncateTogether locks all the tables first, so that no row written meanwhile loses its lookup entry.
// The owner comes first: if the rest fails, an entry without its row gives no wrong answer.
func (r *request) truncateTogether(ctx context.Context, tables []*vschema.Table) (err error) {
	var locks perShard
	for _, table := range tables {
		locks.add(table.Shards(), quoted(table)+" WRITE")
	}
	conns := map[*vschema.Shard]*backend.Conn{}
	for _, shard := range locks.shards {
		conn, err := r.session.Scratch(ctx, shard)
		if err != nil {
			return err
		}
		defer r.session.Release(conn)
		conn.Doom() // closing it drops the locks, whatever happens
		conn.Use(r.session.Settings().With("lock_wait_timeout", "1"))
		conns[shard] = conn
		if err := conn.Writable(ctx); err != nil {
			return err
		}
	}
	if err := lockAll(locks, conns); err != nil {
		return err
	}

	var progress report
	for _, table := range tables {
		for _, shard := range table.Shards() {
			if progress.failure() != nil {
				progress.untried = append(progress.untried, shard)
				continue
			}
			_, err := conns[shard].Exec("TRUNCATE TABLE " + quoted(table))
			progress.outcomes = append(progress.outcomes, outcome{shard: shard, err: err})
		}
	}
	r.noteChanges(progress)
	_, err = progress.result()
	return err
}

func lockAll(locks perShard, conns map[*vschema.Shard]*backend.Conn) (err error) {
	for range lockAttempts {
		for _, shard := range locks.shards {
			if _, err = conns[shard].Exec(locks.script("LOCK TABLES")(shard)); err != nil {
				break
			}
		}
		if codeOf(err) != mysql.ER_LOCK_WAIT_TIMEOUT {
			return err
		}
		for _, conn := range conns {
			if _, err := conn.Exec("UNLOCK TABLES"); err != nil {
				return err
			}
		}
	}
	return err
}
