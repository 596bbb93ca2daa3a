package proxy

import (
	"context"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// write runs the INSERT that fills the table of a CREATE TABLE ... SELECT.
func (s *server) write(ctx context.Context, writer *session.Session, stmt *lexer.Statement) (wire.OK, error) {
	return s.engine.Execute(ctx, writer, engine.Query{Statement: stmt}, &wire.Table{})
}
