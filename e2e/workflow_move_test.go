package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// moveThereAndBack takes item from one shard to four, back, forward again, and then to eight.
func (m itemMove) moveThereAndBack(t testing.TB, between func()) {
	m.create(t, "--wait")
	for _, action := range []string{"switchtraffic", "reversetraffic", "switchtraffic"} {
		m.run(t, action)
		between()
	}
	m.run(t, "complete")
	split := newWorkflow(m.cluster, "Reshard", "split", "new")
	split.run(t, "create", "--keyspace", reshardTo(t, m.cluster, 8), "--wait")
	split.run(t, "switchtraffic")
	between()
	split.run(t, "complete", "--drop-tables")
}

func TestWorkflowMovesAndReshardsUnderWrites(t *testing.T) {
	t.Parallel()
	m := newItemMove(t)
	traffic := startItemTraffic(t, m.proxies...)
	m.moveThereAndBack(t, func() { traffic.flows(t) })
	conn := m.old.Connect(t)
	traffic.verifyFlawless(t, conn)
	if shards := conn.Must(t, "vexplain queries select count(*) from item").Rows; len(shards) != 8 {
		t.Errorf("the table is read from %v", shards)
	}
	m.old.Shards[0].Connect(t).Expect(t, "select count(*) > 500 from "+fencedItem(t, m.old.Shards[0]), "1")
	if name := fencedItem(t, m.new.Shards[0]); name != "" {
		t.Errorf("--drop-tables left %s", name)
	}
}

// fencedItem returns the name of the table item if it is fenced.
func fencedItem(t testing.TB, shard harness.Shard) string {
	conn := shard.Connect(t)
	defer conn.Close()
	return conn.Must(t, `show tables like '\_switchyard\_%\_item'`).String()
}

// lockOn runs a statement in a transaction that stays open.
func lockOn(t *testing.T, shard harness.Shard, sql string) (release func()) {
	conn := shard.Connect(t)
	conn.Must(t, "begin")
	conn.Must(t, sql)
	return func() { conn.Must(t, "rollback") }
}

// prepareOn leaves a statement in a prepared XA transaction.
func prepareOn(t *testing.T, shard harness.Shard, sql string) (commit func()) {
	conn, xid := shard.Connect(t), " '"+harness.UniqueName("xa")+"'"
	for _, sql := range []string{"xa start" + xid, sql, "xa end" + xid, "xa prepare" + xid} {
		conn.Must(t, sql)
	}
	return func() { conn.Must(t, "xa commit"+xid) }
}

func TestWorkflowSurvivesKillsAtEachStep(t *testing.T) {
	t.Parallel()
	m := newItemMove(t)
	old, sharded := m.old.Shards[0], m.new.Shards
	traffic := startItemTraffic(t, m.proxies...)
	// crash starts an action, and kills yardctl and the owner at the step that a lock keeps them at.
	crash := func(release func(), arrived func() bool, action ...string) {
		yardctl := exec.Command(harness.Binary(t, "yardctl"), slices.Concat([]string{"--config", m.cluster.ConfigFile(t, nil)}, m.command, action)...)
		owner := m.owner(t, m.proxies)
		harness.Check(t, yardctl.Start())
		harness.Eventually(t, "the workflow reaches the step", arrived)
		owner.Kill()
		harness.Check(t, yardctl.Process.Kill())
		_ = yardctl.Wait() // killed
		release()
		harness.Check(t, owner.Restart(t.Context()))
		m.run(t, action...)
		traffic.flows(t)
	}
	fenced := func(shard harness.Shard) func() bool { return func() bool { return fencedItem(t, shard) != "" } }
	filled := func() bool {
		conn := sharded[0].Connect(t)
		defer conn.Close()
		rows, err := conn.Run("select 1 from item limit 1")
		return err == nil && len(rows.Rows) > 0
	}

	t.Log("in the first copy, when one shard has its rows and another no position")
	copying := lockOn(t, old, "update item set n = 0 where id = 500")
	m.create(t)
	harness.Eventually(t, "the copy is about to begin", func() bool { return m.status(t).Error == "" && fencedItem(t, sharded[3]) == "" })
	harness.Eventually(t, "the checkpoints have a table", func() bool {
		return sharded[3].Connect(t).Must(t, `show tables like '%checkpoints%'`).String() != ""
	})
	release := lockOn(t, sharded[3], "select * from _switchyard_checkpoints_v1 for update")
	crash(release, func() bool { copying(); return filled() }, "status", "--wait")
	m.run(t, "switchtraffic")

	t.Log("with some shards fenced")
	crash(lockOn(t, sharded[3], "select 1 from item limit 1"), fenced(sharded[0]), "reversetraffic")

	t.Log("with all fenced and caught up, before the commit")
	crash(lockOn(t, old, "select * from _switchyard_checkpoints_v1 for update"), fenced(old), "switchtraffic")
	m.run(t, "reversetraffic")

	t.Log("after the commit, with part of the new home open")
	crash(lockOn(t, sharded[3], "select 1 from "+fencedItem(t, sharded[3])+" limit 1"), filled, "switchtraffic")
	m.vdiff().run(t)

	t.Log("in complete")
	ending := func() bool { return m.status(t).State == "Ending" }
	crash(lockOn(t, old, "select 1 from "+fencedItem(t, old)+" limit 1"), ending, "complete", "--drop-tables")
	traffic.verify(t, m.old.Connect(t))
	m.new.CheckPlacement(t, "item", "k")
}

