package e2e

import (
	"flag"
	"math/big"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/e2e/randsql"
)

var exactTypes = flag.Bool("exact-types", false, "compare the widths of integer and string columns too, although MySQL's depend on its plan")

// serverOf ends the test when the connection is lost, since every later case would differ.
func serverOf(t *testing.T, conn *harness.Conn) randomServer {
	return func(s randsql.Statement) harness.Answer {
		answer := randomAnswer(conn, s)
		if answer.Err != nil && harness.ErrorCode(answer.Err) == 0 {
			t.Fatalf("%s\nwith %v: %v", s.SQL, s.Args, answer.Err)
		}
		return answer
	}
}

// respelling answers with the rows that a server finds when the query is put in other words.
func respelling(server randomServer) randomServer {
	return func(s randsql.Statement) harness.Answer {
		answer := server(s)
		if s.Respelled == "" || answer.Err != nil {
			return answer
		}
		s.SQL, s.Args = s.Respelled, nil
		if other := server(s); other.Err == nil {
			answer.Rows = other.Rows
		}
		return answer
	}
}

// randomAnswer runs a statement and blurs what MySQL leaves open.
func randomAnswer(conn *harness.Conn, s randsql.Statement) harness.Answer {
	protocol := harness.Text
	if s.Prepared {
		protocol = harness.Prepared
	}
	answer := conn.Answer(protocol, s.SQL, s.Args...)
	if answer.Err != nil {
		return answer
	}
	for i, column := range answer.Columns {
		isBits := column.Type == mysql.MYSQL_TYPE_BIT && !*exactTypes
		if !*exactTypes {
			widen(column)
		}
		for _, row := range answer.Rows {
			if isBits && row[i] != harness.Null {
				row[i] = new(big.Int).SetBytes([]byte(row[i])).String()
			}
			if i < len(s.Loose) && s.Loose[i] {
				row[i] = randsql.Fold(row[i])
			}
		}
	}
	return answer
}

// widen blurs the types that MySQL changes when its plan has a temporary table.
func widen(column *mysql.Field) {
	switch column.Type {
	case mysql.MYSQL_TYPE_FLOAT:
		column.Type = mysql.MYSQL_TYPE_DOUBLE
	case mysql.MYSQL_TYPE_BIT, mysql.MYSQL_TYPE_YEAR:
		column.Type = mysql.MYSQL_TYPE_LONGLONG
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG:
		column.Type = mysql.MYSQL_TYPE_LONGLONG
	case mysql.MYSQL_TYPE_STRING, mysql.MYSQL_TYPE_ENUM, mysql.MYSQL_TYPE_SET,
		mysql.MYSQL_TYPE_TINY_BLOB, mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_MEDIUM_BLOB, mysql.MYSQL_TYPE_LONG_BLOB:
		column.Type = mysql.MYSQL_TYPE_VAR_STRING
	}
}
