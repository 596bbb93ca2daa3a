package e2e

import (
	"strings"
	"testing"
)

// MySQL 8.4.2 loses rows in these with the LIMIT, so the right answer is its first row without it.
func TestLimitFollowsALateralJoin(t *testing.T) {
	t.Parallel()
	keyspaces := randomKeyspaces(t, true)
	pair := keyspaces["main"].Compare(t)
	loadRandomTables(t, keyspaces, pair)
	for _, sql := range []string{
		"select a.d, a.id from by_k a join lateral (select count(*) n from duo where duo.k = a.k having count(*) = 1) b on true order by 1, 2",
		"select a.n, a.id from by_k a join lateral (select id from by_id where k = a.n group by id) b on true where a.s = 'a' order by 1 desc, 2",
		"select a.id from by_k a join lateral (select id from by_id where k = a.n group by id) b on true order by 1",
		"select distinct a.id from by_k a join lateral (select id from by_id where k = a.n group by id) b on true order by 1 desc",
	} {
		first, _, _ := strings.Cut(pair.Oracle.Must(t, sql).String(), "; ")
		pair.Proxy.Expect(t, sql+" limit 1", first)
	}
}
