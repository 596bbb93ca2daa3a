package backend

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
)

type replyKind uint8

const (
	silentReply replyKind = iota
	textReply
	binaryReply
	refusedReply // the statement failed to prepare, so nothing was sent
)

type expected struct {
	kind    replyKind
	refusal error
}

// replyQueue lists the replies that are due, oldest first.
type replyQueue struct {
	due     []expected
	head    int
	awaited int // those that are not silent
}

func (q *replyQueue) empty() bool { return q.head == len(q.due) }

func (q *replyQueue) push(reply expected) {
	if q.empty() {
		q.due, q.head = q.due[:0], 0
	}
	q.due = append(q.due, reply)
	if reply.kind != silentReply {
		q.awaited++
	}
}

func (q *replyQueue) pop() expected {
	reply := q.due[q.head]
	q.head++
	if reply.kind != silentReply {
		q.awaited--
	}
	return reply
}

// Receive flushes, and returns the reply to the oldest request, or its next result if Result.More said so.
// The Result is valid until the next Receive.
func (c *Conn) Receive() (*Result, error) {
	_ = c.result.skipRows() // The caller has moved on; a broken connection shows below.
	if !c.result.more {
		if err := c.advance(); err != nil {
			c.result.reset()
			return nil, err
		}
	}
	if err := c.result.readStart(); err != nil {
		return nil, err
	}
	return &c.result, nil
}

// advance moves on to the next reply that is not silent.
func (c *Conn) advance() error {
	for c.replies.awaited == 0 && len(c.held) > 0 && c.err == nil {
		send := c.held[0]
		c.held = c.held[1:]
		send()
	}
	if err := c.readSilentReplies(); err != nil {
		return err
	}
	if c.replies.empty() {
		return fmt.Errorf("%s: no request awaits a reply", c.target)
	}
	reply := c.replies.pop()
	c.result.conn, c.result.binary = c, reply.kind == binaryReply
	return reply.refusal
}

// readSilentReplies flushes, and consumes the silent replies at the head of the queue.
func (c *Conn) readSilentReplies() error {
	for c.Flush() == nil && !c.replies.empty() && c.replies.due[c.replies.head].kind == silentReply {
		c.replies.pop()
		packet, err := c.read()
		if err != nil {
			c.breakWith(err)
		} else if _, c.status, err = wire.ParseOK(packet); err != nil || packet[0] != mysql.OK_HEADER {
			c.lose(wire.ErrMalformed)
		}
	}
	return c.err
}

// read returns the next packet, which is not empty; an error packet becomes the error.
func (c *Conn) read() ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	packet, err := c.stream.ReadPacket()
	switch {
	case err != nil:
		c.lose(err)
	case len(packet) == 0:
		c.lose(wire.ErrMalformed)
	case packet[0] == mysql.ERR_HEADER:
		c.reported = c.serverError(wire.ParseError(packet))
		return nil, c.reported
	}
	return packet, c.err
}

// Errors after which a server closes the connection, which go-mysql has no names for.
const (
	errConnectionKilled  = 1927 // MariaDB
	errSessionWasKilled  = 3169
	errClientWasInactive = 4031
)

func (c *Conn) serverError(failure *mysql.MyError) error {
	switch failure.Code {
	case mysql.ER_SERVER_SHUTDOWN, errConnectionKilled, errSessionWasKilled, errClientWasInactive:
		// Passed on as they are, these would tell the client that its own connection has ended.
		c.lose(errors.New(failure.Message))
		return c.err
	case mysql.ER_NET_PACKET_TOO_LARGE:
		c.breakWith(failure)
	case mysql.ER_DUP_ENTRY: // It quotes the client's data, and no database.
	default:
		failure.Message = c.LogicalText(failure.Message)
	}
	return failure
}

// LogicalText replaces the physical database with the keyspace in a message from the server.
func (c *Conn) LogicalText(message string) string {
	from, to := c.target.database, c.target.keyspace
	if from == to || !strings.Contains(message, from) {
		return message
	}
	return strings.NewReplacer(
		"'"+from+".", "'"+to+".", " "+from+".", " "+to+".", "`"+from+"`.", "`"+to+"`.", "database '"+from+"'", "database '"+to+"'",
	).Replace(message)
}
