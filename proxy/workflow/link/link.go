// Package link is a workflow's connections to its shards: how an owner takes them over from its
// predecessor, and the few things that it asks of a shard besides rows.
package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Mode is the sql_mode under which a column takes back any value that it can hold.
const Mode = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"

// setUp lets values pass unchanged. The source has checked the foreign keys already.
const setUp = "SET sql_mode = '" + Mode + "', time_zone = '+00:00', character_set_results = NULL, foreign_key_checks = 0, " +
	"transaction_isolation = 'REPEATABLE-READ', sql_safe_updates = 0, sql_quote_show_create = 1, max_execution_time = 0, " +
	"lock_wait_timeout = 5, innodb_lock_wait_timeout = 5, wait_timeout = 31536000"

// ErrBusy means that a step gave up waiting, and may succeed another time.
var ErrBusy = errors.New("timed out")

// Link is a connection to a shard's primary. It never reconnects.
type Link struct {
	*backend.Conn
	Shard  *vschema.Shard
	detach func() bool
}

// Group has a link to each of several shards.
type Group []*Link

// Open connects to the shards. The links break when ctx ends.
func Open(ctx context.Context, login backend.Config, shards []*vschema.Shard) (Group, error) {
	group := make(Group, len(shards))
	for i, shard := range shards {
		group[i] = &Link{Shard: shard}
	}
	err := group.Each(func(l *Link) (err error) {
		if l.Conn, err = backend.DialShard(ctx, login, l.Shard); err != nil {
			return err
		}
		l.detach = context.AfterFunc(ctx, l.Interrupt)
		return l.Run(setUp)
	})
	if err != nil {
		group.Close()
		return nil, err
	}
	return group, nil
}

// Seize is Open for links that must have no rival. It returns once MySQL has ended every earlier
// link that was seized under the same claim, with all its locks and its transaction.
func Seize(ctx context.Context, login backend.Config, shards []*vschema.Shard, claim string) (Group, error) {
	group, err := Open(ctx, login, shards)
	if err != nil {
		return nil, err
	}
	if err := group.Each(func(l *Link) error { return l.seize(claim) }); err != nil {
		group.Close()
		return nil, err
	}
	return group, nil
}

func (l *Link) seize(claim string) error {
	const patienceSeconds = 10
	lock := fmt.Sprintf("'switchyard_%x'", xxhash.Sum64String(claim+"\x00"+l.Shard.Database))
	rival, err := l.Value("SELECT IS_USED_LOCK(" + lock + ")")
	if err != nil {
		return err
	}
	if rival != "" {
		if err := l.Run("KILL " + rival); err != nil && !wire.HasCode(err, mysql.ER_NO_SUCH_THREAD) {
			return err
		}
	}
	won, err := l.Value(fmt.Sprintf("SELECT GET_LOCK(%s, %d)", lock, patienceSeconds))
	if err == nil && won != "1" {
		return errors.New("an earlier owner's connection has not ended yet")
	}
	return err
}

// Each runs work on all links at once, and returns the first failure in their order.
func (g Group) Each(work func(*Link) error) error {
	failures := make([]error, len(g))
	var running sync.WaitGroup
	for i, l := range g {
		running.Go(func() { failures[i] = work(l) })
	}
	running.Wait()
	if at := slices.IndexFunc(failures, func(err error) bool { return err != nil }); at >= 0 {
		return fmt.Errorf("shard %s: %w", g[at].Shard, failures[at])
	}
	return nil
}

// Run runs the same statements on every link.
func (g Group) Run(statements ...string) error {
	return g.Each(func(l *Link) error { return l.Run(statements...) })
}

// Holding returns the links to those shards that hold the table.
func (g Group) Holding(table *vschema.Table) Group {
	return slices.DeleteFunc(slices.Clone(g), func(l *Link) bool { return !l.Holds(table) })
}

// Holds reports whether the link's shard is one of the table's.
func (l *Link) Holds(table *vschema.Table) bool { return slices.Contains(table.Shards(), l.Shard) }

// Interrupt breaks all links. Any goroutine may call it.
func (g Group) Interrupt() {
	for _, l := range g {
		l.Interrupt()
	}
}

// Close closes all links.
func (g Group) Close() {
	for _, l := range g {
		if l.Conn != nil {
			l.detach()
			l.Close()
		}
	}
}

// Cut reads how far each shard has come.
func (g Group) Cut() (binlog.Cut, error) {
	cut := binlog.Cut{}
	var mu sync.Mutex
	return cut, g.Each(func(l *Link) error {
		position, err := Executed(l.Conn)
		mu.Lock()
		defer mu.Unlock()
		cut[l.Shard.Name] = position
		return err
	})
}

// Executed returns all that the server has committed.
func Executed(conn *backend.Conn) (binlog.Position, error) {
	result, err := conn.Query("SELECT @@global.gtid_executed")
	if err != nil {
		return binlog.Position{}, err
	}
	return binlog.ParsePosition(string(result.Rows[0][0]))
}

// Run runs statements until one fails.
func (l *Link) Run(statements ...string) error {
	for _, sql := range statements {
		if _, err := l.Exec(sql); err != nil {
			return err
		}
	}
	return nil
}

// Value returns a query's first cell, which is empty if there is none.
func (l *Link) Value(sql string) (string, error) {
	result, err := l.Query(sql)
	if err != nil || len(result.Rows) == 0 {
		return "", err
	}
	return string(result.Rows[0][0]), nil
}

// Stream visits a query's rows. A row is valid only during its visit.
func (l *Link) Stream(sql string, visit func(wire.Row) error) error {
	if err := l.Send(backend.Request{SQL: []byte(sql)}); err != nil {
		return err
	}
	result, err := l.Receive()
	for err == nil {
		var row wire.Row
		if row, err = result.Next(); row == nil {
			break
		}
		err = visit(row)
	}
	return err
}

// Within runs a statement that clients queue behind while it waits for a table's lock. MySQL's own
// limits count whole seconds, which is too long for them.
func (l *Link) Within(patience time.Duration, sql string) error {
	cancelled := make(chan struct{})
	timer := time.AfterFunc(patience, func() {
		l.Cancel()
		close(cancelled)
	})
	err := l.Run(sql)
	if !timer.Stop() {
		<-cancelled
		l.AwaitCancel()
	}
	if wire.HasCode(err, mysql.ER_QUERY_INTERRUPTED, mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK) {
		return fmt.Errorf("%w waiting for a transaction or query that uses the tables", ErrBusy)
	}
	return err
}
