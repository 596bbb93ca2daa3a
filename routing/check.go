package routing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/vschema"
)

// CheckColumns finds the rules whose targets cannot stand in for each other.
func (r *Router) CheckColumns() vschema.Faults {
	var faults vschema.Faults
	for _, key := range r.order {
		rule := r.rules[key]
		if len(rule.Targets) < 2 {
			continue
		}
		if difference := columnDifference(rule.Targets); difference != "" {
			faults.Addf("rule "+rule.Rule, "targets of %s have different columns: %s", rule.Rule, difference)
		}
	}
	return faults
}

func columnDifference(targets []*vschema.Table) string {
	var first *vschema.Table
	for _, target := range targets {
		switch {
		case target.Schema == nil && target.DeclaredColumns == nil:
		case first == nil:
			first = target
		default:
			typed := first.Schema != nil && target.Schema != nil
			if a, b := columnList(first, typed), columnList(target, typed); a != b {
				return fmt.Sprintf("%s has (%s) and %s has (%s)", first, a, target, b)
			}
		}
	}
	return ""
}

// columnList spells a table's columns. Their order counts, since SELECT * shows it.
func columnList(table *vschema.Table, typed bool) string {
	columns := table.DeclaredColumns
	if table.Schema != nil {
		columns = nil
		for _, column := range table.Schema.Columns {
			if typed {
				columns = append(columns, strings.TrimSpace(column.Name+" "+column.Type+" "+column.Collation))
			} else {
				columns = append(columns, column.Name)
			}
		}
	}
	return strings.ToLower(strings.Join(columns, ", "))
}

// Surprises lists what is valid in the rules but may not be what their author meant.
func (r *Router) Surprises() []string {
	var notes []string
	keyspaces := slices.Sorted(maps.Keys(r.VSchema.Keyspaces))
	for _, key := range r.order {
		rule := r.rules[key]
		for _, keyspace := range keyspaces {
			_, covered := ruleFor(r.rules, Name{Keyspace: keyspace, Table: key.Table}, key.tablet)
			if key.Keyspace == "" && !covered && shadows(r.VSchema.Keyspaces[keyspace], key.Table, rule.Targets) {
				notes = append(notes, fmt.Sprintf(
					"rule %s does not apply after USE %s, where the keyspace's own table wins; add a rule for %s.%s to redirect it too",
					rule.Rule, keyspace, keyspace, rule.Rule))
			}
		}
	}
	return notes
}
