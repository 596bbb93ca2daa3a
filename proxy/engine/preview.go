package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/switchyard-sql/switchyard/planbuilder"
	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Target is where a connection points, as after USE.
type Target struct {
	Keyspace string
	Tablet   vschema.TabletType
	// HomeOnly keeps the plan from reading copies.
	HomeOnly bool
}

var plannedVerbs = []string{"select", "with", "table", "values", "insert", "replace", "update", "delete"}

// Preview plans a statement as a new connection would have it planned, and describes the plan. It does no I/O.
func Preview(router *routing.Router, target Target, statement *lexer.Statement) (*plan.Plan, *plan.Description, error) {
	if !slices.Contains(plannedVerbs, statement.Verb) {
		return nil, nil, errors.New("only SELECT, INSERT, REPLACE, UPDATE and DELETE have a plan")
	}
	x := &execution{bindings: plan.Bindings{Statement: statement, Outside: nobody{}}}
	x.query.Statement = statement
	built, err := planbuilder.Build(planbuilder.Request{
		Router: router, Bindings: &x.bindings, Keyspace: target.Keyspace, Tablet: target.Tablet,
		HomeOnly: target.HomeOnly, OwnsVariable: session.OwnsVariable,
	})
	if err != nil {
		return nil, nil, err
	}
	describer := plan.Describer{Bindings: &x.bindings, Shards: x.shardNames}
	return built, describer.Describe(built), nil
}

// nobody stands in for the client of a statement that is not run.
type nobody struct{}

func (nobody) Param(int) (vschema.Value, bool)      { return vschema.Value{}, false }
func (nobody) AppendParam(dst []byte, _ int) []byte { return append(dst, '?') }
func (nobody) AppendSession(dst []byte, name string) []byte {
	return fmt.Appendf(dst, "<%s>", name)
}
