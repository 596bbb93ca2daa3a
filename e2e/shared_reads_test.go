package e2e

import (
	"fmt"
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
