package admin

import (
	"context"

	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
)

// GetKeyspaceRoutingRules returns the keyspace routing rules in force.
func (a *Admin) GetKeyspaceRoutingRules(ctx context.Context) (routing.KeyspaceRules, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return routing.KeyspaceRules{}, err
	}
	return routing.KeyspaceRules{Rules: orEmpty(snapshot.KeyspaceRules.Rules)}, nil
}

// ApplyKeyspaceRoutingRules replaces all keyspace routing rules, and returns them as they are stored.
func (a *Admin) ApplyKeyspaceRoutingRules(ctx context.Context, text []byte, options Options) (routing.KeyspaceRules, error) {
	document, faults, err := decode[routing.KeyspaceRules](text)
	if err != nil {
		return document, err
	}
	document.Rules = orEmpty(document.Rules)
	return document, a.apply(ctx, proposal{
		faults: faults,
		edit: func(change *topo.Change) error {
			change.SetKeyspaceRules(document)
			change.ByHand = true
			return nil
		},
		review: func(_, after *topo.Snapshot) (verdict, error) {
			shards := a.survey(ctx, after)
			found := verdict{warnings: shards.router(after).LostByRedirects()}
			shards.warnOfGaps(&found, "the check that the new keyspace has every table")
			return found, nil
		},
	}, options)
}
