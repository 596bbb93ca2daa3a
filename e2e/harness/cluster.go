package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"
	"golang.org/x/sync/errgroup"

	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

// Cluster is one topology in etcd, over some MySQL servers.
type Cluster struct {
	Servers  []sandbox.Login // shards are dealt over these in turn
	EtcdAddr string
	Etcd     *sandbox.Etcd // for pausing and killing; nil in the shared cluster
	Proxy    *Proxy        // running in the shared cluster; elsewhere the first one started

	mu        sync.Mutex
	keyspaces []*Keyspace
}

// Servers returns the MySQL servers that all tests share. Do not stop them or change their globals.
func Servers(t testing.TB) []sandbox.Login {
	t.Helper()
	return *sharedServers(t)
}

var sharedServers = Fixture(func(t testing.TB) *[]sandbox.Login {
	if logins := loginsFromEnv(t, "E2E_MYSQL"); logins != nil {
		return &logins
	}
	logins := make([]sandbox.Login, 2)
	var group errgroup.Group
	for i := range logins {
		group.Go(func() error {
			server, err := sandbox.StartMySQL(t.Context(), sandbox.MySQLOptions{Flags: []string{"--local-infile=1"}})
			if err != nil {
				return err
			}
			t.Cleanup(func() {
				select {
				case <-server.Exited():
					fmt.Fprintf(os.Stderr, "log of the MySQL on %s, which crashed:\n%s\n", server.Addr, server.Log())
				default:
				}
				server.Close()
			})
			if logins[i] = server.Login; server.MariaDB {
				return errors.New("the tests compare with MySQL 8, but PATH has MariaDB; make test installs MySQL")
			}
			return nil
		})
	}
	Check(t, group.Wait())
	return &logins
})

// loginsFromEnv reads a list such as "root:secret@tcp(127.0.0.1:3306)/ root:secret@tcp(127.0.0.1:3307)/".
func loginsFromEnv(t testing.TB, variable string) (logins []sandbox.Login) {
	for dsn := range strings.FieldsSeq(os.Getenv(variable)) {
		config, err := mysql.ParseDSN(dsn)
		if err != nil {
			t.Fatalf("%s: %v", variable, err)
		}
		logins = append(logins, sandbox.Login{Addr: config.Addr, User: config.User, Password: config.Passwd})
	}
	return logins
}

// StartMySQL runs a server for one test, which may kill or pause it.
func StartMySQL(t testing.TB, flags ...string) *sandbox.MySQL {
	t.Helper()
	server, err := sandbox.StartMySQL(t.Context(), sandbox.MySQLOptions{RootPassword: Servers(t)[0].Password, Flags: flags})
	Check(t, err)
	t.Cleanup(server.Close)
	return server
}

// Shared returns the cluster that all tests may add keyspaces and proxies to. A test that needs rules uses New.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	return sharedCluster(t)
}

var sharedCluster = Fixture(func(t testing.TB) *Cluster {
	if proxies := loginsFromEnv(t, "E2E_PROXY"); proxies != nil {
		return &Cluster{Servers: Servers(t), EtcdAddr: os.Getenv("E2E_ETCD"), Proxy: &Proxy{Login: proxies[0]}}
	}
	c := New(t)
	c.Etcd = nil
	c.StartProxy(t, nil)
	return c
})

// New returns an empty cluster with an etcd of its own and no proxy yet, over the given servers or the shared ones.
func New(t testing.TB, servers ...sandbox.Login) *Cluster {
	t.Helper()
	if len(servers) == 0 {
		servers = Servers(t)
	}
	etcd, err := sandbox.StartEtcd(t.Context())
	Check(t, err)
	t.Cleanup(etcd.Close)
	return &Cluster{Servers: servers, EtcdAddr: etcd.Addr, Etcd: etcd}
}

// Config holds top-level keys of switchyard.yaml. Each replaces the harness's own value; nil removes it.
type Config map[string]any

// ConfigFile writes a configuration that reaches this cluster.
func (c *Cluster) ConfigFile(t testing.TB, overrides Config) string {
	t.Helper()
	config := Config{
		"etcd":    Config{"endpoints": []string{c.EtcdAddr}},
		"backend": Config{"user": c.Servers[0].User, "password": c.Servers[0].Password},
		"users":   []Config{{"name": User, "password": Password}},
	}
	maps.Copy(config, overrides)
	maps.DeleteFunc(config, func(_ string, value any) bool { return value == nil })
	return WriteFile(t, "switchyard.yaml", JSON(t, config))
}

// JSON encodes a document.
func JSON(t testing.TB, document any) string {
	t.Helper()
	text, err := json.Marshal(document)
	Check(t, err)
	return string(text)
}

// Output is what a command printed.
type Output struct{ Stdout, Stderr string }

// TryYardctl runs yardctl. An error means a non-zero exit, and quotes standard error.
func (c *Cluster) TryYardctl(t testing.TB, args ...string) (Output, error) {
	t.Helper()
	return runYardctl(t.Context(), Binary(t, "yardctl"), c.ConfigFile(t, nil), args...)
}

// Yardctl runs yardctl, which must succeed, and returns its standard output.
func (c *Cluster) Yardctl(t testing.TB, args ...string) string {
	t.Helper()
	output, err := c.TryYardctl(t, args...)
	Check(t, err)
	return output.Stdout
}

// yardctlAtCleanup undoes a change to a topology that outlives the test.
func (c *Cluster) yardctlAtCleanup(t testing.TB, args ...string) {
	binary, config := Binary(t, "yardctl"), c.ConfigFile(t, nil)
	t.Cleanup(func() {
		if _, err := runYardctl(context.Background(), binary, config, args...); err != nil {
			fmt.Fprintln(os.Stderr, "clean up:", err)
		}
	})
}

func runYardctl(ctx context.Context, binary, config string, args ...string) (Output, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, append([]string{"--config", config}, args...)...)
	cmd.Env = append(os.Environ(), Env()...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("yardctl %.300s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String()}, err
}

// ApplyRules replaces the routing rules. Each is written "orders -> shop.orders, sales.orders".
func (c *Cluster) ApplyRules(t testing.TB, rules ...string) {
	t.Helper()
	type rule struct {
		From string   `json:"from_table"`
		To   []string `json:"to_tables"`
	}
	list := make([]rule, len(rules))
	for i, text := range rules {
		from, to, _ := strings.Cut(text, "->")
		list[i] = rule{From: strings.TrimSpace(from), To: strings.Fields(strings.ReplaceAll(to, ",", " "))}
	}
	c.Yardctl(t, "ApplyRoutingRules", "--rules-file", WriteFile(t, "rules.json", JSON(t, map[string][]rule{"rules": list})))
}

// Connect logs in to the cluster's proxy, which it starts if there is none. The database may be empty.
func (c *Cluster) Connect(t testing.TB, database string, options ...Option) *Conn {
	t.Helper()
	c.mu.Lock()
	proxy := c.Proxy
	c.mu.Unlock()
	if proxy == nil {
		proxy = c.StartProxy(t, nil)
	}
	return proxy.Connect(t, database, options...)
}

func (c *Cluster) adopt(proxy *Proxy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Proxy == nil {
		c.Proxy = proxy
	}
}
