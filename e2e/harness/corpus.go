package harness

import (
	"os"
	"path"
	"testing"
)

// CorpusDir holds a synthetic shop, and cases to run on it.
const CorpusDir = "e2e/testdata/corpus"

// Corpus returns the keyspace shop, loaded and with its two-target rules.
// All tests share it, so none may change its data.
var Corpus = Fixture(func(t testing.TB) *Keyspace {
	if os.Getenv("E2E_PROXY") != "" {
		return Shared(t).LoadCorpus(t, "rules.json")
	}
	// In the shared cluster, its rules would add names to every other keyspace.
	return New(t).LoadCorpus(t, "rules.json")
})

// LoadCorpus creates and fills the keyspaces shop, market and catalog, applies one of the corpus's rule files, and returns shop.
func (c *Cluster) LoadCorpus(t testing.TB, rulesFile string) *Keyspace {
	t.Helper()
	file := func(name string) string { return ReadFile(t, path.Join(CorpusDir, name)) }
	create := func(name string, shards int, oracle *Database) *Keyspace {
		return c.Keyspace(t, Spec{
			Name: name, Shards: shards, Oracle: oracle,
			Schema: file("schema/" + name + ".sql"), VSchema: file("vschema/" + name + ".json"),
		})
	}
	shop := create("shop", 4, nil)
	create("market", 2, shop.Oracle)
	create("catalog", 0, shop.Oracle)
	if c.Etcd == nil {
		c.yardctlAtCleanup(t, "ApplyRoutingRules", "--rules", c.Yardctl(t, "GetRoutingRules"))
	}
	c.Yardctl(t, "ApplyRoutingRules", "--rules", file(rulesFile))

	shop.Oracle.Exec(t, file("data.sql")+"create view client as select * from customer")
	conn := shop.Connect(t)
	defer conn.Close()
	for _, statement := range Statements(file("data.sql") + file("copies.sql")) {
		conn.Must(t, statement)
	}
	return shop
}
