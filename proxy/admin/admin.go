// Package admin is what yardctl does: it checks documents against each other and against the
// shards, stores them in etcd, and waits until the proxies serve them.
package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/proxy/workflow/course"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// DefaultWait is how long an Apply waits for the proxies. It outlasts a dead proxy's lease.
const DefaultWait = 10 * time.Second

// Admin changes one cluster.
type Admin struct {
	store   *topo.Store
	backend backend.Config
	shards  *schema.Reader
	notes   io.Writer
}

// New returns an Admin that writes its warnings and progress to notes.
func New(store *topo.Store, login backend.Config, notes io.Writer) *Admin {
	return &Admin{store: store, backend: login, shards: schema.NewReader(login), notes: notes}
}

// Close closes the connections to the shards.
func (a *Admin) Close() { a.shards.Close() }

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
		for _, step := range found.preparations {
			if err := step.run(ctx); err != nil {
				return fmt.Errorf("nothing was stored: %s: %w", step.what, err)
			}
			a.notef("Done: %s.", step.what)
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

func (a *Admin) notef(format string, args ...any) { fmt.Fprintf(a.notes, format+"\n", args...) }

// survey is what the shards hold.
type survey map[string]*schema.Contents

func (a *Admin) survey(ctx context.Context, snapshot *topo.Snapshot) survey {
	return a.shards.ReadAll(ctx, survey(nil).router(snapshot).VSchema)
}

// router builds what is valid of the snapshot. Its faults are reported elsewhere.
func (s survey) router(snapshot *topo.Snapshot) *routing.Router {
	router, _ := snapshot.Router(schema.Tables(s))
	return router
}

func (s survey) warnOfGaps(v *verdict, checks string) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if err := s[name].Err; err != nil {
			v.warnf("left out %s for shards of %s that cannot be read: %v", checks, name, err)
		}
	}
}

func keyspaceIn(snapshot *topo.Snapshot, name string) (*vschema.Definition, error) {
	if keyspace := snapshot.Keyspace(name); keyspace != nil {
		return keyspace, nil
	}
	return nil, fmt.Errorf("keyspace %s not found; ApplyKeyspace creates one", name)
}

func (a *Admin) load(ctx context.Context) (*topo.Snapshot, error) {
	snapshot, err := a.store.Load(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot, snapshot.Readable()
}
