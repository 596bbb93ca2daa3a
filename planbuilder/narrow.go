package planbuilder

import (
	"slices"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
)

// valueFilter is "column = value" or "column IN (values)".
type valueFilter struct {
	column *column
	value  plan.Value
	list   bool
}

func (b *builder) valueFilter(e sqlparser.Expr) (valueFilter, bool) {
	comparison, ok := e.(*sqlparser.ComparisonExpr)
	if !ok {
		return valueFilter{}, false
	}
	left, right := comparison.Left, comparison.Right
	if b.column(left) == nil {
		left, right = right, left
	}
	filter := valueFilter{column: b.column(left), list: comparison.Operator == sqlparser.InOp}
	if tuple, isTuple := right.(sqlparser.ValTuple); isTuple && filter.list && len(tuple) == 1 {
		right = tuple[0]
	}
	filter.value, ok = b.value(right)
	if !ok || filter.column == nil {
		return valueFilter{}, false
	}
	isList := b.Bindings.Statement.Slots[filter.value.Slot].Kind == lexer.List
	return filter, filter.list && isList || comparison.Operator == sqlparser.EqualOp
}

// narrowed offers a predicate to every option of a route.
func (b *builder) narrowed(r *route, p *predicate) *route {
	filter, ok := b.valueFilter(p.expr)
	if !ok {
		return r
	}
	return r.offered(filter.column, func(routing *plan.Routing) bool {
		routing.Value = filter.value
		if filter.list {
			// A repeated list may filter other columns too, and those need all of it.
			routing.Kind, routing.SplitList = max(routing.Kind, plan.In), !b.repeats
			return true
		}
		return b.ask(plan.Guard{Question: plan.Locatable, Value: filter.value, Vindex: routing.Vindex})
	})
}

// offered proposes routing by a column to every option that has a vindex on
// it. complete fills in where the values come from, or declines.
func (r *route) offered(c *column, complete func(*plan.Routing) bool) *route {
	narrowed := r.copied()
	narrowed.options = slices.Clone(r.options)
	for i, o := range r.options {
		for _, v := range o.vindexes {
			if v.column != c || v.nullable || o.settled && o.singleShard() {
				continue
			}
			proposal := plan.Routing{Keyspace: o.Keyspace, Kind: plan.Equal, Vindex: v.vindex}
			if v.vindex.Vindex.Unique {
				proposal.Kind = plan.EqualUnique
			}
			if complete(&proposal) && compareCost(proposal, narrowed.options[i].Routing) < 0 {
				narrowed.options[i] = o.copied()
				narrowed.options[i].Routing = proposal
			}
		}
	}
	return narrowed
}
