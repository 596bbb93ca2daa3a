package bench

import (
	"crypto/tls"
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

func BenchmarkIdleClients(b *testing.B) {
	const clients = 10_000
	r := sharedRig(b)
	proxy := r.cluster.StartProxy(b, nil)
	harness.Connect(b, proxy.Login, r.sharded.database).Must(b, "select c from sbtest1 where id = 1")
	before := memoryKB(proxy.Pid(), "VmRSS")
	for id := range clients {
		harness.Connect(b, proxy.Login, r.sharded.database).Must(b, fmt.Sprint("select c from sbtest1 where id = ", id))
	}
	const idle = 5 * time.Second
	cpu := cpuTime(proxy.Pid())
	time.Sleep(idle)
	fmt.Printf("%d idle clients: %.1f KB each, and %.1f%% of a core\n", clients,
		(memoryKB(proxy.Pid(), "VmRSS")-before)/clients, 100*(cpuTime(proxy.Pid())-cpu).Seconds()/idle.Seconds())
}

func BenchmarkConnect(b *testing.B) {
	r := sharedRig(b)
	compare(b, func(s side) sample {
		return timed(func() {
			db := s.login.Open(s.database)
			read(b, db, "select c from sbtest1 where id = 7")
			harness.Check(b, db.Close())
		})
	}, r.haproxy, r.sharded)
}

// BenchmarkTLS compares clients with and without TLS on one proxy.
func BenchmarkTLS(b *testing.B) {
	r, certificate := sharedRig(b), harness.NewCertificate(b)
	proxy := r.cluster.StartProxy(b, harness.Config{"tls": harness.Config{"cert_file": certificate.CertFile, "key_file": certificate.KeyFile}})
	plain := side{"plain", proxy.Login, r.sharded.database, proxy.Pid()}
	secure := plain
	secure.name = "TLS"
	for name, query := range map[string]string{"point_select": "select c from sbtest1 where id = 7", "100000_rows": "select * from sbtest1"} {
		b.Run(name, func(b *testing.B) {
			config := proxy.Config(secure.database)
			config.TLS = &tls.Config{RootCAs: certificate.Pool, ServerName: "127.0.0.1", MinVersion: tls.VersionTLS13}
			connector, err := mysql.NewConnector(config)
			harness.Check(b, err)
			open := map[side]*sql.DB{plain: plain.open(b), secure: sql.OpenDB(connector)}
			defer open[secure].Close()
			compare(b, func(s side) sample { return timed(func() { read(b, open[s], query) }) }, plain, secure)
		})
	}
}

func Benchmark64Shards(b *testing.B) {
	direct, proxied := sharedRig(b).keyspace(b, "many", 64, harness.HashVSchema("t.id"), "create table t (id int primary key, k int, key (k))")
	execute(b, numbered(64_000, "insert into t", "i, i * 7919 % 64007"), direct, proxied)
	b.Run("point_select", func(b *testing.B) { compare(b, querying(b, always("select k from t where id = 7")), direct, proxied) })
	b.Run("order_by_limit_100", func(b *testing.B) {
		compare(b, querying(b, always("select * from t order by k limit 100")), direct, proxied)
	})
}

func Benchmark10000Rules(b *testing.B) {
	r := sharedRig(b)
	rules := []string{"sharded.sbtest1 -> sharded.sbtest1", "unsharded.sbtest1 -> unsharded.sbtest1"}
	defer r.cluster.ApplyRules(b, rules...)
	for i := range 10_000 {
		rules = append(rules, fmt.Sprintf("name%d -> sharded.sbtest1", i))
	}
	start := time.Now()
	r.cluster.ApplyRules(b, rules...)
	fmt.Printf("applying 10,000 rules with yardctl: %v\n", time.Since(start).Round(time.Millisecond))
	compare(b, querying(b, always("select c from sbtest1 where id = 7")), r.haproxy, r.sharded)
}
