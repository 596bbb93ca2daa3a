package schema

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
	"github.com/switchyard-sql/switchyard/vschema"
)

var (
	shared *sandbox.MySQL
	etcd   *sandbox.Etcd
)

func TestMain(m *testing.M) {
	var err error
	if shared, err = sandbox.StartMySQL(context.Background(), sandbox.MySQLOptions{}); err != nil {
		log.Fatal(err)
	}
	if etcd, err = sandbox.StartEtcd(context.Background()); err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	shared.Close()
	etcd.Close()
	os.Exit(code)
}

const longerThanAPoll = 45 * time.Second

// cluster has one keyspace, ks, with the shards -80 and 80-. Its table t is sharded by id.
type cluster struct {
	*testing.T
	store   *topo.Store
	servers [2]*sandbox.MySQL
}

func newCluster(t *testing.T, second *sandbox.MySQL, ddl string) *cluster {
	t.Helper()
	store, err := topo.Open(topo.Options{Endpoints: []string{etcd.Addr}, Prefix: t.Name()})
	testkit.Check(t, err)
	t.Cleanup(func() { _ = store.Close() })
	c := &cluster{T: t, store: store, servers: [2]*sandbox.MySQL{shared, second}}
	layout := vschema.KeyspaceDocument{Shards: map[string]vschema.ShardDocument{}}
	for i, name := range []string{"-80", "80-"} {
		testkit.Check(t, c.servers[i].Exec(t.Context(), "", "create database "+c.database(i)))
		c.exec(i, ddl)
		layout.Shards[name] = vschema.ShardDocument{Primary: c.servers[i].Addr, Database: c.database(i)}
	}
	document, err := vschema.Decode[vschema.Document]([]byte(
		"{sharded: true, vindexes: {h: {type: hash}}, tables: {t: {column_vindexes: [{name: h, column: id}]}}}"))
	testkit.Check(t, err)
	c.apply(func(change *topo.Change) {
		change.SetKeyspace("ks", layout)
		change.SetVSchema("ks", document)
	})
	return c
}

func (c *cluster) database(shard int) string { return fmt.Sprint(strings.ToLower(c.Name()), shard) }

func (c *cluster) exec(shard int, sql string) {
	c.Helper()
	testkit.Check(c.T, c.servers[shard].Exec(c.Context(), c.database(shard), sql))
}

func (c *cluster) apply(edit func(*topo.Change)) {
	c.Helper()
	revision, err := c.store.Update(c.Context(), func(change *topo.Change) error { edit(change); return nil })
	testkit.Check(c.T, err)
	_, err = c.store.Await(c.Context(), revision)
	testkit.Check(c.T, err)
}

func (c *cluster) track() *Tracker {
	c.Helper()
	tracker, err := Start(c.Context(), Config{Store: c.store, Backend: backend.Config{User: "root"}, Log: slog.New(slog.DiscardHandler)})
	testkit.Check(c.T, err)
	c.Cleanup(tracker.Close)
	return tracker
}

func tableOf(tracker *Tracker, name string) *vschema.Table {
	return tracker.Router().VSchema.Keyspaces["ks"].Tables[name]
}

func expectEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDefinitions(t *testing.T) {
	c := newCluster(t, shared, `create table t (
		id bigint unsigned auto_increment primary key, price decimal(12,2) not null default 1, name varchar(5) collate latin1_bin default 'a''b',
		seen datetime(3) default now(3), tag char(9) default (concat('a', 'b')), twice int as (price * 2), secret int invisible,
		unique key by_name (name(2), id));
		create trigger stamp before insert on t for each row set new.price = 2;
		create view v (n) as select name from t; create table _switchyard_ours (n int)`)
	c.exec(0, "create table child (t_id bigint unsigned, constraint fk foreign key (t_id) references t (id) on delete cascade)")
	tracker := c.track()

	table := tableOf(tracker, "t")
	const text = vschema.ClassText
	for i, want := range []vschema.Column{
		{Name: "id", Type: "bigint unsigned", Class: vschema.ClassInt, Unsigned: true, AutoIncrement: true},
		{Name: "price", Type: "decimal(12,2)", Class: vschema.ClassDecimal, Scale: 2, Default: new("1.00")},
		{Name: "name", Type: "varchar(5)", Class: text, Charset: "latin1", Collation: "latin1_bin", MaxBytes: 5, Nullable: true, Default: new("a'b")},
		{Name: "seen", Type: "datetime(3)", Class: vschema.ClassDatetime, Scale: 3, Nullable: true, DefaultExpr: "CURRENT_TIMESTAMP(3)", UsesClock: true},
		{Name: "tag", Type: "char(9)", Class: text, Charset: "utf8mb4", Collation: "utf8mb4_0900_ai_ci", MaxBytes: 36, Nullable: true, DefaultExpr: "concat(_utf8mb4'a',_utf8mb4'b')"},
		{Name: "twice", Type: "int", Class: vschema.ClassInt, Nullable: true, Generated: true},
		{Name: "secret", Type: "int", Class: vschema.ClassInt, Nullable: true, Invisible: true},
	} {
		expectEqual(t, *table.Schema.Columns[i], want)
	}
	expectEqual(t, table.Schema.Keys, []vschema.Key{
		{Name: "PRIMARY", Columns: []string{"id"}, Primary: true, Unique: true},
		{Name: "by_name", Columns: []string{"name", "id"}, Unique: true, Partial: true},
	})
	expectEqual(t, table.Schema.ReferencedBy, []vschema.ForeignKey{{
		Name: "fk", Table: "child", ParentTable: "t", Columns: []string{"t_id"}, ParentColumns: []string{"id"}, OnUpdate: "NO ACTION", OnDelete: "CASCADE",
	}})
	expectEqual(t, table.Schema.HasTriggers, true)
	expectEqual(t, table.AutoIncrement.Column, "id")
	expectEqual(t, tableOf(tracker, "child").Pinned, []byte{0})
	expectEqual(t, *tableOf(tracker, "v").View, vschema.View{SQL: "select `ks`.`t`.`name` AS `name` from `ks`.`t`", Columns: []string{"n"}})
	expectEqual(t, tableOf(tracker, "_switchyard_ours"), nil)
	expectEqual(t, tracker.Router().VSchema.System["tables"].Column("table_name").Class, text)
}

func TestRouterChangesOnlyWithTheShards(t *testing.T) {
	c := newCluster(t, shared, "create table t (id int)")
	tracker := c.track()
	router := tracker.Router()
	c.exec(0, "insert into t values (1)")
	testkit.Check(t, tracker.Refresh(t.Context()))
	if tracker.Router() != router {
		t.Error("one more row made a new router")
	}

	c.exec(1, "create table lone (n int); insert into t select ordinal_position from information_schema.columns limit 500")
	testkit.Check(t, tracker.Refresh(t.Context()))
	expectEqual(t, tableOf(tracker, "lone").Shards()[0].Name, "80-")
	expectEqual(t, tableOf(tracker, "t").Schema.Rows, 501)

	c.exec(0, "alter table t add extra int")
	testkit.Within(t, longerThanAPoll, "the poll finds the new column", func() bool { return tableOf(tracker, "t").Schema.Column("extra") != nil })
}

func TestHungShardHoldsUpNothing(t *testing.T) {
	second, err := sandbox.StartMySQL(t.Context(), sandbox.MySQLOptions{})
	testkit.Check(t, err)
	defer second.Close()
	c := newCluster(t, second, "create table t (id int); create table unlisted (n int)")
	c.exec(1, "create table lone (n int)")
	veteran := c.track()

	second.Pause()
	newcomer := c.track()
	c.apply(func(change *topo.Change) {
		change.SetRules(routing.Document{Rules: []routing.Rule{{FromTable: "alias", ToTables: []string{"ks.t"}}}})
	})
	testkit.Check(t, veteran.Refresh(t.Context()))
	for _, tracker := range []*Tracker{veteran, newcomer} {
		resolution, err := tracker.Router().Resolve(routing.Name{Table: "alias"}, "", vschema.Primary)
		testkit.Check(t, err)
		expectEqual(t, len(resolution.Targets[0].Schema.Columns), 1)
		expectEqual(t, tableOf(tracker, "unlisted"), nil) // it must not pass for pinned to the shard in sight
		expectEqual(t, tracker.Unreadable("ks") != nil, true)
	}
	expectEqual(t, tableOf(veteran, "lone") != nil, true)
	// After USE, the keyspace's own table would win over the rule, and only the veteran knows that there is none.
	resolves := func(tracker *Tracker) bool {
		_, err := tracker.Router().Resolve(routing.Name{Table: "alias"}, "ks", vschema.Primary)
		return err == nil
	}
	expectEqual(t, resolves(veteran), true)
	expectEqual(t, resolves(newcomer), false)

	second.Resume()
	testkit.Within(t, longerThanAPoll, "the shard is read", func() bool { return tableOf(newcomer, "lone") != nil && newcomer.Unreadable("ks") == nil })
	expectEqual(t, resolves(newcomer), true)
}
