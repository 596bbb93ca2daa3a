package flow

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/vschema"
)

var errShape = errors.New("write it as SELECT columns FROM table [WHERE ...] [GROUP BY ...], with one table and no subquery, DISTINCT, HAVING, ROLLUP, ORDER BY or LIMIT")

// Query is a SELECT over one table whose result can be kept current from that table's changes alone.
// MySQL evaluates it, over the changed rows.
type Query struct {
	source *vschema.Table
	items  []item
	filter string
	// reads holds the source's columns that it uses.
	reads []*vschema.Column
	// key names the items that tell the result's rows apart.
	key []string
	// count names the COUNT(*) of a grouped query, which says when a group is empty.
	count string
}

// item is one column of the result.
type item struct {
	name, sql string
	// column is set if the item is just that.
	column *vschema.Column
	// aggregate says that it is a COUNT or SUM, of operand unless it is COUNT(*).
	aggregate, sum bool
	operand        string
}

// Statement is a parsed SELECT that has not met its table yet.
type Statement struct {
	// Keyspace may be empty.
	Keyspace, Table string
	sql             string
	tree            *sqlparser.Select
}

// Parse reads a SELECT and checks its shape.
func Parse(sql string) (*Statement, error) {
	parser, err := sqlparser.New(sqlparser.Options{})
	if err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(sql)
	if err != nil {
		return nil, unmaintainable(sql, err)
	}
	tree, ok := parsed.(*sqlparser.Select)
	if !ok || len(tree.From) != 1 || tree.With != nil || tree.Distinct || tree.Having != nil || tree.OrderBy != nil ||
		tree.Limit != nil || tree.Into != nil || tree.Windows != nil || tree.GroupBy != nil && tree.GroupBy.WithRollup {
		return nil, unmaintainable(sql, errShape)
	}
	if from, ok := tree.From[0].(*sqlparser.AliasedTableExpr); ok && from.Partitions == nil {
		if name, ok := from.Expr.(sqlparser.TableName); ok {
			return &Statement{Keyspace: name.Qualifier.String(), Table: name.Name.String(), sql: sql, tree: tree}, nil
		}
	}
	return nil, unmaintainable(sql, errShape)
}

func unmaintainable(sql string, why error) error {
	return fmt.Errorf("the query %q cannot be maintained: %w", sql, why)
}

// CopiesAll reports whether the statement is SELECT * and no more.
func (s *Statement) CopiesAll() bool {
	items := s.tree.GetColumns()
	_, star := items[0].(*sqlparser.StarExpr)
	return star && len(items) == 1 && s.tree.Where == nil && s.tree.GroupBy == nil
}

// Bind ties the statement to its table.
func (s *Statement) Bind(source *vschema.Table) (*Query, error) {
	q := &Query{source: source}
	if err := q.read(s.tree); err != nil {
		return nil, unmaintainable(s.sql, err)
	}
	return q, nil
}

func (q *Query) read(tree *sqlparser.Select) (err error) {
	for _, selected := range tree.GetColumns() {
		if err := q.addItems(selected); err != nil {
			return err
		}
	}
	if tree.Where != nil {
		if q.filter, err = q.spell(tree.Where.Expr); err != nil {
			return err
		}
	}
	if tree.GroupBy != nil {
		return q.group(tree.GroupBy.Exprs)
	}
	if slices.ContainsFunc(q.items, func(it item) bool { return it.aggregate }) {
		return errors.New("COUNT and SUM need a GROUP BY")
	}
	return q.keepSourceKey()
}

func (q *Query) addItems(selected sqlparser.SelectExpr) error {
	if aliased, ok := selected.(*sqlparser.AliasedExpr); ok {
		return q.addItem(aliased.Expr, aliased.As.String())
	}
	for _, column := range q.source.Schema.Columns {
		if column.Invisible {
			continue
		}
		if err := q.addItem(sqlparser.NewColName(column.Name), ""); err != nil {
			return err
		}
	}
	return nil
}

