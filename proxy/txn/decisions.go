package txn

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/timer"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	decisionTable = vschema.InternalPrefix + "decisions_v1"
	decisionsDDL  = "create table if not exists " + decisionTable + ` (
		id binary(16) not null primary key,
		connection_id int unsigned not null comment 'the one that inserted the row',
		prepared_shards blob not null
	) engine = InnoDB`

	sweepInterval = 5 * time.Second
	sweepBatch    = 2000
)

// Outcome is how a transaction with prepared branches ends.
type Outcome uint8

// The outcomes.
const (
	// Unknown means that a shard which may hold the decision cannot be asked.
	Unknown Outcome = iota
	// Undecided means that the decider is still open.
	Undecided
	Committed
	RolledBack
)

func (o Outcome) String() string {
	return [...]string{"unknown", "undecided", "committed", "rolled back"}[o]
}

func (c *Coordinator) createDecisions(ctx context.Context, shard *vschema.Shard) error {
	// DDL may take longer than the coordinator's other statements are given.
	if _, err := c.Pools.Query(ctx, shard, ownSettings, decisionsDDL); err != nil {
		return fmt.Errorf("create %s on shard %s: %s", decisionTable, shard, describe(err))
	}
	return nil
}

func decisionInsert(id transactionID, connID uint32, prepared []tag) string {
	return fmt.Sprintf("insert into %s values (%s, %d, x'%x')", decisionTable, id.literal(), connID, appendTags(nil, prepared...))
}

// readDecision is sound only for a transaction that is known to have had a prepared branch.
func (c *Coordinator) readDecision(ctx context.Context, shard *vschema.Shard, id transactionID) (Outcome, error) {
	rows, err := c.query(ctx, shard, "select 1 from "+decisionTable+" where id = "+id.literal()+" for update nowait")
	switch {
	case wire.HasCode(err, erLockNowait, mysql.ER_LOCK_WAIT_TIMEOUT):
		return Undecided, nil
	case err != nil && !wire.HasCode(err, mysql.ER_NO_SUCH_TABLE):
		return Unknown, err
	case len(rows) > 0:
		return Committed, nil
	default:
		return RolledBack, nil
	}
}

func (c *Coordinator) awaitDecision(ctx context.Context, shard *vschema.Shard, id transactionID) Outcome {
	ctx, cancel := context.WithTimeout(ctx, outcomePatience)
	defer cancel()
	for {
		outcome, _ := c.readDecision(ctx, shard, id) // the client is told why the commit failed
		if outcome == Committed || outcome == RolledBack || timer.SleepContext(ctx, outcomePatience/20) != nil {
			return outcome
		}
	}
}

// sweepDecisions deletes the rows of the transactions that are finished on all their shards.
func (c *Coordinator) sweepDecisions(ctx context.Context) {
	topology := c.topology()
	// A cursor per shard gets past the rows that must stay.
	cursors := map[*vschema.Shard]transactionID{}
	for pending := topology.shards(); len(pending) > 0; {
		batches := inParallel(pending, func(shard *vschema.Shard) []wire.Row {
			return c.committedDecisions(ctx, shard, cursors[shard])
		})
		if len(slices.Concat(batches...)) == 0 {
			return
		}
		// Every branch was prepared before its row could be seen, so one that is not listed now is done.
		census := c.takeCensus(ctx, topology)
		var unfinished []*vschema.Shard
		for i, rows := range batches {
			c.deleteSpent(ctx, pending[i], rows, census)
			if len(rows) == sweepBatch {
				cursors[pending[i]] = transactionID(rows[sweepBatch-1][0])
				unfinished = append(unfinished, pending[i])
			}
		}
		pending = unfinished
	}
}

func (c *Coordinator) committedDecisions(ctx context.Context, shard *vschema.Shard, after transactionID) []wire.Row {
	rows, _ := c.query(ctx, shard, fmt.Sprintf( // the table may not exist, and recovery reports a shard that is down
		"select id, prepared_shards from %s where id > %s order by id limit %d", decisionTable, after.literal(), sweepBatch))
	return rows
}

func (c *Coordinator) deleteSpent(ctx context.Context, shard *vschema.Shard, rows []wire.Row, census census) {
	var spent []string
	for _, row := range rows {
		if id := transactionID(row[0]); census.finished(id, parseTags(row[1])) {
			spent = append(spent, id.literal())
		}
	}
	if len(spent) == 0 {
		return
	}
	_, err := c.query(ctx, shard, "delete from "+decisionTable+" where id in ("+strings.Join(spent, ",")+")")
	if err != nil && ctx.Err() == nil {
		c.Log.Warn("cannot delete spent decision rows", "shard", shard.String(), "error", err)
	}
}
