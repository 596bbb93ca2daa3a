package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/switchyard-sql/switchyard/topo"
)

// History lists the versions of the rules, the one in force first.
func (r RuleSet[T]) History(ctx context.Context, a *Admin) ([]topo.Version, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return nil, err
	}
	return a.store.History(ctx, snapshot, r.kind)
}

// Rollback applies the rules of a revision, or with nil those before the present ones.
func (r RuleSet[T]) Rollback(ctx context.Context, a *Admin, revision *int64, options Options) (document T, err error) {
	versions, err := r.History(ctx, a)
	if err != nil {
		return document, err
	}
	version, err := formerVersion(versions, revision, options.Force)
	if err != nil {
		return document, err
	}
	a.notef("Going back to the rules of revision %d.", version.Revision)
	return r.Apply(ctx, a, version.Document, options)
}

func formerVersion(versions []topo.Version, revision *int64, force bool) (topo.Version, error) {
	at := 1
	if revision != nil {
		if at = slices.IndexFunc(versions, func(v topo.Version) bool { return v.Revision == *revision }); at < 0 {
			return topo.Version{}, fmt.Errorf("the history of these rules has no revision %d", *revision)
		}
	} else if len(versions) == 1 {
		return topo.Version{}, errors.New("these rules have no earlier version")
	}
	if !force && slices.ContainsFunc(versions[:at+1], func(v topo.Version) bool { return v.ReplacedByWorkflow }) {
		return topo.Version{}, fmt.Errorf("a workflow has changed the rules since revision %d, so its tables may lack later writes; "+
			"undo a move with MoveTables reversetraffic, or use --force", versions[at].Revision)
	}
	return versions[at], nil
}
