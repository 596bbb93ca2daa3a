package e2e

import (
	"strings"
	"testing"
)

// MySQL 8.4.2 matches some of these rows, but by itself the last condition is true of none.
func TestFinishingKeepsASubqueryOutOfAnOuterJoin(t *testing.T) {
	t.Parallel()
	loadedRandomTables(t, 100).Proxy.Expect(t, `select count(b.id) from ref a left join by_id b on a.id = b.id
		and not (a.id in (select distinct b.id from by_id c where c.x = a.x and b.n < 0) and b.tx is null)
		and (b.x, a.k) in (select e.x, d.id from by_text d join far e on d.k < e.n where d.k <= 7)`, "0")
}

func TestPartialMinimumOfNoTimestampGivesNoWarning(t *testing.T) {
	t.Parallel()
	conn := loadedRandomTables(t, 301).Proxy
	if conn.Must(t, "select count(*), min(ts) from by_k where id in (select id from by_id) and d = d").Warnings > 0 {
		t.Error(conn.Must(t, "show warnings"))
	}
}

// MySQL 8.4.2 has faults that the final query of a plan can run into. The random comparison found these.
func TestFinishingAvoidsMySQLsFaults(t *testing.T) {
	t.Parallel()
	pair := loadedRandomTables(t, 1)

	// MySQL loses rows in these with the LIMIT, so the right answer is its first row without it.
	t.Run("a LIMIT follows a LATERAL join", func(t *testing.T) {
		for _, sql := range []string{
			"select a.d, a.id from by_k a join lateral (select count(*) n from duo where duo.k = a.k having count(*) = 1) b on true order by 1, 2",
			"select a.n, a.id from by_k a join lateral (select id from by_id where k = a.n group by id) b on true where a.s = 'a' order by 1 desc, 2",
			"select a.id from by_k a join lateral (select id from by_id where k = a.n group by id) b on true order by 1",
			"select distinct a.id from by_k a join lateral (select id from by_id where k = a.n group by id) b on true order by 1 desc",
		} {
			first, _, _ := strings.Cut(pair.Oracle.Must(t, sql).String(), "; ")
			pair.Proxy.Expect(t, sql+" limit 1", first)
		}
	})

	t.Run("COUNT(DISTINCT) of no rows is 0", func(t *testing.T) {
		const lacking = "13; 14; 15; 16; 17; 18"
		pair.Proxy.Expect(t, "select id from by_k a where (0, 0) in (select count(*), count(distinct k) from far where id = a.id) order by 1", lacking)
		pair.Proxy.Expect(t, "select id from by_k a where (select count(*) = 0 and count(distinct k, e) = 0 from far where id = a.id) order by 1", lacking)
		pair.Proxy.Expect(t, `select b.d, b.id, a.d from by_k b right join by_k a on b.n = a.k where (b.n, a.k) in
			(select id, id from by_id where id = b.id union all select count(*), count(distinct k, e) from far where id = a.id) order by 2, 3`,
			"-0.75 7 3.00; -0.75 7 999.99; -0.75 10 3.00")
	})

	t.Run("an aggregate of no rows does not spoil the next", func(t *testing.T) {
		pair.Check(t, `select id, (select min(b.u) from by_k b join by_k c on b.k = c.id and b.id = 1 where month(a.dt) = c.id limit 1) from by_id a`)
	})

	t.Run("a correlated join of three is made anew", func(t *testing.T) {
		pair.Check(t, `select a.id, x.* from by_id a join by_id b on a.k = b.id join lateral (select c.id, e.k from by_k c
			straight_join (by_id d left join by_id e on d.n = e.k and d.p = d.c) on c.d = e.d or c.id = 1
			where d.id = b.n order by 1, 2 limit 2) x on true where a.id in (2, 12)`)
	})

	t.Run("a semijoin keeps its comparison and adds no rows", func(t *testing.T) {
		pair.Proxy.Expect(t, "select id from duo where id in (select m from (select k + 1 m, k from (select k from by_k) a) b where k = 4)", "5")
		pair.Script(t, `
			select a.id, c.id from by_k a join by_id b on a.id = b.id
				left join lateral (select id from ref where k = a.id and exists (select 1 from by_id where d = a.d)) c on true;
			select a.id, c.id from by_k a join by_id b on a.id = b.id left join far c on c.k = a.id and exists (select 1 from by_id where d = a.d)`)
	})

	t.Run("each mention of a CTE has all its rows", func(t *testing.T) {
		pair.Proxy.Expect(t, `with w as (select count(*) n, count(*) m from by_id group by k)
			select a.n from w a join w b on a.n = b.n order by 1 limit 1`, "1")
		pair.Proxy.Expect(t, `with recursive w as (select 1 node, 0 hops union all select k, hops + 1 from w join by_id on id = node where hops < 2)
			select a.node from w a join w b on a.node = b.node union all select node from w group by node order by 1`, "1; 1; 1; 1; 1; 7; 7")
		pair.Proxy.Expect(t, `with w as (select id, id other from by_k group by id with rollup)
			select count(*) from w a join w b on a.id = b.id where ('a', a.id) not in (select 'a', id from w where other = 1)`, "17")
	})

	t.Run("a STRAIGHT_JOIN keeps the row of an EXCEPT", func(t *testing.T) {
		pair.Proxy.Expect(t, `select ref.id from ref join by_id a on ref.id = a.id
			straight_join (select count(*) n from by_id except select id from few) b on a.k = b.n or ref.id = 1`, "1")
	})

	t.Run("a NULL under EXCEPT or INTERSECT is not the value before", func(t *testing.T) {
		const ids, nulls = "select id, 7 from few", "select null + id, 7 from far"
		pair.Proxy.Expect(t, "select count(*) from ("+ids+" except "+nulls+") a", "2")
		pair.Proxy.Expect(t, "select count(*) from ("+ids+" intersect "+nulls+") a", "0")
		pair.Proxy.Expect(t, "select count(*) from ("+nulls+" intersect "+ids+") a", "0")
		pair.Check(t, "select * from (select id, 'a' from by_id except select id, l from ref) a")
	})

	t.Run("a missing derived row has only NULLs", func(t *testing.T) {
		pair.Proxy.Expect(t, `select count(*) from by_id a left join lateral (select a.k, id from bare where d = a.d) b on true
			where exists (select 1 from by_k c join by_k d on c.k = d.id where c.k = b.k)`, "0")
		pair.Proxy.Expect(t, `select count(x.one) from by_k a left join lateral (select one from (select 1 one, d from
			(select b.d from by_k b join by_id c on b.id = c.id) v) w where 2.50 = a.id) x on true`, "0")
		pair.Proxy.Expect(t, `select count(*), max(b.first) from few a left join
			(select (select id + 99 from by_id order by 1 limit 1) first, id from ref) b on a.k = b.first`, "2 <null>")
	})

	t.Run("a ROLLUP keeps its total, and crashes no server", func(t *testing.T) {
		pair.Proxy.Expect(t, "select count(*) from by_id where k not in (select k from by_id where id = 1 group by k with rollup)", "0")
		pair.Proxy.Expect(t, `(select n, max(n * 2) - min(n) from (select distinct id % 3 n from far) a group by n with rollup
			having count(distinct n, 'x') > 0 order by 1, 2 limit 2 offset 2) union all select n, n from bare`, "1 1; 2 2")
	})

	t.Run("NOT IN keeps its subquery's filter", func(t *testing.T) {
		const join = "select a.id from by_k a join few b on a.n = b.id"
		pair.Proxy.Expect(t, join+" and a.n not in (select id from (select id, d from ref order by 1, 2 limit 2) c where id < 1) order by 1",
			pair.Oracle.Must(t, join+" order by 1").String())
	})

	t.Run("a row list keeps an outer join", func(t *testing.T) {
		pair.Proxy.Expect(t, `select a.id from by_k a left join ref on a.k = ref.id join by_id b on a.id = b.id
			where (a.k, ref.k) in ((1, 1), (1, 1)) xor b.k = 1`, "7")
	})

	t.Run("EXISTS skips rows as MySQL counts them", func(t *testing.T) {
		pair.Script(t, `
			select id from by_id a where exists (select id from by_id where id = a.id union all select n from by_id where n = a.id group by 1 order by 1 limit 1 offset 2);
			select id from by_k a where exists (select id from by_id where id = a.id union all select 1 from by_id where c = a.c group by 1
				union all select count(*) from by_id where id = a.id order by 1 limit 1 offset 3);
			select id from by_id where exists (select k from by_k group by k limit 1 offset 12)`)
	})

	t.Run("a condition with parameters over a union crashes no server", func(t *testing.T) {
		pair.Check(t, `select bit_or(a), min(a), b from (select n a, n b from (select count(distinct k) n, min(id), min(k) from by_id union
			(select m, m, m from (select group_concat(n) list, count(distinct n, e) m from solo) s where list = 'E' order by 1 limit 1)) u where n < null) v
			where a in (?, 5.0, ?) group by b having count(*) not in (?) order by 3 desc, 1, 2`, 3, 12, -1)
	})
}
