package backend

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	restingBuffer = 16 << 10
	maxReply      = 1 << 30 // the most that MySQL sends in one packet

	// setUp makes a new connection independent of the server's defaults. The long time-out lets a shard wait
	// while we read the others, and state tracking reports what a trigger or routine leaves behind.
	setUp = "SET NAMES utf8mb4, autocommit=1, completion_type=NO_CHAIN, sql_select_limit=18446744073709551615, " +
		"auto_increment_increment=1, auto_increment_offset=1, net_write_timeout=31536000, " +
		"session_track_system_variables='', session_track_state_change=ON"
)

// The defaults of a Config.
const (
	DefaultTimeout       = 5 * time.Second
	DefaultPoolSize      = 64
	DefaultPoolWait      = 10 * time.Second
	DefaultMaxReplicaLag = 30 * time.Second
)

// Config says how to reach the shards. Zero sizes and durations stand for the defaults.
type Config struct {
	User, Password string
	TLS            *tls.Config   // nil for plain TCP
	Timeout        time.Duration // for a login or a health check
	PoolSize       int           // connections per shard and server
	PoolWait       time.Duration // for a free connection
	MaxReplicaLag  time.Duration
}

func (c Config) withDefaults() Config {
	c.Timeout = cmp.Or(c.Timeout, DefaultTimeout)
	c.PoolSize = cmp.Or(c.PoolSize, DefaultPoolSize)
	c.PoolWait = cmp.Or(c.PoolWait, DefaultPoolWait)
	c.MaxReplicaLag = cmp.Or(c.MaxReplicaLag, DefaultMaxReplicaLag)
	return c
}

// target is what a connection is opened to. For a bare server, it has only the address.
type target struct {
	address, keyspace, shard, database string
	foundRows                          bool
}

func shardTarget(shard *vschema.Shard, address string) target {
	return target{address: address, keyspace: shard.Keyspace, shard: shard.Name, database: shard.Database}
}

func (t target) String() string {
	if t.keyspace == "" {
		return "server " + t.address
	}
	return fmt.Sprintf("shard %s/%s at %s", t.keyspace, t.shard, t.address)
}

// Dial opens a connection to a server, outside any pool and with no default database.
// The context bounds only the login; Interrupt stops later work.
func Dial(ctx context.Context, config Config, address string) (*Conn, error) {
	return dial(ctx, config.withDefaults(), target{address: address})
}

// DialShard is Dial for a shard's database on its primary.
func DialShard(ctx context.Context, config Config, shard *vschema.Shard) (*Conn, error) {
	return dial(ctx, config.withDefaults(), shardTarget(shard, shard.Primary))
}

func dial(ctx context.Context, config Config, to target) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", to.address)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", to, err)
	}
	socket, err := wire.NewSocket(tcp.(*net.TCPConn))
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", to, err)
	}
	c := &Conn{target: to, socket: socket, config: config, applied: noSettings, wanted: noSettings}
	stop := context.AfterFunc(ctx, socket.Interrupt)
	if err = c.logIn(ctx); err == nil {
		_, err = c.Exec(setUp)
	}
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		c.Close()
		return nil, loginError(to, err)
	}
	c.tainted = false
	return c, nil
}

func (c *Conn) logIn(ctx context.Context) (err error) {
	defer func() {
		if recover() != nil { // go-mysql panics on a short greeting.
			err = errors.New("the greeting is not MySQL's")
		}
	}()
	dialed := func(context.Context, string, string) (net.Conn, error) { return c.socket, nil }
	login, err := client.ConnectWithDialer(ctx, "tcp", c.target.address, c.config.User, c.config.Password, c.target.database, dialed, c.loginOptions)
	if err != nil {
		return err
	}
	c.id, c.version = login.GetConnectionID(), login.GetServerVersion()
	c.stream = wire.NewStream(login.Conn.Conn, restingBuffer, maxReply)
	return nil
}

func (c *Conn) loginOptions(login *client.Conn) error {
	login.BufferSize = 4 << 10
	login.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES)
	login.SetAttributes(map[string]string{"program_name": "switchyard"})
	if c.config.TLS != nil {
		secure := c.config.TLS.Clone()
		host, _, _ := net.SplitHostPort(c.target.address) // It has been dialled, so it splits.
		secure.ServerName = cmp.Or(secure.ServerName, host)
		login.SetTLSConfig(secure)
	}
	err := errors.Join(login.SetCapability(mysql.CLIENT_MULTI_RESULTS), login.SetCapability(mysql.CLIENT_PS_MULTI_RESULTS),
		login.SetCapability(mysql.CLIENT_SESSION_TRACK))
	if c.target.foundRows {
		err = errors.Join(err, login.SetCapability(mysql.CLIENT_FOUND_ROWS))
	}
	return err
}

// loginError names the target inside a MySQL error too, since a client sees nothing around one.
func loginError(to target, err error) error {
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		return &mysql.MyError{Code: refusal.Code, State: refusal.State, Message: fmt.Sprintf("connect to %s: %s", to, refusal.Message)}
	}
	return fmt.Errorf("connect to %s: %w", to, err)
}
