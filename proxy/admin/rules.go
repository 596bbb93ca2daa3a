package admin

import (
	"context"

	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
)

// RuleSet is one kind of rules, whose document is a T.
type RuleSet[T any] struct {
	kind   topo.RuleKind
	stored func(*topo.Snapshot) T
	set    func(*topo.Change, T)
	// withLists makes absent lists print as [] and not as null.
	withLists func(T) T
	review    func(*Admin, context.Context, *topo.Snapshot) (verdict, error)
}

// The kinds of rules.
var (
	RoutingRules = RuleSet[routing.Document]{
		kind:   topo.TableRules,
		stored: func(s *topo.Snapshot) routing.Document { return s.Rules },
		set:    (*topo.Change).SetRules,
		withLists: func(d routing.Document) routing.Document {
			d.Rules = orEmpty(d.Rules)
			for i, rule := range d.Rules {
				d.Rules[i].ToTables = orEmpty(rule.ToTables)
			}
			return d
		},
		review: (*Admin).reviewRoutingRules,
	}
	KeyspaceRules = RuleSet[routing.KeyspaceRules]{
		kind:   topo.KeyspaceRules,
		stored: func(s *topo.Snapshot) routing.KeyspaceRules { return s.KeyspaceRules },
		set:    (*topo.Change).SetKeyspaceRules,
		withLists: func(d routing.KeyspaceRules) routing.KeyspaceRules {
			return routing.KeyspaceRules{Rules: orEmpty(d.Rules)}
		},
		review: (*Admin).reviewKeyspaceRules,
	}
	MirrorRules = RuleSet[routing.MirrorRules]{
		kind:      topo.MirrorRules,
		stored:    func(s *topo.Snapshot) routing.MirrorRules { return s.MirrorRules },
		set:       (*topo.Change).SetMirrorRules,
		withLists: func(d routing.MirrorRules) routing.MirrorRules { return routing.MirrorRules{Rules: orEmpty(d.Rules)} },
		review:    (*Admin).reviewMirrorRules,
	}
)

// orEmpty returns a copy of the list that is never nil.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// Get returns the rules in force.
func (r RuleSet[T]) Get(ctx context.Context, a *Admin) (document T, err error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return document, err
	}
	return r.withLists(r.stored(snapshot)), nil
}

// Apply replaces all rules of the kind, and returns them as they are stored.
func (r RuleSet[T]) Apply(ctx context.Context, a *Admin, text []byte, options Options) (T, error) {
	document, faults, err := decode[T](text)
	if err != nil {
		return document, err
	}
	document = r.withLists(document)
	return document, a.apply(ctx, proposal{
		faults: faults,
		edit: func(change *topo.Change) error {
			r.set(change, document)
			change.ByHand = true
			return nil
		},
		review: func(_, after *topo.Snapshot) (verdict, error) { return r.review(a, ctx, after) },
	}, options)
}

func (a *Admin) reviewRoutingRules(ctx context.Context, after *topo.Snapshot) (verdict, error) {
	if len(after.Rules.Rules) == 0 {
		return verdict{}, nil
	}
	shards := a.survey(ctx, after)
	router := shards.router(after)
	found := verdict{warnings: router.Surprises()}
	for _, rule := range router.Rules() {
		for _, target := range rule.Targets {
			if !target.Exists() && shards[target.Keyspace.Name].Err == nil {
				found.warnf("rule %s leads to %s, which is not on the shards", rule.Rule, target)
			}
		}
	}
	shards.warnOfGaps(&found, "the checks that targets have the same columns and that no table shadows a rule")
	return found, router.CheckColumns().Err()
}

func (a *Admin) reviewKeyspaceRules(ctx context.Context, after *topo.Snapshot) (verdict, error) {
	shards := a.survey(ctx, after)
	found := verdict{warnings: shards.router(after).LostByRedirects()}
	shards.warnOfGaps(&found, "the check that the new keyspace has every table")
	return found, nil
}

func (*Admin) reviewMirrorRules(_ context.Context, after *topo.Snapshot) (found verdict, _ error) {
	for _, rule := range after.MirrorRules.Rules {
		if rule.Percent == 0 {
			found.warnf("mirror rule %s repeats no read, since its percent is 0 or missing", rule.FromTable)
		}
	}
	return found, nil
}
