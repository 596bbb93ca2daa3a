package randsql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const writesPerCase = 12

var transactionSteps = []string{
	"begin", "begin", "begin", "commit", "rollback", "savepoint a", "savepoint b", "rollback to a", "rollback to b",
	"release savepoint a", "set autocommit = 0", "set autocommit = 1",
}

func writes(d *dice) (statements []Statement) {
	for i := range writesPerCase {
		d, g := d.nth("step", i), &generator{strict: true}
		choice, prepared, t := d.weighted(0, 24, 22, 6, 20, 9, 6, 5, 8), d.chance(30), anyTable(d)
		switch choice {
		case 0: // only shrinking drops a step
		case 1:
			statements = append(statements, Statement{SQL: oneOf(d, transactionSteps...)})
		case 8:
			// A query shows what the open transaction sees.
			r := g.table(t)
			statements = append(statements, newStatement("select * from "+r.sql+g.where(d.part("where"), scope{columns: r.columns}, false), prepared))
		default:
			write := []func(*dice, Table) string{g.insert, g.insertSelect, g.update, g.delete, g.joinUpdate, g.joinDelete}[choice-2]
			statements = append(statements, newStatement(write(d.part("write"), t), prepared))
		}
	}
	if d.chance(30) {
		statements = append(statements, Statement{SQL: "rollback"})
	}
	return append(statements, Statement{SQL: "commit"})
}

// stored is a value for a column. Integers come in spellings that MySQL converts, and often collide with a key.
func (g *generator) stored(d *dice, t Table, name string) string {
	switch {
	case name == "id" || name == "k":
		number := strconv.Itoa(1 + d.below(30))
		return bindable(fmt.Sprintf([]string{"%s", "'%s'", "'0%s'", "%s.0", "%s.6", "%s + 1"}[d.weighted(84, 5, 3, 3, 3, 2)], number))
	case !t.required(name) && d.chance(12):
		return oneOf(d, "null", "default")
	}
	return bindable(g.literal(d, kindNamed(name)))
}

func insertVerb(d *dice, t Table) (verb, suffix string) {
	switch d.weighted(45, 20, 15, 20) {
	case 1:
		return "insert ignore", ""
	case 2:
		return "replace", ""
	case 3:
		update := oneOf(d, "n = values(k)", "n = coalesce(%[1]s.n, 0) + 1", "id = values(id), d = 1.5", "k = values(k)")
		return "insert", " on duplicate key update " + strings.ReplaceAll(update, "%[1]s", t.Name)
	}
	return "insert", ""
}

