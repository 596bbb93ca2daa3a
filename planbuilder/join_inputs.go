package planbuilder

import (
	"cmp"
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// joinInputs returns the routes of a block, or nil if more than integer equalities tie them together.
func (b *builder) joinInputs(blk *block) []*joinInput {
	l := b.layOut(blk.from, blk, false)
	var inputs []*joinInput
	var inner []*predicate
	for _, p := range l.residual {
		if len(p.subqueries) == 0 {
			inner = append(inner, p)
		} else {
			inputs = append(inputs, b.filteringInput(p))
		}
	}
	on, ok := b.integerEqualities(inner)
	for _, p := range l.parts {
		if p.route != nil {
			inputs = append(inputs, &joinInput{route: p.route, block: blk, kind: plan.InnerJoin, on: on})
		} else {
			inputs = append(inputs, b.dependentInput(p.outer, blk, plan.LeftJoin))
		}
	}
	// An equality on the nullable side would have to be tested after the outer join.
	if !ok || slices.Contains(inputs, nil) || slices.ContainsFunc(on, func(e equality) bool {
		left, right := inputOf(e.left, inputs), inputOf(e.right, inputs)
		return left == nil || right == nil || left.kind != plan.InnerJoin || right.kind != plan.InnerJoin
	}) {
		return nil
	}
	return inputs
}

// integerEqualities lists each of the predicates both ways round, and fails if one is anything else.
func (b *builder) integerEqualities(predicates []*predicate) (on []equality, ok bool) {
	for _, p := range predicates {
		if left, right, ok := b.equated(p.expr); ok && isIntegerColumn(left) && isIntegerColumn(right) {
			on = append(on, equality{left, right}, equality{right, left})
		} else if !p.implied {
			return nil, false
		}
	}
	return on, true
}

func isIntegerColumn(c *column) bool {
	return c != nil && c.typ.class == vschema.ClassInt && c.typ.declared != nil
}

// dependentInput makes an input of a layout that is one route, tied to others by equalities alone.
func (b *builder) dependentInput(l *layout, blk *block, kind plan.JoinKind) *joinInput {
	if l == nil || len(l.parts) != 1 || l.parts[0].route == nil {
		return nil
	}
	r := l.parts[0].route
	on, ok := b.integerEqualities(slices.DeleteFunc(slices.Clone(l.residual), func(p *predicate) bool { return p.implied }))
	if !ok || slices.ContainsFunc(on, func(e equality) bool { return r.sources.has(e.left.source) == r.sources.has(e.right.source) }) {
		return nil
	}
	return &joinInput{route: r, block: blk, kind: kind, on: on}
}

// filteringInput turns IN, EXISTS or NOT EXISTS over a simple subquery into a semi or anti join.
func (b *builder) filteringInput(p *predicate) *joinInput {
	sub, negated, ok := b.existence(p.expr)
	tested, inSub, negatedIn, isIn := b.membership(p.expr)
	if isIn {
		sub, negated, ok = inSub, negatedIn, b.testedColumn(p.expr, inSub) != nil && inSub.width() == 1
	}
	if !ok || sub.block == nil || sub.block.grouped() || sub.block.having != nil || sub.block.limit != nil || len(sub.block.windowed) > 0 {
		return nil
	}
	kind := plan.SemiJoin
	if negated {
		kind = plan.AntiJoin
	}
	in := b.dependentInput(b.layOut(sub.block.from, sub.block, false), sub.block, kind)
	if in != nil && isIn {
		left, right := b.column(tested), b.column(sub.block.items[0].expr)
		if !isIntegerColumn(left) || !isIntegerColumn(right) || !in.route.sources.has(right.source) {
			return nil
		}
		in.on = append(in.on, equality{left, right})
	}
	return in
}

// orderJoin starts with the input that the order comes from, else with the
// smallest, and then takes filters first and the smallest connected input next.
func (b *builder) orderJoin(blk *block, inputs []*joinInput) []*joinInput {
	ordering := b.inspect(mapped(blk.orderBy, func(k key) sqlparser.SQLNode { return k.expr })...)
	rank := map[plan.JoinKind]float64{plan.SemiJoin: 0, plan.AntiJoin: 0, plan.InnerJoin: 1, plan.LeftJoin: 1e12}
	slices.SortStableFunc(inputs, func(x, y *joinInput) int {
		return cmp.Compare(rank[x.kind]*b.estimate(x.route), rank[y.kind]*b.estimate(y.route))
	})
	var ordered []*joinInput
	var joined sourceSet
	for len(inputs) > 0 {
		next := slices.IndexFunc(inputs, func(in *joinInput) bool {
			if len(ordered) == 0 {
				return in.kind == plan.InnerJoin && in.route.sources.covers(ordering.sources) && ordering.plain()
			}
			return in.connect(joined)
		})
		if next < 0 {
			return nil
		}
		ordered, joined = append(ordered, inputs[next]), joined.union(inputs[next].route.sources)
		inputs = slices.Delete(inputs, next, next+1)
	}
	return ordered
}

// connect picks the input's keys, and reports whether it can be joined to the given sources now.
func (in *joinInput) connect(joined sourceSet) bool {
	in.keys = nil
	for _, e := range in.on {
		switch {
		case !in.route.sources.has(e.right.source):
		case joined.has(e.left.source):
			in.keys = append(in.keys, e)
		case in.kind != plan.InnerJoin:
			return false
		}
	}
	// The first key goes to the shards: best one that tells them apart, else one with many values.
	slices.SortStableFunc(in.keys, func(x, y equality) int { return in.keyRank(y.right) - in.keyRank(x.right) })
	return len(in.keys) > 0
}

func (in *joinInput) keyRank(c *column) int {
	if in.route.byKeys(c).best().ByKeys {
		return 2
	}
	if _, indexed := distinctValues(c); indexed {
		return 1
	}
	return 0
}
