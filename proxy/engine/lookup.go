package engine

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// A lookup table is read and written by statements of our own, which are routed
// like any others and join the client's transaction.

func lookupTable(lookup *vschema.Lookup) string {
	return lexer.QuoteName(lookup.Table.Keyspace.Name) + "." + lexer.QuoteName(lookup.Table.Name)
}

// keyspaceIDs returns what a lookup has for a list of literals.
func (x *execution) keyspaceIDs(lookup *vschema.Lookup, values []byte) ([][]byte, error) {
	sql := fmt.Sprintf("select %s from %s where %s in (%s)", lexer.QuoteName(lookup.To), lookupTable(lookup), lexer.QuoteName(lookup.From[0]), values)
	// A write must see the latest entries, not those of its transaction's snapshot.
	if x.plan.Locks || len(x.plan.Writes) > 0 {
		sql += " for update"
	}
	found, _, err := x.runInner(sql)
	if err != nil {
		return nil, err
	}
	ids := make([][]byte, len(found.Rows))
	for i, row := range found.Rows {
		ids[i] = row[0]
	}
	return ids, nil
}

// lookUp returns the shards that hold the rows with the listed values, or any one if there are none.
func (x *execution) lookUp(keyspace *vschema.Keyspace, vindex *vschema.ColumnVindex, values []byte) ([]*vschema.Shard, error) {
	if err := x.setStreamsAside(); err != nil {
		return nil, err
	}
	ids, err := x.keyspaceIDs(vindex.Vindex.Lookup, values)
	holds := map[*vschema.Shard]bool{keyspace.Shards[0]: len(ids) == 0}
	for _, id := range ids {
		holds[keyspace.ShardFor(id)] = true
	}
	return slices.DeleteFunc(slices.Clone(keyspace.Shards), func(shard *vschema.Shard) bool { return !holds[shard] }), err
}

// setStreamsAside frees a transaction's connections for an inner statement.
func (x *execution) setStreamsAside() error {
	for _, s := range x.streams {
		if s.conn != nil && (x.atomic || x.session.Txn.InTransaction() || x.session.Txn.Pinned()) {
			if err := s.setAside(); err != nil {
				return err
			}
		}
	}
	return nil
}

// lookUpPlace places a row of a table whose first vindex is another table's lookup.
func (x *execution) lookUpPlace(vindex *vschema.ColumnVindex, literal []byte) ([]byte, error) {
	ids, err := x.keyspaceIDs(vindex.Vindex.Lookup, literal)
	if err != nil {
		return nil, err
	}
	if len(ids) != 1 {
		return nil, mysql.NewError(mysql.ER_NO_REFERENCED_ROW_2, fmt.Sprintf(
			"Cannot place the row: lookup vindex %s has no entry for %s = %.40s", vindex.Vindex.Name, vindex.Columns[0], literal))
	}
	return ids[0], nil
}

// lookupEntry is a row of a lookup table, with the row that it stands for.
type lookupEntry struct {
	owner storedRow
	// cells are the literals of the From columns and then of the keyspace id.
	cells [][]byte
}

// lookupKeeper keeps one lookup in step with its owner.
type lookupKeeper struct {
	*execution
	table   *vschema.Table
	vindex  *vschema.ColumnVindex
	columns []*vschema.Column
	// names are the lookup table's quoted columns, in the order of an entry's cells.
	names []string
}

// keepLookups replaces the entries of the rows as they were by those of the rows as they are.
func (x *execution) keepLookups(table *vschema.Table, before, after []storedRow) error {
	for _, vindex := range plan.DutiesOf(table).Lookups {
		k := lookupKeeper{execution: x, table: table, vindex: vindex, columns: plan.ColumnsOf(table, vindex.Columns)}
		for _, name := range append(slices.Clone(vindex.Vindex.Lookup.From), vindex.Vindex.Lookup.To) {
			k.names = append(k.names, lexer.QuoteName(name))
		}
		decisive := append(slices.Clone(k.columns), table.Vindexes[0].Column)
		if err := k.remove(changedIn(after, before, decisive...)); err != nil {
			return err
		}
		if err := k.add(changedIn(before, after, decisive...)); err != nil {
			return err
		}
	}
	return nil
}

