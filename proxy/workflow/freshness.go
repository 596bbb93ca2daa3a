package workflow

import (
	"context"
	"sync/atomic"
	"time"

	"vitess.io/vitess/go/timer"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/proxy/workflow/course"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	gaugeInterval = 200 * time.Millisecond
	gaugeTimeout  = time.Second
)

// gauge follows how current a workflow's copies are. It notes the time, then the sources' positions,
// and waits until the targets have those. So it compares no two clocks, and costs a write nothing.
type gauge struct {
	asOf atomic.Pointer[time.Time]

	snapshot *topo.Snapshot
	leg      course.Leg
	goal     binlog.Cut
	goalTime time.Time
}

// AsOf returns a time such that the table has every write that was committed before it, or the zero
// time. The table may not be a maintained copy at all.
func (s *Service) AsOf(table *vschema.Table) (asOf time.Time, maintained bool) {
	keeper, maintained := s.Schemas.Router().KeeperOf(table)
	if !maintained || keeper.Stopped {
		return time.Time{}, maintained
	}
	if g, watched := s.gauges.Load(keeper.ID); watched {
		asOf = *g.(*gauge).asOf.Load()
	}
	return asOf, true
}

func (s *Service) watchCopy(ctx context.Context, id string, measured func()) {
	g := &gauge{}
	g.asOf.Store(&time.Time{})
	s.gauges.Store(id, g)
	defer s.gauges.Delete(id)
	for again := true; again; again = timer.SleepContext(ctx, gaugeInterval) == nil {
		if err := s.measure(ctx, id, g); err != nil {
			g.goal = nil // a failover may have lost it; meanwhile the copy ages out of use
		}
		measured()
	}
}

func (s *Service) measure(ctx context.Context, id string, g *gauge) (err error) {
	ctx, cancel := context.WithTimeout(ctx, gaugeTimeout)
	defer cancel()
	if snapshot := s.Schemas.Snapshot(); snapshot != g.snapshot {
		w, _ := snapshot.Workflow(id)
		if g.leg, err = course.LegOf(snapshot, w); err != nil {
			return err
		}
		g.snapshot, g.goal = snapshot, nil
	}
	if g.leg.Workflow.Phase != topo.Running {
		return nil
	}
	if g.goal != nil {
		if err := s.check(ctx, g); err != nil || g.goal != nil {
			return err
		}
	}
	g.goal, g.goalTime = binlog.Cut{}, time.Now()
	for _, shard := range g.leg.Sources {
		if err := s.Pools.Borrow(ctx, shard, nil, func(conn *backend.Conn) (err error) {
			g.goal[shard.Name], err = link.Executed(conn)
			return err
		}); err != nil {
			return err
		}
	}
	return s.check(ctx, g)
}

// check clears the goal if all targets have reached it.
func (s *Service) check(ctx context.Context, g *gauge) error {
	for _, shard := range g.leg.Targets {
		var checkpoint link.Checkpoint
		err := s.Pools.Borrow(ctx, shard, nil, func(conn *backend.Conn) (err error) {
			checkpoint, err = link.Load(conn, g.leg.Workflow.ID)
			return err
		})
		if err != nil || !checkpoint.Cut.Contains(g.goal) {
			return err
		}
	}
	g.asOf.Store(new(g.goalTime))
	g.goal = nil
	return nil
}
