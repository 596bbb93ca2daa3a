package sequence

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// surveySettings see rows that are not committed yet, and keep the options in SHOW CREATE TABLE.
var surveySettings = (*backend.Settings)(nil).With("transaction_isolation", "'READ-UNCOMMITTED'").With("sql_mode", "''")

// survey runs a query on all of a table's shards, and returns the largest value of any row.
func survey(ctx context.Context, pools *backend.Pools, table *vschema.Table, sql string, value func(wire.Row) uint64) (uint64, error) {
	values := make([]uint64, len(table.Shards()))
	var group errgroup.Group
	for i, shard := range table.Shards() {
		group.Go(func() error {
			rows, err := pools.Query(ctx, shard, surveySettings, sql)
			if err != nil {
				return fmt.Errorf("read the ids of %s on shard %s: %w", table, shard, err)
			}
			if len(rows) > 0 {
				values[i] = value(rows[0])
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Max(values), err
}

func firstCell(row wire.Row) uint64 { return number(row[0]) }

// tableOptions matches the text up to the engine, and the counter if there is one.
var tableOptions = regexp.MustCompile(`(?m)^(\).*?ENGINE=\w+)(?: AUTO_INCREMENT=(\d+))?`)

// highestUsed asks the shards' own AUTO_INCREMENT counters, which also remember deleted rows and
// the table's starting value. SHOW CREATE TABLE gives them uncached, and does not queue behind DDL.
func highestUsed(ctx context.Context, pools *backend.Pools, table *vschema.Table) (uint64, error) {
	if !hasOwnCounter(table) {
		return highestStored(ctx, pools, table)
	}
	return survey(ctx, pools, table, "show create table "+lexer.QuoteName(table.Name), func(row wire.Row) uint64 {
		if match := tableOptions.FindSubmatch(row[1]); match != nil {
			return max(number(match[2]), 1) - 1
		}
		return 0
	})
}

// WithClusterCounter puts the AUTO_INCREMENT of all the table's shards into one shard's SHOW CREATE TABLE.
func (a *Allocator) WithClusterCounter(ctx context.Context, table *vschema.Table, definition []byte) ([]byte, error) {
	match := tableOptions.FindSubmatchIndex(definition)
	if match == nil || table.AutoIncrement == nil || !hasOwnCounter(table) {
		return definition, nil
	}
	highest, err := highestUsed(ctx, a.pools, table)
	if err != nil || highest == 0 {
		return definition, err
	}
	return fmt.Appendf(nil, "%s AUTO_INCREMENT=%d%s", definition[:match[3]], highest+1, definition[match[1]:]), nil
}

func hasOwnCounter(table *vschema.Table) bool {
	column := table.Schema.Column(table.AutoIncrement.Column)
	return column != nil && column.AutoIncrement
}

func highestStored(ctx context.Context, pools *backend.Pools, table *vschema.Table) (uint64, error) {
	sql := "select max(" + lexer.QuoteName(table.AutoIncrement.Column) + ") from " + lexer.QuoteName(table.Name)
	return survey(ctx, pools, table, sql, firstCell)
}

func isEmpty(ctx context.Context, pools *backend.Pools, table *vschema.Table) (bool, error) {
	found, err := survey(ctx, pools, table, "select 1 from "+lexer.QuoteName(table.Name)+" limit 1", firstCell)
	return found == 0, err
}

const (
	// Up to probeBurst statements in a row each look at the shards; after that, one per probeInterval.
	probeBurst    = 50
	probeInterval = 100 * time.Millisecond
	probeTimeout  = 500 * time.Millisecond
	// probePause follows a failure, so that a shard which hangs does not slow the inserts on others.
	probePause = 10 * time.Second
)

// probe looks for ids that were written straight to the shards, as often as is cheap.
type probe struct {
	// paidUntil runs ahead of the clock by probeInterval for each recent look.
	paidUntil time.Time
}

// highest returns 0 if it is too soon to look.
func (p *probe) highest(ctx context.Context, pools *backend.Pools, source *vschema.Table) uint64 {
	const allowance = probeBurst * probeInterval
	ahead := max(time.Until(p.paidUntil), 0)
	if source.Kind == vschema.Sequence || !hasOwnCounter(source) || ahead > allowance {
		return 0
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	highest, err := highestUsed(ctx, pools, source)
	if err != nil {
		ahead = allowance + probePause
	}
	p.paidUntil = time.Now().Add(ahead + probeInterval)
	return highest
}
