package vschema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Constraint identifies a unique key or a foreign key of a table by its columns.
type Constraint struct {
	Foreign bool
	Columns []string
}

func (c Constraint) String() string {
	kind := "unique"
	if c.Foreign {
		kind = "foreign_key"
	}
	return kind + "(" + strings.Join(c.Columns, ",") + ")"
}

var constraintText = regexp.MustCompile(`(?i)^\s*(unique|foreign_key)\s*\((.*)\)\s*$`)

func parseConstraint(text string) (constraint Constraint, ok bool) {
	match := constraintText.FindStringSubmatch(text)
	if match == nil {
		return Constraint{}, false
	}
	return Constraint{Foreign: !strings.EqualFold(match[1], "unique"), Columns: splitColumns(match[2])}, true
}

// Guarantees reports whether the VSchema says that the application keeps the constraint.
func (t *Table) Guarantees(constraint Constraint) bool {
	return slices.ContainsFunc(t.Guaranteed, func(c Constraint) bool {
		return strings.EqualFold(c.String(), constraint.String())
	})
}

// Unenforced lists, each with its way out, the table's constraints that neither the shards, the
// proxy nor the application keep.
func (t *Table) Unenforced() []string {
	if t.Schema == nil {
		return nil
	}
	var problems []string
	if engine := t.Schema.OtherEngine; engine != "" && len(t.Shards()) > 1 {
		problems = append(problems, fmt.Sprintf(
			"table %s uses the engine %s, so a write cannot be atomic across its shards; use ENGINE=InnoDB, or pin the table to one shard", t, engine))
	}
	for _, key := range t.Schema.Keys {
		constraint := Constraint{Columns: key.Columns}
		if key.Unique && !t.enforcesUnique(key) && !t.Guarantees(constraint) {
			problems = append(problems, fmt.Sprintf(
				"unique key %s (%s) of %s lacks the sharding column %s, so no shard can enforce it; "+
					"add that column, use a generated id or a lookup_unique vindex, or list %q in the table's application_guarantees in the VSchema",
				key.Name, strings.Join(key.Columns, ", "), t, t.Vindexes[0].Columns[0], constraint))
		}
	}
	for _, key := range t.Schema.ForeignKeys {
		// A guarantee does not help here: while the key exists, a shard rejects rows whose parent is elsewhere.
		if obstacle := t.ForeignKeyObstacle(key); obstacle != "" {
			problems = append(problems, t.UnenforcedForeignKey(key, obstacle)+" and leave the key off the shards")
		}
	}
	return problems
}

// UnenforcedForeignKey words the obstacle to a foreign key with all the ways out.
func (t *Table) UnenforcedForeignKey(key ForeignKey, obstacle string) string {
	return fmt.Sprintf("foreign key (%s) of %s to %s cannot be enforced: %s, or list %q in the table's application_guarantees in the VSchema",
		strings.Join(key.Columns, ", "), t, key.ParentTable, obstacle, Constraint{Foreign: true, Columns: key.Columns})
}

func (t *Table) enforcesUnique(key Key) bool {
	if len(t.Vindexes) == 0 || len(t.Keyspace.Shards) == 1 {
		return true
	}
	holdsWhole := func(name string) bool {
		column := t.Schema.Column(name)
		return column != nil && indexOfColumn(key.Columns, name) >= 0 &&
			(!key.Partial || column.Class != ClassText && column.Class != ClassBinary)
	}
	if t.AutoIncrement != nil && holdsWhole(t.AutoIncrement.Column) {
		return true
	}
	for i, cv := range t.Vindexes {
		decides := i == 0 || cv.Owned && cv.Vindex.Unique && !cv.Vindex.Lookup.WriteOnly
		if decides && !slices.ContainsFunc(cv.Columns, func(name string) bool { return !holdsWhole(name) }) {
			return true
		}
	}
	return false
}

// ForeignKeyObstacle says why the shards cannot enforce a foreign key of the table, and what would
// let them. It is empty if they can.
func (t *Table) ForeignKeyObstacle(key ForeignKey) string {
	parent := t.Keyspace.Tables[key.ParentTable]
	if parent == nil {
		parent = t.Keyspace.Undeclared(key.ParentTable)
	}
	for i, cv := range t.Vindexes {
		if why := cascadeObstacle(key, cv, i == 0 && parent.Kind != Reference); why != "" {
			return why
		}
	}
	if parent.Kind == Reference || len(t.Shards()) == 1 && slices.Equal(t.Shards(), parent.Shards()) {
		return ""
	}
	if len(t.Vindexes) > 0 && len(parent.Vindexes) > 0 && t.Vindexes[0].Vindex == parent.Vindexes[0].Vindex {
		at := indexOfColumn(key.Columns, t.Vindexes[0].Columns[0])
		if at >= 0 && at == indexOfColumn(key.ParentColumns, parent.Vindexes[0].Columns[0]) {
			return ""
		}
	}
	return "a row and its parent may lie on different shards; shard both tables by these columns with one vindex, " +
		"pin both to one shard, make the parent a reference table"
}

// cascadeObstacle finds actions by which MySQL would change a vindex's column unseen by the proxy.
// A parent's sharding key that the child follows is the exception: the proxy never updates it in place.
func cascadeObstacle(key ForeignKey, cv *ColumnVindex, followsParent bool) string {
	if cv.Owned && key.OnDelete == "CASCADE" {
		return "ON DELETE CASCADE would leave entries behind in lookup vindex " + cv.Vindex.Name + "; drop the action"
	}
	changes := key.OnDelete == "SET NULL" || key.OnUpdate == "SET NULL" || key.OnUpdate == "CASCADE" && !followsParent
	if changes && slices.ContainsFunc(cv.Columns, func(name string) bool { return indexOfColumn(key.Columns, name) >= 0 }) {
		return "its action would change a column of vindex " + cv.Vindex.Name + " without moving the row; drop the action"
	}
	return ""
}

func indexOfColumn(columns []string, name string) int {
	return slices.IndexFunc(columns, func(column string) bool { return strings.EqualFold(column, name) })
}
