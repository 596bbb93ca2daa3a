package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

const backfillSchema = `create table users (id int primary key, email varchar(20), key (email));
	create table emails (email varchar(20) primary key, keyspace_id varbinary(16))`

func backfillVSchema(writeOnly bool) string {
	return fmt.Sprintf(`
sharded: true
vindexes:
  hash: {type: hash}
  text: {type: unicode_loose_xxhash}
  by_email: {type: lookup_unique, owner: users, params: {table: emails, from: email, to: keyspace_id, write_only: %v}}
tables:
  emails: {column_vindexes: [{name: text, column: email}]}
  users: {column_vindexes: [{name: hash, column: id}, {name: by_email, column: email}]}`, writeOnly)
}

func keyspaceWithUsers(t *testing.T, rows int) *harness.Keyspace {
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("users.id"), Schema: backfillSchema})
	values := []string{"(0, null)"}
	for id := 1; id <= rows; id++ {
		values = append(values, fmt.Sprintf("(%d, 'ü''%[1]d')", id))
	}
	ks.Connect(t).Must(t, "insert into users values "+strings.Join(values, ", "))
	return ks
}

func TestBackfillUnderWrites(t *testing.T) {
	t.Parallel()
	const rows = 3000
	ks := keyspaceWithUsers(t, rows)
	_, err := ks.Cluster.TryYardctl(t, "ApplyVSchema", "--vschema", backfillVSchema(false), ks.Name)
	mustMention(t, fmt.Sprint(err), "write_only", "BackfillLookup")
	ks.Cluster.Yardctl(t, "ApplyVSchema", "--vschema", backfillVSchema(true), ks.Name)

	var done atomic.Bool
	var writer sync.WaitGroup
	conn := ks.Connect(t)
	writer.Go(func() {
		random := rand.New(rand.NewPCG(1, 2))
		for i := rows + 1; i < 10*rows && !done.Load(); i++ {
			sql := []string{
				"update users set email = 'new%[2]d' where id = %[1]d", "update users set id = %[2]d where id = %[1]d",
				"delete from users where id = %[1]d", "insert into users values (%[2]d, 'new%[2]d')",
			}[i%4]
			if _, err := conn.Run(fmt.Sprintf(sql, random.IntN(rows), i)); err != nil && harness.ErrorCode(err) != 1213 {
				t.Error(err)
				return
			}
		}
	})
	_, err = ks.Cluster.TryYardctl(t, "BackfillLookup", ks.Name, "by_email")
	done.Store(true)
	writer.Wait()
	harness.Check(t, err)

	conn.Expect(t, "select email from emails order by 1", conn.Must(t, "select email from users where length(email) > 0 order by 1").String())
	mustMention(t, ks.Cluster.Yardctl(t, "BackfillLookup", ks.Name, "by_email"), `"entries_added": 0`) // which also checks each id
	if document := ks.Cluster.Yardctl(t, "GetVSchema", ks.Name); strings.Contains(document, "write_only") {
		t.Errorf("the vindex is still write-only: %s", document)
	}
	row := conn.Must(t, "select id, email from users where length(email) > 0 limit 1").Rows[0]
	conn.Expect(t, "select id from users where email = ?", row[0], row[1])
	conn.Must(t, "alter table users add unique (email)")
	mustMention(t, conn.Fails(t, 1235, "alter table emails drop primary key"), "needs the primary key (email)")

	conn.Must(t, "truncate users")
	conn.Expect(t, "select count(*) from emails", "0")
	conn.Must(t, "insert into users values (1, ?)", row[1])
	conn.Must(t, "drop table users")
	conn.Expect(t, "select count(*) from emails", "0")
}

func TestBackfillFindsDuplicates(t *testing.T) {
	t.Parallel()
	ks := keyspaceWithUsers(t, 10)
	ks.Connect(t).Must(t, "update users set email = if(id = 1, 'twin', 'TWIN') where id in (1, 4)")
	ks.Cluster.Yardctl(t, "ApplyVSchema", "--vschema", backfillVSchema(true), ks.Name)
	_, err := ks.Cluster.TryYardctl(t, "BackfillLookup", ks.Name, "by_email")
	mustMention(t, fmt.Sprint(err), "the vindex is unique", "'TWIN'")
	mustMention(t, ks.Cluster.Yardctl(t, "GetVSchema", ks.Name), "write_only")
}
