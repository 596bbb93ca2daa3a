package randsql

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

// Case is a few statements for one connection. It leaves no transaction open.
type Case struct {
	Statements []Statement
	recorded   *choices
	generate   func(*dice) []Statement
}

// Statement is one step of a Case.
type Statement struct {
	SQL      string
	Prepared bool
	Args     []any
	// Respelled is a query that means the same, has no parameters, and makes MySQL plan in another way.
	Respelled string
	// Loose marks the result columns in which a server may return any of the
	// values that the collation calls equal. Compare them after Fold.
	Loose []bool
}

// Reads returns a query, run twice with different literals, sometimes inside a transaction.
func Reads(seed, number uint64) Case { return newCase(seed, number, reads) }

// Writes returns a series of changes and transactions, to run on freshly loaded tables.
func Writes(seed, number uint64) Case { return newCase(seed, number, writes) }

func newCase(seed, number uint64, generate func(*dice) []Statement) Case {
	d := &dice{recorded: &choices{}, random: rand.New(rand.NewPCG(seed, number))}
	return Case{Statements: generate(d), recorded: d.recorded, generate: generate}
}

func reads(d *dice) []Statement {
	prepared, transaction := d.chance(35), d.chance(15)
	var statements []Statement
	for variant := range 1 + d.weighted(1, 3) {
		written, respelled := generator{variant: variant}, generator{variant: variant, respell: true}
		s := written.topQuery(d.part("query")).statement(prepared)
		s.Respelled = respelled.topQuery(d.part("query")).statement(false).SQL
		statements = append(statements, s)
	}
	if transaction {
		statements = append(append([]Statement{{SQL: "begin"}}, statements...), Statement{SQL: "commit"})
	}
	return statements
}

// Shrink returns the shortest case it can find that still fails.
func (c Case) Shrink(fails func(Case) bool) Case {
	best, tried := c, map[string]bool{}
	recorded := c.recorded.clone()
	accept := func() bool {
		candidate := Case{recorded: recorded.clone(), generate: c.generate}
		candidate.Statements = c.generate(&dice{recorded: candidate.recorded})
		text, bestText := candidate.String(), best.String()
		if text == bestText {
			return true
		}
		if len(text) > len(bestText) || tried[text] {
			return false
		}
		tried[text] = true
		if !fails(candidate) {
			return false
		}
		best = candidate
		return true
	}
	for before := ""; before != best.String(); {
		before = best.String()
		recorded.simplify(accept)
	}
	return best
}

// String gives the case as a script.
func (c Case) String() string {
	var script strings.Builder
	for _, s := range c.Statements {
		if s.Prepared {
			fmt.Fprintf(&script, "-- prepared, with %s\n", strings.TrimPrefix(fmt.Sprintf("%#v", s.Args), "[]interface {}"))
		}
		script.WriteString(s.SQL + ";\n")
	}
	return script.String()
}

// A literal that may travel as a parameter is written «literal» until the statement is complete.
var (
	bindableLiteral = regexp.MustCompile(`«[^»]*»`)
	bindMarks       = strings.NewReplacer("«", "", "»", "")
)

func bindable(literal string) string { return "«" + literal + "»" }

func newStatement(sql string, prepared bool) Statement {
	s := Statement{Prepared: prepared}
	s.SQL = bindableLiteral.ReplaceAllStringFunc(sql, func(marked string) string {
		literal := bindMarks.Replace(marked)
		if arg := argument(literal); prepared && arg != nil {
			s.Args = append(s.Args, arg)
			return "?"
		}
		return literal
	})
	return s
}

// argument is the Go value of a literal, or nil if a driver has none of the same type.
func argument(literal string) any {
	if n, err := strconv.ParseInt(literal, 10, 64); err == nil {
		return n
	}
	if n, err := strconv.ParseUint(literal, 10, 64); err == nil {
		return n
	}
	if x, err := strconv.ParseFloat(literal, 64); err == nil && strings.Contains(literal, "e") {
		return x
	}
	if text, ok := strings.CutPrefix(literal, "'"); ok {
		return strings.ReplaceAll(strings.TrimSuffix(text, "'"), "''", "'")
	}
	return nil
}

var accents = strings.NewReplacer("á", "a", "é", "e")

// Fold maps texts that any collation in use calls equal to one text.
func Fold(cell string) string {
	return accents.Replace(strings.ToLower(strings.TrimRight(cell, " ")))
}
