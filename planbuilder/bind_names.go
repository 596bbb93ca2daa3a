package planbuilder

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"
)

// aliasRef is a name that means a select item.
type aliasRef struct {
	item *item
	// outerSources are those of the item's block, when the name stands in a subquery of it.
	outerSources sourceSet
}

// bindNode returns a copy of an expression with its columns and subqueries
// bound. It is a copy because a CTE is bound once for each mention.
func bindNode[T sqlparser.SQLNode](b *builder, node T, s *scope) (T, error) {
	var err error
	inAggregate := 0
	bound, _ := sqlparser.Rewrite(sqlparser.Clone(node), func(cursor *sqlparser.Cursor) bool {
		if err != nil {
			return false
		}
		here := s
		if inAggregate > 0 && s.aliases == aliasesFirst {
			here = s.with(columnsFirst)
		}
		switch n := cursor.Node().(type) {
		case *sqlparser.ColName:
			name := *n
			cursor.Replace(&name)
			err = b.bindName(&name, here)
			return false
		case *sqlparser.Subquery:
			b.subqueries[n], err = b.bindQuery(n.Select, here)
			return false
		case *sqlparser.FuncExpr:
			n.Qualifier = sqlparser.IdentifierCS{}
		case *sqlparser.Default:
			b.unprintable = b.unprintable || n.ColName != ""
		}
		if isAggregate(cursor.Node()) {
			inAggregate++
		}
		return true
	}, func(cursor *sqlparser.Cursor) bool {
		if isAggregate(cursor.Node()) {
			inAggregate--
		}
		return true
	}).(T)
	return bound, err
}

func (b *builder) bindName(name *sqlparser.ColName, innermost *scope) error {
	for s := innermost; s != nil; s = s.outer {
		c, err := s.findColumn(name)
		if s.seesAliases(name, innermost) && (c == nil && err == nil || s.aliases == aliasesFirst && !b.groupsBy(s.block, c)) {
			position, err := b.findItem(name.Name.String(), s.block)
			if err != nil {
				return err
			}
			if position > 0 {
				return b.bindToItem(name, s.block.items[position-1], s, innermost)
			}
		}
		if c == nil && slices.ContainsFunc(s.visible, func(c *column) bool { return b.literalsSpell(c, name.Name.String()) }) {
			return errNamedByLiterals
		}
		if c != nil || err != nil {
			b.columns[name] = c
			return err
		}
	}
	return fmt.Errorf("unknown column %s", sqlparser.String(name))
}

func (s *scope) seesAliases(name *sqlparser.ColName, innermost *scope) bool {
	return name.Qualifier.IsEmpty() && (s.aliases > aliasesBelow || s.aliases == aliasesBelow && s != innermost)
}

func (b *builder) bindToItem(name *sqlparser.ColName, it *item, s, innermost *scope) error {
	if c := b.column(it.expr); c != nil && it.alias == "" {
		b.columns[name] = c
		return nil
	}
	ref := aliasRef{item: it}
	if s != innermost {
		if ref.outerSources = s.sources; len(s.sources) == 0 {
			return errors.New("a subquery that names a select item of a query with no tables")
		}
	}
	b.aliases[name] = ref
	return nil
}

func (b *builder) groupsBy(blk *block, c *column) bool {
	return c != nil && slices.ContainsFunc(blk.groupBy, func(k key) bool { return b.column(k.expr) == c })
}

// findItem returns the position of the select item with the given name, or 0.
func (b *builder) findItem(name string, blk *block) (int, error) {
	found := 0
	for i, it := range blk.items {
		switch {
		case !strings.EqualFold(it.name, name):
		case found == 0:
			found = i + 1
		case !b.sameExpr(it.expr, blk.items[found-1].expr):
			return 0, fmt.Errorf("ambiguous name %s", name)
		}
	}
	return found, nil
}

func (s *scope) findColumn(name *sqlparser.ColName) (*column, error) {
	sources, candidates := s.sources, s.visible
	if !name.Qualifier.IsEmpty() {
		sources, candidates = s.named(name.Qualifier), nil
	}
	matches := columnsNamed(candidates, name.Name.String())
	for _, one := range sources {
		// Unqualified, a source's own list only adds its invisible columns.
		if len(matches) == 0 || candidates == nil {
			matches = append(matches, columnsNamed(one.columns, name.Name.String())...)
		}
	}
	if len(matches) > 1 {
		return nil, fmt.Errorf("ambiguous column %s", name.Name)
	}
	return append(matches, nil)[0], nil
}

func columnsNamed(columns []*column, name string) []*column {
	var matches []*column
	for _, c := range columns {
		if strings.EqualFold(c.name, name) {
			matches = append(matches, c)
		}
	}
	return matches
}

// named returns the sources that a qualifier can mean.
func (s *scope) named(table sqlparser.TableName) sourceSet {
	name, keyspace := table.Name.String(), table.Qualifier.String()
	return slices.DeleteFunc(slices.Clone(s.sources), func(one *source) bool {
		if one.table.isSystem() {
			return !strings.EqualFold(one.name, name)
		}
		return one.name != name || keyspace != "" && one.keyspace != "" && s.view == nil && one.keyspace != keyspace
	})
}

func (s *scope) star(table sqlparser.TableName) ([]*column, error) {
	columns := s.visible
	if !table.IsEmpty() {
		columns = nil
		for _, one := range s.named(table) {
			columns = append(columns, one.visibleColumns()...)
		}
	}
	if len(columns) == 0 {
		return nil, errors.New("* names no table")
	}
	return columns, nil
}

func (s *source) visibleColumns() []*column {
	return slices.DeleteFunc(slices.Clone(s.columns), func(c *column) bool {
		return s.table != nil && c.typ.declared.Invisible
	})
}
