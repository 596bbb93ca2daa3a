package admin

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/switchyard-sql/switchyard/proxy/schema"
	"github.com/switchyard-sql/switchyard/proxy/workflow/course"
	"github.com/switchyard-sql/switchyard/proxy/workflow/flow"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// checkRivals keeps workflows off each other's tables. Only copies may share a source.
func checkRivals(snapshot *topo.Snapshot, w topo.Workflow) error {
	switch {
	case len(w.Tables) == 0:
		return errors.New("there is no table to copy")
	case w.Source == w.Target && w.Kind != topo.Reshard:
		return errors.New("the source and the target must be different keyspaces")
	}
	for _, other := range snapshot.Workflows {
		if other.String() == w.String() {
			return fmt.Errorf("workflow %s exists already; see %s", w, course.Command(other, "status"))
		}
		if shared := sharedTable(w, other); shared != "" {
			return fmt.Errorf("workflow %s works on %s; complete or cancel it first", other, shared)
		}
	}
	return nil
}

func sharedTable(a, b topo.Workflow) string {
	for _, both := range [][2]topo.Workflow{{a, b}, {b, a}} {
		if both[0].Kind == topo.Reshard && (both[1].Source == both[0].Target || both[1].Target == both[0].Target) {
			return "keyspace " + both[0].Target
		}
	}
	for _, one := range a.Tables {
		home, follower := a.Ends(one)
		for _, another := range b.Tables {
			otherHome, otherFollower := b.Ends(another)
			if follower == otherHome || follower == otherFollower {
				return follower.String()
			}
			if home == otherFollower || home == otherHome && (a.Moves() || b.Moves()) {
				return home.String()
			}
		}
	}
	return ""
}

// tableCheck finds what would make a workflow lose or spoil rows.
type tableCheck struct {
	course.Leg
	router *routing.Router
	faults vschema.Faults
}

func checkTables(leg course.Leg, snapshot *topo.Snapshot, shards survey) error {
	c := tableCheck{Leg: leg, router: shards.router(snapshot)}
	w, future := leg.Workflow, futureOf(leg.Workflow, snapshot, shards)
	seen := map[string]bool{}
	for _, pair := range leg.Pairs {
		source := c.router.VSchema.Keyspaces[w.Source].Tables[pair.Source.Name]
		switch {
		case seen[pair.Target.Name]:
			c.refuse(pair.Target, "it is listed twice")
		case source == nil || source.Schema == nil || source.View != nil:
			c.refuse(pair.Source, "the shards have no such table")
		default:
			c.checkSource(source)
			c.checkTarget(snapshot, c.router.VSchema.Keyspaces[w.Target].Tables[pair.Target.Name], pair)
			if w.Moves() {
				c.checkMove(source, future.Keyspaces[w.Target].Tables[source.Name])
			}
		}
		seen[pair.Target.Name] = true
	}
	return c.faults.Err()
}

// futureOf is the cluster with the workflow's tables at its target.
func futureOf(w topo.Workflow, snapshot *topo.Snapshot, shards survey) *vschema.VSchema {
	found, keyspaces := schema.Tables(shards), slices.Clone(snapshot.Keyspaces)
	if w.Kind == topo.Reshard {
		keyspaces = course.Resharded(keyspaces, w)
	}
	for i, keyspace := range keyspaces {
		keyspaces[i].Found = map[string]vschema.Found{}
		maps.Copy(keyspaces[i].Found, found[keyspace.Name])
		for _, table := range w.Tables {
			if keyspace.Name == w.Target {
				keyspaces[i].Found[table.Target] = vschema.Found{Schema: found[w.Source][table.Source].Schema}
			}
		}
	}
	future, _ := vschema.Build(keyspaces) // the leg was built from the same documents
	return future
}

func (c *tableCheck) refuse(table *vschema.Table, format string, args ...any) {
	c.faults.Addf("table "+table.String(), format, args...)
}

func (c *tableCheck) checkSource(source *vschema.Table) {
	if _, err := flow.UsableKey(source); err != nil {
		c.refuse(source, "%v", err)
	}
	for _, key := range source.Schema.ForeignKeys {
		if acts := func(action string) bool { return action != "RESTRICT" && action != "NO ACTION" }; acts(key.OnDelete) || acts(key.OnUpdate) {
			c.refuse(source, "foreign key %s cascades, which MySQL leaves out of the binlog; make it RESTRICT, or drop it", key.Name)
		}
	}
	if home := course.HomeOf(c.router, routing.NameOf(source), vschema.Primary); c.Workflow.Kind != topo.Reshard && home != source.String() {
		c.refuse(source, "its name leads to %q, so it takes no writes; start from the home", home)
	}
}

// checkTarget is given the target as it is today, which is nil if nothing knows of it.
func (c *tableCheck) checkTarget(snapshot *topo.Snapshot, existing *vschema.Table, pair course.Pair) {
	if c.Workflow.Kind == topo.Reshard {
		return
	}
	if from := course.RuleFor(snapshot.Rules, routing.Name{Keyspace: c.Workflow.Target, Table: pair.Target.Name}); from != "" {
		c.refuse(pair.Target, "rule %s sends writes to it; remove the rule", from)
	}
	if existing != nil && (existing.View != nil || existing.Schema != nil && existing.Schema.HasTriggers) {
		c.refuse(pair.Target, "it is a view or has triggers; drop them")
	}
	c.checkLookups(pair.Target)
}

func (c *tableCheck) checkLookups(table *vschema.Table) {
	for _, cv := range table.Vindexes {
		if cv.Owned {
			c.refuse(table, "it owns the lookup %s, which a workflow does not keep; take the vindex out, "+
				"and add it with BackfillLookup once the table takes writes", cv.Vindex.Name)
		}
	}
	for _, keyspace := range c.router.VSchema.Keyspaces {
		for _, vindex := range keyspace.Vindexes {
			if vindex.Lookup != nil && vindex.Lookup.Table.String() == table.String() {
				c.refuse(table, "it is the table of the lookup %s; take the vindex out first", vindex.Name)
			}
		}
	}
}

func (c *tableCheck) checkMove(source, target *vschema.Table) {
	if source.Schema.HasTriggers {
		c.refuse(source, "its triggers would fire again for the changes that come back after a switch; drop them, and create them anew after complete")
	}
	if engine := source.Schema.OtherEngine; engine != "" {
		c.refuse(source, "it uses the engine %s; convert it to InnoDB", engine)
	} else if len(source.Unenforced()) == 0 {
		for _, problem := range target.Unenforced() {
			c.refuse(target, "%s", problem)
		}
	}
	if c.Workflow.Kind == topo.Reshard {
		return
	}
	c.checkLookups(source)
	moves := func(name string) bool {
		return slices.ContainsFunc(c.Pairs, func(pair course.Pair) bool { return pair.Source.Name == name })
	}
	for _, key := range slices.Concat(source.Schema.ForeignKeys, source.Schema.ReferencedBy) {
		if !moves(key.Table) || !moves(key.ParentTable) {
			c.refuse(source, "foreign key %s ties %s to %s; move them together, or drop it", key.Name, key.Table, key.ParentTable)
		}
	}
	if source.Kind == vschema.Sequence || len(source.References) > 0 || target.Source != nil {
		c.refuse(source, "it is a sequence, or the source of a reference table; take that out of the VSchema first")
	}
	if auto := source.AutoIncrement; auto != nil && target.AutoIncrement == nil && !source.Schema.Column(auto.Column).AutoIncrement {
		c.refuse(target, "nothing would generate its %s; give it an auto_increment in the VSchema", auto.Column)
	}
}
