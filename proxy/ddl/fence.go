package ddl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/workflow/course"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	// switchWait outlasts the death of a workflow's owner in the middle of a switch.
	switchWait = time.Minute
	switchPoll = 50 * time.Millisecond
)

// errSwitching ends an attempt that has changed nothing and can be repeated.
var errSwitching = errors.New("a workflow is switching the table's shards; see yardctl GetWorkflows, and run the statement again")

// outwaitSwitch repeats an attempt for as long as a switch is in its way.
func outwaitSwitch(ctx context.Context, attempt func() error) error {
	for began := time.Now(); ; {
		if err := attempt(); !errors.Is(err, errSwitching) || time.Since(began) > switchWait {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(switchPoll):
		}
	}
}

// lookUp is definitions for a statement that acts on a table's absence. A switch renames the old home,
// so IF EXISTS would skip a table that lives on, and CREATE would give old rules an empty one to write to.
func (r *request) lookUp(ctx context.Context, shards []*vschema.Shard, table *vschema.Table) ([]string, error) {
	definitions, err := r.definitions(ctx, shards, table)
	if err != nil || !slices.Contains(definitions, "") {
		return definitions, err
	}
	r.Schemas.Sync(ctx) // this proxy may have slept through the whole workflow
	if r.Schemas.Router() != r.router || r.router.Moving[routing.NameOf(table)] || firstReplaced(r.Schemas.Snapshot(), shards) != nil {
		return nil, errSwitching
	}
	return definitions, nil
}

// checkChangesStay fails if a Reshard or a failover may have replaced a changed shard without seeing the change.
func (r *request) checkChangesStay(newest *topo.Snapshot) error {
	if shard := firstReplaced(newest, r.changed); shard != nil {
		return fmt.Errorf("the statement ran on %s while that shard was being replaced; "+
			"once the switch is over, run it again if its change is missing", shard)
	}
	return nil
}

// firstReplaced finds a shard that is gone from the topology, or that a switch is about to take out.
func firstReplaced(snapshot *topo.Snapshot, shards []*vschema.Shard) *vschema.Shard {
	for _, shard := range shards {
		if course.Retires(snapshot, shard) {
			return shard
		}
	}
	return nil
}
