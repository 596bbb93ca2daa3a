package topo_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
	"github.com/switchyard-sql/switchyard/vschema"
)

func startEtcd(t *testing.T) *sandbox.Etcd {
	t.Helper()
	t.Parallel()
	etcd, err := sandbox.StartEtcd(t.Context())
	testkit.Check(t, err)
	t.Cleanup(etcd.Close)
	return etcd
}

func etcdctl(t *testing.T, etcd *sandbox.Etcd, args ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "etcdctl", append([]string{"--endpoints", etcd.Addr}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("etcdctl %s: %v\n%s", args, err, output)
	}
}

func open(t *testing.T, options topo.Options) *topo.Store {
	t.Helper()
	store, err := topo.Open(options)
	testkit.Check(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func connect(t *testing.T, etcd *sandbox.Etcd) *topo.Store {
	t.Helper()
	return open(t, topo.Options{Endpoints: []string{etcd.Addr}})
}

func update(t *testing.T, store *topo.Store, edit func(*topo.Change)) int64 {
	t.Helper()
	revision, err := store.Update(t.Context(), func(change *topo.Change) error { edit(change); return nil })
	testkit.Check(t, err)
	return revision
}

func addKeyspace(name string) func(*topo.Change) {
	return func(change *topo.Change) {
		change.SetKeyspace(name, vschema.KeyspaceDocument{Shards: map[string]vschema.ShardDocument{"-": {Primary: "db:1", Database: name}}})
	}
}

func addRule(from string, to ...string) func(*topo.Change) {
	return func(change *topo.Change) {
		change.SetRules(routing.Document{Rules: append(slices.Clone(change.Base.Rules.Rules), routing.Rule{FromTable: from, ToTables: to})})
	}
}

func load(t *testing.T, store *topo.Store) *topo.Snapshot {
	t.Helper()
	snapshot, err := store.Load(t.Context())
	testkit.Check(t, err)
	return snapshot
}

// follower is a proxy that serves whatever is valid, once its gate lets it.
type follower struct {
	gate    sync.Mutex
	serving atomic.Pointer[topo.Snapshot]
	stop    func()
}

func follow(t *testing.T, store *topo.Store, name string) *follower {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	f := &follower{stop: func() { cancel(); running.Wait() }}
	t.Cleanup(f.stop)
	serve := func(_ context.Context, snapshot *topo.Snapshot) error {
		f.gate.Lock()
		defer f.gate.Unlock()
		_, err := snapshot.Router(nil)
		if err == nil {
			f.serving.Store(snapshot)
		}
		return err
	}
	running.Go(func() { store.Follow(ctx, topo.Follower{Name: name, Serve: serve, Log: slog.New(slog.DiscardHandler)}) })
	testkit.Eventually(t, name+" serves", func() bool { return f.serving.Load() != nil })
	return f
}

func await(t *testing.T, store *topo.Store, revision int64, limit time.Duration) topo.Uptake {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	uptake, err := store.Await(ctx, revision)
	testkit.Check(t, err)
	return uptake
}

func TestConcurrentChangesAreAllKept(t *testing.T) {
	store := connect(t, startEtcd(t))
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() { update(t, store, addRule(fmt.Sprint("t", i))) })
	}
	writers.Wait()
	if rules := load(t, store).Rules.Rules; len(rules) != 8 {
		t.Errorf("kept %v", rules)
	}
}

func TestInvalidChangeStoresNothing(t *testing.T) {
	store := connect(t, startEtcd(t))
	update(t, store, addKeyspace("zoo"))
	update(t, store, addKeyspace("ark"))
	revision := update(t, store, addRule("t", "ark.t"))
	_, err := store.Update(t.Context(), func(change *topo.Change) error { change.DeleteKeyspace("ark"); return nil })
	if _, isFaults := errors.AsType[vschema.Faults](err); !isFaults {
		t.Errorf("deleting a rule's keyspace: %v", err)
	}
	_, err = store.Update(t.Context(), func(change *topo.Change) error { addRule(strings.Repeat("x", 2<<20))(change); return nil })
	if err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("storing a huge document: %v", err)
	}
	snapshot := load(t, store)
	if router, err := snapshot.Router(nil); err != nil || snapshot.Revision != revision || router.VSchema.Anchor.Keyspace != "zoo" {
		t.Errorf("revision %d, want %d; anchor %s; %v", snapshot.Revision, revision, router.VSchema.Anchor, err)
	}
}

func TestDeletedKeyspaceLeavesNothingBehind(t *testing.T) {
	store := connect(t, startEtcd(t))
	for _, name := range []string{"a", "ab"} {
		update(t, store, addKeyspace(name))
		update(t, store, func(change *topo.Change) {
			change.SetVSchema(name, vschema.Document{})
			change.SetView(routing.Name{Keyspace: name, Table: "v"}, vschema.View{SQL: "select 1"})
		})
	}
	update(t, store, func(change *topo.Change) { change.DeleteKeyspace("a") })
	update(t, store, addKeyspace("a"))
	snapshot := load(t, store)
	if a, ab := snapshot.Keyspace("a"), snapshot.Keyspace("ab"); a.VSchema != nil || len(a.Views) > 0 || ab.VSchema == nil || len(ab.Views) != 1 {
		t.Errorf("a is %+v, ab is %+v", a, ab)
	}
}

