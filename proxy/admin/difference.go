package admin

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// showDifference prints each part of the topology that a change removes, adds or replaces.
func (a *Admin) showDifference(before, after *topo.Snapshot) {
	old, proposed := partsOf(before), partsOf(after)
	all := maps.Clone(old)
	maps.Copy(all, proposed)
	maps.DeleteFunc(all, func(name, _ string) bool { return old[name] == proposed[name] })
	if len(all) == 0 {
		a.notef("No difference from the present topology.")
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if text, found := old[name]; found {
			a.notef("- %s: %s", name, text)
		}
		if text, found := proposed[name]; found {
			a.notef("+ %s: %s", name, text)
		}
	}
}

// parts spells the smallest pieces of a topology that have a name, each on one line.
type parts map[string]string

func partsOf(snapshot *topo.Snapshot) parts {
	p := parts{}
	for _, rule := range snapshot.Rules.Rules {
		p["rule "+rule.FromTable] = "[" + strings.Join(rule.ToTables, ", ") + "]"
	}
	for _, rule := range snapshot.KeyspaceRules.Rules {
		p["keyspace rule "+rule.FromKeyspace] = rule.ToKeyspace
	}
	for _, rule := range snapshot.MirrorRules.Rules {
		p["mirror rule "+rule.FromTable] = fmt.Sprintf("%g%% to %s", rule.Percent, rule.ToTable)
	}
	for _, keyspace := range snapshot.Keyspaces {
		p.addKeyspace(keyspace)
	}
	return p
}

func (p parts) addKeyspace(keyspace vschema.Definition) {
	addParts(p, "shard "+keyspace.Name+"/", keyspace.Layout.Shards)
	addParts(p, "view "+keyspace.Name+".", keyspace.Views)
	if keyspace.VSchema != nil {
		settings := *keyspace.VSchema
		addParts(p, "table "+keyspace.Name+".", settings.Tables)
		addParts(p, "vindex "+keyspace.Name+".", settings.Vindexes)
		settings.Tables, settings.Vindexes = nil, nil
		addParts(p, "vschema ", map[string]vschema.Document{keyspace.Name: settings})
	}
}

func addParts[T any](p parts, prefix string, documents map[string]T) {
	for name, document := range documents {
		text, _ := json.Marshal(document) // It has come from JSON.
		p[prefix+name] = string(text)
	}
}
