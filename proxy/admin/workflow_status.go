package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/tablelock"
	"github.com/switchyard-sql/switchyard/proxy/workflow"
	"github.com/switchyard-sql/switchyard/proxy/workflow/course"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/proxy/workflow/pump"
	"github.com/switchyard-sql/switchyard/topo"
)

const (
	// DefaultSwitchTimeout is how long a switch or a comparison may try to find its tables at rest.
	DefaultSwitchTimeout = 30 * time.Second
	workflowPoll         = 25 * time.Millisecond
	progressInterval     = time.Second
)

// in finds the workflow. An empty Kind matches any.
func (n WorkflowName) in(snapshot *topo.Snapshot) (topo.Workflow, error) {
	for _, w := range snapshot.Workflows {
		if w.Target != n.Keyspace || w.Name != n.Name {
			continue
		}
		if n.Kind != "" && n.Kind != w.Kind {
			return w, fmt.Errorf("workflow %s belongs to the command %s", w, w.Kind)
		}
		return w, nil
	}
	return topo.Workflow{}, fmt.Errorf("keyspace %s has no workflow %s; GetWorkflows lists them all", n.Keyspace, n.Name)
}

func (a *Admin) workflow(ctx context.Context, name WorkflowName) (*topo.Snapshot, topo.Workflow, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return nil, topo.Workflow{}, err
	}
	w, err := name.in(snapshot)
	return snapshot, w, err
}

// WorkflowStatus tells how far a workflow has come.
func (a *Admin) WorkflowStatus(ctx context.Context, name WorkflowName) (workflow.Status, error) {
	snapshot, w, err := a.workflow(ctx, name)
	if err != nil {
		return workflow.Status{}, err
	}
	return a.status(ctx, snapshot, w), nil
}

// GetWorkflows returns the status of every workflow.
func (a *Admin) GetWorkflows(ctx context.Context) ([]workflow.Status, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return nil, err
	}
	statuses := []workflow.Status{}
	for _, w := range snapshot.Workflows {
		statuses = append(statuses, a.status(ctx, snapshot, w))
	}
	return statuses, nil
}

func (a *Admin) status(ctx context.Context, snapshot *topo.Snapshot, w topo.Workflow) workflow.Status {
	pools := backend.NewPools(a.backend)
	defer pools.Close()
	return workflow.StatusOf(ctx, a.store, pools, snapshot, w)
}

// watch returns once done holds for the workflow, and writes its progress meanwhile.
func (a *Admin) watch(ctx context.Context, name WorkflowName, done func(topo.Workflow) bool) (*topo.Snapshot, topo.Workflow, error) {
	for shown := time.Now(); ; time.Sleep(workflowPoll) {
		snapshot, w, err := a.workflow(ctx, name)
		if err == nil && !w.Active() {
			err = checkRunning(w)
		}
		if err != nil || done(w) {
			return snapshot, w, err
		}
		if time.Since(shown) >= progressInterval {
			a.notef("%s", a.status(ctx, snapshot, w))
			shown = time.Now()
		}
	}
}

func checkRunning(w topo.Workflow) error {
	end := course.Command(w, "cancel")
	if w.Switched() {
		end = course.Command(w, "complete")
	}
	switch {
	case w.Phase == topo.Ending:
		return fmt.Errorf("workflow %s is ending; finish that with %s", w, end)
	case w.Stopped != "":
		return fmt.Errorf("workflow %s has stopped: %s; remove it with %s", w, w.Stopped, end)
	case w.Phase != topo.Running:
		return fmt.Errorf("workflow %s has not caught up yet; wait with %s", w, course.Command(w, "status --wait"))
	}
	return nil
}

// AwaitWorkflow returns once the first copy is done and the target has all that its source has now.
func (a *Admin) AwaitWorkflow(ctx context.Context, name WorkflowName) error {
	for {
		snapshot, w, err := a.watch(ctx, name, func(w topo.Workflow) bool { return w.Phase == topo.Running && w.Switch == nil })
		if err != nil {
			return err
		}
		// Waiting in rounds notices a workflow that stops meanwhile.
		if err := a.awaitCurrent(ctx, snapshot, w, 3*progressInterval); !errors.Is(err, link.ErrBusy) {
			_, late := a.uptake(ctx, snapshot.Revision, Options{})
			return errors.Join(err, late)
		}
		a.notef("%s", a.status(ctx, snapshot, w))
	}
}

func (a *Admin) awaitCurrent(ctx context.Context, snapshot *topo.Snapshot, w topo.Workflow, timeout time.Duration) error {
	p, err := a.pumpOf(ctx, snapshot, w)
	if err != nil {
		return err
	}
	defer p.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return p.AwaitCurrent(ctx)
}

func (a *Admin) pumpOf(ctx context.Context, snapshot *topo.Snapshot, w topo.Workflow) (*pump.Pump, error) {
	leg, err := course.LegOf(snapshot, w)
	if err != nil {
		return nil, err
	}
	return a.openPump(ctx, leg)
}

// VDiff compares a workflow's two sides at one position, and lists so many of the rows that differ.
func (a *Admin) VDiff(ctx context.Context, name WorkflowName, timeout time.Duration, listed int) (pump.Report, error) {
	snapshot, w, err := a.workflow(ctx, name)
	if err == nil {
		err = checkRunning(w)
	}
	if err != nil {
		return pump.Report{}, err
	}
	p, err := a.pumpOf(ctx, snapshot, w)
	if err != nil {
		return pump.Report{}, err
	}
	defer p.Close()
	if err := p.Prime(); err != nil {
		return pump.Report{}, err
	}
	if p.Locks, err = tablelock.Start(ctx, a.store, slog.New(slog.DiscardHandler)); err != nil {
		return pump.Report{}, err
	}
	defer p.Locks.Close()
	return p.Diff(ctx, timeout, listed)
}
