package randsql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (g *generator) aggregate(d *dice, s scope, k *kind) column {
	form := oneOf(d, slices.Concat(k.aggregates, extremes)...)
	if g.respell && strings.HasPrefix(form, "count(distinct") { // Over no rows, MySQL may count those of the outer row before.
		form = "if(count(*) = 0, 0, " + form + ")"
	}
	return column{sql: g.fill(d, s.local(), k, form), kind: k, loose: k.ambiguous && slices.Contains(extremes, form)}
}

// aggregated has no GROUP BY, and so gives at most one row.
func (g *generator) aggregated(d *dice, s scope, kinds []*kind) selection {
	list := selection{oneRow: true}
	for i, k := range kinds {
		item := g.aggregate(d.nth("item", i), s, k)
		if power := d.nth("power", i); k.name == "x" && power.chance(30) { // With GROUP BY, its digits depend on MySQL's plan.
			item.sql = g.fill(power, s.local(), k, "pow(avg({d}), 2)")
		}
		list.items = append(list.items, item)
	}
	if having := d.part("having"); having.chance(8) {
		list.clauses = g.having(having, s)
	}
	return list
}

func (g *generator) grouped(d *dice, s scope, want request) selection {
	var list selection
	var keys []string
	// MySQL's plan decides whether a BIT comes out of a ROLLUP as bits or as a number, and with how many digits a decimal joins a union's doubles.
	rollup := d.chance(8) && !slices.ContainsFunc(want.kinds, func(k *kind) bool { return k.name == "bt" || k == decimal && want.operand })
	for i, k := range want.kinds {
		d := d.nth("item", i)
		candidates := usable(s.columns, k)
		if aggregate := d.chance(min(25+35*i, 75)); aggregate || len(candidates) == 0 {
			list.items = append(list.items, g.aggregate(d.part("aggregate"), s, k))
			continue
		}
		item := column{sql: oneOf(d, candidates...).sql, kind: k, loose: k.ambiguous}
		key := item.sql
		if d.chance(30) && !rollup {
			item.sql, key = g.expression(d.part("key"), s.local(), k), strconv.Itoa(i+1)
		}
		list.items = append(list.items, item)
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	if hidden := d.part("hidden"); keys == nil || hidden.chance(15) && !rollup {
		keys = append(keys, anyColumn(hidden, s).sql)
	}
	list.clauses = " group by " + strings.Join(keys, ", ")
	if rollup {
		list.clauses, list.rollup = list.clauses+" with rollup", true
	}
	if having := d.part("having"); having.chance(30) {
		list.clauses += g.having(having, s)
	}
	list.distinct = d.chance(6) && !rollup
	return list
}

func (g *generator) having(d *dice, s scope) string {
	k := oneOf(d, integer, integer, decimal)
	subject := g.aggregate(d.part("aggregate"), s, k).sql
	if d.chance(12) && g.mayNest(s) {
		return fmt.Sprintf(" having %s %s %s", subject, comparison(d), g.scalarSubquery(d.part("subquery"), scope{depth: s.depth}, k))
	}
	return " having " + g.test(d.part("test"), subject, k)
}

// Window functions by the name of their kind. Peers get the same value from these, whatever their order.
var peerWindows = map[string][]string{
	"n": {"rank()", "dense_rank()", "count(*)", "count({n})"},
	"d": {"sum({d})", "sum({n})", "avg({n})"},
	"x": {"cume_dist()", "percent_rank()", "sum({x})"},
}

// These need an order without ties.
var rowWindows = []string{"lag({=})", "lead({=}, 2)", "first_value({=})", "last_value({=})", "nth_value({=}, 2)"}

func (g *generator) window(d *dice, s scope, k *kind, identity []string) column {
	forms := slices.Concat(peerWindows[k.name], extremes)
	var clauses []string
	if d.chance(65) {
		clauses = append(clauses, "partition by "+anyColumn(d.part("partition"), s).sql)
	}
	switch order := d.weighted(20, 30, 50); {
	case order == 2 && identity != nil:
		forms = append(forms, rowWindows...)
		if k == integer {
			forms = append(forms, "row_number()", "row_number()", "ntile(3)")
		}
		clauses = append(clauses, "order by "+totalOrder(d.part("order"), s, identity)+
			oneOf(d, "", " rows 1 preceding", " rows between 1 preceding and 2 following"))
	case order > 0:
		clauses = append(clauses, "order by "+anyColumn(d.part("order"), s).sql+direction(d))
	}
	form := oneOf(d, forms...)
	return column{
		sql:  fmt.Sprintf("%s over (%s)", g.fill(d, s.local(), k, form), strings.Join(clauses, " ")),
		kind: k, loose: k.ambiguous && slices.Contains(extremes, form),
	}
}
