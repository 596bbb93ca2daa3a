package e2e

import (
	"testing"
	"time"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

func TestWorkflowFenceHoldsAgainstCreateTable(t *testing.T) {
	t.Parallel()
	m := newItemMove(t)
	old, conn := m.old.Shards[0], m.old.Connect(t)
	m.create(t, "--wait")
	m.run(t, "switchtraffic") // which gives the source its checkpoints
	m.run(t, "reversetraffic")
	release := lockOn(t, old, "select * from _switchyard_checkpoints_v1 for update")
	switched := m.start(t, "switchtraffic")
	harness.Eventually(t, "the source is fenced", func() bool { return fencedItem(t, old) != "" })
	time.AfterFunc(300*time.Millisecond, release)
	conn.Must(t, "create table if not exists item (id int)")
	switched()
	old.Connect(t).Expect(t, "show tables like 'item'", "")
	conn.Expect(t, "select count(*) from item", "500")
}

func TestWorkflowLeavesNothingThatNeedsTheTable(t *testing.T) {
	t.Parallel()
	m := newItemMove(t)
	conn := m.old.Connect(t)
	conn.Must(t, "create table other (id bigint primary key, item int)")
	conn.Must(t, "create function unrelated() returns int reads sql data return (select item from other)")
	conn.Must(t, "create view total as select count(*) as n from item")
	m.refuses(t, "view total uses table item", "create", "--source-keyspace", "old", "--tables", "item")
	conn.Must(t, "drop view total")
	m.create(t, "--wait")
	for _, c := range []struct{ create, want, drop string }{
		{"create procedure p() delete from item", "procedure p", "drop procedure p"},
		{"create trigger t after insert on other for each row update item set n = 1", "trigger t", "drop trigger t"},
		{"alter table other add constraint up foreign key (id) references item (id)", "ties other to item", "alter table other drop foreign key up"},
	} {
		conn.Must(t, c.create)
		m.refuses(t, c.want, "switchtraffic")
		conn.Must(t, c.drop)
	}
	m.run(t, "switchtraffic")
	conn.Must(t, "create view total as select count(*) as n from item")
	conn.Expect(t, "select * from total", "500")
}

func TestWorkflowLosesNoDDLToAReshard(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ks := c.Keyspace(t, harness.Spec{Name: "shop", Shards: 2, VSchema: harness.HashVSchema("item.k", "late.id"), Schema: itemSchema})
	conn := ks.Connect(t)
	merge := newWorkflow(c, "Reshard", "merge", "shop")
	merge.run(t, "create", "--keyspace", reshardTo(t, c, 1), "--wait")
	release := lockOn(t, ks.Shards[1], "select * from item")
	switched := merge.start(t, "switchtraffic")
	harness.Eventually(t, "the switch has begun", func() bool { return fencedItem(t, ks.Shards[0]) != "" })
	mustMention(t, conn.Fails(t, 1105, "create procedure p() do 1"), "being replaced")
	time.AfterFunc(300*time.Millisecond, release)
	conn.Must(t, "create table late (id int primary key)")
	switched()
	conn.Must(t, "insert into late values (1), (4)")
	expectTables(t, ks, " | ")
}
