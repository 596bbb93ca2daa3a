package txn

import (
	"context"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"golang.org/x/sync/errgroup"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	recoveryInterval = time.Second
	recoveryWorkers  = 8
	// abandonedAfter is how long a decider may stay open with no sign of life from its proxy.
	abandonedAfter = 4 * time.Second
)

// recovery finishes the branches that stay prepared. All proxies run it, and since they reach
// the same verdicts they need not take turns.
type recovery struct {
	*Coordinator
	firstSeen map[transactionID]time.Time
	// silent is the last round's, so that a server's silence is logged once.
	silent map[string]error
}

func (r *recovery) round(ctx context.Context) {
	census := r.takeCensus(ctx, r.topology())
	for address, err := range census.silent {
		if r.silent[address] == nil && ctx.Err() == nil {
			r.Log.Warn("cannot recover transactions", "error", err)
		}
	}
	var workers errgroup.Group
	workers.SetLimit(recoveryWorkers)
	seen, lingering := map[transactionID]time.Time{}, int64(0)
	for id, branches := range census.prepared {
		first, again := r.firstSeen[id]
		if !again { // most likely a healthy commit
			seen[id] = time.Now()
			continue
		}
		seen[id] = first
		lingering++
		for _, b := range branches {
			workers.Go(func() error { return r.resolve(ctx, census, b, time.Since(first)) })
		}
	}
	r.lingering.Store(lingering)
	if err := workers.Wait(); err != nil && ctx.Err() == nil {
		r.Log.Warn("a transaction stays in doubt; see yardctl GetUnresolvedTransactions", "error", err)
	}
	r.firstSeen, r.silent = seen, census.silent
}

func (r *recovery) resolve(ctx context.Context, census census, b preparedBranch, age time.Duration) error {
	verdict := r.judge(ctx, census, b)
	switch verdict.outcome {
	case Unknown:
		return verdict.err
	case Undecided:
		if age < abandonedAfter {
			return nil
		}
		return r.killAbandonedDecider(ctx, verdict.decider, b.transaction)
	default:
		r.Log.Info("finishing a prepared transaction", "xid", b.literal(), "outcome", verdict.outcome.String())
		return r.settle(ctx, b.server, b.literal(), verdict.outcome)
	}
}

// settle ends a prepared branch. Someone else may have done so already.
func (c *Coordinator) settle(ctx context.Context, server *vschema.Shard, xid string, outcome Outcome) error {
	verb := "xa rollback "
	if outcome == Committed {
		verb = "xa commit "
	}
	// A branch that changed no row may answer that it was rolled back.
	if _, err := c.query(ctx, server, verb+xid); !wire.HasCode(err, mysql.ER_XAER_NOTA, mysql.ER_XA_RBROLLBACK) {
		return err
	}
	return nil
}

var dirtyReads = ownSettings.With("transaction_isolation", "'READ-UNCOMMITTED'")

// killAbandonedDecider is for a proxy that froze, or whose machine vanished without closing its
// sockets. A live proxy reports a slow commit as a stall.
func (r *recovery) killAbandonedDecider(ctx context.Context, shard *vschema.Shard, id transactionID) error {
	stalls, err := r.readStalls(ctx, shard)
	if err != nil {
		return err
	}
	for _, stall := range stalls {
		if stall.transaction == id {
			return nil
		}
	}
	rows, err := r.queryWith(ctx, shard, dirtyReads, "select connection_id from "+decisionTable+" where id = "+id.literal())
	if err != nil || len(rows) == 0 {
		return err
	}
	// The connection is another client's once the decider has ended.
	if outcome, err := r.readDecision(ctx, shard, id); outcome != Undecided {
		return err
	}
	r.Log.Warn("closing the connection of a proxy that stopped in the middle of a commit", "shard", shard.String())
	if _, err := r.query(ctx, shard, fmt.Sprint("kill ", number(rows[0][0]))); !wire.HasCode(err, mysql.ER_NO_SUCH_THREAD) {
		return err
	}
	return nil
}
