package stats

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// boundKinds gives each parameter a value of some kind.
type boundKinds struct {
	plan.Outside
	kinds []vschema.ValueKind
}

func (b boundKinds) Param(index int) (vschema.Value, bool) {
	return vschema.Value{Kind: b.kinds[index]}, true
}

func bind(t *testing.T, sql string, params ...vschema.ValueKind) *plan.Bindings {
	t.Helper()
	var statement lexer.Statement
	if err := statement.Scan([]byte(sql), 0); err != nil {
		t.Fatal(err)
	}
	return &plan.Bindings{Statement: &statement, Outside: boundKinds{kinds: params}}
}

func TestWording(t *testing.T) {
	for _, c := range []struct {
		sql, text, example string
		params             []vschema.ValueKind
	}{
		{"select  a,\n b from t1 where c = 'x' and d>-7.5", "select a, b from t1 where c = ? and d>-?", "select a, b from t1 where c = '1' and d>-1.0", nil},
		{"/* x */ select /*+ set_var(a = 'x') */ \"x\", x'07', 2e3 -- x", "select ?, ?, ?", "select '1', 0x31, 1e0", nil},
		{"select /*!80000 'x', */ 2", "select ?, ?", "select '1', 1", nil},
		{"delete from t where a in (7, 8, 9) or b in ('x')", "delete from t where a in (?) or b in (?)", "delete from t where a in (1) or b in ('1')", nil},
		{"insert into t values (7, null, 'x'), (8, 8, 'y') as n", "insert into t values (?, null, ?) as n", "insert into t values (1, null, '1') as n", nil},
		{
			"select ? from t where a in (?, ?) limit ?", "select ? from t where a in (?) limit ?", "select null from t where a in ('1') limit 1",
			[]vschema.ValueKind{vschema.Null, vschema.String, vschema.Float, vschema.Int},
		},
	} {
		if got := wordingOf(bind(t, c.sql, c.params...)); got != (Wording{c.text, c.example}) {
			t.Errorf("%s gives %q", c.sql, got)
		}
	}
	if got := wordingOf(bind(t, "select "+strings.Repeat("a + ", longestWording)+"1")); len(got.Text) > longestWording+3 || got.Example != "" {
		t.Errorf("a long statement keeps %d and %d bytes", len(got.Text), len(got.Example))
	}
}

func samplePlan() (*plan.Plan, *vschema.Shard) {
	keyspace := &vschema.Keyspace{Name: "ks", Shards: []*vschema.Shard{{Keyspace: "ks", Name: "-"}}}
	table := &vschema.Table{Keyspace: keyspace, Name: "t"}
	route := &plan.Route{Routing: plan.Routing{Keyspace: keyspace}}
	return &plan.Plan{Root: route, Reads: []*vschema.Table{table}, Hits: []plan.Hit{{Rule: "t", Target: table}}}, keyspace.Shards[0]
}

func run(tally *Tally, r *Registry, m *Meter, bindings *plan.Bindings, shard *vschema.Shard) {
	tally.Start(r, bindings.Statement)
	tally.Planned(m, bindings)
	tally.Visit(shard)
	tally.Finish(bindings.Statement, Caller{}, nil)
}

func TestCachedPlanIsCountedWithoutAllocationOrLocks(t *testing.T) {
	r, bindings := New(Config{SlowQuery: time.Hour}), bind(t, "select 1")
	p, shard := samplePlan()
	meter, tally := r.Meter(Origin{}, p), &Tally{}
	run(tally, r, meter, bindings, shard)

	r.mu.Lock()
	r.shapes.mu.Lock()
	allocations := testing.AllocsPerRun(98, func() { run(tally, r, meter, bindings, shard) })
	r.shapes.mu.Unlock()
	r.mu.Unlock()
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
	if counts := [...]uint64{r.Hits("t", "ks.t"), r.Shard(shard).Count, r.Shapes()[0].Count}; counts != [...]uint64{100, 100, 100} {
		t.Errorf("the rule, the shard and the shape count %v", counts)
	}
}

func TestFloodOfShapesKeepsTheCostlyOnes(t *testing.T) {
	r, tally := New(Config{SlowQuery: time.Hour}), &Tally{}
	p, shard := samplePlan()
	costly, cheap := r.Meter(Origin{}, p), r.Meter(Origin{}, p)
	run(tally, r, costly, bind(t, "select costly"), shard)
	run(tally, r, cheap, bind(t, "select cheap"), shard)
	costly.shape.Load().time.Store(int64(time.Hour))
	cheap.shape.Load().time.Store(0)
	for i := range 3 * maxShapes {
		run(tally, r, r.Meter(Origin{}, p), bind(t, fmt.Sprint("select c", i)), shard)
	}
	if shapes := r.Shapes(); len(shapes) > maxShapes || shapes[0].Text != "select costly" || !cheap.shape.Load().dropped.Load() {
		t.Errorf("%d shapes are left, the first being %s", len(shapes), shapes[0].Text)
	}
	run(tally, r, cheap, bind(t, "select cheap"), shard)
	if cheap.shape.Load().dropped.Load() {
		t.Error("a dropped shape that runs again is not listed")
	}
}