func TestWorkflowFencesAProxyThatSleptThroughIt(t *testing.T) {
	t.Parallel()
	m := newItemMove(t)
	m.create(t, "--wait")
	sleeper := m.owner(t, m.proxies)
	awake := m.proxies[1-slices.Index(m.proxies, sleeper)]
	traffic := startItemTraffic(t, awake)
	statements := map[string]string{
		"select n from item where id = -1":           "7",
		"update item set n = n + 1 where id = -2":    "",
		"insert into item values (-3, 4, 'late', 1)": "",
	}
	conns := map[string]*harness.Conn{}
	for sql := range statements {
		conns[sql] = sleeper.Connect(t, "old")
		conns[sql].Must(t, "begin")
	}
	sleeper.Pause()
	defer sleeper.Resume()
	m.run(t, "switchtraffic")
	m.run(t, "complete")
	conn := awake.Connect(t, "old")
	conn.Must(t, "insert into item values (-1, 1, 'new', 7), (-2, 2, 'new', 7)")

	// The statements wait in its sockets, so it meets them with the rules that it had.
	answers := make(chan [2]string, len(statements))
	for sql := range statements {
		go func() {
			result, err := conns[sql].Run(sql)
			if err == nil {
				_, err = conns[sql].Run("commit")
			}
			if err != nil {
				answers <- [2]string{sql, err.Error()}
			} else {
				answers <- [2]string{sql, result.String()}
			}
		}()
	}
	traffic.flows(t)
	sleeper.Resume()
	for range statements {
		if answer := <-answers; answer[1] != statements[answer[0]] {
			t.Errorf("%s: %s", answer[0], answer[1])
		}
	}
	conn.Expect(t, "select n from item where id < 0 order by id desc", "7; 8; 1")
	traffic.verifyFlawless(t, conn)
}

