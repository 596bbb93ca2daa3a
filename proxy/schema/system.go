package schema

import (
	"cmp"
	"context"
	"strings"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/vschema"
)

// systemTables are those of information_schema, by lower-case name.
type systemTables = map[string]*vschema.TableSchema

// creatableTypes replaces the types of information_schema that no other table may have.
var creatableTypes = map[string]string{"varchar(65535)": "mediumtext", "decimal(905,0)": "decimal(9,6)"}

// systemTables returns the known ones, or else reads them from a server that has just answered. It returns nil if none does.
func (r *Reader) systemTables(ctx context.Context, schema *vschema.VSchema, known systemTables, fresh map[string]*Contents) systemTables {
	if known != nil {
		return known
	}
	for name, contents := range fresh {
		for _, shard := range schema.Keyspaces[name].Shards {
			if _, listed := contents.listings[locationOf(shard)]; !listed {
				continue
			}
			system := systemTables{}
			if r.with(ctx, shard.Primary, func(conn *backend.Conn) error { return readSystemTables(conn, system) }) == nil {
				return system
			}
		}
	}
	return nil
}

func readSystemTables(conn *backend.Conn, into systemTables) error {
	database := readColumns(conn, "information_schema")
	for name, table := range database.tables {
		into[strings.ToLower(name)] = table.Schema
		for _, column := range table.Schema.Columns {
			column.Type = cmp.Or(creatableTypes[column.Type], column.Type)
		}
	}
	return database.err
}
