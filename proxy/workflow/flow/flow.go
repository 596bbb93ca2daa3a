// Package flow knows how the rows of a source table become those of a target table: which shard
// each belongs on, and the SQL that adds it, takes it away, and compares the result.
package flow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/proxy/workflow/binlog"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Flow leads from one table to another. Its rows have a cell for each column of the source.
type Flow struct {
	// Source and Target have their schemas.
	Source, Target *vschema.Table
	// query is nil for a full copy.
	query *Query
	// sourceKey and shipped hold places in a row: the key, and the cells that the target needs.
	sourceKey, shipped []int
	targetKey          []string
	// shardBy is the place of the cell that picks the target's shard.
	shardBy int
}

// New checks that the target can follow the source. The query is nil for a full copy.
func New(source, target *vschema.Table, query *Query) (*Flow, error) {
	f := &Flow{Source: source, Target: target, query: query}
	sourceKey, err := UsableKey(source)
	if err != nil {
		return nil, err
	}
	if f.targetKey, err = UsableKey(target); err != nil {
		return nil, err
	}
	for i, column := range source.Schema.Columns {
		if query == nil && !column.Generated || query != nil && slices.Contains(query.reads, column) {
			f.shipped = append(f.shipped, i)
		}
	}
	f.sourceKey = f.places(sourceKey)
	if query == nil {
		err = SameColumns(source, target)
	} else {
		err = query.fits(target)
	}
	if err != nil {
		return nil, err
	}
	return f, f.findShardingColumn()
}

// UsableKey returns the columns that tell a table's rows apart.
func UsableKey(table *vschema.Table) (columns []string, err error) {
	for _, key := range table.Schema.Keys {
		unfit := func(name string) bool {
			column := table.Schema.Column(name)
			return column == nil || column.Nullable || column.Generated
		}
		if key.Unique && !slices.ContainsFunc(key.Columns, unfit) && (columns == nil || key.Primary) {
			columns = key.Columns
		}
	}
	if columns == nil {
		return nil, fmt.Errorf("table %s has no usable key; add a primary key, or a unique key over NOT NULL columns that are not generated", table)
	}
	return columns, nil
}

func (f *Flow) places(names []string) (places []int) {
	for _, name := range names {
		places = append(places, slices.Index(f.Source.Schema.Columns, f.Source.Schema.Column(name)))
	}
	return places
}

// SameColumns fails unless two tables can hold the same rows.
func SameColumns(source, target *vschema.Table) error {
	if a, b := columnList(source.Schema.Columns), columnList(target.Schema.Columns); !strings.EqualFold(a, b) {
		return fmt.Errorf("the columns differ: %s has (%s) and %s has (%s)", source, a, target, b)
	}
	return nil
}

func columnList(columns []*vschema.Column) string {
	return join(columns, ", ", func(c *vschema.Column) string {
		if c.Generated {
			return define(c) + " GENERATED"
		}
		return define(c)
	})
}

// define spells a column for CREATE TABLE.
func define(column *vschema.Column) string {
	text := lexer.QuoteName(column.Name) + " " + column.Type
	if column.Collation != "" {
		text += " COLLATE " + column.Collation
	}
	if column.Nullable {
		return text + " NULL"
	}
	return text + " NOT NULL"
}

func (f *Flow) findShardingColumn() error {
	if len(f.Target.Vindexes) == 0 {
		return nil
	}
	cv := f.Target.Vindexes[0]
	if misfits := f.Target.Misfits(); misfits != nil {
		return errors.New(misfits[0])
	}
	if cv.Vindex.Lookup != nil {
		return fmt.Errorf("%s is placed by the lookup %s, which a workflow cannot follow; place it by a function of a column", f.Target, cv.Vindex.Name)
	}
	from := f.Source.Schema.Column(cv.Columns[0])
	if f.query != nil {
		from = f.query.item(cv.Columns[0]).column
	}
	if from == nil || from.Type != cv.Column.Type || from.Collation != cv.Column.Collation {
		return fmt.Errorf("the sharding column %s of %s must be a plain column of %s, with the same type", cv.Columns[0], f.Target, f.Source)
	}
	f.shardBy = slices.Index(f.Source.Schema.Columns, from)
	return nil
}

// ShardsFor returns the target's shards that a row belongs on.
func (f *Flow) ShardsFor(row wire.Row) ([]*vschema.Shard, error) {
	if len(f.Target.Vindexes) == 0 {
		return f.Target.Shards(), nil
	}
	cv := f.Target.Vindexes[0]
	value := cv.Column.Value(row[f.shardBy])
	if value.Charset = cv.Column.Charset; value.Kind != vschema.Null && binlog.IsNumbered(cv.Column) {
		value.Kind = vschema.Int
	}
	id, err := cv.Place(nil, value)
	if err != nil {
		return nil, fmt.Errorf("place a row in %s: %w", f.Target, err)
	}
	at := f.Target.Keyspace.ShardFor(id).Index
	return f.Target.Keyspace.Shards[at : at+1], nil
}

// Identity is equal for two states of the same row of one source shard.
func (f *Flow) Identity(row wire.Row) string {
	var key []byte
	for _, at := range f.sourceKey {
		key = fmt.Appendf(key, "%d:%s", len(row[at]), row[at])
	}
	return string(key)
}

// Scan is the query that reads a source shard's rows, in key order.
func (f *Flow) Scan() string {
	columns := f.Source.Schema.Columns
	cells := slices.Repeat([]string{"NULL"}, len(columns))
	for _, at := range f.shipped {
		cells[at] = binlog.Selector("s", columns[at])
	}
	order := join(f.sourceKey, ", ", func(at int) string { return "s." + lexer.QuoteName(columns[at].Name) })
	return fmt.Sprintf("SELECT %s FROM %s AS s ORDER BY %s", strings.Join(cells, ", "), lexer.QuoteName(f.Source.Name), order)
}

func join[T any](items []T, separator string, spell func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	return strings.Join(texts, separator)
}
