package txn

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// queryTimeout keeps a hung shard from holding up the coordinator's work on the others.
const queryTimeout = 2 * time.Second

// ownSettings take no gap locks, which would stall the inserts of decision rows.
var ownSettings = (*backend.Settings)(nil).With("transaction_isolation", "'READ-COMMITTED'")

// query runs one of the coordinator's own statements on a shard's primary.
func (c *Coordinator) query(ctx context.Context, shard *vschema.Shard, sql string) ([]wire.Row, error) {
	return c.queryWith(ctx, shard, ownSettings, sql)
}

func (c *Coordinator) queryWith(ctx context.Context, shard *vschema.Shard, settings *backend.Settings, sql string) ([]wire.Row, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return c.Pools.Query(ctx, shard, settings, sql)
}

// topology is the shards of one moment, by tag.
type topology map[tag]*vschema.Shard

func (c *Coordinator) topology() topology {
	shards := topology{}
	for _, keyspace := range c.VSchema().Keyspaces {
		for _, shard := range keyspace.Shards {
			shards[shardTag(shard)] = shard
		}
	}
	return shards
}

func (t topology) shards() []*vschema.Shard { return slices.Collect(maps.Values(t)) }

// servers groups the shards by primary, for what is the same in all of a server's databases.
func (t topology) servers() [][]*vschema.Shard {
	byAddress := map[string][]*vschema.Shard{}
	for _, tag := range slices.Sorted(maps.Keys(t)) {
		byAddress[t[tag].Primary] = append(byAddress[t[tag].Primary], t[tag])
	}
	return slices.Collect(maps.Values(byAddress))
}

func inParallel[In, Out any](inputs []In, work func(In) Out) []Out {
	outputs := make([]Out, len(inputs))
	var group sync.WaitGroup
	for i, input := range inputs {
		group.Go(func() { outputs[i] = work(input) })
	}
	group.Wait()
	return outputs
}

// number reads a cell of an integer column. NULL is 0.
func number(cell []byte) uint64 {
	n, _ := strconv.ParseUint(string(cell), 10, 64)
	return n
}
