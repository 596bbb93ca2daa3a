package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// changer updates or deletes the rows of one table by their keys.
type changer struct {
	*execution
	*plan.Target
	node   *plan.Change
	counts *updateCounts
	// settles says that the change touches what the proxy has duties for.
	settles bool
	// inOrder says that the order of the rows may decide whether they collide, as in "SET position = position + 1".
	inOrder bool
	seen    map[string]bool

	// The batch holds rows that one statement for each shard can change, since they get the same assignments.
	assignments   []byte
	before, after []storedRow
	// unsettled are the rows that have been changed since the duties were last done.
	unsettledBefore, unsettledAfter []storedRow
}

// change reads and locks all the rows before it changes any, so that it never meets a row twice.
func (x *execution) change(node *plan.Change) (wire.OK, error) {
	// The shards would not object, since they are given keys.
	if node.Unbounded && x.session.Variable("sql_safe_updates") == "1" {
		return wire.OK{}, mysql.NewDefaultError(mysql.ER_UPDATE_WITHOUT_KEY_IN_SAFE_MODE)
	}
	var counts updateCounts
	err := x.atomically(func() error {
		rows, err := x.spooled(node.Rows)
		if err != nil {
			return err
		}
		for _, target := range node.Targets {
			if err := x.newChanger(node, target, &counts).changeAll(rows); err != nil {
				return err
			}
		}
		return nil
	})
	return counts.ok(x.session, !node.Deletes), err
}

func (x *execution) newChanger(node *plan.Change, target *plan.Target, counts *updateCounts) *changer {
	c := &changer{execution: x, Target: target, node: node, counts: counts, seen: map[string]bool{}}
	duties := plan.DutiesOf(c.Table)
	c.settles = node.Deletes && len(duties.Lookups) > 0 || slices.ContainsFunc(duties.Watched(c.Table), func(w *vschema.Column) bool {
		return !node.Deletes && (w.Generated || slices.Contains(c.Assigned, w))
	})
	c.inOrder = slices.ContainsFunc(uniqueColumns(c.Table), c.isLeftToShard)
	return c
}

// isLeftToShard reports whether a column gets a value that the proxy has not read beforehand.
func (c *changer) isLeftToShard(column *vschema.Column) bool {
	_, isRead := c.After[column]
	return !isRead && slices.Contains(c.Assigned, column)
}

func (c *changer) changeAll(rows *spool) error {
	for rows.rewind(); ; {
		row, err := rows.next()
		if row == nil {
			return cmp.Or(err, c.flush(true))
		}
		// An outer join may have found no row of this table.
		if row[c.Before[c.Identity[0]]] != nil {
			if err := c.add(literals(rows.header, row)); err != nil {
				return err
			}
		}
	}
}

func (c *changer) add(cells [][]byte) error {
	before := storedRow{values: map[*vschema.Column][]byte{}}
	after := storedRow{values: map[*vschema.Column][]byte{}}
	for column, cell := range c.Before {
		before.values[column], after.values[column] = cells[cell], cells[cell]
	}
	for column, cell := range c.After {
		after.values[column] = cells[cell]
	}
	var err error
	if before.shard, err = c.homeOfRow(c.Table, before); err != nil {
		return err
	}
	after.shard = before.shard
	if c.Repeats {
		key := fmt.Sprint(before.shard.Index, string(before.tuple(c.Identity)))
		if c.seen[key] {
			return nil
		}
		c.seen[key] = true
		if err := c.charge(rowSize(wire.TextRow(key))); err != nil {
			return err
		}
	}
	assignments := c.text(c.Assignments, cells...)
	if c.settles && !c.node.Deletes && (c.node.Ignore || len(c.Table.Schema.ForeignKeys) > 0 || !c.isStoredAsGiven(after)) {
		return c.updateAlone(assignments, before, after)
	}
	if c.inOrder || string(assignments) != string(c.assignments) || len(c.before) >= c.config.BatchRows {
		if err := c.flush(false); err != nil {
			return err
		}
	}
	c.assignments, c.before, c.after = assignments, append(c.before, before), append(c.after, after)
	return nil
}

