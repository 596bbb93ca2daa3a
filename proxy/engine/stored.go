package engine

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/txn"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// storedRow is what the proxy's duties need of a row: where it lies, and its keys as SQL literals.
type storedRow struct {
	shard  *vschema.Shard
	values map[*vschema.Column][]byte
}

func (r storedRow) cells(columns []*vschema.Column) [][]byte {
	cells := make([][]byte, len(columns))
	for i, c := range columns {
		cells[i] = r.values[c]
	}
	return cells
}

func (r storedRow) tuple(columns []*vschema.Column) []byte { return appendTuple(nil, r.cells(columns)) }

// plainText shows a row's values as MySQL's messages do.
func (x *execution) plainText(row storedRow, columns []*vschema.Column) []byte {
	cells := row.cells(columns)
	for i, literal := range cells {
		value, _ := x.valueOf(literal)
		cells[i] = value.Bytes
	}
	return bytes.Join(cells, []byte("-"))
}

func columnList(columns []*vschema.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = lexer.QuoteName(c.Name)
	}
	return strings.Join(names, ", ")
}

// matching returns the condition for the rows whose columns have the values of one of the given rows.
func matching(columns []*vschema.Column, rows ...storedRow) []byte {
	condition := fmt.Appendf(nil, "(%s) in ", columnList(columns))
	tuples := make([][]byte, len(rows))
	for i, row := range rows {
		cells := row.cells(columns)
		for j, c := range columns {
			if c.Class == vschema.ClassBit { // It is read as bytes, but compared as a number.
				cells[j] = fmt.Appendf(nil, "cast(conv(hex(%s), 16, 10) as unsigned)", cells[j])
			}
		}
		tuples[i] = appendTuple(nil, cells)
	}
	return appendTuple(condition, tuples)
}

// identified returns for each shard the condition for its share of the rows.
func identified(table *vschema.Table, rows []storedRow) map[*vschema.Shard][]byte {
	shares := map[*vschema.Shard][]storedRow{}
	for _, row := range rows {
		shares[row.shard] = append(shares[row.shard], row)
	}
	conditions := map[*vschema.Shard][]byte{}
	for shard, share := range shares {
		conditions[shard] = matching(plan.IdentityOf(table), share...)
	}
	return conditions
}

// byIdentity completes an UPDATE or DELETE for each shard that holds some of the rows.
func (x *execution) byIdentity(table *vschema.Table, head string, rows []storedRow) []shardWrite {
	conditions := identified(table, rows)
	var writes []shardWrite
	for _, shard := range table.Shards() {
		condition := conditions[shard]
		if table.Kind == vschema.Reference {
			condition = conditions[table.Shards()[0]]
		}
		if condition != nil {
			writes = append(writes, writeOf(shard, fmt.Appendf(nil, "%s where %s", head, condition)))
		}
	}
	return writes
}

// notingIdentity extends the assignments for one row so that its shard notes the row's new
// key, which only MySQL can work out. The row that it returns stands for that key.
func notingIdentity(assignments []byte, table *vschema.Table, shard *vschema.Shard) ([]byte, storedRow) {
	row := storedRow{shard: shard, values: map[*vschema.Column][]byte{}}
	for i, c := range plan.IdentityOf(table) {
		// Assignments run in order, so the last ones see what the others stored.
		row.values[c] = fmt.Appendf(nil, "@%s%d", vschema.InternalPrefix, i)
		assignments = fmt.Appendf(slices.Clip(assignments), "\n, %s = (%s := %s.%[1]s)", lexer.QuoteName(c.Name), row.values[c], lexer.QuoteName(table.Name))
	}
	return assignments, row
}

// notingWarning starts the warning that notingIdentity causes, which is none of the client's business.
const notingWarning = "Setting user variables"

const noForeignKeyChecks = "/*+ set_var(foreign_key_checks = 0) */ "

func (x *execution) deleteRows(table *vschema.Table, rows []storedRow, hint string) error {
	return x.writeAll(x.byIdentity(table, "delete "+hint+"from "+lexer.QuoteName(table.Name), rows), false)
}

// homeOfRow returns the shard that a row belongs on.
func (x *execution) homeOfRow(table *vschema.Table, row storedRow) (*vschema.Shard, error) {
	if len(table.Vindexes) == 0 || len(table.Shards()) == 1 {
		return table.Shards()[0], nil
	}
	id, err := x.place(table, row.values[table.Vindexes[0].Column])
	if err != nil {
		return nil, err
	}
	return table.Keyspace.ShardFor(id), nil
}

// readLocked runs a locking read with its own condition on each of some shards, and visits the raw rows.
func (x *execution) readLocked(table *vschema.Table, cells, lock string, conditions map[*vschema.Shard][]byte,
	visit func(*vschema.Shard, []wire.Column, wire.Row),
) error {
	route := &plan.Route{Query: plan.Template{
		{Text: fmt.Sprintf("select %s from %s where ", cells, lexer.QuoteName(table.Name))}, {Kind: plan.FillPart}, {Text: " " + lock},
	}}
	var calls []call
	for _, shard := range table.Shards() {
		if condition := conditions[shard]; condition != nil {
			calls = append(calls, call{shard: shard, fills: [][]byte{condition}})
		}
	}
	return x.rawly(func() error {
		defer x.releaseStreams()
		streams, err := x.scatter(route, calls, txn.Lock)
		for _, s := range streams {
			header := s.columns()
			var row wire.Row
			for row, err = s.next(); row != nil; row, err = s.next() {
				visit(s.shard, header, row)
			}
			if err != nil {
				break
			}
		}
		return err
	})
}

func (x *execution) readStored(table *vschema.Table, columns []*vschema.Column, lock string, conditions map[*vschema.Shard][]byte) ([]storedRow, error) {
	var rows []storedRow
	err := x.readLocked(table, columnList(columns), lock, conditions, func(shard *vschema.Shard, header []wire.Column, row wire.Row) {
		stored := storedRow{shard: shard, values: map[*vschema.Column][]byte{}}
		for i, literal := range literals(header, row) {
			stored.values[columns[i]] = literal
		}
		rows = append(rows, stored)
	})
	return rows, err
}

// lockRows reads all that the duties need of the rows that match.
func (x *execution) lockRows(table *vschema.Table, conditions map[*vschema.Shard][]byte) ([]storedRow, error) {
	duties := plan.DutiesOf(table)
	return x.readStored(table, slices.Concat(plan.IdentityOf(table), duties.Watched(table)), "for update", conditions)
}
