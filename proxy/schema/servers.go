package schema

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

const (
	// patience is how long a server may take to show a sign of life. One that has failed to
	// gets only a glance, so that it holds up nobody until it is back.
	patience = 1500 * time.Millisecond
	glance   = 30 * time.Millisecond
	// queryTimeout is generous, since reading thousands of tables takes time.
	queryTimeout = 20 * time.Second
	// parallelReads bounds the keyspaces read at once, and so the connections to a server.
	parallelReads = 4

	// MySQL would otherwise answer with row estimates up to a day old.
	sessionSetUp = "SET lock_wait_timeout = 5, sql_mode = '' /*!80000 , information_schema_stats_expiry = 0 */"
)

// Reader reads table definitions from the shards' primaries, over connections of its own.
type Reader struct {
	config backend.Config

	mu      sync.Mutex
	servers map[string]*server
}

// NewReader returns a reader that connects on demand.
func NewReader(config backend.Config) *Reader {
	return &Reader{config: config, servers: map[string]*server{}}
}

// Close closes all connections.
func (r *Reader) Close() { r.retain(nil) }

// retain forgets all servers but those at the given addresses.
func (r *Reader) retain(addresses map[string]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for address, server := range r.servers {
		if !addresses[address] {
			server.close()
			delete(r.servers, address)
		}
	}
}

// Query runs one statement on a server, with no default database and an empty sql_mode.
// It fails quickly if the server is dead or hung.
func (r *Reader) Query(ctx context.Context, address, sql string) (result *wire.Table, err error) {
	err = r.with(ctx, address, func(conn *backend.Conn) error {
		result, err = conn.Query(sql)
		return err
	})
	return result, err
}

func (r *Reader) with(ctx context.Context, address string, work func(*backend.Conn) error) error {
	r.mu.Lock()
	s := r.servers[address]
	if s == nil {
		s = &server{config: r.config, address: address}
		r.servers[address] = s
	}
	r.mu.Unlock()

	conn, err := s.acquire(ctx)
	if err != nil {
		return err
	}
	defer s.release(conn)
	return bounded(ctx, conn, queryTimeout, work)
}

func bounded(ctx context.Context, conn *backend.Conn, limit time.Duration, work func(*backend.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return conn.Within(ctx, work)
}

type server struct {
	config  backend.Config
	address string
	down    atomic.Bool

	mu     sync.Mutex
	idle   []*backend.Conn
	closed bool
}

// acquire returns a connection that has just answered. When it gives up, the attempt goes on in the
// background, to notice that the server is back.
func (s *server) acquire(ctx context.Context) (*backend.Conn, error) {
	limit := patience
	if s.down.Load() {
		limit = glance
	}
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	connected, failed := make(chan *backend.Conn), make(chan error, 1)
	go func() {
		conn, err := s.connect(context.WithoutCancel(ctx))
		s.down.Store(err != nil && waiting.Err() != nil)
		if err != nil {
			failed <- err
			return
		}
		select {
		case connected <- conn:
		case <-waiting.Done():
			s.release(conn)
		}
	}()
	select {
	case conn := <-connected:
		return conn, nil
	case err := <-failed:
		return nil, err
	case <-waiting.Done():
		s.down.Store(ctx.Err() == nil)
		return nil, fmt.Errorf("server %s does not answer", s.address)
	}
}

func (s *server) connect(ctx context.Context) (*backend.Conn, error) {
	setUp := func(conn *backend.Conn) error {
		_, err := conn.Exec(sessionSetUp)
		return err
	}
	if conn := s.takeIdle(); conn != nil {
		if bounded(ctx, conn, patience, setUp) == nil {
			return conn, nil
		}
		conn.Close()
	}
	conn, err := backend.Dial(ctx, s.config, s.address)
	if err != nil {
		return nil, err
	}
	if err := bounded(ctx, conn, patience, setUp); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (s *server) takeIdle() (conn *backend.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.idle) - 1; last >= 0 {
		conn, s.idle = s.idle[last], s.idle[:last]
	}
	return conn
}

func (s *server) release(conn *backend.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || conn.Broken() || len(s.idle) >= parallelReads {
		conn.Close()
	} else {
		s.idle = append(s.idle, conn)
	}
}

func (s *server) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.idle {
		conn.Close()
	}
	s.idle, s.closed = nil, true
}
