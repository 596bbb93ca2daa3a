package planbuilder

import (
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
	"github.com/switchyard-sql/switchyard/vschema"
)

func (b *builder) noteWrite(m *mention) {
	table := m.home()
	b.noteHit(m, table)
	if !slices.Contains(b.plan.Writes, table) {
		b.plan.Writes = append(b.plan.Writes, table)
	}
}

// written returns the home of a table that the statement writes.
func (b *builder) written(m *mention) (*vschema.Table, error) {
	if m.isSystem() || m.inlined != nil {
		return nil, mysql.NewDefaultError(mysql.ER_NON_UPDATABLE_TABLE, m.ref.Name, map[bool]string{true: "DELETE", false: "UPDATE"}[b.Bindings.Statement.Verb == "delete"])
	}
	table := m.home()
	if m.schema == nil {
		return nil, errors.New("a table whose columns are not known")
	}
	if misfits := table.Misfits(); slices.ContainsFunc(table.Vindexes, func(v *vschema.ColumnVindex) bool {
		return slices.Contains(plan.ColumnsOf(table, v.Columns), nil)
	}) {
		return nil, unsupported("writing to %s while its VSchema does not fit it: %v", table, misfits)
	}
	b.noteWrite(m)
	// Every shard must store the same time.
	b.plan.UsesClock = b.plan.UsesClock || table.Schema.HasTriggers ||
		slices.ContainsFunc(table.Schema.Columns, func(c *vschema.Column) bool { return c.UsesClock })
	return table, nil
}

func (b *builder) planInsert(statement *sqlparser.Insert) (plan.Node, error) {
	m, err := b.mention(b.outline.Tables[0], nil)
	if err != nil {
		return nil, err
	}
	table, err := b.written(m)
	if err != nil {
		return nil, err
	}
	values, hasValues := statement.Rows.(sqlparser.Values)
	if !hasValues || len(b.outline.Tables) > 1 || table.View != nil {
		if write := b.relayedInsert(table); write != nil {
			return write, nil
		}
	}
	insert := &plan.Insert{Table: table, Conflict: conflictOf(statement), Volatile: b.isVolatile(statement.Rows)}
	insert.AllColumns = len(statement.Columns) == 0
	if insert.Columns, err = insertColumns(statement, table); err != nil {
		return nil, err
	}
	if err := b.noteUpsertColumns(statement, insert); err != nil {
		return nil, err
	}
	insert.Head, insert.Rows, insert.Tail = b.outline.InsertParts(map[*syntax.TableRef]string{m.ref: table.Name})
	switch {
	case hasValues && len(b.outline.Tables) == 1:
	case b.tree.Lossy:
		err = errors.New("this spelling of the statement")
	case hasValues:
		if hasSubquery(values) || insert.Rows == nil {
			insert.Rows, err = b.rowsWithSubqueries(values)
		}
		if err == nil && hasSubquery(statement.OnDup) {
			insert.Tail, err = b.upsertClause(statement, nil, insert)
		}
	default:
		err = b.planInsertSelect(statement, insert)
	}
	return insert, err
}

// relayedInsert returns the client's own text if one shard has all its tables and the proxy has no duty.
func (b *builder) relayedInsert(table *vschema.Table) plan.Node {
	mentions, err := b.outlinedTables()
	if duties := plan.DutiesOf(table); err != nil || len(duties.Watched(table)) > 0 {
		return nil
	}
	if route := b.relayToOneShard(mentions); route != nil {
		return &plan.Write{Route: route}
	}
	return nil
}

// isVolatile inspects a node that is not bound.
func (b *builder) isVolatile(node sqlparser.SQLNode) bool {
	var t traits
	walk(node, func(n sqlparser.SQLNode) bool {
		if _, isSubquery := n.(*sqlparser.Subquery); !isSubquery {
			b.note(&t, n)
		}
		return true
	})
	return t.volatile || t.stateful
}

func conflictOf(statement *sqlparser.Insert) plan.Conflict {
	switch {
	case statement.Action == sqlparser.ReplaceAct:
		return plan.Replace
	case len(statement.OnDup) > 0:
		return plan.Upsert
	case bool(statement.Ignore):
		return plan.Ignore
	}
	return plan.Fail
}

