package txn

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// outcomePatience is how long a client waits for us to find out how its commit ended.
const outcomePatience = 2 * time.Second

// commit ends the transaction, whatever the result.
func (t *transaction) commit(ctx context.Context) error {
	t.mu.Lock()
	t.hold()
	failure := t.failure
	t.mu.Unlock()
	if failure != nil {
		t.abort()
		return failure.err
	}

	err := t.commitBranches(ctx)

	t.mu.Lock()
	defer t.mu.Unlock()
	t.releaseBranches()
	return err
}

func (t *transaction) with(access Access) (branches []*branch) {
	for _, b := range t.branches {
		if b.access == access {
			branches = append(branches, b)
		}
	}
	return branches
}

// commitBranches commits the branches that only read as well, in case one wrote unnoticed.
// Those that hold locks must be alive before the writes commit, and let go only after.
func (t *transaction) commitBranches(ctx context.Context) error {
	if t.effective.ReadOnly {
		conclude(commitAtOnce, t.branches...) // there is nothing to lose
		return nil
	}
	if err := t.checkTopology(); err != nil {
		return t.giveUp(err)
	}
	if len(t.branches) == 1 && t.branches[0].tablet == vschema.Primary {
		return commitOne(t.branches[0], nil)
	}
	writers, lockers, readers := t.with(Write), t.with(Lock), t.with(Read)
	if len(writers) == 0 {
		conclude(commitAtOnce, t.branches...)
		return nil
	}
	if err := advance(ping, lockers...); err != nil {
		return t.giveUp(err)
	}
	var err error
	if len(writers) == 1 {
		err = commitOne(writers[0], readers)
	} else {
		err = t.commitMany(context.WithoutCancel(ctx), writers, readers)
	}
	if err != nil {
		conclude(rollBack, lockers...)
		return err
	}
	conclude(commitAtOnce, lockers...)
	return nil
}

// checkTopology fails if writes or locks lie on a server that is no longer their shard's primary.
// A Reshard waits for such transactions, so it only leaves behind branches that met its fence.
// Those hold nothing, and must not decide the commit.
func (t *transaction) checkTopology() error {
	schema := t.coordinator.VSchema()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, b := range t.branches {
		if b.access < Lock || b.tablet != vschema.Primary {
			continue
		}
		switch now := shardIn(schema, b.shard); {
		case now != nil && sameServer(b.shard, now):
		case !b.reachedTables:
			b.access = Read
		case now == nil:
			return fmt.Errorf("shard %s no longer exists", b.shard)
		default:
			return errNewPrimary(b.shard)
		}
	}
	return nil
}

// shardIn finds a shard in another topology, or returns nil.
func shardIn(schema *vschema.VSchema, shard *vschema.Shard) *vschema.Shard {
	if keyspace := schema.Keyspaces[shard.Keyspace]; keyspace != nil {
		for _, other := range keyspace.Shards {
			if sameShard(other, shard) {
				return other
			}
		}
	}
	return nil
}

func (t *transaction) giveUp(cause error) error {
	conclude(rollBack, t.branches...) // what fails is closed, or left to recovery
	return errRolledBack(cause)
}

func commitOne(writer *branch, readers []*branch) error {
	conclude(commitAtOnce, append(readers, writer)...)
	if writer.err != nil && writer.conn.Broken() {
		return errOutcomeUnknown(writer.err)
	}
	return writer.err
}

// commitMany takes the four steps of the package comment.
func (t *transaction) commitMany(ctx context.Context, writers, readers []*branch) error {
	decider := writers[0]
	if possible := t.possibleDeciders(); !slices.Contains(possible, decider) {
		decider = possible[0]
	}
	others := without(writers, decider)
	if err := t.insertDecision(ctx, decider, others); err != nil {
		return t.giveUp(err)
	}
	if err := advance(prepare, others...); err != nil {
		return t.giveUp(err)
	}
	conclude(commitAtOnce, append(readers, decider)...)
	if decider.err != nil {
		if err := t.learnOutcome(ctx, decider, others); err != nil {
			return err
		}
	}
	conclude(commitPrepared, others...)
	t.retryCommits(ctx, others)
	return nil
}

func without(branches []*branch, unwanted *branch) []*branch {
	return slices.DeleteFunc(slices.Clone(branches), func(b *branch) bool { return b == unwanted })
}

func (t *transaction) insertDecision(ctx context.Context, decider *branch, others []*branch) error {
	insert := func(b *branch) []string { return []string{decisionInsert(t.id, b.connID, tagsOf(others))} }
	if err := advance(insert, decider); !wire.HasCode(err, mysql.ER_NO_SUCH_TABLE) {
		return err
	}
	if err := t.coordinator.createDecisions(ctx, decider.shard); err != nil {
		return err
	}
	return advance(insert, decider)
}

// learnOutcome is for a decider whose COMMIT failed. It returns nil if it committed after all.
func (t *transaction) learnOutcome(ctx context.Context, decider *branch, prepared []*branch) error {
	cause := decider.err
	_ = advance(rollBack, decider) // frees the decision row, if the connection lives
	outcome := t.coordinator.awaitDecision(ctx, decider.shard, t.id)
	switch outcome {
	case Committed:
		return nil
	case RolledBack:
		// A missing row proves nothing once every branch is finished, for then it is swept away.
		err := t.giveUp(cause)
		if slices.ContainsFunc(prepared, func(b *branch) bool { return b.err == nil }) {
			return err
		}
	default:
		for _, b := range prepared {
			b.conn.Sever() // a branch that is still attached to its connection cannot be recovered
		}
	}
	return errOutcomeUnknown(cause)
}

// retryCommits lets the client read its writes at once where only a connection was lost. If
// the shard itself is gone, recovery commits the branch when it returns.
func (t *transaction) retryCommits(ctx context.Context, prepared []*branch) {
	for _, b := range prepared {
		if b.err == nil {
			continue
		}
		if err := t.coordinator.settle(ctx, b.shard, b.xid, Committed); err != nil {
			t.coordinator.Log.Warn("a committed transaction is still prepared on one shard", "shard", b.shard.String(), "error", err)
		}
	}
}
