package proxy

import (
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/txn"
)

// startMirror gives repeated reads their own connections to the shards, which stop closes.
func (s *server) startMirror(login backend.Config) (stop func()) {
	config := s.sessions.Coordinator.Config
	config.Pools = backend.NewPools(login)
	s.mirror = s.engine.StartMirror(&session.Environment{Pools: config.Pools, Coordinator: txn.New(config), VSchema: s.vschema, CopyAsOf: s.workflows.AsOf})
	return config.Pools.Close
}
