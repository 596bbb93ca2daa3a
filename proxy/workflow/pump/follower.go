package pump

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/proxy/workflow/flow"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	// A step gathers transactions for stepTime, or until they take stepBytes.
	stepTime  = 50 * time.Millisecond
	stepBytes = 4 << 20
	// backlog bounds the transactions that wait in memory.
	backlog = 256
)

// Follower applies the sources' changes to the targets, one step at a time.
type Follower struct {
	pump    *Pump
	targets map[*vschema.Shard]*target
	// read holds the transactions that have been handed to the targets.
	read     binlog.Cut
	arrivals chan arrival
	failures chan error
	stop     func()

	// goal is where the sources were at goalTime. All that they had at current has been read.
	goal              binlog.Cut
	goalTime, current time.Time
}

type arrival struct {
	shard *vschema.Shard
	flows map[string][]*flow.Flow
	binlog.Transaction
}

// Follow starts to read the binlogs from the targets' checkpoints. The follower must be closed.
func (p *Pump) Follow(ctx context.Context) (*Follower, error) {
	f := &Follower{
		pump: p, targets: map[*vschema.Shard]*target{}, read: binlog.Cut{}, current: time.Now(),
		arrivals: make(chan arrival, backlog), failures: make(chan error, len(p.Sources)),
	}
	if err := f.openTargets(); err != nil {
		return nil, err
	}
	if err := p.From.Each(f.checkSource); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var streams sync.WaitGroup
	f.stop = func() { cancel(); streams.Wait() }
	for _, l := range p.From {
		ignoresCase, err := l.IgnoresCase()
		if err != nil {
			f.Close()
			return nil, err
		}
		from := f.read[l.Shard.Name].Clone()
		streams.Go(func() { f.failures <- f.stream(ctx, l.Shard, ignoresCase, from) })
	}
	return f, nil
}

// openTargets also finds where to start reading: at the checkpoint that is furthest behind.
func (f *Follower) openTargets() error {
	for _, l := range f.pump.To {
		t, err := f.pump.openTarget(l)
		if err != nil {
			return fmt.Errorf("shard %s: %w", l.Shard, err)
		}
		f.targets[l.Shard] = t
		if lagging := time.Now().Add(-t.saved.Lag); lagging.Before(f.current) {
			f.current = lagging
		}
		for _, source := range f.pump.Sources {
			own := t.saved.Cut[source.Name]
			if earliest, known := f.read[source.Name]; !known || earliest.Contains(own) {
				f.read[source.Name] = own.Clone()
			} else if !own.Contains(earliest) {
				return fmt.Errorf("%w: its shards have followed different histories of %s", ErrHopeless, source)
			}
		}
	}
	return nil
}

// checkSource is for a server that has taken over. It may log less than the last, or never have got its last rows.
func (f *Follower) checkSource(l *link.Link) error {
	for _, t := range f.targets {
		if lost, err := l.Lacks(t.saved.Cut[l.Shard.Name]); err != nil {
			return err
		} else if lost != "" {
			return fmt.Errorf("%w: it has the transactions %s, which the source has lost in a failover", ErrHopeless, lost)
		}
	}
	return l.CheckBinlog()
}

// Close ends the streams.
func (f *Follower) Close() { f.stop() }

func (f *Follower) stream(ctx context.Context, shard *vschema.Shard, ignoresCase bool, from binlog.Position) error {
	p, flows := f.pump, map[string][]*flow.Flow{}
	source := binlog.Source{
		Login: p.Login, Shard: shard, Tables: map[string]*vschema.TableSchema{},
		WholeDatabase: p.Workflow.Kind == topo.Reshard, IgnoresCase: ignoresCase,
	}
	for _, fl := range p.Flows {
		if p.feeds(shard, fl) {
			source.Tables[fl.Source.Name], flows[fl.Source.Name] = fl.Source.Schema, append(flows[fl.Source.Name], fl)
		}
	}
	return source.Stream(ctx, from, func(transaction binlog.Transaction) {
		select {
		case f.arrivals <- arrival{shard, flows, transaction}:
		case <-ctx.Done():
		}
	})
}

// Step applies what arrives within a moment. It reports whether the targets have caught up with
// where the sources were when an earlier step, or this one, began.
func (f *Follower) Step(ctx context.Context) (caughtUp bool, err error) { return f.step(ctx, false) }

// CatchUp returns once the targets have all that the sources have now.
func (f *Follower) CatchUp(ctx context.Context) error {
	f.goal = nil
	for {
		if caughtUp, err := f.step(ctx, true); errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("%w waiting for the target to catch up", link.ErrBusy)
		} else if caughtUp || err != nil {
			return err
		}
	}
}

func (f *Follower) step(ctx context.Context, hurry bool) (caughtUp bool, err error) {
	if f.goal == nil {
		f.goalTime = time.Now()
		if f.goal, err = f.pump.From.Cut(); err != nil {
			return false, err
		}
	}
	if err := f.gather(ctx, hurry); err != nil {
		return false, err
	}
	if caughtUp = f.read.Contains(f.goal); caughtUp {
		f.goal, f.current = nil, f.goalTime
	}
	err = f.pump.To.Each(func(l *link.Link) error { return f.targets[l.Shard].flush(f.read, f.current) })
	for _, t := range f.targets {
		caughtUp = caughtUp && t.stuck.IsZero()
	}
	return caughtUp, err
}

func (f *Follower) gather(ctx context.Context, hurry bool) error {
	timeout := time.After(stepTime)
	for bytes := 0; bytes < stepBytes && ctx.Err() == nil; {
		if hurry && f.read.Contains(f.goal) {
			return nil
		}
		select {
		case <-ctx.Done():
		case <-timeout:
			return nil
		case err := <-f.failures:
			return err
		case a := <-f.arrivals:
			size, err := f.take(a)
			if err != nil {
				return err
			}
			bytes += size
		}
	}
	return ctx.Err()
}

func (f *Follower) take(a arrival) (bytes int, err error) {
	for _, change := range a.Changes {
		bytes += sizeOf(change.Before) + sizeOf(change.After)
		for _, fl := range a.flows[change.Table] {
			if err := errors.Join(f.hand(a, fl, change.Before, (*target).remove), f.hand(a, fl, change.After, (*target).add)); err != nil {
				return 0, err
			}
		}
	}
	position := f.read[a.shard.Name]
	position.Add(a.IDs)
	f.read[a.shard.Name] = position
	return bytes, nil
}

// hand gives one state of a row to the targets that it concerns, unless they have had it.
func (f *Follower) hand(a arrival, fl *flow.Flow, row wire.Row, note func(*target, rowID, wire.Row)) error {
	if row == nil {
		return nil
	}
	shards, err := fl.ShardsFor(row)
	id := rowID{flow: fl, source: a.shard, key: fl.Identity(row)}
	for _, shard := range shards {
		if t := f.targets[shard]; t == nil {
			err = outOfReach(fl, shard)
		} else if !t.saved.Cut[a.shard.Name].Contains(a.IDs) {
			note(t, id, row)
		}
	}
	return err
}
