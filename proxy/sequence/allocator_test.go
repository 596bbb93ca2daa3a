package sequence

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
	"github.com/switchyard-sql/switchyard/vschema"
)

var (
	server    *sandbox.MySQL
	keyspaces int
)

func TestMain(m *testing.M) {
	var err error
	if server, err = sandbox.StartMySQL(context.Background(), sandbox.MySQLOptions{}); err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	server.Close()
	os.Exit(code)
}

// fixture is a table t on two shards.
type fixture struct {
	*testing.T
	pools *backend.Pools
	table *vschema.Table
}

func newFixture(t *testing.T, idType, options string) *fixture {
	keyspaces++
	keyspace := &vschema.Keyspace{Name: fmt.Sprint("ks", keyspaces)}
	f := &fixture{T: t, pools: backend.NewPools(backend.Config{User: "root"}), table: &vschema.Table{
		Keyspace: keyspace, Name: "t", AutoIncrement: &vschema.AutoIncrement{Column: "id"},
		Schema: &vschema.TableSchema{Columns: []*vschema.Column{{Name: "id", Type: idType, AutoIncrement: true}}},
	}}
	t.Cleanup(f.pools.Close)
	for i := range 2 {
		shard := &vschema.Shard{Keyspace: keyspace.Name, Name: fmt.Sprint(i), Primary: server.Addr, Database: fmt.Sprint(keyspace.Name, "_", i)}
		keyspace.Shards = append(keyspace.Shards, shard)
		testkit.Check(f, server.Exec(t.Context(), "", "create database "+shard.Database))
		f.exec(i, "create table t (id "+idType+" auto_increment primary key) "+options)
	}
	return f
}

func (f *fixture) exec(shard int, sql string) {
	f.Helper()
	testkit.Check(f, server.Exec(f.Context(), f.table.Keyspace.Shards[shard].Database, sql))
}

func (f *fixture) proxy() *Allocator { return New(f.pools, func() *routing.Router { return nil }) }

func (f *fixture) expectNext(a *Allocator, n, want uint64) {
	f.Helper()
	if got, err := a.Next(f.Context(), f.table, n); got.First != want || err != nil {
		f.Fatalf("next is %d (%v), want %d", got.First, err, want)
	}
}

func TestIDsInFlightAreContestedByARestart(t *testing.T) {
	f := newFixture(t, "int", "auto_increment = 50")
	a, b := f.proxy(), f.proxy()
	ids, err := a.Next(t.Context(), f.table, 2)
	testkit.Check(f, err)
	expectContested := func(want bool) {
		t.Helper()
		if got, err := a.Contested(t.Context(), f.table, ids); got != want || err != nil {
			t.Fatalf("contested: %v (%v), want %v", got, err, want)
		}
	}
	testkit.Check(f, b.Observe(t.Context(), f.table, 7))
	expectContested(false)
	f.exec(0, "truncate t")
	f.exec(1, "truncate t")
	testkit.Check(f, b.Reset(t.Context(), f.table))
	f.expectNext(b, 1, 1)
	expectContested(true)
	f.expectNext(b, 1, 52)
}

func TestLightUseGetsMySQLsIDsOnAnyProxy(t *testing.T) {
	f := newFixture(t, "int", "auto_increment = 50")
	a, b := f.proxy(), f.proxy()
	f.expectNext(a, 3, 50)
	f.expectNext(b, 1, 53)
	testkit.Check(f, a.Observe(t.Context(), f.table, 100))
	testkit.Check(f, a.Observe(t.Context(), f.table, 7))
	f.expectNext(b, 1, 101)
	f.exec(1, "insert into t values (500)")
	f.expectNext(a, 1, 501)
	f.expectNext(f.proxy(), 1, 502)

	testkit.Check(f, a.Reset(t.Context(), f.table))
	f.expectNext(b, 1, 503)
	f.exec(0, "truncate t")
	f.exec(1, "truncate t")
	testkit.Check(f, a.Reset(t.Context(), f.table))
	f.expectNext(b, 1, 1)
	f.expectNext(a, 1, 2)
}

