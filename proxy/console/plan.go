package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/vschema"
)

const longestQuestion = 64 << 10

var errHidden = errors.New("access denied: the statement needs a keyspace that you may not read")

type question struct {
	SQL      string `json:"sql"`
	Keyspace string `json:"keyspace"`
	Tablet   string `json:"tablet"`
}

// answerPlan has no connection to a shard within reach, so it cannot run the statement.
func (s Sources) answerPlan(w http.ResponseWriter, r *http.Request, v viewer) {
	var q question
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, longestQuestion)).Decode(&q); err != nil {
		http.Error(w, fmt.Sprintf("cannot read the request, which must be JSON of at most %d KiB: %v", longestQuestion>>10, err), http.StatusBadRequest)
		return
	}
	switch description, err := s.plan(q, v); {
	case errors.Is(err, errHidden):
		http.Error(w, err.Error(), http.StatusForbidden)
	case err != nil:
		http.Error(w, wire.SQLError(err).Message, http.StatusBadRequest)
	default:
		answerJSON(w, description)
	}
}

func (s Sources) plan(q question, v viewer) (*plan.Description, error) {
	tablet, known := vschema.ParseTabletType(cmp.Or(q.Tablet, vschema.Primary.String()))
	if !known {
		return nil, fmt.Errorf("unknown tablet type %q", q.Tablet)
	}
	if q.Keyspace != "" && !v.sees(q.Keyspace) {
		return nil, errHidden
	}
	var statement lexer.Statement
	if err := statement.Scan([]byte(q.SQL), 0); err != nil {
		return nil, err
	}
	router, target := s.Topology.Router(), engine.Target{Keyspace: q.Keyspace, Tablet: tablet}
	built, description, err := engine.Preview(router, target, &statement)
	if err == nil && !v.seesPlan(built) { // As on the MySQL port, the home stands in for a copy that the user may not read.
		target.HomeOnly = true
		built, description, err = engine.Preview(router, target, &statement)
	}
	if err != nil {
		return nil, err
	}
	if !v.seesPlan(built) {
		return nil, errHidden
	}
	v.hideOptions(description)
	return description, nil
}

func (v viewer) seesPlan(p *plan.Plan) bool {
	return !slices.ContainsFunc(slices.Concat(p.Reads, p.Writes), func(table *vschema.Table) bool { return !v.sees(table.Keyspace.Name) })
}

func (v viewer) hideOptions(node *plan.Description) {
	node.Options = slices.DeleteFunc(node.Options, func(option plan.Option) bool { return !v.seesTables(option.Tables...) })
	if !v.sees(node.Keyspace) { // It lends a shard to a statement without tables.
		node.Keyspace = ""
	}
	for _, input := range node.Inputs {
		v.hideOptions(input)
	}
}
