package course

import (
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
)

var readSuffixes = []string{"@replica", "@rdonly"}

// rules is a copy of the routing rules that a workflow edits.
type rules struct {
	list     []routing.Rule
	workflow *topo.Workflow
}

// editRules runs edit for each of the workflow's tables, with the names of its home and its follower.
func editRules(change *topo.Change, w *topo.Workflow, edit func(r *rules, home, follower routing.Name)) {
	r := &rules{list: slices.Clone(change.Base.Rules.Rules), workflow: w}
	for i := range r.list {
		r.list[i].ToTables = slices.Clone(r.list[i].ToTables)
	}
	for _, table := range w.Tables {
		home, follower := w.Ends(table)
		edit(r, home, follower)
	}
	document := change.Base.Rules
	document.Rules = r.list
	change.SetRules(document)
}

// add makes a rule, unless the name has one.
func (r *rules) add(from string, to routing.Name) bool {
	if slices.ContainsFunc(r.list, func(rule routing.Rule) bool { return rule.FromTable == from }) {
		return false
	}
	r.list = append(r.list, routing.Rule{FromTable: from, ToTables: []string{to.String()}})
	r.workflow.AddedRules = append(r.workflow.AddedRules, from)
	return true
}

// repoint replaces a target in the rules whose from_table is chosen.
func (r *rules) repoint(from, to routing.Name, chosen func(string) bool) {
	for i, rule := range r.list {
		if at := slices.Index(rule.ToTables, from.String()); at >= 0 && chosen(rule.FromTable) {
			rule.ToTables[at] = to.String()
			first := slices.Index(rule.ToTables, to.String())
			rest := slices.DeleteFunc(rule.ToTables[first+1:], func(name string) bool { return name == to.String() })
			r.list[i].ToTables = rule.ToTables[:first+1+len(rest)]
		}
	}
}

func anyRule(string) bool { return true }

func forReads(from string) bool {
	return slices.ContainsFunc(readSuffixes, func(suffix string) bool { return strings.HasSuffix(from, suffix) })
}

// Begin points every name of a moving table at its old home.
func Begin(change *topo.Change, w *topo.Workflow) {
	if w.Kind != topo.MoveTables {
		return
	}
	editRules(change, w, func(r *rules, home, follower routing.Name) {
		for _, from := range []string{home.Table, home.String(), follower.String()} {
			// Rules for replicas would hide the copies that an existing rule lists.
			if !r.add(from, home) && r.listsCopies(from, home) {
				continue
			}
			for _, suffix := range readSuffixes {
				r.add(from+suffix, home)
			}
		}
	})
}

// listsCopies reports whether a rule leads anywhere but to the home.
func (r *rules) listsCopies(from string, home routing.Name) bool {
	return slices.ContainsFunc(r.list, func(rule routing.Rule) bool {
		return rule.FromTable == from && !slices.Equal(rule.ToTables, []string{home.String()})
	})
}

// Publish adds full copies to the rules of their sources.
func Publish(change *topo.Change, w *topo.Workflow) {
	editRules(change, w, func(r *rules, home, follower routing.Name) {
		r.add(home.Table, home)
		r.add(home.String(), home)
		for i, rule := range r.list {
			if slices.Index(rule.ToTables, home.String()) == 0 && !slices.Contains(rule.ToTables, follower.String()) {
				r.list[i].ToTables = append(rule.ToTables, follower.String())
			}
		}
	})
}

// SwitchReads sends replica reads to the standby ahead of the writes, or takes them back.
func SwitchReads(change *topo.Change, w *topo.Workflow, ahead bool) {
	w.ReadsSwitched = ahead
	editRules(change, w, func(r *rules, home, follower routing.Name) {
		if ahead {
			r.repoint(home, follower, forReads)
		} else {
			r.repoint(follower, home, forReads)
		}
	})
}

// Flip makes the standby the home.
func Flip(change *topo.Change, w *topo.Workflow) {
	if w.Kind == topo.Reshard {
		layout, old := swap(change.Base.Keyspace(w.Target).Layout, w.Standby)
		change.SetKeyspace(w.Target, layout)
		w.Standby = old
	} else {
		editRules(change, w, func(r *rules, home, follower routing.Name) { r.repoint(home, follower, anyRule) })
		change.TouchSchema(w.Source)
		change.TouchSchema(w.Target)
	}
	w.Switches, w.Switch, w.ReadsSwitched = w.Switches+1, nil, false
}

// Withdraw leaves no rule that leads to the workflow's followers.
func Withdraw(change *topo.Change, w *topo.Workflow) {
	if w.Kind == topo.Reshard {
		return
	}
	w.ReadsSwitched = false
	editRules(change, w, func(r *rules, home, follower routing.Name) {
		if w.Moves() {
			r.repoint(follower, home, anyRule)
			return
		}
		for i, rule := range r.list {
			if slices.Index(rule.ToTables, follower.String()) > 0 {
				r.list[i].ToTables = slices.DeleteFunc(rule.ToTables, func(name string) bool { return name == follower.String() })
			}
		}
	})
}

// End removes a workflow with the rules that it made. The old names of moved tables keep theirs.
func End(change *topo.Change, w topo.Workflow) {
	change.DeleteWorkflow(w.ID)
	if w.Kind == topo.Reshard {
		return
	}
	change.TouchSchema(w.Target)
	editRules(change, &w, func(r *rules, home, follower routing.Name) {
		r.list = slices.DeleteFunc(r.list, func(rule routing.Rule) bool {
			needed := w.Switched() && (rule.FromTable == follower.Table || rule.FromTable == follower.String())
			return !needed && slices.Contains(w.AddedRules, rule.FromTable) && slices.Equal(rule.ToTables, []string{home.String()})
		})
	})
}
