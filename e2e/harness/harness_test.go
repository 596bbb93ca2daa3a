package harness

import (
	"strings"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

// A comparison that misses a kind of difference would pass every test that relies on it.
func TestDifferenceNoticesEachKind(t *testing.T) {
	conn := NewDatabase(t, Servers(t)[0], "d", "create table t (n int primary key); insert into t values (1), (2)").Connect(t)
	for _, c := range []struct{ got, want, kind string }{
		{"select n from t order by n desc", "select n from t", ""},
		{"select 0.1e0 + 0.2e0 x", "select 0.3e0 x", ""},
		{"select nope", "select neither", ""},
		{"select n from t order by n desc", "select n from t order by n", "order"},
		{"select n from t limit 1", "select n from t", "rows"},
		{"select null x", "select 'NULL' x", "rows"},
		{"select 1.0 x", "select 1.00 x", "rows"},
		{"select 1 x, 2 y", "select 1 x", "columns"},
		{"select 1 x", "select 1 y", "header"},
		{"select '1' x", "select 1 x", "header"},
		{"select cast(1 as unsigned) x", "select 1 x", "header"},
		{"select _binary 'a' x", "select 'a' x", "header"},
		{"update t set n = n where n = 1", "update t set n = n", "affected"},
		{"select nope", "select 1", "error"},
		{"select 1", "select nope", "error"},
		{"select * from nope", "select nope", "error"},
	} {
		for _, protocol := range []Protocol{Text, Prepared} {
			difference := Difference(c.want, conn.Answer(protocol, c.got), conn.Answer(protocol, c.want))
			if kind, _, _ := strings.Cut(difference, ":"); kind != c.kind {
				t.Errorf("%s against %s (%s): got %q, want a difference of kind %q", c.got, c.want, protocol, difference, c.kind)
			}
		}
	}
}

func TestRecordAttributesStatementsToShards(t *testing.T) {
	cluster := &Cluster{Servers: Servers(t)}
	keyspace := &Keyspace{Name: "ks"}
	for i, name := range ShardNames(4) {
		keyspace.Shards = append(keyspace.Shards, Shard{name, NewDatabase(t, cluster.Servers[i%2], "d", "")})
	}
	cluster.keyspaces = []*Keyspace{keyspace}

	lasting := keyspace.ShardOf(11).Connect(t)
	lasting.Must(t, "select 'before'")
	traffic := cluster.Record(t, func() {
		lasting.Must(t, "select ?", 7)
		keyspace.ShardOf(3).Exec(t, "select 8")
	})
	if got, want := traffic.String(), "\nks/80-c0: select 7\nks/40-80: select 8"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
