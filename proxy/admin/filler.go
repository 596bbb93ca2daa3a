package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	backfillBatch = 500
	// A writer may hold a lookup row and wait for a row of ours. No one server sees that deadlock,
	// so we wait only a second for any lock, then let go and try again.
	backfillSetUp = "SET innodb_lock_wait_timeout = 1, lock_wait_timeout = 1, sql_mode = 'STRICT_ALL_TABLES', time_zone = '+00:00'"
	lockAttempts  = 60
)

// filler writes lookup entries. It holds a share lock on the owner's rows meanwhile, so an entry is
// never written for a value that a client has just changed.
type filler struct {
	login  backend.Config
	owner  *vschema.Table
	lookup *vschema.Lookup
	unique bool
	// columns are the owner's sharding column, then the looked-up ones. So are the cells of a row.
	columns []*vschema.Column
	conns   map[role]*backend.Conn
	closers []func()
	done    Backfilled
}

// role is what a connection is for: a shard may hold both the owner and the lookup.
type role struct {
	shard *vschema.Shard
	task  string
}

func newFiller(login backend.Config, owner *vschema.Table, use *vschema.ColumnVindex) *filler {
	f := &filler{login: login, owner: owner, lookup: use.Vindex.Lookup, unique: use.Vindex.Unique, conns: map[role]*backend.Conn{}}
	for _, name := range slices.Concat(owner.Vindexes[0].Columns[:1], use.Columns) {
		f.columns = append(f.columns, owner.Schema.Column(name))
	}
	return f
}

func (f *filler) conn(ctx context.Context, shard *vschema.Shard, task string) (*backend.Conn, error) {
	if conn := f.conns[role{shard, task}]; conn != nil {
		return conn, nil
	}
	conn, err := backend.DialShard(ctx, f.login, shard)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, conn.Interrupt)
	f.closers = append(f.closers, func() { stop(); conn.Close() })
	f.conns[role{shard, task}] = conn
	_, err = conn.Exec(backfillSetUp)
	return conn, err
}

func (f *filler) close() {
	for _, closer := range f.closers {
		closer()
	}
}

// selectRows leaves out rows with a NULL, which have no entry.
func (f *filler) selectRows() string {
	var names, present []string
	for _, column := range f.columns {
		names = append(names, lexer.QuoteName(column.Name))
		present = append(present, lexer.QuoteName(column.Name)+" IS NOT NULL")
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.Join(names, ", "), lexer.QuoteName(f.owner.Name), strings.Join(present[1:], " AND "))
}

func (f *filler) fillFrom(ctx context.Context, shard *vschema.Shard) error {
	scan, err := f.conn(ctx, shard, "scan")
	if err != nil {
		return err
	}
	// The lock waits out the transactions that began to write before the vindex was applied.
	if err := retryOnLocks(func() error { return exec(scan, "LOCK TABLES "+lexer.QuoteName(f.owner.Name)+" READ", "UNLOCK TABLES") }); err != nil {
		return err
	}
	if err := scan.Send(backend.Request{SQL: []byte(f.selectRows())}); err != nil {
		return err
	}
	result, err := scan.Receive()
	if err != nil {
		return err
	}
	for {
		batch, err := nextBatch(result)
		if err != nil || len(batch) == 0 {
			return err
		}
		if err := retryOnLocks(func() error { return f.fillBatch(ctx, shard, batch) }); err != nil {
			return err
		}
		f.done.Rows += uint64(len(batch))
	}
}

func nextBatch(result *backend.Result) (batch []wire.Row, err error) {
	for len(batch) < backfillBatch {
		row, err := result.Next()
		if row == nil {
			return batch, err
		}
		batch = append(batch, row.Clone())
	}
	return batch, nil
}

// fillBatch reads again, under lock, the rows that the scan saw some time ago.
func (f *filler) fillBatch(ctx context.Context, shard *vschema.Shard, seen []wire.Row) error {
	conn, err := f.conn(ctx, shard, "lock")
	if err != nil {
		return err
	}
	defer func() { _ = exec(conn, "ROLLBACK") }() // a broken connection has let go as well
	if err := exec(conn, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "BEGIN"); err != nil {
		return err
	}
	current, err := conn.Query(f.selectRows() + " AND " + f.among(seen, 0) + " AND " + f.among(seen, 1) + " FOR SHARE")
	if err != nil {
		return err
	}
	entries, err := f.entriesByShard(current.Rows)
	if err != nil {
		return err
	}
	for _, target := range f.lookup.Table.Shards() {
		for chunk := range slices.Chunk(entries[target], 10*backfillBatch) {
			if err := f.insert(ctx, target, chunk); err != nil {
				return err
			}
		}
	}
	return nil
}

