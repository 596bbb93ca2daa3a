package ddl

import (
	"iter"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/vschema"
)

// mentions yields the positions and tables of the keyspace's table names in a program.
func mentions(keyspace *vschema.Keyspace, body tokens) iter.Seq2[int, *vschema.Table] {
	return func(yield func(int, *vschema.Table) bool) {
		inFrom := false
		for i, token := range body {
			if token.IsAny("from", "update", "select", "where", "set", "values", ";") {
				inFrom = token.IsAny("from", "update")
			}
			previous := body.at(i - 1)
			isTable := previous.IsAny("from", "join", "straight_join", "using", "table") || writes(previous) || inFrom && previous.IsAny(",", "(")
			if !isTable || !token.IsName() || body.at(i+1).Is(".") {
				continue
			}
			if table := keyspace.Tables[token.Name()]; table != nil && !yield(i, table) {
				return
			}
		}
	}
}

func writes(previous lexer.Token) bool {
	return previous.IsAny("into", "update", "insert", "replace", "ignore", "truncate")
}

// checkReach refuses a program that would take one shard's rows of a table for all of them.
func checkReach(keyspace *vschema.Keyspace, body tokens, kind string, home []*vschema.Shard) error {
	for i, table := range mentions(keyspace, body) {
		if !withinReach(table, body, i, home) {
			return errOutOfReach(kind, table)
		}
	}
	return nil
}

func withinReach(table *vschema.Table, body tokens, at int, home []*vschema.Shard) bool {
	if table.Kind == vschema.Reference {
		return !writes(body.at(at-1)) && !body.at(at-2).Is("delete")
	}
	return len(home) == 1 && sameShards(table.Shards(), home)
}

func errOutOfReach(kind string, table *vschema.Table) error {
	return unsupported("A %s runs inside one shard, where it would see only a part of %s or misplace its rows; "+
		"if you know better, create it on each shard after USE keyspace:shard", kind, table)
}

// triggerTableAt is the position of the table's name in what follows a trigger's name.
func triggerTableAt(text tokens) int {
	return slices.IndexFunc(text, func(token lexer.Token) bool { return token.Is("on") }) + 1
}

// checkTrigger returns the shards of the trigger's table.
func checkTrigger(keyspace *vschema.Keyspace, text tokens) ([]*vschema.Shard, error) {
	at := triggerTableAt(text)
	table := keyspace.Tables[text.at(at).Name()]
	if table == nil {
		return nil, mysql.NewDefaultError(mysql.ER_NO_SUCH_TABLE, keyspace.Name, text.at(at).Name())
	}
	body := text[at+1:]
	for i, other := range mentions(keyspace, body) {
		if !withinReach(other, body, i, table.Shards()) && !insertsBeside(table, other, body, i) {
			return nil, errOutOfReach("trigger", other)
		}
	}
	for i, token := range body {
		assigns := token.Is("new") && body.at(i+1).Is(".") && body.at(i-1).IsAny("set", ",") && body.at(i+3).IsAny("=", ":=")
		if column := body.at(i + 2).Name(); assigns && isVindexColumn(table, column) {
			return nil, unsupported("A trigger may not set %s of %s, since the proxy has placed the row by it already", column, table)
		}
	}
	return table.Shards(), nil
}

func isVindexColumn(table *vschema.Table, name string) bool {
	return slices.ContainsFunc(table.Vindexes, func(cv *vschema.ColumnVindex) bool {
		return slices.ContainsFunc(cv.Columns, func(column string) bool { return strings.EqualFold(column, name) })
	})
}

// insertsBeside recognizes the one write to a sharded table that is sure to stay on the row's own shard:
// INSERT INTO other (…, key, …) VALUES (…, NEW.key, …), where both tables are sharded alike.
func insertsBeside(table, other *vschema.Table, body tokens, at int) bool {
	if len(table.Vindexes) == 0 || len(other.Vindexes) != 1 || other.AutoIncrement != nil ||
		!table.Vindexes[0].Colocated(other.Vindexes[0]) || !body.at(at-1).Is("into") {
		return false
	}
	columns, next := listAt(body, at+1)
	if columns == nil {
		for _, column := range other.Schema.Columns {
			columns = append(columns, tokens{{Kind: lexer.Word, Text: []byte(column.Name)}})
		}
	}
	values, end := listAt(body, next+1)
	key := slices.IndexFunc(columns, func(column tokens) bool { return strings.EqualFold(column.at(0).Name(), other.Vindexes[0].Columns[0]) })
	if !body.at(next).IsAny("values", "value") || key < 0 || key >= len(values) || end < len(body) && !body[end].Is(";") {
		return false
	}
	value := values[key]
	return len(value) == 3 && value[0].IsAny("new", "old") && strings.EqualFold(value[2].Name(), table.Vindexes[0].Columns[0])
}

// listAt splits the parenthesized list that opens at a token, and returns the position after it.
func listAt(body tokens, open int) (items []tokens, next int) {
	if !body.at(open).Is("(") {
		return nil, open
	}
	start, depth := open+1, 0
	for i := open; i < len(body); i++ {
		if body[i].Is("(") {
			depth++
		}
		if depth == 1 && body[i].IsAny(",", ")") {
			items, start = append(items, body[start:i]), i+1
		}
		if body[i].Is(")") {
			if depth--; depth == 0 {
				return items, i + 1
			}
		}
	}
	return nil, open
}
