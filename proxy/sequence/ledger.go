package sequence

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	ledgerTable  = vschema.InternalPrefix + "ids_v1"
	createLedger = "create table if not exists " + ledgerTable + ` (
		table_name varbinary(256) not null primary key,
		epoch bigint unsigned not null,
		reserved bigint unsigned not null,
		floor_id bigint unsigned not null
	) engine = InnoDB`
)

// ledger is what all proxies share about one table's ids.
type ledger struct {
	// epoch changes when the ids start again.
	epoch uint64
	// reserved is the highest id that any proxy has taken. A sequence table keeps it as next_id - 1.
	reserved uint64
	// floor is at or above the explicit ids. No proxy generates an id up to it.
	floor uint64
	// cache is how many ids a sequence table wants taken at a time.
	cache uint64
}

func rowOf(source *vschema.Table) string { return fmt.Sprintf("l.table_name = x'%x'", source.Name) }

// loadLedger opens a ledger if there is none.
func loadLedger(ctx context.Context, pools *backend.Pools, source *vschema.Table) (ledger, error) {
	sql := "select l.epoch, l.floor_id, l.reserved, 0 from " + ledgerTable + " l where " + rowOf(source)
	if source.Kind == vschema.Sequence {
		sql = "select l.epoch, l.floor_id, greatest(s.next_id, 1) - 1, s.cache from " + ledgerTable + " l left join " +
			lexer.QuoteName(source.Name) + " s on s.id = 0 where " + rowOf(source)
	}
	rows, err := pools.Query(ctx, source.Shards()[0], nil, sql)
	if isMissingTable(err) || err == nil && len(rows) == 0 {
		if err = openLedger(ctx, pools, source); err == nil {
			rows, err = pools.Query(ctx, source.Shards()[0], nil, sql)
		}
	}
	switch {
	case err != nil:
		return ledger{}, fmt.Errorf("generate ids from %s: %w", source, err)
	case len(rows) == 0: // restarted just now
		return loadLedger(ctx, pools, source)
	case rows[0][2] == nil:
		return ledger{}, fmt.Errorf("sequence %s needs a row: insert into %s (id, next_id, cache) values (0, 1, 1000)", source, source)
	}
	return parseLedger(rows[0]), nil
}

func parseLedger(row wire.Row) ledger {
	return ledger{epoch: number(row[0]), floor: number(row[1]), reserved: number(row[2]), cache: number(row[3])}
}

// number reads a cell of an integer column. NULL and negative values are 0.
func number(cell []byte) uint64 {
	n, _ := strconv.ParseUint(string(cell), 10, 64)
	return n
}

func openLedger(ctx context.Context, pools *backend.Pools, source *vschema.Table) error {
	var highest uint64
	if source.Kind != vschema.Sequence {
		var err error
		if highest, err = highestUsed(ctx, pools, source); err != nil {
			return err
		}
	}
	insert := fmt.Sprintf("insert ignore into %s values (x'%x', %d, %d, %[4]d)", ledgerTable, source.Name, rand.Uint64(), highest)
	_, err := change(ctx, pools, source, insert)
	if isMissingTable(err) {
		if _, err = change(ctx, pools, source, createLedger); err == nil {
			_, err = change(ctx, pools, source, insert)
		}
	}
	return err
}

// swapLedger holds no lock between statements, so a proxy that freezes holds up no other.
func swapLedger(ctx context.Context, pools *backend.Pools, source *vschema.Table, old, updated ledger) (won bool, err error) {
	tables, reserved := ledgerTable+" l", fmt.Sprintf("l.reserved = %d where l.reserved = %d", updated.reserved, old.reserved)
	if source.Kind == vschema.Sequence {
		tables += ", " + lexer.QuoteName(source.Name) + " s"
		reserved = fmt.Sprintf("s.next_id = %d + 1 where s.id = 0 and greatest(s.next_id, 1) - 1 = %d", updated.reserved, old.reserved)
	}
	changed, err := change(ctx, pools, source, fmt.Sprintf("update %s set l.floor_id = %d, %s and l.floor_id = %d and l.epoch = %d and %s",
		tables, updated.floor, reserved, old.floor, old.epoch, rowOf(source)))
	if err != nil {
		return false, fmt.Errorf("generate ids from %s: %w", source, err)
	}
	return changed > 0, nil
}

func deleteLedger(ctx context.Context, pools *backend.Pools, source *vschema.Table) error {
	_, err := change(ctx, pools, source, "delete l from "+ledgerTable+" l where "+rowOf(source))
	if err != nil && !isMissingTable(err) {
		return fmt.Errorf("restart the ids of %s: %w", source, err)
	}
	return nil
}

// change runs a statement on the shard that holds the ledger, and counts the rows that it changed.
func change(ctx context.Context, pools *backend.Pools, source *vschema.Table, sql string) (rows uint64, err error) {
	err = pools.Borrow(ctx, source.Shards()[0], nil, func(conn *backend.Conn) error {
		if err := conn.Writable(ctx); err != nil {
			return err
		}
		ok, err := conn.Exec(sql)
		rows = ok.AffectedRows
		return err
	})
	return rows, err
}

func isMissingTable(err error) bool { return wire.HasCode(err, mysql.ER_NO_SUCH_TABLE) }
