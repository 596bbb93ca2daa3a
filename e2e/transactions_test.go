package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// counters is a table t on two shards, with the rows 1 and 2 on the first and 4 and 6 on the second.
func counters(t *testing.T) *harness.Keyspace {
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("t.id", "u.id"), Schema: `
		create table t (id int primary key, n int not null default 0, check (n < 1000));
		create table u (id int primary key)`})
	ks.Compare(t).Check(t, "insert into t (id) values (1), (2), (4), (6)")
	return ks
}

func TestTransactionStatementsMatchMySQL(t *testing.T) {
	counters(t).Compare(t).Script(t, `
		-- A savepoint from before a shard joined.
		begin work;
		update t set n = 1 where id = 1;
		savepoint early;
		update t set n = 2 where id = 4;
		savepoint late;
		update t set n = n + 10;
		rollback to late;
		select * from t order by id;
		rollback work to savepoint EARLY;
		rollback to late;
		select * from t order by id;
		release savepoint early;
		release savepoint early;
		commit work;
		savepoint alone;
		rollback to alone;

		-- A statement that fails on one shard is undone on both, and the transaction lives on.
		insert into t (id) values (3), (7), (6);
		start transaction;
		update t set n = 999 where id = 6;
		update t set n = n + 1;
		insert into t (id) values (3), (7), (1);
		insert into t (id) values (5), (8);
		commit and chain;
		delete from t;
		rollback and no chain no release;
		select * from t order by id;

		set autocommit = 0;
		savepoint first;
		select 1;
		set transaction isolation level read committed;
		update t set n = 5;
		set transaction read only;
		rollback to first;
		update t set n = 6 where id in (1, 4);
		set autocommit = 1;
		rollback;
		select * from t order by id;

		start transaction read only, with consistent snapshot;
		update t set n = 7;
		select count(*) from t;
		commit;
		set session transaction read only;
		update t set n = 7;
		start transaction read write;
		update t set n = 8;
		commit;
		set session transaction read write;
		start transaction read only, read write;
		commit and chain release;

		-- BEGIN and DDL commit.
		begin;
		update t set n = 9;
		begin;
		update t set n = n + 1;
		alter table u add column extra int;
		rollback;
		select * from t order by id;

		lock tables t write, u read local;
		insert into t (id) values (20), (21), (22), (23), (24);
		insert into u (id) values (1);
		lock table u read;
		select * from t;
		lock tables missing read;
		unlock tables;
		select * from t order by id;
	`)
}

func TestOnlyShardsThatWritePayForAtomicCommit(t *testing.T) {
	ks := counters(t)
	conn := ks.Connect(t)
	steps := func(statements ...string) string {
		var verbs []string
		traffic := ks.Cluster.Record(t, func() {
			for _, sql := range statements {
				conn.Must(t, sql)
			}
		}).In(ks.Name)
		for _, verb := range []string{"xa start", "savepoint", "insert into _switchyard", "xa prepare"} {
			if len(traffic.Matching("^"+verb)) > 0 {
				verbs = append(verbs, verb)
			}
		}
		return strings.Join(verbs, ", ")
	}
	for want, statements := range map[string][]string{
		"":         {"begin", "update t set n = n + 1 where id = 4", "update t set n = n + 1 where id = 6", "commit"},
		"xa start": {"begin", "select * from t", "update t set n = n + 1 where id = 4", "commit"},
		"xa start, insert into _switchyard, xa prepare": {"update t set n = n + 1"},
	} {
		if got := steps(statements...); got != want {
			t.Errorf("%v took %q, want %q", statements, got, want)
		}
	}
}

func runInBackground(conn *harness.Conn, sql string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := conn.Run(sql)
		done <- err
	}()
	return done
}

func TestDeadlockAcrossShardsAndProxies(t *testing.T) {
	ks := counters(t)
	for _, proxy := range []*harness.Proxy{ks.Cluster.Proxy, ks.Cluster.StartProxy(t, nil)} {
		a, b := ks.Connect(t), proxy.Connect(t, ks.Name)
		a.Must(t, "update t set n = 0")
		a.Must(t, "begin")
		b.Must(t, "begin")
		a.Must(t, "update t set n = n + 1 where id = 1")
		b.Must(t, "update t set n = n + 1 where id = 4")
		first := runInBackground(a, "update t set n = n + 1 where id = 4")
		second := runInBackground(b, "update t set n = n + 1 where id = 1")
		errA, errB := <-first, <-second
		if (errA == nil) == (errB == nil) || harness.ErrorCode(errA)+harness.ErrorCode(errB) != mysql.ER_LOCK_DEADLOCK {
			t.Fatalf("got %v and %v, want 1213 for one side", errA, errB)
		}
		a.Must(t, "commit")
		b.Must(t, "commit")
		a.Expect(t, "select n from t where id in (1, 4)", "1; 1")
	}
}

