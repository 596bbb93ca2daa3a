package proxy

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/catalog"
	"github.com/switchyard-sql/switchyard/proxy/config"
	"github.com/switchyard-sql/switchyard/proxy/console"
	"github.com/switchyard-sql/switchyard/proxy/ddl"
	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/stats"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/proxy/workflow"
)

const (
	// Drivers choose their dialect by the greeting, and ours is MySQL 8.4's.
	serverVersion = "8.4.0-Switchyard"
	// Some drivers keep a connection id in a signed 32-bit integer.
	maxConnectionID = 1<<31 - 1
	acceptPause     = 100 * time.Millisecond
)

// server is what the clients of one proxy share.
type server struct {
	config    *config.Config
	gate      *wire.Gate
	accounts  atomic.Pointer[accounts]
	schemas   *schema.Tracker
	sessions  *session.Environment
	engine    *engine.Engine
	mirror    *engine.Mirror
	catalog   *catalog.Catalog
	ddl       *ddl.Executor
	workflows *workflow.Service
	stats     *stats.Registry
	pages     *http.ServeMux
	door      console.Door

	started         time.Time
	ready, draining atomic.Bool
	serving         sync.WaitGroup

	mu       sync.Mutex
	clients  map[uint32]*client
	lastID   uint32
	accepted uint64
	commands uint64 // of the clients that have left
}

func newServer(cfg *config.Config) (*server, error) {
	if len(cfg.Users) == 0 {
		return nil, config.ErrNoUsers
	}
	secure, err := cfg.TLS.Load()
	if err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	gate, err := wire.NewGate(serverVersion, secure, int(cfg.Limits.PacketSize))
	if err != nil {
		return nil, err
	}
	// Ids start anywhere, so that a KILL which a load balancer takes to the wrong proxy finds nobody.
	s := &server{config: cfg, gate: gate, started: time.Now(), clients: map[uint32]*client{}, lastID: rand.Uint32N(maxConnectionID)}
	s.accounts.Store(newAccounts(cfg.Users))
	return s, nil
}

// accept takes clients until the listener is closed.
func (s *server) accept(listener *net.TCPListener) {
	for {
		conn, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // Out of file descriptors, most likely, until a client leaves.
			slog.Warn("cannot accept a client", "error", err)
			time.Sleep(acceptPause)
			continue
		}
		s.serving.Go(func() { s.welcome(conn) })
	}
}

func (s *server) welcome(conn *net.TCPConn) {
	socket, err := wire.NewSocket(conn)
	if err != nil {
		return
	}
	c := &client{server: s, socket: socket}
	if err := s.register(c); err != nil {
		_ = wire.Refuse(socket, err) // It is being turned away in any case.
		return
	}
	if !c.guard(c.logIn) {
		c.close()
		return
	}
	// A new goroutine, so that an idle client does not keep the large stack that its login grew.
	s.serving.Go(func() {
		defer c.guard(c.close)
		c.guard(c.serve)
	})
}

func (s *server) register(c *client) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit := s.config.Limits.Connections; len(s.clients) >= limit {
		return mysql.NewError(mysql.ER_CON_COUNT_ERROR, fmt.Sprintf("Too many connections (limits.connections is %d)", limit))
	}
	for c.id == 0 || s.clients[c.id] != nil {
		s.lastID = s.lastID%maxConnectionID + 1
		c.id = s.lastID
	}
	s.clients[c.id] = c
	s.accepted++
	return nil
}

func (s *server) unregister(c *client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.clients, c.id)
	s.commands += c.commands.Load()
}

func (s *server) find(id uint32) *client {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clients[id]
}

func (s *server) allClients() []*client {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.clients))
}

// drain waits for the clients to leave. Each is let go once it has no statement or transaction open.
func (s *server) drain() {
	s.draining.Store(true)
	clients := s.allClients()
	slog.Info("draining", "clients", len(clients))
	for _, c := range clients {
		c.dismissIfIdle()
	}
	deadline := time.AfterFunc(s.config.Limits.DrainTime, func() {
		slog.Warn("ending the clients that are still busy after limits.drain_time")
		for _, c := range s.allClients() {
			c.kill()
		}
	})
	defer deadline.Stop()
	s.serving.Wait()
}
