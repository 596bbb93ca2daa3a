package txn

import (
	"context"

	"github.com/switchyard-sql/switchyard/vschema"
)

// Both queries give a waiting connection and one that blocks it.
const (
	exactWaits = `select waiter.processlist_id, holder.processlist_id
		from performance_schema.data_lock_waits w
		join performance_schema.threads waiter on waiter.thread_id = w.requesting_thread_id
		join performance_schema.threads holder on holder.thread_id = w.blocking_thread_id`
	// Without the performance schema, any transaction that holds locks and is older than the
	// wait is a suspect.
	suspectedWaits = `select waiter.trx_mysql_thread_id, holder.trx_mysql_thread_id
		from information_schema.innodb_trx waiter
		join information_schema.innodb_trx holder on holder.trx_id <> waiter.trx_id
		where waiter.trx_state = 'LOCK WAIT' and holder.trx_lock_structs > 0 and holder.trx_started <= waiter.trx_wait_started`
	hasLockWaits = `select @@performance_schema and version() not like '%MariaDB%'`
)

// serverWaits is the lock waits on one server.
type serverWaits struct {
	waits   []wait
	guessed bool
}

// readWaits finds nothing on a server that does not answer: a deadlock through it waits for the
// next round.
func (c *Coordinator) readWaits(ctx context.Context, shards []*vschema.Shard, local []stall) serverWaits {
	server := shards[0]
	rows, err := c.query(ctx, server, hasLockWaits)
	if err != nil {
		return serverWaits{}
	}
	sql, guessed := exactWaits, number(rows[0][0]) == 0
	if guessed {
		sql = suspectedWaits
	}
	if rows, err = c.query(ctx, server, sql); err != nil && ctx.Err() == nil {
		c.Log.Warn("cannot look for deadlocks across shards", "server", server.Primary, "error", err)
	}
	if len(rows) == 0 {
		return serverWaits{}
	}

	partyOf := c.identifyConnections(ctx, shards, local)
	var waits []wait
	waitOf := map[uint64]int{}
	for _, row := range rows {
		waiter := number(row[0])
		i, known := waitOf[waiter]
		if !known || !guessed {
			i, waitOf[waiter] = len(waits), len(waits)
			waits = append(waits, wait{waiter: partyOf(waiter)})
		}
		waits[i].suspects = append(waits[i].suspects, partyOf(number(row[1])))
	}
	return serverWaits{waits, guessed}
}

// identifyConnections tells which transaction each connection to the shards' server belongs to.
func (c *Coordinator) identifyConnections(ctx context.Context, shards []*vschema.Shard, local []stall) func(connID uint64) party {
	address := shards[0].Primary
	var stalls []stall
	for _, shard := range shards {
		reported, _ := c.readStalls(ctx, shard) // a connection of unknown owner closes no cycle
		stalls = append(stalls, reported...)
	}
	owners := map[uint32]party{}
	for _, s := range append(stalls, local...) {
		if s.shard.Primary == address {
			owners[s.connID] = s.party()
		}
	}
	return func(connID uint64) party {
		if owner, ok := owners[uint32(connID)]; ok {
			return owner
		}
		return party{server: address, connID: uint32(connID)}
	}
}

func (s stall) party() party { return party{transaction: s.transaction, since: s.since} }
