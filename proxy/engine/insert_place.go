package engine

import (
	"slices"

	"github.com/switchyard-sql/switchyard/vschema"
)

// locate gives each row its shard. A key that the vindex cannot be sure of is converted by MySQL first.
func (in *inserter) locate(rows []newRow) error {
	var unsure []*newRow
	var keys []*[]byte
	for i := range rows {
		if err := in.locateOne(&rows[i]); err != nil && in.duties.Key.Vindex.Lookup != nil {
			return err
		} else if err != nil {
			unsure, keys = append(unsure, &rows[i]), append(keys, in.keyOf(&rows[i]))
		}
	}
	if len(unsure) == 0 {
		return nil
	}
	if err := in.convert(in.duties.Key.Column, keys); err != nil {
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
