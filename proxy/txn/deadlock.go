package txn

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	// deadlockInterval is above the tenth of a second that InnoDB must be left alone before it
	// refreshes information_schema.innodb_trx, also when two proxies take turns.
	deadlockInterval = 220 * time.Millisecond
	// slowestLook is the pace that the detector falls back to while the same statements wait.
	slowestLook = 800 * time.Millisecond
)

// detector breaks the deadlocks that no one InnoDB can see. It costs nothing until a
// transaction on several shards stalls. Each proxy rolls back only its own transactions.
type detector struct {
	*Coordinator
	reporter reporter
	lastLook time.Time
	// accused are the last round's victims. Servers are not read at one instant, so it takes
	// two rounds in a row to convict.
	accused []party
}

func newDetector(c *Coordinator) *detector {
	return &detector{Coordinator: c, reporter: reporter{Coordinator: c, proxy: rand.Uint64(), reported: topology{}}}
}

func (d *detector) round(ctx context.Context) {
	stalls := d.localStalls()
	if len(stalls) == 0 {
		d.reporter.report(ctx, nil)
		d.accused = nil
		return
	}
	if !d.due(stalls) {
		return
	}
	d.lastLook = time.Now()
	d.reporter.report(ctx, stalls)
	found := d.findVictims(ctx, stalls)
	for _, victim := range found {
		i := slices.IndexFunc(stalls, func(s stall) bool { return s.party() == victim })
		if i >= 0 && slices.Contains(d.accused, victim) {
			stalls[i].local.interrupt(ctx, victim.since)
		}
	}
	d.accused = found
}

func (d *detector) due(stalls []stall) bool {
	return len(d.accused) > 0 || time.Since(d.lastLook) >= slowestLook ||
		slices.ContainsFunc(stalls, func(s stall) bool { return s.age() < 2*slowestLook })
}

func (d *detector) findVictims(ctx context.Context, stalls []stall) []party {
	var waits []wait
	exact := true
	for _, server := range inParallel(d.topology().servers(), func(shards []*vschema.Shard) serverWaits {
		return d.readWaits(ctx, shards, stalls)
	}) {
		waits, exact = append(waits, server.waits...), exact && !server.guessed
	}
	return victims(waits, exact)
}

// interrupt stops the statement that has been running since the given time, and dooms its
// transaction. The lock keeps the kill from reaching a connection's next user.
func (t *transaction) interrupt(ctx context.Context, since int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.since.UnixNano() != since {
		return
	}
	for _, b := range t.branches {
		if b.holds == 0 || b.tablet != vschema.Primary {
			continue
		}
		t.fail(&failure{err: errDeadlock(), expected: true})
		if _, err := t.coordinator.query(ctx, b.shard, fmt.Sprint("kill query ", b.connID)); err != nil {
			t.coordinator.Log.Warn("cannot stop a deadlock's victim", "shard", b.shard.String(), "error", err)
		}
	}
}
