package planbuilder

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
	"github.com/switchyard-sql/switchyard/vschema"
)

// maxSources bounds what CTEs and views that mention each other can expand to.
const maxSources = 10_000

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

func (s *scope) findCTE(ref *syntax.TableRef) *cte {
	for ; s != nil && ref.Keyspace == ""; s = s.outer {
		for _, c := range s.ctes {
			if c.syntax.ID.String() == ref.Name {
				return c
			}
		}
	}
	return nil
}

// newSource gives a source an alias that no other in the statement has, so
// that an expression means the same wherever the planner moves it.
func (b *builder) newSource(name string) *source {
	alias := name
	for b.aliasUses[strings.ToLower(alias)]++; b.aliasUses[strings.ToLower(alias)] > 1; b.aliasUses[strings.ToLower(alias)]++ {
		alias = name + "_" + strconv.Itoa(b.aliasUses[strings.ToLower(alias)])
	}
	s := &source{name: name, alias: alias}
	b.sources = append(b.sources, s)
	return s
}

func (s *source) addColumn(name string, typ exprType) *column {
	c := &column{source: s, name: name, sqlName: name, label: plan.Text(syntax.Name(name)), typ: typ, index: len(s.columns)}
	s.columns = append(s.columns, c)
	return c
}

// bindSource returns nil for DUAL.
func (b *builder) bindSource(node *sqlparser.AliasedTableExpr, s *scope) (one *source, err error) {
	if len(b.sources) > maxSources {
		return nil, mysql.NewError(mysql.ER_TOO_MANY_TABLES, fmt.Sprintf("The statement expands to more than %d tables, which is Switchyard's limit", maxSources))
	}
	alias := node.As.String()
	if derived, ok := node.Expr.(*sqlparser.DerivedTable); ok {
		visible := s.outer
		if derived.Lateral {
			visible = s
		}
		if one, err = b.bindDerived(alias, derived.Select, node.Columns, visible); err == nil {
			one.lateral = derived.Lateral
		}
		return one, err
	}
	name, _ := node.Expr.(sqlparser.TableName)
	ref, err := b.tree.Table(name)
	if ref == nil {
		return nil, err
	}
	if alias == "" {
		alias = ref.Name
	}
	if c := s.findCTE(ref); c != nil {
		return b.bindCTE(alias, c)
	}
	m, err := b.mention(ref, s.view)
	if err != nil {
		return nil, err
	}
	if m.inlined != nil {
		return b.bindView(alias, m, s)
	}
	if m.schema == nil {
		return nil, fmt.Errorf("the columns of %s are not known", ref.Name)
	}
	one = b.newSource(alias)
	one.table, one.syntax, one.keyspace = m, node, m.keyspace
	for _, declared := range m.schema.Columns {
		one.addColumn(declared.Name, typeOfColumn(declared))
	}
	return one, nil
}

func (b *builder) bindDerived(alias string, body sqlparser.TableStatement, names sqlparser.Columns, s *scope) (*source, error) {
	q, err := b.bindQuery(body, s)
	if err != nil {
		return nil, err
	}
	one := b.derivedSource(alias, q)
	return one, one.rename(names)
}

func (b *builder) derivedSource(alias string, q *query) *source {
	one := b.newSource(alias)
	b.describeDerived(one, q)
	return one
}

func (b *builder) describeDerived(one *source, q *query) {
	one.derived, one.columns = q, nil
	one.absorb(q.traits)
	first := q.first().block
	for i := range q.width() {
		c := one.addColumn("column_"+strconv.Itoa(i), b.outputType(q, i))
		if first == nil {
			continue
		}
		it := first.items[i]
		if c.name, c.sqlName, c.label = it.name, it.name, it.label; it.name == "" {
			c.sqlName, it.alias = internalName(i), internalName(i)
		}
	}
}

func (s *source) rename(names sqlparser.Columns) error {
	if len(names) > 0 && len(names) != len(s.columns) {
		return errors.New("a column list of the wrong length")
	}
	s.columnList = names
	for i, name := range names {
		c := s.columns[i]
		c.name, c.sqlName, c.label = name.String(), name.String(), plan.Text(syntax.Name(name.String()))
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
	if union, ok := body.(*sqlparser.Union); ok && c.recursive {
		c.binding = one
		defer func() { c.binding = nil }()
		// The first operand gives the columns that the others read.
		if err := b.describeAnchor(one, union, c); err != nil {
			return nil, err
		}
	} else if c.recursive {
		c.binding = one // with no columns, so that reading it fails
		defer func() { c.binding = nil }()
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

func (b *builder) bindView(alias string, m *mention, s *scope) (*source, error) {
	view := m.targets[0]
	if slices.Contains(b.openViews, view) {
		return nil, mysql.NewDefaultError(mysql.ER_VIEW_RECURSIVE, view.Keyspace.Name, view.Name)
	}
	b.openViews = append(b.openViews, view)
	defer func() { b.openViews = b.openViews[:len(b.openViews)-1] }()
	b.rewritten = true
	b.outline.UsesClock = b.outline.UsesClock || m.inlined.UsesClock
	body, err := b.tree.ParseView(m.inlined)
	if err != nil {
		return nil, fmt.Errorf("view %s: %w", view, err)
	}
	b.noteStoredCalls(body)
	var names sqlparser.Columns
	for _, name := range view.View.Columns {
		names = append(names, sqlparser.NewIdentifierCI(name))
	}
	one, err := b.bindDerived(alias, body, names, &scope{view: view})
	if err == nil && s.view == nil {
		one.keyspace = m.keyspace
	}
	return one, err
}

func (b *builder) bindJSONTable(node *sqlparser.JSONTableExpr, s *scope) (*source, error) {
	bound := *node
	var err error
	if bound.Expr, err = bindNode(b, node.Expr, s); err != nil {
		return nil, err
	}
	one := b.newSource(node.Alias.String())
	bound.Alias = sqlparser.NewIdentifierCS(one.alias)
	one.jsonTable, one.traits = &bound, b.inspect(bound.Expr)
	one.addJSONColumns(node.Columns)
	return one, nil
}

func (s *source) addJSONColumns(definitions []*sqlparser.JtColumnDefinition) {
	for _, d := range definitions {
		switch {
		case d.JtOrdinal != nil:
			s.addColumn(d.JtOrdinal.Name.String(), exprType{class: vschema.ClassInt, nullable: true})
		case d.JtPath != nil:
			s.addColumn(d.JtPath.Name.String(), exprType{nullable: true})
		default:
			s.addJSONColumns(d.JtNestedPath.Columns)
		}
	}
}
