package backend

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
)

func TestReleaseLeavesNothingForTheNextClient(t *testing.T) {
	pools := newPools(t, 1)
	for _, c := range []struct {
		sql    string
		reused bool
	}{
		{"select * from every", true},
		{"set @left = 1, time_zone = '+01:00', names latin1", true},
		{"select @left := 1", true},
		{"select 1 into @left", true},
		{"create temporary table every (n int)", true},
		{"begin", false},
	} {
		first := get(t, pools, noSettings.With("character_set_results", "'latin1'").With("@mine", "1").With("foreign_key_checks", "0"))
		testkit.Check(t, first.Send(Request{SQL: []byte(c.sql)}))
		first.Release() // with its reply unread
		second := get(t, pools, nil)
		expect(t, second, "select @left, @mine, @@time_zone, @@foreign_key_checks, @@character_set_results, count(*) from every", "NULL NULL SYSTEM 1 utf8mb4 3")
		if reused := first.ID() == second.ID(); reused != c.reused {
			t.Errorf("after %s: reused is %t", c.sql, reused)
		}
		second.Release()
	}
}

func TestStatementsStayPreparedAcrossTransactions(t *testing.T) {
	pools := newPools(t, 1)
	for range 3 {
		c := get(t, pools, nil)
		expect(t, c, "begin", "")
		testkit.Check(t, c.Send(Request{SQL: []byte("select 1"), Binary: true}))
		receive(t, c)
		expect(t, c, "commit", "")
		c.Release()
	}
	c := get(t, pools, nil)
	defer c.Release()
	expect(t, c, "show session status like 'Com_stmt_prepare'", "Com_stmt_prepare 1")
}

func TestFullPoolWaitsUnlessOverdrawn(t *testing.T) {
	pools := newPools(t, 1)
	held := get(t, pools, nil)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := pools.Get(ctx, Want{Shard: testShard}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a full pool gave %v", err)
	}
	for _, want := range []Want{{Shard: testShard, Overdraw: true}, {Shard: testShard, Reserved: true}} {
		c, err := pools.Get(t.Context(), want)
		testkit.Check(t, err)
		c.Release()
	}
	time.AfterFunc(10*time.Millisecond, held.Release)
	get(t, pools, nil).Release()
}

func TestFoundRowsGetsItsOwnConnections(t *testing.T) {
	pools := newPools(t, 1)
	for settings, want := range map[*Settings]uint64{nil: 0, noSettings.WithFoundRows().With("@a", "1"): 3} {
		c := get(t, pools, settings)
		if ok, err := c.Exec("update every set s = s"); err != nil || ok.AffectedRows != want {
			t.Errorf("got %d rows and %v, want %d", ok.AffectedRows, err, want)
		}
		c.Release()
	}
}
