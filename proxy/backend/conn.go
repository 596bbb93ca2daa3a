package backend

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// ErrLost marks the failure of a connection, as opposed to an error that the server reported for a statement.
// Whether the requests without a reply have run is unknown.
var ErrLost = errors.New("lost connection")

// Request is one statement.
type Request struct {
	SQL    []byte
	Params []wire.Param // only with Binary
	Binary bool         // run it as a prepared statement, which stays prepared on the connection
}

// Conn is one connection to a server. Only Cancel and Interrupt may be called while another goroutine uses it.
type Conn struct {
	target  target
	config  Config
	pool    *pool // nil if dialled directly
	socket  *wire.Socket
	stream  *wire.Stream
	id      uint32
	version string

	applied, wanted *Settings
	statements      statementCache

	replies replyQueue
	held    []func() // requests that wait for earlier replies, because a PREPARE must come first
	result  Result
	status  uint16

	err        error // why it is broken
	reported   error // the server's last error, for TakeError
	tainted    bool  // it holds state that applied does not describe
	detached   bool  // it no longer counts towards its pool's size
	doomed     atomic.Bool
	cancelling sync.Mutex
	idleSince  time.Time
}

// Use sets the settings for the requests that follow.
func (c *Conn) Use(settings *Settings) { c.wanted = settings.orEmpty() }

// Settings returns those that the next request will run under.
func (c *Conn) Settings() *Settings { return c.wanted }

// Assigned records that a statement on this connection has given a variable the value that literal spells.
func (c *Conn) Assigned(name, literal string) {
	c.applied, c.wanted = c.applied.With(name, literal), c.wanted.With(name, literal)
}

// Distrust makes the next request set a user variable afresh, whatever value the connection is thought to hold.
func (c *Conn) Distrust(name string) { c.applied = c.applied.With(name, "?") }

// Send queues a request. Several may be queued; Receive returns their replies in order.
func (c *Conn) Send(r Request) error {
	if c.err != nil {
		return c.err
	}
	if len(c.held) > 0 || c.busy() && r.Binary && c.statements.find(r, c.wanted) == nil {
		c.holdRequest(r)
	} else {
		c.send(r)
	}
	return c.err
}

func (c *Conn) send(r Request) {
	c.applySettings()
	c.tainted = c.tainted || mayAssignUnreported(r.SQL)
	if !r.Binary {
		c.write(append(c.stream.BeginCommand(mysql.COM_QUERY), r.SQL...), expected{kind: textReply})
		return
	}
	id, err := c.prepared(r)
	if err != nil {
		c.replies.push(expected{kind: refusedReply, refusal: err})
		return
	}
	c.write(wire.AppendExecute(c.stream.BeginCommand(mysql.COM_STMT_EXECUTE), id, r.Params), expected{kind: binaryReply})
}

// mayAssignUnreported looks for "@a :=" and "INTO @a", which MySQL leaves out of its reports of changed state.
// It errs towards yes, as for an at sign that follows a comment.
func mayAssignUnreported(sql []byte) bool {
	if bytes.IndexByte(sql, '@') < 0 {
		return false
	}
	for before := range bytes.SplitSeq(sql[:bytes.LastIndexByte(sql, '@')], []byte("@")) {
		before = bytes.TrimRight(before, " \t\r\v\f")
		if end := before[max(0, len(before)-len("into")):]; bytes.EqualFold(end, []byte("into")) ||
			bytes.HasSuffix(end, []byte("*/")) || bytes.HasSuffix(end, []byte("\n")) {
			return true
		}
	}
	return bytes.Contains(sql, []byte(":="))
}

// Defer queues a statement whose OK is consumed silently. If it fails, so do the next Receive and the connection.
func (c *Conn) Defer(sql string) {
	if len(c.held) > 0 {
		c.hold(func() { c.sendSilently(sql) })
	} else {
		c.sendSilently(sql)
	}
}

func (c *Conn) sendSilently(sql string) {
	c.applySettings()
	c.write(append(c.stream.BeginCommand(mysql.COM_QUERY), sql...), expected{kind: silentReply})
}

func (c *Conn) holdRequest(r Request) {
	kept := Request{SQL: bytes.Clone(r.SQL), Binary: r.Binary}
	for _, param := range r.Params {
		kept.Params = append(kept.Params, param.Clone())
	}
	c.hold(func() { c.send(kept) })
}

func (c *Conn) hold(send func()) {
	settings := c.wanted
	c.held = append(c.held, func() {
		defer c.Use(c.wanted)
		c.Use(settings)
		send()
	})
}

