package planbuilder

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// shrink has the shards aggregate, drop duplicates or keep only their top rows, where the block's answer stays the same.
func (f *finisher) shrink(blk *block, inputs []*input, asSet bool) {
	inputs = slices.DeleteFunc(slices.Clone(inputs), func(in *input) bool { return in.route == nil })
	f.noteReadings(blk)
	counting := slices.DeleteFunc(slices.Clone(blk.aggregates), ignoresDuplicates)
	switch {
	case len(inputs) == 0:
	case len(counting) > 0:
		// One input is aggregated; the rows of the others only repeat its partial results.
		slices.SortStableFunc(inputs, func(x, y *input) int { return int(f.estimate(y.route) - f.estimate(x.route)) })
		for _, in := range inputs {
			if !slices.ContainsFunc(counting, func(call sqlparser.Expr) bool { return !f.splits(call, in) }) {
				f.aggregateOnShards(blk, in)
				return
			}
		}
	case blk.grouped(), len(blk.windowed) == 0 && (blk.distinct || asSet && blk.limit == nil):
		for _, in := range inputs {
			f.aggregateOnShards(blk, in)
		}
	case blk.limit != nil && blk.having == nil && len(blk.windowed) == 0:
		ordering := f.inspect(mapped(blk.orderBy, func(k key) sqlparser.SQLNode { return k.expr })...)
		first := inputs[0]
		first.topN = ordering.plain() && first.route.sources.covers(ordering.sources) && f.keepsEveryRow(blk, first.route)
	}
}

func ignoresDuplicates(call sqlparser.Expr) bool {
	switch call.(type) {
	case *sqlparser.Min, *sqlparser.Max, *sqlparser.BitAnd, *sqlparser.BitOr:
		return true
	case *sqlparser.GroupConcatExpr:
		return false // which of two equal values it keeps shows in the result
	}
	return isDistinct(call)
}

// splits reports whether an input's shards can compute a partial result of an aggregate.
func (f *finisher) splits(call sqlparser.Expr, in *input) bool {
	aggregate, ok := call.(sqlparser.AggrFunc)
	t := f.inspect(call)
	if !ok || !t.plain() || !in.route.sources.covers(t.sources) {
		return false
	}
	if _, countsRows := call.(*sqlparser.CountStar); countsRows {
		return true
	}
	// A row that an outer join made up must count for nothing, as its partial result does.
	if !f.isInner(in) && slices.ContainsFunc(aggregate.GetArgs(), func(e sqlparser.Expr) bool { return !f.nullWithItsColumns(e) }) {
		return false
	}
	switch t := f.typeOf(aggregate.GetArg()); call.(type) {
	case *sqlparser.Min, *sqlparser.Max:
		return t.shippable()
	case *sqlparser.Count:
		return !isDistinct(call)
	case *sqlparser.Sum, *sqlparser.Avg:
		return !isDistinct(call) && f.addsUp(aggregate.GetArg()) && f.readings[call] != asOther
	case *sqlparser.BitXor:
		return t.class == vschema.ClassInt
	}
	return false
}

func (f *finisher) isInner(in *input) bool {
	return slices.ContainsFunc(f.layouts[in.block].parts, func(p *part) bool { return p.route == in.route })
}

func (f *finisher) nullWithItsColumns(e sqlparser.Expr) bool {
	if arithmetic, ok := e.(*sqlparser.BinaryExpr); ok {
		return f.nullWithItsColumns(arithmetic.Left) || f.nullWithItsColumns(arithmetic.Right)
	}
	return f.column(e) != nil
}

