package engine

import (
	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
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
		if x.short.Share(x.render(route.ShortRead, x.query.Binary, 0, &call{fills: x.database[:]})) {
			x.answered = true
			rows, err := x.short.CopyTo(out, shard.Keyspace, route.Renames)
			return wire.OK{}, rows, err
		}
	}
	return x.relayCalls(route, calls, out)
}
