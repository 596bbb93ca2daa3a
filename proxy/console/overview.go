package console

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/switchyard-sql/switchyard/proxy/backend"
	"github.com/switchyard-sql/switchyard/proxy/engine"
	"github.com/switchyard-sql/switchyard/proxy/stats"
	"github.com/switchyard-sql/switchyard/proxy/workflow"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	shownRules  = 100
	shownShapes = 25
	// shardWait is how long the page waits for each part that needs answers from the shards.
	shardWait = 2 * time.Second
)

// overview is all that the page shows one viewer. Counts run from the proxy's start; the page makes rates of them.
type overview struct {
	Name      string                  `json:"name"`
	Revision  int64                   `json:"revision"`
	Kinds     map[string]stats.Totals `json:"kinds"`
	Keyspaces []keyspace              `json:"keyspaces"`
	Rules     []rule                  `json:"rules"`
	RuleCount int                     `json:"rule_count"`
	Shapes    []shape                 `json:"shapes"`
	Mirrors   []engine.MirrorCount    `json:"mirrors"`
	Workflows []workflow.Status       `json:"workflows"`
}

type keyspace struct {
	Name   string  `json:"name"`
	Tables int     `json:"tables"`
	Shards []shard `json:"shards"`
}

type shard struct {
	Name    string                 `json:"name"`
	Servers []backend.ServerStatus `json:"servers"`
	stats.Totals
}

type rule struct {
	Name    string   `json:"name"`
	Targets []target `json:"targets"`
	hits    uint64
}

type target struct {
	Name string `json:"name"`
	// Key is the column that the table is sharded by, if any.
	Key  string `json:"key,omitempty"`
	Hits uint64 `json:"hits"`
}

type shape struct {
	stats.Shape
	TabletName string `json:"tablet_name"`
}

func (s Sources) answerOverview(w http.ResponseWriter, r *http.Request, v viewer) {
	router := s.Topology.Router()
	rules := s.rules(router, v)
	answerJSON(w, overview{
		Name: s.Name, Revision: s.Topology.Revision(), Kinds: s.Stats.Kinds(func(name string) bool { return v.sees(name) }),
		Keyspaces: s.keyspaces(r.Context(), router.VSchema, v), Rules: rules[:min(len(rules), shownRules)], RuleCount: len(rules), Shapes: s.shapes(v),
		Mirrors:   slices.DeleteFunc(s.Mirrors(), func(m engine.MirrorCount) bool { return !v.seesTables(m.From, m.To) }),
		Workflows: s.workflows(r.Context(), v),
	})
}

func (s Sources) workflows(ctx context.Context, v viewer) []workflow.Status {
	ctx, cancel := context.WithTimeout(ctx, shardWait)
	defer cancel()
	return slices.DeleteFunc(s.Workflows(ctx), func(w workflow.Status) bool { return !v.sees(w.Source, w.Target) })
}

func (s Sources) keyspaces(ctx context.Context, schema *vschema.VSchema, v viewer) (all []keyspace) {
	ctx, cancel := context.WithTimeout(ctx, shardWait)
	defer cancel()
	for _, name := range slices.Sorted(maps.Keys(schema.Keyspaces)) {
		if !v.sees(name) {
			continue
		}
		shown := keyspace{Name: name, Tables: len(schema.Keyspaces[name].Tables)}
		for _, part := range schema.Keyspaces[name].Shards {
			shown.Shards = append(shown.Shards, shard{part.Name, s.Servers.Status(ctx, part), s.Stats.Shard(part)})
		}
		all = append(all, shown)
	}
	return all
}

// rules lists the viewer's rules, the busiest first.
func (s Sources) rules(router *routing.Router, v viewer) (all []rule) {
	for _, resolution := range router.Rules() {
		if !v.seesRule(resolution) {
			continue
		}
		shown := rule{Name: resolution.Rule}
		for _, table := range resolution.Targets {
			if v.sees(table.Keyspace.Name) {
				hits := s.Stats.Hits(resolution.Rule, table.String())
				shown.Targets, shown.hits = append(shown.Targets, target{table.String(), shardingKey(table), hits}), shown.hits+hits
			}
		}
		all = append(all, shown)
	}
	slices.SortStableFunc(all, func(a, b rule) int { return cmp.Compare(b.hits, a.hits) })
	return all
}

func (v viewer) seesRule(rule routing.Resolution) bool {
	keyspace, _, qualified := strings.Cut(rule.Rule, ".")
	switch {
	case qualified && !v.sees(keyspace):
		return false
	case len(rule.Targets) > 0:
		return v.sees(rule.Targets[0].Keyspace.Name)
	}
	return qualified || v.sees("")
}

func shardingKey(table *vschema.Table) string {
	if len(table.Vindexes) == 0 {
		return ""
	}
	return table.Vindexes[0].Columns[0]
}

func (s Sources) shapes(v viewer) (top []shape) {
	for _, found := range s.Stats.Shapes() {
		needsNoDefault := found.Keyspace == "" && len(found.Keyspaces) > 0
		if len(top) < shownShapes && v.sees(found.Keyspaces...) && (needsNoDefault || v.sees(found.Keyspace)) {
			top = append(top, shape{found, found.Tablet.String()})
		}
	}
	return top
}
