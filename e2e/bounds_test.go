package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// manyRows has more keys than go in one batch, spread so that they are not sent as a range.
const manyRows = `insert into big with recursive n (i) as (select 0 union all select i + 1 from n where i < 159)
	select 7 * (160 * a.i + b.i), 7 * (160 * b.i + a.i), concat(if(a.i % 2, 'K', 'k'), (160 * a.i + b.i) % 12000), repeat('x', 100) from n a, n b`

func bigKeyspace(t *testing.T, cluster *harness.Cluster) *harness.Keyspace {
	keyspace := cluster.Keyspace(t, harness.Spec{
		Shards: 4, VSchema: harness.HashVSchema("big.id"),
		Schema: "create table big (id int primary key, other int, word varchar(9), filler text, key (other), key (word))",
	})
	keyspace.Compare(t).Check(t, manyRows)
	return keyspace
}

func TestJoinsWithManyKeys(t *testing.T) {
	t.Parallel()
	pair := bigKeyspace(t, harness.Shared(t)).Compare(t)
	for _, sql := range []string{
		"select a.id, b.id from big a join big b on b.other = a.id + 0 and b.id = a.other where a.id < 700",
		"select a.id, b.other from big a left join big b on b.id = a.other order by a.id",
		"select count(*), sum(a.id * b.id) from big a join big b on a.word = b.word",
		"begin",
		"update big set other = 0 where id < 70",
		"select a.id, b.id from big a join big b on b.other = a.id order by a.id limit 12000, 3",
		"select id from big where id < 99 union select other from big where id < 200 order by 1",
		"select count(distinct other) from big",
		"rollback",
	} {
		pair.CheckAs(t, harness.Text, sql)
	}
}

func TestOnlyHeldRowsCountTowardsTheMemoryLimit(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	keyspace := bigKeyspace(t, cluster)
	proxy := cluster.StartProxy(t, harness.Config{"limits": map[string]string{"query_memory": "256KiB"}})
	conn := harness.Connect(t, proxy.Login, keyspace.Name)
	for _, streams := range []string{"select * from big order by word", "select distinct word from big", "select word, count(*) from big group by word"} {
		conn.Must(t, streams)
	}
	message := conn.Fails(t, mysql.ER_OUT_OF_RESOURCES, "select filler, rank() over (order by other) from big")
	if !strings.Contains(message, "limits.query_memory") {
		t.Errorf("the error does not name the setting: %s", message)
	}
	conn.Expect(t, "select rank() over (order by other) from big where id = 7 or id = 14", "1; 2")
}

func TestExplainAnalyzeCountsRowsByShard(t *testing.T) {
	conn := harness.Corpus(t).Connect(t)
	var root plan.Description
	harness.Check(t, json.Unmarshal([]byte(conn.Must(t, "explain analyze format=json select id from customer order by name").Rows[0][0]), &root))
	merge := root.Inputs[0]
	route, rows := merge.Inputs[0], uint64(0)
	for _, shard := range route.Actual {
		rows += shard.Rows
	}
	if merge.Runs != "proxy" || route.Runs != "shards" || len(route.Actual) != 4 || rows != 500 || merge.Actual[0].Rows != rows || merge.Actual[0].Bytes == 0 {
		t.Errorf("got %s", strings.Join(root.Lines(), "\n"))
	}
	conn.Expect(t, "vexplain queries select id from client where id in (7)", "0 shop 80-c0 select id from customer as client where id in (7)")
	conn.Fails(t, mysql.ER_NOT_SUPPORTED_YET, "explain analyze delete from customer")
}
