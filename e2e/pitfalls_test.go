package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// The faults of other proxies that take more than a script on the corpus to show.

func TestFoundRowsCountsAllShards(t *testing.T) {
	pair := harness.Corpus(t).Compare(t)
	for _, protocol := range []harness.Protocol{harness.Text, harness.Prepared} {
		for _, sql := range []string{
			"select sql_calc_found_rows id from customer order by id limit 1",
			"select sql_calc_found_rows country from customer group by country order by country limit 2",
			"select sql_calc_found_rows id from orders where customer_id = 20 order by id limit 1",
			"select id from customer where id < 30",
		} {
			pair.CheckAs(t, protocol, sql)
			pair.CheckAs(t, protocol, "select found_rows()")
		}
	}
}

func TestParametersThatAreAllNull(t *testing.T) {
	pair := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("t.id"), Schema: "create table t (id int, n int)"}).Compare(t)
	pair.Check(t, "insert into t values (1, ?), (4, ?)", nil, nil)
	pair.Check(t, "select id from t where n <=> ? order by 1", nil)
	pair.Check(t, "select id from t where id = ?", nil)
}

// Equal texts that differ in trailing spaces have different weight strings, which must not count in DISTINCT.
func TestDistinctIgnoresPadding(t *testing.T) {
	harness.Shared(t).Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("t.k"),
		Schema: "create table t (id int, k int, word varchar(8) collate utf8mb4_general_ci, primary key (k, id))"}).Compare(t).Script(t, `
		insert into t values (1, 1, 'a'), (2, 1, 'a '), (3, 1, 'a  '), (4, 1, 'b'), (5, 4, 'c');
		select distinct k, word from t order by 1, 2;
		select distinct k, concat(word, '') collate utf8mb4_bin from t order by 1, 2;
		select distinct word from t order by 1 limit 2`)
}

func TestGeneratedIDsAreVisibleToTheNextStatement(t *testing.T) {
	t.Parallel()
	const schema = "create table product (id bigint auto_increment primary key, sku varchar(9))"
	for _, spec := range []harness.Spec{{Schema: schema}, {Schema: schema, Shards: 4, VSchema: harness.HashVSchema("product.id")}} {
		pair := harness.Shared(t).Keyspace(t, spec).Compare(t)
		for _, sql := range []string{
			"insert into product (sku) values ('a1'), ('a2')",
			"select last_insert_id()",
			"insert into product (sku) values ('b1')",
			"select sku from product where id = last_insert_id() and row_count() = 1",
		} {
			pair.CheckAs(t, harness.Text, sql)
		}
	}
}

func TestLookupVindexChangesWithItsTable(t *testing.T) {
	t.Parallel()
	name := harness.UniqueName("ks")
	keyspace := harness.Shared(t).Keyspace(t, harness.Spec{
		Name: name, Shards: 2,
		Schema: `create table customer (id int primary key, email varbinary(20), unique key (email));
			create table by_email (email varbinary(20) primary key, keyspace_id varbinary(16))`,
		VSchema: fmt.Sprintf(`{"sharded": true,
			"vindexes": {"hash": {"type": "hash"}, "xxhash": {"type": "xxhash"}, "email": {"type": "lookup_unique", "owner": "customer",
				"params": {"table": "%s.by_email", "from": "email", "to": "keyspace_id"}}},
			"tables": {"customer": {"column_vindexes": [{"column": "id", "name": "hash"}, {"column": "email", "name": "email"}]},
				"by_email": {"column_vindexes": [{"column": "email", "name": "xxhash"}]}}}`, name),
	})
	pair := keyspace.Compare(t)
	pair.Script(t, `
		insert ignore into customer values (1, null), (4, null);
		insert into customer values (2, 'd@x'), (6, 'd@x');
		select count(*) from customer where email = 'nobody@x';
		select * from customer;`)
	pair.Proxy.Expect(t, "select count(*) from by_email", "0")
}

func TestCommitIsAllOrNothingWhenAShardConnectionDrops(t *testing.T) {
	t.Parallel()
	keyspace := harness.Shared(t).Keyspace(t, harness.Spec{
		Shards: 2, VSchema: harness.HashVSchema("account.id"), Schema: "create table account (id int primary key, balance int)",
	})
	keyspace.Connect(t).Must(t, "insert into account values (1, 10), (4, 10)")
	for _, shard := range keyspace.Shards {
		conn := keyspace.Connect(t)
		conn.Must(t, "begin")
		conn.Must(t, "update account set balance = balance - 5 where id = 1")
		conn.Must(t, "update account set balance = balance + 5 where id = 4")

		admin := harness.Connect(t, shard.Server, "")
		for _, id := range admin.Must(t, "select id from information_schema.processlist where db = ?", shard.Physical).Column(0) {
			_, _ = admin.Run("kill " + id) // it may have ended by itself
		}
		if _, err := conn.Run("commit"); err == nil {
			t.Errorf("COMMIT succeeded without %s", shard.Name)
		}
		for _, key := range []int64{1, 4} {
			keyspace.ShardOf(key).Connect(t).Expect(t, "select balance from account for update", "10")
		}
	}
}

func TestWideRowsMeetTheMemoryLimitCleanly(t *testing.T) {
	t.Parallel()
	keyspace := harness.Shared(t).Keyspace(t, harness.Spec{
		Shards: 2, VSchema: harness.HashVSchema("wide.id"), Schema: "create table wide (id int primary key, body mediumtext)",
	})
	conn := keyspace.Cluster.StartProxy(t, harness.Config{"limits": harness.Config{"query_memory": "1MB"}}).Connect(t, keyspace.Name)
	for id := range 8 {
		conn.Must(t, "insert into wide values (?, repeat('x', 500000))", id)
	}
	_, err := conn.Run("select body, row_number() over (order by id) from wide")
	if harness.ErrorCode(err) == 0 || !strings.Contains(err.Error(), "query_memory") {
		t.Errorf("got %v, want an error that names the setting", err)
	}
	if rows := conn.Must(t, "select body from wide order by id").Rows; len(rows) != 8 {
		t.Errorf("a sorted stream needs no such memory, but gave %d rows", len(rows))
	}
}

func TestAWriteReadsItsSourcesAsTheyAreNow(t *testing.T) {
	t.Parallel()
	keyspace := harness.Shared(t).Keyspace(t, harness.Spec{
		Shards: 2, VSchema: harness.HashVSchema("part.id", "total.id"),
		Schema: "create table part (id int primary key, n int); create table total (id int primary key, n int)",
	})
	pair, other := keyspace.Compare(t), keyspace.Compare(t)
	pair.Script(t, "insert into part values (1, 1), (4, 1);\ninsert into total values (1, 0);\nbegin;\nselect * from part;")
	other.Check(t, "update part set n = 5")
	pair.Script(t, `
		update total set n = (select sum(n) from part);
		insert into total select id + 10, n from part;
		commit;
		select * from total;`)
}
