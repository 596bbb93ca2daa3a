package e2e

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// crowd keeps many clients reading by key, so that their reads share connections. Each checks its own answers.
type crowd struct {
	reads atomic.Int64
	stop  func()
}

func startCrowd(t *testing.T, keyspace *harness.Keyspace) *crowd {
	const clients, mostReads = 24, 200_000
	c, done := &crowd{}, atomic.Bool{}
	var running sync.WaitGroup
	for client := range clients {
		conn := keyspace.Connect(t)
		zone, hour := "+00:00", 0
		if client%2 == 1 {
			zone, hour = "+03:00", 3
		}
		conn.Must(t, "set time_zone = ?", zone)
		running.Go(func() {
			for i := client; i < mostReads && !done.Load(); i++ {
				id := 1 + i%9
				sql, args, want := fmt.Sprint("select id, at from calm where id = ", id), []any(nil), fmt.Sprintf("%d 2024-01-01 %02d:00:00", id, hour)
				if client%4 < 2 {
					sql, args = "select id, at from calm where id = ?", []any{id}
				}
				if id == 9 {
					want = ""
				}
				if got, err := conn.Run(sql, args...); err != nil || got.String() != want {
					t.Errorf("%s %v: got %v, %v; want %q", sql, args, got, err, want)
					return
				}
				c.reads.Add(1)
			}
		})
	}
	c.stop = func() {
		done.Store(true)
		running.Wait()
	}
	t.Cleanup(c.stop)
	return c
}

func (c *crowd) goesOn(t *testing.T) {
	t.Helper()
	enough := c.reads.Load() + 500
	harness.Eventually(t, "the other clients have read on", func() bool { return t.Failed() || c.reads.Load() > enough })
}

func TestSharedReadsDoNotHurtEachOther(t *testing.T) {
	cluster := harness.New(t, harness.Servers(t)[0])
	cluster.StartProxy(t, nil)
	keyspace := cluster.Keyspace(t, harness.Spec{
		Shards: 2, VSchema: harness.HashVSchema("calm.id", "locked.id"),
		Schema: "create table calm (id int primary key, at timestamp); create table locked (id int primary key)",
	})
	conn := keyspace.Connect(t)
	conn.Must(t, "set time_zone = '+00:00'")
	for id := 1; id <= 8; id++ {
		conn.Must(t, "insert into calm values (?, '2024-01-01')", id)
	}
	conn.Must(t, "insert into locked values (1), (2)")
	crowd := startCrowd(t, keyspace)
	server := keyspace.Shards[0].Connect(t)
	harness.Eventually(t, "reads share a connection", func() bool {
		return server.Must(t, "select count(*) from information_schema.processlist where info like ?", "select id, at from `"+keyspace.Shards[0].Physical+"%").String() != "0"
	})

	// A metadata lock holds up the reads of its own table alone, and killing one of them hits no other.
	server.Must(t, "lock tables locked write")
	waiting, killed := keyspace.Connect(t), keyspace.Connect(t)
	var blocked sync.WaitGroup
	blocked.Go(func() { waiting.Expect(t, "select id from locked where id = 1", "1") })
	ended := make(chan uint16)
	go func() {
		_, err := killed.Run("select id from locked where id = 2")
		ended <- harness.ErrorCode(err)
	}()
	harness.Eventually(t, "both reads wait on connections of their own", func() bool {
		return server.Must(t, "select count(*) from information_schema.processlist where db = database() and state like 'Waiting%'").String() == "2"
	})
	crowd.goesOn(t)
	conn.Must(t, fmt.Sprint("kill query ", killed.GetConnectionID()))
	if code := <-ended; code != mysql.ER_QUERY_INTERRUPTED {
		t.Errorf("the killed read ended with error %d", code)
	}
	crowd.goesOn(t)
	server.Must(t, "unlock tables")
	blocked.Wait()

	// A warning reaches the client that caused it, and a client that never reads holds up no one.
	conn.Expect(t, "select id from calm where id = 1 and at = '2024-01-01 00:00:00 and more'", "1")
	if warnings := conn.Must(t, "show warnings").Rows; len(warnings) == 0 {
		t.Error("the warning was lost")
	}
	deaf := keyspace.Connect(t)
	for range 2000 {
		deaf.ResetSequence()
		harness.Check(t, deaf.WritePacket([]byte("\x00\x00\x00\x00\x03select id, at from calm where id = 1")))
	}
	crowd.goesOn(t)
}

func TestBatchedReadsGetTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	server := harness.StartMySQL(t, "--performance-schema=1")
	keyspace := harness.New(t, server.Login).Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("t.id"), Schema: `
		create table t (id bigint unsigned primary key, n int(5) zerofill, d decimal(8,2), x double, s varchar(300), b varbinary(4), e enum('a','b'),
			bits bit(10), day date, at datetime(3), span time(1), y year, j json, f float)`})
	pair := keyspace.Compare(t)
	pair.Script(t, `
		set sql_mode = '';
		insert into t (id) values (0), (2), (3), (18446744073709551615);
		insert into t values (1, 7, -1.5, 0.1e0 + 0.2e0, repeat('é', 300), x'00ff', 'b', 513, '0000-00-00', '2024-02-29 01:02:03.004', '-100:00:00.5', 2155, '[1]', 1234.567),
			(4, 0, 0, 1e300, '', '', 'a', 0, '2024-01-01', '2024-01-01', 0, 0, 'null', 0.1)`)
	type read struct {
		protocol harness.Protocol
		sql      string
		args     []any
		want     harness.Answer
	}
	var forms [][]read
	for _, form := range []string{
		"select id, n, d, x, s, b, e, bits, day, at, span, y, j from t where id = %s", "select * from t where id = %s",
		"select o.N id, `id` n from t o where %s = o.id order by n limit 1", "select n from t where id = %s limit 0",
	} {
		var reads []read
		for _, key := range []any{0, 1, 2, 3, 4, 5, 1, 4, -1, "4", 1.5, uint64(math.MaxUint64)} {
			literal := strings.ReplaceAll(fmt.Sprintf("%#v", key), "0xffffffffffffffff", fmt.Sprint(key))
			reads = append(reads, read{protocol: harness.Text, sql: fmt.Sprintf(form, literal)}, read{protocol: harness.Prepared, sql: fmt.Sprintf(form, "?"), args: []any{key}})
		}
		for i, r := range reads {
			reads[i].want = pair.Oracle.Answer(r.protocol, r.sql, r.args...)
		}
		forms = append(forms, reads)
	}
	conns := make([]*harness.Conn, 32)
	for i := range conns {
		conns[i] = keyspace.Connect(t)
	}
	readAtOnce := func(reads []read) {
		var running sync.WaitGroup
		for client, conn := range conns {
			running.Go(func() {
				for i := range 2 * len(reads) {
					r := reads[(client+i)%len(reads)]
					if difference := harness.Difference(r.sql, conn.Answer(r.protocol, r.sql, r.args...), r.want); difference != "" {
						t.Errorf("%s %v: %s", r.sql, r.args, difference)
						return
					}
				}
			})
		}
		running.Wait()
	}
	admin := harness.Connect(t, server.Login, "performance_schema")
	for i, reads := range forms {
		admin.Must(t, "truncate events_statements_summary_by_digest")
		harness.Eventually(t, "reads have gone in batches", func() bool {
			readAtOnce(reads)
			staysSingle := i%2 == 1 // FLOAT loses digits as text, and LIMIT 0 reads no row.
			return t.Failed() || staysSingle ||
				admin.Must(t, "select count(*) from events_statements_summary_by_digest where digest_text like '%`id` IN (...)%'").String() != "0"
		})
	}
}
