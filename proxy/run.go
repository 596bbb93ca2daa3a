// Package proxy serves MySQL clients. It accepts and logs them in, reads their commands, and hands each statement
// to the package that runs it: engine for queries and writes, txn for transactions, catalog for SHOW, ddl for
// schema changes, session for SET. What concerns connections themselves, such as KILL, it does on its own.
package proxy

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/config"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/proxy/sequence"
	"github.com/switchyard-sql/switchyard/proxy/stats"
	"github.com/switchyard-sql/switchyard/proxy/tablelock"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/workflow"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Hooks connect a running proxy to the program around it. Each may be nil.
type Hooks struct {
	Ready func()               // called once clients can connect
	Users <-chan []config.User // each value replaces all accounts
}

// Run serves clients until ctx ends, and then lets their statements and transactions finish.
func Run(ctx context.Context, cfg *config.Config, hooks Hooks) error {
	s, err := newServer(cfg)
	if err != nil {
		return err
	}
	tracer, stopTracer, err := stats.StartTracer(ctx, cfg.TraceEndpoint)
	if err != nil {
		return err
	}
	defer stopTracer()
	s.stats = stats.New(stats.Config{SlowQuery: cfg.Log.SlowQuery, Log: slog.Default(), Tracer: tracer})
	stopHTTP, err := s.startHTTP(ctx)
	if err != nil {
		return err
	}
	defer stopHTTP()

	options, err := cfg.Topology()
	if err != nil {
		return err
	}
	if len(options.Endpoints) == 0 {
		etcd, err := topo.StartEmbedded(ctx, options.DataDir)
		if err != nil {
			return err
		}
		defer etcd.Close()
	}
	store, err := topo.Open(options)
	if err != nil {
		return err
	}
	defer store.Close()
	return s.runOn(ctx, store, hooks)
}

// runOn starts the parts that answer statements. They outlive ctx, for the clients that are finishing.
func (s *server) runOn(ctx context.Context, store *topo.Store, hooks Hooks) error {
	cfg := s.config
	login, err := cfg.Shards()
	if err != nil {
		return err
	}
	if s.schemas, err = schema.Start(ctx, schema.Config{Store: store, Backend: login, Name: cfg.Listen, Log: slog.Default()}); err != nil {
		return err
	}
	defer s.schemas.Close()
	cluster, err := store.ClusterID(ctx)
	if err != nil {
		return err
	}
	pools := backend.NewPools(login)
	defer pools.Close()

	locks, err := tablelock.Start(ctx, store, slog.Default())
	if err != nil {
		return err
	}
	defer locks.Close()
	coordinator := txn.New(txn.Config{
		Cluster: cluster, Pools: pools, VSchema: s.vschema, IdleTimeout: cfg.Limits.IdleTransaction, Locks: locks, Log: slog.Default(),
	})
	ids := sequence.New(pools, s.schemas.Router)
	s.workflows = workflow.Start(ctx, workflow.Config{
		Name: cfg.Listen, Store: store, Schemas: s.schemas, Login: login, Pools: pools, Locks: locks, IDs: ids,
		InDoubt: coordinator.InDoubt, Log: slog.Default(),
	})
	defer s.workflows.Close()
	s.assemble(store, pools, coordinator, ids)
	stopMirror := s.startMirror(login)
	defer stopMirror()

	var background sync.WaitGroup
	defer background.Wait()
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	background.Go(func() { coordinator.Run(running) })
	background.Go(func() { topo.Answer(running, store, topo.RecentShapes, s.stats.Recent) })
	background.Go(func() { topo.Answer(running, store, topo.MirrorCounts, s.mirror.Counts) })
	background.Go(func() { s.watchClients(running) })
	background.Go(func() { fitThreads(running) })
	background.Go(func() { s.followUsers(running, hooks.Users) })
	s.openPages()
	return s.listen(ctx, hooks.Ready)
}

func (s *server) vschema() *vschema.VSchema { return s.schemas.Router().VSchema }

func (s *server) listen(ctx context.Context, ready func()) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.config.Listen)
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	slog.Info("serving MySQL clients", "address", listener.Addr().String())
	s.ready.Store(true)
	if ready != nil {
		ready()
	}
	context.AfterFunc(ctx, func() {
		s.ready.Store(false)
		_ = listener.Close() // That ends accept, whatever it returns.
	})
	s.accept(listener.(*net.TCPListener))
	s.drain()
	return nil
}
