package planbuilder

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/vt/sqlparser"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/planbuilder/syntax"
	"github.com/switchyard-sql/switchyard/vschema"
)

// change is a bound UPDATE or DELETE. Its block selects the rows; the block's items are the assigned values.
type change struct {
	*block
	targets sourceSet
	// assigned are the columns that the items go to. It is empty for a DELETE.
	assigned []*column
	ignore   bool
}

func (b *builder) bindChange(with *sqlparser.With, from []sqlparser.TableExpr, where *sqlparser.Where, orderBy sqlparser.OrderBy, limit *sqlparser.Limit) (*change, *scope, error) {
	c := &change{block: &block{syntax: &sqlparser.Select{Lock: sqlparser.ForUpdateLock}, limit: limit}}
	s, err := b.bindFromWhere(c.block, from, where, (&scope{}).withCTEs(with))
	if err != nil {
		return nil, nil, err
	}
	c.orderBy, err = b.bindOrder(orderBy, s)
	return c, s, errors.Join(err, b.checkLimit(limit))
}

func (b *builder) planUpdate(statement *sqlparser.Update) (plan.Node, error) {
	c, s, err := b.bindChange(statement.With, statement.TableExprs, statement.Where, statement.OrderBy, statement.Limit)
	if err != nil {
		return nil, err
	}
	c.ignore = bool(statement.Ignore)
	for _, assignment := range statement.Exprs {
		target, err := s.findColumn(assignment.Name)
		if target == nil {
			return nil, errors.Join(err, fmt.Errorf("unknown column %s", assignment.Name.Name))
		}
		value, err := bindNode(b, assignment.Expr, s)
		if err != nil {
			return nil, err
		}
		c.assigned, c.items = append(c.assigned, target), append(c.items, &item{expr: value})
		c.targets = c.targets.union(sourceSet{target.source})
	}
	return b.planChange(c)
}

func (b *builder) planDelete(statement *sqlparser.Delete) (plan.Node, error) {
	c, s, err := b.bindChange(statement.With, statement.TableExprs, statement.Where, statement.OrderBy, statement.Limit)
	if err != nil {
		return nil, err
	}
	c.ignore = bool(statement.Ignore)
	for _, ref := range b.outline.Tables {
		if ref.Role == syntax.DeleteTarget {
			named := s.named(sqlparser.NewTableNameWithQualifier(ref.Name, ref.Keyspace))
			if len(named) != 1 {
				return nil, fmt.Errorf("unknown table %s", ref.Name)
			}
			c.targets = c.targets.union(named)
		}
	}
	if len(c.targets) == 0 {
		c.targets = c.sources
	}
	if len(statement.Partitions) > 0 {
		c.sources[0].syntax.Partitions = statement.Partitions
	}
	return b.planChange(c)
}

func (b *builder) planChange(c *change) (plan.Node, error) {
	for _, target := range c.targets {
		if target.table == nil {
			return nil, unsupported("writing through the view or derived table %s across shards", target.name)
		}
		if _, err := b.written(target.table); err != nil {
			return nil, err
		}
	}
	if b.noteCalls(c.block); c.grouped() || len(c.windowed) > 0 {
		return nil, errors.New("an aggregate outside a query")
	}
	q := b.queryOf(c.block)
	b.imply(q)
	if write := b.pushedChange(c, q); write != nil {
		return write, nil
	}
	if len(c.sources) == 1 && b.subqueriesRead(c.block, c.sources[0].table.home()) {
		return nil, mysql.NewDefaultError(mysql.ER_UPDATE_TABLE_USED, c.sources[0].name)
	}
	if b.tree.Lossy || b.unprintable {
		return nil, errors.New("this spelling of the statement")
	}
	if len(b.outline.Effects.Assigns) > 0 {
		return nil, unsupported("assigning variables in a write that the proxy has to take apart")
	}
	return b.planChangeByKey(c)
}

