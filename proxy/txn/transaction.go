package txn

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/vschema"
)

// transaction belongs to its client's goroutine. The coordinator looks at it under mu, and may
// use its connections while nothing holds them.
type transaction struct {
	coordinator *Coordinator
	id          transactionID
	// effective is fixed when it opens: shards that join later ignore a SET SESSION in between.
	effective Characteristics
	// begin is the statement that opens a plain branch.
	begin string
	// Under autocommit=0 a savepoint opens a transaction that is neither of these.
	explicit, begunOnShards bool
	// savepoints are in the order in which they were set.
	savepoints []savepoint
	lastSerial uint64

	mu       sync.Mutex
	branches []*branch
	holds    int
	// since is when holds last left or reached zero.
	since   time.Time
	failure *failure
}

// failure is why a transaction cannot go on.
type failure struct {
	err error
	// expected says that one MySQL ends a transaction with this error too, so clients know
	// that it is over. After any other, statements fail until the client ends the transaction:
	// the rest of it must not run under autocommit.
	expected bool
	// by is the branch on which a stored routine ran COMMIT or ROLLBACK.
	by *branch
}

func (t *transaction) find(shard *vschema.Shard, tablet vschema.TabletType) *branch {
	for _, b := range t.branches {
		if b.tablet == tablet && sameShard(b.shard, shard) {
			return b
		}
	}
	return nil
}

// join adds a branch. What opens it goes out in the same write as its first statement.
func (t *transaction) join(b *branch, session Characteristics) {
	if len(t.branches) == 0 {
		t.coordinator.register(t)
	}
	if t.effective != session {
		b.conn.Defer("set transaction " + t.effective.sql())
	}
	earlier := t.possibleDeciders()
	if t.effective.ReadOnly || b.tablet != vschema.Primary || len(earlier) == 0 {
		b.conn.Defer(t.begin)
	} else {
		t.startXA(b, earlier)
	}
	t.branches, t.begunOnShards = append(t.branches, b), true
}

func (t *transaction) startXA(b *branch, earlier []*branch) {
	b.xid = xid{cluster: t.coordinator.cluster, transaction: t.id, shard: shardTag(b.shard), deciders: tagsOf(earlier)}.literal()
	b.conn.Defer("xa start " + b.xid)
}

// possibleDeciders are the branches that a later one names in its xid.
func (t *transaction) possibleDeciders() (branches []*branch) {
	for _, b := range t.branches {
		if b.tablet == vschema.Primary && len(branches) < maxDeciders {
			branches = append(branches, b)
		}
	}
	return branches
}

func tagsOf(branches []*branch) []tag {
	tags := make([]tag, len(branches))
	for i, b := range branches {
		tags[i] = shardTag(b.shard)
	}
	return tags
}

// lend hands a branch to a statement.
func (t *transaction) lend(b *branch, access Access) {
	if access == Read && t.effective.Isolation == "SERIALIZABLE" {
		access = Lock
	}
	if access >= Lock {
		t.catchUpSavepoints(b)
	}
	b.access = max(b.access, access)
	b.holds++
	t.hold()
}

// takeBack reports whether the connection is one of the transaction's.
func (t *transaction) takeBack(conn *backend.Conn) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.branches, func(b *branch) bool { return b.conn == conn })
	if i < 0 {
		return false
	}
	b := t.branches[i]
	if b.holds == 1 {
		t.mu.Unlock() // the statement may yet be in a deadlock, which the detector must see
		found := b.examine()
		t.mu.Lock()
		t.fail(found)
	}
	b.holds--
	t.unhold()
	return true
}

func (t *transaction) hold() {
	if t.holds++; t.holds == 1 {
		t.since = time.Now()
	}
}

func (t *transaction) unhold() {
	if t.holds--; t.holds == 0 {
		t.since = time.Now()
	}
}

// fail keeps the first failure.
func (t *transaction) fail(f *failure) {
	if t.failure == nil {
		t.failure = f
	}
}

func (t *transaction) failed() *failure {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failure
}

// abort rolls back all branches.
func (t *transaction) abort() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.abortLocked()
}

func (t *transaction) abortLocked() {
	for _, b := range t.branches {
		_ = b.conn.Abandon() // a broken connection shows below
	}
	conclude(rollBack, t.branches...) // a branch that fails is closed, which rolls it back too
	t.releaseBranches()
}

func (t *transaction) releaseBranches() {
	if len(t.branches) > 0 {
		t.coordinator.unregister(t)
	}
	for _, b := range t.branches {
		if b.err != nil {
			b.conn.Sever()
		}
		if !b.pinned {
			b.conn.Release()
		}
	}
	t.branches, t.holds = nil, 0
}

func (t *transaction) idleFor(limit time.Duration) bool {
	return limit > 0 && t.holds == 0 && len(t.branches) > 0 && time.Since(t.since) > limit
}

func (t *transaction) endIfIdle(limit time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.idleFor(limit) {
		t.fail(&failure{err: errRolledBack(fmt.Errorf("it was idle for more than %s (limits.idle_transaction)", limit))})
		t.abortLocked()
	}
}