func TestAwaitNamesProxiesThatDoNotAnswer(t *testing.T) {
	store := connect(t, startEtcd(t))
	quick, slow := follow(t, store, "quick"), follow(t, store, "slow")
	slow.gate.Lock()
	revision := update(t, store, addRule("a"))
	testkit.Eventually(t, "quick has answered", func() bool { return await(t, store, revision, 50*time.Millisecond).Serving == 1 })
	if uptake := await(t, store, revision, 50*time.Millisecond); fmt.Sprint(uptake.Err()) != "these proxies did not answer: slow" {
		t.Errorf("got %+v", uptake)
	}
	slow.gate.Unlock()
	if uptake := await(t, store, revision, time.Minute); uptake.Serving != 2 || slow.serving.Load().Revision != revision {
		t.Errorf("got %+v", uptake)
	}
	quick.stop()
	if uptake := await(t, store, update(t, store, addRule("b")), time.Minute); uptake.Serving != 1 || len(uptake.Gone) > 0 {
		t.Errorf("after a clean exit: %+v", uptake)
	}
}

func TestDeadProxyDropsOffTheList(t *testing.T) {
	etcd := startEtcd(t)
	store, dying := connect(t, etcd), connect(t, etcd)
	follow(t, dying, "dead")
	_ = dying.Close()
	if uptake := await(t, store, update(t, store, addRule("a")), time.Minute); !slices.Equal(uptake.Gone, []string{"dead"}) || uptake.Err() != nil {
		t.Errorf("got %+v", uptake)
	}
}

func TestFollowSurvivesRestartAndCompaction(t *testing.T) {
	etcd := startEtcd(t)
	store := connect(t, etcd)
	proxy := follow(t, connect(t, etcd), "proxy")
	await(t, store, update(t, store, addRule("a")), time.Minute)

	testkit.Check(t, etcd.Restart(t.Context()))
	update(t, store, addRule("b"))
	etcdctl(t, etcd, "compact", fmt.Sprint(update(t, store, addRule("c"))))
	testkit.Eventually(t, "all rules are served", func() bool { return len(proxy.serving.Load().Rules.Rules) == 3 })
	testkit.Eventually(t, "the proxy is listed", func() bool { return await(t, store, load(t, store).Revision, time.Second).Serving == 1 })
}

func TestDamagedDocumentIsNotServedAndCanBeReplaced(t *testing.T) {
	etcd := startEtcd(t)
	store := connect(t, etcd)
	good := update(t, store, addRule("a"))
	proxy := follow(t, store, "proxy")
	etcdctl(t, etcd, "put", "/switchyard/v1/topology/rules", `{"rulez": []}`)
	if uptake := await(t, store, load(t, store).Revision, 300*time.Millisecond); uptake.Err() == nil || proxy.serving.Load().Revision != good {
		t.Errorf("got %+v", uptake)
	}
	if uptake := await(t, store, update(t, store, addRule("b")), time.Minute); uptake.Serving != 1 {
		t.Errorf("got %+v", uptake)
	}
}

func TestCredentials(t *testing.T) {
	etcd := startEtcd(t)
	etcdctl(t, etcd, "user", "add", "root:secret")
	etcdctl(t, etcd, "auth", "enable")
	if _, err := topo.Open(topo.Options{Endpoints: []string{etcd.Addr}, User: "root", Password: "wrong"}); err == nil || !strings.Contains(err.Error(), "authentication failed") {
		t.Errorf("a wrong password: %v", err)
	}
	store := open(t, topo.Options{Endpoints: []string{etcd.Addr}, User: "root", Password: "secret"})
	follow(t, store, "proxy")
	if uptake := await(t, store, update(t, store, addRule("a")), time.Minute); uptake.Serving != 1 {
		t.Errorf("got %+v", uptake)
	}
}

func TestEmbedded(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), strings.Repeat("deep", 30))} {
		if _, err := topo.Open(topo.Options{DataDir: dir}); err == nil || !strings.Contains(err.Error(), "no embedded etcd") {
			t.Errorf("before the start: %v", err)
		}
		var ids []string
		for range 2 {
			server, err := topo.StartEmbedded(t.Context(), dir)
			testkit.Check(t, err)
			if _, err := topo.StartEmbedded(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "another proxy uses") {
				t.Errorf("a second server: %v", err)
			}
			store := open(t, topo.Options{DataDir: dir})
			id, err := store.ClusterID(t.Context())
			testkit.Check(t, errors.Join(err, store.Close()))
			ids = append(ids, id)
			server.Close()
		}
		info, err := os.Stat(filepath.Join(dir, "etcd"))
		testkit.Check(t, err)
		if ids[0] != ids[1] || info.Mode().Perm() != 0o700 {
			t.Errorf("cluster ids %v, directory mode %v", ids, info.Mode())
		}
	}
}
