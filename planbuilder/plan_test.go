package planbuilder_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/planbuilder"
	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

var update = flag.Bool("update", false, "rewrite the expected plans in testdata; then read the diff")

// TestPlans runs the cases in testdata. A case is comments, lines that set up
// the session, a statement, "----" and the plan, with a blank line after it.
func TestPlans(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	router := newRouter(t)
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var rewritten []string
		for one := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
			input, want, _ := strings.Cut(one, "\n----\n")
			got := explain(router, input)
			if rewritten = append(rewritten, input+"\n----\n"+got); got != want && !*update {
				t.Errorf("%s\n%s\ngot:\n%s\nwant:\n%s", file, input, got, want)
			}
		}
		if *update {
			if err := os.WriteFile(file, []byte(strings.Join(rewritten, "\n\n")+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func explain(router *routing.Router, input string) string {
	lines := strings.Split(input, "\n")
	var mode lexer.Mode
	request := newRequest(router, nil)
	for _, line := range lines[:len(lines)-1] {
		switch setting, value, _ := strings.Cut(line, " "); setting {
		case "use":
			request.Keyspace, value, _ = strings.Cut(value, "@")
			request.Tablet, _ = vschema.ParseTabletType(value)
		case "begin":
			request.HomeOnly = true
		case "sql_mode":
			mode = lexer.ParseMode(value)
		}
	}
	var built *plan.Plan
	var err error
	if request.Bindings, err = bind(lines[len(lines)-1], mode); err == nil {
		built, err = planbuilder.Build(request)
	}
	if err != nil {
		return err.Error()
	}
	describer := plan.Describer{Bindings: request.Bindings, Shards: func(route *plan.Route) []string { return onlyShard(route, request.Bindings) }}
	return strings.Join(describer.Describe(built).Lines(), "\n")
}

func onlyShard(route *plan.Route, bindings *plan.Bindings) []string {
	if route.Kind != plan.EqualUnique {
		return nil
	}
	value, _ := bindings.Value(route.Value)
	id, _ := bindings.Locate(route.Vindex, value)
	return []string{route.Keyspace.ShardFor(id).Name}
}

func TestGuardsSayWhichStatementsAPlanServes(t *testing.T) {
	router := newRouter(t)
	for _, c := range []struct {
		planned, other string
		serves         bool
	}{
		{"select 1 from customer where id = 1", "select 2 from customer where id = 4", true},
		{"select 1 from customer where id = '1'", "select 1 from customer where id = '4 apples'", false},
		{"select id, name from customer order by 1", "select id, name from customer order by 2", false},
		{"select id as 'a' from customer order by a", "select id as 'b' from customer order by a", false},
		{
			"select id from customer where id = 1 union select id from orders where customer_id = 1",
			"select id from customer where id = 4 union select id from orders where customer_id = 4", true,
		},
		{
			"select id from customer where id = 1 union select id from orders where customer_id = 1",
			"select id from customer where id = 1 union select id from orders where customer_id = 4", false,
		},
		{
			"select count(*) from orders group by id % 2 order by id % 2",
			"select count(*) from orders group by id % 2 order by id % 3", false,
		},
	} {
		planned, _ := bind(c.planned, 0)
		other, _ := bind(c.other, 0)
		built, err := planbuilder.Build(newRequest(router, planned))
		if err != nil || string(planned.Statement.Shape) != string(other.Statement.Shape) {
			t.Fatalf("%s: %v, or the shapes differ", c.planned, err)
		}
		if !built.Serves(planned) || built.Serves(other) != c.serves {
			t.Errorf("the plan of %q serves %q: %t, want %t", c.planned, c.other, built.Serves(other), c.serves)
		}
	}
}

func TestHugeStatementsAreRefusedBeforeTheParser(t *testing.T) {
	router := newRouter(t)
	for want, sql := range map[string]string{
		"nests more than 500":   "select " + strings.Repeat("(", 600) + "1" + strings.Repeat(")", 600),
		"more than 100000":      "select 1" + strings.Repeat("+1", 60_000),
		"than 100000 tokens":    "select " + strings.Repeat("~", 200_000) + "1",
		"expands to more than ": "with a as (select 1 x)" + doublingCTEs(20) + " select * from a" + strings.Repeat("a", 20),
	} {
		if got := explain(router, sql); !strings.Contains(got, want) {
			t.Errorf("%.40s: got %.200s, want %q", sql, got, want)
		}
	}
}

func doublingCTEs(count int) string {
	var text strings.Builder
	for name := "a"; len(name) <= count; name += "a" {
		text.WriteString(", a" + name + " as (select p.x from " + name + " p, " + name + " q)")
	}
	return text.String()
}

// FuzzBuild looks for text that makes the planner panic.
func FuzzBuild(f *testing.F) {
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		for one := range strings.SplitSeq(string(text), "\n\n") {
			input, _, _ := strings.Cut(one, "\n----\n")
			f.Add(input[strings.LastIndex(input, "\n")+1:])
		}
	}
	router := newRouter(f)
	f.Fuzz(func(t *testing.T, sql string) {
		bindings, err := bind(sql, 0)
		if err != nil {
			return
		}
		if built, err := planbuilder.Build(newRequest(router, bindings)); err == nil && !built.Serves(bindings) {
			t.Errorf("the plan of %q does not serve it", sql)
		}
		if shadow, err := planbuilder.Shadow(newRequest(router, bindings)); err == nil && shadow.Root == nil {
			t.Errorf("the shadow of %q is empty", sql)
		}
	})
}