func expectWaiting(t *testing.T, done <-chan error) {
	t.Helper()
	select {
	case err := <-done:
		t.Fatalf("the statement did not wait: %v", err)
	case <-time.After(200 * time.Millisecond):
	}
}

func TestLockTablesHoldsAcrossProxies(t *testing.T) {
	ks := counters(t)
	elsewhere := ks.Cluster.StartProxy(t, nil)
	locker, other := ks.Connect(t), elsewhere.Connect(t, ks.Name)

	other.Must(t, "begin")
	other.Must(t, "update t set n = 1 where id = 1")
	locked := runInBackground(locker, "lock tables t read")
	expectWaiting(t, locked)
	other.Must(t, "update t set n = 1 where id = 4")
	other.Must(t, "commit")
	harness.Check(t, <-locked)

	other.Expect(t, "select sum(n) from t", "2")
	other.Must(t, "insert into u values (1)")
	written := runInBackground(other, "update t set n = 2")
	expectWaiting(t, written)
	locker.Must(t, "unlock tables")
	harness.Check(t, <-written)

	locker.Must(t, "lock tables t write")
	other.Must(t, "set lock_wait_timeout = 1")
	other.Fails(t, mysql.ER_LOCK_WAIT_TIMEOUT, "select n from t where id = 1")
	other.Must(t, "set lock_wait_timeout = 60")
	locked = runInBackground(other, "lock tables t read")
	expectWaiting(t, locked)
	harness.Check(t, locker.Close())
	harness.Check(t, <-locked)
	other.Must(t, "unlock tables")
}

func TestStoredFunctionWritesWithItsTransaction(t *testing.T) {
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("t.id", "log.id"), Schema: `
		create table t (id int primary key);
		create table log (id int primary key);
		create function note(n int) returns int deterministic begin insert into log values (n); return connection_id(); end`})
	conn := ks.Connect(t)
	conn.Must(t, "insert into t values (4)")
	conn.Must(t, "begin")
	conn.Must(t, "select note(1)")
	conn.Must(t, "rollback")
	conn.Expect(t, "select count(*) from log", "0")

	conn.Must(t, "begin")
	conn.Must(t, "insert into t values (1)")
	ks.ShardOf(4).Exec(t, "kill "+conn.Must(t, "select note(id) from t where id = 4").String())
	conn.Fails(t, 1402, "commit")
	conn.Expect(t, "select count(*) from t where id = 1", "0")

	// Gathered rows are finished outside the transaction, where a write could not be undone.
	conn.Fails(t, 1792, "select note(max(id)) from t")
	conn.Fails(t, 1746, "with c as (select note(max(id)) n, rand() r from t) select * from c a join c b")
	conn.Expect(t, "select count(*) from log", "0")

	// MySQL's own functions write nothing, so they add no second phase.
	traffic := ks.Cluster.Record(t, func() {
		conn.Must(t, "begin")
		conn.Must(t, "insert into t values (1)")
		conn.Must(t, "select concat(id, database()), if(id, ifnull(id, 0), now()), date(now()) from t where id = 4")
		conn.Must(t, "commit")
	})
	if prepared := traffic.In(ks.Name).Matching("xa prepare"); len(prepared) > 0 {
		t.Errorf("a reader was prepared: %s", prepared)
	}
}

func TestLastTemporaryTableFreesItsConnection(t *testing.T) {
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Schema: "create table t (id int primary key)"})
	conn := ks.Connect(t)
	conn.Must(t, "create temporary table a (n int)")
	conn.Must(t, "create temporary table b (n int)")
	conn.Must(t, "drop table a")
	conn.Fails(t, 1179, "use @replica")
	for _, sql := range []string{"begin", "insert into t values (1)", "drop temporary table b", "commit", "use @replica", "use @primary",
		"create temporary table a (n int)", "drop table a", "use @replica", "use @primary",
		"create temporary table a (n int)", "do get_lock(database(), 0)", "drop table a"} {
		conn.Must(t, sql)
	}
	conn.Fails(t, 1179, "use @replica")
	conn.Expect(t, "select release_lock(database())", "1")
	conn.Expect(t, "select id from t", "1")
}
