package randsql

import (
	"slices"
	"strconv"
	"strings"
)

// request says what the surroundings need of a query.
type request struct {
	kinds      []*kind
	top        bool // its rows go to the client
	correlated bool
	oneRow     bool
	operand    bool // of a set operation
	quantified bool // under IN, ANY or ALL, where MySQL refuses LIMIT and most windows
}

func (r relation) statement(prepared bool) Statement {
	s := newStatement(r.sql, prepared)
	for _, c := range r.columns {
		s.Loose = append(s.Loose, c.loose)
	}
	return s
}

func (g *generator) topQuery(d *dice) relation {
	with := g.with(d.part("with"))
	q := g.query(d.part("query"), scope{}, request{kinds: anyKinds(d.part("kinds")), top: true})
	q.sql = with + q.sql
	return q
}

// query is a SELECT, or several under set operations.
func (g *generator) query(d *dice, s scope, want request) relation {
	arms := 1 + d.weighted(87, 10, 3)
	if arms == 1 || g.tables+arms > maxTables {
		return g.block(d.part("arm0"), s, want)
	}
	var q relation
	for i := range arms {
		d, arm := d.nth("arm", i), request{kinds: want.kinds, correlated: want.correlated, quantified: want.quantified, operand: true}
		operator := setOperator(d.part("operator"), s)
		if mixed := d.part("mixed"); want.top && i > 0 && mixed.chance(20) {
			arm.kinds = convertibleKinds(mixed, want.kinds)
		}
		next := g.block(d, s, arm)
		if strings.Contains(next.sql, " order by ") {
			next.sql = "(" + next.sql + ")"
		}
		if i == 0 {
			q = next
			continue
		}
		q.sql += " " + operator + " " + next.sql
		for j, c := range next.columns {
			q.columns[j].loose = q.columns[j].loose || c.loose || c.kind.ambiguous && operator != "union all"
		}
	}
	if order := d.part("order"); !want.quantified && order.chance(40) {
		q.sql += g.orderByAll(order, q.columns) + g.limit(order.part("limit"), want)
	}
	return q
}

func setOperator(d *dice, s scope) string {
	if len(s.outer) > 0 {
		// Under IN and EXISTS, MySQL 8.4 itself gets INTERSECT and EXCEPT wrong.
		return oneOf(d, "union all", "union")
	}
	return []string{"union all", "union", "intersect", "except", "except all", "intersect all"}[d.weighted(38, 38, 9, 9, 3, 3)]
}

// convertibleKinds replaces numbers and dates with others, to make a set operation find a common type.
func convertibleKinds(d *dice, kinds []*kind) []*kind {
	others := map[string][]string{"n": {"d", "x", "u", "y"}, "d": {"n", "x"}, "x": {"n", "f"}, "da": {"dt"}, "dt": {"da", "ts"}, "s": {"n", "e", "tx"}}
	kinds = slices.Clone(kinds)
	for i, k := range kinds {
		if names := others[k.name]; names != nil {
			kinds[i] = kindNamed(oneOf(d, names...))
		}
	}
	return kinds
}

// selection is the select list of a block and the clauses that depend on it.
type selection struct {
	items    []column
	clauses  string // GROUP BY and HAVING
	distinct bool
	rollup   bool
	oneRow   bool
	identity []string // as in relation
}

// block is one SELECT.
func (g *generator) block(d *dice, s scope, want request) relation {
	from := g.from(d.part("from"), s, want.top)
	s.columns = from.columns
	where := g.where(d.part("where"), s, want.correlated)

	var list selection
	switch shape := d.weighted(46, 14, 22, 9, 7, 2); {
	case shape == 1 || shape == 2 && want.oneRow:
		list = g.aggregated(d.part("list"), s, want.kinds)
	case shape == 2:
		list = g.grouped(d.part("list"), s, want)
	case shape == 5 && want.top && from.identity != nil:
		return relation{sql: "select * from " + from.sql + where}
	default:
		list = g.plain(d.part("list"), s, want.kinds, from.identity, shape == 4 && !want.quantified)
		list.distinct = shape == 3
	}

	q := g.name(d.part("names"), list, want.top)
	if g.respell && list.rollup { // One row, of which MySQL expects more. It drops the total where it expects just one.
		from.sql += ", (select id as one from by_id where id + 0 = 1 and rand() < 2) once"
	}
	q.sql += " from " + from.sql + where + list.clauses
	order := d.part("order")
	sorted := order.chance(50) && (want.top || order.chance(35)) && !want.quantified
	sorted = sorted && (!list.rollup || !want.operand) // MySQL 8.4 can crash on that
	if sorted || want.oneRow && !list.oneRow {
		q.sql += g.orderBy(order, s, list, q.columns) + g.limit(order.part("limit"), want)
	}
	if g.respell {
		q.sql = respelled(q.sql, list, want)
	}
	return q
}