// subqueriesRead reports whether a table is read by a subquery, and not through a derived table, which MySQL refuses for a write's target.
func (b *builder) subqueriesRead(blk *block, table *vschema.Table) bool {
	for _, sub := range b.subqueriesOf(blk) {
		if sub.block != nil {
			sub = cmp.Or(sub.block.wrappedSet(), sub)
		}
		for _, arm := range sub.arms() {
			reads := func(s *source) bool { return s.table != nil && !s.table.isSystem() && s.table.home() == table }
			if slices.ContainsFunc(arm.sources, reads) || b.subqueriesRead(arm, table) {
				return true
			}
		}
	}
	return false
}

// pushedChange returns the statement as the client wrote it, if each shard can apply it to its own rows.
func (b *builder) pushedChange(c *change, q *query) plan.Node {
	r := b.rows(c.block)
	if r == nil || slices.ContainsFunc(c.targets, c.hasDuties) {
		return nil
	}
	best := r.best()
	isCopied := func(s *source) bool { return routingOf(s.table.home()).Kind == plan.Reference }
	write := &plan.Write{Everywhere: slices.ContainsFunc(c.targets, isCopied)}
	if write.Everywhere && (!best.replicated() || best.unrepeatable || q.volatile || c.limit != nil || c.assignsVolatileDefault()) {
		return nil
	}
	if !best.singleShard() && (c.limit != nil || len(b.outline.Effects.Assigns) > 0) {
		return nil
	}
	text, ok := b.ownText(best)
	if !ok {
		return nil
	}
	if write.Route = b.wireup(r, best, text); write.Everywhere {
		write.Route.Kind = plan.Scatter
	}
	return write
}

// hasDuties reports whether the proxy must see the rows that the statement changes in a table.
func (c *change) hasDuties(target *source) bool {
	duties := plan.DutiesOf(target.table.home())
	if len(c.assigned) == 0 {
		return len(duties.Lookups) > 0
	}
	watched := duties.Watched(target.table.home())
	// A generated column changes with those that it is made from.
	return slices.ContainsFunc(watched, func(w *vschema.Column) bool { return w.Generated || c.assigns(target, w) })
}

func (c *change) assigns(target *source, declared *vschema.Column) bool {
	return slices.ContainsFunc(c.assigned, func(a *column) bool { return a.source == target && a.typ.declared == declared })
}

func (c *change) assignsVolatileDefault() bool {
	for i, col := range c.assigned {
		if takesVolatileDefault(col.typ.declared, c.items[i].expr) {
			return true
		}
	}
	return false
}

// takesVolatileDefault recognizes "c = DEFAULT" for a default that may be like UUID().
func takesVolatileDefault(c *vschema.Column, value sqlparser.Expr) bool {
	_, isDefault := value.(*sqlparser.Default)
	return isDefault && c.DefaultExpr != "" && !c.UsesClock
}

// planChangeByKey reads the rows' keys, and the values that their own shards cannot compute.
func (b *builder) planChangeByKey(c *change) (plan.Node, error) {
	values := c.items
	c.items = nil
	node := &plan.Change{Deletes: len(c.assigned) == 0, Ignore: c.ignore, Unbounded: c.limit == nil && len(c.conditions()) == 0}
	for _, s := range c.targets {
		table := s.table.home()
		target := &plan.Target{
			Table: table, Identity: plan.IdentityOf(table), Repeats: len(c.sources) > 1,
			Before: map[*vschema.Column]int{}, After: map[*vschema.Column]int{},
		}
		if target.Identity == nil {
			return nil, unsupported("this statement on %s, which has no primary key to find its rows by", table)
		}
		duties := plan.DutiesOf(table)
		needed := slices.Concat(target.Identity, duties.Watched(table))
		for _, col := range s.columns {
			if slices.Contains(needed, col.typ.declared) {
				target.Before[col.typ.declared] = c.selects(b.reference(col))
			}
		}
		if err := b.planAssignments(c, s, values, target); err != nil {
			return nil, err
		}
		node.Targets = append(node.Targets, target)
	}
	clear(b.rowRoutes)
	node.Rows = b.planQuery(b.queryOf(c.block))
	b.plan.NeedsCheck = true
	return node, nil
}

