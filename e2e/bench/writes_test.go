package bench

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

var ledger = harness.Fixture(func(t testing.TB) *[2]side {
	direct, proxied := sharedRig(t).keyspace(t, "ledger", 4, harness.HashVSchema("entry.id"),
		"create table entry (id bigint primary key, k int, note varchar(80), key (k))")
	return &[2]side{direct, proxied}
})

var lastID int

// newRows prints rows with fresh ids, each by a format that takes the id and a number.
func newRows(count int, format string) string {
	var rows strings.Builder
	for range count {
		lastID++
		fmt.Fprintf(&rows, format, lastID, lastID*7919%100_003)
	}
	return rows.String()
}

func BenchmarkInsert(b *testing.B) {
	for _, count := range []int{1, 1000, 10_000} {
		b.Run(fmt.Sprint(count, "_rows"), func(b *testing.B) {
			compare(b, querying(b, func() (string, []any) {
				return "insert into entry values " + newRows(count, ",(%d,%d,'a note of some forty letters, give or take')")[1:], nil
			}), ledger(b)[:]...)
		})
	}
}

// BenchmarkGeneratedID inserts single rows. An id that is not the sharding key takes more work to keep unique.
func BenchmarkGeneratedID(b *testing.B) {
	direct, proxied := sharedRig(b).keyspace(b, "numbered", 4, harness.HashVSchema("by_id.id", "by_owner.owner"),
		"create table by_id (id bigint auto_increment primary key, owner int); create table by_owner (id bigint auto_increment primary key, owner int)")
	for _, table := range []string{"by_id", "by_owner"} {
		b.Run(table, func(b *testing.B) {
			compare(b, querying(b, func() (string, []any) {
				lastID++
				return fmt.Sprintf("insert into %s (owner) values (%d)", table, lastID), nil
			}), direct, proxied)
		})
	}
}

// BenchmarkLoadData gives the default of batch_rows.
func BenchmarkLoadData(b *testing.B) {
	const rows = 20_000
	r, sides := sharedRig(b), []side{ledger(b)[0]}
	for _, batch := range []int{1, 10, 100, 500, 1000, 5000} {
		proxy := r.cluster.StartProxy(b, harness.Config{"batch_rows": batch})
		sides = append(sides, side{fmt.Sprint("batch ", batch), proxy.Login, ledger(b)[1].database, proxy.Pid()})
	}
	mysql.RegisterReaderHandler("entries", func() io.Reader {
		return strings.NewReader(newRows(rows, "%d\t%d\ta note of some forty letters, give or take\n"))
	})
	compare(b, querying(b, always("load data local infile 'Reader::entries' into table entry")), sides...)
}
