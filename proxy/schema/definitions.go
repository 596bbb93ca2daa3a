package schema

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Each query takes a database, and gives a table's name first.
const (
	columnsQuery = `SELECT table_name, column_name, column_type, collation_name, is_nullable, column_default, extra, character_octet_length
		FROM information_schema.columns WHERE table_schema = %s ORDER BY ordinal_position`
	keysQuery = `SELECT table_name, index_name, non_unique, column_name, sub_part, index_type, cardinality
		FROM information_schema.statistics WHERE table_schema = %s ORDER BY seq_in_index`
	foreignKeysQuery = `SELECT table_name, constraint_name, referenced_table_name, update_rule, delete_rule
		FROM information_schema.referential_constraints WHERE constraint_schema = %[1]s AND unique_constraint_schema = %[1]s ORDER BY constraint_name`
	foreignColumnsQuery = `SELECT table_name, constraint_name, column_name, referenced_column_name
		FROM information_schema.key_column_usage WHERE table_schema = %s AND referenced_table_name IS NOT NULL ORDER BY ordinal_position`
	enginesQuery  = `SELECT table_name, engine FROM information_schema.tables WHERE table_schema = %s AND engine <> 'InnoDB'`
	triggersQuery = `SELECT event_object_table FROM information_schema.triggers WHERE event_object_schema = %s`
	viewsQuery    = `SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = %s`
)

// expressionPart stands in Key.Columns for a part that is not a column.
const expressionPart = "<expression>"

// database collects the definitions of one physical database.
type database struct {
	conn   *backend.Conn
	name   string
	tables map[string]vschema.Found
	err    error
}

func readColumns(conn *backend.Conn, name string) *database {
	d := &database{conn: conn, name: name, tables: map[string]vschema.Found{}}
	for _, row := range d.query(columnsQuery) {
		table := d.tables[string(row[0])]
		if table.Schema == nil {
			table.Schema = &vschema.TableSchema{}
			d.tables[string(row[0])] = table
		}
		column := newColumn(row[1], row[2], row[3], row[4], row[5], row[6])
		column.MaxBytes = number(row[7])
		table.Schema.Columns = append(table.Schema.Columns, column)
	}
	return d
}

func readDatabase(conn *backend.Conn, name string) (map[string]vschema.Found, error) {
	d := readColumns(conn, name)
	d.each(keysQuery, func(table *vschema.TableSchema, row wire.Row) {
		addKeyPart(table, row[1], row[2], row[3], row[4], row[5], row[6])
	})
	d.each(triggersQuery, func(table *vschema.TableSchema, _ wire.Row) { table.HasTriggers = true })
	d.each(enginesQuery, func(table *vschema.TableSchema, row wire.Row) { table.OtherEngine = string(row[1]) })
	d.each(viewsQuery, func(table *vschema.TableSchema, row wire.Row) {
		view := &vschema.View{SQL: string(row[1])}
		for _, column := range table.Columns {
			view.Columns = append(view.Columns, column.Name)
		}
		d.tables[string(row[0])] = vschema.Found{Schema: table, View: view}
	})
	d.readForeignKeys()
	return d.tables, d.err
}

func (d *database) query(format string) []wire.Row {
	if d.err != nil {
		return nil
	}
	result, err := d.conn.Query(fmt.Sprintf(format, lexer.QuoteString(d.name, 0)))
	if err != nil {
		d.err = fmt.Errorf("read the tables of %s: %w", d.name, err)
		return nil
	}
	return result.Rows
}

// each skips the rows of tables that were created since the columns were read.
func (d *database) each(format string, visit func(*vschema.TableSchema, wire.Row)) {
	for _, row := range d.query(format) {
		if table, known := d.tables[string(row[0])]; known {
			visit(table.Schema, row)
		}
	}
}

func (d *database) readForeignKeys() {
	var children []*vschema.TableSchema
	d.each(foreignKeysQuery, func(table *vschema.TableSchema, row wire.Row) {
		if len(table.ForeignKeys) == 0 {
			children = append(children, table)
		}
		table.ForeignKeys = append(table.ForeignKeys, vschema.ForeignKey{
			Table: string(row[0]), Name: string(row[1]), ParentTable: string(row[2]), OnUpdate: string(row[3]), OnDelete: string(row[4]),
		})
	})
	if len(children) == 0 {
		return
	}
	d.each(foreignColumnsQuery, func(table *vschema.TableSchema, row wire.Row) {
		for i := range table.ForeignKeys {
			if key := &table.ForeignKeys[i]; key.Name == string(row[1]) {
				key.Columns, key.ParentColumns = append(key.Columns, string(row[2])), append(key.ParentColumns, string(row[3]))
			}
		}
	})
	for _, child := range children {
		for _, key := range child.ForeignKeys {
			if parent, known := d.tables[key.ParentTable]; known {
				parent.Schema.ReferencedBy = append(parent.Schema.ReferencedBy, key)
			}
		}
	}
}

