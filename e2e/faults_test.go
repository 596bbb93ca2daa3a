package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

const sleepingScatter = "select sleep(600) from person"

// startSleeping returns once both shards run the client's query. The channel gives its outcome.
func startSleeping(t *testing.T, ks *harness.Keyspace, conn *harness.Conn) <-chan error {
	t.Helper()
	outcome := make(chan error, 1)
	go func() {
		_, err := conn.Run(sleepingScatter)
		outcome <- err
	}()
	awaitSleepers(t, ks, 2)
	return outcome
}

func awaitSleepers(t *testing.T, ks *harness.Keyspace, count int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(count, " shards sleep"), func() bool { return backendConnections(t, ks, "state = 'User sleep'") == count })
}

func TestKill(t *testing.T) {
	ks := addPeople(t, harness.Shared(t))
	victim, killer := ks.Connect(t), ks.Connect(t)
	id := victim.GetConnectionID()
	victim.Expect(t, "select connection_id()", fmt.Sprint(id))

	victim.Must(t, "begin")
	victim.Must(t, "update person set name = 'kept'")
	outcome := startSleeping(t, ks, victim)
	if list := killer.Must(t, "show processlist").String(); !strings.Contains(list, fmt.Sprint(id, " app")) || !strings.Contains(list, sleepingScatter) {
		t.Errorf("the process list lacks the query: %s", list)
	}
	killer.Expect(t, "select db, info from information_schema.processlist where id = ?", ks.Name+" "+sleepingScatter, id)
	killer.Must(t, fmt.Sprint("kill query ", id))
	if err := <-outcome; harness.ErrorCode(err) != mysql.ER_QUERY_INTERRUPTED {
		t.Errorf("a killed query gave %v", err)
	}
	awaitSleepers(t, ks, 0)
	victim.Must(t, "commit")
	killer.Must(t, fmt.Sprint("kill query ", id)) // Killing an idle client does nothing.
	victim.Expect(t, "select count(*) from person where name = 'kept'", "4")

	outcome = startSleeping(t, ks, victim)
	killer.Must(t, fmt.Sprint("kill ", id))
	if err := <-outcome; err == nil || victim.Ping() == nil {
		t.Errorf("a killed connection lives on: %v", err)
	}
	awaitSleepers(t, ks, 0)
	killer.Fails(t, mysql.ER_NO_SUCH_THREAD, "kill 4294967297")
}

func TestVanishedClientStopsItsWork(t *testing.T) {
	ks := addPeople(t, harness.Shared(t))
	conn := ks.Connect(t)
	conn.Must(t, "begin")
	conn.Must(t, "delete from person")
	conn.Must(t, peopleRows+", (7, 'new')")
	sendRaw(t, conn, mysql.COM_QUERY, []byte(sleepingScatter))
	awaitSleepers(t, ks, 2)
	harness.Check(t, conn.Close())
	awaitSleepers(t, ks, 0)
	ks.Connect(t).Expect(t, "select count(*) from person for update", "4")
}

func TestClientThatNeverReadsLosesItsConnections(t *testing.T) {
	ks := addPeople(t, harness.Shared(t))
	conn := ks.Connect(t)
	conn.Must(t, "set net_write_timeout = 1")
	sendRaw(t, conn, mysql.COM_QUERY, []byte("select repeat(name, 5000000) from person"))
	busy := func() bool { return backendConnections(t, ks, "info like '%repeat(%'") > 0 }
	harness.Eventually(t, "the query starts", busy)
	harness.Eventually(t, "the query ends", func() bool { return !busy() })
}

