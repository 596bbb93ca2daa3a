package txn

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// A savepoint costs nothing until a shard is written or locked after it. Only then is one set
// on that shard, where it stands for all the client's savepoints since the shard's last one.
type savepoint struct {
	name   string
	serial uint64
	// ofStatement marks the one that makes a statement atomic. No name finds it.
	ofStatement bool
}

func (t *transaction) pushSavepoint(s savepoint) {
	t.lastSerial++
	s.serial = t.lastSerial
	t.savepoints = append(t.savepoints, s)
}

func (t *transaction) setSavepoint(name string) {
	if i := t.findSavepoint(name); i >= 0 {
		t.savepoints = slices.Delete(t.savepoints, i, i+1)
	}
	t.pushSavepoint(savepoint{name: name})
}

// findSavepoint returns an index, or -1.
func (t *transaction) findSavepoint(name string) int {
	return slices.IndexFunc(t.savepoints, func(s savepoint) bool {
		return !s.ofStatement && strings.EqualFold(s.name, name)
	})
}

func markName(index int) string { return "switchyard_" + strconv.Itoa(index) }

// markFor finds the shard's savepoint that stands for the client's. There is none if the
// branch has not changed since.
func (b *branch) markFor(s savepoint) (index int, ok bool) {
	index, _ = slices.BinarySearch(b.marks, s.serial)
	return index, index < len(b.marks)
}

// catchUpSavepoints is called before a branch changes.
func (t *transaction) catchUpSavepoints(b *branch) {
	if len(t.savepoints) == 0 {
		return
	}
	latest := t.savepoints[len(t.savepoints)-1]
	if _, ok := b.markFor(latest); ok {
		return
	}
	// Marks past the last one in use are overwritten, so that the shard's list stays short.
	inUse := 0
	for _, s := range slices.Backward(t.savepoints) {
		if index, ok := b.markFor(s); ok {
			inUse = index + 1
			break
		}
	}
	b.marks = append(b.marks[:inUse], latest.serial)
	b.conn.Defer("savepoint " + markName(inUse))
}

// rollbackTo undoes all that followed a savepoint, and keeps the savepoint.
func (t *transaction) rollbackTo(index int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failure != nil {
		return t.failure.err
	}
	var changed []*branch
	for _, b := range t.branches {
		if mark, ok := b.markFor(t.savepoints[index]); ok {
			b.marks = b.marks[:mark+1]
			changed = append(changed, b)
		}
	}
	t.savepoints, t.since = t.savepoints[:index+1], time.Now()
	err := advance(func(b *branch) []string {
		return []string{"rollback to savepoint " + markName(len(b.marks)-1)}
	}, changed...)
	if err != nil {
		t.fail(&failure{err: errRolledBack(err)})
		return t.failure.err
	}
	return nil
}
