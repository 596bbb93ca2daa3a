package binlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	heartbeat = time.Second
	// silence is how long a server may say nothing before it counts as gone.
	silence = 10 * heartbeat
	// readAhead bounds the events that wait in memory.
	readAhead = 256
)

// ErrBroken marks what no second attempt can get past.
var ErrBroken = errors.New("the binlog cannot be followed")

// Change is one row's insert, update or delete. A row has a cell for each column, as Selector reads it.
type Change struct {
	Table string
	// Before is nil for an insert, and After for a delete.
	Before, After wire.Row
}

// Transaction is what one commit changed, which may be nothing of interest.
type Transaction struct {
	// IDs has two members for an XA transaction: its prepare and its commit. So a position never
	// covers a prepare whose rows are still to be applied, and a new stream reads them again.
	IDs     Position
	Changes []Change
}

// Source says what to follow.
type Source struct {
	Login  backend.Config
	Shard  *vschema.Shard
	Tables map[string]*vschema.TableSchema
	// WholeDatabase makes DDL on any table break the stream, and not only on those in Tables.
	WholeDatabase bool
	// IgnoresCase is for a server that may log names in another case than ours.
	IgnoresCase bool
}

// Stream hands each transaction that is not in from to deliver, in the order of their commits,
// until ctx ends or something fails.
func (s Source) Stream(ctx context.Context, from Position, deliver func(Transaction)) error {
	err := s.stream(ctx, from, deliver)
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok && refusal.Code == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG {
		err = fmt.Errorf("%w, as when it has been purged: %s", ErrBroken, refusal.Message)
	}
	return fmt.Errorf("shard %s: %w", s.Shard, err)
}

func (s Source) stream(ctx context.Context, from Position, deliver func(Transaction)) error {
	ctx, hangUp := context.WithCancel(ctx)
	syncer := replication.NewBinlogSyncer(s.config(ctx))
	defer syncer.Close()
	defer hangUp()
	events, err := syncer.StartSyncGTID(from.set.Clone())
	if err != nil {
		return err
	}
	a := assembler{Source: s, deliver: deliver, prepared: map[string]Transaction{}}
	for {
		event, err := events.GetEvent(ctx)
		if err != nil {
			return err
		}
		if err := a.take(event); err != nil {
			return err
		}
	}
}

func (s Source) config(ctx context.Context) replication.BinlogSyncerConfig {
	config := replication.BinlogSyncerConfig{
		// A server drops a replica when another arrives with the same id.
		ServerID: rand.Uint32() | 1<<31, Flavor: mysql.MySQLFlavor,
		Host: s.Shard.Primary, User: s.Login.User, Password: s.Login.Password,
		TimestampStringLocation: time.UTC, RenderJSONAsMySQLText: true, VerifyChecksum: true,
		HeartbeatPeriod: heartbeat, ReadTimeout: silence, DisableRetrySync: true, DiscardGTIDSet: true,
		EventCacheCount: readAhead, RowsEventDecodeFunc: s.decodeIfWanted, Logger: slog.New(slog.DiscardHandler),
		Dialer: func(_ context.Context, network, address string) (net.Conn, error) {
			return s.dial(ctx, network, address)
		},
	}
	if s.Login.TLS != nil {
		host, _, _ := net.SplitHostPort(s.Shard.Primary) // the topology holds only valid addresses
		config.TLSConfig = s.Login.TLS.Clone()
		config.TLSConfig.ServerName = cmp.Or(config.TLSConfig.ServerName, host)
	}
	return config
}

// dial ties the connection to ctx. Once that has ended it fails, which keeps the library from
// coming back to KILL its connection by an id that a restarted server may have given to another.
func (s Source) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: silence}).DialContext(ctx, network, address)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

// decodeIfWanted skips the rows of the server's other tables.
func (s Source) decodeIfWanted(event *replication.RowsEvent, data []byte) error {
	at, err := event.DecodeHeader(data)
	if err != nil || s.followed(event.Table) == "" {
		return err
	}
	return event.DecodeData(at, data)
}

// followed returns the table's name in Tables, or "".
func (s Source) followed(table *replication.TableMapEvent) string {
	if !s.isOurs(string(table.Schema)) {
		return ""
	}
	return s.listed(string(table.Table))
}

func (s Source) isOurs(database string) bool {
	return database == s.Shard.Database || s.IgnoresCase && strings.EqualFold(database, s.Shard.Database)
}

func (s Source) listed(table string) string {
	if s.Tables[table] != nil {
		return table
	}
	if s.IgnoresCase {
		for name := range s.Tables {
			if strings.EqualFold(name, table) {
				return name
			}
		}
	}
	return ""
}
