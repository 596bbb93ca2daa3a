package engine

import (
	"slices"
	"strconv"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	// keyBatch is the most keys in one query. Far beyond it MySQL gives up on indexes.
	keyBatch = 10_000
	// A run of integers is sent as a range if it has at least this many, and they fill half of it.
	shortestRange = 8
)

// keySet collects the values of one column, to filter another route by.
type keySet struct {
	column wire.Column
	// Integers are kept as numbers, all else as cells.
	integers []int64
	cells    [][]byte
	seen     map[string]bool
}

func newKeySet(column wire.Column) *keySet { return &keySet{column: column} }

func (k *keySet) add(cell []byte) {
	if cell == nil {
		return
	}
	if isInteger(&k.column) {
		if n, err := strconv.ParseInt(string(cell), 10, 64); err == nil {
			k.integers = append(k.integers, n)
			return
		}
	}
	if k.seen == nil {
		k.seen = map[string]bool{}
	}
	if !k.seen[string(cell)] {
		k.seen[string(cell)], k.cells = true, append(k.cells, slices.Clone(cell))
	}
}

func (k *keySet) size() int {
	slices.Sort(k.integers)
	k.integers = slices.Compact(k.integers)
	return len(k.integers) + len(k.cells)
}

// batches cuts the set so that no row matches two batches. It returns nil if it cannot:
// two texts that differ may yet be equal under their collation.
func (k *keySet) batches() []*keySet {
	if k.size() <= keyBatch {
		return []*keySet{k}
	}
	if isText(&k.column) {
		return k.textBatches()
	}
	var batches []*keySet
	for integers := range slices.Chunk(k.integers, keyBatch) {
		batches = append(batches, &keySet{column: k.column, integers: integers})
	}
	for cells := range slices.Chunk(k.cells, keyBatch) {
		batches = append(batches, &keySet{column: k.column, cells: cells})
	}
	return batches
}

// textBatches deals the keys out by a hash of their weights, which equal texts share.
func (k *keySet) textBatches() []*keySet {
	hash := collationHash(k.column.Collation)
	if hash == nil {
		return nil
	}
	batches := make([]*keySet, len(k.cells)/keyBatch+1)
	for i := range batches {
		batches[i] = newKeySet(k.column)
	}
	for _, cell := range k.cells {
		batch := batches[hash(cell)%uint64(len(batches))]
		batch.cells = append(batch.cells, cell)
	}
	return batches
}

// dense reports whether a range lets through few rows besides those of the keys. MySQL reads one much faster than a list.
func (k *keySet) dense() bool {
	count := len(k.integers)
	return len(k.cells) == 0 && count >= shortestRange && uint64(k.integers[count-1]-k.integers[0]) < 2*uint64(count)
}

// term returns the SQL that lets the keys' rows through.
func (k *keySet) term(column string, asRange bool) []byte {
	switch {
	case len(k.integers)+len(k.cells) == 0:
		return []byte("false")
	case asRange:
		term := strconv.AppendInt([]byte(column+" between "), k.integers[0], 10)
		return strconv.AppendInt(append(term, " and "...), k.integers[len(k.integers)-1], 10)
	}
	return append(k.appendList([]byte(column+" in (")), ')')
}

func (k *keySet) appendList(list []byte) []byte {
	for _, n := range k.integers {
		list = append(strconv.AppendInt(list, n, 10), ',')
	}
	for _, cell := range k.cells {
		list = append(appendLiteral(list, &k.column, cell), ',')
	}
	return list[:len(list)-1]
}

// byShard gives each shard its own keys. It returns nil if some key cannot be located.
func (x *execution) byShard(k *keySet, route *plan.Route) []*keySet {
	parts := make([]*keySet, len(route.Keyspace.Shards))
	partFor := func(value vschema.Value) *keySet {
		id, ok := x.bindings.Locate(route.Vindex, value)
		if !ok {
			return nil
		}
		part := &parts[route.Keyspace.ShardFor(id).Index]
		if *part == nil {
			*part = newKeySet(k.column)
		}
		return *part
	}
	for _, n := range k.integers {
		part := partFor(vschema.Value{Kind: vschema.Int, Bytes: strconv.AppendInt(x.number[:0], n, 10)})
		if part == nil {
			return nil
		}
		part.integers = append(part.integers, n)
	}
	for _, cell := range k.cells {
		part := partFor(valueOfCell(&k.column, cell))
		if part == nil {
			return nil
		}
		part.cells = append(part.cells, cell)
	}
	return parts
}

// fetchByKeys runs a route with one set of keys for each of its filters. The first set goes in batches.
func (x *execution) fetchByKeys(route *plan.Route, keys []*keySet, out wire.Sink) error {
	fills := make([][]byte, len(keys))
	for i, set := range keys {
		if fills[i] = []byte("true"); i > 0 && set.size() <= keyBatch {
			fills[i] = set.term(route.Filters[i].Column, set.dense())
		}
	}
	var batches []*keySet
	if len(keys) > 0 {
		batches = keys[0].batches()
	}
	if batches == nil {
		batches = []*keySet{nil} // one query that the first set does not filter
	}
	for _, batch := range batches {
		calls, err := x.callsWithKeys(route, batch, fills)
		if err != nil {
			return err
		}
		if err := x.fetch(route, calls, out); err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) fetch(route *plan.Route, calls []call, out wire.Sink) error {
	open := len(x.streams)
	rows, err := x.openCalls(route, calls)
	if err != nil {
		return err
	}
	if err := out.Columns(rows.columns()); err != nil {
		return err
	}
	if _, err = drain(rows, out); err == nil {
		x.streams = x.streams[:open] // all have been read and released
	}
	return err
}

func (x *execution) callsWithKeys(route *plan.Route, keys *keySet, fills [][]byte) ([]call, error) {
	calls, err := x.callsFor(route)
	if err != nil {
		return nil, err
	}
	calls = slices.Clone(calls)
	var parts []*keySet
	switch {
	case keys == nil:
	case keys.size() == 0:
		calls = calls[:1] // for its header
	case route.ByKeys && route.Vindex.Vindex.Lookup != nil:
		shards, err := x.lookUp(route.Keyspace, route.Vindex, keys.appendList(nil))
		if err != nil {
			return nil, err
		}
		calls = slices.DeleteFunc(calls, func(c call) bool { return !slices.Contains(shards, c.shard) })
	case route.ByKeys:
		parts = x.byShard(keys, route)
		calls = slices.DeleteFunc(calls, func(c call) bool { return parts != nil && parts[c.shard.Index] == nil })
	}
	if keys != nil && parts == nil {
		fills = append([][]byte{keys.term(route.Filters[0].Column, keys.dense())}, fills[1:]...)
	}
	for i := range calls {
		if calls[i].fills = fills; parts != nil {
			calls[i].fills = append([][]byte{parts[calls[i].shard.Index].term(route.Filters[0].Column, keys.dense())}, fills[1:]...)
		}
	}
	return calls, nil
}
