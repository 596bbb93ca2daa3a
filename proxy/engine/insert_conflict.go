package engine

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// IGNORE, REPLACE and ON DUPLICATE KEY UPDATE act on the rows that a new one
// conflicts with. Where those may lie on another shard, or the proxy has duties
// for them, the INSERT is careful: it finds and locks them first, row by row.

func (in *inserter) assignsWatched() bool {
	return slices.ContainsFunc(in.duties.Watched(in.Table), func(c *vschema.Column) bool { return slices.Contains(in.Assigned, c) })
}

func (in *inserter) mayBeCareful() bool {
	return in.Conflict != plan.Fail && (len(in.duties.Lookups)+len(in.duties.Unique) > 0 || in.assignsWatched())
}

func (in *inserter) isCareful(rows []newRow) bool {
	return in.mayBeCareful() && (len(in.duties.Lookups) > 0 || in.assignsWatched() || in.hasExplicitUnique(rows))
}

// hasExplicitUnique reports whether a row brings its own value for an id that must be unique across shards.
func (in *inserter) hasExplicitUnique(rows []newRow) bool {
	return len(in.duties.Unique) > 0 && in.duties.Generated != nil && slices.ContainsFunc(rows, func(row newRow) bool {
		_, asks, _ := in.ids.given(in, row)
		return !asks && row.id == 0
	})
}

func uniqueColumns(table *vschema.Table) []*vschema.Column {
	return slices.DeleteFunc(slices.Clone(table.Schema.Columns), func(c *vschema.Column) bool {
		return !slices.ContainsFunc(table.Schema.Keys, func(k vschema.Key) bool { return k.Unique && slices.Contains(k.Columns, c.Name) })
	})
}

func (in *inserter) image(row newRow) storedRow {
	image := storedRow{shard: row.shard, values: map[*vschema.Column][]byte{}}
	for _, i := range in.needed {
		image.values[in.columns[i]] = row.cells[i]
	}
	return image
}

// settleNew does the proxy's duties for rows that have just been inserted.
func (in *inserter) settleNew(rows []newRow) error {
	contested, err := in.ids.contested(in, rows)
	if err != nil || !contested && len(in.duties.Lookups) == 0 {
		return err
	}
	images := make([]storedRow, len(rows))
	for i, row := range rows {
		images[i] = in.image(row)
	}
	if contested {
		if err := in.checkUnique(in.Table, images); err != nil {
			return err
		}
	}
	return in.keepLookups(in.Table, nil, images)
}

func (in *inserter) writeOne(one []newRow, careful bool) error {
	if err := in.complete(one); err != nil {
		return err
	}
	first := in.ids.first
	var err error
	if careful {
		if err = in.writeCarefully(one); errors.Is(err, errLateRival) {
			err = in.writeCarefully(one) // The rival is locked by now.
		}
	} else {
		err = in.store(one)
	}
	if first == 0 && in.ids.first == 0 {
		in.ids.giveBack(one[0])
	}
	return err
}

func (in *inserter) writeCarefully(one []newRow) error {
	image := in.image(one[0])
	local, foreign, err := in.rivals(image)
	if err != nil {
		return err
	}
	switch {
	case in.Conflict == plan.Replace:
		return in.replace(one, local, foreign)
	case len(local)+len(foreign) == 0:
		return in.writeUnrivalled(one)
	case in.Conflict == plan.Ignore && len(local) == 0:
		in.records, in.duplicates = in.records+1, in.duplicates+1
		in.session.Warn(mysql.ER_DUP_ENTRY, in.duplicateOf(image, foreign[0]).Message)
		return nil
	case in.Conflict == plan.Ignore:
		_, err := in.send(one)
		return err
	case len(local) == 0:
		local = foreign[:1] // the row is sent to meet its rival there
	}
	return in.upsert(one, local)
}

var errLateRival = errors.New("ON DUPLICATE KEY UPDATE met a row that the proxy could not find beforehand")

// writeUnrivalled backs out of an update: under READ COMMITTED, no lock keeps a rival from arriving after the search.
func (in *inserter) writeUnrivalled(one []newRow) error {
	return in.session.Txn.Tentatively(func() error {
		before := in.insertCounts
		switch affected, err := in.send(one); {
		case err != nil || affected == 0:
			return err
		case affected > 1:
			in.insertCounts = before
			return errLateRival
		}
		return in.settleNew(one)
	})
}

func (in *inserter) duplicateOf(image, rival storedRow) *mysql.MyError {
	for _, key := range in.duties.Unique {
		if bytes.EqualFold(in.plainText(image, key.Columns), in.plainText(rival, key.Columns)) {
			return duplicateEntry(in.Table, key.Name, in.plainText(image, key.Columns))
		}
	}
	return duplicateEntry(in.Table, in.duties.Unique[0].Name, in.plainText(image, in.duties.Unique[0].Columns))
}

// rivals locks the rows that share a unique key with a new one, on its own shard and on the others.
func (in *inserter) rivals(image storedRow) (local, foreign []storedRow, err error) {
	var anywhere, here [][]byte
	for _, key := range in.duties.Unique {
		anywhere = append(anywhere, matching(key.Columns, image))
	}
	for _, key := range in.Table.Schema.Keys {
		if key.Unique && key.Partial || plan.IdentityOf(in.Table) == nil {
			return nil, nil, notSupported("IGNORE, REPLACE or ON DUPLICATE KEY UPDATE on %s, "+
				"which needs a primary key and unique keys on whole columns for that", in.Table)
		}
		if key.Unique {
			here = append(here, matching(plan.ColumnsOf(in.Table, key.Columns), image))
		}
	}
	conditions := map[*vschema.Shard][]byte{image.shard: bytes.Join(slices.Concat(anywhere, here), []byte(" or "))}
	for _, shard := range in.Table.Shards() {
		if shard != image.shard && len(anywhere) > 0 {
			conditions[shard] = bytes.Join(anywhere, []byte(" or "))
		}
	}
	found, err := in.lockRows(in.Table, conditions)
	for _, row := range found {
		if row.shard == image.shard {
			local = append(local, row)
		} else {
			foreign = append(foreign, row)
		}
	}
	return local, foreign, err
}

func (in *inserter) replace(one []newRow, local, foreign []storedRow) error {
	if err := in.deleteRows(in.Table, foreign, ""); err != nil {
		return err
	}
	in.affected, in.duplicates = in.affected+uint64(len(foreign)), in.duplicates+uint64(len(foreign))
	if _, err := in.send(one); err != nil {
		return err
	}
	if err := in.keepLookups(in.Table, slices.Concat(local, foreign), nil); err != nil {
		return err
	}
	return in.settleNew(one)
}

// upsert updates one of the rivals, all on one shard, and then looks at what became of them.
func (in *inserter) upsert(one []newRow, rivals []storedRow) error {
	shard, candidates := rivals[0].shard, rivals
	if slices.ContainsFunc(plan.IdentityOf(in.Table), func(c *vschema.Column) bool {
		return slices.Contains(in.Assigned, c) || slices.Contains(in.Copied, c)
	}) {
		defer func(tail []byte) { in.tail = tail }(in.tail)
		defer in.session.ForgetDeprecations(notingWarning)
		var updated storedRow
		in.tail, updated = notingIdentity(in.tail, in.Table, shard)
		candidates = append(slices.Clone(rivals), updated)
	}
	one[0].shard = shard
	if affected, err := in.send(one); err != nil || affected < 2 {
		return err
	}
	return in.settle(in.Table, rivals, candidates)
}
