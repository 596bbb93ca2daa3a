package ddl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/mysql/collations/colldata"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

func (r *request) createAsSelect(ctx context.Context, c creation) (wire.OK, error) {
	tail, insert := r.cursor.Rest(), "INSERT"
	if r.cursor.Accept("ignore") {
		insert = "INSERT IGNORE"
	} else if r.cursor.Accept("replace") {
		insert = "REPLACE"
	}
	r.cursor.Accept("as")
	q, err := r.readQuery(r.cursor.Rest())
	if err != nil {
		return wire.OK{}, err
	}
	shards := r.tableShards(c.table)
	if r.aimedShard(c.table.Keyspace) != nil || len(shards) == 1 && q.runsOn(shards) && !q.usesSession {
		c.options = slices.Concat(c.options, []byte(" "), tail)
		return r.create(ctx, c)
	}

	if missing, err := r.isMissing(ctx, c, shards); err != nil {
		return wire.OK{}, err
	} else if !missing {
		return wire.OK{}, r.exists(c.table.Name, c.ifNotExists)
	}
	columns, err := r.Describe(ctx, r.session, q.statement)
	if err != nil {
		return wire.OK{}, err
	}
	c.clauses = r.withSelectedColumns(c.clauses, columns, q.tables)
	c.ifNotExists = false // if someone else has just made it, it is not ours to fill or drop
	if _, err := r.create(ctx, c); err != nil {
		return wire.OK{}, err
	}
	ok, err := r.fill(ctx, c, insert, columns, q)
	if err != nil {
		_, undone := r.drop(context.WithoutCancel(ctx), []*vschema.Table{r.current(c)})
		err = errors.Join(err, undone)
	}
	return ok, err
}

// current is the table that a creation made.
func (r *request) current(c creation) *vschema.Table {
	if c.temporary {
		return r.temporary(routing.NameOf(c.table))
	}
	return c.table
}

func (r *request) fill(ctx context.Context, c creation, insert string, columns []wire.Column, q query) (ok wire.OK, err error) {
	if err := r.finish(ctx, nil); err != nil { // the planner must know the table
		return ok, err
	}
	var names []string
	for _, column := range columns {
		names = append(names, lexer.QuoteName(column.Name))
	}
	var stmt lexer.Statement
	sql := fmt.Sprintf("%s INTO %s.%s (%s) %s", insert, lexer.QuoteName(c.table.Keyspace.Name), quoted(c.table), strings.Join(names, ", "), q.statement.SQL)
	if err := stmt.Scan([]byte(sql), r.mode); err != nil {
		return ok, err
	}
	ok, err = r.Write(ctx, r.session, &stmt)
	switch {
	case c.temporary:
	case err == nil:
		err = r.session.Txn.Commit(ctx) // autocommit may be off
	default:
		r.session.Txn.Rollback()
	}
	return ok, err
}

// withSelectedColumns orders the clauses as MySQL does: those that the query does not name, then its columns.
func (r *request) withSelectedColumns(declared []clause, columns []wire.Column, sources []*vschema.Table) []clause {
	var selected []clause
	for _, column := range columns {
		if at := slices.IndexFunc(declared, func(c clause) bool { return strings.EqualFold(c.column(), column.Name) }); at >= 0 {
			selected = append(selected, declared[at])
			declared = slices.Delete(declared, at, at+1)
			continue
		}
		sql := lexer.QuoteName(column.Name) + " " + r.columnDefinition(column, origin(column, sources))
		selected = append(selected, clause{sql: []byte(sql), mode: r.mode})
	}
	return append(declared, selected...)
}

// origin finds the table column that a result column shows, or returns nil for a computed one.
func origin(column wire.Column, sources []*vschema.Table) *vschema.Column {
	for _, table := range sources {
		if found := table.Schema.Column(column.OrgName); found != nil && table.Name == column.OrgTable {
			return found
		}
	}
	return nil
}

func (r *request) columnDefinition(column wire.Column, source *vschema.Column) string {
	notNull := optional(column.Flags&mysql.NOT_NULL_FLAG != 0, " NOT NULL")
	if source == nil {
		return computedType(column) + notNull
	}
	definition := source.Type + optional(source.Collation != "", " COLLATE "+source.Collation) + notNull
	if source.Default != nil {
		definition += " DEFAULT " + lexer.QuoteString(*source.Default, r.mode)
	}
	return definition
}

var plainTypes = map[uint8]string{
	mysql.MYSQL_TYPE_FLOAT: "float", mysql.MYSQL_TYPE_DOUBLE: "double", mysql.MYSQL_TYPE_DATE: "date", mysql.MYSQL_TYPE_YEAR: "year",
	mysql.MYSQL_TYPE_JSON: "json", mysql.MYSQL_TYPE_GEOMETRY: "geometry", mysql.MYSQL_TYPE_NULL: "varbinary(0)",
}

// computedType returns a column type that holds every value of an expression.
func computedType(column wire.Column) string {
	const maxIntDigits, maxPrecision, maxScale, maxFraction = 9, 65, 30, 6
	isUnsigned := column.Flags&mysql.UNSIGNED_FLAG != 0
	switch column.Type {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG:
		return optional(column.Type == mysql.MYSQL_TYPE_LONGLONG && column.Length > maxIntDigits, "big") + "int" + optional(isUnsigned, " unsigned")
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		scale := min(int(column.Decimals), maxScale)
		punctuation := len(optional(scale > 0, ".") + optional(!isUnsigned, "-"))
		return fmt.Sprintf("decimal(%d,%d)", min(max(int(column.Length)-punctuation, scale, 1), maxPrecision), scale)
	case mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		return fmt.Sprintf("datetime(%d)", min(column.Decimals, maxFraction))
	case mysql.MYSQL_TYPE_TIME:
		return fmt.Sprintf("time(%d)", min(column.Decimals, maxFraction))
	case mysql.MYSQL_TYPE_BIT:
		return fmt.Sprintf("bit(%d)", column.Length)
	}
	if name, plain := plainTypes[column.Type]; plain {
		return name
	}
	return stringType(column)
}

func stringType(column wire.Column) string {
	const longestVarchar = 512 // MySQL's own point of change to TEXT
	short, long, length := "varbinary", "longblob", int(column.Length)
	if column.Collation != wire.BinaryCollation {
		short, long = "varchar", "longtext"
		if collation := colldata.Lookup(collations.ID(column.Collation)); collation != nil {
			length /= collation.Charset().MaxWidth()
		}
	}
	if length > longestVarchar {
		return long
	}
	return fmt.Sprintf("%s(%d)", short, length)
}
