package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Drafts are the texts of documents that stand in for the stored ones. Those that are nil do not.
type Drafts struct {
	Rules, KeyspaceRules []byte
	// VSchemas is by keyspace.
	VSchemas map[string][]byte
}

// Explain plans a statement as a proxy would once the drafts were applied. The target is what follows USE.
func (a *Admin) Explain(ctx context.Context, target, sql string, drafts Drafts) (*plan.Description, error) {
	var statement lexer.Statement
	if err := statement.Scan([]byte(sql), 0); err != nil {
		return nil, err
	}
	if statement.Params > 0 {
		return nil, errors.New("write a value in place of each ?, since the plan depends on its type")
	}
	snapshot, err := a.withDrafts(ctx, drafts)
	if err != nil {
		return nil, err
	}
	where, err := parseTarget(snapshot, target)
	if err != nil {
		return nil, err
	}
	shards := a.survey(ctx, snapshot)
	for _, name := range slices.Sorted(maps.Keys(shards)) {
		if err := shards[name].Err; err != nil {
			a.notef("Warning: the plan may differ from a proxy's, since shards of %s cannot be read: %v", name, err)
		}
	}
	built, description, err := engine.Preview(shards.router(snapshot), where, &statement)
	if err != nil {
		return nil, err
	}
	for _, table := range slices.Concat(built.Writes, built.Reads) {
		if !table.Exists() {
			a.notef("Warning: table %s is not on the shards", table)
		}
	}
	return description, nil
}

func parseTarget(snapshot *topo.Snapshot, text string) (target engine.Target, err error) {
	keyspace, suffix, suffixed := strings.Cut(text, "@")
	tablet, known := vschema.ParseTabletType(suffix)
	if suffixed && !known {
		return target, fmt.Errorf("%q is not primary, replica or rdonly", suffix)
	}
	if keyspace != "" {
		_, err = keyspaceIn(snapshot, keyspace)
	}
	return engine.Target{Keyspace: keyspace, Tablet: tablet}, err
}

func (a *Admin) withDrafts(ctx context.Context, drafts Drafts) (*topo.Snapshot, error) {
	snapshot, err := a.load(ctx)
	if err != nil {
		return nil, err
	}
	change := snapshot.Edit()
	faults := []error{
		setDraft("routing rules", drafts.Rules, change.SetRules),
		setDraft("keyspace routing rules", drafts.KeyspaceRules, change.SetKeyspaceRules),
	}
	for name, text := range drafts.VSchemas {
		_, err := keyspaceIn(snapshot, name)
		faults = append(faults, err, setDraft("VSchema of "+name, text, func(d vschema.Document) { change.SetVSchema(name, d) }))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return change.Result()
}

func setDraft[T any](what string, text []byte, set func(T)) error {
	if text == nil {
		return nil
	}
	document, err := vschema.Decode[T](text)
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	set(document)
	return nil
}
