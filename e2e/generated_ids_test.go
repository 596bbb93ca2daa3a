package e2e

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// tickets are spread by owner, so no shard would notice an id that another has too.
func tickets(t *testing.T) *harness.Keyspace {
	return harness.Shared(t).Keyspace(t, harness.Spec{Shards: 4, VSchema: harness.HashVSchema("ticket.owner"),
		Schema: "create table ticket (id bigint auto_increment primary key, owner int not null)"})
}

func TestGeneratedIDsMatchMySQL(t *testing.T) {
	tickets(t).Compare(t).Script(t, `
		insert into ticket (owner) values (1), (3), (4);
		select last_insert_id();
		insert into ticket values (100, 11);
		insert into ticket values (null, 1), (0, 4), (default, 3);
		delete from ticket where id > 101;
		insert into ticket (owner) values (11);
		begin;
		insert into ticket (owner) values (1);
		rollback;
		insert into ticket (owner) values (4);
		select * from ticket order by id;
		alter table ticket auto_increment = 500;
		insert into ticket (owner) values (3);
		select last_insert_id();
		truncate ticket;
		insert into ticket (owner) values (3), (4);
		select * from ticket order by id;
		drop table ticket;
		create table ticket (id bigint auto_increment primary key, owner int not null) auto_increment = 70;
		insert into ticket (owner) values (1), (11);
		select * from ticket order by id;
	`)
}

func TestGeneratedIDsPassThoseWrittenElsewhere(t *testing.T) {
	ks := tickets(t)
	one, other := ks.Connect(t), ks.Cluster.StartProxy(t, nil).Connect(t, ks.Name)
	expectNext := func(want uint64) {
		t.Helper()
		if got := one.Must(t, "insert into ticket (owner) values (1)").LastInsertID; got != want {
			t.Errorf("generated %d, want %d", got, want)
		}
	}
	ks.ShardOf(4).Exec(t, "insert into ticket values (40, 4)")
	expectNext(41)
	ks.ShardOf(3).Exec(t, "insert into ticket values (42, 3)")
	expectNext(43)
	other.Must(t, "insert into ticket values (44, 4)")
	expectNext(45)
	one.Must(t, "truncate ticket")
	other.Must(t, "insert into ticket values (2, 4)")
	expectNext(3)
}

func TestTwoProxiesGenerateNoDuplicateAcrossARestart(t *testing.T) {
	const clients, statements, rowsEach, rounds = 4, 125, 100, 2
	ks := tickets(t)
	proxies := []*harness.Proxy{ks.Cluster.StartProxy(t, nil), ks.Cluster.StartProxy(t, nil)}
	owners := make([]string, rowsEach)
	for i := range owners {
		owners[i] = fmt.Sprintf("(%d)", i)
	}
	for round := range rounds {
		var group errgroup.Group
		for i := range clients {
			conn := proxies[i%2].Connect(t, ks.Name)
			group.Go(func() (err error) {
				for i := 0; i < statements && err == nil; i++ {
					_, err = conn.Run("insert into ticket (owner) values " + strings.Join(owners, ","))
				}
				return err
			})
		}
		harness.Check(t, group.Wait())
		if round == 0 {
			harness.Check(t, proxies[0].Restart(t.Context()))
		}
	}
	ids, starts := map[string]bool{}, map[string]int{}
	for _, shard := range ks.Shards {
		for _, row := range shard.Connect(t).Must(t, "select id, id - owner from ticket").Rows {
			ids[row[0]] = true
			starts[row[1]]++
		}
	}
	if len(ids) != 100_000 {
		t.Errorf("%d distinct ids, want 100000", len(ids))
	}
	if want := clients * statements * rounds; len(starts) != want {
		t.Errorf("%d runs of consecutive ids from %d statements", len(starts), want)
	}
}

func TestIDThatIsStoredAsZeroIsGenerated(t *testing.T) {
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("t.id"),
		Schema: "create table t (id int unsigned auto_increment primary key)"})
	ks.Compare(t).Script(t, `
		insert into t values (3);
		insert ignore into t values (-5);
		insert into t values (0.5e0);
		update t set id = default where id = 3;
		select * from t;`)
	ks.CheckPlacement(t, "t", "id")
}

// awaitNamedLock returns once a statement waits in GET_LOCK on the connection's shard.
func awaitNamedLock(t *testing.T, shard *harness.Conn) {
	t.Helper()
	harness.Eventually(t, "a statement waits for the lock", func() bool {
		return shard.Must(t, "select count(*) from information_schema.processlist where db = database() and state = 'User lock'").String() == "1"
	})
}

func TestSuppliedIDMeetsAGeneratedOneInFlight(t *testing.T) {
	ks := tickets(t)
	gate := ks.ShardOf(1).Connect(t)
	gate.Must(t, "create trigger gate before insert on ticket for each row do get_lock(database(), 60), release_lock(database())")
	slow := ks.Connect(t)
	for id, rival := range []*harness.Conn{ks.Connect(t), ks.Cluster.StartProxy(t, nil).Connect(t, ks.Name)} {
		gate.Must(t, "do get_lock(database(), 0)")
		outcome := runInBackground(slow, "insert into ticket (owner) values (1)")
		awaitNamedLock(t, gate)
		rival.Must(t, fmt.Sprintf("insert into ticket values (%d, 4)", id+1))
		gate.Must(t, "do release_lock(database())")
		if err := <-outcome; harness.ErrorCode(err) != 1062 {
			t.Errorf("storing id %d a second time: %v", id+1, err)
		}
	}
	slow.Expect(t, "select * from ticket order by id", "1 4; 2 4")
}

func TestVitessSequence(t *testing.T) {
	cluster := harness.Shared(t)
	home := cluster.Keyspace(t, harness.Spec{VSchema: `{"tables": {"seq": {"type": "sequence"}}}`, Schema: `
		create table seq (id int primary key, next_id bigint, cache bigint) comment 'vitess_sequence';
		insert into seq values (0, 1, 100)`})
	ks := cluster.Keyspace(t, harness.Spec{Shards: 2, Schema: "create table t (id bigint primary key, n int)", VSchema: `{
		"sharded": true, "vindexes": {"hash": {"type": "hash"}},
		"tables": {"t": {"column_vindexes": [{"column": "id", "name": "hash"}],
			"auto_increment": {"column": "id", "sequence": "` + home.Name + `.seq"}}}}`})
	ks.ShardOf(4).Exec(t, "insert into t values (4, 0)")
	conn := ks.Connect(t)
	conn.Must(t, "insert into t (n) values (1), (2)")
	conn.Expect(t, "select next 3 values from "+home.Name+".seq", "7")
	conn.Must(t, "insert into t (n) values (3)")
	conn.Expect(t, "select * from t order by id", "4 0; 5 1; 6 2; 10 3")
	home.Connect(t).Expect(t, "select next_id from seq", "105")
	ks.CheckPlacement(t, "t", "id")
}
