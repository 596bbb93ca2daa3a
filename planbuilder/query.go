package planbuilder

import (
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// query is a bound query expression: one block, a set operation, or VALUES.
type query struct {
	block  *block
	set    *setOperation
	values *sqlparser.ValuesStatement
	// traits cover the whole query; its sources are those of enclosing queries.
	traits
}

// setOperation has no ORDER BY or LIMIT: the binder gives those to a block around it.
type setOperation struct {
	operator    string
	left, right *query
}

// block is one SELECT with its names bound.
type block struct {
	syntax  *sqlparser.Select
	sources sourceSet
	from    *join
	items   []*item
	groupBy []key
	having  sqlparser.Expr
	windows sqlparser.NamedWindows
	orderBy []key
	limit   *sqlparser.Limit

	distinct, rollup bool
	// aggregates are the block's own aggregate calls, and windowed its window function calls.
	aggregates, windowed []sqlparser.Expr
	// tangled says that an aggregate is written in one block and belongs to another.
	tangled bool
	// keepsRows says that the shards must not aggregate its rows or drop duplicates.
	keepsRows bool
	// outermost says that the block's items name the columns that the client sees.
	outermost bool
	// wrapper marks a "select * from (...)" that the planner made.
	wrapper bool
	// orderMatters says that the block's ORDER BY carries over to the query that selects from it.
	orderMatters bool
}

func (blk *block) grouped() bool { return len(blk.groupBy) > 0 || len(blk.aggregates) > 0 }

// item is one column of a select list.
type item struct {
	expr sqlparser.Expr
	// name is what other clauses can call the item; it is empty for an expression with no alias.
	name string
	// alias is printed after the expression.
	alias string
	// label is the column's name for the client, as SQL.
	label plan.Template
}

// key is a term of GROUP BY or ORDER BY.
type key struct {
	expr sqlparser.Expr
	// position is that of the select item which the key names, from 1, or 0.
	position int
	desc     bool
}

func isUnlisted(k key) bool { return k.position == 0 }

// join is a FROM clause in normal form: the entries in written order, inner
// joined unless they are outer, and the AND-ed terms of WHERE and of the inner
// joins' ON. In the join of an outer entry, the predicates are its ON.
type join struct {
	entries    []*entry
	predicates []*predicate
}

// entry is a source, or the right side of a left join.
type entry struct {
	source *source
	outer  *join
}

func (j *join) sources() sourceSet {
	var all sourceSet
	for _, e := range j.entries {
		if e.source != nil {
			all = append(all, e.source)
		} else {
			all = append(all, e.outer.sources()...)
		}
	}
	return all
}

// each visits the join and those nested in it.
func (j *join) each(visit func(*join)) {
	visit(j)
	for _, e := range j.entries {
		if e.outer != nil {
			e.outer.each(visit)
		}
	}
}

// predicate is one AND-ed term.
type predicate struct {
	expr sqlparser.Expr
	// implied predicates follow from others. They help where they can be pushed and are dropped elsewhere.
	implied bool
	traits
}

// source is one mention of a table, a derived table or JSON_TABLE.
type source struct {
	// name and keyspace are as the query calls it; alias is unique in the statement.
	name, keyspace, alias string
	columns               []*column
	block                 *block
	// nullable says that an outer join of its block may fill it with NULLs.
	nullable bool

	table     *mention
	syntax    *sqlparser.AliasedTableExpr
	derived   *query
	jsonTable *sqlparser.JSONTableExpr
	// columnList is the list of names written after a derived table's alias or a CTE's name.
	columnList sqlparser.Columns
	lateral    bool
	// recursion is the name under which a recursive CTE reads itself. A source
	// with that but no derived query is such a read.
	recursion string
	// once is set for a CTE whose rows could differ each time: all its mentions must see one evaluation.
	once *cte
	// traits tell which other sources it reads.
	traits
}

// column is a column of a source.
type column struct {
	source *source
	// name is what the query calls it, or empty if that depends on literals; sqlName is what we print.
	name, sqlName string
	label         plan.Template
	typ           exprType
	// index is its place among the source's columns.
	index int
}

// sourceSet is small enough to search.
type sourceSet []*source

func (s sourceSet) has(one *source) bool { return slices.Contains(s, one) }

func (s sourceSet) covers(other sourceSet) bool {
	return !slices.ContainsFunc(other, func(one *source) bool { return !s.has(one) })
}

func (s sourceSet) union(other sourceSet) sourceSet {
	return append(slices.Clip(s), other.without(s)...)
}

func (s sourceSet) without(other sourceSet) sourceSet {
	return slices.DeleteFunc(slices.Clone(s), other.has)
}

func (s sourceSet) within(other sourceSet) sourceSet { return s.without(s.without(other)) }

// arms returns the blocks of a query, left to right.
func (q *query) arms() []*block {
	switch {
	case q.set != nil:
		return append(q.set.left.arms(), q.set.right.arms()...)
	case q.block != nil:
		return []*block{q.block}
	}
	return nil
}

// subtracts reports whether a set operation has INTERSECT or EXCEPT in it.
func (q *query) subtracts() bool {
	return q.set != nil && (!strings.HasPrefix(q.set.operator, "union") || q.set.left.subtracts() || q.set.right.subtracts())
}

// first is the operand that names the query's columns.
func (q *query) first() *query {
	for q.set != nil {
		q = q.set.left
	}
	return q
}

// width counts the query's columns.
func (q *query) width() int {
	if q = q.first(); q.block == nil {
		return len(q.values.Rows[0])
	}
	return len(q.block.items)
}

// expressions returns the block's expressions outside FROM and WHERE.
func (blk *block) expressions() []sqlparser.SQLNode {
	var all []sqlparser.SQLNode
	for _, it := range blk.items {
		all = append(all, it.expr)
	}
	for _, k := range slices.Concat(blk.groupBy, blk.orderBy) {
		if k.position == 0 {
			all = append(all, k.expr)
		}
	}
	if blk.having != nil {
		all = append(all, blk.having)
	}
	if len(blk.windows) > 0 {
		all = append(all, blk.windows)
	}
	return all
}

// conditions returns the predicates of all the block's joins.
func (blk *block) conditions() []sqlparser.SQLNode {
	var all []sqlparser.SQLNode
	blk.from.each(func(j *join) {
		for _, p := range j.predicates {
			all = append(all, p.expr)
		}
	})
	return all
}

// subqueriesOf returns the queries in a block's expressions, which leaves out derived tables.
func (b *builder) subqueriesOf(blk *block) []*query {
	subqueries := b.inspect(append(blk.expressions(), blk.conditions()...)...).subqueries
	for _, s := range blk.sources {
		subqueries = append(subqueries, s.subqueries...)
	}
	return subqueries
}

// eachBlock visits the blocks of a query and of all queries inside it, outer ones first.
func (b *builder) eachBlock(q *query, visit func(*block)) {
	for _, blk := range q.arms() {
		visit(blk)
		for _, s := range blk.sources {
			if s.derived != nil {
				b.eachBlock(s.derived, visit)
			}
		}
		for _, sub := range b.subqueriesOf(blk) {
			b.eachBlock(sub, visit)
		}
	}
}
