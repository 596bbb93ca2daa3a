package planbuilder

import (
	"cmp"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
)

// emitter prints a bound query as SQL.
type emitter struct {
	*builder
	// tableName gives the name to read a source's table by.
	tableName func(*source) string
	// finisher, if set, stands temporary tables in for the parts that the shards have run.
	finisher *finisher
	// expandAliases prints a select item itself where it is named.
	expandAliases bool
	// shadow prints for temporary tables, which have no index to hint at and need no lock.
	shadow bool
}

func (b *builder) emitterFor(o *routeOption) emitter {
	return emitter{builder: b, tableName: func(s *source) string { return o.tableOf(s).Name }}
}

// expanded prints an expression so that it can stand outside its block's own clauses.
func (e emitter) expanded(node sqlparser.SQLNode) plan.Template {
	e.expandAliases = true
	return e.node(node)
}

func (e emitter) node(node sqlparser.SQLNode) plan.Template {
	var p *syntax.Printer
	p = e.tree.NewPrinter(func(n sqlparser.SQLNode) bool {
		substitute := e.substitute(n)
		if substitute != nil {
			p.Add(substitute...)
		}
		return substitute != nil
	})
	p.Node(node)
	return p.Template()
}

func (e emitter) substitute(node sqlparser.SQLNode) plan.Template {
	if e.finisher != nil {
		if shipped := e.finisher.substitute(node); shipped != nil {
			return shipped
		}
	}
	switch n := node.(type) {
	case *sqlparser.ColName:
		return e.columnName(n)
	case *sqlparser.Subquery:
		return sql("(%)", e.query(e.subqueries[n]))
	case *sqlparser.Offset:
		return sql("(%)", plan.Template{{Kind: plan.ScalarPart, Index: n.V, Text: "subquery"}})
	case *sqlparser.Variable:
		if n.Scope == sqlparser.VariableScope {
			return sql("@%", name(n.Name.String()))
		}
	}
	return nil
}

func (e emitter) columnName(n *sqlparser.ColName) plan.Template {
	if c := e.columns[n]; c != nil {
		return sql("%.%", name(c.source.alias), name(c.sqlName))
	}
	if it := e.aliases[n].item; e.expandAliases || it.alias == "" {
		return sql("(%)", e.node(it.expr))
	}
	return name(e.aliases[n].item.alias)
}

func (e emitter) query(q *query) plan.Template {
	switch {
	case q.block != nil:
		return e.block(q.block)
	case q.set == nil:
		return e.node(q.values)
	}
	left, right := e.operand(q.set.left, q.set.operator), e.operand(q.set.right, "")
	if e.finisher != nil {
		left, right = e.finisher.guardNulls(q, left, right)
	}
	return sql("% "+q.set.operator+" %", left, right)
}

// operand leaves a chain of one operator flat, as MySQL needs it in a recursive CTE.
func (e emitter) operand(q *query, chain string) plan.Template {
	bare := q.block != nil && len(q.block.orderBy) == 0 && q.block.limit == nil && len(e.lock(q.block).Join()) == 0
	if bare || q.set != nil && chain != "" && strings.HasPrefix(chain, "intersect") == strings.HasPrefix(q.set.operator, "intersect") {
		return e.query(q)
	}
	return sql("(%)", e.query(q))
}

func (e emitter) block(blk *block) plan.Template {
	text := e.unwrapped(blk)
	switch {
	case text != nil:
	case blk.syntax.SQLCalcFoundRows:
		text = e.selection(blk, "sql_calc_found_rows ", nil)
	default:
		text = e.selection(blk, "", nil)
	}
	text = text.Join(e.orderBy(blk, blk.orderBy), e.limit(blk.limit))
	if !blk.wrapper {
		text = text.Join(e.lock(blk))
	}
	if blk.syntax.Into != nil {
		text = text.Join(e.node(blk.syntax.Into))
	}
	return text
}

