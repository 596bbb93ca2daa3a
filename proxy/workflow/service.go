package workflow

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"vitess.io/vitess/go/timer"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/proxy/sequence"
	"github.com/switchyard-sql/switchyard/proxy/tablelock"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/topo"
)

const (
	// rosterInterval is how often a proxy looks for new workflows, and claimInterval for a free lease.
	rosterInterval = 100 * time.Millisecond
	claimInterval  = 300 * time.Millisecond
)

// Config is the parts of a proxy that workflows use.
type Config struct {
	// Name tells an operator which proxy this is.
	Name    string
	Store   *topo.Store
	Schemas *schema.Tracker
	Login   backend.Config
	Pools   *backend.Pools
	Locks   *tablelock.Manager
	IDs     *sequence.Allocator
	// InDoubt lists the cluster's prepared transactions.
	InDoubt func(context.Context) ([]txn.Doubt, error)
	Log     *slog.Logger
}

// Service is one proxy's part in all workflows.
type Service struct {
	Config
	stop    context.CancelFunc
	running sync.WaitGroup
	// gauges holds a *gauge for each Materialize, by workflow id.
	gauges sync.Map
}

// Start returns once it is known which copies are current. The service must be closed.
func Start(ctx context.Context, config Config) *Service {
	s := &Service{Config: config}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	attended := map[string]context.CancelFunc{}
	s.attend(ctx, attended).Wait()
	s.running.Go(func() {
		for timer.SleepContext(ctx, rosterInterval) == nil {
			s.attend(ctx, attended)
		}
	})
	return s
}

// Close hands this proxy's workflows to the others.
func (s *Service) Close() {
	s.stop()
	s.running.Wait()
}

// attend starts work for new workflows and ends that for those that are over. The result waits for
// the new ones' first measurements.
func (s *Service) attend(ctx context.Context, attended map[string]context.CancelFunc) *sync.WaitGroup {
	snapshot, measured := s.Schemas.Snapshot(), &sync.WaitGroup{}
	for id, stop := range attended {
		if w, found := snapshot.Workflow(id); !found || !w.Active() {
			stop()
			delete(attended, id)
		}
	}
	for _, w := range snapshot.Workflows {
		if attended[w.ID] != nil || !w.Active() {
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		attended[w.ID] = stop
		s.running.Go(func() { s.compete(ctx, w) })
		if w.Kind == topo.Materialize {
			measured.Add(1)
			s.running.Go(func() { s.watchCopy(ctx, w.ID, sync.OnceFunc(measured.Done)) })
		}
	}
	return measured
}

// compete runs a workflow whenever no other proxy does.
func (s *Service) compete(ctx context.Context, w topo.Workflow) {
	log := s.Log.With("workflow", w.String())
	for again := true; again; again = timer.SleepContext(ctx, claimInterval) == nil {
		err := s.Store.Own(ctx, w.ID, s.Name, func(ctx context.Context, tenure *topo.Tenure) {
			(&owner{Config: s.Config, id: w.ID, tenure: tenure, log: log}).serve(ctx)
		})
		if err != nil {
			log.Debug("cannot take the workflow's lease; will keep trying", "error", err)
		}
	}
}
