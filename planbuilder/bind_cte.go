package planbuilder

import (
	"errors"

	"vitess.io/vitess/go/vt/sqlparser"
)

// cte is a common table expression. Each mention binds it anew, as a derived table.
type cte struct {
	syntax    *sqlparser.CommonTableExpr
	recursive bool
	// scope is what its body sees.
	scope    *scope
	mentions int
	// binding is the source whose body is being bound.
	binding *source
}

func (s *scope) withCTEs(with *sqlparser.With) *scope {
	if with == nil {
		return s
	}
	for _, node := range with.CTEs {
		c := &cte{syntax: node, recursive: with.Recursive, scope: s}
		s = s.child()
		if s.ctes = []*cte{c}; with.Recursive {
			c.scope = s
		}
	}
	return s
}

func (s *scope) hasCTE(name string) bool { return s.findCTE(name) != nil }

func (s *scope) findCTE(name string) *cte {
	for ; s != nil; s = s.outer {
		for _, c := range s.ctes {
			if c.syntax.ID.String() == name {
				return c
			}
		}
	}
	return nil
}

func (b *builder) bindCTE(alias string, c *cte) (*source, error) {
	if c.binding != nil {
		return b.bindSelfReference(alias, c.binding)
	}
	one := b.newSource(alias)
	c.mentions++
	b.repeats = b.repeats || c.mentions > 1
	body := c.syntax.Subquery
	if c.recursive {
		c.binding = one // It has no columns yet, so that reading it without an anchor fails.
		defer func() { c.binding = nil }()
	}
	if union, ok := body.(*sqlparser.Union); ok && c.recursive {
		// The first operand gives the columns that the others read.
		if err := b.describeAnchor(one, union, c); err != nil {
			return nil, err
		}
	}
	q, err := b.bindQuery(body, c.scope)
	if err != nil {
		return nil, err
	}
	if one.recursion != "" && q.set == nil {
		b.unprintable = true // its LIMIT ends the recursion only where it is written
	}
	b.describeDerived(one, q)
	if one.sources = one.sources.without(sourceSet{one}); q.volatile && len(one.sources) == 0 {
		one.once, one.stateful = c, true
	}
	if one.recursion != "" {
		for _, col := range one.columns {
			col.typ = exprType{nullable: true}
		}
	}
	return one, one.rename(c.syntax.Columns)
}

func (b *builder) describeAnchor(one *source, union *sqlparser.Union, c *cte) error {
	anchor := union.Left
	for inner, ok := anchor.(*sqlparser.Union); ok; inner, ok = anchor.(*sqlparser.Union) {
		anchor = inner.Left
	}
	known := len(b.sources)
	q, err := b.bindQuery(anchor, c.scope.withCTEs(union.With))
	if err != nil {
		return err
	}
	b.sources = b.sources[:known]
	b.describeDerived(one, q)
	return one.rename(c.syntax.Columns)
}

// bindSelfReference binds a recursive CTE's read of itself. That it reads the
// CTE's own source keeps any query around it from being sent off alone.
func (b *builder) bindSelfReference(alias string, of *source) (*source, error) {
	if len(of.columns) == 0 {
		return nil, errors.New("a recursive CTE with no anchor")
	}
	of.recursion = "_" + of.alias + "_so_far"
	one := b.newSource(alias)
	one.recursion, one.sources = of.recursion, sourceSet{of}
	for _, c := range of.columns {
		self := one.addColumn(c.name, exprType{nullable: true})
		self.sqlName, self.label = c.sqlName, c.label
	}
	return one, nil
}