func unknownColumn(name string) error {
	return mysql.NewDefaultError(mysql.ER_BAD_FIELD_ERROR, name, "field list")
}

func insertColumns(statement *sqlparser.Insert, table *vschema.Table) ([]*vschema.Column, error) {
	if len(statement.Columns) == 0 {
		return slices.DeleteFunc(slices.Clone(table.Schema.Columns), func(c *vschema.Column) bool { return c.Invisible }), nil
	}
	var columns []*vschema.Column
	for _, name := range statement.Columns {
		c := table.Schema.Column(name.String())
		if c == nil {
			return nil, unknownColumn(name.String())
		}
		if slices.Contains(columns, c) {
			return nil, mysql.NewDefaultError(mysql.ER_FIELD_SPECIFIED_TWICE, c.Name)
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// rowsWithSubqueries has each value that holds a subquery computed first.
func (b *builder) rowsWithSubqueries(values sqlparser.Values) (plan.Template, error) {
	var rows []plan.Template
	for _, row := range values {
		var cells []plan.Template
		for _, cell := range row {
			bound, err := bindNode(b, cell, &scope{})
			if err != nil {
				return nil, err
			}
			if hasSubquery(bound) {
				cells = append(cells, b.computedFirst(bound))
			} else {
				cells = append(cells, emitter{builder: b}.node(bound))
			}
		}
		rows = append(rows, sql("(%)", listed("", ", ", cells)))
	}
	return listed("", ", ", rows), nil
}

// computedFirst returns what stands for the value of a bound expression with subqueries.
func (b *builder) computedFirst(e sqlparser.Expr) plan.Template {
	q := b.selecting(e)
	b.imply(q)
	return plan.Template{{Kind: plan.ScalarPart, Index: b.hoisted(q).V, Text: "subquery"}}
}

func (b *builder) planInsertSelect(statement *sqlparser.Insert, insert *plan.Insert) error {
	source, _ := statement.Rows.(sqlparser.TableStatement)
	q, err := b.bindQuery(source, &scope{})
	if err != nil {
		return err
	}
	if q.width() != len(insert.Columns) {
		return mysql.NewDefaultError(mysql.ER_WRONG_VALUE_COUNT_ON_ROW, 1)
	}
	if b.unprintable {
		return errors.New("this spelling of the query")
	}
	if insert.Tail, err = b.upsertClause(statement, q, insert); err != nil {
		return err
	}
	for i, c := range insert.Columns {
		if q.block == nil && b.outputType(q, i).rounded {
			q = b.queryOf(b.around(q))
		}
		if blk := q.block; blk != nil {
			stored := b.asStored(blk.items[i].expr, c)
			if b.typeOf(blk.items[i].expr).rounded || !blk.distinct && len(blk.groupBy) == 0 && len(blk.orderBy) == 0 && blk.having == nil {
				blk.items[i].expr = stored
			}
		}
	}
	b.imply(q)
	insert.Select, insert.Volatile = b.planQuery(q), false
	return nil
}

// asStored returns an expression whose text gives a column the value that e itself would.
func (b *builder) asStored(e sqlparser.Expr, c *vschema.Column) sqlparser.Expr {
	from, to := b.typeOf(e), typeOfColumn(c)
	switch {
	case !to.isExactNumber() && !to.isFloat() && (c.Class != vschema.ClassText || !from.is(vschema.ClassBit)):
	case from.rounded:
		return &sqlparser.BinaryExpr{Operator: sqlparser.PlusOp, Left: e, Right: sqlparser.NewFloatLiteral("0e0")}
	case from.hidden && from.class == vschema.ClassDecimal && b.allTypesKnown(e):
		return withHiddenDigits(e)
	case from.is(vschema.ClassEnum, vschema.ClassSet, vschema.ClassBit, vschema.ClassDate, vschema.ClassDatetime, vschema.ClassTimestamp, vschema.ClassTime):
		return &sqlparser.BinaryExpr{Operator: sqlparser.PlusOp, Left: e, Right: sqlparser.NewIntLiteral("0")}
	}
	return e
}
