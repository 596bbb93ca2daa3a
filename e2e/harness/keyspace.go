package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

// Spec describes a keyspace. The zero value is an empty, unsharded one with a fresh name.
type Spec struct {
	Name    string
	Shards  int    // equal ranges; 0 means unsharded
	VSchema string // see HashVSchema
	Schema  string // DDL, run straight on every shard and on the oracle
	// Oracle is the database that stands for this keyspace on plain MySQL, when it shares one with another.
	Oracle *Database
	// Replicas maps a primary's address to its replicas' addresses.
	Replicas map[string][]string
}

// Keyspace is a keyspace that has been applied, with its oracle.
type Keyspace struct {
	Name    string
	Shards  []Shard // in key order
	Oracle  *Database
	Cluster *Cluster
}

// Shard is a keyspace's database for one key range.
type Shard struct {
	Name string // such as "-80"
	*Database
}

// Database is a database on a MySQL server, reached without the proxy.
type Database struct {
	Server   sandbox.Login
	Physical string // its name there
}

var serial atomic.Int64

// UniqueName returns a name that no other test, in this run or another, uses.
func UniqueName(stem string) string {
	return fmt.Sprintf("%s_%dx%d", stem, os.Getpid(), serial.Add(1))
}

// NewDatabase creates a database and runs the schema in it.
func NewDatabase(t testing.TB, server sandbox.Login, stem, schema string) *Database {
	t.Helper()
	d := &Database{Server: server, Physical: UniqueName(stem)}
	script := fmt.Sprintf("create database `%[1]s`; use `%[1]s`; %s", d.Physical, schema)
	Check(t, server.Exec(t.Context(), "", strings.TrimSpace(script)))
	if os.Getenv("E2E_MYSQL") != "" {
		atExit(func() {
			_ = server.Exec(context.Background(), "", "set lock_wait_timeout = 5; drop database `"+d.Physical+"`")
		})
	}
	return d
}

// Connect logs in to the server, in this database.
func (d *Database) Connect(t testing.TB, options ...Option) *Conn {
	t.Helper()
	return Connect(t, d.Server, d.Physical, options...)
}

// Exec runs statements, separated by semicolons.
func (d *Database) Exec(t testing.TB, statements string) {
	t.Helper()
	Check(t, d.Server.Exec(t.Context(), d.Physical, statements))
}

// Keyspace creates databases and tables on the cluster's servers and applies them with yardctl.
func (c *Cluster) Keyspace(t testing.TB, spec Spec) *Keyspace {
	t.Helper()
	k := &Keyspace{Name: cmp.Or(spec.Name, UniqueName("ks")), Oracle: spec.Oracle, Cluster: c}
	if k.Oracle == nil {
		k.Oracle = NewDatabase(t, Servers(t)[0], "oracle", "")
	}
	if spec.Schema != "" {
		k.Oracle.Exec(t, spec.Schema)
	}
	type shardDocument struct {
		Primary  string   `json:"primary"`
		Replicas []string `json:"replicas,omitempty"`
		Database string   `json:"database"`
	}
	shards := map[string]shardDocument{}
	for i, name := range ShardNames(max(spec.Shards, 1)) {
		database := NewDatabase(t, c.Servers[i%len(c.Servers)], "shard", spec.Schema)
		k.Shards = append(k.Shards, Shard{Name: name, Database: database})
		shards[name] = shardDocument{database.Server.Addr, spec.Replicas[database.Server.Addr], database.Physical}
	}
	document := JSON(t, map[string]map[string]shardDocument{"shards": shards})
	c.Yardctl(t, "ApplyKeyspace", "--keyspace-file", WriteFile(t, "keyspace.json", document), k.Name)
	if c.Etcd == nil {
		c.yardctlAtCleanup(t, "DeleteKeyspace", k.Name)
	}
	if spec.VSchema != "" {
		c.Yardctl(t, "ApplyVSchema", "--vschema", spec.VSchema, k.Name)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keyspaces = append(c.keyspaces, k)
	return k
}

// ShardNames splits the key space into n equal ranges.
func ShardNames(n int) []string {
	bounds := make([]string, n+1)
	for i := 1; i < n; i++ {
		bounds[i] = fmt.Sprintf("%02x", i*256/n)
	}
	names := make([]string, n)
	for i := range names {
		names[i] = bounds[i] + "-" + bounds[i+1]
	}
	return names
}

// HashVSchema spreads tables by one `hash` vindex. Each is written "table.column", or "table" for a reference table.
// Of two shards, keys 1, 2, 3 and 5 fall on the first, and 4, 6, 7 and 8 on the second. Of four, 1, 3, 11 and 4 fall on one each.
func HashVSchema(tables ...string) string {
	entries := make([]string, len(tables))
	for i, table := range tables {
		if name, column, ok := strings.Cut(table, "."); ok {
			entries[i] = fmt.Sprintf(`%q: {"column_vindexes": [{"column": %q, "name": "hash"}]}`, name, column)
		} else {
			entries[i] = fmt.Sprintf(`%q: {"type": "reference"}`, name)
		}
	}
	return `{"sharded": true, "vindexes": {"hash": {"type": "hash"}}, "tables": {` + strings.Join(entries, ", ") + `}}`
}

// Connect logs in to the cluster's proxy, in this keyspace.
func (k *Keyspace) Connect(t testing.TB, options ...Option) *Conn {
	t.Helper()
	return k.Cluster.Connect(t, k.Name, options...)
}

// Compare opens one connection to the proxy and one to the oracle.
func (k *Keyspace) Compare(t testing.TB, options ...Option) Pair {
	t.Helper()
	return Pair{Proxy: k.Connect(t, options...), Oracle: k.Oracle.Connect(t, options...)}
}
