package e2e

import (
	"flag"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/e2e/randsql"
)

var (
	randomSeed    = flag.Uint64("seed", 1, "seed of the random statements")
	randomQueries = flag.Int("queries", 1000, "how many random queries to compare; the writes are half as many")
	randomFirst   = flag.Uint64("case", 0, "number of the first random case")
	randomReports = flag.Int("reports", 5, "stop after this many differences")
	exactTypes    = flag.Bool("exact-types", false, "compare the widths of integer and string columns too, although MySQL's depend on its plan")
)

// randomRun compares random cases on two servers that should agree.
type randomRun struct {
	got, want *harness.Conn
	// twins hold the same rows as want in another order, and plan in other ways. Where
	// MySQL disagrees with itself there is no right answer, and the case does not count.
	twins []*harness.Conn
	// reset and inspect, if set, run before and after each case.
	reset   func()
	inspect []randsql.Statement
}

func TestRandomQueries(t *testing.T) {
	t.Parallel()
	keyspaces := randomKeyspaces(t, true)
	pair := keyspaces["main"].Compare(t)
	loadRandomTables(t, keyspaces, pair)
	run := randomRun{got: pair.Proxy, want: pair.Oracle, twins: []*harness.Conn{randomTwin(t), randomDatabase(t, randsql.Table.CreateKeyless)}}
	randomLoad(t, run.twins...)
	run.compare(t, randsql.Reads, *randomQueries)
}

func loadRandomTables(t *testing.T, keyspaces map[string]*harness.Keyspace, pair harness.Pair) {
	t.Helper()
	for _, table := range randsql.Tables {
		if insert := table.Insert(); insert != "" {
			// Another connection, since one that has written a table does not read its copies.
			harness.Pair{Proxy: keyspaces[table.Keyspace].Connect(t), Oracle: pair.Oracle}.Check(t, insert)
		}
	}
}

func TestRandomWrites(t *testing.T) {
	t.Parallel()
	keyspaces := randomKeyspaces(t, false)
	pair := keyspaces["main"].Compare(t)
	run := randomRun{got: pair.Proxy, want: pair.Oracle, twins: []*harness.Conn{randomTwin(t)}, inspect: randomContents()}
	placement := newPlacementCheck(t, keyspaces)
	run.reset = func() {
		placement.run(t)
		randomLoad(t, run.got, run.want, run.twins[0])
	}
	run.compare(t, randsql.Writes, *randomQueries/2)
	placement.run(t)
}

// The twin excuses a case, so it must be rare for it to disagree with the oracle.
func TestRandomStatementsAreDetermined(t *testing.T) {
	t.Parallel()
	run := randomRun{got: randomTwin(t), want: randomDatabase(t, randsql.Table.Create)}
	run.reset = func() { randomLoad(t, run.got, run.want) }
	run.reset()
	undetermined, failing, total := 0, 0, 0
	try := func(c randsql.Case) {
		if difference := run.difference(c, run.got); difference != "" {
			undetermined++
			t.Log(run.report(c, difference))
		}
	}
	reset := run.reset
	run.reset = nil
	for number := *randomFirst; total < *randomQueries/2; number++ {
		c := randsql.Reads(*randomSeed, number)
		try(c)
		total++
		if answer := randomAnswer(run.want, c.Statements[len(c.Statements)/2]); answer.Err != nil {
			failing++
			t.Log(c, answer.Err)
		}
	}
	run.reset, run.inspect = reset, randomContents()
	for number := range uint64(total / 25) {
		try(randsql.Writes(*randomSeed, *randomFirst+number))
	}
	if undetermined*100 > total || failing*20 > total {
		t.Errorf("of %d cases, %d depend on the plan and %d fail", total, undetermined, failing)
	}
}

func (r randomRun) compare(t *testing.T, generate func(seed, number uint64) randsql.Case, statements int) {
	reports, excused, done := 0, 0, 0
	for number := *randomFirst; done < statements && reports < *randomReports; number++ {
		c := generate(*randomSeed, number)
		for _, s := range c.Statements {
			if s.SQL != "begin" && s.SQL != "commit" {
				done++
			}
		}
		switch difference := r.difference(c, r.got); {
		case difference == "":
		case r.undetermined(c, difference):
			excused++
		default:
			reports++
			t.Errorf("-seed=%d -case=%d\n%s", *randomSeed, number, r.report(c, difference))
			harness.Check(t, r.got.Ping())
		}
	}
	t.Logf("%d statements, %d differences, %d cases on which MySQL disagrees with itself", done, reports, excused)
}

func (r randomRun) undetermined(c randsql.Case, difference string) bool {
	if strings.Contains(difference, "want ERROR 1030") { // MySQL tripped over one of its own temporary tables
		return true
	}
	// With some parameters, as in "time IN (?, ?)", MySQL misses rows that it finds with the same literals.
	if r.reset == nil && slices.ContainsFunc(c.Statements, func(s randsql.Statement) bool {
		inlined := s
		inlined.SQL, inlined.Args = s.Inlined, nil
		return len(s.Args) > 0 && differenceKind(harness.Difference(s.SQL, randomAnswer(r.want, s), randomAnswer(r.want, inlined))) == "rows"
	}) {
		return true
	}
	return slices.ContainsFunc(r.twins, func(twin *harness.Conn) bool {
		own := differenceKind(r.difference(c, twin))
		return own != "" && (own != "header" || differenceKind(difference) == "header")
	})
}

func differenceKind(difference string) string {
	if strings.HasPrefix(difference, "error") {
		return fmt.Sprintf("%.21s", difference) // up to the error number
	}
	kind, _, _ := strings.Cut(difference, ":")
	return kind
}

// report shrinks a case for as long as it differs in the same way.
func (r randomRun) report(c randsql.Case, difference string) string {
	c = c.Shrink(func(simpler randsql.Case) bool {
		next := r.difference(simpler, r.got)
		if differenceKind(next) != differenceKind(difference) || r.undetermined(simpler, next) {
			return false
		}
		difference = next
		return true
	})
	return c.String() + "=> " + difference + r.plans(c)
}

// plans explains the statements of a case, which mostly shows what went wrong.
func (r randomRun) plans(c randsql.Case) string {
	var lines strings.Builder
	for _, s := range c.Statements {
		s.SQL, s.Loose = "explain "+s.SQL, nil
		plan := randomAnswer(r.got, s)
		if plan.Err != nil {
			continue
		}
		for _, row := range plan.Rows {
			if !strings.Contains(row[0], "chosen: ") {
				lines.WriteString("\n" + row[0])
			}
		}
	}
	return lines.String()
}

// difference runs a case on one server and on the oracle.
func (r randomRun) difference(c randsql.Case, server *harness.Conn) (first string) {
	if r.reset != nil {
		r.reset()
	}
	statements := slices.Concat(c.Statements, r.inspect)
	for i, s := range statements {
		difference := harness.Difference(s.SQL, randomAnswer(server, s), randomAnswer(r.want, s))
		if first == "" && difference != "" && len(statements) > 1 {
			first = fmt.Sprintf("%s (statement %d: %.40s)", difference, i+1, s.SQL)
		} else if first == "" {
			first = difference
		}
	}
	return first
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
	case mysql.MYSQL_TYPE_STRING, mysql.MYSQL_TYPE_TINY_BLOB, mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_MEDIUM_BLOB, mysql.MYSQL_TYPE_LONG_BLOB:
		column.Type = mysql.MYSQL_TYPE_VAR_STRING
	}
}
