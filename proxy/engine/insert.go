package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// batchBytes ends a batch of wide rows early, well below any server's max_allowed_packet.
const batchBytes = 2 << 20

// newRow is a row on its way in: one piece of SQL for each of the inserter's columns.
type newRow struct {
	cells [][]byte
	// id is the generated id that the row was given, or 0.
	id    uint64
	shard *vschema.Shard
}

// inserter writes rows to the shards that their keys name, whether they come from VALUES, a SELECT or a file.
type inserter struct {
	*execution
	*plan.Insert
	duties plan.Duties
	// columns are the client's, and after them those that the proxy must know the values of.
	columns []*vschema.Column
	// needed are the places of the columns whose cells must be literals.
	needed     []int
	head, tail []byte

	ids insertIDs
	// pending is the batch being gathered.
	pending      []newRow
	pendingBytes int

	insertCounts
}

type insertCounts struct{ records, affected, duplicates uint64 }

func (x *execution) newInserter(node *plan.Insert) (*inserter, error) {
	in := &inserter{execution: x, Insert: node, duties: plan.DutiesOf(node.Table), columns: slices.Clone(node.Columns)}
	needed := in.duties.Watched(node.Table)
	for _, c := range node.Table.Schema.Columns {
		given := slices.Contains(node.Columns, c)
		differsPerShard := given && node.Volatile || !given && c.DefaultExpr != "" && !c.UsesClock
		if in.everywhere() && differsPerShard {
			needed = append(needed, c)
		}
	}
	if in.mayBeCareful() {
		needed = append(needed, uniqueColumns(in.Table)...)
	}
	for _, c := range needed {
		if c.Generated {
			return nil, notSupported("inserting into %s, where the key column %s is generated", node.Table, c.Name)
		}
		if !slices.Contains(in.columns, c) {
			in.columns = append(in.columns, c)
		}
		if i := slices.Index(in.columns, c); !slices.Contains(in.needed, i) {
			in.needed = append(in.needed, i)
		}
	}
	// The list is always spelled out, so that a shard whose columns have moved cannot misread the rows.
	in.head = fmt.Appendf(x.text(node.Head), " (%s) values ", columnList(in.columns))
	in.tail = x.text(node.Tail)
	in.ids.start(in)
	return in, nil
}

func notSupported(format string, args ...any) error {
	return mysql.NewError(mysql.ER_NOT_SUPPORTED_YET, "Switchyard does not support "+fmt.Sprintf(format, args...))
}

func (in *inserter) everywhere() bool { return in.duties.Key == nil && len(in.Table.Shards()) > 1 }

func (x *execution) insert(node *plan.Insert) (wire.OK, error) {
	in, err := x.newInserter(node)
	if err != nil {
		return wire.OK{}, err
	}
	if node.Select != nil {
		err = x.atomically(in.insertSelected)
	} else {
		err = in.insertValues()
	}
	if err != nil {
		return wire.OK{}, err
	}
	in.warnOfSyntax()
	ok := wire.OK{AffectedRows: in.affected, LastInsertID: in.ids.finish(in)}
	if node.Select != nil || in.records > 1 {
		ok.Info = fmt.Sprintf("Records: %d  Duplicates: %d  Warnings: %d", in.records, in.duplicates, x.session.WarningCount())
	}
	return ok, nil
}

// warnOfSyntax makes the warnings about the client's statement, and not about those that the shards were sent.
func (in *inserter) warnOfSyntax() {
	if in.inner || !in.query.Binary && in.Select == nil {
		return
	}
	in.session.ForgetDeprecations("")
	// A prepared statement has had its warnings.
	for i := 0; i < in.ValuesCalls && !in.query.Binary; i++ {
		in.session.Warn(mysql.ER_WARN_DEPRECATED_SYNTAX, "'VALUES function' is deprecated and will be removed in a future release")
	}
}

func (in *inserter) insertValues() error {
	var rows []newRow
	var cells [][]byte
	for values := range lexer.ValueRows(in.text(in.Rows), in.session.Mode) {
		if len(values) != len(in.Columns) && (len(values) > 0 || !in.AllColumns) {
			return mysql.NewDefaultError(mysql.ER_WRONG_VALUE_COUNT_ON_ROW, len(rows)+1)
		}
		if cap(cells)-len(cells) < len(in.columns) {
			cells = make([][]byte, 0, len(in.columns)*(len(rows)+1))
		}
		first := len(cells)
		cells = padded(append(cells, values...), first+len(in.columns))
		rows = append(rows, newRow{cells: cells[first:]})
	}
	if len(in.duties.Lookups) > 0 || in.mayBeCareful() || len(rows) > 1 && in.ids.uncertain(in) {
		return in.atomically(func() error { return in.writeBatch(rows) })
	}
	return in.writeBatch(rows)
}

var defaultCell = []byte("DEFAULT")

func padded(cells [][]byte, length int) [][]byte {
	for len(cells) < length {
		cells = append(cells, defaultCell)
	}
	return cells
}

