package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

// client is one connection. It belongs to one goroutine; others use only the socket and the atomic fields.
//
// Errors in writing a reply are not checked where they happen: they stay, and end the wait for the next command.
type client struct {
	server   *server
	id       uint32
	socket   *wire.Socket
	wire     *wire.Client
	login    wire.Login
	accounts *accounts // the version that the session's grants come from
	session  *session.Session

	multiStatements bool
	localFile       func(name string) (io.ReadCloser, error) // nil if the client allows none
	scanned         lexer.Statement                          // reused from query to query
	prepared        map[uint32]*prepared
	lastPrepared    uint32
	named           map[string]*prepared // by PREPARE name FROM
	afterUse        uint64               // the number of the command that follows the last USE

	visible  atomic.Pointer[session.Session]
	commands atomic.Uint64
	seen     atomic.Pointer[sighting]
	leaving  atomic.Bool
}

// guard runs a step so that a panic ends this connection alone. It tells whether the client stays.
func (c *client) guard(step func()) (stays bool) {
	defer func() {
		if fault := recover(); fault != nil {
			slog.Error("a panic ended a client's connection", "connection", c.id, "panic", fault, "stack", string(debug.Stack()))
			if c.wire != nil {
				_ = c.wire.Fail(errors.New("an internal error ended the connection; the proxy's log has the details"))
			}
		}
	}()
	step()
	return !c.leaving.Load()
}

func (c *client) close() {
	defer c.socket.Close()
	defer c.server.unregister(c)
	c.forgetStatements()
	if c.session != nil {
		c.session.Close()
	}
	if c.wire != nil {
		_ = c.wire.Close() // Nobody is left to tell.
	}
}

func (c *client) serve() {
	if c.login.Has(mysql.CLIENT_LOCAL_FILES) {
		c.localFile = c.wire.LocalFile
	}
	for !c.leaving.Load() {
		command, payload, err := c.wire.ReadCommand()
		if err != nil {
			c.explainReadError(err)
			return
		}
		c.commands.Add(1)
		if err := c.followAccount(); err != nil {
			_ = c.wire.Fail(err)
			return
		}
		c.wire.Status = c.session.Status()
		if err := c.handle(command, payload); err != nil {
			_ = c.wire.Fail(err)
		}
		if c.session.Txn.Lost() || c.server.draining.Load() && c.session.Status()&mysql.SERVER_STATUS_IN_TRANS == 0 {
			return
		}
	}
}

func (c *client) explainReadError(err error) {
	if errors.Is(err, wire.ErrPacketTooLarge) {
		defer c.limitLoginTime()()
		c.wire.SkipPacket() // A client reads no answer until it has sent it all.
		_ = c.wire.Fail(mysql.NewError(mysql.ER_NET_PACKET_TOO_LARGE,
			fmt.Sprintf("Got a packet bigger than 'max_allowed_packet' bytes (limits.packet_size is %d)", c.server.config.Limits.PacketSize)))
	}
}

// handle answers one command, unless it fails.
func (c *client) handle(command byte, payload []byte) error {
	switch command {
	case mysql.COM_QUERY:
		if c.confirmsUse(payload) {
			return c.sendTarget()
		}
		return c.query(payload)
	case mysql.COM_STMT_EXECUTE, mysql.COM_STMT_SEND_LONG_DATA, mysql.COM_STMT_FETCH, mysql.COM_STMT_RESET, mysql.COM_STMT_CLOSE:
		return c.handlePrepared(command, payload)
	case mysql.COM_STMT_PREPARE:
		return c.handlePrepare(payload)
	case mysql.COM_PING:
		return c.wire.Finish(wire.OK{})
	case mysql.COM_INIT_DB:
		return c.acknowledge(func(context.Context) error { return c.aimAt(string(payload)) })
	case mysql.COM_RESET_CONNECTION:
		return c.acknowledge(c.reset)
	case mysql.COM_PROCESS_KILL:
		id, _, err := wire.CutUint32(payload)
		if err != nil {
			return err
		}
		return c.acknowledge(func(context.Context) error { return c.killClient(uint64(id), false) })
	case mysql.COM_FIELD_LIST:
		return c.fieldList(payload)
	case mysql.COM_STATISTICS:
		return c.wire.WritePacket([]byte(c.server.statistics()))
	case mysql.COM_SET_OPTION:
		return c.setOption(payload)
	case mysql.COM_CHANGE_USER:
		c.changeUser(payload)
		return nil
	case mysql.COM_QUIT:
		c.leaving.Store(true)
		return nil
	default:
		return mysql.NewDefaultError(mysql.ER_UNKNOWN_COM_ERROR)
	}
}

// asStatement does work that is no SQL statement as if it were one: it can be killed, and sets the warnings.
func (c *client) asStatement(work func(context.Context) error) error {
	_, err := c.session.End(session.Outcome{Aside: true, Err: work(c.session.Begin(nil))})
	c.wire.Status = c.session.Status()
	return err
}

// acknowledge is asStatement for a command that is answered with OK.
func (c *client) acknowledge(work func(context.Context) error) error {
	if err := c.asStatement(work); err != nil {
		return err
	}
	return c.wire.Finish(wire.OK{})
}

func (c *client) reset(ctx context.Context) error {
	defer c.followTimeout()
	c.forgetStatements()
	return c.session.Reset(ctx)
}

// followTimeout hands the session's net_write_timeout to the socket.
func (c *client) followTimeout() { c.socket.Patience = c.session.Timeout("net_write_timeout") }

func (c *client) setOption(payload []byte) error {
	if len(payload) != 2 || payload[0] > mysql.MYSQL_OPTION_MULTI_STATEMENTS_OFF || payload[1] != 0 {
		return mysql.NewDefaultError(mysql.ER_UNKNOWN_COM_ERROR)
	}
	c.multiStatements = payload[0] == mysql.MYSQL_OPTION_MULTI_STATEMENTS_ON
	return c.wire.WriteEOF(0)
}