func TestShardFaults(t *testing.T) {
	fragile := harness.StartMySQL(t)
	cluster := harness.New(t, harness.Servers(t)[0], fragile.Login)
	ks := addPeople(t, cluster)
	conn := cluster.StartProxy(t, withBackend(cluster, harness.Config{"timeout": "2s"})).Connect(t, ks.Name)
	answers := func() bool {
		_, err := conn.Run("select * from person")
		return err == nil
	}
	expectFailureOfSecondShard := func(t *testing.T, err error) {
		t.Helper()
		if harness.ErrorCode(err) == 0 || !strings.Contains(err.Error(), ks.Name+"/80-") {
			t.Errorf("want an error packet that names the shard, got %v", err)
		}
		conn.Expect(t, "select name from person where id = 1", "ann")
	}

	t.Run("dies in the middle of a result and comes back", func(t *testing.T) {
		outcome := make(chan error)
		go func() {
			_, err := conn.Run("select repeat(name, 100000), sleep(if(id = 6, 600, 0)) from person")
			outcome <- err
		}()
		awaitSleepers(t, ks, 1)
		fragile.Kill()
		expectFailureOfSecondShard(t, <-outcome)
		harness.Check(t, fragile.Restart(t.Context()))
		conn.Must(t, "update person set name = 'back' where id = 4")
	})
	t.Run("closes idle connections", func(t *testing.T) {
		direct := harness.Connect(t, fragile.Login, "")
		for _, id := range direct.Must(t, "select id from information_schema.processlist where db = ?", ks.Shards[1].Physical).Column(0) {
			direct.Must(t, "kill "+id)
			harness.Eventually(t, "it is gone", func() bool {
				return direct.Must(t, "select id from information_schema.processlist where id = "+id).String() == ""
			})
		}
		conn.Must(t, "update person set name = concat(name, '+') where id = 4")
		conn.Expect(t, "select name from person where id = 4", "back+")
	})
	t.Run("hangs", func(t *testing.T) {
		fragile.Pause()
		_, err := conn.Run("select name from person where id = 4")
		expectFailureOfSecondShard(t, err)
		fragile.Resume()
		harness.Eventually(t, "it serves again", answers)
	})
}

func TestReplicasAndANewPrimary(t *testing.T) {
	primary := harness.StartMySQL(t)
	replica, err := primary.StartReplica(t.Context())
	harness.Check(t, err)
	t.Cleanup(replica.Close)
	cluster := harness.New(t, primary.Login)
	ks := cluster.Keyspace(t, harness.Spec{Schema: peopleSchema + peopleRows, Replicas: map[string][]string{primary.Addr: {replica.Addr}}})
	harness.Check(t, replica.CatchUp(t.Context(), primary))
	proxy := cluster.StartProxy(t, withBackend(cluster, harness.Config{"max_replica_lag": "1s"}))
	writer, reader := proxy.Connect(t, ks.Name), proxy.Connect(t, ks.Name+"@replica")
	operator := harness.Connect(t, replica.Login, "")

	answeredBy := func(conn *harness.Conn, server *sandbox.MySQL) func() bool {
		return func() bool {
			return strings.HasSuffix(server.Addr, ":"+conn.Must(t, "select @@port from person where id = 1").String())
		}
	}
	if !answeredBy(reader, replica)() || !answeredBy(writer, primary)() {
		t.Fatal("@replica must reach the replica, and the default the primary")
	}

	operator.Must(t, "stop replica")
	harness.Eventually(t, "a stopped replica is avoided", answeredBy(reader, primary))
	operator.Must(t, "change replication source to source_delay = 3600")
	operator.Must(t, "start replica")
	harness.Eventually(t, "a restarted replica is used", answeredBy(reader, replica))
	writer.Must(t, "update person set name = 'late' where id = 1")
	harness.Eventually(t, "a lagging replica is avoided", answeredBy(reader, primary))

	operator.Must(t, "stop replica")
	operator.Must(t, "change replication source to source_delay = 0")
	operator.Must(t, "start replica")
	harness.Check(t, replica.CatchUp(t.Context(), primary))
	// Without super_read_only, MySQL itself would let the proxy's account write.
	operator.Must(t, "set global super_read_only = 0, global read_only = 1")
	layout := fmt.Sprintf(`{"shards": {"-": {"primary": %q, "database": %q}}}`, replica.Addr, ks.Shards[0].Physical)
	cluster.Yardctl(t, "ApplyKeyspace", "--keyspace-file", harness.WriteFile(t, "keyspace.json", layout), ks.Name)
	if !answeredBy(writer, replica)() {
		t.Error("the first query after the change went to the old primary")
	}
	writer.Fails(t, mysql.ER_OPTION_PREVENTS_STATEMENT, "update person set name = 'early' where id = 1")
	operator.Must(t, "set global read_only = 0")
	writer.Must(t, "update person set name = concat(name, ' and promoted') where id = 1")
	writer.Expect(t, "select name from person where id = 1", "late and promoted")
}

