package txn

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/topo/sandbox"
	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
	"github.com/switchyard-sql/switchyard/vschema"
)

// savepointModel is what three shards must hold, given a client's savepoints.
type savepointModel struct {
	sums  [3]int
	names []string
	saved [][3]int
}

func TestSavepointsAndFailedStatementsFollowAModel(t *testing.T) {
	c := newCluster(t, exactServer, exactServer, vagueServer)
	u := c.connect(c.coordinator())
	random := rand.New(rand.NewPCG(1, 2))
	var committed [3]int
	for range 60 {
		u.control("begin")
		model := savepointModel{sums: committed}
		for range random.IntN(30) {
			model.takeRandomStep(u, random)
		}
		if random.IntN(4) == 0 {
			u.control("rollback")
		} else {
			u.control("commit")
			committed = model.sums
		}
		c.expectSums(strings.Trim(fmt.Sprint(committed), "[]"))
	}
}

func (m *savepointModel) takeRandomStep(u *user, random *rand.Rand) {
	name, shard := fmt.Sprint("s", random.IntN(4)), random.IntN(3)
	at := slices.Index(m.names, name)
	switch choice := random.IntN(8); {
	case choice < 2:
		u.bump(shard, 1)
		m.sums[shard]++
	case choice < 4:
		u.control("savepoint " + strings.ToUpper(name))
		if at >= 0 {
			m.names, m.saved = slices.Delete(m.names, at, at+1), slices.Delete(m.saved, at, at+1)
		}
		m.names, m.saved = append(m.names, name), append(m.saved, m.sums)
	case choice == 4:
		u.expectCode(mysql.ER_DUP_ENTRY, u.client.Finish(u.client.Atomically(u.Context(), func() error {
			_, err := u.step(shard, Write, "update t set n = n + 100")
			testkit.Check(u, err)
			_, err = u.step(random.IntN(3), Write, "insert into t (id) values (1)")
			return err
		})))
	case at < 0:
		u.expectCode(mysql.ER_SP_DOES_NOT_EXIST, u.tryControl("rollback to "+name))
	case choice == 5:
		u.control("release savepoint " + name)
		m.names, m.saved = m.names[:at], m.saved[:at]
	default:
		u.control("rollback work to savepoint " + name)
		m.sums, m.names, m.saved = m.saved[at], m.names[:at+1], m.saved[:at+1]
	}
	if random.IntN(3) == 0 {
		if got := u.read(shard, "select sum(n) from t"); got != fmt.Sprint(m.sums[shard]) {
			u.Fatalf("shard %d holds %s, want %d", shard, got, m.sums[shard])
		}
	}
}

func TestWritersThatJoinPastTheListOfDeciders(t *testing.T) {
	c := newCluster(t, slices.Repeat([]*sandbox.MySQL{vagueServer}, maxDeciders+2)...)
	u := c.connect(c.coordinator())
	u.control("begin")
	for shard := range c.shards {
		u.read(shard, "select 1 from t")
	}
	u.bump(maxDeciders, 1)
	u.bump(maxDeciders+1, 1)
	u.control("commit")
	c.expectSums("0 0 0 0 0 0 0 1 1")
	if got := u.read(0, "select count(*) from "+decisionTable); got != "1" {
		t.Errorf("the first shard has %s decisions; no xid names a later decider", got)
	}
}

func (u *user) kill(shard int) {
	id := u.read(shard, "select connection_id()")
	_, err := u.pools.Query(u.Context(), u.shards[shard], nil, "kill "+id)
	testkit.Check(u, err)
	testkit.Eventually(u, "the connection ends", func() bool {
		rows, err := u.pools.Query(u.Context(), u.shards[shard], nil, "select 1 from information_schema.processlist where id = "+id)
		return err == nil && len(rows) == 0
	})
}

func TestNothingRunsAfterALostBranchUntilTheClientEndsTheTransaction(t *testing.T) {
	c := newCluster(t, exactServer, vagueServer)
	u := c.connect(c.coordinator())
	for lost := range 2 {
		u.control("begin")
		u.bump(0, 1)
		u.bump(1, 1)
		u.kill(lost)
		u.expectCode(mysql.ER_XA_RBROLLBACK, u.tryBump(lost, 2))
		u.expectCode(mysql.ER_XA_RBROLLBACK, u.tryBump(1-lost, 2))
		u.expectCode(mysql.ER_XA_RBROLLBACK, u.tryControl("commit"))
		c.expectSums("0 0")
	}
	u.bump(0, 1)
	c.expectSums("1 0")
}