func (c *change) selects(e sqlparser.Expr) int {
	c.items = append(c.items, &item{expr: e})
	return len(c.items) - 1
}

func (b *builder) planAssignments(c *change, s *source, values []*item, target *plan.Target) error {
	var assignments []plan.Template
	var earlier []*column
	isCopied := routingOf(target.Table).Kind == plan.Reference
	for i, col := range c.assigned {
		if col.source != s {
			continue
		}
		value, declared := values[i].expr, col.typ.declared
		_, isNeeded := target.Before[declared]
		_, isDefault := value.(*sqlparser.Default)
		t := b.inspect(value)
		// In MySQL an assignment sees the earlier ones, so only the row's own shard can compute it.
		seesEarlier := b.readsAny(value, earlier)
		var text plan.Template
		switch {
		case isCopied && (t.volatile && seesEarlier || takesVolatileDefault(declared, value)):
			return unsupported("assigning %s a value that would differ on each copy of a reference table", col.name)
		case !seesEarlier && !isDefault && (isNeeded || len(t.subqueries) > 0 || !sourceSet{s}.covers(t.sources) || isCopied && t.volatile):
			cell := c.selects(b.asStored(value, declared))
			text = fill(cell)
			if isNeeded {
				target.After[declared] = cell
			}
		default:
			delete(target.After, declared)
			var err error
			if text, err = b.withForeignValues(c, s, value, earlier); err != nil {
				return err
			}
		}
		assignments, earlier = append(assignments, sql("% = %", name(col.name), text)), append(earlier, col)
		target.Assigned = append(target.Assigned, declared)
	}
	target.Assignments = listed("", ", ", assignments)
	return nil
}

func fill(cell int) plan.Template {
	return plan.Template{{Kind: plan.FillPart, Index: cell, Text: "?"}}
}

// readsAny reports whether an expression, or a subquery in it, reads one of the columns.
func (b *builder) readsAny(e sqlparser.Expr, columns []*column) bool {
	nodes := []sqlparser.SQLNode{e}
	for _, sub := range b.inspect(e).subqueries {
		b.eachBlock(sub, func(blk *block) { nodes = slices.Concat(nodes, blk.expressions(), blk.conditions()) })
	}
	return slices.ContainsFunc(nodes, func(root sqlparser.SQLNode) bool {
		return contains(root, func(node sqlparser.SQLNode) bool {
			name, _ := node.(*sqlparser.ColName)
			return slices.Contains(columns, b.columns[name])
		})
	})
}

// withForeignValues prints a value for the row's own shard, with other tables' columns and subqueries read beforehand.
func (b *builder) withForeignValues(c *change, s *source, value sqlparser.Expr, earlier []*column) (plan.Template, error) {
	var err error
	var p *syntax.Printer
	p = b.tree.NewPrinter(func(node sqlparser.SQLNode) bool {
		switch n := node.(type) {
		case *sqlparser.ColName:
			if col := b.columns[n]; col.source == s {
				p.Add(name(col.name)...)
				return true
			}
		case *sqlparser.Subquery, *sqlparser.ExistsExpr:
		case *sqlparser.ComparisonExpr:
			if _, _, _, isMembership := b.membership(n); !isMembership && n.Modifier == sqlparser.Missing {
				return false
			}
		default:
			return false
		}
		e, _ := node.(sqlparser.Expr)
		if b.readsAny(e, earlier) {
			err = unsupported("a subquery on other shards that reads a column which the statement has just assigned")
		}
		p.Add(sql("(%)", fill(c.selects(e)))...)
		return true
	})
	p.Node(value)
	return p.Template(), err
}