func TestWorkflowUndoesASwitchThatCannotFinish(t *testing.T) {
	t.Parallel()
	m := newItemMove(t)
	conn := m.old.Connect(t)
	commit := prepareOn(t, m.old.Shards[0], "update item set token = 'early' where id = 2")
	m.create(t)
	time.Sleep(time.Second) // enough to take a snapshot, were that not to wait
	m.refuses(t, "not caught up", "switchtraffic")
	commit()
	m.run(t, "status", "--wait")
	m.refuses(t, "switchtraffic", "complete")
	conn.Must(t, "insert into item (id, k, token) values (7000, 1, 'gone')")
	conn.Must(t, "delete from item where id = 7000")

	conn.Must(t, "begin")
	conn.Must(t, "update item set n = 5 where id = 1")
	m.refuses(t, "undone", "switchtraffic", "--timeout", "1s")
	conn.Must(t, "commit")
	conn.Must(t, "create table new.neighbour (id int primary key)")
	conn.Must(t, "begin")
	conn.Must(t, "select * from new.neighbour") // Its snapshot would miss later writes to item.
	m.refuses(t, "undone", "switchtraffic", "--timeout", "1s")
	conn.Must(t, "commit")
	commit = prepareOn(t, m.old.Shards[0], "update item set token = 'late' where id = 3")
	m.refuses(t, "undone", "switchtraffic", "--timeout", "1s")
	commit()
	m.old.Shards[0].Connect(t).Expect(t, "select n from item where id = 1", "5")

	yardctlRefuses(t, m.cluster, "switchtraffic", "ApplyRoutingRules", "--rules", "{}")
	yardctlRefuses(t, m.cluster, "cancel", "ApplyVSchema", "--vschema", harness.HashVSchema("item.id"), "new")
	m.cluster.Connect(t, "new:-40").Fails(t, 1036, "delete from item")
	m.run(t, "switchtraffic", "--tablet-types", "replica,rdonly")
	if rules := strings.Join(strings.Fields(m.cluster.Yardctl(t, "GetRoutingRules")), ""); !strings.Contains(rules, `"old.item@replica","to_tables":["new.item"]`) {
		t.Errorf("replica reads have not moved: %s", rules)
	}

	backup := harness.WriteFile(t, "backup.json", m.cluster.Yardctl(t, "Export"))
	m.run(t, "switchtraffic")
	restored := harness.New(t)
	restored.Yardctl(t, "Import", backup)
	if workflows := restored.Yardctl(t, "GetWorkflows"); strings.Contains(workflows, "items") {
		t.Errorf("a backup from before the switch has brought back %s", workflows)
	}
	conn.Expect(t, "select token from item where id in (2, 3) order by id", "early; late")
	m.refuses(t, "reversetraffic", "cancel")
	if id := conn.Must(t, "insert into item (k, token) values (1, 'next')").LastInsertID; id <= 7000 {
		t.Errorf("id %d was used before", id)
	}
	m.run(t, "reversetraffic")
	m.run(t, "cancel")
	conn.Expect(t, "select count(*), sum(n) from item", "501 5")
	if rules := m.cluster.Yardctl(t, "GetRoutingRules"); strings.Contains(rules, "item") || fencedItem(t, m.new.Shards[0]) != "" {
		t.Errorf("cancel left tables or rules: %s", rules)
	}
}

func TestDemoKeepsItsCopyCurrent(t *testing.T) {
	t.Parallel()
	conn := harness.StartDemo(t, nil).Connect(t, "store")
	conn.Must(t, "update orders set seller_id = 4 where id = 1")
	conn.Expect(t, "select count(*) from orders where seller_id = 4", "4")
	harness.Eventually(t, "the copy has the write", func() bool {
		return conn.Must(t, "select count(*) from sales.seller_orders where seller_id = 4").String() == "4"
	})
}

func TestWorkflowUndoesASwitchAfterAFailover(t *testing.T) {
	t.Parallel()
	m := newItemMove(t)
	old := m.old.Shards[0]
	m.create(t)
	m.run(t, "status", "--wait")
	m.run(t, "switchtraffic") // which gives the source its checkpoints
	m.run(t, "reversetraffic")
	release := lockOn(t, old, "select * from _switchyard_checkpoints_v1 for update")
	refused := make(chan struct{})
	go func() {
		defer close(refused)
		m.refuses(t, "servers have changed", "switchtraffic")
	}()
	harness.Eventually(t, "the source is fenced", func() bool { return fencedItem(t, old) != "" })
	// Another name for the same server stands for its successor.
	successor := map[string]string{"primary": strings.Replace(old.Server.Addr, "127.0.0.1", "localhost", 1), "database": old.Physical}
	document := harness.JSON(t, map[string]any{"shards": map[string]any{old.Name: successor}})
	m.cluster.Yardctl(t, "ApplyKeyspace", "--force", "--keyspace-file", harness.WriteFile(t, "keyspace.json", document), "old")
	release()
	<-refused
	old.Connect(t).Expect(t, "select count(*) from item", "500")
}
