package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/switchyard-sql/switchyard/proxy/workflow/course"
	"github.com/switchyard-sql/switchyard/proxy/workflow/flow"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// WorkflowName is how commands name a workflow.
type WorkflowName struct {
	Kind           topo.WorkflowKind
	Keyspace, Name string
}

func (n WorkflowName) from(source string) topo.Workflow {
	return topo.Workflow{Kind: n.Kind, Name: n.Name, Source: source, Target: n.Keyspace}
}

// CreateMove starts to copy tables into the workflow's keyspace. No tables means all of the source's.
func (a *Admin) CreateMove(ctx context.Context, name WorkflowName, source string, tables []string) error {
	return a.create(ctx, name.from(source), func(w *topo.Workflow, _ *topo.Snapshot, keyspace *vschema.Keyspace) error {
		if tables == nil {
			tables = baseTables(keyspace)
		}
		for _, table := range tables {
			w.Tables = append(w.Tables, topo.WorkflowTable{Source: table, Target: table})
		}
		return nil
	})
}

func baseTables(keyspace *vschema.Keyspace) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(keyspace.Tables)), func(name string) bool {
		return keyspace.Tables[name].Schema == nil || keyspace.Tables[name].View != nil
	})
}

// TableSetting is one table of a Materialize, in Vitess's format.
type TableSetting struct {
	TargetTable string `json:"target_table"`
	// SourceExpression is a SELECT. Without one, the source's table of the same name is copied.
	SourceExpression string `json:"source_expression"`
	CreateDDL        string `json:"create_ddl"`
}

// CreateMaterialize starts to keep tables of the workflow's keyspace current with queries over the source.
func (a *Admin) CreateMaterialize(ctx context.Context, name WorkflowName, source string, settings []TableSetting, addToRule bool) error {
	return a.create(ctx, name.from(source), func(w *topo.Workflow, _ *topo.Snapshot, _ *vschema.Keyspace) error {
		w.AddToRule = addToRule
		for _, setting := range settings {
			table, err := setting.table(source)
			if err != nil {
				return fmt.Errorf("table %s: %w", setting.TargetTable, err)
			}
			if addToRule && table.Query != "" {
				return fmt.Errorf("only a full copy can join a rule, and %s is none; use SELECT * FROM %s, or leave out --add-to-rule", table.Target, table.Source)
			}
			w.Tables = append(w.Tables, table)
		}
		return nil
	})
}

func (s TableSetting) table(source string) (topo.WorkflowTable, error) {
	table := topo.WorkflowTable{Source: s.TargetTable, Target: s.TargetTable}
	if cmp.Or(s.CreateDDL, "copy") != "copy" {
		return table, errors.New("leave out create_ddl; a missing table is made to fit, and for another definition you can create it first")
	}
	if s.SourceExpression == "" {
		return table, nil
	}
	statement, err := flow.Parse(s.SourceExpression)
	if err != nil {
		return table, err
	}
	if cmp.Or(statement.Keyspace, source) != source {
		return table, fmt.Errorf("its query reads keyspace %s, but the source is %s", statement.Keyspace, source)
	}
	if table.Source = statement.Table; !statement.CopiesAll() {
		table.Query = s.SourceExpression
	}
	return table, nil
}

// CreateReshard starts to fill new shards. The document is the keyspace as it is to be.
func (a *Admin) CreateReshard(ctx context.Context, name WorkflowName, text []byte) error {
	layout, err := vschema.Decode[vschema.KeyspaceDocument](text)
	if err != nil {
		return err
	}
	return a.create(ctx, name.from(name.Keyspace), func(w *topo.Workflow, snapshot *topo.Snapshot, keyspace *vschema.Keyspace) error {
		change := snapshot.Edit()
		change.SetKeyspace(keyspace.Name, layout)
		if _, err := change.Result(); err != nil {
			return err
		}
		if w.Standby, err = newShards(keyspace, layout); err != nil {
			return err
		}
		return a.listResharded(ctx, w, snapshot, keyspace)
	})
}

func newShards(keyspace *vschema.Keyspace, layout vschema.KeyspaceDocument) (map[string]vschema.ShardDocument, error) {
	shards := maps.Clone(layout.Shards)
	for name, entry := range layout.Shards {
		at := slices.IndexFunc(keyspace.Shards, func(old *vschema.Shard) bool { return old.Primary == entry.Primary && old.Database == entry.Database })
		switch {
		case at < 0:
		case keyspace.Shards[at] == keyspace.Shard(name):
			delete(shards, name)
		default:
			return nil, fmt.Errorf("shard %s needs a database of its own, since %s holds %s until the switch", name, entry.Database, keyspace.Shards[at])
		}
	}
	if len(shards) == 0 {
		return nil, errors.New("the document has no new shard")
	}
	return shards, nil
}

// listResharded gives the workflow every table of the shards that go, and creates the new databases.
func (a *Admin) listResharded(ctx context.Context, w *topo.Workflow, snapshot *topo.Snapshot, keyspace *vschema.Keyspace) error {
	for _, name := range baseTables(keyspace) {
		if slices.ContainsFunc(keyspace.Tables[name].Shards(), func(shard *vschema.Shard) bool { return course.Replaced(shard.Name, w.Standby) }) {
			w.Tables = append(w.Tables, topo.WorkflowTable{Source: name, Target: name})
		}
	}
	leg, err := course.LegOf(snapshot, *w)
	if err != nil {
		return err
	}
	var found verdict
	for _, shard := range leg.Targets {
		if err := a.planDatabase(ctx, shard, &found); err != nil {
			return fmt.Errorf("shard %s: %w", shard, err)
		}
	}
	return a.prepare(ctx, found)
}
