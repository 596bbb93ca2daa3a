// Package sequence generates the ids of tables that lie on several shards.
//
// Each table has a ledger: one row on its first shard, or a Vitess sequence table. A proxy takes
// ids from it by compare-and-swap, and takes spare ones only while it is busy, so light use gets
// exactly the ids that one MySQL would give. Spare ids are never trusted blindly. An explicit id
// raises the ledger's floor, and every statement reads the floor before it uses them. That read
// is shared by concurrent statements and writes nothing to disk.
package sequence

import (
	"cmp"
	"context"
	"math"
	"strings"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Allocator hands out one proxy's ids.
type Allocator struct {
	pools  *backend.Pools
	router func() *routing.Router

	mu       sync.RWMutex
	counters map[routing.Name]*counter
	// seeded holds the tables whose existing ids have been reported to their sequence table.
	seeded map[routing.Name]bool
}

// New returns an allocator. The router resolves the names of sequence tables.
func New(pools *backend.Pools, router func() *routing.Router) *Allocator {
	return &Allocator{pools: pools, router: router, counters: map[routing.Name]*counter{}, seeded: map[routing.Name]bool{}}
}

// Range is some consecutive generated ids: First and those below End.
type Range struct {
	First, End uint64
	epoch      uint64
}

// Next returns n consecutive ids that are unique in the cluster.
func (a *Allocator) Next(ctx context.Context, table *vschema.Table, n uint64) (Range, error) {
	source, err := a.sourceOf(table)
	if err != nil {
		return Range{}, err
	}
	if source != table {
		if err := a.seedSequence(ctx, table); err != nil {
			return Range{}, err
		}
	}
	return a.counter(source).next(ctx, source, n, largestID(table))
}

// Contested reports whether another writer may have used one of the ids since Next returned
// them. Call it once they are stored: whoever comes later then finds their rows.
func (a *Allocator) Contested(ctx context.Context, table *vschema.Table, ids Range) (bool, error) {
	source, err := a.sourceOf(table)
	if err != nil {
		return false, err
	}
	return a.counter(source).contested(ctx, source, ids)
}

// Observe must be called before a write stores explicit ids. No id up to highest is generated afterwards.
func (a *Allocator) Observe(ctx context.Context, table *vschema.Table, highest uint64) error {
	if highest == 0 || highest > largestID(table) { // the shard will refuse it, or clamp it
		return nil
	}
	source, err := a.sourceOf(table)
	if err != nil {
		return err
	}
	return a.counter(source).observe(ctx, source, highest)
}

// NextOfSequence is SELECT NEXT n VALUES FROM sequence.
func (a *Allocator) NextOfSequence(ctx context.Context, sequence *vschema.Table, n uint64) (first uint64, err error) {
	if n == 0 {
		return 0, mysql.NewError(mysql.ER_WRONG_ARGUMENTS, "NEXT n VALUES needs an n of at least 1")
	}
	ids, err := a.counter(sequence).next(ctx, sequence, n, math.MaxInt64-1)
	return ids.First, err
}

// Reset follows DDL that may have changed a table's AUTO_INCREMENT on the shards. Ids start again
// from there if the table is empty. Otherwise they only move up, since some may be on their way.
func (a *Allocator) Reset(ctx context.Context, table *vschema.Table) error {
	if table.AutoIncrement == nil || table.AutoIncrement.Sequence != "" {
		return nil
	}
	empty, err := isEmpty(ctx, a.pools, table)
	if err != nil {
		return err
	}
	if empty {
		return a.counter(table).restart(ctx, table)
	}
	highest, err := highestUsed(ctx, a.pools, table)
	if err != nil {
		return err
	}
	return a.Observe(ctx, table, highest)
}

// sourceOf returns the table whose ledger gives a table its ids.
func (a *Allocator) sourceOf(table *vschema.Table) (*vschema.Table, error) {
	if table.AutoIncrement.Sequence == "" {
		return table, nil
	}
	return a.router().SequenceOf(table)
}

// seedSequence moves a sequence past the rows that a table had before this proxy first wrote to it.
func (a *Allocator) seedSequence(ctx context.Context, table *vschema.Table) error {
	a.mu.RLock()
	seeded := a.seeded[routing.NameOf(table)]
	a.mu.RUnlock()
	if seeded {
		return nil
	}
	highest, err := highestStored(ctx, a.pools, table)
	if err != nil {
		return err
	}
	if err := a.Observe(ctx, table, highest); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seeded[routing.NameOf(table)] = true
	return nil
}

func (a *Allocator) counter(source *vschema.Table) *counter {
	name := routing.NameOf(source)
	a.mu.RLock()
	c := a.counters[name]
	a.mu.RUnlock()
	if c != nil {
		return c
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.counters[name] == nil {
		a.counters[name] = &counter{pools: a.pools, turn: make(chan struct{}, 1)}
	}
	return a.counters[name]
}

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32}

// largestID is the most that the table's id column can hold.
func largestID(table *vschema.Table) uint64 {
	column := table.Schema.Column(table.AutoIncrement.Column)
	if column == nil {
		return math.MaxInt64
	}
	return Largest(column)
}

// Largest is the most that an integer column can hold.
func Largest(column *vschema.Column) uint64 {
	name := column.Type
	if end := strings.IndexAny(name, "( "); end >= 0 {
		name = name[:end]
	}
	bits := cmp.Or(integerBits[name], 64)
	if !column.Unsigned {
		bits--
	}
	return math.MaxUint64 >> (64 - bits)
}
