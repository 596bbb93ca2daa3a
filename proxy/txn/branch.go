package txn

import (
	"cmp"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// branch is a transaction's part on one shard.
type branch struct {
	shard  *vschema.Shard
	tablet vschema.TabletType
	conn   *backend.Conn
	connID uint32
	// pinned says that the connection outlives the transaction.
	pinned bool
	// xid is empty for a plain transaction.
	xid string
	// access is the strongest so far.
	access Access
	holds  int
	// reachedTables is false while every statement has failed for a missing table, as at a workflow's fence.
	reachedTables bool
	// marks has, for each savepoint set on the shard, the serial of the client's latest at the time.
	marks []uint64
	// err is the outcome of the last step.
	err error
	// concluded says that its last step has been sent.
	concluded bool
}

func sameShard(a, b *vschema.Shard) bool {
	return a == b || a.Name == b.Name && a.Keyspace == b.Keyspace
}

func sameServer(a, b *vschema.Shard) bool {
	return a.Primary == b.Primary && a.Database == b.Database
}

// A step gives the statements that take a branch one stage further.
type step func(*branch) []string

func ping(*branch) []string { return []string{"do 0"} }

func prepare(b *branch) []string { return []string{"xa end " + b.xid, "xa prepare " + b.xid} }

func commitPrepared(b *branch) []string { return []string{"xa commit " + b.xid} }

// commitAtOnce spells out its options, which the client's completion_type would otherwise set.
func commitAtOnce(b *branch) []string {
	if b.xid == "" {
		return []string{"commit and no chain no release"}
	}
	return []string{"xa end " + b.xid, "xa commit " + b.xid + " one phase"}
}

// rollBack suits a branch in any state: XA END may fail, and XA ROLLBACK still works.
func rollBack(b *branch) []string {
	if b.xid == "" {
		return []string{"rollback and no chain no release"}
	}
	return []string{"xa end " + b.xid, "xa rollback " + b.xid}
}

// advance sends a step to all the branches before it reads any reply. A branch's outcome is
// that of its last statement. The result is the first failure.
func advance(statements step, branches ...*branch) (failure error) {
	sent := make([]int, len(branches))
	for i, b := range branches {
		sent[i] = b.send(statements(b))
	}
	for i, b := range branches {
		for range sent[i] {
			_, b.err = b.conn.Receive()
		}
		_ = b.conn.TakeError() // the same as b.err
		failure = cmp.Or(failure, b.err)
	}
	return failure
}

// conclude takes the last step on the branches that have not taken theirs. Each keeps its outcome.
func conclude(last step, branches ...*branch) {
	open := make([]*branch, 0, len(branches))
	for _, b := range branches {
		if !b.concluded {
			b.concluded, open = true, append(open, b)
		}
	}
	_ = advance(last, open...)
}

// send returns how many replies to expect.
func (b *branch) send(statements []string) int {
	for _, sql := range statements {
		if b.err = b.conn.Send(backend.Request{SQL: []byte(sql)}); b.err != nil {
			return 0
		}
	}
	if b.err = b.conn.Flush(); b.err != nil {
		return 0
	}
	return len(statements)
}

// examine looks at a branch after a statement has used it. It returns nil if the branch is as
// open as it was.
func (b *branch) examine() *failure {
	_ = b.conn.Discard() // Broken tells
	err := b.conn.TakeError()
	b.reachedTables = b.reachedTables || !wire.HasCode(err, mysql.ER_NO_SUCH_TABLE)
	if wire.HasCode(err, mysql.ER_LOCK_DEADLOCK, mysql.ER_XA_RBDEADLOCK) {
		return &failure{err: errDeadlock(), expected: true}
	}
	if b.xid == "" && (err != nil || !b.conn.InTransaction()) {
		// An error packet does not say whether the transaction survived, and a plain branch
		// that did not would commit its next statements one by one.
		_ = advance(ping, b) // Broken tells
	}
	switch {
	case b.conn.Broken():
		return &failure{err: errRolledBack(fmt.Errorf("the connection to shard %s was lost", b.shard))}
	case wire.HasCode(err, mysql.ER_XA_RBROLLBACK, mysql.ER_XA_RBTIMEOUT):
		return &failure{err: errRolledBack(err)}
	case b.xid != "" || b.conn.InTransaction():
		return nil
	case err != nil:
		return &failure{err: err, expected: true}
	default:
		return &failure{err: fmt.Errorf("a stored routine ended the transaction on shard %s; it was rolled back on all others", b.shard), by: b}
	}
}
