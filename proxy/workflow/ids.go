package workflow

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/proxy/workflow/flow"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// carryIDs makes the standby generate ids above all that the fenced home has used, deleted rows included.
// Counters only move up, so it does no harm if the switch is undone.
func (o *owner) carryIDs(ctx context.Context, f *flow.Flow, physical string, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second+patience)
	defer cancel()
	counted := slices.ContainsFunc(f.Source.Schema.Columns, func(c *vschema.Column) bool { return c.AutoIncrement })
	auto, resharding := f.Target.AutoIncrement, o.workflow.Kind == topo.Reshard
	// A Reshard leaves a table its sequence.
	if auto == nil && !counted || auto != nil && auto.Sequence != "" && resharding {
		return nil
	}
	raise := func(l *link.Link, table string, last uint64) error {
		if !counted {
			return nil
		}
		return raiseCounter(l, table, last, patience) // The highest counter of any shard is the table's.
	}
	// The ledger lies on the first shard. If that goes and others stay, no fence keeps its ids out of those.
	if first := o.pump.From.Holding(f.Source)[0]; resharding && auto != nil && first.Shard == f.Source.Shards()[0] {
		if err := o.IDs.Retire(ctx, f.Source, func(last uint64) error { return raise(first, o.pump.Fenced(f.Source), last) }); err != nil {
			return err
		}
	}
	last, err := o.lastID(f, counted)
	if err == nil {
		err = raise(o.pump.To.Holding(f.Target)[0], physical, last)
	}
	if err != nil || auto == nil {
		return err
	}
	return o.IDs.Continue(ctx, f.Target, last)
}

func (o *owner) lastID(f *flow.Flow, counted bool) (last uint64, err error) {
	read := (*link.Link).LastID
	if !counted {
		read = func(l *link.Link, table string) (uint64, error) {
			return lastStored(l, table, f.Target.AutoIncrement.Column)
		}
	}
	var mu sync.Mutex
	err = o.pump.From.Holding(f.Source).Each(func(l *link.Link) error {
		own, err := read(l, o.pump.Fenced(f.Source))
		mu.Lock()
		defer mu.Unlock()
		last = max(last, own)
		return err
	})
	return last, err
}

func lastStored(l *link.Link, table, column string) (uint64, error) {
	text, err := l.Value(fmt.Sprintf("SELECT GREATEST(COALESCE(MAX(%s), 0), 0) FROM %s", lexer.QuoteName(column), lexer.QuoteName(table)))
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(text, 10, 64)
}

func raiseCounter(l *link.Link, table string, last uint64, patience time.Duration) error {
	if own, err := l.LastID(table); err != nil || own >= last {
		return err
	}
	return l.Within(patience, fmt.Sprintf("%sALTER TABLE %s AUTO_INCREMENT = %d", binlog.Harmless, lexer.QuoteName(table), last+1))
}
