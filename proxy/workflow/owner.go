package workflow

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/timer"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/proxy/workflow/course"
	"github.com/switchyard-sql/switchyard/proxy/workflow/flow"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/proxy/workflow/pump"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// retryPause is how long an owner shows its trouble before it lets any proxy start over.
const retryPause = time.Second

var errOver = errors.New("the workflow has ended")

// owner runs a workflow during one tenure.
type owner struct {
	Config
	id     string
	tenure *topo.Tenure
	log    *slog.Logger

	// snapshot is the newest topology that the owner knows, and workflow its record there.
	snapshot *topo.Snapshot
	workflow topo.Workflow
	pump     *pump.Pump
}

func (o *owner) serve(ctx context.Context) {
	o.log.Info("running a workflow")
	var err error
	for err == nil {
		err = o.runLeg(ctx)
	}
	if ctx.Err() != nil || errors.Is(err, errOver) {
		return
	}
	if isHopeless(err) && o.stop(ctx, err) == nil {
		o.log.Error("the workflow has stopped", "cause", err)
		return
	}
	o.log.Warn("the workflow will start over from its checkpoints", "error", err)
	if o.tenure.Report(ctx, err) == nil {
		_ = timer.SleepContext(ctx, retryPause) // The owner ends either way.
	}
}

// isHopeless tells what lies in the data or the tables from what may pass, such as a server that is down.
func isHopeless(err error) bool {
	const erCheckViolated = 3819
	return errors.Is(err, binlog.ErrBroken) || errors.Is(err, pump.ErrHopeless) || errors.Is(err, flow.ErrDiverged) || wire.HasCode(err,
		mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_FIELD_ERROR, mysql.ER_DUP_ENTRY, mysql.ER_BAD_NULL_ERROR, mysql.ER_NO_DEFAULT_FOR_FIELD,
		mysql.ER_DATA_TOO_LONG, mysql.ER_WARN_DATA_OUT_OF_RANGE, mysql.ER_DATA_OUT_OF_RANGE, mysql.WARN_DATA_TRUNCATED,
		mysql.ER_TRUNCATED_WRONG_VALUE, mysql.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD, erCheckViolated)
}

// stop takes the copy out of routing for good.
func (o *owner) stop(ctx context.Context, cause error) error {
	return o.update(ctx, func(change *topo.Change, w *topo.Workflow) error {
		if w.Committed() {
			return cause
		}
		w.Stopped, w.Switch = cause.Error(), nil
		course.Withdraw(change, w)
		return nil
	})
}

// runLeg returns nil when the workflow's direction or shards have changed.
func (o *owner) runLeg(ctx context.Context) (err error) {
	if err := o.reload(ctx); err != nil {
		return err
	}
	p := &pump.Pump{Login: o.Login, Locks: o.Locks}
	if p.Leg, err = course.LegOf(o.snapshot, o.workflow); err != nil {
		return err
	}
	o.pump = p
	defer p.Close()
	// The home comes first, so that a dead standby keeps no fence up.
	if p.From, err = o.seize(ctx, p.Sources); err != nil {
		return err
	}
	if o.workflow.Moves() && !o.workflow.Committed() {
		if err := o.unfence(ctx, p.From, p.Homes()); err != nil {
			return err
		}
	}
	if p.To, err = o.seize(ctx, p.Targets); err != nil {
		return err
	}
	if o.workflow.Committed() {
		return o.finishSwitch(ctx)
	}
	if err := o.prime(ctx); err != nil {
		return err
	}
	return o.follow(ctx)
}

// seize checks the lease after it has ended its rivals' links. The package comment says why.
func (o *owner) seize(ctx context.Context, shards []*vschema.Shard) (link.Group, error) {
	group, err := link.Seize(ctx, o.Login, shards, o.id)
	if err != nil {
		return nil, err
	}
	return group, o.reload(ctx)
}

func (o *owner) unfence(ctx context.Context, shards link.Group, tables []*vschema.Table) error {
	return pump.Insist(ctx, func(patience time.Duration) error {
		return shards.Each(func(l *link.Link) error { return l.Rename(patience, o.pump.Unfencing(tables)) })
	})
}

// prime gets the pump ready, and makes the first copy unless that is done.
func (o *owner) prime(ctx context.Context) error {
	p, copying := o.pump, o.workflow.Phase == topo.Copying
	// New tables were made under their fenced names, to stay out of sight until the rules covered them.
	if copying {
		if err := o.unfence(ctx, p.To, p.Followers()); err != nil {
			return err
		}
	}
	if err := p.Prime(); err != nil || !copying {
		return err
	}
	if err := p.Copy(ctx); err != nil {
		return err
	}
	if err := p.Prime(); err != nil { // DDL just before the snapshot is not in the stream.
		return err
	}
	return o.update(ctx, func(_ *topo.Change, w *topo.Workflow) error {
		w.Phase = topo.CatchingUp
		return nil
	})
}

func (o *owner) follow(ctx context.Context) error {
	if o.workflow.Phase == topo.CatchingUp {
		if err := o.pump.AddLateKeys(); err != nil {
			return err
		}
	}
	follower, err := o.pump.Follow(ctx)
	if err != nil {
		return err
	}
	defer follower.Close()
	for checked := (*topo.Snapshot)(nil); ; {
		caughtUp, err := follower.Step(ctx)
		if err == nil {
			err = o.adopt(o.Schemas.Snapshot())
		}
		switch {
		case err != nil:
		case checked != o.snapshot && o.shardsChanged(o.snapshot):
			return nil
		case caughtUp && o.workflow.Phase == topo.CatchingUp:
			err = o.update(ctx, announce)
		case o.workflow.Switch != nil:
			if switched, err := o.switchOver(ctx, follower); switched || err != nil {
				return err
			}
		default:
			checked = o.snapshot
		}
		if err != nil {
			return err
		}
	}
}

func announce(change *topo.Change, w *topo.Workflow) error {
	change.TouchSchema(w.Target)
	if w.Phase = topo.Running; w.AddToRule {
		course.Publish(change, w)
	}
	return nil
}

// shardsChanged notices a failover.
func (o *owner) shardsChanged(snapshot *topo.Snapshot) bool {
	leg, err := course.LegOf(snapshot, o.workflow)
	return err != nil || !reflect.DeepEqual(leg.Sources, o.pump.Sources) || !reflect.DeepEqual(leg.Targets, o.pump.Targets)
}

func (o *owner) reload(ctx context.Context) error {
	snapshot, err := o.tenure.Load(ctx)
	if err != nil {
		return err
	}
	return o.adopt(snapshot)
}

// adopt takes a topology unless it knows a newer one.
func (o *owner) adopt(snapshot *topo.Snapshot) error {
	if o.snapshot != nil && snapshot.Revision <= o.snapshot.Revision {
		return nil
	}
	w, found := snapshot.Workflow(o.id)
	if !found || !w.Active() {
		return errOver
	}
	o.snapshot, o.workflow = snapshot, w
	return nil
}

// update changes the workflow's record, and the rest of the topology with it.
func (o *owner) update(ctx context.Context, edit func(*topo.Change, *topo.Workflow) error) error {
	_, err := o.tenure.Update(ctx, func(change *topo.Change) error {
		w, found := change.Base.Workflow(o.id)
		if !found || !w.Active() {
			return errOver
		}
		err := edit(change, &w)
		change.SetWorkflow(w)
		return err
	})
	if err != nil {
		return err
	}
	if err := o.reload(ctx); !errors.Is(err, errOver) {
		return err
	}
	return nil
}
