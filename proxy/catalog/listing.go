package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// listing is a SHOW statement in terms of information_schema.
type listing struct {
	from string
	// conditions are all true of a row.
	conditions []string
	columns    []output
	// like is the expression that LIKE applies to, and order the one to sort by, if another.
	like, order string
}

// output is one column of a listing.
type output struct{ expression, name string }

// outputs reads "expression:Name" pairs that spaces separate. A + stands for a space in a name.
func outputs(pairs string) (columns []output) {
	for pair := range strings.FieldsSeq(pairs) {
		expression, name, _ := strings.Cut(pair, ":")
		columns = append(columns, output{expression, strings.ReplaceAll(cmp.Or(name, expression), "+", " ")})
	}
	return columns
}

const creationContext = " character_set_client collation_connection database_collation:Database+Collation"

var (
	tableStatusListing = listing{from: "information_schema.tables", like: "table_name", columns: outputs(`table_name:Name engine:Engine
		version:Version row_format:Row_format table_rows:Rows avg_row_length:Avg_row_length data_length:Data_length
		max_data_length:Max_data_length index_length:Index_length data_free:Data_free auto_increment:Auto_increment
		create_time:Create_time update_time:Update_time check_time:Check_time table_collation:Collation checksum:Checksum
		create_options:Create_options table_comment:Comment`)}
	openTablesListing = listing{from: "information_schema.tables", like: "table_name", columns: outputs(`table_schema:Database
		table_name:Table 0:In_use 0:Name_locked`)}
	triggersListing = listing{from: "information_schema.triggers", like: "event_object_table", columns: outputs(`trigger_name:Trigger
		event_manipulation:Event event_object_table:Table action_statement:Statement action_timing:Timing created:Created
		sql_mode definer:Definer` + creationContext),
		order: "concat(event_object_table, char(0), event_manipulation + 0, action_timing + 0, lpad(action_order, 10, '0'))"}
	eventsListing = listing{from: "information_schema.events", like: "event_name", columns: outputs(`event_schema:Db event_name:Name
		definer:Definer time_zone:Time+zone event_type:Type execute_at:Execute+at interval_value:Interval+value
		interval_field:Interval+field starts:Starts ends:Ends status:Status originator:Originator` + creationContext)}
	routinesListing = listing{from: "information_schema.routines", like: "routine_name", columns: outputs(`routine_schema:Db
		routine_name:Name routine_type:Type external_language:Language definer:Definer last_altered:Modified created:Created
		security_type:Security_type routine_comment:Comment` + creationContext),
		order: "concat(routine_schema, char(0), routine_name)"}
	columnsListing = listing{from: "information_schema.columns", like: "column_name", order: "ordinal_position", columns: outputs(`column_name:Field
		column_type:Type is_nullable:Null column_key:Key column_default:Default extra:Extra`)}
	fullColumnsListing = listing{from: "information_schema.columns", like: "column_name", order: "ordinal_position", columns: outputs(`column_name:Field
		column_type:Type collation_name:Collation is_nullable:Null column_key:Key column_default:Default extra:Extra
		privileges:Privileges column_comment:Comment`)}
	indexListing = listing{from: "information_schema.statistics", like: "index_name", columns: outputs(`table_name:Table non_unique:Non_unique
		index_name:Key_name seq_in_index:Seq_in_index column_name:Column_name collation:Collation cardinality:Cardinality
		sub_part:Sub_part packed:Packed nullable:Null index_type:Index_type comment:Comment index_comment:Index_comment
		is_visible:Visible expression:Expression`),
		order: "concat(index_name <> 'PRIMARY', non_unique, index_name, char(0), lpad(seq_in_index, 2, '0'))"}
)

// namesListing lists the given names under one heading.
func namesListing(heading string, names []string, mode lexer.Mode) listing {
	selects := make([]string, len(names))
	for i, name := range names {
		selects[i] = "select _utf8mb4" + lexer.QuoteString(name, mode) + " collate utf8mb4_bin as item"
	}
	return listing{from: "(" + strings.Join(selects, " union all ") + ") as items", like: "item", columns: []output{{"item", heading}}}
}

// where returns the listing for the rows with one value in a column.
func (l listing) where(column, value string, mode lexer.Mode) listing {
	l.conditions = append(slices.Clone(l.conditions), column+" = "+lexer.QuoteString(value, mode))
	return l
}

// filter is the LIKE or WHERE that ends a SHOW.
type filter struct {
	pattern   *string
	condition string
}

func parseFilter(cur *lexer.Cursor) (f filter, err error) {
	switch {
	case cur.Accept("like"):
		if cur.Peek().Kind != lexer.String {
			return f, cur.SyntaxError()
		}
		pattern, _ := cur.NameOrString()
		f.pattern = &pattern
	case cur.Accept("where"):
		if f.condition = string(cur.Until()); f.condition == "" {
			return f, cur.SyntaxError()
		}
	}
	return f, expectEnd(cur)
}

func (f filter) sql(mode lexer.Mode) string {
	switch {
	case f.pattern != nil:
		return " like " + lexer.QuoteString(*f.pattern, mode)
	case f.condition != "":
		return " where (" + f.condition + ")"
	default:
		return ""
	}
}

// heading is how MySQL names the column of SHOW TABLES and SHOW DATABASES.
func (f filter) heading(name string) string {
	if f.pattern != nil {
		return name + " (" + *f.pattern + ")"
	}
	return name
}

// onlyMatch returns the text of a pattern without wildcards.
func onlyMatch(pattern string) (text string, ok bool) {
	plain := strings.NewReplacer(`\_`, "", `\%`, "").Replace(pattern)
	return strings.NewReplacer(`\_`, "_", `\%`, "%").Replace(pattern), !strings.ContainsAny(plain, `_%\`)
}

func (l listing) sql(f filter, mode lexer.Mode) string {
	if f.pattern != nil {
		if text, ok := onlyMatch(*f.pattern); ok { // so that the shards are asked for one table only
			l = l.where(l.like, text, mode)
		} else {
			l.conditions = append(slices.Clone(l.conditions), l.like+f.sql(mode))
		}
	}
	var selected, names []string
	for _, column := range l.columns {
		names = append(names, lexer.QuoteName(column.name))
		selected = append(selected, column.expression+" as "+lexer.QuoteName(column.name))
	}
	source := l.from
	if len(l.conditions) > 0 {
		source += " where " + strings.Join(l.conditions, " and ")
	}
	order := cmp.Or(l.order, l.like)
	if f.condition == "" {
		return fmt.Sprintf("select %s from %s order by %s", strings.Join(selected, ", "), source, order)
	}
	return fmt.Sprintf("select %s from (select %s, %s as sort_key from %s) as listed%s order by sort_key",
		strings.Join(names, ", "), strings.Join(selected, ", "), order, source, f.sql(mode))
}
