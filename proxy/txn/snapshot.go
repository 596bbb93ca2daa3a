package txn

import (
	"context"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// takeSnapshots is WITH CONSISTENT SNAPSHOT: each shard in reach takes its own now, rather than
// at its first read. One that cannot be reached does not fail a transaction that may never need it.
func (c *Client) takeSnapshots(ctx context.Context) error {
	t := c.current
	if isolation := t.effective.Isolation; isolation != "" && isolation != "REPEATABLE-READ" {
		return nil // MySQL ignores it too
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.since, t.begin = time.Now(), "start transaction with consistent snapshot"
	for _, want := range c.owner.Reach() {
		_, _ = c.branch(ctx, t, want)
	}
	_ = advance(readSomething, t.branches...) // each is looked at below
	for _, b := range t.branches {
		if wire.HasCode(b.err, mysql.ER_NO_SUCH_TABLE) {
			if b.err = c.coordinator.createDecisions(ctx, b.shard); b.err == nil {
				_ = advance(readSomething, b)
			}
		}
		if b.err != nil {
			t.fail(&failure{err: b.err, expected: true})
			return b.err
		}
	}
	return nil
}

// readSomething makes an XA branch take its snapshot, for which XA START has no option.
func readSomething(b *branch) []string {
	if b.xid == "" {
		return ping(b)
	}
	return []string{"select 1 from " + decisionTable + " where id = " + transactionID{}.literal()}
}
