package topo_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
)

func TestHistoryKeepsTheLastVersions(t *testing.T) {
	store := connect(t, startEtcd(t))
	for i := range 55 {
		_, err := store.Update(t.Context(), func(change *topo.Change) error {
			change.SetRules(routing.Document{Rules: []routing.Rule{{FromTable: fmt.Sprint("t", i)}}})
			change.ByHand = i != 53
			return nil
		})
		testkit.Check(t, err)
	}
	snapshot, err := store.Load(t.Context())
	testkit.Check(t, err)
	versions, err := store.History(t.Context(), snapshot, topo.TableRules)
	if testkit.Check(t, err); len(versions) != 51 {
		t.Fatalf("got %d versions, want the present one and 50 more", len(versions))
	}
	for age, version := range versions {
		var rules routing.Document
		testkit.Check(t, json.Unmarshal(version.Document, &rules))
		if rules.Rules[0].FromTable != fmt.Sprint("t", 54-age) || version.ReplacedByWorkflow != (age == 2) {
			t.Errorf("version %d is %s, replaced by a workflow: %t", age, version.Document, version.ReplacedByWorkflow)
		}
	}
}

func TestRestoreTakesManyKeyspacesInTheirOrder(t *testing.T) {
	store := connect(t, startEtcd(t))
	backup := topo.Backup{Format: "v1", Documents: map[string]json.RawMessage{}}
	for i := 300; i > 0; i-- {
		name := fmt.Sprint("ks", i)
		backup.Keyspaces = append(backup.Keyspaces, name)
		backup.Documents["keyspaces/"+name] = fmt.Appendf(nil, `{"shards": {"-": {"primary": "db:3306", "database": %q}}}`, name)
	}
	_, err := store.Update(t.Context(), func(change *topo.Change) error { return change.Restore(backup) })
	testkit.Check(t, err)
	snapshot, err := store.Load(t.Context())
	testkit.Check(t, err)
	again, err := store.Export(t.Context(), snapshot)
	if testkit.Check(t, err); !slices.Equal(again.Keyspaces, backup.Keyspaces) {
		t.Errorf("the keyspaces came back as %v", again.Keyspaces)
	}
}
