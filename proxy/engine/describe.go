package engine

import (
	"slices"

	"github.com/switchyard-sql/switchyard/planbuilder"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
)

// cachedDescription spares the drivers that prepare every query a round trip for each.
func (x *execution) cachedDescription(router *routing.Router) ([]wire.Column, error) {
	// Literals and the session's settings show in the columns, so here they are part of the key.
	text := append([]byte(x.session.Settings().SystemKey()), x.query.Statement.SQL...)
	c, key := x.cacheFor(router), x.cacheKey(forDescription, text)
	shared := len(x.session.Temporary) == 0
	if entry := c.find(key, &x.bindings); entry != nil && shared {
		return entry.columns, x.authorizeShadow(entry.plan)
	}
	entry, err := x.describe(router)
	if err != nil {
		return nil, err
	}
	if shared {
		c.add(key, entry)
	}
	return entry.columns, nil
}

func (x *execution) authorizeShadow(shadow *plan.Plan) error {
	for _, table := range shadow.Reads {
		if err := x.session.Authorize(table.Keyspace.Name, txn.Read); err != nil {
			return err
		}
	}
	return nil
}

// describe has MySQL prepare the statement's shadow.
func (x *execution) describe(router *routing.Router) (*cacheEntry, error) {
	shadow, err := planbuilder.Shadow(x.request(router, true))
	if err != nil {
		return nil, err
	}
	if err := x.authorizeShadow(shadow); err != nil {
		return nil, err
	}
	entry := &cacheEntry{plan: shadow}
	switch root := shadow.Root.(type) {
	case *plan.Route:
		entry.columns, err = x.describeRoute(root)
	case *plan.Write:
		entry.columns, err = x.describeRoute(root.Route)
	case *plan.Finish:
		entry.columns, err = x.describeFinish(root)
	case *plan.NextValues:
		entry.columns = nextValuesColumns
	}
	return entry, err
}

// describeRoute asks the first shard that answers, since all have the same tables.
func (x *execution) describeRoute(route *plan.Route) (columns []wire.Column, err error) {
	shards := route.Keyspace.Shards
	if route.Shard != nil {
		shards = shards[route.Shard.Index:][:1]
	}
	for _, shard := range shards {
		var conn *backend.Conn
		if conn, err = x.session.Conn(x.ctx, shard, txn.NoTable); err == nil {
			columns, err = x.describeOn(conn, route.Query)
			x.session.Release(conn)
			break
		}
	}
	for i := range columns {
		if written := route.Renames[columns[i].OrgTable]; written != "" {
			columns[i].OrgTable = written
		}
	}
	return columns, err
}

func (x *execution) describeOn(conn *backend.Conn, query plan.Template) ([]wire.Column, error) {
	columns, err := conn.Describe((&plan.Renderer{Bindings: &x.bindings, KeepParams: true}).Render(query))
	return slices.Clone(columns), err
}

func (x *execution) describeFinish(finish *plan.Finish) ([]wire.Column, error) {
	tables := make([]*shipment, len(finish.Inputs))
	for i, input := range finish.Inputs {
		tables[i] = &shipment{Input: input}
	}
	conn, err := x.ship(finish, tables)
	if err != nil {
		return nil, err
	}
	defer x.releaseFinisher(conn, finish)
	columns, err := x.describeOn(conn, finish.Query)
	nameOrigins(columns, nil)
	return columns, err
}
