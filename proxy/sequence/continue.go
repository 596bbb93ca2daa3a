package sequence

import (
	"context"
	"fmt"

	"github.com/switchyard-sql/switchyard/vschema"
)

// Continue is for a table that is about to take over from another, whose ids went up to highest.
// The table itself may be out of reach. With no ledger yet, its shards' counters will open one.
func (a *Allocator) Continue(ctx context.Context, table *vschema.Table, highest uint64) error {
	if table.AutoIncrement.Sequence != "" {
		return a.Observe(ctx, table, highest)
	}
	_, err := change(ctx, a.pools, table, fmt.Sprintf(
		"update %s l set l.floor_id = greatest(l.floor_id, %d), l.reserved = greatest(l.reserved, %[2]d) where %s", ledgerTable, highest, rowOf(table)))
	if isMissingTable(err) {
		return nil
	}
	return err
}

// Retire deletes a table's ledger, so that a proxy which has not heard of its successor gets no more
// ids from it. First, preserve must make sure that the next ledger opens above all that this one gave.
func (a *Allocator) Retire(ctx context.Context, table *vschema.Table, preserve func(highest uint64) error) error {
	const highest = "greatest(l.reserved, l.floor_id)"
	row := " from " + ledgerTable + " l where " + rowOf(table)
	for {
		rows, err := a.pools.Query(ctx, table.Shards()[0], nil, "select "+highest+row)
		if isMissingTable(err) || err == nil && len(rows) == 0 {
			return nil
		} else if err != nil {
			return err
		}
		seen := number(rows[0][0])
		if err := preserve(seen); err != nil {
			return err
		}
		if deleted, err := change(ctx, a.pools, table, fmt.Sprintf("delete l%s and %s = %d", row, highest, seen)); err != nil || deleted > 0 {
			return err
		}
	}
}
