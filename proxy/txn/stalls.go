package txn

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// A shard knows which of its connections wait for which, but not which connections of other
// shards belong to the same transactions. Only transactions that wait can be part of a deadlock,
// so proxies tell each other of those alone, in a table on each shard that they touch.
const (
	stallTable   = vschema.InternalPrefix + "stalls_v1"
	createStalls = "create table if not exists " + stallTable + ` (
		connection_id int unsigned not null primary key,
		transaction_id binary(16) not null,
		since bigint not null comment 'Unix nanoseconds',
		proxy bigint unsigned not null,
		expires datetime(3) not null
	) engine = InnoDB`

	// stallAfter is when a statement counts as stalled, and reportAfter when other proxies hear of it.
	stallAfter  = 100 * time.Millisecond
	reportAfter = 400 * time.Millisecond
	stallExpiry = "utc_timestamp(3) + interval 5 second"
)

// stall is one branch of a transaction on several shards whose statement is taking long.
type stall struct {
	transaction transactionID
	since       int64
	shard       *vschema.Shard
	connID      uint32
	// local is nil for another proxy's transaction.
	local *transaction
}

func (s stall) age() time.Duration { return time.Since(time.Unix(0, s.since)) }

func (c *Coordinator) localStalls() (stalls []stall) {
	c.inspect(func(t *transaction) {
		if t.holds == 0 || len(t.branches) < 2 || time.Since(t.since) < stallAfter {
			return
		}
		for _, b := range t.branches {
			if b.access >= Lock && b.tablet == vschema.Primary {
				stalls = append(stalls, stall{t.id, t.since.UnixNano(), b.shard, b.connID, t})
			}
		}
	})
	return stalls
}

func (c *Coordinator) readStalls(ctx context.Context, shard *vschema.Shard) ([]stall, error) {
	rows, err := c.query(ctx, shard, "select transaction_id, since, connection_id from "+stallTable+" where expires > utc_timestamp(3)")
	if err != nil && !wire.HasCode(err, mysql.ER_NO_SUCH_TABLE) {
		return nil, err
	}
	stalls := make([]stall, len(rows))
	for i, row := range rows {
		stalls[i] = stall{transaction: transactionID(row[0]), since: int64(number(row[1])), shard: shard, connID: uint32(number(row[2]))}
	}
	return stalls, nil
}

// reporter keeps one proxy's rows in the stall tables current.
type reporter struct {
	*Coordinator
	proxy uint64
	// reported holds the shards that have such rows.
	reported topology
}

func (r *reporter) report(ctx context.Context, stalls []stall) {
	byShard, current := map[tag][]stall{}, topology{}
	for _, s := range stalls {
		if tag := shardTag(s.shard); s.age() >= reportAfter {
			byShard[tag], current[tag], r.reported[tag] = append(byShard[tag], s), s.shard, s.shard
		}
	}
	failures := inParallel(r.reported.shards(), func(shard *vschema.Shard) error {
		return r.replaceStalls(ctx, shard, byShard[shardTag(shard)])
	})
	if err := cmp.Or(failures...); err != nil && ctx.Err() == nil {
		r.Log.Warn("cannot report waiting transactions to other proxies", "error", err)
	}
	r.reported = current
}

func (r *reporter) replaceStalls(ctx context.Context, shard *vschema.Shard, stalls []stall) error {
	ids, rows := []string{"0"}, []string(nil)
	for _, s := range stalls {
		ids = append(ids, fmt.Sprint(s.connID))
		rows = append(rows, fmt.Sprintf("(%d, %s, %d, %d, %s)", s.connID, s.transaction.literal(), s.since, r.proxy, stallExpiry))
	}
	_, err := r.query(ctx, shard, fmt.Sprintf("delete from %s where expires < utc_timestamp(3) or proxy = %d and connection_id not in (%s)",
		stallTable, r.proxy, strings.Join(ids, ",")))
	if wire.HasCode(err, mysql.ER_NO_SUCH_TABLE) {
		_, err = r.query(ctx, shard, createStalls)
	}
	if err == nil && len(rows) > 0 {
		_, err = r.query(ctx, shard, "replace into "+stallTable+" values "+strings.Join(rows, ","))
	}
	return err
}
