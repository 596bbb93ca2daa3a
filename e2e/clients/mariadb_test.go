//go:build clients

package clients

import (
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

func TestDemoRunsOnMariaDB(t *testing.T) {
	t.Parallel()
	// Only Debian's own programs are on this PATH.
	conn := harness.StartDemo(t, []string{"PATH=/usr/sbin:/usr/bin:/bin"}).Connect(t, "store")
	if server := conn.Must(t, "select @@version_source_revision from customer where id = 1").String(); strings.TrimSpace(server) == "" {
		t.Error("the shards are not MariaDB, which alone has this variable")
	}
	conn.Expect(t, "select item from orders where seller_id = 4 order by id", "kettle; pan; ladle")
	conn.Expect(t, `select s.name, sum(o.total) from orders o join seller s on s.id = o.seller_id join customer c on c.id = o.customer_id
		where c.country = 'GB' group by s.name order by s.name`, "Northwood 140.00; Tin Kitchen 42.25")
	conn.Must(t, "begin")
	conn.Must(t, "update customer set country = 'NZ' where id in (1, 4)")
	conn.Must(t, "commit")
	conn.Expect(t, "select count(*) from customer where country = 'NZ'", "2")
}
