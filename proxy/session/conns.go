package session

import (
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/vschema"
)

var (
	errWriteOnReplica = mysql.NewError(mysql.ER_OPTION_PREVENTS_STATEMENT,
		"This connection is aimed at read-only replicas; run USE @primary before writing")
	errNoKeyspace = errors.New("the cluster has no keyspace yet; add one with yardctl ApplyKeyspace")
)

// hold is one use of a shard connection by the running statement.
type hold struct {
	conn    *backend.Conn
	scratch bool
	writes  bool
}

// Conn gives the connection on which this session reaches a shard. Give it back with Release.
func (s *Session) Conn(ctx context.Context, shard *vschema.Shard, access txn.Access) (*backend.Conn, error) {
	writes := access == txn.Write
	if writes && s.Tablet != vschema.Primary {
		return nil, errWriteOnReplica
	}
	s.Tally.Visit(shard)
	conn, err := s.Txn.Conn(ctx, shard, s.Tablet, s.settings, access)
	if err != nil {
		s.Tally.Blame(shard)
		return nil, err
	}
	if writes {
		if err := conn.Writable(ctx); err != nil {
			s.Txn.Release(conn)
			return nil, err
		}
	}
	return s.register(hold{conn: conn, writes: writes})
}

// BeginShortRead starts a read that may share a connection, unless the session needs one of its own.
func (s *Session) BeginShortRead(read *backend.ShortRead, shard *vschema.Shard, table string) (crowded, begun bool) {
	if s.Tablet != vschema.Primary || !s.Txn.Unattached() {
		return false, false
	}
	return read.Begin(s.env.Pools, shard, s.settings, table), true
}

// Scratch gives a connection of its own from the reserved pool: in autocommit, outside any transaction,
// and never read-only. Give it back with Release.
func (s *Session) Scratch(ctx context.Context, shard *vschema.Shard) (*backend.Conn, error) {
	conn, err := s.env.Pools.Get(ctx, backend.Want{
		Shard: shard, Tablet: s.Tablet, Settings: s.settings.With("transaction_read_only", ""), Reserved: true,
		Overdraw: len(s.holds) > 0, // Those who hold the reserved pool may be waiting for what we hold.
	})
	if err != nil {
		return nil, err
	}
	return s.register(hold{conn: conn, scratch: true})
}

// AnyShard is Scratch on whichever shard answers, for questions that need a MySQL and no table.
func (s *Session) AnyShard(ctx context.Context) (*backend.Conn, error) {
	err := errNoKeyspace
	for shard := range shardsFrom(s.env.VSchema(), s.Keyspace) {
		var conn *backend.Conn
		if conn, err = s.Scratch(ctx, shard); err == nil {
			conn.Use(s.settings)
			return conn, nil
		}
	}
	return nil, err
}

func (s *Session) register(h hold) (*backend.Conn, error) {
	s.refreshVariables(h)
	s.mu.Lock()
	s.holds = append(s.holds, h)
	s.mu.Unlock()
	if s.ctx.Err() != nil {
		s.Release(h.conn)
		return nil, ErrInterrupted
	}
	return h.conn, nil
}

// Release gives back a connection from Conn or Scratch, after collecting the warnings of its last reply.
func (s *Session) Release(conn *backend.Conn) {
	isIt := func(h hold) bool { return h.conn == conn }
	i := slices.IndexFunc(s.holds, isIt)
	if i < 0 {
		return
	}
	h, last := s.holds[i], !slices.ContainsFunc(s.holds[i+1:], isIt)
	if last {
		s.settle(h)
	}
	s.mu.Lock()
	s.holds = slices.Delete(s.holds, i, i+1)
	s.mu.Unlock()
	conn.AwaitCancel()
	if h.scratch {
		conn.Release()
	} else {
		s.Txn.Release(conn)
	}
}

// settle finishes the connection's replies while KILL can still reach it.
func (s *Session) settle(h hold) {
	finish := (*backend.Conn).Abandon
	if h.writes {
		finish = (*backend.Conn).Discard
	}
	if finish(h.conn) == nil {
		s.CollectWarnings(h.conn)
	}
}
