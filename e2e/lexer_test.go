package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
)

// MySQL and the lexer each read a random text of quotes, backslashes and comment
// marks. Wherever MySQL takes it as a select list, both must find the same columns.
func TestLexerAndMySQLAgreeOnStringsAndComments(t *testing.T) {
	t.Parallel()
	pieces := []string{
		"'", "'", "''", `"`, `"`, `\`, `\\`, "`", "/*", "*/", "*/", "/*!", "/*!80000 ", "/*!99999 ", "/*!100000 ", "/*M!",
		"-- ", "--", "#", "\n", "\r", "\t", " ", "é", "\xff", "\x00", "%", "n", "*", "/",
	}
	closers := [][2]string{{"'", "'"}, {`"`, `"`}, {"1 `", "`"}, {"1 /*", "*/"}, {"1 /*!99999 ", "*/"}, {"/*! '", "' */"}, {"1 -- ", "\n"}, {"1 #", "\n"}}
	random := rand.New(rand.NewPCG(*randomSeed, 0))
	for _, sqlMode := range []string{"", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES"} {
		conn := harness.Connect(t, harness.Servers(t)[0], "")
		conn.Must(t, fmt.Sprintf("set sql_mode = '%s'", sqlMode))
		accepted := 0
		for range 2 * *randomQueries {
			var items []string
			for range 1 + random.IntN(3) {
				closer := closers[random.IntN(len(closers))]
				item := closer[0]
				for range random.IntN(4) {
					item += pieces[random.IntN(len(pieces))]
				}
				items = append(items, item+closer[1])
			}
			sql := "select " + strings.Join(items, ",") + ",'end'"
			result, err := conn.Run(sql)
			if err != nil {
				continue
			}
			accepted++
			if problem := lexerDisagrees(sql, lexer.ParseMode(sqlMode), result.Rows[0]); problem != "" {
				t.Fatalf("sql_mode %q, %q: %s", sqlMode, sql, problem)
			}
		}
		if accepted < *randomQueries/2 {
			t.Errorf("MySQL accepted only %d texts", accepted)
		}
	}
}

func lexerDisagrees(sql string, mode lexer.Mode, row []string) string {
	var statement lexer.Statement
	if err := statement.Scan([]byte(sql), mode); err != nil {
		return err.Error()
	}
	column := 0
	for cell := range lexer.Cells(statement.SQL[len("select"):], mode) {
		if value, isLiteral := cell.Value(mode, ""); isLiteral && column < len(row) && string(value.Bytes) != row[column] && !strings.Contains(sql, "\xff") {
			return fmt.Sprintf("column %d is %q, but %q in MySQL", column+1, value.Bytes, row[column])
		}
		column++
	}
	if column != len(row) {
		return fmt.Sprintf("%d columns, but %d in MySQL", column, len(row))
	}
	return ""
}