// applySettings queues the SET that the next request needs. Were it to fail, that request would still run;
// so settings that this server has never accepted get a round trip of their own.
func (c *Conn) applySettings() {
	from, to := c.applied, c.wanted
	if from.identity == to.identity {
		return
	}
	c.applied = to
	command := c.stream.BeginCommand(mysql.COM_QUERY)
	if c.IsMariaDB() {
		command = appendChange(command, from.forMariaDB(), to.forMariaDB())
	} else {
		command = appendChange(command, from, to)
	}
	c.write(command, expected{kind: silentReply})
	if c.pool == nil || c.busy() || from.systemIdentity == to.systemIdentity || c.pool.server.hasAccepted(to) {
		return
	}
	if c.readSilentReplies() == nil {
		c.pool.server.noteAccepted(to)
	}
}

func (c *Conn) write(packet []byte, reply expected) {
	if c.err != nil {
		return
	}
	c.replies.push(reply)
	if err := c.stream.End(packet); err != nil {
		c.lose(err)
	}
}

// Flush writes the queued requests.
func (c *Conn) Flush() error {
	if c.err == nil {
		if err := c.stream.Flush(); err != nil {
			c.lose(err)
		}
	}
	return c.err
}

// Exec runs a statement and drops its rows, if any. No earlier reply may be unread.
func (c *Conn) Exec(sql string) (wire.OK, error) {
	result, err := c.roundTrip(sql)
	if err != nil {
		return wire.OK{}, err
	}
	err = result.skipRows()
	return result.OK(), err
}

// Query runs a statement and returns its whole result. No earlier reply may be unread.
func (c *Conn) Query(sql string) (*wire.Table, error) {
	result, err := c.roundTrip(sql)
	if err != nil {
		return nil, err
	}
	table := &wire.Table{Header: result.Columns()}
	if _, err := result.CopyRows(table); err != nil {
		return nil, err
	}
	return table, nil
}

func (c *Conn) roundTrip(sql string) (*Result, error) {
	if err := c.requireQuiet(); err != nil {
		return nil, err
	}
	if err := c.Send(Request{SQL: []byte(sql)}); err != nil {
		return nil, err
	}
	return c.Receive()
}

// requireQuiet makes sure that the next reply belongs to the next request.
func (c *Conn) requireQuiet() error {
	if c.err == nil && (c.replies.awaited > 0 || len(c.held) > 0) {
		return fmt.Errorf("%s: an earlier reply is unread", c.target)
	}
	_ = c.result.Close() // Nobody waits for that statement's outcome.
	return c.err
}

// busy tells whether a reply is yet to be read by the connection's user.
func (c *Conn) busy() bool { return c.replies.awaited > 0 || c.result.unfinished() }

// lose breaks the connection after a fault in transport or protocol.
func (c *Conn) lose(cause error) {
	if errors.Is(cause, wire.ErrMalformed) {
		cause = errors.New("malformed reply") // not the client's packet, as the MySQL error would suggest
	}
	c.breakWith(fmt.Errorf("%w to %s: %w", ErrLost, c.target, cause))
}

func (c *Conn) breakWith(err error) {
	if c.err == nil {
		c.err = err
		c.socket.Interrupt()
	}
}

// Broken tells whether the connection has failed, which ends its transaction and locks.
func (c *Conn) Broken() bool { return c.err != nil }

// TakeError returns the server's last error since the previous call, also one in a reply that was dropped unread.
func (c *Conn) TakeError() error {
	err := c.reported
	c.reported = nil
	return err
}

// Doom makes Release close the connection. It works as usual until then.
func (c *Conn) Doom() { c.doomed.Store(true) }

// Taint makes Release reset the connection, after a statement that may have left locks or variables on it.
func (c *Conn) Taint() { c.tainted = true }

// InTransaction tells whether a transaction was open at the last reply that was not an error.
func (c *Conn) InTransaction() bool { return c.status&mysql.SERVER_STATUS_IN_TRANS != 0 }

// ID is the server's number for this connection.
func (c *Conn) ID() uint32 { return c.id }

// Address is the server's host and port.
func (c *Conn) Address() string { return c.target.address }

// TakeWarnings returns the number of warnings in the last reply, once.
func (c *Conn) TakeWarnings() uint16 {
	count := c.result.warnings
	c.result.warnings = 0
	return count
}

// Interrupt breaks the connection at once. Any goroutine may call it.
func (c *Conn) Interrupt() {
	c.Doom()
	c.socket.Interrupt()
}

// Close closes a connection that Dial or DialShard opened. A pooled one is released instead.
func (c *Conn) Close() {
	if c.stream != nil && c.err == nil && !c.busy() && c.replies.empty() {
		// A goodbye keeps the server from logging an aborted connection.
		c.stream.Queue(c.stream.BeginCommand(mysql.COM_QUIT))
		_ = c.stream.Flush()
	}
	c.err = fmt.Errorf("%w to %s: closed", ErrLost, c.target)
	_ = c.socket.Close() // Nothing is left to lose.
}

// IsMariaDB tells whether the server is MariaDB.
func (c *Conn) IsMariaDB() bool { return strings.Contains(c.version, "MariaDB") }
