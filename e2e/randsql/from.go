package randsql

import (
	"fmt"
	"slices"
	"strings"
)

// relation is a table, a join or a query, with the columns it offers.
type relation struct {
	sql     string
	columns []column
	// identity lists columns that together tell its rows apart; nil if none are known to.
	identity []string
}

// tableAs offers a table's columns under a prefix, such as "t1." or none.
func tableAs(t Table, sql, prefix string) relation {
	r := relation{sql: sql, columns: []column{{sql: prefix + "id", kind: integer}, {sql: prefix + "k", kind: integer}}}
	for _, k := range kinds {
		r.columns = append(r.columns, column{sql: prefix + k.name, kind: k})
	}
	for _, name := range t.primaryKey() {
		r.identity = append(r.identity, prefix+name)
	}
	return r
}

func (g *generator) table(t Table) relation {
	g.tables++
	alias := g.newName("t")
	return tableAs(t, t.Name+" "+alias, alias+".")
}

// aliased offers the columns of a derived table or a CTE.
func (g *generator) aliased(sql string, columns []column) relation {
	alias := g.newName("t")
	r := relation{sql: sql + " " + alias, columns: slices.Clone(columns)}
	for i := range r.columns {
		r.columns[i].sql = alias + "." + columns[i].sql
	}
	return r
}

// tableKinds start with an integer, so that the result can be joined.
func tableKinds(d *dice) []*kind { return append([]*kind{integer}, anyKinds(d)...) }

func anyKinds(d *dice) []*kind {
	kinds := make([]*kind, 1+d.weighted(3, 4, 3))
	for i := range kinds {
		kinds[i] = anyKind(d.nth("kind", i))
	}
	return kinds
}

func (g *generator) source(d *dice) relation {
	derived, t := d.chance(14), anyTable(d)
	switch {
	case len(g.ctes) > 0 && !d.chance(45):
		g.tables++
		cte := oneOf(d, g.ctes...)
		return g.aliased(cte.sql, cte.columns)
	case derived && g.tables < maxTables-1:
		g.tables++
		q := g.query(d.part("query"), scope{depth: 1}, request{kinds: tableKinds(d.part("kinds"))})
		return g.aliased("("+q.sql+")", q.columns)
	}
	return g.table(t)
}

func (g *generator) from(d *dice, s scope, top bool) relation {
	joins := d.weighted(50, 36, 11, 3)
	if !top && !d.chance(45) {
		joins = 0
	}
	if unaliased := d.chance(40); top && joins == 0 && len(g.ctes) == 0 && unaliased {
		g.tables++
		t := anyTable(d)
		return tableAs(t, t.Name, oneOf(d, "", t.Name+"."))
	}
	r := g.source(d.part("first"))
	for i := 0; i < joins && g.tables < maxTables; i++ {
		r = g.join(d.nth("join", i), s, r, i == joins-1)
	}
	return r
}

func joined(left, right relation, sql string) relation {
	r := relation{sql: sql, columns: slices.Concat(left.columns, right.columns)}
	if left.identity != nil && right.identity != nil {
		r.identity = slices.Concat(left.identity, right.identity)
	}
	return r
}

func (g *generator) join(d *dice, s scope, left relation, last bool) relation {
	operator := []string{"join", "left join", "right join", "straight_join"}[d.weighted(48, 38, 11, 3)]
	if g.respell {
		operator = strings.TrimPrefix(operator, "straight_")
	}
	form := d.weighted(80, 6, 5, 5, 4)
	if form == 1 {
		return g.lateralJoin(d, left)
	}
	right := g.source(d.part("right"))
	// Other joins multiply rows, or make a column name ambiguous.
	twoTables := left.identity != nil && right.identity != nil && !strings.Contains(left.sql, "join")
	switch {
	case form == 2 && g.tables < maxTables:
		right = g.join(d.part("nested"), s, right, false)
		right.sql = "(" + right.sql + ")"
	case form == 3 && twoTables:
		return joined(left, right, fmt.Sprintf("%s %s %s using (%s)", left.sql, operator, right.sql, oneOf(d, "id", "k", "n", "s", "k, n")))
	case form == 4 && twoTables && last:
		return joined(left, right, left.sql+oneOf(d, ", ", " cross join ")+right.sql)
	}
	on := g.link(d.part("on"), left.columns, right.columns)
	if more := d.part("more"); more.chance(30) {
		s.columns = slices.Concat(left.columns, right.columns)
		on += oneOf(more, " and ", " and ", " and ", " or ") + g.condition(more.part("condition"), s.deeper())
	}
	return joined(left, right, fmt.Sprintf("%s %s %s on %s", left.sql, operator, right.sql, on))
}

func (g *generator) lateralJoin(d *dice, left relation) relation {
	q := g.block(d.part("query"), scope{outer: left.columns, depth: 1}, request{kinds: tableKinds(d.part("kinds")), correlated: true})
	right := g.aliased("lateral ("+q.sql+")", q.columns)
	return joined(left, right, fmt.Sprintf("%s %s %s on true", left.sql, oneOf(d, "join", "left join"), right.sql))
}

// with defines CTEs for the rest of the statement.
func (g *generator) with(d *dice) string {
	var definitions []string
	recursive := ""
	for i := range d.weighted(88, 10, 2) {
		d, name := d.nth("cte", i), g.newName("w")
		var body relation
		if d.chance(25) {
			body, recursive = g.recursion(d.part("recursion"), name), "recursive "
		} else {
			body = g.query(d.part("query"), scope{depth: 1}, request{kinds: tableKinds(d.part("kinds"))})
		}
		definition, mention := fmt.Sprintf("%s as (%s)", name, body.sql), name
		if g.respell { // MySQL fills one table for all mentions of a CTE; this gives each its own.
			mention = fmt.Sprintf("(with %s%s select * from %s)", recursive, definition, name)
		}
		definitions = append(definitions, definition)
		g.ctes = append(g.ctes, relation{sql: mention, columns: body.columns})
	}
	if definitions == nil || g.respell {
		return ""
	}
	return "with " + recursive + strings.Join(definitions, ", ") + " "
}

// recursion walks from id to k, a few steps deep.
func (g *generator) recursion(d *dice, name string) relation {
	defer func(was bool) { g.strict = was }(g.strict)
	g.strict = true
	start, step := g.table(anyTable(d)), g.table(anyTable(d))
	return relation{
		sql: fmt.Sprintf("select %s as node, 0 as hops from %s where %s %s select %s, hops + 1 from %s join %s on %s = node where hops < 2",
			start.columns[0].sql, start.sql, g.filter(d.part("where"), scope{columns: start.columns, flat: true}),
			oneOf(d, "union all", "union"), step.columns[1].sql, name, step.sql, step.columns[0].sql),
		columns: []column{{sql: "node", kind: integer}, {sql: "hops", kind: integer}},
	}
}
