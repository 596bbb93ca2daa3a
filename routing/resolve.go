package routing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/vschema"
)

// Resolution is what a name stands for.
type Resolution struct {
	// Targets hold the same rows. The first is the home.
	Targets []*vschema.Table
	// Rule is the from_table that matched, or empty.
	Rule string
}

// Resolve finds the tables behind a name. An unsharded keyspace takes any name: the target's
// Schema is then nil if the shard has no such table.
func (r *Router) Resolve(name Name, defaultKeyspace string, tablet vschema.TabletType) (Resolution, error) {
	name.Keyspace, defaultKeyspace = r.Redirect(name.Keyspace, tablet), r.Redirect(defaultKeyspace, tablet)
	if name.Keyspace == "" && defaultKeyspace == "" {
		defaultKeyspace = r.impliedKeyspace(name.Table, tablet)
	}
	resolution, err := r.resolve(name, defaultKeyspace, tablet)
	if err == nil && r.mirrored {
		resolution = r.onMirror(resolution, tablet)
	}
	return resolution, err
}

func (r *Router) resolve(name Name, defaultKeyspace string, tablet vschema.TabletType) (Resolution, error) {
	full := name
	if full.Keyspace == "" {
		full.Keyspace = defaultKeyspace
	}
	resolution, found := ruleFor(r.rules, full, tablet)
	if !found && full != name {
		resolution, found = ruleFor(r.rules, name, tablet)
		own := r.VSchema.Keyspaces[defaultKeyspace]
		if len(resolution.Targets) > 0 && own != nil && own.Unseen && own.Tables[name.Table] == nil {
			return Resolution{}, fmt.Errorf("cannot tell whether keyspace %s has a table %s of its own until all its shards can be read", own.Name, name.Table)
		}
		found = found && !shadows(own, name.Table, resolution.Targets)
	}
	if found && len(resolution.Targets) == 0 {
		return Resolution{}, mysql.NewError(mysql.ER_UNKNOWN_ERROR, fmt.Sprintf("table %s has been disabled", name.Table))
	}
	if found {
		return resolution, nil
	}
	table, err := r.table(full)
	if err != nil {
		return Resolution{}, err
	}
	home := homeOf(table)
	return Resolution{Targets: append([]*vschema.Table{home}, home.References...)}, nil
}

// shadows reports whether the keyspace has a table of its own that a plain rule would hide.
// A rule with no targets means to hide it.
func shadows(keyspace *vschema.Keyspace, name string, targets []*vschema.Table) bool {
	if keyspace == nil || len(targets) == 0 {
		return false
	}
	own := keyspace.Tables[name]
	return own != nil && !slices.Contains(targets, own)
}

func (r *Router) table(name Name) (*vschema.Table, error) {
	if name.Keyspace == "" {
		return r.globalTable(name)
	}
	keyspace := r.VSchema.Keyspaces[name.Keyspace]
	if keyspace == nil {
		return nil, mysql.NewDefaultError(mysql.ER_BAD_DB_ERROR, name.Keyspace)
	}
	if table := keyspace.Tables[name.Table]; table != nil {
		return table, nil
	}
	if keyspace.Sharded || strings.HasPrefix(name.Table, vschema.InternalPrefix) {
		return nil, notFound(name)
	}
	return keyspace.Undeclared(name.Table), nil
}

func (r *Router) globalTable(name Name) (*vschema.Table, error) {
	switch tables := r.global[name.Table]; {
	case len(tables) == 1:
		return tables[0], nil
	case len(tables) > 1:
		return nil, mysql.NewError(mysql.ER_UNKNOWN_ERROR, "ambiguous table reference: "+name.Table)
	}
	if len(r.VSchema.Keyspaces) == 1 && r.VSchema.Anchor != nil {
		if only := r.VSchema.Keyspaces[r.VSchema.Anchor.Keyspace]; !only.Sharded && !only.RequireExplicitRouting {
			return r.table(Name{Keyspace: only.Name, Table: name.Table})
		}
	}
	return nil, notFound(name)
}

// notFound has both MySQL's words, which clients match, and Vitess's.
func notFound(name Name) error {
	return mysql.NewError(mysql.ER_NO_SUCH_TABLE, fmt.Sprintf("Table '%s' doesn't exist: table %s not found", name, name.Table))
}

// globalTables indexes tables by name. Declared ones come before those merely found on the shards.
func globalTables(schema *vschema.VSchema) map[string][]*vschema.Table {
	declared, all := map[string][]*vschema.Table{}, map[string][]*vschema.Table{}
	for _, keyspace := range schema.Keyspaces {
		if keyspace.RequireExplicitRouting {
			continue
		}
		for name, table := range keyspace.Tables {
			index := all
			if table.Declared {
				index = declared
			}
			if home := homeOf(table); !slices.Contains(index[name], home) {
				index[name] = append(index[name], home)
			}
		}
	}
	maps.Copy(all, declared)
	return all
}

func homeOf(table *vschema.Table) *vschema.Table {
	if table.Source != nil {
		return table.Source
	}
	return table
}

// Rules lists the routing rules as their document does.
func (r *Router) Rules() []Resolution {
	rules := make([]Resolution, len(r.order))
	for i, key := range r.order {
		rules[i] = r.rules[key]
	}
	return rules
}

// RuleNames lists the table names, sorted, that rules may answer for in a keyspace.
func (r *Router) RuleNames(keyspace string) []string {
	var names []string
	keyspaces := []string{"", keyspace}
	for key, rule := range r.redirects {
		if key.Table == keyspace {
			keyspaces = append(keyspaces, rule.ToKeyspace)
			names = slices.AppendSeq(names, maps.Keys(r.VSchema.Keyspaces[rule.ToKeyspace].Tables))
		}
	}
	for _, key := range r.order {
		if slices.Contains(keyspaces, key.Keyspace) {
			names = append(names, key.Table)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// SequenceOf finds the sequence table that a table's auto_increment entry names.
func (r *Router) SequenceOf(table *vschema.Table) (*vschema.Table, error) {
	name := Name{Table: table.AutoIncrement.Sequence}
	if keyspace, sequence, qualified := strings.Cut(name.Table, "."); qualified {
		name = Name{Keyspace: keyspace, Table: sequence}
	}
	resolution, err := r.Resolve(name, "", vschema.Primary)
	if err != nil {
		return nil, fmt.Errorf("sequence of %s: %w", table, err)
	}
	if resolution.Targets[0].Kind != vschema.Sequence {
		return nil, fmt.Errorf("%s takes its ids from %s, which the VSchema does not give the type sequence", table, resolution.Targets[0])
	}
	return resolution.Targets[0], nil
}
