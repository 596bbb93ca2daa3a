package pump

import (
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/proxy/workflow/flow"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/vschema"
)

// duplicatePatience is how much of the sources' history may pass before a duplicate key counts as real.
const duplicatePatience = 30 * time.Second

// rowID is a row of one source shard.
type rowID struct {
	flow   *flow.Flow
	source *vschema.Shard
	key    string
}

// netChange is all that a batch does to a row: the state that the target has, and the one it is to have.
type netChange struct{ old, fresh wire.Row }

// target is one shard's batch. At any time the shard holds exactly the rows that each source had
// at its position in the checkpoint.
type target struct {
	link     *link.Link
	workflow string
	writers  map[*flow.Flow]*flow.Writer
	saved    link.Checkpoint
	savedAt  time.Time

	batch map[rowID]netChange
	// stuck is when the batch first met a duplicate key.
	stuck time.Time
	// The rate is that since rateAt, when rateBase changes had been applied.
	rateAt   time.Time
	rateBase int64
}

func (p *Pump) openTarget(l *link.Link) (*target, error) {
	saved, err := link.Load(l.Conn, p.Workflow.ID)
	if err != nil {
		return nil, err
	}
	for _, source := range p.Sources {
		if _, known := saved.Cut[source.Name]; !known {
			return nil, fmt.Errorf("%w: its position in %s is gone", ErrHopeless, source)
		}
	}
	saved.Rate = 0
	writers, err := p.writers(l, p.physical)
	return &target{
		link: l, workflow: p.Workflow.ID, writers: writers, saved: saved,
		batch: map[rowID]netChange{}, rateAt: time.Now(), rateBase: saved.Applied,
	}, err
}

func (t *target) remove(id rowID, row wire.Row) {
	change, known := t.batch[id]
	if !known {
		change.old = row
	}
	t.batch[id] = netChange{old: change.old}
}

func (t *target) add(id rowID, row wire.Row) {
	t.batch[id] = netChange{old: t.batch[id].old, fresh: row}
}

// flush commits the batch with the position that it brings the shard to.
func (t *target) flush(read binlog.Cut, current time.Time) error {
	if len(t.batch) == 0 && t.saved.Cut.Contains(read) && time.Since(t.savedAt) < link.Heartbeat {
		return nil
	}
	next := t.nextCheckpoint(read, current)
	var err error
	if len(t.batch) == 0 {
		err = t.link.SaveUnlogged(t.workflow, next)
	} else {
		err = t.commit(next)
	}
	if wire.HasCode(err, mysql.ER_DUP_ENTRY) {
		return t.postpone(err, current)
	} else if err != nil {
		return err
	}
	t.saved, t.savedAt, t.stuck, t.batch = next, time.Now(), time.Time{}, map[rowID]netChange{}
	return nil
}

func (t *target) nextCheckpoint(read binlog.Cut, current time.Time) link.Checkpoint {
	next := t.saved
	next.Cut, next.Lag, next.Applied = binlog.Cut{}, time.Since(current), next.Applied+int64(len(t.batch))
	for source, position := range read {
		both := position.Clone()
		both.Add(t.saved.Cut[source]) // the shard may be ahead of the others
		next.Cut[source] = both
	}
	if elapsed := time.Since(t.rateAt); elapsed >= link.Heartbeat {
		next.Rate = float64(next.Applied-t.rateBase) / elapsed.Seconds()
		t.rateAt, t.rateBase = time.Now(), next.Applied
	}
	return next
}

// commit removes all old rows before it adds any, so that unique values can pass between rows.
func (t *target) commit(next link.Checkpoint) error {
	old, fresh := map[*flow.Flow][]wire.Row{}, map[*flow.Flow][]wire.Row{}
	for id, change := range t.batch {
		if change.old != nil {
			old[id.flow] = append(old[id.flow], change.old)
		}
		if change.fresh != nil {
			fresh[id.flow] = append(fresh[id.flow], change.fresh)
		}
	}
	if err := t.link.Run("BEGIN"); err != nil {
		return err
	}
	for f, writer := range t.writers {
		if err := writer.Remove(old[f]); err != nil {
			return err
		}
		if err := writer.Add(fresh[f]); err != nil {
			return err
		}
	}
	if err := t.link.Save(t.workflow, next); err != nil {
		return err
	}
	return t.link.Run("COMMIT")
}

// postpone keeps the batch. A row that moves between source shards may arrive from its new shard
// before it leaves the old one, and then the rest of the move is on its way.
func (t *target) postpone(duplicate error, current time.Time) error {
	if t.stuck.IsZero() {
		t.stuck = time.Now()
	}
	if current.Sub(t.stuck) > duplicatePatience {
		return duplicate
	}
	return t.link.Run("ROLLBACK")
}