// Describe reads the columns, keys and engine of one table of the connection's database. Unlike
// information_schema, it sees the columns and keys of temporary tables.
func Describe(conn *backend.Conn, table string) (*vschema.TableSchema, error) {
	columns, err := conn.Query("SHOW FULL COLUMNS FROM " + lexer.QuoteName(table))
	if err != nil {
		return nil, err
	}
	keys, err := conn.Query("SHOW INDEX FROM " + lexer.QuoteName(table))
	if err != nil {
		return nil, err
	}
	engine, err := conn.Query(fmt.Sprintf(enginesQuery+" AND table_name = _utf8mb4 x'%x'", "DATABASE()", table))
	if err != nil {
		return nil, err
	}
	schema := &vschema.TableSchema{}
	for _, row := range engine.Rows {
		schema.OtherEngine = string(row[1])
	}
	for _, row := range columns.Rows {
		schema.Columns = append(schema.Columns, newColumn(row[0], row[1], row[2], row[3], row[5], row[6]))
	}
	for _, row := range keys.Rows {
		addKeyPart(schema, row[2], row[1], row[4], row[7], row[10], row[6])
	}
	return schema, nil
}

// lastTypeNumber finds the 2 of decimal(12,2) and the 3 of datetime(3).
var lastTypeNumber = regexp.MustCompile(`(\d+)\)`)

func newColumn(name, columnType, collation, nullable, defaultValue, extra []byte) *vschema.Column {
	has := func(words string) bool { return strings.Contains(strings.ToUpper(string(extra)), words) }
	column := &vschema.Column{
		Name: string(name), Type: string(columnType), Class: vschema.ClassOf(string(columnType)),
		Collation: string(collation), Nullable: string(nullable) == "YES",
		AutoIncrement: has("AUTO_INCREMENT"), Generated: has(" GENERATED"), Invisible: has("INVISIBLE"), UsesClock: has("ON UPDATE"),
	}
	column.Charset, _, _ = strings.Cut(column.Collation, "_")
	column.Unsigned = strings.HasSuffix(strings.TrimSuffix(column.Type, " zerofill"), " unsigned")
	switch column.Class {
	case vschema.ClassDecimal, vschema.ClassDatetime, vschema.ClassTimestamp, vschema.ClassTime:
		if match := lastTypeNumber.FindSubmatch(columnType); match != nil {
			column.Scale = int(number(match[1]))
		}
	}
	if defaultValue != nil {
		setDefault(column, string(defaultValue), has("DEFAULT_GENERATED"))
	}
	return column
}

var (
	expressionEscapes = strings.NewReplacer(`\\`, `\`, `\'`, `'`)
	clockCall         = regexp.MustCompile(`(?i)^current_timestamp|\b(now|curdate|curtime|utc_\w+|unix_timestamp)\(`)
)

func setDefault(column *vschema.Column, text string, isExpression bool) {
	switch {
	case isExpression:
		column.DefaultExpr = expressionEscapes.Replace(text)
		column.UsesClock = column.UsesClock || clockCall.MatchString(text)
	case text != "" && (column.Class == vschema.ClassBinary || column.Class == vschema.ClassBit):
		// MySQL shows these as literals, and cuts a binary one short at a zero byte.
		column.DefaultExpr = text
	default:
		column.Default = &text
	}
}

// addKeyPart keeps the keys in a fixed order: the primary key, then the others by name.
func addKeyPart(table *vschema.TableSchema, name, nonUnique, column, prefix, indexType, cardinality []byte) {
	fresh := vschema.Key{Name: string(name), Primary: string(name) == "PRIMARY", Unique: number(nonUnique) == 0, Distinct: number(cardinality)}
	at, found := slices.BinarySearchFunc(table.Keys, fresh, func(a, b vschema.Key) int { return cmp.Compare(sortName(a), sortName(b)) })
	if !found {
		table.Keys = slices.Insert(table.Keys, at, fresh)
	}
	key := &table.Keys[at]
	key.Columns = append(key.Columns, cmp.Or(string(column), expressionPart))
	key.Partial = key.Partial || column == nil || prefix != nil || string(indexType) == "FULLTEXT" || string(indexType) == "SPATIAL"
}

func sortName(key vschema.Key) string {
	if key.Primary {
		return ""
	}
	return key.Name
}

// number reads NULL as 0.
func number(cell []byte) int64 {
	n, _ := strconv.ParseInt(string(cell), 10, 64)
	return n
}

// LogicalNames replaces the physical databases that MySQL writes into a view's definition.
func LogicalNames(sql, server string, schema *vschema.VSchema) string {
	keyspaces := map[string]string{}
	for _, keyspace := range schema.Keyspaces {
		for _, shard := range keyspace.Shards {
			if shard.Primary == server {
				keyspaces[shard.Database] = keyspace.Name
			}
		}
	}
	var text strings.Builder
	var previous lexer.Token
	copied := 0
	for cursor := lexer.NewCursor([]byte(sql), 0); !cursor.AtEnd(); {
		token := cursor.Next()
		if token.Kind == lexer.QuotedName && !previous.Is(".") && cursor.Peek().Is(".") && keyspaces[token.Name()] != "" {
			text.WriteString(sql[copied:token.Start] + lexer.QuoteName(keyspaces[token.Name()]))
			copied = token.End()
		}
		previous = token
	}
	return text.String() + sql[copied:]
}
