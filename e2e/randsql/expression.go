package randsql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Bounds that keep a statement quick to run and to read.
const (
	maxTables = 5
	maxDepth  = 3
)

// generator holds what is common to all parts of one statement.
type generator struct {
	variant int  // changes the literals and nothing else
	strict  bool // in a write or a recursion, where a lossy conversion is an error on whichever row meets it first
	respell bool // changes the words and nothing else
	tables  int
	names   int
	ctes    []relation
}

func (g *generator) newName(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

// column is a value that a query offers.
type column struct {
	sql  string
	kind *kind
	// loose means that the server chose among values that compare equal. Such a
	// column may be shown, or compared with a literal, but not computed on.
	loose bool
}

// scope is what an expression may refer to.
type scope struct {
	columns []column
	outer   []column
	depth   int
	flat    bool // no subqueries
}

func (s scope) deeper() scope { s.depth++; return s }

// local suits an aggregate's argument, which would otherwise move to the outer query.
func (s scope) local() scope { return scope{columns: s.columns, depth: s.depth + 1, flat: true} }

// inner is the scope that a subquery starts from.
func (s scope) inner() scope { return scope{outer: slices.Concat(s.columns, s.outer), depth: s.depth} }

func (g *generator) mayNest(s scope) bool { return !s.flat && g.tables < maxTables }

func usable(columns []column, k *kind) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.kind != k || c.loose })
}

func (g *generator) literal(d *dice, k *kind) string {
	first, step := d.below(len(k.values)), d.below(len(k.values))
	return k.values[(first+g.variant*step)%len(k.values)]
}

func (g *generator) typedLiteral(d *dice, k *kind) string {
	if k.typed == "" {
		return g.literal(d, k)
	}
	return fmt.Sprintf(k.typed, g.literal(d, k))
}

// operand is a literal to compare with. Integers come in all the spellings that must reach the same shard.
func (g *generator) operand(d *dice, k *kind) string {
	literal := g.literal(d, k)
	if k == integer {
		literal = fmt.Sprintf([]string{"%s", "'%s'", "%s.0", "%se0", "%s.5"}[d.weighted(88, 5, 3, 2, 2)], literal)
	}
	if d.chance(2) {
		return "null"
	}
	return bindable(literal)
}

// reference names a column of the kind, or is a literal if the scope has none.
func (g *generator) reference(d *dice, s scope, k *kind) string {
	candidates := usable(s.columns, k)
	if outer := usable(s.outer, k); d.chance(10) && len(outer) > 0 {
		candidates = outer
	}
	if len(candidates) == 0 {
		return g.typedLiteral(d, k)
	}
	return oneOf(d, candidates...).sql
}

func (g *generator) expression(d *dice, s scope, k *kind) string {
	switch choice := d.weighted(72, 4, 19, 5); {
	case choice == 1:
		return g.typedLiteral(d, k)
	case choice == 2 && s.depth < maxDepth && len(k.forms) > 0:
		return g.fill(d, s.deeper(), k, oneOf(d, slices.Concat(k.forms, anyKindForms)...))
	case choice == 3 && g.mayNest(s) && !k.ambiguous:
		return g.scalarSubquery(d.part("subquery"), s, k)
	}
	return g.reference(d, s, k)
}

var placeholder = regexp.MustCompile(`\{([a-z]+|[=?])\}`)

// fill completes one of a kind's forms.
func (g *generator) fill(d *dice, s scope, self *kind, form string) string {
	count := 0
	return placeholder.ReplaceAllStringFunc(form, func(mark string) string {
		count++
		switch name := strings.Trim(mark, "{}"); name {
		case "?":
			return g.condition(d.nth("argument", count), s)
		case "=":
			return g.expression(d.nth("argument", count), s, self)
		default:
			return g.expression(d.nth("argument", count), s, kindNamed(name))
		}
	})
}

func comparison(d *dice) string {
	return []string{"=", "<", ">", "<>", "<=", ">=", "<=>"}[d.weighted(8, 3, 3, 2, 2, 2, 1)]
}

func (g *generator) condition(d *dice, s scope) string {
	switch choice := d.weighted(40, 8, 6, 22, 20, 4); {
	case choice == 1:
		k := anyKind(d)
		return g.expression(d.part("left"), s.deeper(), k) + " " + comparison(d) + " " + g.expression(d.part("right"), s.deeper(), k)
	case choice == 2 && !g.strict:
		return g.mixedComparison(d, s, s, comparison(d))
	case choice == 3 && s.depth < maxDepth:
		return fmt.Sprintf(oneOf(d, "%s and %s", "(%s or %s)", "%s and %s", "(%s or %s)", "not (%s and %s)", "((%s) xor (%s))"),
			g.condition(d.part("left"), s.deeper()), g.condition(d.part("right"), s.deeper()))
	case choice == 4 && g.mayNest(s):
		return g.subqueryCondition(d.part("subquery"), s)
	case choice == 5:
		return g.rowList(d, s)
	}
	return g.filter(d.part("filter"), s)
}

