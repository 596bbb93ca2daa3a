// Package session holds one client's state: where it points, its variables, its warnings, what it may do,
// and the shard connections that its running statement uses.
//
// The state lives here and not on a shard connection. It travels to whichever connection a statement
// borrows, so a SET pins nothing and no client ever meets another's settings.
package session

import (
	"context"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/stats"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Environment is what all sessions of a proxy share.
type Environment struct {
	Pools       *backend.Pools
	Coordinator *txn.Coordinator
	VSchema     func() *vschema.VSchema
	CopyLag     time.Duration // how long after a write its table's copies are avoided
	// CopyAsOf gives a time before which all commits have reached a copy, if a workflow maintains it.
	CopyAsOf  func(*vschema.Table) (asOf time.Time, maintained bool)
	MaxPacket int

	defaults defaultsCache
	sets     setCache
}

// Identity says who a client is.
type Identity struct {
	ID         uint32 // the connection id that the client was greeted with
	User, Host string
}

// Session is one client's state. It belongs to that client's goroutine, except where a method says otherwise.
type Session struct {
	Identity
	Keyspace string
	Tablet   vschema.TabletType
	Shard    string // after USE keyspace:shard
	Mode     lexer.Mode
	Charset  string // character_set_client
	Txn      *txn.Client
	Tally    stats.Tally

	LastInsertID, FoundRows uint64
	// Temporary holds this client's temporary tables.
	Temporary map[routing.Name]*vschema.Table

	env      *Environment
	login    wire.Login
	grants   *Grants
	defaults *defaults
	settings *backend.Settings // what the shards are told
	own      map[string]string // what the proxy answers itself, where the client has set it
	rowCount int64

	mentions    mentions
	diagnostics diagnostics
	writes      recentWrites

	mu       sync.Mutex // guards what other clients see and stop
	activity Activity
	ctx      context.Context
	cancel   context.CancelCauseFunc
	holds    []hold
}

// New starts a session for a client that has logged in.
func (env *Environment) New(ctx context.Context, id uint32, host string, login wire.Login, grants *Grants) (*Session, error) {
	s := &Session{Identity: Identity{ID: id, User: login.User, Host: host}, env: env, login: login, grants: grants}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	if err := s.initVariables(ctx); err != nil {
		return nil, err
	}
	s.Txn = env.Coordinator.NewClient(s)
	if login.Database != "" {
		if err := s.Use(login.Database); err != nil {
			s.Close()
			return nil, err
		}
	}
	s.publishIdle()
	return s, nil
}

// Reset returns to the state after login, except for the keyspace, as COM_RESET_CONNECTION does.
func (s *Session) Reset(ctx context.Context) error {
	s.Txn.Reset()
	s.LastInsertID, s.FoundRows, s.Temporary, s.diagnostics = 0, 0, nil, diagnostics{}
	return s.initVariables(ctx)
}

// Close rolls back and frees all that the client holds.
func (s *Session) Close() {
	for len(s.holds) > 0 { // Only a panic leaves any, in an unknown state.
		conn := s.holds[0].conn
		conn.Interrupt()
		s.Release(conn)
	}
	s.Txn.Close()
}

// Status gives the flags for OK and EOF packets.
func (s *Session) Status() uint16 {
	status := s.Txn.Status()
	if s.Mode&lexer.NoBackslashEscapes != 0 {
		status |= mysql.SERVER_STATUS_NO_BACKSLASH_ESCAPED
	}
	return status
}

func (s *Session) transactionOpen() bool { return s.Txn.Status()&mysql.SERVER_STATUS_IN_TRANS != 0 }
