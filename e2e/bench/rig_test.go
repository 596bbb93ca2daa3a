// Package bench measures the proxy side by side with direct MySQL and with
// HAProxy in TCP mode, all on one machine. Rounds are interleaved, and the
// figures that count are ratios of medians. It reads /proc, so it needs Linux.
package bench

import (
	"database/sql"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

const tableRows = 100_000

func TestMain(m *testing.M) { harness.Main(m) }

// side is one way to reach the same data.
type side struct {
	name     string
	login    sandbox.Login
	database string
	// pid is that of the proxy in between, or 0.
	pid int
}

func (s side) open(b *testing.B) *sql.DB {
	db := s.login.Open(s.database)
	db.SetMaxOpenConns(1)
	b.Cleanup(func() { db.Close() })
	return db
}

// rig is one MySQL, with MySQL's own defaults for durability and instrumentation, behind both proxies.
type rig struct {
	server  *sandbox.MySQL
	cluster *harness.Cluster
	haproxy side
	// Each of these has sysbench's table.
	direct, unsharded, sharded side
}

var sharedRig = harness.Fixture(func(t testing.TB) *rig {
	server := harness.StartMySQL(t, "--performance-schema=1", "--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=1G",
		"--sync-binlog=1", "--innodb-flush-log-at-trx-commit=1", "--innodb-doublewrite=ON", "--local-infile=1")
	r := &rig{server: server, cluster: harness.New(t, server.Login)}
	r.cluster.StartProxy(t, nil)
	r.direct, r.sharded = r.keyspace(t, "sharded", 4, harness.HashVSchema("sbtest1.id"), "")
	_, r.unsharded = r.keyspace(t, "unsharded", 0, "", "")
	r.haproxy = r.behindHAProxy(t, r.direct)
	for _, s := range []side{r.direct, r.unsharded, r.sharded} {
		sysbench(t, s, "oltp_read_write", "prepare")
	}
	execute(t, "analyze table sbtest1", r.direct, r.unsharded, r.sharded) // MySQL is slow to notice that a table has been filled.
	r.cluster.ApplyRules(t, "sharded.sbtest1 -> sharded.sbtest1", "unsharded.sbtest1 -> unsharded.sbtest1")
	return r
})

// keyspace adds a keyspace, and a plain database with the same tables on the same server.
func (r *rig) keyspace(t testing.TB, name string, shards int, vschema, schema string) (direct, proxied side) {
	plain := harness.NewDatabase(t, r.server.Login, "direct", "")
	r.cluster.Keyspace(t, harness.Spec{Name: name, Shards: shards, VSchema: vschema, Schema: schema, Oracle: plain})
	return side{"direct", r.server.Login, plain.Physical, 0}, side{"switchyard", r.cluster.Proxy.Login, name, r.cluster.Proxy.Pid()}
}

func (r *rig) behindHAProxy(t testing.TB, direct side) side {
	path, err := exec.LookPath("haproxy")
	harness.Check(t, err)
	login := direct.login
	login.Addr = harness.FreeAddr(t)
	config := harness.WriteFile(t, "haproxy.cfg", fmt.Sprintf(
		"global\n nbthread 2\n maxconn 1000\ndefaults\n mode tcp\n timeout connect 5s\n timeout client 1h\n timeout server 1h\n"+
			"listen mysql\n bind %s\n server one %s\n", login.Addr, direct.login.Addr))
	process, err := sandbox.Start(t.Context(), sandbox.Command{
		Path: path, Args: []string{"-db", "-f", config}, LogFile: filepath.Join(filepath.Dir(config), "haproxy.log"), Ready: login.Ping,
	})
	harness.Check(t, err)
	t.Cleanup(process.Kill)
	return side{"haproxy", login, direct.database, process.Pid()}
}

func execute(t testing.TB, statements string, sides ...side) {
	for _, s := range sides {
		harness.Check(t, s.login.Exec(t.Context(), s.database, statements))
	}
}
