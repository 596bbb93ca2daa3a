package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// Rows that change their key pass between the old shards, and so reach one new shard from two binlogs.
func TestWorkflowMergesShardsUnderWrites(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	vschema := harness.HashVSchema("item.k", "unit")
	ks := c.Keyspace(t, harness.Spec{Name: "old", Shards: 4, VSchema: vschema, Schema: itemSchema + "; create table unit (id int primary key)"})
	proxies := []*harness.Proxy{c.StartProxy(t, nil), c.StartProxy(t, nil)}
	conn := ks.Connect(t)
	conn.Must(t, seedItems)
	conn.Must(t, "create table migrations (version int auto_increment primary key)")
	merge := newWorkflow(c, "Reshard", "merge", "old")
	merge.refuses(t, `{pinned: "00"}`, "create", "--keyspace", reshardTo(t, c, 1))
	c.Yardctl(t, "ApplyVSchema", "--vschema", strings.Replace(vschema, `"tables": {`, `"tables": {"migrations": {"pinned": "00"}, `, 1), "old")
	traffic := startItemTraffic(t, proxies...)
	for _, shards := range []int{2, 1} {
		merge.run(t, "create", "--keyspace", reshardTo(t, c, shards), "--wait")
		conn.Must(t, "insert into unit values (?)", shards)
		conn.Must(t, "insert into migrations values ()")
		traffic.flows(t)
		merge.vdiff().run(t)
		merge.run(t, "switchtraffic")
		traffic.flows(t)
		merge.run(t, "complete")
		if read := conn.Must(t, "vexplain queries select count(*) from item").Rows; len(read) != shards {
			t.Errorf("the table is read from %v", read)
		}
	}
	traffic.verifyFlawless(t, conn)
	conn.Expect(t, "select id from unit order by id", "1; 2")
	conn.Expect(t, "select version from migrations order by 1", "1; 2")
}

// The shard that a Reshard leaves alone has no fence, so a sleeper's ids are all that could go wrong there.
func TestWorkflowKeepsIDsUniqueAcrossAPartialReshard(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ks := c.Keyspace(t, harness.Spec{Name: "shop", Shards: 2, VSchema: harness.HashVSchema("item.k", "unit"), Schema: itemSchema + " collate utf8mb4_bin; create table unit (id int primary key)"})
	conn := ks.Connect(t)
	conn.Must(t, "insert into item (k, token) values (1, 'a'), (3, 'b'), (4, 'c')")
	conn.Must(t, "insert into unit values (1)")
	place := func(d *harness.Database) map[string]string {
		return map[string]string{"primary": d.Server.Addr, "database": d.Physical}
	}
	fresh := func() map[string]string { return place(harness.NewDatabase(t, c.Servers[1], "shard", "")) }
	layout := harness.JSON(t, map[string]any{"shards": map[string]any{"-40": fresh(), "40-80": fresh(), "80-": place(ks.Shards[1].Database)}})
	yardctlRefuses(t, c, "Reshard", "ApplyKeyspace", "--keyspace", layout, "shop")
	split := newWorkflow(c, "Reshard", "split", "shop")
	split.run(t, "create", "--keyspace", layout, "--wait")
	sleeper := c.StartProxy(t, nil)
	late := sleeper.Connect(t, "shop")
	sleeper.Pause()
	defer sleeper.Resume()
	split.run(t, "switchtraffic")
	conn.Must(t, "insert into item (k, token) values (1, 'd')")
	conn.Must(t, "insert into unit values (2)")
	time.AfterFunc(200*time.Millisecond, sleeper.Resume)
	late.Must(t, "insert into item (k, token) values (4, 'e')")

	split.vdiff().run(t)
	split.run(t, "reversetraffic")
	conn.Must(t, "insert into item (k, token) values (3, 'f')")
	conn.Expect(t, "select count(*), count(distinct id) from item", "6 6")
	ks.Shards[0].Connect(t).Expect(t, "select id from unit", "1; 2")

	split.run(t, "switchtraffic")
	split.run(t, "complete")
	conn.Must(t, "alter table item add note text")
	conn.Expect(t, "show warnings", "") // Old and new shards print the same columns in different words.
}
