package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/workflow/course"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/proxy/workflow/pump"
	"github.com/switchyard-sql/switchyard/topo"
)

// ownerGrace is how much longer than its timeout a switch gets, for one owner to take over from another.
const ownerGrace = 15 * time.Second

// errUnchanged ends an edit that has nothing to store.
var errUnchanged = errors.New("unchanged")

// editWorkflow changes a workflow's record, and the rest of the topology with it.
func (a *Admin) editWorkflow(ctx context.Context, name WorkflowName, edit func(*topo.Change, *topo.Workflow) error) (revision int64, err error) {
	revision, err = a.store.Update(ctx, func(change *topo.Change) error {
		w, err := name.in(change.Base)
		if err != nil {
			return err
		}
		err = edit(change, &w)
		change.SetWorkflow(w)
		return err
	})
	if errors.Is(err, errUnchanged) {
		return 0, nil
	}
	return revision, err
}

// SwitchReads sends replica and rdonly reads to the target ahead of the writes, or takes them back.
func (a *Admin) SwitchReads(ctx context.Context, name WorkflowName, toTarget bool, timeout time.Duration) error {
	snapshot, w, err := a.workflow(ctx, name)
	if err == nil && toTarget && checkRunning(w) == nil {
		err = a.awaitCurrent(ctx, snapshot, w, timeout)
	}
	if err != nil {
		return err
	}
	revision, err := a.editWorkflow(ctx, name, func(change *topo.Change, w *topo.Workflow) error {
		if w.Kind != topo.MoveTables || w.Switches > 0 || w.Switch != nil {
			return errors.New("reads can go ahead only before a MoveTables first switches its writes; leave out --tablet-types")
		}
		course.SwitchReads(change, w, toTarget)
		return checkRunning(*w)
	})
	if err != nil {
		return err
	}
	return a.await(ctx, revision, Options{})
}

// SwitchTraffic has the workflow's owner make one side the home, and waits for the outcome. If a
// switch is under way already, it waits for that one.
func (a *Admin) SwitchTraffic(ctx context.Context, name WorkflowName, toTarget bool, timeout time.Duration) error {
	_, err := a.editWorkflow(ctx, name, func(change *topo.Change, w *topo.Workflow) error {
		switch {
		case w.Switch == nil && w.Switched() != toTarget:
			w.Switch, w.Undone = &topo.Switch{Timeout: timeout}, ""
			return checkRunning(*w)
		case w.Switch == nil && w.ReadsSwitched:
			course.SwitchReads(change, w, false)
			return nil
		}
		return errUnchanged
	})
	if err != nil {
		return err
	}
	deadline := time.Now().Add(timeout + ownerGrace)
	snapshot, w, err := a.watch(ctx, name, func(w topo.Workflow) bool { return w.Switch == nil || time.Now().After(deadline) })
	switch {
	case err != nil:
		return err
	case w.Switch != nil:
		return a.withdrawSwitch(ctx, name)
	case w.Switched() != toTarget && w.Undone == "":
		return errors.New("a switch in the other direction was under way and has finished; run the command again")
	case w.Switched() != toTarget:
		return fmt.Errorf("the switch was undone, and traffic is where it was: %s", w.Undone)
	}
	if _, err := a.uptake(ctx, snapshot.Revision, Options{}); err != nil {
		a.notef("Warning: %v. The fence keeps them off the old home.", err)
	}
	return nil
}

func (a *Admin) withdrawSwitch(ctx context.Context, name WorkflowName) error {
	_, err := a.editWorkflow(ctx, name, func(_ *topo.Change, w *topo.Workflow) error {
		if w.Switch == nil || w.Committed() {
			return errors.New("the switch is decided, and a proxy will finish it; run the command again to wait for that")
		}
		w.Switch, w.Undone = nil, "no proxy carried it out in time"
		return nil
	})
	if err != nil {
		return err
	}
	return errors.New("no proxy carried out the switch in time, so traffic stays where it was; see whether a proxy runs and reaches the shards")
}

// EndWorkflow completes a move that has switched, or cancels a workflow that has not. With drop, it
// drops the tables that are not the home. It can be run again if it is cut short.
func (a *Admin) EndWorkflow(ctx context.Context, name WorkflowName, complete, drop bool) error {
	revision, err := a.editWorkflow(ctx, name, func(change *topo.Change, w *topo.Workflow) error {
		switch {
		case w.Committed():
			return fmt.Errorf("a switch is under way; wait with %s", course.Command(*w, "status --wait"))
		case complete && !w.Switched():
			return fmt.Errorf("the source still takes the writes; first run %s", course.Command(*w, "switchtraffic"))
		case !complete && w.Switched():
			return fmt.Errorf("the target takes the writes; first run %s, or complete the workflow", course.Command(*w, "reversetraffic"))
		}
		w.Phase, w.Switch = topo.Ending, nil
		course.Withdraw(change, w)
		return nil
	})
	if err != nil {
		return err
	}
	if _, err := a.uptake(ctx, revision, Options{}); err != nil {
		a.notef("Warning: %v", err)
	}
	snapshot, w, err := a.workflow(ctx, name)
	if err != nil {
		return err
	}
	if leg, err := course.LegOf(snapshot, w); err != nil {
		a.notef("Warning: the shards are left as they are, since the topology no longer fits the workflow: %v", err)
	} else if err := a.clearShards(ctx, leg, drop); err != nil {
		return fmt.Errorf("%w; run the command again", err)
	}
	revision, err = a.store.Update(ctx, func(change *topo.Change) error {
		course.End(change, w)
		return nil
	})
	if err != nil {
		return err
	}
	return a.await(ctx, revision, Options{})
}

// clearShards takes the shards from the workflow's last owner, which may have left a fence on the home.
func (a *Admin) clearShards(ctx context.Context, leg course.Leg, drop bool) (err error) {
	p, w := &pump.Pump{Leg: leg}, leg.Workflow
	defer p.Close()
	if p.From, err = link.Seize(ctx, a.backend, leg.Sources, w.ID); err != nil {
		return err
	}
	if err := p.From.Each(func(l *link.Link) error { return l.Rename(pump.MostPatience, leg.Unfencing(leg.Homes())) }); err != nil {
		return err
	}
	if p.To, err = link.Seize(ctx, a.backend, leg.Targets, w.ID); err != nil {
		return err
	}
	if err := slices.Concat(p.From, p.To).Each(func(l *link.Link) error { return l.Forget(w.ID) }); err != nil {
		return err
	}
	if drop {
		return dropFollowers(p, w.Switches == 0)
	}
	for _, pair := range leg.Pairs {
		a.notef("Kept %s on its shards as %s.", pair.Target, leg.Physical(pair))
	}
	return nil
}
