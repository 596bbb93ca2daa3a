package routing

import (
	"fmt"
	"slices"

	"github.com/switchyard-sql/switchyard/vschema"
)

// KeyspaceRules is the keyspace routing rules, in Vitess's format.
type KeyspaceRules struct {
	Rules []KeyspaceRule `json:"rules"`
}

// KeyspaceRule has every table name of one keyspace looked up in another.
type KeyspaceRule struct {
	FromKeyspace string `json:"from_keyspace"`
	ToKeyspace   string `json:"to_keyspace"`
}

// WithKeyspaceRules returns a router that applies the rules before those for tables.
func (r *Router) WithKeyspaceRules(document KeyspaceRules) (*Router, vschema.Faults) {
	var faults vschema.Faults
	next := *r
	next.redirects = map[ruleKey]KeyspaceRule{}
	for i, rule := range document.Rules {
		place := fmt.Sprintf("keyspace rules[%d]", i)
		before := len(faults)
		key, valid := parseFromTable(rule.FromKeyspace) // a lone name, which lands in key.Table
		_, duplicate := next.redirects[key]
		switch {
		case !valid || key.Keyspace != "":
			faults.Addf(place+".from_keyspace", "invalid keyspace name %s", rule.FromKeyspace)
		case duplicate:
			faults.Addf(place+".from_keyspace", "duplicate rule for entry %s", rule.FromKeyspace)
		case r.VSchema.Keyspaces[key.Table] == nil:
			faults.Addf(place+".from_keyspace", "keyspace %s not found in vschema", key.Table)
		}
		if r.VSchema.Keyspaces[rule.ToKeyspace] == nil {
			faults.Addf(place+".to_keyspace", "keyspace %s not found in vschema", rule.ToKeyspace)
		} else if len(faults) == before {
			next.redirects[key] = rule
		}
	}
	return &next, faults
}

// Redirect returns the keyspace in which the names of another are looked up: without a rule, itself.
func (r *Router) Redirect(keyspace string, tablet vschema.TabletType) string {
	if rule, found := ruleFor(r.redirects, Name{Table: keyspace}, tablet); found {
		return rule.ToKeyspace
	}
	return keyspace
}

// impliedKeyspace says where keyspace rules send a name that has no keyspace at all, or "" if they do not.
func (r *Router) impliedKeyspace(table string, tablet vschema.TabletType) string {
	var keyspaces []string
	redirected := false
	for _, candidate := range r.global[table] {
		keyspace := r.Redirect(candidate.Keyspace.Name, tablet)
		keyspaces, redirected = append(keyspaces, keyspace), redirected || keyspace != candidate.Keyspace.Name
	}
	if !redirected || len(slices.Compact(keyspaces)) > 1 {
		return ""
	}
	return keyspaces[0]
}

// LostByRedirects names the tables that a keyspace rule hides, and for which the other keyspace has none.
func (r *Router) LostByRedirects() (notes []string) {
	for key, rule := range r.redirects {
		for name := range r.VSchema.Keyspaces[key.Table].Tables {
			resolution, err := r.Resolve(Name{Table: name}, key.Table, key.tablet)
			if err != nil || !resolution.Targets[0].Exists() {
				notes = append(notes, fmt.Sprintf("rule %s hides table %s.%s, and keyspace %s has none in its place",
					rule.FromKeyspace, key.Table, name, rule.ToKeyspace))
			}
		}
	}
	slices.Sort(notes)
	return notes
}