func TestDrain(t *testing.T) {
	ks := addPeople(t, harness.Shared(t))
	proxy := ks.Cluster.StartProxy(t, nil)
	idle, busy := proxy.Connect(t, ks.Name), proxy.Connect(t, ks.Name)
	busy.Must(t, "begin")
	busy.Must(t, "delete from person where id = 1")
	expectPage(t, proxy, http.StatusOK, "/readyz", "")

	proxy.Signal(syscall.SIGTERM)
	harness.Eventually(t, "the idle client is let go", func() bool { return idle.Ping() != nil })
	expectPage(t, proxy, http.StatusServiceUnavailable, "/readyz", "")
	expectPage(t, proxy, http.StatusOK, "/healthz", "")
	busy.Must(t, "delete from person where id = 4")
	busy.Must(t, "commit")
	<-proxy.Exited()
	ks.Connect(t).Expect(t, "select id from person order by id", "2; 6")
}

func TestLimits(t *testing.T) {
	ks := addPeople(t, harness.Shared(t))
	config := withBackend(ks.Cluster, harness.Config{"pool_size": 1, "pool_wait": "50ms"})
	config["limits"] = harness.Config{
		"connections": 3, "packet_size": "64KiB", "prepared_statements": 1, "cursor_size": "1KiB", "login_time": "2s", "drain_time": "100ms",
	}
	proxy := ks.Cluster.StartProxy(t, config)
	expectLimit := func(err error, code uint16, setting string) {
		t.Helper()
		if harness.ErrorCode(err) != code || !strings.Contains(err.Error(), setting) {
			t.Errorf("got %v, want error %d that names %s", err, code, setting)
		}
	}
	first, second := proxy.Connect(t, ks.Name), proxy.Connect(t, ks.Name)
	harness.Eventually(t, "only these two are connected", func() bool {
		return first.Must(t, "show status like 'threads_connected'").String() == "Threads_connected 2"
	})

	silent, err := new(net.Dialer).DialContext(t.Context(), "tcp", proxy.Addr)
	harness.Check(t, err)
	defer silent.Close()
	_, err = silent.Read(make([]byte, 1))
	harness.Check(t, err)
	_, err = harness.Dial(t.Context(), proxy.Login, "")
	expectLimit(err, mysql.ER_CON_COUNT_ERROR, "limits.connections")

	first.Must(t, "begin")
	first.Must(t, "select * from person where id = 1")
	_, err = second.Run("select * from person where id = 1")
	expectLimit(err, mysql.ER_CON_COUNT_ERROR, "backend.pool_size")
	first.Must(t, "commit")

	id := prepareRaw(t, second, "select repeat(name, 1000) from person")
	_, err = second.Prepare("select 2")
	expectLimit(err, mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED, "limits.prepared_statements")
	sendRaw(t, second, mysql.COM_STMT_EXECUTE, id, withCursor)
	_, err = second.ReadOKPacket()
	expectLimit(err, mysql.ER_OUT_OF_RESOURCES, "limits.cursor_size")

	second.Expect(t, "select @@max_allowed_packet", "65536")
	_, err = second.Run("select '" + strings.Repeat("x", 17<<20) + "'")
	expectLimit(err, mysql.ER_NET_PACKET_TOO_LARGE, "limits.packet_size")

	harness.Check(t, silent.SetDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(silent); err != nil {
		t.Errorf("a client that never logs in is not dropped: %v", err)
	}

	outcome := startSleeping(t, ks, first)
	harness.Check(t, proxy.Stop())
	if <-outcome == nil {
		t.Error("a query outlived the drain time")
	}
	awaitSleepers(t, ks, 0)
}

func TestIdleClientIsDropped(t *testing.T) {
	conn := people(t).Connect(t)
	conn.Must(t, "set wait_timeout = 1")
	if _, err := io.ReadAll(conn.Conn.Conn.Conn); err != nil {
		t.Errorf("the proxy did not close the connection: %v", err)
	}
}
