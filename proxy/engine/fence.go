package engine

import (
	"bytes"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/timer"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
)

const (
	// holdLimit outlasts the death of a workflow's owner in the middle of a switch.
	holdLimit = time.Minute
	holdPoll  = 20 * time.Millisecond
)

// outwaitFence repeats an attempt that failed with err under router, for as long as the cause may be
// a workflow's fence: a table renamed while its home changes. Such an attempt has changed nothing.
func (x *execution) outwaitFence(router *routing.Router, err error, attempt func(*routing.Router) error) error {
	for began := time.Now(); x.mayBeFenced(err) && time.Since(began) < holdLimit; err = attempt(router) {
		x.releaseStreams()
		// This proxy may have slept through the whole workflow.
		if x.schemas.Sync(x.ctx); x.schemas.Router() == router {
			if !x.concernsMove(router, err) {
				break
			}
			if err := timer.SleepContext(x.ctx, holdPoll); err != nil {
				return err
			}
		}
		router = x.schemas.Router()
	}
	return err
}

// mayBeFenced leaves an inner statement to its outer one, which lets go of its locks and is repeated whole.
func (x *execution) mayBeFenced(err error) bool {
	return !x.answered && !x.inner && x.session.Shard == "" &&
		wire.HasCode(err, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_FIELD_ERROR, mysql.ER_WRONG_VALUE_COUNT_ON_ROW)
}

// concernsMove reports whether a moving table is missing from a shard, or was when the router was made.
func (x *execution) concernsMove(router *routing.Router, err error) bool {
	for name := range router.Moving {
		missing := wire.HasCode(err, mysql.ER_NO_SUCH_TABLE) && strings.Contains(err.Error(), name.Table+"'")
		table, unknown := router.VSchema.Target(name.String())
		if unknown == nil && table.Schema == nil && (missing || bytes.Contains(x.query.Statement.SQL, []byte(name.Table))) {
			return x.schemas.Refresh(x.ctx) == nil
		}
		if missing {
			return true
		}
	}
	return false
}
