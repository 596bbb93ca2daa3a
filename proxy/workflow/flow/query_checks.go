package flow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/workflow/link"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	trialRows   = vschema.InternalPrefix + "trial_rows"
	trialResult = vschema.InternalPrefix + "trial_result"
)

// Define has MySQL check the query, and returns the definition of a table for its result.
func (q *Query) Define(l *link.Link) (link.Definition, error) {
	definition, err := q.define(l)
	if err != nil {
		return "", unmaintainable(q.over(q.source.Name), err)
	}
	return definition, l.Run("DROP TEMPORARY TABLE " + trialRows + ", " + trialResult)
}

func (q *Query) define(l *link.Link) (link.Definition, error) {
	// A generated column takes just those expressions that depend on nothing but their row.
	expressions := []string{q.filter}
	for _, it := range q.items {
		if it.aggregate {
			expressions = append(expressions, it.operand)
		} else {
			expressions = append(expressions, it.sql)
		}
	}
	expressions = slices.DeleteFunc(expressions, func(sql string) bool { return sql == "" })
	probe := join(expressions, " AND ", func(sql string) string { return "(" + sql + ") IS NULL" })
	if err := l.Run(fmt.Sprintf("CREATE TEMPORARY TABLE %s (%s, `the query` bool AS (%s))", trialRows, join(q.reads, ", ", define), probe)); err != nil {
		return "", fmt.Errorf("its expressions must depend on their row alone, not on the clock, chance or the session: %w", err)
	}
	for _, it := range q.items {
		if err := checkSum(l, it); err != nil {
			return "", err
		}
	}
	err := l.Run(fmt.Sprintf("CREATE TEMPORARY TABLE %s (PRIMARY KEY (%s)) %s", trialResult, join(q.key, ", ", lexer.QuoteName), q.over(trialRows)))
	if err != nil {
		return "", err
	}
	return l.Define(trialResult)
}

// checkSum makes sure that subtracting a row from a sum undoes adding it.
func checkSum(l *link.Link, it item) error {
	if !it.sum {
		return nil
	}
	if err := l.Run("CREATE TEMPORARY TABLE " + trialResult + " SELECT " + it.operand + " AS operand FROM " + trialRows); err != nil {
		return err
	}
	result, err := l.Describe(trialResult)
	if err != nil {
		return err
	}
	switch operand := result.Column("operand"); {
	case !isExact(operand) || strings.Contains(it.operand, "/") && !strings.HasPrefix(it.operand, "cast("):
		return fmt.Errorf("rounding would make %s drift; sum CAST(... AS DECIMAL(m, d)) instead", it.sql)
	case operand.Nullable:
		return fmt.Errorf("%s can be NULL; sum COALESCE(%[1]s, 0) instead", it.operand)
	}
	return l.Run("DROP TEMPORARY TABLE " + trialResult)
}

func isExact(column *vschema.Column) bool {
	return column.Class == vschema.ClassInt || column.Class == vschema.ClassDecimal
}

// fits checks a table, which the user may have made, for holding the query's result.
func (q *Query) fits(target *vschema.Table) error {
	for _, it := range q.items {
		column := target.Schema.Column(it.name)
		if column == nil || column.Generated {
			return fmt.Errorf("%s needs a column %s for its query", target, it.name)
		}
		if it.aggregate && !isExact(column) || it.column != nil && !strings.EqualFold(column.Type+column.Collation, it.column.Type+it.column.Collation) {
			return fmt.Errorf("column %s of %s does not have the type of %s; drop the table, and the workflow creates it", it.name, target, it.sql)
		}
	}
	unique := slices.DeleteFunc(slices.Clone(target.Schema.Keys), func(key vschema.Key) bool { return !key.Unique })
	inKey := func(name string) bool { return slices.Contains(q.key, q.item(name).name) }
	for _, key := range unique {
		unselected := slices.ContainsFunc(key.Columns, func(name string) bool { return q.item(name).name == "" })
		shared := len(slices.DeleteFunc(slices.Clone(key.Columns), func(name string) bool { return !inKey(name) }))
		if unselected || shared < len(q.key) || q.count != "" && shared < len(key.Columns) {
			return fmt.Errorf("key %s of %s must be (%s), which tells the query's rows apart", key.Name, target, strings.Join(q.key, ", "))
		}
	}
	return nil
}
