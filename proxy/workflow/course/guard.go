package course

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

// Command spells the yardctl command for one of a workflow's actions.
func Command(w topo.Workflow, action string) string {
	return fmt.Sprintf("`yardctl %s --workflow %s --target-keyspace %s %s`", w.Kind, w.Name, w.Target, action)
}

// Undercut lists what a valid change of the topology would do to its workflows.
func Undercut(before, after *topo.Snapshot) (faults vschema.Faults) {
	for _, w := range before.Workflows {
		harm, remedy := harmToTables(before, after, w), "end it first with "+Command(w, "cancel")
		if w.Switched() {
			remedy = "end it first with " + Command(w, "complete")
		}
		if harm == "" && w.Kind == topo.MoveTables {
			harm, remedy = harmToRules(before, after, w), "keep its rules, and move traffic with "+Command(w, "switchtraffic")+" or reversetraffic"
		}
		if harm != "" {
			faults.Addf("workflow "+w.String(), "%s; %s, or use --force", harm, remedy)
		}
	}
	return faults
}

func harmToTables(before, after *topo.Snapshot, w topo.Workflow) string {
	old, err := LegOf(before, w)
	if err != nil {
		return "" // it has been forced already
	}
	leg, err := LegOf(after, w)
	if err != nil {
		return "it would lose a keyspace, shard or table that it works on"
	}
	// A new primary is a failover, which a workflow follows.
	same := func(a, b *vschema.Shard) bool { return a.Name == b.Name && a.Database == b.Database }
	if !slices.EqualFunc(old.Sources, leg.Sources, same) || !slices.EqualFunc(old.Targets, leg.Targets, same) {
		return "the shards that it works on would change"
	}
	tables := append(leg.Homes(), leg.Followers()...)
	for i, table := range append(old.Homes(), old.Followers()...) {
		if !reflect.DeepEqual(placementOf(table, w), placementOf(tables[i], w)) {
			return "the vindexes or the placement of " + table.String() + " would change"
		}
	}
	return ""
}

// placementOf lists what a workflow relies on in a table's VSchema entry.
func placementOf(table *vschema.Table, w topo.Workflow) []string {
	traits := []string{fmt.Sprintf("%d %x", table.Kind, table.Pinned)}
	for i, cv := range table.Vindexes {
		if i == 0 || cv.Owned && w.Kind == topo.MoveTables {
			traits = append(traits, fmt.Sprint(cv.Vindex.Type, cv.Columns))
		}
	}
	return traits
}

func harmToRules(before, after *topo.Snapshot, w topo.Workflow) string {
	was, _ := before.Router(nil) // both hold what is valid
	will, _ := after.Router(nil)
	for _, table := range w.Tables {
		home, follower := w.Ends(table)
		for _, name := range []routing.Name{{Table: home.Table}, home, follower} {
			for _, tablet := range []vschema.TabletType{vschema.Primary, vschema.Replica, vschema.Rdonly} {
				if old := HomeOf(was, name, tablet); old != HomeOf(will, name, tablet) {
					return fmt.Sprintf("%s would no longer lead to %s", name, old)
				}
			}
		}
		if from := RuleFor(after.Rules, follower); from != "" && from != RuleFor(before.Rules, follower) {
			return fmt.Sprintf("rule %s would lead to %s, which is not the home", from, follower)
		}
	}
	return ""
}

// HomeOf names the table that takes a name's writes. It is empty if there is none.
func HomeOf(router *routing.Router, name routing.Name, tablet vschema.TabletType) string {
	resolution, err := router.Resolve(name, "", tablet)
	if err != nil {
		return ""
	}
	return resolution.Targets[0].String()
}

// RuleFor returns the from_table of a rule that sends writes to the table, if there is one.
func RuleFor(document routing.Document, table routing.Name) string {
	for _, rule := range document.Rules {
		if slices.Index(rule.ToTables, table.String()) == 0 && !forReads(rule.FromTable) {
			return rule.FromTable
		}
	}
	return ""
}