func (q *Query) addItem(expr sqlparser.Expr, name string) (err error) {
	it := item{name: name, aggregate: true}
	switch e := expr.(type) {
	case *sqlparser.CountStar:
		it.sql, q.count = "COUNT(*)", name
		if e.OverClause != nil {
			return errShape
		}
	case *sqlparser.Count:
		if e.Distinct || e.OverClause != nil {
			return errShape
		}
		it.operand, err = q.spell(e.Args[0])
		it.sql = "COUNT(" + it.operand + ")"
	case *sqlparser.Sum:
		if e.Distinct || e.OverClause != nil {
			return errShape
		}
		it.operand, err = q.spell(e.Arg)
		it.sql, it.sum = "SUM("+it.operand+")", true
	default:
		it.aggregate = false
		it.sql, err = q.spell(expr)
		if column, ok := expr.(*sqlparser.ColName); ok {
			it.column = q.source.Schema.Column(column.Name.String())
		}
	}
	if it.name == "" && it.column != nil {
		it.name = it.column.Name
	}
	if err == nil && it.name == "" {
		return fmt.Errorf("give %s a name with AS", it.sql)
	}
	q.items = append(q.items, it)
	return err
}

// spell prints an expression of one row, without table names, and notes the columns that it reads.
func (q *Query) spell(expr sqlparser.Expr) (string, error) {
	err := sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		switch n := node.(type) {
		case *sqlparser.Subquery:
			return false, errShape
		case sqlparser.AggrFunc:
			return false, fmt.Errorf("%s cannot follow deletes; only COUNT and SUM can, each as a column of its own", sqlparser.String(n))
		case *sqlparser.ColName:
			n.Qualifier = sqlparser.TableName{}
			return false, q.use(n.Name.String())
		}
		return true, nil
	}, expr)
	return sqlparser.String(expr), err
}

func (q *Query) use(name string) error {
	switch column := q.source.Schema.Column(name); {
	case column == nil:
		return fmt.Errorf("%s has no column %s", q.source, name)
	case column.Generated:
		return fmt.Errorf("column %s is generated; write its expression instead", name)
	case !slices.Contains(q.reads, column):
		q.reads = append(q.reads, column)
	}
	return nil
}

func (q *Query) keepSourceKey() error {
	key, err := UsableKey(q.source)
	for _, name := range key {
		at := slices.IndexFunc(q.items, func(it item) bool { return it.column == q.source.Schema.Column(name) })
		if at < 0 {
			return fmt.Errorf("select the key column %s too, so that changes can find their row", name)
		}
		q.key = append(q.key, q.items[at].name)
	}
	return err
}

func (q *Query) group(terms []sqlparser.Expr) error {
	for _, term := range terms {
		switch it := q.groupedItem(term); {
		case it.name == "" || it.aggregate:
			return fmt.Errorf("select %s too, since it is grouped by", sqlparser.String(term))
		case it.column != nil && it.column.Nullable:
			return fmt.Errorf("groups become the target's key, but %s can be NULL; group by COALESCE(%[1]s, ...)", it.sql)
		case !slices.Contains(q.key, it.name):
			q.key = append(q.key, it.name)
		}
	}
	for _, it := range q.items {
		if !it.aggregate && !slices.Contains(q.key, it.name) {
			return fmt.Errorf("%s is neither grouped by, nor a COUNT or SUM", it.sql)
		}
	}
	if q.count == "" {
		return errors.New("select COUNT(*) too, which tells when a group has lost its last row")
	}
	return nil
}

// groupedItem finds the item that a term of GROUP BY means: by its text, its place or its name.
func (q *Query) groupedItem(term sqlparser.Expr) item {
	sql, err := q.spell(term)
	for i, it := range q.items {
		if sql == strconv.Itoa(i+1) || err == nil && strings.EqualFold(sql, it.sql) {
			return it
		}
	}
	if name, ok := term.(*sqlparser.ColName); ok && err != nil {
		return q.item(name.Name.String())
	}
	return item{}
}

// item returns the zero item for a name that the result lacks.
func (q *Query) item(name string) item {
	if at := slices.IndexFunc(q.items, func(it item) bool { return strings.EqualFold(it.name, name) }); at >= 0 {
		return q.items[at]
	}
	return item{}
}

// over spells the query for another table with the source's columns.
func (q *Query) over(table string) string {
	var groups []string
	for i, it := range q.items {
		if q.count != "" && !it.aggregate {
			groups = append(groups, strconv.Itoa(i+1))
		}
	}
	sql := "SELECT " + join(q.items, ", ", func(it item) string { return it.sql + " AS " + lexer.QuoteName(it.name) }) + " FROM " + table
	if q.filter != "" {
		sql += " WHERE " + q.filter
	}
	if groups != nil {
		sql += " GROUP BY " + strings.Join(groups, ", ")
	}
	return sql
}
