package admin

import (
	"context"

	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
)

// GetRoutingRules returns the rules in force.
func (a *Admin) GetRoutingRules(ctx context.Context) (routing.Document, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return routing.Document{}, err
	}
	return withEmptyLists(snapshot.Rules), nil
}

// ApplyRoutingRules replaces all rules, and returns them as they are stored.
func (a *Admin) ApplyRoutingRules(ctx context.Context, text []byte, options Options) (routing.Document, error) {
	document, faults, err := decode[routing.Document](text)
	if err != nil {
		return document, err
	}
	document = withEmptyLists(document)
	return document, a.apply(ctx, proposal{
		faults: faults,
		edit: func(change *topo.Change) error {
			change.SetRules(document)
			change.ByHand = true
			return nil
		},
		review: func(_, after *topo.Snapshot) (verdict, error) {
			if len(document.Rules) == 0 {
				return verdict{}, nil
			}
			shards := a.survey(ctx, after)
			router := shards.router(after)
			found := verdict{warnings: router.Surprises()}
			shards.warnOfGaps(&found, "the checks that targets have the same columns and that no table shadows a rule")
			return found, router.CheckColumns().Err()
		},
	}, options)
}

// withEmptyLists makes absent lists print as [] and not as null.
func withEmptyLists(document routing.Document) routing.Document {
	rules := make([]routing.Rule, len(document.Rules))
	for i, rule := range document.Rules {
		rules[i] = routing.Rule{FromTable: rule.FromTable, ToTables: orEmpty(rule.ToTables)}
	}
	return routing.Document{Rules: rules}
}

// orEmpty makes an absent list print as [] and not as null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
