package session

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// ErrInterrupted is the error of a statement that was killed.
var ErrInterrupted = mysql.NewDefaultError(mysql.ER_QUERY_INTERRUPTED)

// Activity is what other goroutines may know of a session.
type Activity struct {
	Keyspace      string
	Running       bool
	SQL           []byte // of the running statement
	InTransaction bool
	IdleLimit     time.Duration // wait_timeout
}

// Begin starts a statement, whose text must stay unchanged until End. The context ends when it is killed.
func (s *Session) Begin(sql []byte) context.Context {
	s.diagnostics.start()
	s.mentions = mentions{}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		s.ctx, s.cancel = context.WithCancelCause(context.Background())
	}
	s.activity.Running, s.activity.SQL = true, sql
	return s.ctx
}

// Becomes replaces the text of the running statement, as EXECUTE does.
func (s *Session) Becomes(sql []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activity.SQL, s.mentions = sql, mentions{}
}

// Outcome is how a statement ended.
type Outcome struct {
	OK      wire.OK
	HadRows bool // it answered with a result set
	Aside   bool // it was a command such as COM_STMT_PREPARE, which leaves ROW_COUNT() alone
	Err     error
}

// End ends a statement, and returns its outcome as the client is to see it.
func (s *Session) End(outcome Outcome) (wire.OK, error) {
	for len(s.holds) > 0 {
		s.Release(s.holds[0].conn)
	}
	err := outcome.Err
	if err != nil && s.ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = ErrInterrupted
	}
	if !outcome.Aside {
		s.rowCount = int64(outcome.OK.AffectedRows)
	}
	if err = s.Txn.Finish(err); err != nil {
		s.diagnostics.addError(wire.SQLError(err))
	}
	if err != nil || outcome.HadRows {
		s.rowCount = -1
	}
	if len(s.writes.uncommitted) > 0 && !s.transactionOpen() {
		s.Committed()
	}
	s.publishIdle()
	outcome.OK.Warnings = s.WarningCount()
	return outcome.OK, err
}

func (s *Session) publishIdle() {
	open := s.transactionOpen()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activity.Keyspace, s.activity.InTransaction = s.Keyspace, open
	s.activity.Running, s.activity.SQL = false, nil
}

// Activity tells what the session is doing, with up to textLimit bytes of its statement. Any goroutine may call it.
func (s *Session) Activity(textLimit int) Activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	activity := s.activity
	activity.SQL = bytes.Clone(activity.SQL[:min(len(activity.SQL), textLimit)])
	return activity
}

// Kill stops the running statement, if any, on all its shards. Any goroutine may call it.
func (s *Session) Kill() {
	s.mu.Lock()
	if s.activity.Running {
		s.cancel(ErrInterrupted)
	}
	s.mu.Unlock()
	s.RepeatKill()
}

// RepeatKill tells the shards again if a killed statement still runs: a KILL that overtakes its statement
// does nothing. Any goroutine may call it.
func (s *Session) RepeatKill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		for _, h := range s.holds {
			h.conn.Cancel()
		}
	}
}
