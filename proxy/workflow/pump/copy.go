package pump

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/proxy/workflow/flow"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	startSnapshot = "START TRANSACTION WITH CONSISTENT SNAPSHOT"
	// chunkBytes is about how much memory the rows from one source to one target take before they are sent.
	chunkBytes = 1 << 20
	// parallelScans bounds the source shards that are read at once.
	parallelScans = 4
)

// chunk is rows on their way to one target shard.
type chunk struct {
	flow  *flow.Flow
	rows  []wire.Row
	bytes int
}

// Copy empties the targets, fills them from one snapshot of all sources, and saves its position.
func (p *Pump) Copy(ctx context.Context) error {
	snapshots, err := link.Seize(ctx, p.Login, p.Sources, p.Workflow.ID+" snapshot")
	if err != nil {
		return err
	}
	defer snapshots.Close()
	if err := p.To.Each(p.empty); err != nil {
		return err
	}
	var start binlog.Cut
	if err := p.atRest(ctx, func(cut binlog.Cut, _ time.Duration) error {
		start = cut
		return snapshots.Run(startSnapshot)
	}); err != nil {
		return err
	}
	began := time.Now()
	return p.transfer(ctx, snapshots, p.physical, func(l *link.Link, rows int64, done bool) error {
		checkpoint := link.Checkpoint{Copied: rows, Lag: time.Since(began), Rate: float64(rows) / time.Since(began).Seconds()}
		if done {
			checkpoint.Cut = start
		}
		return l.Save(p.Workflow.ID, checkpoint)
	})
}

// AddLateKeys gives the targets the indexes that they were created without.
func (p *Pump) AddLateKeys() error {
	return p.eachFlow(func(l *link.Link, pair int) error {
		return l.AddKeys(p.physical(pair), p.Workflow.Tables[pair].LateKeys)
	})
}

func (p *Pump) empty(l *link.Link) error {
	if err := l.PrepareCheckpoints(); err != nil {
		return err
	}
	if err := l.Forget(p.Workflow.ID); err != nil {
		return err
	}
	for _, table := range p.Followers() {
		if !l.Holds(table) {
			continue
		}
		if err := l.Run("TRUNCATE TABLE " + lexer.QuoteName(table.Name)); err != nil {
			return err
		}
	}
	return nil
}

// progress hears how many rows a target shard has taken.
type progress func(l *link.Link, rows int64, done bool) error

// transfer writes all that the snapshots see into tables on the targets.
func (p *Pump) transfer(ctx context.Context, snapshots link.Group, table func(pair int) string, note progress) error {
	group, ctx := errgroup.WithContext(ctx)
	inboxes := map[*vschema.Shard]chan chunk{}
	for _, l := range p.To {
		inbox := make(chan chunk, 1)
		inboxes[l.Shard] = inbox
		group.Go(func() error {
			return link.Group{l}.Each(func(l *link.Link) error { return p.fill(ctx, l, inbox, table, note) })
		})
	}
	group.Go(func() error {
		scans, ctx := errgroup.WithContext(ctx)
		scans.SetLimit(parallelScans)
		for _, l := range snapshots {
			scans.Go(func() error { return p.scan(ctx, l, inboxes) })
		}
		if err := scans.Wait(); err != nil {
			return err
		}
		for _, inbox := range inboxes {
			close(inbox)
		}
		return nil
	})
	return group.Wait()
}

func (p *Pump) fill(ctx context.Context, l *link.Link, inbox <-chan chunk, table func(int) string, note progress) error {
	writers, err := p.writers(l, table)
	var rows int64
	for noted := time.Now(); err == nil; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case c, more := <-inbox:
			if !more {
				return note(l, rows, true)
			}
			rows += int64(len(c.rows))
			if err = writers[c.flow].Add(c.rows); err == nil && time.Since(noted) > link.Heartbeat/2 {
				noted, err = time.Now(), note(l, rows, false)
			}
		}
	}
	return err
}

func (p *Pump) scan(ctx context.Context, l *link.Link, inboxes map[*vschema.Shard]chan chunk) error {
	for _, f := range p.Flows {
		if !p.feeds(l.Shard, f) {
			continue
		}
		d := dealer{flow: f, inboxes: inboxes, chunks: map[*vschema.Shard]*chunk{}}
		if err := l.Stream(f.Scan(), func(row wire.Row) error { return d.deal(ctx, row.Clone()) }); err != nil {
			return err
		}
		for shard := range d.chunks {
			if err := d.send(ctx, shard); err != nil {
				return err
			}
		}
	}
	return nil
}

// dealer sorts one table's rows into chunks.
type dealer struct {
	flow    *flow.Flow
	inboxes map[*vschema.Shard]chan chunk
	chunks  map[*vschema.Shard]*chunk
}

func (d dealer) deal(ctx context.Context, row wire.Row) error {
	shards, err := d.flow.ShardsFor(row)
	for _, shard := range shards {
		if d.inboxes[shard] == nil {
			if err := outOfReach(d.flow, shard); err != nil {
				return err
			}
			continue
		}
		c := d.chunks[shard]
		if c == nil {
			c = &chunk{flow: d.flow}
			d.chunks[shard] = c
		}
		if c.rows, c.bytes = append(c.rows, row), c.bytes+sizeOf(row); c.bytes >= chunkBytes {
			if err := d.send(ctx, shard); err != nil {
				return err
			}
		}
	}
	return err
}

func (d dealer) send(ctx context.Context, shard *vschema.Shard) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case d.inboxes[shard] <- *d.chunks[shard]:
		delete(d.chunks, shard)
		return nil
	}
}

func sizeOf(row wire.Row) (bytes int) {
	const sliceHeader = 24
	for _, cell := range row {
		bytes += sliceHeader + len(cell)
	}
	return bytes
}
