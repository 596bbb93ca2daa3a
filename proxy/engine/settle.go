package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// settle does the proxy's duties for rows that their old shards have just
// updated, so that MySQL has converted and checked the new values. It reads the
// rows back, looking for them under the identities of candidates.
func (x *execution) settle(table *vschema.Table, before, candidates []storedRow) error {
	after, err := x.lockRows(table, identified(table, candidates))
	if err != nil {
		return err
	}
	if len(after) != len(before) {
		return notSupported("this change of %s, after which its rows cannot be told by their keys", table)
	}
	duties := plan.DutiesOf(table)
	if changed := changedIn(before, after, duties.Generated); len(changed) > 0 {
		if err := x.observeIDs(table, duties.Generated, changed); err != nil {
			return err
		}
	}
	if err := x.move(table, after); err != nil {
		return err
	}
	for _, key := range duties.Unique {
		if !key.ByLookup && len(changedIn(before, after, key.Columns...)) > 0 {
			if err := x.checkUnique(table, after); err != nil {
				return err
			}
		}
	}
	return x.keepLookups(table, before, after)
}

// changedIn returns the rows of after whose values in the columns no row of before had.
func changedIn(before, after []storedRow, columns ...*vschema.Column) []storedRow {
	had := map[string]int{}
	for _, row := range before {
		had[string(row.tuple(columns))]++
	}
	return slices.DeleteFunc(slices.Clone(after), func(row storedRow) bool {
		had[string(row.tuple(columns))]--
		return had[string(row.tuple(columns))] >= 0
	})
}

func (x *execution) observeIDs(table *vschema.Table, column *vschema.Column, rows []storedRow) error {
	var highest uint64
	for _, row := range rows {
		id, _ := strconv.ParseUint(string(row.values[column]), 10, 64) // a negative id is no concern
		highest = max(highest, id)
	}
	return x.ids.Observe(x.ctx, table, highest)
}

// move takes the rows that lie on the wrong shard to the right one, and notes where they now are.
func (x *execution) move(table *vschema.Table, rows []storedRow) error {
	var leaving []storedRow
	for i, row := range rows {
		home, err := x.homeOfRow(table, row)
		if err != nil {
			return err
		}
		if rows[i].shard = home; home != row.shard {
			leaving = append(leaving, row)
		}
	}
	if len(leaving) == 0 {
		return nil
	}
	if err := checkMovable(table); err != nil {
		return err
	}
	arrivals, err := x.arrivals(table, leaving)
	if err != nil {
		return err
	}
	// The update has passed the foreign keys, so no row refers to these, and none may be deleted with them.
	if err := x.deleteRows(table, leaving, noForeignKeyChecks); err != nil {
		return err
	}
	return x.writeAll(arrivals, false)
}

func checkMovable(table *vschema.Table) error {
	if table.Schema.HasTriggers {
		return notSupported("moving a row of %s to another shard, since its triggers would see a DELETE and an INSERT", table)
	}
	for _, key := range table.Schema.ReferencedBy {
		if key.OnUpdate == "CASCADE" || strings.HasPrefix(key.OnUpdate, "SET") {
			return notSupported("moving a row of %s to another shard, since foreign key %s would leave rows of %s behind", table, key.Name, key.Table)
		}
	}
	return nil
}

// arrivals reads whole rows and returns the INSERTs that put them on their new shards.
func (x *execution) arrivals(table *vschema.Table, leaving []storedRow) ([]shardWrite, error) {
	columns := slices.DeleteFunc(slices.Clone(table.Schema.Columns), func(c *vschema.Column) bool { return c.Generated })
	cells := []string{lexer.QuoteName(table.Vindexes[0].Columns[0])}
	for _, c := range columns {
		cells = append(cells, plan.Exactly(plan.Text(lexer.QuoteName(c.Name)), c)[0].Text)
	}
	var whole wire.Table
	err := x.readLocked(table, strings.Join(cells, ", "), "for update", identified(table, leaving), func(_ *vschema.Shard, header []wire.Column, row wire.Row) {
		whole.Header, whole.Rows = header, append(whole.Rows, row.Clone())
	})
	if err != nil {
		return nil, err
	}
	statements := map[*vschema.Shard][]byte{}
	for _, row := range whole.Rows {
		id, err := x.place(table, appendLiteral(nil, &whole.Header[0], row[0]))
		if err != nil {
			return nil, err
		}
		home, values := table.Keyspace.ShardFor(id), make([][]byte, len(columns))
		for i, c := range columns {
			values[i] = appendStored(nil, c, &whole.Header[i+1], row[i+1])
		}
		statements[home] = appendTuple(append(statements[home], ','), values)
	}
	var writes []shardWrite
	for _, shard := range table.Shards() {
		if rows := statements[shard]; rows != nil {
			write := writeOf(shard, fmt.Appendf(nil, "insert into %s (%s) values %s", lexer.QuoteName(table.Name), columnList(columns), rows[1:]))
			write.exact = true
			writes = append(writes, write)
		}
	}
	return writes, nil
}

// checkUnique looks for stored rows' ids on all shards. Two writers of one id both come
// here after their writes, so at least one meets the other's row or its lock.
func (x *execution) checkUnique(table *vschema.Table, rows []storedRow) error {
	for _, key := range plan.DutiesOf(table).Unique {
		if key.ByLookup {
			continue
		}
		conditions := map[*vschema.Shard][]byte{}
		for _, shard := range table.Shards() {
			conditions[shard] = matching(key.Columns, rows...)
		}
		found, err := x.readStored(table, key.Columns, "lock in share mode", conditions)
		if err != nil {
			return err
		}
		seen := map[string]bool{}
		for _, row := range found {
			if seen[string(row.tuple(key.Columns))] {
				return duplicateEntry(table, key.Name, x.plainText(row, key.Columns))
			}
			seen[string(row.tuple(key.Columns))] = true
		}
	}
	return nil
}

func duplicateEntry(table *vschema.Table, key string, value []byte) *mysql.MyError {
	return mysql.NewError(mysql.ER_DUP_ENTRY, fmt.Sprintf("Duplicate entry '%s' for key '%s.%s'", value, table.Name, key))
}
