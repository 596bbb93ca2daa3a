package admin

import (
	"context"
	"maps"
	"slices"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// survey is what the shards hold.
type survey map[string]*schema.Contents

func (a *Admin) survey(ctx context.Context, snapshot *topo.Snapshot) survey {
	return a.shards.ReadAll(ctx, declared(snapshot))
}

// declared is what the snapshot's documents say, without a look at the shards.
func declared(snapshot *topo.Snapshot) *vschema.VSchema { return survey{}.router(snapshot).VSchema }

// router builds what is valid of the snapshot. Its faults are reported elsewhere.
func (s survey) router(snapshot *topo.Snapshot) *routing.Router {
	router, _ := snapshot.Router(schema.Tables(s))
	return router
}

func (s survey) warnOfGaps(v *verdict, checks string) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if err := s[name].Err; err != nil {
			v.warnf("left out %s for shards of %s that cannot be read: %v", checks, name, err)
		}
	}
}

func (a *Admin) hasRows(ctx context.Context, shard *vschema.Shard, table string) (bool, error) {
	result, err := a.shards.Query(ctx, shard.Primary, "SELECT 1 FROM "+physicalName(shard, table)+" LIMIT 1")
	return err == nil && len(result.Rows) > 0, err
}

func physicalName(shard *vschema.Shard, table string) string {
	return lexer.QuoteName(shard.Database) + "." + lexer.QuoteName(table)
}
