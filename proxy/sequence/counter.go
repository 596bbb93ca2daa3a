package sequence

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	// A proxy is busy once it has written the ledger busyAfter times with no pause of restAfter.
	busyAfter = 32
	restAfter = time.Second
	maxSpare  = 20_000
	// ledgerTimeout keeps a hung shard from holding a table's turn for good.
	ledgerTimeout = 10 * time.Second
)

// counter is one proxy's share of a ledger.
type counter struct {
	pools *backend.Pools
	// turn guards all the other fields. Unlike a mutex, it can be given up on.
	turn chan struct{}
	// readsStarted numbers the reads of the ledger, and lastRead is the latest that succeeded.
	readsStarted atomic.Uint64
	lastRead     uint64

	// source is the table as the latest statement knew it, first at sourceAt.
	source   *vschema.Table
	sourceAt time.Time
	// epoch is the ledger that the rest holds for.
	epoch uint64
	// The ids above used and up to end are this proxy's to hand out.
	used, end uint64
	// No other proxy will generate an id up to safe. Its ledger was last seen at readAt.
	safe   uint64
	readAt time.Time
	// explicit is at or above the explicit ids: those of this proxy, and those that the ledger knew of.
	explicit uint64

	// The current streak of work: when it last went on, its writes, and the ids that it consumed.
	activeAt         time.Time
	writes, consumed uint64
	probe            probe
}

func (c *counter) take(ctx context.Context) error {
	select {
	case c.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *counter) leave() { <-c.turn }

func (c *counter) next(ctx context.Context, source *vschema.Table, n, largest uint64) (Range, error) {
	arrived := c.readsStarted.Load()
	if err := c.take(ctx); err != nil {
		return Range{}, err
	}
	defer c.leave()
	c.follow(source)
	// A read that began after this call did has seen every explicit id stored before it.
	if c.lastRead <= arrived || c.end-c.used < n {
		if err := c.secure(ctx, source, n, largest); err != nil {
			return Range{}, err
		}
	}
	if !fits(c.used, n, largest) {
		return Range{}, errExhausted(source)
	}
	ids := Range{First: c.used + 1, End: c.used + 1 + n, epoch: c.epoch}
	c.advanceTo(c.used + n)
	return ids, nil
}

func (c *counter) contested(ctx context.Context, source *vschema.Table, ids Range) (bool, error) {
	arrived := c.readsStarted.Load()
	if err := c.take(ctx); err != nil {
		return false, err
	}
	defer c.leave()
	if c.follow(source); c.lastRead <= arrived {
		ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
		defer cancel()
		if _, err := c.read(ctx, source); err != nil {
			return false, err
		}
	}
	if ids.epoch != c.epoch { // The ids have started again, and must now pass these.
		err := c.raiseFloor(ctx, source, ids.End-1)
		c.advanceTo(ids.End - 1)
		return true, err
	}
	return ids.First <= c.explicit, nil
}

// follow forgets a read for another source, which may have been of the ledger on a shard that a Reshard has retired.
func (c *counter) follow(source *vschema.Table) {
	if source != c.source {
		c.source, c.sourceAt, c.lastRead = source, time.Now(), 0
	}
}

func fits(used, n, largest uint64) bool { return used <= largest && n <= largest-used }

func errExhausted(source *vschema.Table) error {
	return mysql.NewError(mysql.ER_AUTOINC_READ_FAILED, "The generated ids of "+source.String()+" have reached the end of the column's range")
}

// secure makes sure that the n ids above used are this proxy's.
func (c *counter) secure(ctx context.Context, source *vschema.Table, n, largest uint64) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	stored := c.probe.highest(ctx, c.pools, source)
	for {
		old, err := c.read(ctx, source)
		if err != nil {
			return err
		}
		// Up to old.reserved, what lies outside our share is other proxies' doing.
		if stored > old.reserved || stored <= c.end {
			c.skipTo(stored)
		}
		if c.end-c.used >= n {
			return nil
		}
		from := c.continuation(old)
		if !fits(from, n, largest) {
			return errExhausted(source)
		}
		updated := old
		updated.reserved = from + n + min(max(c.spare(), old.cache-min(old.cache, n)), largest-from-n)
		if won, err := c.write(ctx, source, old, updated); won || err != nil {
			if won {
				c.used, c.end = from, updated.reserved
			}
			return err
		}
	}
}