// among is the condition that a column has one of the rows' values.
func (f *filler) among(rows []wire.Row, column int) string {
	name, orNull := lexer.QuoteName(f.columns[column].Name), ""
	var values []string
	for _, row := range rows {
		values = append(values, literal(f.columns[column], row[column]))
		if row[column] == nil {
			orNull = " OR " + name + " IS NULL"
		}
	}
	return fmt.Sprintf("(%s IN (%s)%s)", name, strings.Join(values, ", "), orNull)
}

// entriesByShard spells each row's entry as a tuple.
func (f *filler) entriesByShard(rows []wire.Row) (map[*vschema.Shard][]string, error) {
	entries, table := map[*vschema.Shard][]string{}, f.lookup.Table
	for _, row := range rows {
		id, err := f.owner.Vindexes[0].Place(nil, f.columns[0].Value(row[0]))
		if err != nil {
			return nil, err
		}
		shards := table.Shards()
		if len(table.Vindexes) > 0 {
			at, err := table.Vindexes[0].Place(nil, f.columns[1].Value(row[1]))
			if err != nil {
				return nil, err
			}
			shards = []*vschema.Shard{table.Keyspace.ShardFor(at)}
		}
		entry := "("
		for i := 1; i < len(row); i++ {
			entry += literal(f.columns[i], row[i]) + ", "
		}
		for _, shard := range shards {
			entries[shard] = append(entries[shard], fmt.Sprintf("%sx'%x')", entry, id))
		}
	}
	return entries, nil
}

func (f *filler) insert(ctx context.Context, shard *vschema.Shard, entries []string) error {
	conn, err := f.conn(ctx, shard, "insert")
	if err != nil {
		return err
	}
	ok, err := conn.Exec(fmt.Sprintf("INSERT INTO %s %s VALUES %s ON DUPLICATE KEY UPDATE %[4]s = %[4]s",
		lexer.QuoteName(f.lookup.Table.Name), f.entryColumns(), strings.Join(entries, ", "), lexer.QuoteName(f.lookup.To)))
	f.done.Added += ok.AffectedRows
	if err != nil || !f.unique {
		return err
	}
	if complete, err := f.holds(conn, entries); err != nil || complete {
		return err
	}
	for _, entry := range entries {
		if complete, err := f.holds(conn, []string{entry}); err != nil {
			return err
		} else if !complete {
			return fmt.Errorf("the vindex is unique, but entry %s has the value of another row, or of a stale entry in %s", entry, f.lookup.Table)
		}
	}
	return fmt.Errorf("the vindex is unique, but rows of %s with the same %s share a value", f.owner, f.columns[0].Name)
}

func (f *filler) entryColumns() string {
	var names []string
	for _, name := range append(slices.Clone(f.lookup.From), f.lookup.To) {
		names = append(names, lexer.QuoteName(name))
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// holds reports whether each entry has a row of its own in the lookup table.
func (f *filler) holds(conn *backend.Conn, entries []string) (bool, error) {
	count, err := conn.Query(fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE %s IN (%s)",
		lexer.QuoteName(f.lookup.Table.Name), f.entryColumns(), strings.Join(entries, ", ")))
	return err == nil && string(count.Rows[0][0]) == strconv.Itoa(len(entries)), err
}

func literal(column *vschema.Column, cell []byte) string {
	switch column.Value(cell).Kind {
	case vschema.Null:
		return "NULL"
	case vschema.String:
		return lexer.QuoteString(string(cell), 0)
	case vschema.Binary:
		return fmt.Sprintf("x'%x'", cell)
	}
	return string(cell)
}

func exec(conn *backend.Conn, statements ...string) error {
	for _, sql := range statements {
		if _, err := conn.Exec(sql); err != nil {
			return err
		}
	}
	return nil
}

func retryOnLocks(attempt func() error) (err error) {
	for range lockAttempts {
		err = attempt()
		refusal, ok := errors.AsType[*mysql.MyError](err)
		if !ok || refusal.Code != mysql.ER_LOCK_WAIT_TIMEOUT && refusal.Code != mysql.ER_LOCK_DEADLOCK {
			break
		}
	}
	return err
}
