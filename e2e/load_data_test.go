package e2e

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

func TestLoadDataStoresWhatMySQLWould(t *testing.T) {
	t.Parallel()
	const schema = "create table item (id int primary key, name varchar(12), price decimal(6,2) default 1, data varbinary(9))"
	// The shards keep the default, which is to refuse local files.
	plain := harness.NewDatabase(t, harness.StartMySQL(t, "--local-infile=1").Login, "oracle", schema)
	keyspace := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 4, VSchema: harness.HashVSchema("item.id"), Schema: schema})
	pair := harness.Pair{Proxy: keyspace.Connect(t), Oracle: plain.Connect(t)}
	proxy, oracle := keyspace.Cluster.Proxy.Open(keyspace.Name), plain.Server.Open(plain.Physical)
	defer proxy.Close()
	defer oracle.Close()

	var many strings.Builder
	for id := range 20_000 {
		fmt.Fprintf(&many, "%d,\"a,\"\"%d\"\"\",%d.5\r\n", id+100, id, id%1000)
	}
	for i, c := range []struct{ clauses, file string }{
		{"into table item", "1\tplain\t2.5\t\\0\\xff\n2\ttab\\\there\t\\N\t\n3\t\\\\N\t3\tlast"},
		{"into table item (name, id)", "dup\t1\nnew\t4\textra\n"},
		{"replace into table item (id, name)", "1\treplaced\n5\té\n"},
		{"into table item character set latin1 (id, name, data)", "6\t\xe9\t\xe9\n"},
		{`into table item fields terminated by ',' optionally enclosed by '"' ignore 1 lines (id, name, price)`,
			"id,name,price\n7,\"a\nb\",1\n8,NULL,\"2\"\n9,\"NULL\",3\n10,\"x\"y\",4\n11,un\"quoted,5\n"},
		{"into table item fields terminated by '||' escaped by '' lines starting by '>' terminated by '|\n' (id, name)", "skipped>12||a\\b|\n>13||c|d|\nrest"},
		{"into table item (@id, @cents) set id = @id + 14, price = @cents / 100, name = concat('n', @id)", "0\t250\n1\t\\N\n"},
		{"into table item (id, name, price) set name = concat('p', price)", "16\tx\t7\n"},
		{"into table item (id, name)", "17.4\ta\n18x\tb\n\tc\n\\N\td\n19\n\n"},
		{`into table item fields terminated by ',' enclosed by '"' lines terminated by '\r\n' (id, name, price)`, many.String()},
	} {
		file := fmt.Sprint(keyspace.Name, i)
		mysql.RegisterReaderHandler(file, func() io.Reader { return strings.NewReader(c.file) })
		statement := fmt.Sprintf("load data local infile 'Reader::%s' %s", file, c.clauses)
		got, err := proxy.ExecContext(t.Context(), statement)
		harness.Check(t, err)
		want, err := oracle.ExecContext(t.Context(), statement)
		harness.Check(t, err)
		gotRows, _ := got.RowsAffected()
		if wantRows, _ := want.RowsAffected(); gotRows != wantRows {
			t.Errorf("%s: %d rows affected, want %d", c.clauses, gotRows, wantRows)
		}
		pair.CheckAs(t, harness.Text, "select * from item")
	}
	_, err := proxy.ExecContext(t.Context(), "load data local infile 'x' into table item (id, price) set price = price * 2")
	if !strings.Contains(fmt.Sprint(err), "read the field into a variable") {
		t.Errorf("a column that is set from its own field: %v", err)
	}
	keyspace.CheckPlacement(t, "item", "id")
}
