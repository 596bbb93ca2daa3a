package vschema

import (
	"slices"
	"strings"
)

// TableSchema is a table's definition as the shards have it.
type TableSchema struct {
	Columns []*Column
	Keys    []Key
	// ForeignKeys are the table's own, and ReferencedBy those that name it as their parent.
	ForeignKeys, ReferencedBy []ForeignKey
	// Rows is an estimate over all shards.
	Rows        int64
	HasTriggers bool
	// OtherEngine names the storage engine, unless it is InnoDB.
	OtherEngine string
}

// Column finds a column whatever the case of its name. It returns nil if there is none.
func (s *TableSchema) Column(name string) *Column {
	if s == nil {
		return nil
	}
	for _, column := range s.Columns {
		if strings.EqualFold(column.Name, name) {
			return column
		}
	}
	return nil
}

// Key is an index.
type Key struct {
	Name            string
	Columns         []string
	Primary, Unique bool
	// Partial keys hold something other than whole columns: a prefix, an expression, or a
	// fulltext or spatial index.
	Partial bool
	// Distinct estimates the distinct values of the first column. It is 0 if unknown.
	Distinct int64
}

// ForeignKey ties Columns of Table to ParentColumns of ParentTable, in the same keyspace.
type ForeignKey struct {
	Name, Table, ParentTable string
	Columns, ParentColumns   []string
	// OnUpdate and OnDelete are as information_schema spells them, such as "SET NULL".
	OnUpdate, OnDelete string
}

// Column is one column of a table.
type Column struct {
	Name string
	// Type is information_schema's COLUMN_TYPE, such as "decimal(12,2) unsigned".
	Type               string
	Class              Class
	Unsigned           bool
	Charset, Collation string
	// MaxBytes is CHARACTER_OCTET_LENGTH.
	MaxBytes int64
	// Scale counts the digits after the point of a decimal or of seconds.
	Scale int

	Nullable, AutoIncrement, Generated, Invisible bool
	// Default is the constant default, nil if there is none or it is NULL.
	Default     *string
	DefaultExpr string
	// UsesClock says that CURRENT_TIMESTAMP is the column's default or its value on update.
	UsesClock bool
}

// Class groups the column types that store and compare alike.
type Class uint8

// The classes of column types.
const (
	ClassUnknown Class = iota
	ClassInt
	ClassDecimal
	ClassFloat
	ClassDouble
	ClassBit
	ClassYear
	ClassDate
	ClassDatetime
	ClassTimestamp
	ClassTime
	ClassText
	ClassBinary
	ClassEnum
	ClassSet
	ClassJSON
	ClassGeometry
)

var typesByClass = [...][]string{
	ClassInt:       {"tinyint", "smallint", "mediumint", "int", "bigint"},
	ClassDecimal:   {"decimal"},
	ClassFloat:     {"float"},
	ClassDouble:    {"double"},
	ClassBit:       {"bit"},
	ClassYear:      {"year"},
	ClassDate:      {"date"},
	ClassDatetime:  {"datetime"},
	ClassTimestamp: {"timestamp"},
	ClassTime:      {"time"},
	ClassText:      {"char", "varchar", "tinytext", "text", "mediumtext", "longtext"},
	ClassBinary:    {"binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob"},
	ClassEnum:      {"enum"},
	ClassSet:       {"set"},
	ClassJSON:      {"json"},
	ClassGeometry: {
		"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring",
		"multipolygon", "geomcollection", "geometrycollection",
	},
}

// ClassOf returns the class of a COLUMN_TYPE such as "varchar(20)".
func ClassOf(columnType string) Class {
	name := typeName(columnType)
	for class, names := range typesByClass {
		if slices.Contains(names, name) {
			return Class(class)
		}
	}
	return ClassUnknown
}

// typeName cuts a COLUMN_TYPE down to its first word.
func typeName(columnType string) string {
	if end := strings.IndexAny(columnType, "( "); end >= 0 {
		return columnType[:end]
	}
	return columnType
}
