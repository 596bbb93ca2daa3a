package engine

import (
	"slices"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/vschema"
)

// call is a route's query on one shard.
type call struct {
	shard *vschema.Shard
	// subset, if not nil, is the shard's part of the list that the route was narrowed by.
	subset []lexer.Cell
	// fills are the texts of the route's key filters.
	fills [][]byte
}

// callsFor picks a route's shards. The result is valid until the next call.
// There is always at least one: where no row can match, any shard gives the right empty answer.
func (x *execution) callsFor(route *plan.Route) ([]call, error) {
	x.calls = x.calls[:0]
	switch {
	case route.Shard != nil:
		x.calls = append(x.calls, call{shard: route.Shard})
	case route.Kind == plan.Reference:
		x.calls = append(x.calls, call{shard: x.anyShard(route.Keyspace)})
	case route.Vindex == nil || route.ByKeys:
		x.callAll(route.Keyspace.Shards)
	case route.Vindex.Vindex.Lookup != nil:
		shards, err := x.lookUp(route.Keyspace, route.Vindex, x.text(valueText(route.Value)))
		x.callAll(shards)
		return x.calls, err
	case route.Kind == plan.In:
		x.callListed(route)
	default:
		value, _ := x.bindings.Value(route.Value) // a guard has vouched for both
		id, _ := x.bindings.Locate(route.Vindex, value)
		x.calls = append(x.calls, call{shard: route.Keyspace.ShardFor(id)})
	}
	return x.calls, nil
}

func valueText(value plan.Value) plan.Template {
	return plan.Template{{Text: value.Prefix + " "}, {Kind: plan.SlotPart, Index: value.Slot}}
}

// connFor connects to the call's shard; or, if that is down and any other would do, to one that is up.
func (x *execution) connFor(route *plan.Route, c *call, access txn.Access) (*backend.Conn, error) {
	conn, err := x.conn(c.shard, access)
	if err == nil || route.Kind != plan.Reference || access > txn.Read {
		return conn, err
	}
	for _, other := range route.Keyspace.Shards {
		if other.Primary != c.shard.Primary {
			if conn, otherErr := x.conn(other, access); otherErr == nil {
				c.shard = other
				return conn, nil
			}
		}
	}
	return nil, err
}

// anyShard takes turns for plain reads. A transaction, a lock or a question about the server must keep meeting the same one.
func (x *execution) anyShard(keyspace *vschema.Keyspace) *vschema.Shard {
	if x.session.Txn.InTransaction() || x.readAccess() != txn.Read {
		return keyspace.Shards[0]
	}
	return keyspace.Shards[x.turn.Add(1)%uint64(len(keyspace.Shards))]
}

func (x *execution) callAll(shards []*vschema.Shard) {
	for _, shard := range shards {
		x.calls = append(x.calls, call{shard: shard})
	}
}

// callListed sends each shard its own values of an IN list. One value that cannot be located makes it a scatter.
func (x *execution) callListed(route *plan.Route) {
	slot := x.query.Statement.Slots[route.Value.Slot]
	shards := route.Keyspace.Shards
	subsets := make([][]lexer.Cell, len(shards))
	for cell := range lexer.Cells(slot.Text, x.query.Statement.Mode) {
		value, ok := x.bindings.CellValue(cell, slot.Param)
		if ok && value.Kind == vschema.Null {
			continue
		}
		var id []byte
		if ok {
			id, ok = x.bindings.Locate(route.Vindex, value)
		}
		if !ok {
			x.callAll(shards)
			return
		}
		index := route.Keyspace.ShardFor(id).Index
		subsets[index] = append(subsets[index], *cell)
	}
	for i, subset := range subsets {
		if subset != nil && route.SplitList {
			x.calls = append(x.calls, call{shard: shards[i], subset: subset})
		} else if subset != nil {
			x.calls = append(x.calls, call{shard: shards[i]})
		}
	}
	if len(x.calls) == 0 {
		x.callAll(shards[:1])
	}
}

// requestFor renders a route's query for one shard. It is valid until the next call.
func (x *execution) requestFor(route *plan.Route, c *call) backend.Request {
	// MySQL types a parameter a little otherwise than a literal, so a read keeps its parameters.
	// But a query with keys in it is never sent twice, and is not worth preparing.
	prepares := !x.raw || len(x.query.Params) > 0 && len(x.plan.Writes) == 0
	return x.render(route.Query, x.query.Binary && prepares && len(c.fills) == 0, route.Value.Slot, c)
}

func (x *execution) render(query plan.Template, binary bool, listSlot int, c *call) backend.Request {
	r := &x.renderer
	r.KeepParams, r.Subset, r.SubsetOf, r.Fills = binary, c.subset, listSlot, c.fills
	r.Render(query)
	x.params = x.params[:0]
	for _, index := range r.Params {
		x.params = append(x.params, x.query.Params[index])
	}
	return backend.Request{SQL: r.SQL, Params: x.params, Binary: binary}
}

// shardNames lists a route's shards for EXPLAIN, unless they depend on rows.
func (x *execution) shardNames(route *plan.Route) []string {
	switch {
	case route.Kind == plan.Reference:
		return []string{"any"}
	case route.ByKeys, route.Vindex != nil && route.Vindex.Vindex.Lookup != nil:
		return nil
	}
	calls, _ := x.callsFor(route) // only a lookup can fail
	var names []string
	for c := range slices.Values(calls) {
		names = append(names, c.shard.Name)
	}
	return names
}
