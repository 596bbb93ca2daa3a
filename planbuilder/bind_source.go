package planbuilder

import (
	"cmp"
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

// newSource gives a source an alias that no other in the statement has, so
// that an expression means the same wherever the planner moves it.
func (b *builder) newSource(name string) *source {
	alias := name
	for {
		folded := strings.ToLower(alias)
		if b.aliasUses[folded]++; b.aliasUses[folded] == 1 {
			break
		}
		alias = name + "_" + strconv.Itoa(b.aliasUses[folded])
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
			if alias == syntax.LimitedAlias {
				one.numberColumns()
			}
		}
		return one, err
	}
	name, _ := node.Expr.(sqlparser.TableName)
	ref, err := b.tree.Table(name)
	if ref == nil {
		return nil, err
	}
	alias = cmp.Or(alias, ref.Name)
	if c := s.findCTE(ref.Name); c != nil && ref.Keyspace == "" {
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
	b.rewritten = b.rewritten || m.hiddenBy(s.hasCTE)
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
			c.name, c.sqlName, it.alias = b.fixedName(it), internalName(i), internalName(i)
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
