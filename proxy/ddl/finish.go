package ddl

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/topo"
)

// proxyWait outlasts the lease of a proxy that has died.
const proxyWait = 10 * time.Second

// finish tells all proxies of what has changed, also when the statement failed or was killed half-way.
func (r *request) finish(ctx context.Context, failure error) error {
	if len(r.touched) == 0 && len(r.viewEdits) == 0 {
		return failure
	}
	ctx = context.WithoutCancel(ctx)
	err := r.announce(ctx)
	return cmp.Or(failure, err, r.renumber(ctx))
}

func (r *request) announce(ctx context.Context) error {
	touched, viewEdits := r.touched, r.viewEdits
	r.touched, r.viewEdits = map[string]bool{}, nil
	var overtaken error
	revision, err := r.Store.Update(ctx, func(change *topo.Change) error {
		overtaken = r.checkChangesStay(change.Base)
		for keyspace := range touched {
			change.TouchSchema(keyspace)
		}
		for _, edit := range viewEdits {
			edit(change)
		}
		return nil
	})
	if err != nil && len(viewEdits) > 0 {
		return fmt.Errorf("store the view: %w", err)
	}
	if err == nil {
		err = r.awaitProxies(ctx, revision)
	}
	if err != nil {
		r.session.Warn(mysql.ER_UNKNOWN_ERROR, fmt.Sprintf("Other proxies will see the change only when they next poll the shards: %v", err))
	}
	if err != nil || r.Schemas.Revision() < revision { // this proxy may itself be off etcd's list for a moment
		ctx, cancel := context.WithTimeout(ctx, proxyWait)
		defer cancel()
		return cmp.Or(overtaken, r.Schemas.Refresh(ctx))
	}
	return overtaken
}

func (r *request) awaitProxies(ctx context.Context, revision int64) error {
	ctx, cancel := context.WithTimeout(ctx, proxyWait)
	defer cancel()
	uptake, err := r.Store.Await(ctx, revision)
	if len(uptake.Gone) > 0 {
		r.session.Warn(mysql.ER_UNKNOWN_ERROR, "These proxies went away before they saw the change: "+strings.Join(uptake.Gone, ", "))
	}
	return cmp.Or(err, uptake.Err())
}

func (r *request) renumber(ctx context.Context) error {
	names, keyspaces := r.renumbered, r.Schemas.Router().VSchema.Keyspaces
	r.renumbered = nil
	for _, name := range names {
		if keyspace := keyspaces[name.Keyspace]; keyspace != nil {
			if table := keyspace.Tables[name.Table]; table != nil && table.Schema != nil {
				if err := r.IDs.Reset(ctx, table); err != nil {
					return fmt.Errorf("the statement ran, but resetting the ids of %s failed: %w", table, err)
				}
			}
		}
	}
	return nil
}
