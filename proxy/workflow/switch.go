package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/workflow/course"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/proxy/workflow/pump"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

var (
	errWithdrawn = errors.New("the request was withdrawn")
	// errUnsettled leaves it to the next owner to finish or undo a switch.
	errUnsettled = errors.New("the switch was interrupted")
)

// switchOver serves a request for a switch. It reports whether the home has changed.
func (o *owner) switchOver(ctx context.Context, follower *pump.Follower) (switched bool, err error) {
	err = o.insist(ctx, follower)
	if err == nil || errors.Is(err, errUnsettled) {
		return err == nil, err
	}
	o.log.Warn("the switch was undone", "cause", err)
	recorded := o.update(ctx, func(_ *topo.Change, w *topo.Workflow) error {
		w.Switch, w.Undone = nil, err.Error()
		return nil
	})
	if errors.Is(err, link.ErrBusy) || errors.Is(err, errWithdrawn) {
		return false, recorded
	}
	return false, err
}

// insist makes attempts until the request's time is up.
func (o *owner) insist(ctx context.Context, follower *pump.Follower) error {
	if err := cmp.Or(o.pump.CheckLeftovers(), o.pump.From.Each((*link.Link).PrepareCheckpoints)); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, o.workflow.Switch.Timeout)
	defer cancel()
	var obstacle error
	return pump.Insist(limited, func(patience time.Duration) error {
		if err := follower.CatchUp(limited); errors.Is(err, link.ErrBusy) {
			return cmp.Or(obstacle, err) // an obstacle says more than that time is up
		} else if err != nil {
			return err
		}
		obstacle = o.attempt(ctx, follower, patience)
		return obstacle
	})
}

// attempt takes the steps of the package comment. Unless it succeeds or is unsettled, no fence is left.
func (o *owner) attempt(ctx context.Context, follower *pump.Follower, patience time.Duration) error {
	began := time.Now()
	release, err := o.pump.Hold(ctx, o.tablesToDrain(), true, patience)
	if err != nil {
		return err
	}
	defer release()
	if err := o.handOver(ctx, follower, patience); err != nil {
		return o.undo(ctx, err)
	}
	if err := o.update(ctx, o.commit); errors.Is(err, errWithdrawn) || errors.Is(err, errOver) {
		return o.undo(ctx, err)
	} else if err != nil {
		return unsettled(err)
	}
	if err := o.finishSwitch(ctx); err != nil {
		return unsettled(err)
	}
	// A proxy that is late meets the fence, which costs it more than this wait.
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, _ = o.Store.Await(waiting, o.snapshot.Revision)
	o.log.Info("switched", "pause", time.Since(began))
	return nil
}

// tablesToDrain adds the standby's neighbours to the home. A transaction that has read one of them has
// a snapshot in which the standby still lags.
func (o *owner) tablesToDrain() []*vschema.Table {
	tables := o.pump.Homes()
	if keyspace := o.Schemas.Router().VSchema.Keyspaces[o.pump.Targets[0].Keyspace]; keyspace != nil {
		tables = slices.AppendSeq(tables, maps.Values(keyspace.Tables))
	}
	return tables
}

// unsettled hides the cause from callers, who must not take it for one to try again after, or to stop for.
func unsettled(cause error) error { return fmt.Errorf("%w: %s", errUnsettled, cause.Error()) }

func (o *owner) commit(change *topo.Change, w *topo.Workflow) error {
	if w.Switch == nil {
		return errWithdrawn
	}
	// After a failover, the fence stands on a server that no longer takes the writes.
	if o.shardsChanged(change.Base) {
		return fmt.Errorf("%w, since a shard's servers have changed; run the command again", errWithdrawn)
	}
	w.Switch = &topo.Switch{Committed: true}
	return nil
}

func (o *owner) undo(ctx context.Context, cause error) error {
	if err := o.unfence(ctx, o.pump.From, o.pump.Homes()); err != nil {
		return unsettled(errors.Join(cause, err))
	}
	return cause
}

// handOver fences the home and gets both sides ready for the opposite direction.
func (o *owner) handOver(ctx context.Context, follower *pump.Follower, patience time.Duration) error {
	p := o.pump
	// A standby that hangs must not keep the fence up.
	defer time.AfterFunc(3*pump.MostPatience, p.To.Interrupt).Stop()
	if err := p.From.Each(func(l *link.Link) error { return l.Rename(patience, p.Fencing(p.Homes())) }); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := follower.CatchUp(limited); err != nil {
		return err
	}
	if err := o.awaitDecisions(ctx, patience); err != nil {
		return err
	}
	for i, pair := range p.Pairs {
		if err := o.carryIDs(ctx, p.Flows[i], p.Physical(pair), patience); err != nil {
			return fmt.Errorf("continue the ids of %s: %w", pair.Source, err)
		}
	}
	back, err := p.To.Cut()
	if err != nil {
		return err
	}
	return p.From.Each(func(l *link.Link) error { return l.Save(o.id, link.Checkpoint{Cut: back}) })
}

// awaitDecisions keeps a Reshard from taking away a shard that holds the outcome of a transaction
// which is still prepared elsewhere.
func (o *owner) awaitDecisions(ctx context.Context, patience time.Duration) error {
	if o.workflow.Kind != topo.Reshard {
		return nil
	}
	deadline := time.Now().Add(patience)
	open, err := o.InDoubt(ctx)
	for len(open) > 0 && err == nil {
		if time.Now().After(deadline) {
			return fmt.Errorf("%w waiting for transaction %s, which GetUnresolvedTransactions lists", link.ErrBusy, open[0].Transaction)
		}
		var now []txn.Doubt
		now, err = o.InDoubt(ctx)
		open = slices.DeleteFunc(open, func(old txn.Doubt) bool {
			return !slices.ContainsFunc(now, func(doubt txn.Doubt) bool { return doubt.XID == old.XID })
		})
	}
	return err
}

// finishSwitch takes the steps after the commit.
func (o *owner) finishSwitch(ctx context.Context) error {
	if err := o.unfence(ctx, o.pump.To, o.pump.Followers()); err != nil {
		return err
	}
	return o.update(ctx, func(change *topo.Change, w *topo.Workflow) error {
		course.Flip(change, w)
		return nil
	})
}
