package stats

import (
	"slices"
	"sync/atomic"

	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Origin is the state of a session that gives a statement its meaning.
type Origin struct {
	// Keyspace is the default keyspace, and Shard the one that USE named. Either may be empty.
	Keyspace string             `json:"keyspace"`
	Shard    string             `json:"shard,omitempty"`
	Tablet   vschema.TabletType `json:"tablet"`
	Mode     lexer.Mode         `json:"mode"`
}

// Routing sums up a plan.
type Routing struct {
	Kind string `json:"kind"`
	// Scatters says that some part of the plan goes to all of several shards.
	Scatters bool `json:"scatters"`
	// Keyspaces are those of its tables, the written ones first.
	Keyspaces []string `json:"keyspaces"`
}

// Meter holds the counters that the statements of one plan add to.
type Meter struct {
	origin  Origin
	routing Routing
	series  *series
	hits    []*atomic.Uint64
	layouts []*layout
	// shape is nil until a client runs the plan.
	shape atomic.Pointer[shape]
}

// Meter finds the counters for a plan that has just been built.
func (r *Registry) Meter(origin Origin, p *plan.Plan) *Meter {
	r.plansBuilt.Add(1)
	m := &Meter{origin: origin, routing: Routing{Kind: kindOf(p.Root), Scatters: len(p.Scatters) > 0}}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, table := range slices.Concat(p.Writes, p.Reads) {
		if !slices.Contains(m.routing.Keyspaces, table.Keyspace.Name) {
			m.routing.Keyspaces = append(m.routing.Keyspaces, table.Keyspace.Name)
			m.layouts = append(m.layouts, r.layoutOf(table.Keyspace))
		}
	}
	for _, hit := range p.Hits {
		m.hits = append(m.hits, entry(r.hits, hitKey{hit.Rule, hit.Target.String()}))
	}
	key := kindKey{kind: m.routing.Kind}
	if len(m.routing.Keyspaces) > 0 {
		key.keyspace = m.routing.Keyspaces[0]
	} else if route, ok := p.Root.(*plan.Route); ok {
		m.layouts = append(m.layouts, r.layoutOf(route.Keyspace))
	}
	m.series = entry(r.kinds, key)
	return m
}

// kindOf uses the words of EXPLAIN.
func kindOf(root plan.Node) string {
	switch root := root.(type) {
	case *plan.Route:
		return root.Kind.String()
	case *plan.Write:
		return "Write"
	case *plan.Insert:
		return "Insert"
	case *plan.Change:
		return "Change"
	case *plan.Finish:
		return "Finish"
	case *plan.NextValues:
		return "NextValues"
	case *plan.Refusal:
		return classNames[planned]
	}
	return "Stream"
}

// seriesOf returns nil for a shard that the plan does not foresee, such as that of a lookup table.
func (m *Meter) seriesOf(shard *vschema.Shard) *series {
	if m == nil {
		return nil
	}
	for _, l := range m.layouts {
		if shard.Index < len(l.shards) && l.keyspace.Shards[shard.Index] == shard {
			return l.shards[shard.Index]
		}
	}
	return nil
}

// class sorts the statements that are not counted by a plan.
type class uint8

const (
	planned class = iota
	transaction
	setting
	showing
	definition
	other
	classCount
)

// A statement of the class planned counts under its name only if it never got a plan.
var classNames = [classCount]string{"Refusal", "Transaction", "Set", "Show", "DDL", "Other"}

func classOf(verb string) class {
	switch verb {
	case "select", "insert", "update", "delete", "replace", "with", "table", "values", "do", "load", "execute":
		return planned
	case "begin", "start", "commit", "rollback", "savepoint", "release", "lock", "unlock":
		return transaction
	case "set", "use":
		return setting
	case "show", "describe", "desc", "explain", "vexplain":
		return showing
	case "create", "alter", "drop", "rename", "truncate":
		return definition
	}
	return other
}
