package engine

import (
	"fmt"
	"slices"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// locate gives each row its shard.
func (in *inserter) locate(rows []newRow) error {
	var unsure []*newRow
	for i := range rows {
		if err := in.locateOne(&rows[i]); err != nil && in.duties.Key.Vindex.Lookup != nil {
			return err
		} else if err != nil {
			unsure = append(unsure, &rows[i])
		}
	}
	if len(unsure) == 0 {
		return nil
	}
	if err := in.rawly(func() error { return in.convertKeys(unsure) }); err != nil {
		return err
	}
	for _, row := range unsure {
		if err := in.locateOne(row); err != nil {
			return err
		}
	}
	return nil
}

func (in *inserter) locateOne(row *newRow) error {
	if in.duties.Key == nil {
		row.shard = in.Table.Shards()[0]
		return nil
	}
	id, err := in.place(in.Table, *in.keyOf(row))
	if err == nil {
		row.shard = in.Table.Keyspace.ShardFor(id)
	}
	return err
}

func (in *inserter) keyOf(row *newRow) *[]byte {
	return &row.cells[slices.Index(in.columns, in.duties.Key.Column)]
}

// convertKeys replaces keys such as '7 dwarfs' by what MySQL makes of them in a column of
// the same type. The errors and warnings that this gives are the statement's.
func (in *inserter) convertKeys(rows []*newRow) error {
	const table = vschema.InternalPrefix + "keys"
	key := in.duties.Key.Column
	name, verb := lexer.QuoteName(key.Name), "insert"
	if in.Conflict == plan.Ignore {
		verb = "insert ignore"
	}
	insert := fmt.Appendf(nil, "%s into %s (%s) values ", verb, table, name)
	for _, row := range rows {
		insert = fmt.Appendf(insert, "(%s),", *in.keyOf(row))
	}

	conn, err := in.finisher(in.Table.Keyspace)
	if err != nil {
		return err
	}
	defer in.release(conn)
	in.adjust(conn)
	conn.Defer(fmt.Sprintf("create temporary table %s (%s serial, %s)", table, table, columnDefinition(key.Name, key, key.Nullable)))
	defer conn.Defer("drop temporary table " + table)
	if _, err := conn.Exec(string(insert[:len(insert)-1])); err != nil {
		return err
	}
	in.session.CollectWarnings(conn)
	stored, err := conn.Query(fmt.Sprintf("select %s from %s order by %[2]s limit %d", name, table, len(rows)))
	if err != nil {
		return err
	}
	for i, row := range rows {
		*in.keyOf(row) = appendLiteral(nil, &stored.Header[0], stored.Rows[i][0])
	}
	return nil
}

// place returns the keyspace id of a row whose sharding key is the given literal. It is valid until the next call.
func (x *execution) place(table *vschema.Table, literal []byte) ([]byte, error) {
	key := table.Vindexes[0]
	value, ok := x.valueOf(literal)
	if !ok {
		return nil, notSupported("%.40s as a value of the sharding key %s", literal, key.Columns[0])
	}
	if key.Vindex.Lookup != nil {
		return x.lookUpPlace(key, literal)
	}
	return key.Place(x.number[:0], value)
}
