package topo

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

const workflowsDir = "workflows/"

// WorkflowKind is the command that made a workflow.
type WorkflowKind string

// The kinds of workflows.
const (
	Materialize WorkflowKind = "Materialize"
	MoveTables  WorkflowKind = "MoveTables"
	Reshard     WorkflowKind = "Reshard"
)

// Phase is how far a workflow has come.
type Phase string

// The phases, in order.
const (
	Copying    Phase = "Copying"
	CatchingUp Phase = "CatchingUp"
	Running    Phase = "Running"
	// Ending workflows are being completed or cancelled.
	Ending Phase = "Ending"
)

// Workflow keeps tables of one keyspace current with those of another, or new shards with old ones.
// It is part of the topology, so that it changes in one revision with the rules.
type Workflow struct {
	// ID tells it from earlier workflows of the same name.
	ID      string          `json:"id"`
	Name    string          `json:"name"`
	Kind    WorkflowKind    `json:"kind"`
	Source  string          `json:"source_keyspace"`
	Target  string          `json:"target_keyspace"`
	Tables  []WorkflowTable `json:"tables"`
	Created time.Time       `json:"created"`
	// Rows estimates how many rows the first copy has to write.
	Rows int64 `json:"rows"`
	// Standby holds the shards of a Reshard that the keyspace does not list at present.
	Standby map[string]vschema.ShardDocument `json:"standby,omitempty"`
	// AddToRule has a full copy join its table's rules once it has caught up.
	AddToRule bool `json:"add_to_rule,omitempty"`
	// AddedRules holds the from_table of each rule that the workflow has made.
	AddedRules []string `json:"added_rules,omitempty"`

	Phase Phase `json:"phase"`
	// Stopped says why the workflow cannot go on.
	Stopped string `json:"stopped,omitempty"`
	// ReadsSwitched says that replica reads have gone to the target ahead of the writes.
	ReadsSwitched bool `json:"reads_switched,omitempty"`
	// Switches counts the changes of home. The first goes to the target, the second back.
	Switches int `json:"switches,omitempty"`
	// Switch asks the owner for the next one, and Undone says why the last request failed.
	Switch *Switch `json:"switch,omitempty"`
	Undone string  `json:"undone,omitempty"`
}

// WorkflowTable is one table of a workflow. With no Query, the target is a full copy.
type WorkflowTable struct {
	Source string `json:"source"`
	Target string `json:"target"`
	Query  string `json:"query,omitempty"`
	// LateKeys defines the indexes that the target gets after the first copy, which is faster without them.
	LateKeys []string `json:"late_keys,omitempty"`
}

// Switch is a change of home that has not finished.
type Switch struct {
	Timeout time.Duration `json:"timeout"`
	// Committed says that it can no longer be undone.
	Committed bool `json:"committed,omitempty"`
}

func (w Workflow) String() string { return w.Target + "." + w.Name }

// Moves reports whether the workflow can change its tables' home.
func (w Workflow) Moves() bool { return w.Kind != Materialize }

// Switched reports whether the target is the home.
func (w Workflow) Switched() bool { return w.Switches%2 == 1 }

// Committed reports whether a switch is under way that can only be finished.
func (w Workflow) Committed() bool { return w.Switch != nil && w.Switch.Committed }

// Active reports whether the workflow needs an owner.
func (w Workflow) Active() bool { return w.Stopped == "" && w.Phase != Ending }

// Ends names a table's home, and the table that follows it.
func (w Workflow) Ends(table WorkflowTable) (home, follower routing.Name) {
	source, target := routing.Name{Keyspace: w.Source, Table: table.Source}, routing.Name{Keyspace: w.Target, Table: table.Target}
	if w.Switched() {
		return target, source
	}
	return source, target
}

// Workflow finds a workflow by its id.
func (s *Snapshot) Workflow(id string) (Workflow, bool) {
	at := slices.IndexFunc(s.Workflows, func(w Workflow) bool { return w.ID == id })
	if at < 0 {
		return Workflow{}, false
	}
	return s.Workflows[at], true
}

// SetWorkflow adds or replaces a workflow.
func (c *Change) SetWorkflow(w Workflow) { put(c, workflowsDir+w.ID, w) }

// DeleteWorkflow removes a workflow.
func (c *Change) DeleteWorkflow(id string) { c.deletes = append(c.deletes, workflowsDir+id) }

// upkeep tells a router which tables are in the hands of workflows.
func (s *Snapshot) upkeep() routing.Upkeep {
	upkeep := routing.Upkeep{Copies: map[routing.Name]routing.Keeper{}, Moving: map[routing.Name]bool{}}
	for _, w := range s.Workflows {
		for _, table := range w.Tables {
			home, follower := w.Ends(table)
			if home != follower {
				upkeep.Copies[follower] = routing.Keeper{ID: w.ID, Name: w.String(), Stopped: !w.Active()}
			}
			if w.Moves() && w.Stopped == "" {
				upkeep.Moving[home] = true
			}
		}
	}
	return upkeep
}

// withoutPastMoves leaves out of a backup the moves that may have gone on since. Their owner would
// lift the fence from an old home, or copy over the new one.
func (c *Change) withoutPastMoves(documents map[string]json.RawMessage) map[string]json.RawMessage {
	documents = maps.Clone(documents)
	maps.DeleteFunc(documents, func(key string, document json.RawMessage) bool {
		var w Workflow
		if !strings.HasPrefix(key, workflowsDir) || json.Unmarshal(document, &w) != nil || !w.Moves() {
			return false
		}
		current, _ := c.Base.Workflow(w.ID)
		return !reflect.DeepEqual(w, current)
	})
	return documents
}
