package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/switchyard-sql/switchyard/topo"
)

// History lists the versions of one kind of rules, the one in force first.
func (a *Admin) History(ctx context.Context, kind topo.RuleKind) ([]topo.Version, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return nil, err
	}
	return a.store.History(ctx, snapshot, kind)
}

// FormerRules returns the document to apply for a rollback: that of a revision, or with nil the one before the present.
func (a *Admin) FormerRules(ctx context.Context, kind topo.RuleKind, revision *int64, options Options) ([]byte, error) {
	versions, err := a.History(ctx, kind)
	if err != nil {
		return nil, err
	}
	at := 1
	if revision != nil {
		if at = slices.IndexFunc(versions, func(v topo.Version) bool { return v.Revision == *revision }); at < 0 {
			return nil, fmt.Errorf("the history of these rules has no revision %d", *revision)
		}
	} else if len(versions) == 1 {
		return nil, errors.New("these rules have no earlier version")
	}
	if !options.Force && slices.ContainsFunc(versions[:at+1], func(v topo.Version) bool { return v.ReplacedByWorkflow }) {
		return nil, fmt.Errorf("a workflow has changed the rules since revision %d, so its tables may lack later writes; "+
			"undo a move with MoveTables reversetraffic, or use --force", versions[at].Revision)
	}
	a.notef("Going back to the rules of revision %d.", versions[at].Revision)
	return versions[at].Document, nil
}
