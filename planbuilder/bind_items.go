package planbuilder

import (
	"errors"
	"slices"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
)

// The name of "1 + 2" changes with the literals, so no plan of a shape can rest on it.
var errNamedByLiterals = errors.New("a column that takes its name from literals")

// Most tables of information_schema are merged views. These are not, nor are InnoDB's but for innodbViews.
var (
	materializedSystemTables = []string{
		"applicable_roles", "collations", "column_privileges", "enabled_roles", "engines", "optimizer_trace",
		"plugins", "processlist", "profiling", "role_column_grants", "role_routine_grants", "role_table_grants",
		"schema_privileges", "table_privileges", "user_privileges",
	}
	innodbViews = []string{"innodb_datafiles", "innodb_fields", "innodb_foreign_cols", "innodb_tablespaces_brief"}
)

func (b *builder) bindItems(sel *sqlparser.Select, s *scope) error {
	for i, node := range sel.SelectExprs.Exprs {
		switch n := node.(type) {
		case *sqlparser.StarExpr:
			columns, err := s.star(n.TableName)
			if err != nil {
				return err
			}
			for _, c := range columns {
				s.block.items = append(s.block.items, b.itemOf(c))
			}
		case *sqlparser.AliasedExpr:
			it, err := b.bindItem(sel, i, n, s)
			if err != nil {
				return err
			}
			s.block.items = append(s.block.items, it)
		default:
			return errors.New("NEXT VALUES inside a query")
		}
	}
	return nil
}

func (b *builder) bindItem(sel *sqlparser.Select, index int, node *sqlparser.AliasedExpr, s *scope) (*item, error) {
	expr, err := bindNode(b, node.Expr, s)
	if err != nil {
		return nil, err
	}
	it := &item{expr: expr}
	name, isName := expr.(*sqlparser.ColName)
	switch {
	case node.As.NotEmpty():
		it.name = b.aliasText(node.As.String())
		it.alias = it.name
	case isName && b.columns[name] != nil && b.spellsItsColumns(b.columns[name].source):
		it.name = b.columns[name].name
	case isName:
		it.name = name.Name.String()
	default:
		text, err := b.tree.ItemText(sel, index)
		it.label = plan.Template{{Kind: plan.NamePart, Parts: text}}
		return it, err
	}
	it.label = plan.Text(syntax.Name(it.name))
	if it.name == "" {
		it.label = plan.Text("``")
	}
	return it, nil
}

// aliasText reads an alias, which may have been written as a string.
func (b *builder) aliasText(alias string) string {
	literal, ok := b.tree.StandIn(alias)
	if !ok {
		return alias
	}
	return string(lexer.Unquote(nil, []byte(b.pin(literal)), b.Bindings.Statement.Mode))
}

// spellsItsColumns reports whether a result names the source's columns as the source does, whatever case
// the query wrote them in. So it is for a view or a derived table that MySQL merges into the query.
func (b *builder) spellsItsColumns(s *source) bool {
	if s.table.isSystem() {
		table := strings.ToLower(s.table.ref.Name)
		if strings.HasPrefix(table, "innodb_") {
			return slices.Contains(innodbViews, table)
		}
		return !slices.Contains(materializedSystemTables, table)
	}
	return s.derived != nil && s.derived.block != nil && b.mysqlMerges(s.derived.block)
}

func (b *builder) mysqlMerges(blk *block) bool {
	hasDependentSubquery := func(it *item) bool {
		return slices.ContainsFunc(b.inspect(it.expr).subqueries, func(q *query) bool { return len(q.sources) > 0 })
	}
	return len(blk.sources) > 0 && !blk.wrapper && !blk.grouped() && !blk.distinct && blk.having == nil && blk.limit == nil &&
		len(blk.windowed) == 0 && len(b.outline.Effects.Assigns) == 0 && !slices.ContainsFunc(blk.items, hasDependentSubquery)
}

// fixedName returns the name that a derived table gives to an expression, such as "count(*)", unless literals are part of it.
func (b *builder) fixedName(it *item) string {
	if len(it.label) == 0 || it.label[0].Kind != plan.NamePart {
		return ""
	}
	text := it.label[0].Parts
	if len(text) != 1 || text[0].Kind != plan.TextPart || len(text[0].Text) > syntax.LongestInnerName {
		return ""
	}
	return b.Bindings.ColumnName(text)
}

// literalsSpell reports whether a column with no fixed name has the given one in the statement at hand.
func (b *builder) literalsSpell(c *column, name string) bool {
	return c.name == "" && len(c.label) > 0 && strings.EqualFold(b.Bindings.ColumnName(c.label[0].Parts), name)
}
