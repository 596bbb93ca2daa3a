package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/workflow/course"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// DefaultWait is how long an Apply waits for the proxies. It outlasts a dead proxy's lease.
const DefaultWait = 10 * time.Second

// Options adjusts an Apply.
type Options struct {
	// DryRun makes every check and tells what would change, but changes nothing.
	DryRun bool
	// Force overrides the checks that protect existing rows and running workflows.
	Force bool
	// Wait is the time that proxies get to answer. Zero means DefaultWait.
	Wait time.Duration
}

// proposal is one Apply.
type proposal struct {
	// faults were found while decoding, and are reported together with those of the content.
	faults vschema.Faults
	edit   func(*topo.Change) error
	// review compares the result with the shards. It may be nil.
	review func(before, after *topo.Snapshot) (verdict, error)
}

// verdict is what a review has to say about a change that it lets pass.
type verdict struct {
	warnings []string
	// preparations get the shards ready.
	preparations []step
}

type step struct {
	what string
	run  func(context.Context) error
}

func (v *verdict) warnf(format string, args ...any) {
	v.warnings = append(v.warnings, fmt.Sprintf(format, args...))
}

var errDryRun = errors.New("dry run")

func (a *Admin) apply(ctx context.Context, p proposal, options Options) error {
	var found verdict
	var proposed *topo.Change
	revision, err := a.store.Update(ctx, func(change *topo.Change) (err error) {
		if found, err = p.examine(change, options.Force); err != nil {
			return fmt.Errorf("nothing was stored: %w", err)
		}
		if options.DryRun {
			proposed = change
			return errDryRun
		}
		if err := a.prepare(ctx, found); err != nil {
			return fmt.Errorf("nothing was stored: %w", err)
		}
		return nil
	})
	if err != nil && !errors.Is(err, errDryRun) {
		return err
	}
	for _, warning := range found.warnings {
		a.notef("Warning: %s", warning)
	}
	if !options.DryRun {
		return a.await(ctx, revision, options)
	}
	return a.rehearse(ctx, proposed, found, options)
}

func (a *Admin) prepare(ctx context.Context, found verdict) error {
	for _, step := range found.preparations {
		if err := step.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", step.what, err)
		}
		a.notef("Done: %s.", step.what)
	}
	return nil
}

// rehearse tells what a valid change would do.
func (a *Admin) rehearse(ctx context.Context, change *topo.Change, found verdict, options Options) error {
	after, err := change.Result()
	if err != nil {
		return err
	}
	a.showDifference(change.Base, after)
	for _, step := range found.preparations {
		a.notef("Would %s.", step.what)
	}
	if err := a.showImpact(ctx, change.Base, after, options); err != nil {
		return err
	}
	a.notef("Dry run: the document is valid, and nothing was stored.")
	return nil
}

func (p proposal) examine(change *topo.Change, force bool) (verdict, error) {
	if err := p.edit(change); err != nil {
		return verdict{}, err
	}
	after, err := change.Result()
	faults, err := asFaults(err)
	if err != nil {
		return verdict{}, err
	}
	faults = slices.Concat(p.faults, faults)
	if !force && len(faults) == 0 {
		faults = course.Undercut(change.Base, after)
	}
	if p.review == nil {
		return verdict{}, faults.Err()
	}
	found, err := p.review(change.Base, after)
	more, err := asFaults(err)
	return found, cmp.Or(err, append(faults, more...).Err())
}

// asFaults tells a list of faults, to which more can be added, from an error that stops all work.
func asFaults(err error) (vschema.Faults, error) {
	if faults, ok := errors.AsType[vschema.Faults](err); ok {
		return faults, nil
	}
	return nil, err
}

func decode[T any](text []byte) (T, vschema.Faults, error) {
	document, err := vschema.Decode[T](text)
	faults, err := asFaults(err)
	return document, faults, err
}

func (a *Admin) await(ctx context.Context, revision int64, options Options) error {
	serving, err := a.uptake(ctx, revision, options)
	if err != nil {
		return fmt.Errorf("stored as revision %d, but %w", revision, err)
	}
	a.notef("Stored as revision %d. Live proxies that serve it: %d.", revision, serving)
	return nil
}

// uptake waits until all live proxies serve the revision, and counts them.
func (a *Admin) uptake(ctx context.Context, revision int64, options Options) (serving int, err error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(options.Wait, DefaultWait))
	defer cancel()
	uptake, err := a.store.Await(ctx, revision)
	for _, name := range uptake.Gone {
		a.notef("Warning: proxy %s did not answer and is no longer live; if it still runs, it serves the old topology until it reaches etcd", name)
	}
	return uptake.Serving, cmp.Or(err, uptake.Err())
}