func TestCommitFailsIfRowLocksWereLost(t *testing.T) {
	c := newCluster(t, exactServer, vagueServer)
	u := c.connect(c.coordinator())
	u.control("begin")
	testkit.Check(c, u.try(0, Lock, "select n from t where id = 1 for update"))
	u.bump(1, 1)
	u.kill(0)
	u.expectCode(mysql.ER_XA_RBROLLBACK, u.tryControl("commit"))
	c.expectSums("0 0")
}

func TestIdleTransactionIsRolledBack(t *testing.T) {
	c := newCluster(t, exactServer, vagueServer)
	coordinator := c.coordinator()
	coordinator.IdleTimeout = 500 * time.Millisecond
	idle, other := c.connect(c.run(coordinator)), c.connect(coordinator)
	idle.control("begin")
	idle.bump(0, 1)
	other.bump(0, 1) // waits for the idle one's lock
	idle.expectCode(mysql.ER_XA_RBROLLBACK, idle.tryBump(1, 1))
	idle.control("rollback")
	c.expectSums("1 0")
}

func TestCharacteristicsReachEveryShard(t *testing.T) {
	c := newCluster(t, exactServer, vagueServer)
	coordinator := c.coordinator()
	u, other := c.connect(coordinator), c.connect(coordinator)
	seesLaterWrites := func() (seen [2]bool) {
		for shard := range seen {
			before := u.read(shard, "select sum(n) from t")
			other.bump(shard, 1)
			seen[shard] = u.read(shard, "select sum(n) from t") != before
		}
		return seen
	}
	testkit.Check(c, u.client.SetNext(Characteristics{Isolation: "READ-COMMITTED"}))
	for _, step := range []struct {
		sql  string
		want bool
	}{{"begin", true}, {"commit and chain", true}, {"begin", false}} {
		u.control(step.sql)
		if got := seesLaterWrites(); got != [2]bool{step.want, step.want} {
			t.Errorf("after %s: sees later writes: %v, want %v", step.sql, got, step.want)
		}
	}

	u.control("start transaction with consistent snapshot")
	other.bump(0, 1)
	other.bump(1, 1)
	if got := u.read(0, "select sum(n) from t") + u.read(1, "select sum(n) from t"); got != "33" {
		t.Errorf("the snapshots hold %s, want 3 and 3", got)
	}

	u.control("start transaction read only")
	u.expectCode(mysql.ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION, u.tryBump(0, 1))
	u.expectCode(mysql.ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION, u.tryBump(1, 1))
	u.control("commit")

	testkit.Check(c, u.client.SetNext(Characteristics{ReadOnly: true}))
	u.expectCode(mysql.ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION, u.tryBump(0, 1))
	u.bump(0, 1)
}

func TestTemporaryTableOnAShardThatJoinsLate(t *testing.T) {
	c := newCluster(t, exactServer, vagueServer)
	u := c.connect(c.coordinator())
	testkit.Check(c, u.client.PinTemporary(t.Context(), c.shards[1], nil))
	testkit.Check(c, u.try(1, Write, "create temporary table mine (n int)"))
	u.control("begin")
	u.bump(0, 1)
	u.bump(1, 1)
	testkit.Check(c, u.try(1, Write, "insert into mine values (7)"))
	u.control("commit")
	c.expectSums("1 1")
	if got := u.read(1, "select n from mine"); got != "7" {
		t.Errorf("the temporary table holds %q", got)
	}
}

func TestRoutineThatCommitsCannotSplitATransactionSilently(t *testing.T) {
	c := newCluster(t, exactServer, vagueServer)
	u := c.connect(c.coordinator())
	testkit.Check(c, u.try(0, Write, "create procedure finish() commit"))
	u.control("begin")
	u.bump(0, 1)
	testkit.Check(c, u.try(0, Write, "call finish()"))
	if u.client.InTransaction() {
		t.Error("still in a transaction after the routine committed")
	}
	u.control("begin")
	u.bump(0, 1)
	u.bump(1, 1)
	if err := u.try(0, Write, "call finish()"); err == nil || !strings.Contains(err.Error(), "stored routine") {
		t.Errorf("got %v, want an error that names the cause", err)
	}
}

func TestNoAllocationOutsideATransaction(t *testing.T) {
	c := newCluster(t, vagueServer)
	u, ctx := c.connect(c.coordinator()), t.Context()
	table := &vschema.Table{Keyspace: &vschema.Keyspace{Name: "ks"}, Name: "t"}
	allocations := testing.AllocsPerRun(1000, func() {
		testkit.Check(c, u.client.Admit(ctx, table, Read))
		conn, err := u.client.Conn(ctx, c.shards[0], vschema.Primary, nil, Read)
		testkit.Check(c, err)
		u.client.Release(conn)
		testkit.Check(c, u.client.Finish(nil))
	})
	if allocations > 0 {
		t.Errorf("%v allocations per statement", allocations)
	}
}