// unwrapped prints a set operation without the block that the binder put around it, or returns nil if it cannot.
// In a derived table MySQL loses track of outer references.
func (e emitter) unwrapped(blk *block) plan.Template {
	set := blk.wrappedSet()
	if set == nil || set.first().block == nil || slices.ContainsFunc(blk.orderBy, isUnlisted) ||
		e.finisher != nil && e.finisher.bySource[blk.sources[0]] != nil {
		return nil
	}
	first := set.first().block
	first.outermost = blk.outermost
	for i, it := range first.items {
		it.alias = cmp.Or(blk.items[i].alias, blk.items[i].name)
	}
	return e.query(set)
}

// selection prints a block up to its ORDER BY, with further cells after its items.
func (e emitter) selection(blk *block, options string, hidden []plan.Template) plan.Template {
	if blk.distinct {
		options += "distinct "
	}
	from := e.fromWhere
	if e.finisher != nil {
		if hints := e.finisher.hints[blk]; hints != "" {
			options = "/*+ " + hints + "*/ " + options
		}
		from = func(*join) plan.Template { return e.finisher.fromWhere(blk) }
	}
	text := listed("select "+options, ", ", append(e.items(blk), hidden...)).Join(
		from(blk.from), listed(" group by ", ", ", mapped(blk.groupBy, e.key)))
	if blk.rollup {
		text = text.Join(plan.Text(" with rollup"))
	}
	if blk.having != nil {
		text = text.Join(sql(" having %", e.node(blk.having)))
	}
	if len(blk.windows) > 0 {
		text = text.Join(sql(" %", e.node(blk.windows)))
	}
	return text
}

func (e emitter) items(blk *block) []plan.Template {
	return mapped(blk.items, func(it *item) plan.Template { return e.item(it, blk.outermost) })
}

func (e emitter) item(it *item, outermost bool) plan.Template {
	text, c := e.node(it.expr), e.column(it.expr)
	switch {
	case it.alias != "" && !outermost:
		return sql("% as %", text, name(it.alias))
	case e.finisher == nil && c != nil && c.sqlName == it.name && it.name != "", it.name == "" && !outermost, it.label == nil:
		return text
	}
	return sql("% as %", text, it.label)
}

func (e emitter) key(k key) plan.Template {
	text := position(k.position)
	if k.position == 0 {
		text = e.node(k.expr)
		if _, isValue := e.value(k.expr); isValue {
			text = plan.Text("null") // once its value is spliced in, it would name a position
		}
	}
	if k.desc {
		return sql("% desc", text)
	}
	return text
}

func (e emitter) orderBy(blk *block, keys []key) plan.Template {
	return orderClause(blk, mapped(keys, e.key))
}

// orderClause makes MySQL sort after a LATERAL join. Left alone, it may sort and limit the table before it, and lose rows.
func orderClause(blk *block, terms []plan.Template) plan.Template {
	if blk.limit != nil && len(terms) > 0 && slices.ContainsFunc(blk.sources, func(s *source) bool { return s.lateral }) {
		terms = append(slices.Clip(terms), plan.Text("rand()")) // It only breaks ties.
	}
	return listed(" order by ", ", ", terms)
}

func (e emitter) limit(limit *sqlparser.Limit) plan.Template {
	if limit == nil {
		return nil
	}
	count := func(n sqlparser.Expr) plan.Template { return plan.Template{{Kind: plan.SumPart, Parts: e.node(n)}} }
	if limit.Offset == nil {
		return sql(" limit %", count(limit.Rowcount))
	}
	return sql(" limit %, %", count(limit.Offset), count(limit.Rowcount))
}

// shardLimit asks each shard for offset + count rows: any one of them may hold the whole page.
func (e emitter) shardLimit(blk *block) plan.Template {
	if blk.limit == nil || blk.syntax.SQLCalcFoundRows {
		return nil
	}
	counts := e.node(blk.limit.Rowcount)
	if blk.limit.Offset != nil {
		counts = append(counts, e.node(blk.limit.Offset)...)
	}
	return sql(" limit %", plan.Template{{Kind: plan.SumPart, Parts: counts}})
}

func (e emitter) lock(blk *block) plan.Template {
	switch {
	case e.finisher != nil || e.shadow:
		return nil
	case e.outline.Writes && blk.syntax.Lock == sqlparser.NoLock && len(blk.sources) > 0:
		return plan.Template{{Kind: plan.SessionPart, Text: plan.SourceLock}}
	}
	return plan.Text(blk.syntax.Lock.ToString())
}