func TestOneBusyProxyLeavesNoGapsAndSeldomWrites(t *testing.T) {
	f := newFixture(t, "bigint", "")
	a := f.proxy()
	const statements = 2000
	last := uint64(0)
	for i := range uint64(statements) {
		if n := i%7 + 1; i/500%2 == 0 {
			f.expectNext(a, n, last+1)
			last += n
		} else {
			last += n
			testkit.Check(f, a.Observe(t.Context(), f.table, last))
		}
	}
	if writes := a.counter(f.table).writes; writes > statements/10 {
		t.Errorf("%d writes of the ledger for %d statements", writes, statements)
	}
}

func TestBusyProxiesNeverRepeatAnID(t *testing.T) {
	f := newFixture(t, "bigint", "")
	random := rand.New(rand.NewPCG(3, 4))
	proxies := []*Allocator{f.proxy(), f.proxy(), f.proxy()}
	used, highest := map[uint64]bool{}, uint64(0)
	for step := range 5000 {
		i := random.IntN(len(proxies))
		switch choice := random.IntN(1000); {
		case choice == 0:
			proxies[i] = f.proxy()
		case choice < 100: // close to the top, where the proxies' spare ids lie
			id := max(highest, 300) - 299 + random.Uint64N(330)
			testkit.Check(f, proxies[i].Observe(t.Context(), f.table, id))
			used[id], highest = true, max(highest, id)
		default:
			n := 1 + random.Uint64N(5)
			ids, err := proxies[i].Next(t.Context(), f.table, n)
			testkit.Check(f, err)
			for id := ids.First; id < ids.End; id++ {
				if used[id] {
					t.Fatalf("step %d: id %d again", step, id)
				}
				used[id], highest = true, max(highest, id)
			}
		}
	}
}

func TestIDsEndWithTheColumnsRange(t *testing.T) {
	f := newFixture(t, "tinyint", "")
	a := f.proxy()
	testkit.Check(f, a.Observe(t.Context(), f.table, 1000)) // an insert that fails must not use up the table
	for id := range uint64(127) {
		f.expectNext(a, 1, id+1)
	}
	_, err := a.Next(t.Context(), f.table, 1)
	if sqlErr, ok := errors.AsType[*mysql.MyError](err); !ok || sqlErr.Code != mysql.ER_AUTOINC_READ_FAILED {
		t.Errorf("got %v past the end", err)
	}
}

func TestSequenceTable(t *testing.T) {
	f := newFixture(t, "int", "")
	sequence := &vschema.Table{Keyspace: f.table.Keyspace, Name: "seq", Kind: vschema.Sequence}
	f.exec(0, "create table seq (id int primary key, next_id bigint, cache bigint)")
	a, b := f.proxy(), f.proxy()
	if _, err := a.NextOfSequence(t.Context(), sequence, 1); err == nil || !strings.Contains(err.Error(), "needs a row") {
		t.Errorf("got %v from an empty sequence table", err)
	}
	f.exec(0, "insert into seq values (0, 1000, 100)")
	for _, step := range []struct {
		proxy   *Allocator
		n, want uint64
	}{{a, 5, 1000}, {b, 1, 1100}, {b, 300, 1101}, {f.proxy(), 1, 1401}} {
		if got, err := step.proxy.NextOfSequence(t.Context(), sequence, step.n); got != step.want || err != nil {
			t.Fatalf("next is %d (%v), want %d", got, err, step.want)
		}
	}
}

func TestConcurrentInsertsShareReadsOfTheLedger(t *testing.T) {
	const clients, statements = 16, 100
	f := newFixture(t, "bigint", "")
	a := f.proxy()
	var running sync.WaitGroup
	for range clients {
		running.Go(func() {
			for range statements {
				if _, err := a.Next(t.Context(), f.table, 1); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	f.expectNext(a, 1, clients*statements+1)
	if reads := a.counter(f.table).readsStarted.Load(); reads > clients*statements/2 {
		t.Errorf("%d reads of the ledger for %d statements", reads, clients*statements)
	}
}