// insertSelected reads all the rows before it writes any, since they may come from the table itself.
func (in *inserter) insertSelected() error {
	rows, err := in.spooled(in.Select)
	if err != nil {
		return err
	}
	if err := in.ids.reserve(in, rows.rows); err != nil {
		return err
	}
	for {
		row, err := rows.next()
		if row == nil {
			return cmp.Or(err, in.flush())
		}
		if err := in.add(literals(rows.header, row)); err != nil {
			return err
		}
	}
}

// literals turns a raw row into SQL.
func literals(header []wire.Column, row wire.Row) [][]byte {
	cells, text := make([][]byte, len(row)), make([]byte, 0, rowSize(row))
	for i, cell := range row {
		start := len(text)
		text = appendLiteral(text, &header[i], cell)
		cells[i] = text[start:len(text):len(text)]
	}
	return cells
}

// add gathers a row, and writes the batch once each shard has its share.
func (in *inserter) add(cells [][]byte) error {
	in.pending = append(in.pending, newRow{cells: padded(cells, len(in.columns))})
	in.pendingBytes += rowSize(cells)
	if len(in.pending) < in.config.BatchRows*len(in.Table.Shards()) && in.pendingBytes < batchBytes {
		return nil
	}
	return in.flush()
}

func (in *inserter) flush() error {
	rows := in.pending
	if in.pending, in.pendingBytes = in.pending[:0], 0; len(rows) == 0 {
		return nil
	}
	return in.writeBatch(rows)
}

func (in *inserter) writeBatch(rows []newRow) error {
	if err := in.makeLiteral(rows); err != nil {
		return err
	}
	if err := in.makeStored(rows, searchedColumns(in.Table, &in.duties)); err != nil {
		return err
	}
	careful := in.isCareful(rows)
	if careful {
		if err := in.makeStored(rows, uniqueColumns(in.Table)); err != nil {
			return err
		}
	}
	for ; len(rows) > 0 && (careful || len(rows) > 1 && in.ids.uncertain(in)); rows = rows[1:] {
		if err := in.writeOne(rows[:1], careful); err != nil {
			return err
		}
	}
	if len(rows) == 0 {
		return nil
	}
	if err := in.complete(rows); err != nil {
		return err
	}
	return in.store(rows)
}

// complete gives rows their ids and then their shards, since the id may be the key.
func (in *inserter) complete(rows []newRow) error {
	if err := in.ids.assign(in, rows); err != nil {
		return err
	}
	return in.locate(rows)
}

// store writes rows whose conflicts, if any, each shard can handle by itself.
func (in *inserter) store(rows []newRow) error {
	if len(in.duties.Lookups)+len(in.duties.Unique) == 0 {
		_, err := in.send(rows)
		return err
	}
	return in.atomically(func() error {
		if _, err := in.send(rows); err != nil {
			return err
		}
		return in.settleNew(rows)
	})
}

// send writes rows to their shards, and counts the outcome.
func (in *inserter) send(rows []newRow) (affected uint64, err error) {
	shards := in.Table.Keyspace.Shards
	statements, counts := make([][]byte, len(shards)), make([]uint64, len(shards))
	room := len(in.head) + len(in.tail) + min(rowSize(rows[0].cells)*(len(rows)/len(shards)+1), batchBytes)
	for _, row := range rows {
		shard := row.shard
		sql := append(statements[shard.Index], ',')
		if counts[shard.Index]++; counts[shard.Index] == 1 {
			sql = append(make([]byte, 0, room), in.head...)
		}
		statements[shard.Index] = appendTuple(sql, row.cells)
	}
	var writes []shardWrite
	for i, shard := range shards {
		if in.everywhere() && i > 0 {
			writes = append(writes, writeOf(shard, writes[0].request.SQL))
		} else if counts[i] > 0 {
			writes = append(writes, writeOf(shard, append(statements[i], in.tail...)))
		}
	}
	if err := in.writeTable(in.Table, writes, in.ids.asksShard(in, rows)); err != nil {
		return 0, err
	}
	for _, w := range writes {
		if count := counts[w.shard.Index]; count > 0 {
			affected += w.ok.AffectedRows
			in.duplicates += in.duplicatesIn(w.ok, count)
			in.ids.note(in, rows, w.ok)
		}
	}
	in.records, in.affected = in.records+uint64(len(rows)), in.affected+affected
	return affected, nil
}

func appendTuple(sql []byte, cells [][]byte) []byte {
	separator := byte('(')
	for _, cell := range cells {
		sql, separator = append(append(sql, separator), cell...), ','
	}
	return append(sql, ')')
}

// duplicatesIn works out what MySQL only reports for an INSERT of several rows.
func (in *inserter) duplicatesIn(ok wire.OK, rows uint64) uint64 {
	switch {
	case ok.Info != "":
		return infoNumbers(ok.Info)[1]
	case in.Conflict == plan.Ignore:
		return rows - ok.AffectedRows
	}
	return ok.AffectedRows - min(rows, ok.AffectedRows)
}
