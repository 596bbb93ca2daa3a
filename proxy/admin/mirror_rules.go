package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
)

// GetMirrorRules returns the mirror rules in force.
func (a *Admin) GetMirrorRules(ctx context.Context) (routing.MirrorRules, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return routing.MirrorRules{}, err
	}
	return routing.MirrorRules{Rules: orEmpty(snapshot.MirrorRules.Rules)}, nil
}

// ApplyMirrorRules replaces all mirror rules, and returns them as they are stored.
func (a *Admin) ApplyMirrorRules(ctx context.Context, text []byte, options Options) (routing.MirrorRules, error) {
	document, faults, err := decode[routing.MirrorRules](text)
	if err != nil {
		return document, err
	}
	document.Rules = orEmpty(document.Rules)
	return document, a.apply(ctx, proposal{
		faults: faults,
		edit: func(change *topo.Change) error {
			change.SetMirrorRules(document)
			change.ByHand = true
			return nil
		},
		review: func(_, _ *topo.Snapshot) (found verdict, _ error) {
			for _, rule := range document.Rules {
				if rule.Percent == 0 {
					found.warnf("mirror rule %s repeats no read, since its percent is 0 or missing", rule.FromTable)
				}
			}
			return found, nil
		},
	}, options)
}

// GetMirrorCounts adds up what the live proxies have counted for each mirror rule.
func (a *Admin) GetMirrorCounts(ctx context.Context) ([]engine.MirrorCount, error) {
	answers, err := ask[engine.MirrorCount](ctx, a, topo.MirrorCounts, DefaultWait)
	sums := map[[2]string]engine.MirrorCount{}
	for _, count := range answers {
		key := [2]string{count.From, count.To}
		count.Same += sums[key].Same
		count.Different += sums[key].Different
		count.Failed += sums[key].Failed
		count.Dropped += sums[key].Dropped
		sums[key] = count
	}
	return orEmpty(slices.SortedFunc(maps.Values(sums), func(a, b engine.MirrorCount) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})), err
}