// respelled makes MySQL run a block in another way.
func respelled(sql string, list selection, want request) string {
	if strings.HasPrefix(list.clauses, " group by") {
		sql = strings.Replace(sql, "select ", "select sql_big_result ", 1) // sorts, where it would fill a temporary table
	}
	if want.correlated {
		sql = strings.Replace(sql, "select ", "select /*+ no_bnl() */ ", 1) // keeps no hash table from the outer row before
	}
	return sql
}

func (g *generator) where(d *dice, s scope, correlated bool) string {
	var terms []string
	if correlated && len(s.outer) > 0 {
		terms = append(terms, g.link(d.part("link"), s.columns, s.outer))
	}
	if d.chance(65 - 30*len(terms)) {
		terms = append(terms, g.condition(d.part("condition"), s))
	}
	if terms == nil {
		return ""
	}
	return " where " + strings.Join(terms, " and ")
}

// name writes the select list. A column that the client gets may go without an alias.
func (g *generator) name(d *dice, list selection, top bool) relation {
	q := relation{columns: slices.Clone(list.items)}
	items := make([]string, len(list.items))
	for i, item := range list.items {
		q.columns[i].loose = item.loose || list.distinct && item.kind.ambiguous
		if items[i], q.columns[i].sql = item.sql, ""; !top || d.chance(50) {
			q.columns[i].sql = g.newName("c")
			items[i] += " as " + q.columns[i].sql
		}
	}
	q.sql = "select " + strings.Join(items, ", ")
	if list.distinct {
		q.sql = "select distinct " + strings.Join(items, ", ")
	}
	return q
}

func (g *generator) plain(d *dice, s scope, kinds []*kind, identity []string, windowed bool) selection {
	list := selection{identity: identity}
	for i, k := range kinds {
		d := d.nth("item", i)
		loose := slices.IndexFunc(s.columns, func(c column) bool { return c.kind == k && c.loose })
		switch {
		case windowed && (i == 0 || d.chance(40)):
			list.items = append(list.items, g.window(d.part("window"), s, k, identity))
		case loose >= 0:
			list.items = append(list.items, s.columns[loose])
		default:
			list.items = append(list.items, column{sql: g.expression(d.part("value"), s, k), kind: k})
		}
	}
	return list
}

func direction(d *dice) string { return oneOf(d, "", " desc") }

// orderBy leaves ties only between rows that look the same.
func (g *generator) orderBy(d *dice, s scope, list selection, outputs []column) string {
	if list.identity == nil || list.distinct || !d.chance(50) {
		return g.orderByAll(d, outputs)
	}
	return " order by " + totalOrder(d, s, list.identity)
}

// totalOrder sorts by a column or two, shown or not, then by what identifies a row.
func totalOrder(d *dice, s scope, identity []string) string {
	var keys []string
	for i := range d.weighted(2, 6, 2) {
		keys = append(keys, anyColumn(d.nth("key", i), s).sql+direction(d))
	}
	for _, name := range identity {
		keys = append(keys, name+direction(d))
	}
	return strings.Join(keys, ", ")
}

func anyColumn(d *dice, s scope) column {
	if candidates := usable(s.columns, anyKind(d)); len(candidates) > 0 {
		return oneOf(d, candidates...)
	}
	return oneOf(d, s.columns...)
}

// orderByAll sorts by every output, which makes the ambiguous ones loose.
func (g *generator) orderByAll(d *dice, outputs []column) string {
	keys, first := make([]string, len(outputs)), d.below(len(outputs))
	for i := range keys {
		position := (first + i) % len(outputs)
		c := &outputs[position]
		c.loose = c.loose || c.kind.ambiguous
		if keys[i] = strconv.Itoa(position + 1); c.sql != "" && !d.chance(30) {
			keys[i] = c.sql
		}
		keys[i] += direction(d)
	}
	return " order by " + strings.Join(keys, ", ")
}

func (g *generator) limit(d *dice, want request) string {
	count := bindable(strconv.Itoa((d.below(6) + 1 + g.variant) % 7))
	if want.oneRow {
		count = "1"
	} else if want.top && !d.chance(55) {
		return ""
	}
	clause := " limit " + count
	if d.chance(25) {
		clause += " offset " + bindable(strconv.Itoa(d.below(4)+g.variant))
	}
	if g.respell {
		return ", rand()" + clause // The order has no ties that show, and now no index or early LIMIT can serve it.
	}
	return clause
}
