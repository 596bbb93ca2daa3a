package proxy

import (
	"context"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/catalog"
	"github.com/switchyard-sql/switchyard/proxy/ddl"
	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/proxy/sequence"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/topo"
)

// assemble joins the parts that answer statements. Where they need each other, they meet in the methods below.
func (s *server) assemble(store *topo.Store, pools *backend.Pools, coordinator *txn.Coordinator, ids *sequence.Allocator) {
	cfg := s.config
	s.sessions = &session.Environment{
		Pools: pools, Coordinator: coordinator, VSchema: s.vschema, CopyLag: cfg.CopyLag, MaxPacket: int(cfg.Limits.PacketSize),
		CopyAsOf: s.workflows.AsOf,
	}
	s.catalog = &catalog.Catalog{Schemas: s.schemas, IDs: ids, Describe: s.describe}
	s.engine = engine.New(engine.Config{
		QueryMemory: int64(cfg.Limits.QueryMemory), ProcessMemory: int64(cfg.Limits.ProcessMemory), BatchRows: cfg.BatchRows, Stats: s.stats,
	}, s.schemas, ids, s)
	s.ddl = &ddl.Executor{Store: store, Schemas: s.schemas, IDs: ids, Describe: s.engine.Describe, Write: s.write}
}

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

// write runs the INSERT that fills the table of a CREATE TABLE ... SELECT.
func (s *server) write(ctx context.Context, writer *session.Session, stmt *lexer.Statement) (wire.OK, error) {
	return s.engine.Execute(ctx, writer, engine.Query{Statement: stmt}, &wire.Table{})
}

// startMirror gives repeated reads their own connections to the shards, which stop closes.
func (s *server) startMirror(login backend.Config) (stop func()) {
	config := s.sessions.Coordinator.Config
	config.Pools = backend.NewPools(login)
	s.mirror = s.engine.StartMirror(&session.Environment{Pools: config.Pools, Coordinator: txn.New(config), VSchema: s.vschema, CopyAsOf: s.workflows.AsOf})
	return config.Pools.Close
}
