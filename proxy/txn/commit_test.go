package txn

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
	"github.com/switchyard-sql/switchyard/vschema"
)

func (c *Coordinator) serve(shards ...*vschema.Shard) {
	schema := &vschema.VSchema{}
	if len(shards) > 0 {
		schema.Keyspaces = map[string]*vschema.Keyspace{"ks": {Name: "ks", Shards: shards}}
	}
	c.VSchema = func() *vschema.VSchema { return schema }
}

func TestCommitFailsIfAWritersShardHasMoved(t *testing.T) {
	c := newCluster(t, exactServer, vagueServer)
	coordinator := c.coordinator()
	u := c.connect(coordinator)
	promoted := *c.shards[0]
	promoted.Primary = vagueServer.Addr
	for _, after := range [][]*vschema.Shard{{&promoted, c.shards[1]}, {c.shards[1]}, nil} {
		for writers := 1; writers <= 2; writers++ {
			u.control("begin")
			for shard := range writers {
				u.bump(shard, 1)
			}
			coordinator.serve(after...)
			u.expectCode(mysql.ER_XA_RBROLLBACK, u.tryControl("commit"))
			c.expectSums("0 0")
		}
	}
}

func TestCommitPassesOverARetiredShardThatHoldsNothing(t *testing.T) {
	c := newCluster(t, exactServer, vagueServer, vagueServer)
	coordinator := c.coordinator()
	u := c.connect(coordinator)
	u.control("begin")
	u.expectCode(mysql.ER_NO_SUCH_TABLE, u.try(0, Write, "update fenced set n = 1"))
	u.read(1, "select n from t")
	coordinator.serve(c.shards[2])
	u.bump(2, 1)
	u.control("commit")
	c.expectSums("0 0 1")
}

func TestCommitReportsTheLossOfItsOnlyBranch(t *testing.T) {
	c := newCluster(t, vagueServer)
	u := c.connect(c.coordinator())
	u.control("begin")
	testkit.Check(c, u.try(0, Read, "update t set n = 1"))
	u.kill(0)
	u.expectCode(mysql.ER_ERROR_DURING_COMMIT, u.tryControl("commit"))
	c.expectSums("0")
}
