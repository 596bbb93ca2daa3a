package txn

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/tablelock"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
	"github.com/switchyard-sql/switchyard/vschema"
)

// The two servers differ in whether they can name a lock's holder.
var (
	exactServer, vagueServer *sandbox.MySQL
	locks                    *tablelock.Manager
	clusters                 atomic.Int32
)

func TestMain(m *testing.M) {
	code, err := runTests(m)
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func runTests(m *testing.M) (code int, err error) {
	ctx := context.Background()
	if exactServer, err = sandbox.StartMySQL(ctx, sandbox.MySQLOptions{Flags: []string{"--performance-schema=1"}}); err != nil {
		return 0, err
	}
	defer exactServer.Close()
	if vagueServer, err = sandbox.StartMySQL(ctx, sandbox.MySQLOptions{}); err != nil {
		return 0, err
	}
	defer vagueServer.Close()
	etcd, err := sandbox.StartEtcd(ctx)
	if err != nil {
		return 0, err
	}
	defer etcd.Close()
	store, err := topo.Open(topo.Options{Endpoints: []string{etcd.Addr}})
	if err != nil {
		return 0, err
	}
	defer store.Close()
	if locks, err = tablelock.Start(ctx, store, slog.Default()); err != nil {
		return 0, err
	}
	defer locks.Close()
	return m.Run(), nil
}

// cluster is one keyspace. Each shard has a table t with the rows 1, 2 and 3, all with n = 0.
type cluster struct {
	*testing.T
	name   string
	shards []*vschema.Shard
	pools  *backend.Pools
}

func newCluster(t *testing.T, servers ...*sandbox.MySQL) *cluster {
	c := &cluster{T: t, name: fmt.Sprint("cluster", clusters.Add(1)), pools: backend.NewPools(backend.Config{User: "root"})}
	t.Cleanup(c.pools.Close)
	for i, server := range servers {
		shard := &vschema.Shard{Keyspace: "ks", Name: fmt.Sprint(i), Primary: server.Addr, Database: fmt.Sprint(c.name, "_", i)}
		testkit.Check(c, server.Exec(t.Context(), "", fmt.Sprintf(`create database %s; use %[1]s;
			create table t (id int primary key, n int not null default 0); insert into t (id) values (1), (2), (3)`, shard.Database)))
		c.shards = append(c.shards, shard)
	}
	return c
}

func (c *cluster) coordinator() *Coordinator {
	schema := &vschema.VSchema{Keyspaces: map[string]*vschema.Keyspace{"ks": {Name: "ks", Shards: c.shards}}}
	return New(Config{Cluster: c.name, Pools: c.pools, Locks: locks, VSchema: func() *vschema.VSchema { return schema }})
}

func (c *cluster) run(coordinator *Coordinator) *Coordinator {
	var running sync.WaitGroup
	running.Go(func() { coordinator.Run(c.Context()) })
	c.Cleanup(running.Wait)
	return coordinator
}

// onEach gives the first cell of a query on each shard, as seen from outside.
func (c *cluster) onEach(sql string) string {
	c.Helper()
	var cells []string
	for _, shard := range c.shards {
		rows, err := c.pools.Query(c.Context(), shard, nil, sql)
		testkit.Check(c, err)
		cells = append(cells, string(rows[0][0]))
	}
	return strings.Join(cells, " ")
}

func (c *cluster) expectSums(want string) {
	c.Helper()
	if got := c.onEach("select sum(n) from t"); got != want {
		c.Fatalf("the shards hold %s, want %s", got, want)
	}
}

// user drives a Client as the proxy does.
type user struct {
	*cluster
	client *Client
}

func (c *cluster) connect(coordinator *Coordinator) *user {
	u := &user{cluster: c}
	u.client = coordinator.NewClient(u)
	c.Cleanup(u.client.Close)
	return u
}

func (u *user) Variable(string) string { return "" }
func (u *user) Committed()             {}

func (u *user) Reach() (wants []backend.Want) {
	for _, shard := range u.shards {
		wants = append(wants, backend.Want{Shard: shard})
	}
	return wants
}

func (u *user) tryControl(sql string) error {
	var stmt lexer.Statement
	testkit.Check(u, stmt.Scan([]byte(sql), 0))
	_, err := u.client.Exec(u.Context(), &stmt, nil)
	return u.client.Finish(err)
}

func (u *user) control(sql string) {
	u.Helper()
	testkit.Check(u, u.tryControl(sql))
}

// step is one part of a statement. It returns the first cell, if any.
func (u *user) step(shard int, access Access, sql string) (string, error) {
	conn, err := u.client.Conn(u.Context(), u.shards[shard], vschema.Primary, nil, access)
	if err != nil {
		return "", err
	}
	defer u.client.Release(conn)
	table, err := conn.Query(sql)
	if err != nil || len(table.Rows) == 0 {
		return "", err
	}
	return string(table.Rows[0][0]), nil
}

func (u *user) try(shard int, access Access, sql string) error {
	_, err := u.step(shard, access, sql)
	return u.client.Finish(err)
}

func (u *user) read(shard int, sql string) string {
	u.Helper()
	cell, err := u.step(shard, Read, sql)
	testkit.Check(u, u.client.Finish(err))
	return cell
}

func (u *user) tryBump(shard, id int) error {
	return u.try(shard, Write, fmt.Sprint("update t set n = n + 1 where id = ", id))
}

func (u *user) bump(shard, id int) {
	u.Helper()
	testkit.Check(u, u.tryBump(shard, id))
}

func (u *user) expectCode(code uint16, err error) {
	u.Helper()
	if !wire.HasCode(err, code) {
		u.Fatalf("got %v, want error %d", err, code)
	}
}
