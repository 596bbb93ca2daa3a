package ddl

import (
	"bytes"
	"context"
	"slices"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// maintain runs ANALYZE, OPTIMIZE, CHECK or REPAIR TABLE. What all shards say alike is shown once.
func (r *request) maintain(ctx context.Context, verb string, out wire.Sink) error {
	if r.cursor.Peek().IsAny("no_write_to_binlog", "local") {
		verb += " " + r.keyword()
	}
	if !r.tableKeyword() {
		return r.cursor.SyntaxError()
	}
	names, err := readNames(r.cursor)
	if err != nil {
		return err
	}
	var tables []*vschema.Table
	for _, name := range names {
		table, err := r.existing(name)
		if err != nil {
			return err
		}
		tables = append(tables, table)
	}

	var merged wire.Table
	for _, table := range tables {
		options, err := r.localize(r.cursor.Rest(), table.Keyspace)
		if err != nil {
			return err
		}
		r.touched[table.Keyspace.Name] = true // for the new row estimates
		for _, answer := range r.send(ctx, r.tableShards(table), everywhere(verb+" TABLE "+quoted(table)+" "+options)) {
			if answer.err != nil {
				return answer.err
			}
			mergeMessages(&merged, answer)
		}
	}
	return merged.CopyTo(out)
}

func mergeMessages(merged *wire.Table, answer outcome) {
	merged.Header = answer.rows.Header
	physical, logical := []byte(answer.shard.Database+"."), []byte(answer.shard.Keyspace+".")
	for _, row := range answer.rows.Rows {
		for i, cell := range row {
			row[i] = bytes.ReplaceAll(cell, physical, logical)
		}
		if !slices.ContainsFunc(merged.Rows, func(seen wire.Row) bool { return slices.EqualFunc(seen, row, bytes.Equal) }) {
			merged.Rows = append(merged.Rows, row)
		}
	}
}
