package workflow

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/workflow/course"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/topo"
)

const statusTimeout = 5 * time.Second

// Status is how far a workflow has come.
type Status struct {
	Workflow string            `json:"workflow"`
	Kind     topo.WorkflowKind `json:"kind"`
	Source   string            `json:"source_keyspace"`
	Target   string            `json:"target_keyspace"`
	Tables   []string          `json:"tables"`
	// State is a phase, Switching or Stopped.
	State string `json:"state"`
	// Traffic says which side serves a move's reads and writes.
	Traffic string `json:"traffic,omitempty"`
	Owner   string `json:"owner"`
	// Error is why it has stopped, or what it is trying to get past.
	Error string `json:"error,omitempty"`

	RowsCopied    int64 `json:"rows_copied"`
	RowsEstimated int64 `json:"rows_estimated"`
	Changes       int64 `json:"changes_applied"`
	// Rate counts rows during the copy, and changes after it.
	Rate        float64 `json:"per_second"`
	LagSeconds  float64 `json:"lag_seconds"`
	SecondsLeft float64 `json:"seconds_left"`
}

// StatusOf asks etcd and the target shards. What does not answer shows in the Error.
func StatusOf(ctx context.Context, store *topo.Store, pools *backend.Pools, snapshot *topo.Snapshot, w topo.Workflow) Status {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	s := Status{
		Workflow: w.Name, Kind: w.Kind, Source: w.Source, Target: w.Target,
		State: stateOf(w), Traffic: trafficOf(w), RowsEstimated: w.Rows,
	}
	for _, table := range w.Tables {
		s.Tables = append(s.Tables, table.Target)
	}
	owner, err := store.Owner(ctx, w.ID)
	if err == nil {
		err = s.addCheckpoints(ctx, pools, snapshot, w)
	}
	if s.Owner, s.Error = owner.Name, cmp.Or(w.Stopped, owner.Trouble); s.Error == "" && err != nil {
		s.Error = err.Error()
	}
	if w.Phase == topo.Copying && s.Rate > 0 {
		s.SecondsLeft = float64(max(0, s.RowsEstimated-s.RowsCopied)) / s.Rate
	}
	return s
}

// Statuses lists all workflows.
func (s *Service) Statuses(ctx context.Context) (statuses []Status) {
	snapshot := s.Schemas.Snapshot()
	for _, w := range snapshot.Workflows {
		statuses = append(statuses, StatusOf(ctx, s.Store, s.Pools, snapshot, w))
	}
	return statuses
}

func (s *Status) addCheckpoints(ctx context.Context, pools *backend.Pools, snapshot *topo.Snapshot, w topo.Workflow) error {
	leg, err := course.LegOf(snapshot, w)
	for i := 0; i < len(leg.Targets) && err == nil; i++ {
		err = pools.Borrow(ctx, leg.Targets[i], nil, func(conn *backend.Conn) error {
			checkpoint, err := link.Load(conn, w.ID)
			s.RowsCopied, s.Changes, s.Rate = s.RowsCopied+checkpoint.Copied, s.Changes+checkpoint.Applied, s.Rate+checkpoint.Rate
			s.LagSeconds = max(s.LagSeconds, checkpoint.Lag.Seconds())
			return err
		})
	}
	return err
}

func stateOf(w topo.Workflow) string {
	switch {
	case w.Stopped != "" && w.Phase != topo.Ending:
		return "Stopped"
	case w.Switch != nil:
		return "Switching"
	}
	return string(w.Phase)
}

func trafficOf(w topo.Workflow) string {
	switch {
	case !w.Moves():
		return ""
	case w.Switched():
		return "reads and writes on the target"
	case w.ReadsSwitched:
		return "replica reads on the target, all else on the source"
	}
	return "reads and writes on the source"
}

// String is one line about the progress.
func (s Status) String() string {
	parts := []string{fmt.Sprintf("%d changes applied, %.0f a second, lag %.1f s", s.Changes, s.Rate, s.LagSeconds)}
	if s.State == string(topo.Copying) {
		parts[0] = fmt.Sprintf("%d of about %d rows, %.0f a second, %s left",
			s.RowsCopied, max(s.RowsCopied, s.RowsEstimated), s.Rate, time.Duration(s.SecondsLeft)*time.Second)
	}
	if s.Traffic != "" {
		parts = append(parts, s.Traffic)
	}
	if s.Error != "" {
		parts = append(parts, s.Error)
	} else if s.Owner == "" {
		parts = append(parts, "no proxy runs it yet")
	}
	return s.State + ": " + strings.Join(parts, "; ")
}
