package proxy

import (
	"context"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// The catalog and the engine each need the other. They meet here.

// Rows implements engine.SystemTables. Only the proxy knows the process list.
func (s *server) Rows(ctx context.Context, viewer *session.Session, table string, hints map[string]string) ([]wire.Row, error) {
	if strings.EqualFold(table, "processlist") {
		return s.processList(viewer, fullStatement).Rows, nil
	}
	return s.catalog.Rows(ctx, viewer, table, hints)
}

func (s *server) describe(ctx context.Context, viewer *session.Session, sql string) ([]wire.Column, error) {
	var stmt lexer.Statement
	if err := stmt.Scan([]byte(sql), viewer.Mode); err != nil {
		return nil, err
	}
	return s.engine.Describe(ctx, viewer, &stmt)
}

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
