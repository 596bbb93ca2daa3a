package engine

import (
	"strconv"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// relayShort is relay for a read of one row, which may share a connection with other clients' reads.
func (x *execution) relayShort(route *plan.Route, calls []call, out wire.Sink) (wire.OK, uint64, error) {
	shard := calls[0].shard
	crowded, eligible := x.session.BeginShortRead(&x.short, shard, x.plan.Reads[0].Name)
	if eligible {
		defer x.short.End()
	}
	if crowded {
		x.session.Tally.Visit(shard)
		x.database[0] = lexer.AppendName(x.database[0][:0], shard.Database)
		request := x.render(route.ShortRead.Query, x.query.Binary, 0, &call{fills: x.database[:]})
		if x.short.Share(request, x.batching(route.ShortRead, shard)) {
			x.answered = true
			rows, err := x.short.CopyTo(out, shard.Keyspace, route.Renames)
			return wire.OK{}, rows, err
		}
	}
	return x.relayCalls(route, calls, out)
}

func (x *execution) batching(read *plan.ShortRead, shard *vschema.Shard) backend.Batching {
	if read.Batch == nil {
		return backend.Batching{}
	}
	if limit, _ := x.bindings.RowCount(read.Limit); read.Limit != nil && limit == 0 {
		return backend.Batching{}
	}
	const exactDigits = 15 // MySQL may compare a string as a double
	value, _ := x.bindings.Value(read.Key)
	if value.Kind != vschema.Int && (value.Kind != vschema.String || len(value.Bytes) > exactDigits) {
		return backend.Batching{}
	}
	key, err := strconv.ParseUint(string(value.Bytes), 10, 64)
	if err != nil {
		return backend.Batching{}
	}
	return backend.Batching{Before: read.Batch.Before, Database: shard.Database, After: read.Batch.After, Key: key}
}