func (g *generator) insert(d *dice, t Table) string {
	verb, suffix := insertVerb(d.part("verb"), t)
	names := t.primaryKey()
	for i := range d.below(4) {
		if name := oneOf(d.nth("column", i), "k", anyKind(d.nth("kind", i)).name); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	rows := make([]string, 1+d.weighted(4, 2, 2, 1, 1))
	set := len(rows) == 1 && d.chance(25)
	for i := range rows {
		cells := make([]string, len(names))
		for j, name := range names {
			if cells[j] = g.stored(d.nth("row", i).part(name), t, name); set {
				cells[j] = name + " = " + cells[j]
			}
		}
		rows[i] = strings.Join(cells, ", ")
	}
	if set {
		return fmt.Sprintf("%s into %s set %s%s", verb, t.Name, rows[0], suffix)
	}
	return fmt.Sprintf("%s into %s (%s) values (%s)%s", verb, t.Name, strings.Join(names, ", "), strings.Join(rows, "), ("), suffix)
}

// insertSelect orders its rows, since that decides which of two duplicates stays.
func (g *generator) insertSelect(d *dice, t Table) string {
	verb, suffix := insertVerb(d.part("verb"), t)
	source := g.table(anyTable(d))
	s := scope{columns: source.columns}
	copied := oneOf(d, slices.DeleteFunc(slices.Clone(kinds), func(k *kind) bool { return k == text })...)
	return fmt.Sprintf("%s into %s (id, k, s, %s) select %s + %d, %s, coalesce(%s, 'z'), %s from %s%s order by %s limit %d%s",
		verb, t.Name, copied.name, source.columns[0].sql, 10*d.below(8), source.columns[1].sql, usable(s.columns, text)[0].sql,
		oneOf(d, usable(s.columns, copied)...).sql, source.sql, g.where(d.part("where"), s, false),
		totalOrder(d.part("order"), s, source.identity), 1+d.below(12), suffix)
}

// assignments change a key only in ways whose collisions do not depend on the order of rows.
func (g *generator) assignments(d *dice, t Table, prefix string, s scope) string {
	joined := g.tables > 1
	list := make([]string, 1+d.weighted(7, 3))
	for i := range list {
		d := d.nth("assignment", i)
		if i > 0 && joined {
			s = scope{flat: true} // over several tables, an assignment may or may not see the one before
		}
		switch form := d.weighted(40, 25, 20, 15); {
		case form == 1:
			list[i] = prefix + "n = " + g.expression(d.part("value"), s.deeper(), integer)
		case form == 2 && i == 0:
			list[i] = prefix + "k = " + g.stored(d, t, "k")
		case form == 3 && i == 0:
			list[i] = fmt.Sprintf("%sid = %[1]sid %s", prefix, oneOf(d, "+ 1000", "+ 0", "* 0 + 77"))
		default:
			k := anyKind(d)
			if t.required(k.name) && i > 0 {
				k = decimal
			}
			list[i] = prefix + k.name + " = " + g.stored(d, t, k.name)
		}
	}
	return strings.Join(list, ", ")
}

// target names a table without an alias, and picks its rows.
func (g *generator) target(d *dice, t Table) (s scope, clauses string) {
	g.tables++
	r := tableAs(t, t.Name, t.Name+".")
	s = scope{columns: r.columns}
	clauses = " where " + g.condition(d.part("where"), s)
	if d.chance(25) {
		clauses += fmt.Sprintf(" order by %s limit %s", totalOrder(d.part("order"), s, r.identity), bindable(strconv.Itoa(1+d.below(4))))
	}
	return s, clauses
}

func (g *generator) update(d *dice, t Table) string {
	s, clauses := g.target(d.part("target"), t)
	return fmt.Sprintf("update %s set %s%s", t.Name, g.assignments(d.part("set"), t, "", s), clauses)
}

func (g *generator) delete(d *dice, t Table) string {
	_, clauses := g.target(d.part("target"), t)
	return "delete from " + t.Name + clauses
}

// joinedTarget joins a table with another one. A self-join would read rows that the statement is changing.
func (g *generator) joinedTarget(d *dice, t Table) (alias, from, where string) {
	others := slices.DeleteFunc(slices.Clone(Homes), func(other Table) bool { return other == t })
	left, right := g.table(t), g.table(oneOf(d, others...))
	from = fmt.Sprintf("%s %s %s on %s", left.sql, oneOf(d, "join", "left join"), right.sql, g.link(d.part("on"), left.columns, right.columns))
	s := scope{columns: slices.Concat(left.columns, right.columns), flat: true}
	return strings.Fields(left.sql)[1], from, " where " + g.condition(d.part("where"), s)
}

// joinUpdate assigns only constants: a row may have several partners, and MySQL takes any of them.
func (g *generator) joinUpdate(d *dice, t Table) string {
	alias, from, where := g.joinedTarget(d.part("target"), t)
	return fmt.Sprintf("update %s set %s%s", from, g.assignments(d.part("set"), t, alias+".", scope{flat: true}), where)
}

func (g *generator) joinDelete(d *dice, t Table) string {
	alias, from, where := g.joinedTarget(d.part("target"), t)
	return fmt.Sprintf("delete %s from %s%s", alias, from, where)
}
