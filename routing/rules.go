// Package routing validates routing rules and resolves the table name that a client writes to the
// physical tables that hold its rows. It does no I/O.
package routing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/vschema"
)

// Document is the routing rules, in Vitess's format.
type Document struct {
	Rules []Rule `json:"rules"`
}

// Rule sends a name to its targets: first the home, then copies. No targets disable the name.
type Rule struct {
	FromTable string   `json:"from_table"`
	ToTables  []string `json:"to_tables"`
}

// Name is a table's name as written. Keyspace may be empty.
type Name struct {
	Keyspace, Table string
}

// NameOf returns a physical table's full name.
func NameOf(table *vschema.Table) Name { return Name{Keyspace: table.Keyspace.Name, Table: table.Name} }

func (n Name) String() string {
	if n.Keyspace == "" {
		return n.Table
	}
	return n.Keyspace + "." + n.Table
}

// ruleKey is a parsed from_table.
type ruleKey struct {
	Name
	tablet vschema.TabletType
	// suffixed rules apply to one tablet type, and the others to all.
	suffixed bool
}

func parseFromTable(from string) (key ruleKey, ok bool) {
	name, suffix, suffixed := strings.Cut(from, "@")
	if key.suffixed = suffixed; suffixed {
		if key.tablet, ok = vschema.ParseTabletType(suffix); !ok {
			return key, false
		}
	}
	key.Table = name
	if keyspace, table, qualified := strings.Cut(name, "."); qualified {
		key.Name = Name{Keyspace: keyspace, Table: table}
		return key, vschema.ValidName(keyspace) && vschema.ValidName(table)
	}
	return key, vschema.ValidName(name)
}

// ruleFor finds the rule for a name and tablet type, or else the one for the name alone.
func ruleFor[T any](rules map[ruleKey]T, name Name, tablet vschema.TabletType) (rule T, found bool) {
	if rule, found = rules[ruleKey{Name: name, tablet: tablet, suffixed: true}]; !found {
		rule, found = rules[ruleKey{Name: name}]
	}
	return rule, found
}

// Router resolves names against one version of the rules, the VSchema and the shards' tables.
// It is immutable.
type Router struct {
	VSchema *vschema.VSchema
	Upkeep

	rules map[ruleKey]Resolution
	// order lists the rules as the document does.
	order []ruleKey
	// global holds the tables that an unqualified name can mean when there is no default keyspace.
	global map[string][]*vschema.Table

	redirects map[ruleKey]KeyspaceRule
	mirrors   map[ruleKey]mirror
	// mirrored marks the router for repeated reads.
	mirrored bool
}

// Build makes a router from keyspaces, oldest first, and rules. The error is a vschema.Faults that
// lists all that is wrong with the documents; the router then holds what was right.
func Build(keyspaces []vschema.Definition, rules Document) (*Router, error) {
	schema, faults := vschema.Build(keyspaces)
	r := &Router{VSchema: schema, rules: make(map[ruleKey]Resolution, len(rules.Rules)), global: globalTables(schema)}
	for i, rule := range rules.Rules {
		r.addRule(i, rule, &faults)
	}
	return r, faults.Err()
}

func (r *Router) addRule(index int, rule Rule, faults *vschema.Faults) {
	var targets []*vschema.Table
	key, valid := parseFromTable(rule.FromTable)
	_, duplicate := r.rules[key]
	if !valid {
		faults.Addf(fmt.Sprintf("rules[%d].from_table", index), "invalid table name %s", rule.FromTable)
	} else if duplicate {
		faults.Addf(fmt.Sprintf("rules[%d].from_table", index), "duplicate rule for entry %s", rule.FromTable)
	}
	seen := map[string]bool{}
	for i, name := range rule.ToTables {
		target, err := r.VSchema.Target(name)
		switch {
		case strings.Contains(name, "@"):
			err = fmt.Errorf("invalid table name %s", name)
		case seen[name]:
			err = fmt.Errorf("table %s specified more than once", name)
		}
		seen[name] = true
		if err != nil {
			faults.Addf(fmt.Sprintf("rules[%d].to_tables[%d]", index, i), "%v", err)
		} else {
			targets = append(targets, target)
		}
	}
	if valid && !duplicate {
		r.rules[key] = Resolution{Targets: slices.Clip(targets), Rule: rule.FromTable}
		r.order = append(r.order, key)
	}
}
