package pump

import (
	"context"
	"fmt"
	"sync"
	"time"

	"vitess.io/vitess/go/timer"

	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/proxy/workflow/flow"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
)

// Report is the outcome of a comparison.
type Report struct {
	// Compared counts the source's rows, once for each target shard that they concern.
	Compared  int64 `json:"rows_compared"`
	Differing int64 `json:"rows_differing"`
	// Rows holds the first of those that differ.
	Rows []flow.Difference `json:"differences"`
}

// Diff compares the targets with their sources as both were at one position. It copies the sources
// into temporary tables on the targets, where MySQL finds the differences. The owner must be running.
func (p *Pump) Diff(ctx context.Context, timeout time.Duration, listed int) (Report, error) {
	snapshots, err := link.Open(ctx, p.Login, p.Sources)
	if err != nil {
		return Report{}, err
	}
	defer snapshots.Close()
	if err := p.eachFlow(func(l *link.Link, pair int) error { return p.Flows[pair].Expect(l) }); err != nil {
		return Report{}, err
	}
	if err := p.alignSnapshots(ctx, snapshots, timeout); err != nil {
		return Report{}, err
	}
	report := Report{Rows: []flow.Difference{}}
	var mu sync.Mutex
	expectation := func(pair int) string { return p.Flows[pair].Expectation() }
	err = p.transfer(ctx, snapshots, expectation, func(_ *link.Link, rows int64, done bool) error {
		mu.Lock()
		defer mu.Unlock()
		if done {
			report.Compared += rows
		}
		return nil
	})
	if err != nil {
		return Report{}, err
	}
	err = p.eachFlow(func(l *link.Link, pair int) error {
		return p.Flows[pair].Compare(l, p.physical(pair), func(difference flow.Difference) {
			mu.Lock()
			defer mu.Unlock()
			if report.Differing++; len(report.Rows) < listed {
				report.Rows = append(report.Rows, difference)
			}
		})
	})
	return report, err
}

func (p *Pump) eachFlow(work func(l *link.Link, pair int) error) error {
	return p.To.Each(func(l *link.Link) (err error) {
		for pair := 0; pair < len(p.Flows) && err == nil; pair++ {
			if l.Holds(p.Flows[pair].Target) {
				err = work(l, pair)
			}
		}
		return err
	})
}

// alignSnapshots pauses writes until the targets have them all, and starts a snapshot on every shard.
func (p *Pump) alignSnapshots(ctx context.Context, snapshots link.Group, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := p.AwaitCurrent(ctx); err != nil {
		return err
	}
	// Nobody takes over from this process, so MySQL must drop its locks if it freezes.
	if err := p.From.Run("SET wait_timeout = 10"); err != nil {
		return err
	}
	return p.atRest(ctx, func(cut binlog.Cut, patience time.Duration) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := p.await(ctx, cut); err != nil {
			return err
		}
		return append(append(link.Group{}, snapshots...), p.To...).Run(startSnapshot)
	})
}

// AwaitCurrent waits until the owner has applied all that the sources have now. It needs no priming.
func (p *Pump) AwaitCurrent(ctx context.Context) error {
	cut, err := p.From.Cut()
	if err != nil {
		return err
	}
	return p.await(ctx, cut)
}

func (p *Pump) await(ctx context.Context, cut binlog.Cut) error {
	const poll = 10 * time.Millisecond
	return p.To.Each(func(l *link.Link) error {
		for {
			if checkpoint, err := link.Load(l.Conn, p.Workflow.ID); err != nil || checkpoint.Cut.Contains(cut) {
				return err
			}
			if timer.SleepContext(ctx, poll) != nil {
				return fmt.Errorf("%w waiting for the target to catch up", link.ErrBusy)
			}
		}
	})
}