// entries leaves out the rows with NULL in a column, which no equality finds.
func (k lookupKeeper) entries(rows []storedRow) ([]lookupEntry, error) {
	var entries []lookupEntry
	for _, row := range rows {
		cells := row.cells(k.columns)
		if slices.ContainsFunc(cells, func(cell []byte) bool { return bytes.EqualFold(cell, []byte("null")) }) {
			continue
		}
		id, err := k.place(k.table, row.values[k.table.Vindexes[0].Column])
		if err != nil {
			return nil, err
		}
		entries = append(entries, lookupEntry{row, append(cells, fmt.Appendf(nil, "x'%x'", id))})
	}
	return entries, nil
}

// where is the condition for the given entries. Its first term lets a sharded lookup table route.
func (k lookupKeeper) where(entries []lookupEntry, cells int) string {
	var firsts, tuples [][]byte
	for _, entry := range entries {
		firsts, tuples = append(firsts, entry.cells[0]), append(tuples, appendTuple(nil, entry.cells[:cells]))
	}
	return fmt.Sprintf("%s in %s and (%s) in %s", k.names[0], appendTuple(nil, firsts), strings.Join(k.names[:cells], ", "), appendTuple(nil, tuples))
}

func (k lookupKeeper) remove(rows []storedRow) error {
	entries, err := k.entries(rows)
	if err != nil || len(entries) == 0 {
		return err
	}
	lookup := k.vindex.Vindex.Lookup
	if _, _, err := k.runInner(fmt.Sprintf("delete from %s where %s", lookupTable(lookup), k.where(entries, len(k.names)))); err != nil || k.vindex.Vindex.Unique {
		return err
	}
	// Other rows may have shared those entries.
	conditions := map[*vschema.Shard][]byte{}
	decisive := append(slices.Clone(k.columns), k.table.Vindexes[0].Column)
	for _, row := range rows {
		conditions[row.shard] = matching(k.columns, rows...)
	}
	sharing, err := k.readStored(k.table, decisive, "lock in share mode", conditions)
	if err != nil {
		return err
	}
	return k.add(sharing)
}

func (k lookupKeeper) add(rows []storedRow) error {
	entries, err := k.entries(rows)
	if err != nil || len(entries) == 0 {
		return err
	}
	added, err := k.insert("insert ignore", entries)
	if err != nil || !k.vindex.Vindex.Unique || added == uint64(len(entries)) {
		return err
	}
	for _, entry := range entries {
		if err := k.claim(entry); err != nil {
			return err
		}
	}
	return nil
}

func (k lookupKeeper) insert(verb string, entries []lookupEntry) (added uint64, err error) {
	var rows [][]byte
	for _, entry := range entries {
		rows = append(rows, appendTuple(nil, entry.cells))
	}
	_, ok, err := k.runInner(fmt.Sprintf("%s into %s (%s) values %s",
		verb, lookupTable(k.vindex.Vindex.Lookup), strings.Join(k.names, ", "), bytes.Join(rows, []byte(","))))
	return ok.AffectedRows, err
}

// claim settles a unique value that the lookup may have had already: it is a
// duplicate if another row holds it, and else the entry has outlived its row.
func (k lookupKeeper) claim(entry lookupEntry) error {
	shards, err := k.lookUp(k.table.Keyspace, k.vindex, entry.cells[0])
	if err != nil {
		return err
	}
	conditions := map[*vschema.Shard][]byte{}
	for _, shard := range append(shards, entry.owner.shard) {
		conditions[shard] = matching(k.columns, entry.owner)
	}
	holders, err := k.readStored(k.table, k.columns, "lock in share mode", conditions)
	if err != nil {
		return err
	}
	if len(holders) > 1 {
		duties := plan.DutiesOf(k.table)
		key := slices.IndexFunc(duties.Unique, func(key plan.UniqueKey) bool { return slices.Equal(key.Columns, k.columns) })
		return duplicateEntry(k.table, duties.Unique[key].Name, k.plainText(entry.owner, k.columns))
	}
	_, err = k.insert("replace", []lookupEntry{entry})
	return err
}
