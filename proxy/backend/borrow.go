package backend

import (
	"context"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Borrow lends the proxy's own work a connection to a shard's primary, without waiting for clients to return one.
// The connection breaks when ctx ends.
func (p *Pools) Borrow(ctx context.Context, shard *vschema.Shard, settings *Settings, work func(*Conn) error) error {
	c, err := p.Get(ctx, Want{Shard: shard, Settings: settings, Overdraw: true, Reserved: true})
	if err != nil {
		return err
	}
	defer c.Release()
	return c.Within(ctx, work)
}

// Query runs one statement on a borrowed connection.
func (p *Pools) Query(ctx context.Context, shard *vschema.Shard, settings *Settings, sql string) (rows []wire.Row, err error) {
	err = p.Borrow(ctx, shard, settings, func(c *Conn) error {
		table, err := c.Query(sql)
		if err == nil {
			rows = table.Rows
		}
		return err
	})
	return rows, err
}