// rowList never has both a NULL and parameters, since MySQL 8.4 gets that wrong.
func (g *generator) rowList(d *dice, s scope) string {
	a, b, x, y := g.operand(d, integer), g.operand(d, integer), g.operand(d, integer), g.operand(d, integer)
	list := fmt.Sprintf("(%s, %s), (%s, %s)", a, b, x, y)
	if strings.Contains(list, "null") {
		list = bindMarks.Replace(list)
	}
	first, second, not := g.reference(d, s, integer), g.reference(d, s, integer), oneOf(d, "", "not ")
	if g.respell {
		return fmt.Sprintf("(%s(%s = %s and %s = %s or %[2]s = %[6]s and %[4]s = %[7]s))", not, first, a, second, b, x, y)
	}
	return fmt.Sprintf("(%s, %s) %sin (%s)", first, second, not, list)
}

// filter compares a column, or now and then an expression, with literals.
func (g *generator) filter(d *dice, s scope) string {
	k := anyKind(d)
	subject := g.expression(d.part("subject"), s.deeper(), k)
	if len(usable(s.columns, k)) == 0 && len(s.columns) > 0 {
		c := oneOf(d, s.columns...)
		if subject, k = c.sql, c.kind; c.loose {
			return subject + " " + comparison(d) + " " + g.operand(d, k)
		}
	}
	return g.test(d.part("test"), subject, k)
}

func (g *generator) test(d *dice, subject string, k *kind) string {
	switch choice := d.weighted(50, 22, 10, 10, 8); {
	case choice == 2:
		return subject + oneOf(d, " is not null", " is null")
	case k.name == "j": // MySQL has no IN or BETWEEN for JSON
		return subject + " " + comparison(d) + " " + g.typedLiteral(d, k)
	case choice == 1:
		list := make([]string, 1+d.below(4))
		for i := range list {
			list[i] = g.operand(d.nth("item", i), k)
		}
		return fmt.Sprintf("%s %s (%s)", subject, oneOf(d, "in", "in", "not in"), strings.Join(list, ", "))
	case choice == 3:
		return fmt.Sprintf("%s %s %s and %s", subject, oneOf(d, "between", "not between"), g.operand(d, k), g.operand(d, k))
	case choice == 4 && k.ambiguous:
		return subject + " like " + bindable(oneOf(d, "'a%'", "'%b'", "'_'"))
	}
	return subject + " " + comparison(d) + " " + g.operand(d, k)
}

func (g *generator) mixedComparison(d *dice, left, right scope, operator string) string {
	pair := oneOf(d, comparableKinds...)
	flip := d.below(2)
	return g.reference(d, left, kindNamed(pair[flip])) + " " + operator + " " + g.reference(d, right, kindNamed(pair[1-flip]))
}

// link relates two sets of columns, as a join or a correlation does.
func (g *generator) link(d *dice, left, right []column) string {
	l, r := scope{columns: left}, scope{columns: right}
	k, operator := integer, "="
	switch choice := d.weighted(68, 17, 7, 8); {
	case choice == 1:
		if other := anyKind(d); len(usable(left, other)) > 0 && len(usable(right, other)) > 0 {
			k = other
		}
	case choice == 2 && !g.strict:
		return g.mixedComparison(d, l, r, "=")
	case choice == 3:
		operator = comparison(d)
	}
	return g.reference(d.part("left"), l, k) + " " + operator + " " + g.reference(d.part("right"), r, k)
}

func (g *generator) subqueryCondition(d *dice, s scope) string {
	form, k := d.weighted(35, 35, 10, 12, 8), integer
	if other := anyKind(d); d.chance(40) && other.name != "j" {
		k = other
	}
	subject := g.reference(d.part("subject"), s, k)
	body := func(kinds ...*kind) string {
		sql := g.query(d.part("query"), s.inner(), request{kinds: kinds, correlated: d.chance(25), quantified: true}).sql
		if g.respell { // keeps the outer comparison out of the subquery, where it can displace a filter
			return "select * from (" + sql + " limit 1000000) whole"
		}
		return sql
	}
	switch form {
	case 0:
		return fmt.Sprintf("%s %s (%s)", subject, oneOf(d, "in", "not in"), body(k))
	case 1:
		exists := g.query(d.part("query"), s.inner(), request{kinds: []*kind{integer}, correlated: !d.chance(10)})
		if g.respell && strings.Contains(exists.sql, " offset ") { // Right under EXISTS, MySQL drops GROUP BY before it skips rows.
			exists.sql = "select 1 from (" + exists.sql + ") skipped"
		}
		return fmt.Sprintf("%s (%s)", oneOf(d, "exists", "not exists"), exists.sql)
	case 2:
		// MySQL may rewrite these to MIN or MAX, which order ENUM, SET and BIT in another way.
		k = oneOf(d, integer, decimal, text)
		return fmt.Sprintf("%s %s %s (%s)", g.reference(d, s, k), oneOf(d, ">", "=", "<=", "<>"), oneOf(d, "any", "all"), body(k))
	case 3:
		return subject + " " + comparison(d) + " " + g.scalarSubquery(d.part("query"), s, k)
	}
	return fmt.Sprintf("(%s, %s) %s (%s)", subject, g.reference(d, s, integer), oneOf(d, "in", "not in"), body(k, integer))
}

func (g *generator) scalarSubquery(d *dice, s scope, k *kind) string {
	return "(" + g.block(d, s.inner(), request{kinds: []*kind{k}, correlated: d.chance(60), oneRow: true}).sql + ")"
}
