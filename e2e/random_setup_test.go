package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/e2e/randsql"
)

// randomKeyspaces creates the empty tables of package randsql in a cluster of their own.
func randomKeyspaces(t *testing.T, withCopies bool) map[string]*harness.Keyspace {
	cluster := harness.New(t)
	oracle := harness.NewDatabase(t, cluster.Servers[0], "oracle", "")
	keyspaces := map[string]*harness.Keyspace{}
	for _, keyspace := range randsql.Keyspaces {
		spec := harness.Spec{Name: keyspace.Name, Shards: keyspace.Shards, VSchema: keyspace.VSchema(), Oracle: oracle}
		for _, table := range randsql.Tables {
			if table.Keyspace == keyspace.Name {
				spec.Schema += table.Create()
			}
		}
		keyspaces[keyspace.Name] = cluster.Keyspace(t, spec)
	}
	cluster.ApplyRules(t, randsql.Rules(withCopies)...)
	return keyspaces
}

// loadedRandomTables gives the tables, with their rows and their copies, for tests that only read.
func loadedRandomTables(t *testing.T, seed uint64) harness.Pair {
	keyspaces := randomKeyspaces(t, true)
	pair := keyspaces["main"].Compare(t)
	for _, table := range randsql.Tables {
		if insert := table.Insert(seed); insert != "" {
			// Another connection, since one that has written a table does not read its copies.
			harness.Pair{Proxy: keyspaces[table.Keyspace].Connect(t), Oracle: pair.Oracle}.Check(t, insert)
		}
	}
	return pair
}

func randomDatabase(t *testing.T, create func(randsql.Table) string) *harness.Conn {
	var schema strings.Builder
	for _, table := range randsql.Homes {
		schema.WriteString(create(table))
	}
	return harness.NewDatabase(t, harness.Servers(t)[1], "twin", schema.String()).Connect(t)
}

func randomTwin(t *testing.T) *harness.Conn {
	twin := randomDatabase(t, randsql.Table.CreateReversed)
	twin.Must(t, "set optimizer_switch = 'derived_merge=off,derived_condition_pushdown=off,semijoin=off'")
	return twin
}

// randomLoad puts the tables back as they were at first.
func randomLoad(t *testing.T, conns ...*harness.Conn) {
	for _, conn := range conns {
		conn.Must(t, "begin")
		for _, table := range randsql.Homes {
			conn.Must(t, "delete from "+table.Name)
			if insert := table.Insert(*randomSeed); insert != "" {
				conn.Must(t, insert)
			}
		}
		conn.Must(t, "commit")
		conn.Must(t, "set autocommit = 1")
	}
}

func randomContents() (statements []randsql.Statement) {
	for _, table := range randsql.Homes {
		statements = append(statements, randsql.Statement{SQL: "select * from " + table.Name})
	}
	return append(statements, randsql.Statement{SQL: "commit"})
}

// placementCheck looks at the shards behind the proxy's back.
type placementCheck struct {
	keyspaces map[string]*harness.Keyspace
	conns     map[harness.Shard]*harness.Conn
}

func newPlacementCheck(t *testing.T, keyspaces map[string]*harness.Keyspace) placementCheck {
	check := placementCheck{keyspaces: keyspaces, conns: map[harness.Shard]*harness.Conn{}}
	for _, keyspace := range keyspaces {
		for _, shard := range keyspace.Shards {
			check.conns[shard] = shard.Connect(t)
		}
	}
	return check
}

// run checks that each row lies on the shard its key names, and that all shards agree on a reference table.
func (p placementCheck) run(t *testing.T) {
	for _, table := range randsql.Homes {
		keyspace := p.keyspaces[table.Keyspace]
		var first string
		for i, shard := range keyspace.Shards {
			if table.Key == "" {
				rows := p.conns[shard].Must(t, fmt.Sprintf("select * from %s order by id", table.Name)).String()
				if i == 0 {
					first = rows
				} else if rows != first {
					t.Fatalf("%s on %s has\n%s\nbut the first shard has\n%s", table.Name, shard.Name, rows, first)
				}
				continue
			}
			for _, key := range p.conns[shard].Must(t, fmt.Sprintf("select %s from %s", table.Key, table.Name)).Column(0) {
				if home := keyspace.ShardBy(t, table.Vindex, key); home != shard {
					t.Fatalf("%s.%s = %q lies on %s, but belongs on %s", table.Name, table.Key, key, shard.Name, home.Name)
				}
			}
		}
	}
}
