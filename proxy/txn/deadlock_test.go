package txn

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/topo/sandbox"
	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
)

// layouts runs a test on shards that share a server or not, with one proxy or two.
func layouts(t *testing.T, test func(c *cluster, first, second *Coordinator)) {
	for _, layout := range []struct {
		name       string
		a, b       *sandbox.MySQL
		twoProxies bool
	}{
		{"one server", exactServer, exactServer, false},
		{"one server, two proxies", exactServer, exactServer, true},
		{"no performance schema", vagueServer, vagueServer, false},
		{"two servers, two proxies", exactServer, vagueServer, true},
	} {
		t.Run(layout.name, func(t *testing.T) {
			c := newCluster(t, layout.a, layout.b)
			first := c.run(c.coordinator())
			second := first
			if layout.twoProxies {
				second = c.run(c.coordinator())
			}
			test(c, first, second)
		})
	}
}

func inBackground(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return done
}

// crosswise opens two transactions, each with row 1 of one shard.
func crosswise(c *cluster, first, second *Coordinator) [2]*user {
	users := [2]*user{c.connect(first), c.connect(second)}
	for shard, u := range users {
		u.control("begin")
		u.bump(shard, 1)
	}
	return users
}

func TestDeadlockAcrossShardsEndsForOneSide(t *testing.T) {
	layouts(t, func(c *cluster, first, second *Coordinator) {
		users := crosswise(c, first, second)
		waiting := inBackground(func() error { return users[0].tryBump(1, 1) })
		errs := [2]error{1: users[1].tryBump(0, 1)}
		errs[0] = <-waiting
		loser := 0
		if errs[0] == nil {
			loser = 1
		}
		users[loser].expectCode(mysql.ER_LOCK_DEADLOCK, errs[loser])
		testkit.Check(c, errs[1-loser])
		if users[loser].client.InTransaction() {
			c.Error("the victim is still in a transaction")
		}
		users[1-loser].control("commit")
		c.expectSums("1 1")
	})
}

func TestLongWaitsThatLookLikeADeadlockAreLeftAlone(t *testing.T) {
	layouts(t, func(c *cluster, first, second *Coordinator) {
		holder := c.connect(first)
		holder.control("begin")
		holder.bump(0, 2)
		holder.bump(1, 3)
		users := crosswise(c, first, second)
		one := inBackground(func() error { return users[0].tryBump(1, 3) })
		other := inBackground(func() error { return users[1].tryBump(0, 2) })
		time.Sleep(reportAfter + 5*deadlockInterval)
		holder.control("commit")
		testkit.Check(c, <-one)
		testkit.Check(c, <-other)
	})
}

func TestDeadlockOnOneShardRollsBackTheOthers(t *testing.T) {
	// The deadlock is in a plain branch or in an XA one, by which shard comes first.
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		c := newCluster(t, exactServer, vagueServer)
		coordinator := c.coordinator()
		users := [2]*user{c.connect(coordinator), c.connect(coordinator)}
		for i, u := range users {
			u.control("begin")
			u.bump(order[0], i+1)
			u.bump(order[1], i+1)
		}
		waiting := inBackground(func() error { return users[0].tryBump(0, 2) })
		errs := [2]error{1: users[1].tryBump(0, 1)}
		errs[0] = <-waiting
		users[0].expectCode(mysql.ER_LOCK_DEADLOCK, cmp.Or(errs[:]...))
		users[0].control("commit")
		users[1].control("commit")
		c.expectSums("2 1")
	}
}

func TestVictims(t *testing.T) {
	stalled := func(n byte) party { return party{transaction: transactionID{n}, since: int64(n)} }
	a, b, c, d := stalled(1), stalled(2), stalled(3), stalled(4)
	plain := party{server: "s", connID: 1}
	on := func(waiter party, suspects ...party) wait { return wait{waiter, suspects} }
	for _, test := range []struct {
		name  string
		waits []wait
		exact bool
		want  []party
	}{
		{"chain", []wait{on(a, b), on(b, c)}, true, nil},
		{"a younger bystander is spared", []wait{on(a, b), on(b, a), on(c, a)}, true, []party{b}},
		{"through a transaction on one shard", []wait{on(a, plain), on(plain, b), on(b, a)}, true, []party{b}},
		{"two cycles", []wait{on(a, b), on(b, a), on(c, d), on(d, c)}, true, []party{d, b}},
		{"one of two waits is enough", []wait{on(a, plain), on(a, b), on(b, a)}, true, []party{b}},
		{"a running suspect may be the blocker", []wait{on(a, b, plain), on(b, a)}, false, nil},
		{"all suspects wait", []wait{on(a, b, c), on(b, a), on(c, a, b)}, false, []party{a}},
	} {
		if got := victims(test.waits, test.exact); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", test.name, got, test.want)
		}
	}
}
