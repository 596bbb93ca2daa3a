package proxy

import (
	"context"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

func (c *client) showFromCatalog(ctx context.Context, stmt *lexer.Statement, out wire.Sink) (wire.OK, error) {
	answer, err := c.server.catalog.Show(ctx, c.session, stmt)
	if err != nil {
		return wire.OK{}, err
	}
	if answer.Result != nil {
		return wire.OK{}, answer.Result.CopyTo(out)
	}
	return c.selectInto(ctx, answer.Select, out)
}

// fieldList answers COM_FIELD_LIST.
func (c *client) fieldList(payload []byte) error {
	table, pattern, _ := strings.Cut(string(payload), "\x00")
	var columns []wire.Column
	err := c.asStatement(func(ctx context.Context) (err error) {
		columns, err = c.server.catalog.Fields(ctx, c.session, table, pattern)
		return err
	})
	if err != nil {
		return err
	}
	return c.wire.WriteFieldList(columns)
}