// continuation is the id after which new ones can be reserved. It leaves no gap unless another
// proxy has reserved since we did.
func (c *counter) continuation(l ledger) uint64 {
	if l.reserved == c.end {
		return c.used
	}
	return max(c.used, l.reserved)
}

func (c *counter) observe(ctx context.Context, source *vschema.Table, highest uint64) error {
	if err := c.take(ctx); err != nil {
		return err
	}
	defer c.leave()
	c.follow(source)
	// DDL through any proxy brings a new source, and may restart the ledger a moment later.
	if highest > c.safe || time.Since(c.sourceAt) < restAfter || time.Since(c.readAt) > restAfter {
		if err := c.raiseFloor(ctx, source, highest); err != nil {
			return err
		}
	}
	c.explicit = max(c.explicit, highest)
	c.advanceTo(highest)
	return nil
}

func (c *counter) raiseFloor(ctx context.Context, source *vschema.Table, highest uint64) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	for {
		old, err := c.read(ctx, source)
		if err != nil || highest <= c.safe {
			return err
		}
		updated := old
		updated.floor = max(old.floor, highest, c.used)
		// If all above the floor is ours, explicit ids that keep rising can use up spare ones.
		allOurs := updated.floor >= old.reserved || c.end == old.reserved
		if allOurs {
			updated.reserved = max(old.reserved, updated.floor+min(c.spare(), math.MaxUint64-updated.floor))
		}
		won, err := c.write(ctx, source, old, updated)
		if err != nil {
			return err
		}
		if won {
			c.advanceTo(updated.floor)
			if c.safe = updated.floor; allOurs {
				c.end, c.safe = updated.reserved, updated.reserved
			}
			return nil
		}
	}
}

// read loads the ledger, and gives up the ids that it rules out.
func (c *counter) read(ctx context.Context, source *vschema.Table) (ledger, error) {
	serial := c.readsStarted.Add(1)
	l, err := loadLedger(ctx, c.pools, source)
	if err != nil {
		return ledger{}, err
	}
	if l.epoch != c.epoch {
		c.explicit = 0
	}
	if l.epoch != c.epoch || l.reserved < c.end && c.used < c.end {
		c.epoch, c.used, c.end, c.safe = l.epoch, 0, 0, 0
	}
	if time.Since(c.activeAt) > restAfter {
		c.writes, c.consumed = 0, 0
		if l.reserved != c.end { // so that ids follow the order of time, more or less
			c.used = c.end
		}
	}
	c.skipTo(l.floor)
	c.safe, c.explicit = max(c.safe, l.floor), max(c.explicit, l.floor)
	c.lastRead, c.readAt = serial, time.Now()
	return l, nil
}

func (c *counter) write(ctx context.Context, source *vschema.Table, old, updated ledger) (won bool, err error) {
	c.writes++
	return swapLedger(ctx, c.pools, source, old, updated)
}

// skipTo gives up the ids up to id.
func (c *counter) skipTo(id uint64) {
	c.used = max(c.used, id)
	c.end = max(c.end, c.used)
}

// advanceTo is skipTo for ids that this proxy's clients consume.
func (c *counter) advanceTo(id uint64) {
	if id > c.used {
		c.consumed += min(id-c.used, maxSpare)
		c.activeAt = time.Now()
		c.skipTo(id)
	}
}

// spare is how many ids to take beyond those needed. They are lost if the proxy stops.
func (c *counter) spare() uint64 {
	if c.writes < busyAfter {
		return 0
	}
	return min(c.consumed/4, maxSpare)
}

func (c *counter) restart(ctx context.Context, source *vschema.Table) error {
	if err := c.take(ctx); err != nil {
		return err
	}
	defer c.leave()
	c.source, c.lastRead = nil, 0
	return deleteLedger(ctx, c.pools, source)
}
