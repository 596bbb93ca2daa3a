package catalog

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// A view stored in etcd is on no shard, so its description is made here.

const (
	viewCharset   = "utf8mb4"
	viewCollation = "utf8mb4_0900_ai_ci"
)

// cells is a row of information_schema by lower-case column.
type cells map[string]string

func (r *reading) describeStoredView(ctx context.Context, e entry) ([]wire.Row, error) {
	var described []cells
	switch r.table {
	case "tables":
		described = []cells{{"table_type": "VIEW", "table_comment": "VIEW", "create_time": "2000-01-01 00:00:00"}}
	case "views":
		described = []cells{{
			"view_definition": e.table.View.SQL, "check_option": "NONE", "is_updatable": "NO", "definer": r.session.User + "@%",
			"security_type": "INVOKER", "character_set_client": viewCharset, "collation_connection": viewCollation,
		}}
	case "columns":
		columns, err := r.Describe(ctx, r.session, "select * from "+qualified(e.table))
		if err != nil && ctx.Err() != nil {
			return nil, err
		}
		for i, column := range columns { // as in MySQL, a view that no longer works has none
			described = append(described, describeColumn(column, i))
		}
	}
	rows := make([]wire.Row, len(described))
	for i, row := range described {
		row["table_catalog"], row["table_schema"], row["table_name"] = "def", e.name.Keyspace, e.name.Table
		rows[i] = row.inOrderOf(r.router.VSchema.System[r.table])
	}
	return rows, nil
}

func qualified(table *vschema.Table) string {
	return lexer.QuoteName(table.Keyspace.Name) + "." + lexer.QuoteName(table.Name)
}

func (c cells) inOrderOf(table *vschema.TableSchema) wire.Row {
	row := make(wire.Row, len(table.Columns))
	for i, column := range table.Columns {
		if text, known := c[strings.ToLower(column.Name)]; known || !column.Nullable {
			row[i] = append([]byte{}, text...)
		}
	}
	return row
}

func describeColumn(column wire.Column, index int) cells {
	dataType, size := typeOf(column)
	row := cells{
		"column_name": column.Name, "ordinal_position": strconv.Itoa(index + 1), "is_nullable": "YES",
		"data_type": dataType, "column_type": dataType + size, "extra": "", "privileges": "select",
	}
	if column.Flags&mysql.NOT_NULL_FLAG != 0 {
		row["is_nullable"] = "NO"
	}
	switch vschema.ClassOf(dataType) {
	case vschema.ClassText:
		row["character_set_name"], row["collation_name"] = viewCharset, viewCollation
	case vschema.ClassInt, vschema.ClassDecimal:
		if column.Flags&mysql.UNSIGNED_FLAG != 0 {
			row["column_type"] += " unsigned"
		}
	}
	return row
}

var typeNames = map[uint8]string{
	mysql.MYSQL_TYPE_TINY: "tinyint", mysql.MYSQL_TYPE_SHORT: "smallint", mysql.MYSQL_TYPE_INT24: "mediumint",
	mysql.MYSQL_TYPE_LONG: "int", mysql.MYSQL_TYPE_LONGLONG: "bigint", mysql.MYSQL_TYPE_NEWDECIMAL: "decimal",
	mysql.MYSQL_TYPE_FLOAT: "float", mysql.MYSQL_TYPE_DOUBLE: "double", mysql.MYSQL_TYPE_BIT: "bit",
	mysql.MYSQL_TYPE_YEAR: "year", mysql.MYSQL_TYPE_DATE: "date", mysql.MYSQL_TYPE_TIME: "time",
	mysql.MYSQL_TYPE_DATETIME: "datetime", mysql.MYSQL_TYPE_TIMESTAMP: "timestamp",
	mysql.MYSQL_TYPE_JSON: "json", mysql.MYSQL_TYPE_GEOMETRY: "geometry",
}

// typeOf gives an SQL type that holds a result column, and what follows it in parentheses.
func typeOf(column wire.Column) (dataType, size string) {
	dataType = typeNames[column.Type]
	switch vschema.ClassOf(dataType) {
	case vschema.ClassUnknown:
		return stringTypeOf(column)
	case vschema.ClassDecimal:
		digits := int(column.Length) - min(int(column.Decimals), 1) // without the point
		if column.Flags&mysql.UNSIGNED_FLAG == 0 {
			digits--
		}
		size = fmt.Sprintf("(%d,%d)", digits, column.Decimals)
	case vschema.ClassBit:
		size = fmt.Sprintf("(%d)", column.Length)
	case vschema.ClassTime, vschema.ClassDatetime, vschema.ClassTimestamp:
		if column.Decimals > 0 {
			size = fmt.Sprintf("(%d)", column.Decimals)
		}
	}
	return dataType, size
}

func stringTypeOf(column wire.Column) (dataType, size string) {
	const bytesPerCharacter = 4
	binary, long := column.Collation == wire.BinaryCollation, column.Flags&mysql.BLOB_FLAG != 0 || column.Length > 1<<16
	switch {
	case binary && long:
		return "longblob", ""
	case binary:
		return "varbinary", fmt.Sprintf("(%d)", column.Length)
	case long:
		return "longtext", ""
	default:
		return "varchar", fmt.Sprintf("(%d)", column.Length/bytesPerCharacter)
	}
}

// createStoredView is the answer to SHOW CREATE VIEW.
func createStoredView(e entry) *wire.Table {
	columns := make([]string, len(e.table.View.Columns))
	for i, name := range e.table.View.Columns {
		columns[i] = lexer.QuoteName(name)
	}
	create := "CREATE ALGORITHM=UNDEFINED SQL SECURITY INVOKER VIEW " + lexer.QuoteName(e.name.Table)
	if len(columns) > 0 {
		create += " (" + strings.Join(columns, ",") + ")"
	}
	return textTable([]string{"View", "Create View", "character_set_client", "collation_connection"},
		wire.TextRow(e.name.Table, create+" AS "+e.table.View.SQL, viewCharset, viewCollation))
}

func textTable(columns []string, rows ...wire.Row) *wire.Table {
	table := &wire.Table{Rows: rows}
	for _, name := range columns {
		table.Header = append(table.Header, wire.TextColumn(name))
	}
	return table
}
