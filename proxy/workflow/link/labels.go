package link

import (
	"fmt"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

const labelsTable = vschema.InternalPrefix + "labels"

// trueType returns a column's type with its real labels. MySQL shows those of an ENUM or SET in
// utf8mb3, with a question mark for an emoji, so they are read from rows that hold each in turn.
func (l *Link) trueType(table string, column *vschema.Column) (string, error) {
	kind, list, _ := strings.Cut(column.Type, "(")
	if kind != "enum" && kind != "set" || !strings.Contains(list, "?") {
		return column.Type, nil
	}
	var rows []string
	for cursor := lexer.NewCursor([]byte(list), 0); cursor.Next().Kind == lexer.String; cursor.Next() {
		number := uint64(len(rows) + 1)
		if kind == "set" {
			number = 1 << len(rows)
		}
		rows = append(rows, fmt.Sprintf("(%d)", number))
	}
	err := l.Run(
		fmt.Sprintf("CREATE TEMPORARY TABLE %s SELECT %s AS label FROM %s LIMIT 0", labelsTable, lexer.QuoteName(column.Name), lexer.QuoteName(table)),
		"INSERT INTO "+labelsTable+" VALUES "+strings.Join(rows, ","))
	if err != nil {
		return "", err
	}
	var labels []string
	err = l.Stream("SELECT CONVERT(label USING utf8mb4) FROM "+labelsTable+" ORDER BY CAST(label AS UNSIGNED)", func(row wire.Row) error {
		labels = append(labels, lexer.QuoteString(string(row[0]), 0))
		return nil
	})
	if err != nil {
		return "", err
	}
	return kind + "(" + strings.Join(labels, ",") + ")", l.Run("DROP TEMPORARY TABLE " + labelsTable)
}
