package proxy

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// How much of a statement SHOW PROCESSLIST shows, without and with FULL.
const (
	shortStatement = 100
	fullStatement  = 1<<16 - 1
)

// killStatement runs KILL [CONNECTION | QUERY] id.
func (c *client) killStatement(ctx context.Context, stmt *lexer.Statement) error {
	cur := stmt.Cursor()
	cur.Next()
	queryOnly := !cur.Accept("connection") && cur.Accept("query")
	expression := cur.Until()
	if len(expression) == 0 || !cur.AtEnd() {
		return cur.SyntaxError()
	}
	id, err := strconv.ParseUint(string(expression), 10, 64)
	if err != nil {
		table, err := c.selectTable(ctx, fmt.Sprintf("SELECT CAST((%s) AS UNSIGNED) LIMIT 1", expression))
		if err != nil {
			return err
		}
		id, _ = strconv.ParseUint(string(table.Rows[0][0]), 10, 64) // NULL is 0, which nobody has.
	}
	return c.killClient(id, queryOnly)
}

func (c *client) killClient(id uint64, queryOnly bool) error {
	var victim *session.Session
	target := c.server.find(uint32(min(id, math.MaxUint32)))
	if target != nil {
		victim = target.visible.Load()
	}
	switch {
	case victim == nil:
		return mysql.NewError(mysql.ER_NO_SUCH_THREAD, fmt.Sprintf("Unknown thread id: %d", id))
	case !c.session.Oversees(victim):
		return mysql.NewError(mysql.ER_KILL_DENIED_ERROR, fmt.Sprintf("You are not owner of thread %d", id))
	case target == c:
		if !queryOnly {
			c.leaving.Store(true)
		}
		return session.ErrInterrupted
	case queryOnly:
		victim.Kill()
	default:
		target.kill()
	}
	return nil
}

// processList lists the clients of this proxy that the viewer oversees.
func (s *server) processList(viewer *session.Session, textLimit int) *wire.Table {
	table := &wire.Table{Header: []wire.Column{
		wire.UintColumn("Id"), wire.TextColumn("User"), wire.TextColumn("Host"), wire.TextColumn("db"),
		wire.TextColumn("Command"), wire.UintColumn("Time"), wire.TextColumn("State"), wire.TextColumn("Info"),
	}}
	clients := s.allClients()
	slices.SortFunc(clients, func(a, b *client) int { return cmp.Compare(a.id, b.id) })
	for _, other := range clients {
		if seen := other.visible.Load(); seen != nil && viewer.Oversees(seen) {
			table.Rows = append(table.Rows, other.processRow(seen, textLimit))
		}
	}
	return table
}

func (c *client) processRow(s *session.Session, textLimit int) wire.Row {
	activity := s.Activity(textLimit)
	command, state, seconds := "Sleep", "", 0
	if activity.Running {
		command, state = "Query", "executing"
	}
	if seen := c.seen.Load(); seen != nil && seen.commands == c.commands.Load() && seen.running == activity.Running {
		seconds = int(time.Since(seen.since).Seconds())
	}
	row := wire.TextRow(fmt.Sprint(c.id), s.User, c.socket.RemoteAddr().String(), activity.Keyspace, command, strconv.Itoa(seconds), state)
	if activity.Keyspace == "" {
		row[3] = nil
	}
	return append(row, activity.SQL)
}

// counters is what a proxy has done since it started.
type counters struct {
	uptime, connected, running int
	connections, questions     uint64
}

func (s *server) count() counters {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := counters{uptime: int(time.Since(s.started).Seconds()), connected: len(s.clients), connections: s.accepted, questions: s.commands}
	for _, c := range s.clients {
		n.questions += c.commands.Load()
		if seen := c.visible.Load(); seen != nil && seen.Activity(0).Running {
			n.running++
		}
	}
	return n
}

// statistics is the reply to COM_STATISTICS.
func (s *server) statistics() string {
	n := s.count()
	return fmt.Sprintf("Uptime: %d  Threads: %d  Questions: %d  Slow queries: 0  Opens: 0  Flush tables: 0  Open tables: 0  Queries per second avg: %.3f",
		n.uptime, n.connected, n.questions, float64(n.questions)/float64(max(n.uptime, 1)))
}