// isStoredAsGiven reports whether a row's new identity surely needs no rounding or cutting, so that the row can be found by it.
func (c *changer) isStoredAsGiven(after storedRow) bool {
	return !slices.ContainsFunc(c.Identity, func(column *vschema.Column) bool {
		value, _ := c.valueOf(after.values[column])
		isWhole := column.Class == vschema.ClassInt && value.Kind == vschema.Int
		return slices.Contains(c.Assigned, column) && (!isWhole || c.isLeftToShard(column))
	})
}

// updateAlone is for a row whose fate cannot be foreseen. Under IGNORE, one that another shard refuses stays as it was.
func (c *changer) updateAlone(assignments []byte, before, after storedRow) error {
	if err := c.flush(true); err != nil {
		return err
	}
	if !c.node.Ignore || c.Table.Schema.HasTriggers {
		return c.updateAndSettle(assignments, before, after)
	}
	counts := *c.counts
	err := c.session.Txn.Tentatively(func() error { return c.updateAndSettle(assignments, before, after) })
	refusal, _ := errors.AsType[*mysql.MyError](err)
	if !wire.HasCode(err, mysql.ER_DUP_ENTRY, mysql.ER_NO_REFERENCED_ROW_2) {
		return err
	}
	c.session.Warn(refusal.Code, refusal.Message)
	// An update that changes nothing has the shard count the row as this client wants it counted.
	*c.counts = counts
	return c.write("", fmt.Appendf(nil, "%s = %[1]s", lexer.QuoteName(c.Identity[0].Name)), []storedRow{before})
}

func (c *changer) updateAndSettle(assignments []byte, before, after storedRow) error {
	hint, changed := c.hint(after), c.counts.changed
	if !c.isStoredAsGiven(after) {
		defer c.session.ForgetDeprecations(notingWarning)
		assignments, after = notingIdentity(assignments, c.Table, before.shard)
	}
	if err := c.write(hint, assignments, []storedRow{before}); err != nil || c.counts.changed == changed {
		return err
	}
	return c.settle(c.Table, []storedRow{before}, []storedRow{after})
}

func (c *changer) flush(last bool) error {
	if len(c.before) > 0 {
		if err := c.write("", c.assignments, c.before); err != nil {
			return err
		}
	}
	if c.settles {
		c.unsettledBefore, c.unsettledAfter = append(c.unsettledBefore, c.before...), append(c.unsettledAfter, c.after...)
	}
	c.before, c.after = nil, nil
	if len(c.unsettledBefore) == 0 || !last && len(c.unsettledBefore) < c.config.BatchRows {
		return nil
	}
	before, after := c.unsettledBefore, c.unsettledAfter
	c.unsettledBefore, c.unsettledAfter = nil, nil
	if c.node.Deletes {
		return c.keepLookups(c.Table, before, nil)
	}
	return c.settle(c.Table, before, after)
}

func (c *changer) write(hint string, assignments []byte, rows []storedRow) error {
	table, ignore := lexer.QuoteName(c.Table.Name), map[bool]string{true: "ignore "}[c.node.Ignore]
	head := fmt.Sprintf("delete %sfrom %s", ignore, table)
	if !c.node.Deletes {
		head = fmt.Sprintf("update %s%s%s set %s", hint, ignore, table, assignments)
	}
	writes := c.byIdentity(c.Table, head, rows)
	if err := c.writeTable(c.Table, writes, c.plan.Effects.SetsInsertID); err != nil {
		return err
	}
	if c.Table.Kind == vschema.Reference {
		writes = writes[:1]
	}
	for _, w := range writes {
		c.counts.add(w.ok)
	}
	return nil
}

// hint excuses a row that is about to move from its foreign keys: its new
// parents are on its new shard, which checks them when the row arrives.
func (c *changer) hint(after storedRow) string {
	schema := c.Table.Schema
	if home, err := c.homeOfRow(c.Table, after); err != nil || home == after.shard || len(schema.ReferencedBy) > 0 {
		return ""
	}
	return noForeignKeyChecks
}