// aggregateOnShards groups an input by all that the final query reads of it outside the aggregates that split.
func (f *finisher) aggregateOnShards(blk *block, in *input) {
	in.grouped = true
	for _, call := range blk.aggregates {
		if f.splits(call, in) {
			f.replaced[call] = f.combination(call, in)
		}
	}
	l := f.layouts[blk]
	for _, k := range blk.groupBy {
		key, t := f.resolved(k.expr), f.inspect(k.expr)
		switch c := f.column(key); {
		case c != nil:
			if len(l.parts) == 1 && len(l.residual) == 0 && !slices.ContainsFunc(blk.aggregates, f.isUnsplit) {
				in.exactKeys = append(in.exactKeys, c)
			}
		case len(t.sources) > 0 && in.route.sources.covers(t.sources) && t.plain() && f.isInner(in) && f.typeOf(key).shippable():
			f.computeKey(blk, in, key)
		}
	}
}

func (f *finisher) isUnsplit(call sqlparser.Expr) bool { return f.replaced[call] == nil }

// computeKey has the shards compute a group key, wherever the block's later clauses spell it.
func (f *finisher) computeKey(blk *block, in *input, key sqlparser.Expr) {
	text := in.cellText(f.cell(in, key))
	for _, root := range blk.expressions() {
		walk(root, func(node sqlparser.SQLNode) bool {
			e, ok := node.(sqlparser.Expr)
			if _, isName := node.(*sqlparser.ColName); ok && !isName && f.sameExpr(e, key) {
				f.replaced[e] = text
				return false
			}
			return !isAggregate(node)
		})
	}
}

// combination returns the expression that makes an aggregate's result of its partial results.
func (f *finisher) combination(call sqlparser.Expr, in *input) plan.Template {
	partial := func(call sqlparser.Expr, t exprType) plan.Template {
		index := slices.IndexFunc(in.cells, func(cell inputCell) bool { return cell.aggregate && f.sameExpr(cell.expr, call) })
		if index < 0 {
			index, in.cells = len(in.cells), append(in.cells, inputCell{expr: call, typ: t, aggregate: true})
		}
		return in.cellText(index)
	}
	switch n := call.(type) {
	case *sqlparser.CountStar:
		return sql("cast(coalesce(sum(coalesce(%, 1)), 0) as signed)", partial(n, exprType{}))
	case *sqlparser.Count:
		return sql("cast(coalesce(sum(%), 0) as signed)", partial(n, exprType{}))
	case *sqlparser.Avg:
		quotient := "(sum(%) / sum(%))"
		if f.readings[call] == asDouble && !groupsInTable(in.block) {
			quotient = "(cast(sum(%) as double) / sum(%))"
		}
		return sql(quotient, partial(&sqlparser.Sum{Arg: n.Arg}, exprType{}), partial(&sqlparser.Count{Args: n.GetArgs()}, exprType{}))
	case *sqlparser.Min:
		return sql("min(%)", partial(n, f.typeOf(n.Arg)))
	case *sqlparser.Max:
		return sql("max(%)", partial(n, f.typeOf(n.Arg)))
	case *sqlparser.BitXor:
		return sql("bit_xor(%)", partial(n, exprType{}))
	}
	return sql("sum(%)", partial(call, exprType{}))
}

// grouping prints an input's GROUP BY.
func (f *finisher) grouping(in *input, e emitter) plan.Template {
	var keys []plan.Template
	var names []string
	aggregates := false
	for i, cell := range in.cells {
		if cell.aggregate {
			aggregates = true
			continue
		}
		c := f.column(cell.expr)
		if c != nil {
			names = append(names, c.name)
		}
		keys = append(keys, position(i+1))
		// Values that are equal here, like 'a' and 'A', may differ for the final query.
		if cell.typ.is(vschema.ClassText, vschema.ClassJSON) && c != nil && !slices.Contains(in.exactKeys, c) {
			keys = append(keys, sql("cast(% as binary)", e.expanded(cell.expr)))
		}
	}
	only := in.route.sources[0]
	switch {
	case len(keys) == 0 && aggregates:
		return plan.Text(" having count(*) > 0") // or an empty shard would add a row
	case len(keys) == 0:
		return plan.Text(" limit 1")
	case !aggregates && len(in.route.sources) == 1 && only.table != nil && hasUniqueKey(only.table.schema, names):
		return nil
	}
	return listed(" group by ", ", ", keys)
}
