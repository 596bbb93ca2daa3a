package engine

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/stats"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
)

// What repeated reads may use, apart from all that clients use.
const (
	mirrorReads       = 16
	mirrorTime        = 10 * time.Second
	mirrorMemory      = 64 << 20
	longestMirrored   = 1 << 20
	mirrorLogInterval = time.Minute
)

// MirrorCount says what became of the reads that one mirror rule picked.
type MirrorCount struct {
	From      string `json:"from_table"`
	To        string `json:"to_table"`
	Same      uint64 `json:"same"`
	Different uint64 `json:"different"`
	Failed    uint64 `json:"failed"`
	// Dropped reads were not repeated, because the mirror was busy or they were too long.
	Dropped uint64 `json:"dropped"`
}

// Mirror repeats reads in the background, as mirror rules ask, and compares their results with the client's.
type Mirror struct {
	engine   *Engine
	sessions *session.Environment
	slots    chan struct{}

	mu       sync.Mutex
	counts   []MirrorCount
	loggedAt time.Time
}

// StartMirror makes the engine obey mirror rules. The sessions must have pools of their own, so that
// no client waits for a connection that a repeated read holds.
func (e *Engine) StartMirror(sessions *session.Environment) *Mirror {
	config := e.config
	config.QueryMemory, config.ProcessMemory = min(config.QueryMemory, mirrorMemory), mirrorMemory
	e.mirror = &Mirror{engine: New(config, e.schemas, e.ids, e.system), sessions: sessions, slots: make(chan struct{}, mirrorReads)}
	e.mirror.engine.repeats = true
	return e.mirror
}

// Counts returns the counts since the proxy started.
func (m *Mirror) Counts() []MirrorCount {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.counts)
}

// answerAndMirror answers a query, and has it repeated if a mirror rule picks it.
func (x *execution) answerAndMirror(router *routing.Router, out wire.Sink) (wire.OK, error) {
	rule, found := x.mirrorRule(router)
	if !found || rand.Float64()*100 >= rule.Percent || !x.isPlainRead() {
		return x.answer(out)
	}
	seen := &digest{Sink: out}
	ok, err := x.answer(seen)
	if err == nil {
		x.mirror.start(rule, x.session, x.query, seen.sum)
	}
	return ok, err
}

// mirrorRule returns, of the rules for the statement's tables, the one with the smallest share.
func (x *execution) mirrorRule(router *routing.Router) (least routing.MirrorRule, found bool) {
	for _, table := range x.plan.Reads {
		if rule, ok := router.MirrorRule(x.homeOf(table), x.session.Tablet); ok && (!found || rule.Percent < least.Percent) {
			least, found = rule, true
		}
	}
	return least, found
}

// isPlainRead reports whether the query changes nothing, and means the same on another connection.
func (x *execution) isPlainRead() bool {
	s, effects := x.session, x.plan.Effects
	_, takesIDs := x.plan.Root.(*plan.NextValues)
	changes := takesIDs || x.plan.Locks || len(effects.Assigns) > 0 || effects.SetsInsertID || effects.UsesLocks
	return !changes && !x.inner && x.trace == nil && !s.Txn.InTransaction() && s.Shard == "" && len(s.Temporary) == 0
}

// start never waits: a read that finds no free slot is dropped.
func (m *Mirror) start(rule routing.MirrorRule, client *session.Session, q Query, want uint64) {
	if q.size() > longestMirrored || !m.takeSlot() {
		m.count(rule, func(c *MirrorCount) { c.Dropped++ })
		return
	}
	s, sql := m.sessions.Twin(client), bytes.Clone(q.Statement.SQL)
	copied := Query{Statement: &lexer.Statement{}, Binary: q.Binary}
	for _, param := range q.Params {
		copied.Params = append(copied.Params, param.Clone())
	}
	go func() {
		defer func() { <-m.slots }()
		got, err := m.repeat(s, copied, sql)
		m.judge(rule, copied.Statement, got == want, err)
	}()
}

func (q Query) size() int {
	size := len(q.Statement.SQL)
	for _, param := range q.Params {
		size += len(param.Value(nil).Bytes)
	}
	return size
}

func (m *Mirror) takeSlot() bool {
	select {
	case m.slots <- struct{}{}:
		return true
	default:
		return false
	}
}

func (m *Mirror) repeat(s *session.Session, q Query, sql []byte) (sum uint64, err error) {
	defer func() {
		if fault := recover(); fault != nil { // As for a client, it must end this statement alone.
			err = fmt.Errorf("panic: %v", fault)
		}
	}()
	defer s.Close()
	if err := q.Statement.Scan(sql, s.Mode); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(s.Begin(sql), mirrorTime)
	defer cancel()
	defer context.AfterFunc(ctx, s.Kill)()
	seen := &digest{Sink: discard{}}
	_, err = m.engine.Execute(ctx, s, q, seen)
	_, err = s.End(session.Outcome{Err: err})
	return seen.sum, err
}

func (m *Mirror) judge(rule routing.MirrorRule, statement *lexer.Statement, same bool, err error) {
	complains := false
	m.count(rule, func(c *MirrorCount) {
		switch {
		case err != nil:
			c.Failed++
		case !same:
			c.Different++
		default:
			c.Same++
			return
		}
		if complains = time.Since(m.loggedAt) > mirrorLogInterval; complains {
			m.loggedAt = time.Now()
		}
	})
	if !complains {
		return
	}
	log := slog.With("from", rule.FromTable, "to", rule.ToTable, "query", stats.TextOf(statement))
	if err != nil {
		log.Warn("a mirrored read failed", "errno", wire.SQLError(err).Code) // Its message may quote values.
	} else {
		log.Warn("a mirrored read gave other rows")
	}
}

func (m *Mirror) count(rule routing.MirrorRule, add func(*MirrorCount)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.IndexFunc(m.counts, func(c MirrorCount) bool { return c.From == rule.FromTable && c.To == rule.ToTable })
	if i < 0 {
		i, m.counts = len(m.counts), append(m.counts, MirrorCount{From: rule.FromTable, To: rule.ToTable})
	}
	add(&m.counts[i])
}
