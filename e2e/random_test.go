package e2e

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
	"github.com/switchyard-sql/switchyard/e2e/randsql"
)

var (
	randomSeed    = flag.Uint64("seed", 1, "seed of the random rows and statements")
	randomQueries = flag.Int("queries", 1000, "how many random queries to compare; the writes are half as many")
	randomFirst   = flag.Uint64("case", 0, "number of the first random case")
	randomReports = flag.Int("reports", 5, "stop after this many differences")
)

// randomServer answers the statements of a case.
type randomServer func(randsql.Statement) harness.Answer

// randomRun compares random cases on two servers that should agree.
type randomRun struct {
	got, want randomServer
	// twins are MySQL again, with the rows in another order or with other plans. Where
	// MySQL disagrees with itself there is no right answer, and the case does not count.
	twins []randomServer
	// reset and inspect, if set, run before and after each case.
	reset   func()
	inspect []randsql.Statement
}

func TestRandomQueries(t *testing.T) {
	t.Parallel()
	pair := loadedRandomTables(t, *randomSeed)
	reversed, keyless := randomTwin(t), randomDatabase(t, randsql.Table.CreateKeyless)
	randomLoad(t, reversed, keyless)
	run := randomRun{got: serverOf(t, pair.Proxy), want: serverOf(t, pair.Oracle)}
	run.twins = []randomServer{serverOf(t, reversed), serverOf(t, keyless), respelling(run.want)}
	run.compare(t, randsql.Reads, *randomQueries)
}

func TestRandomWrites(t *testing.T) {
	t.Parallel()
	keyspaces := randomKeyspaces(t, false)
	pair := keyspaces["main"].Compare(t)
	twin := randomTwin(t)
	run := randomRun{got: serverOf(t, pair.Proxy), want: serverOf(t, pair.Oracle), twins: []randomServer{serverOf(t, twin)}, inspect: randomContents()}
	placement := newPlacementCheck(t, keyspaces)
	run.reset = func() {
		placement.run(t)
		randomLoad(t, pair.Proxy, pair.Oracle, twin)
	}
	run.compare(t, randsql.Writes, *randomQueries/2)
	placement.run(t)
}

// A twin excuses a case, so it must be rare for one to disagree with the oracle.
func TestRandomStatementsAreDetermined(t *testing.T) {
	t.Parallel()
	twin, oracle := randomTwin(t), randomDatabase(t, randsql.Table.Create)
	randomLoad(t, twin, oracle)
	run := randomRun{want: serverOf(t, oracle)}
	undetermined, failing, total := 0, 0, uint64(*randomQueries/2)
	try := func(c randsql.Case, servers ...randomServer) {
		for _, run.got = range servers {
			if difference := run.difference(c, run.got, run.want); difference != "" {
				undetermined++
				t.Log(run.report(c, difference))
				return
			}
		}
	}
	for number := range total {
		c := randsql.Reads(*randomSeed, *randomFirst+number)
		try(c, serverOf(t, twin), respelling(run.want))
		if answer := run.want(c.Statements[len(c.Statements)/2]); answer.Err != nil {
			failing++
			t.Log(c, answer.Err)
		}
	}
	run.reset, run.inspect = func() { randomLoad(t, twin, oracle) }, randomContents()
	for number := range total / 25 {
		try(randsql.Writes(*randomSeed, *randomFirst+number), serverOf(t, twin))
	}
	if undetermined*100 > int(total) || failing*20 > int(total) {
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
		switch difference := r.difference(c, r.got, r.want); {
		case difference == "":
		case r.undetermined(c, difference):
			excused++
			if !slices.ContainsFunc(r.twins, func(twin randomServer) bool { return r.difference(c, r.got, twin) == "" }) {
				t.Logf("-seed=%d -case=%d: MySQL has several answers, and ours is none of them\n%s=> %s", *randomSeed, number, c, difference)
			}
		default:
			reports++
			t.Errorf("-seed=%d -case=%d\n%s", *randomSeed, number, r.report(c, difference))
		}
	}
	t.Logf("%d statements, %d differences, %d cases on which MySQL disagrees with itself", done, reports, excused)
}

func (r randomRun) undetermined(c randsql.Case, difference string) bool {
	if strings.Contains(difference, "want ERROR 1030") || strings.Contains(difference, "want ERROR 1022") { // MySQL tripped over a temporary table of its own
		return true
	}
	return slices.ContainsFunc(r.twins, func(twin randomServer) bool {
		own := differenceKind(r.difference(c, twin, r.want))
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
		next := r.difference(simpler, r.got, r.want)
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
		plan := r.got(s)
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

// difference runs a case on two servers.
func (r randomRun) difference(c randsql.Case, got, want randomServer) (first string) {
	if r.reset != nil {
		r.reset()
	}
	statements := slices.Concat(c.Statements, r.inspect)
	for i, s := range statements {
		difference := harness.Difference(s.SQL, got(s), want(s))
		if first == "" && difference != "" && len(statements) > 1 {
			first = fmt.Sprintf("%s (statement %d: %.40s)", difference, i+1, s.SQL)
		} else if first == "" {
			first = difference
		}
	}
	return first
}
