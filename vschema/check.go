package vschema

import (
	"fmt"
	"slices"
	"strings"
)

// CheckColumns finds where the keyspace's VSchema does not fit the tables on its shards.
func (k *Keyspace) CheckColumns() Faults {
	var faults Faults
	for _, name := range sortedKeys(k.Tables) {
		for _, cause := range k.Tables[name].Misfits() {
			faults.Addf(vschemaPlace(k, "tables", name), "%s", cause)
		}
	}
	return faults
}

// Misfits lists the ways in which the table's definition does not fit its VSchema entry.
func (t *Table) Misfits() []string {
	if t.Schema == nil {
		return nil
	}
	var causes []string
	if auto := t.AutoIncrement; auto != nil && t.Schema.Column(auto.Column) == nil {
		causes = append(causes, fmt.Sprintf("%s has no column %s for its auto_increment", t, auto.Column))
	}
	for _, cv := range t.Vindexes {
		for i, name := range cv.Columns {
			if cause := cv.misfit(i, t.Schema.Column(name)); cause != "" {
				causes = append(causes, fmt.Sprintf("vindex %s does not fit column %s of %s: %s", cv.Vindex.Name, name, t, cause))
			}
		}
	}
	return causes
}

// lookupsIn lists the uses of the lookup vindexes that the table holds.
func (v *VSchema) lookupsIn(table *Table) (uses []*ColumnVindex) {
	for _, keyspace := range v.Keyspaces {
		for _, vindex := range keyspace.Vindexes {
			if lookup := vindex.Lookup; lookup != nil && lookup.Table.String() == table.String() {
				if cv := keyspace.Tables[lookup.Owner].Owning(vindex); cv != nil {
					uses = append(uses, cv)
				}
			}
		}
	}
	return uses
}

// IsLookupTable reports whether the proxy keeps a lookup vindex in the table.
func (v *VSchema) IsLookupTable(table *Table) bool { return len(v.lookupsIn(table)) > 0 }

// LookupMisfits lists the ways in which a lookup table's definition does not fit the vindexes that it holds.
func (v *VSchema) LookupMisfits(table *Table) (causes []string) {
	for _, cv := range v.lookupsIn(table) {
		lookup := *cv.Vindex.Lookup
		lookup.Table = table
		if cv.Column != nil { // else the owner is checked when it is created
			if cause := lookup.misfit(0, cv.Column, cv.Vindex.Unique); cause != "" {
				causes = append(causes, fmt.Sprintf("vindex %s would not fit column %s of %s: %s", cv.Vindex.Name, cv.Column.Name, lookup.Owner, cause))
			}
		}
	}
	return causes
}

func (cv *ColumnVindex) misfit(position int, column *Column) string {
	switch {
	case column == nil:
		return "there is no such column"
	case cv.Vindex.Lookup != nil:
		return cv.Vindex.Lookup.misfit(position, column, cv.Vindex.Unique)
	case column.Generated:
		return "the proxy cannot know a generated column's value before the row is stored"
	case cv.sound:
		return ""
	}
	var sound []string
	for _, name := range []string{"xxhash", "unicode_loose_xxhash", collationVindex} {
		if functions[name].soundFor(cv.storage) {
			sound = append(sound, name)
		}
	}
	if len(sound) == 0 {
		return fmt.Sprintf("no vindex can place values of %s; shard by an integer, string or date column", describe(column))
	}
	return fmt.Sprintf("type %s would not keep equal values of %s on one shard; use %s",
		cv.Vindex.Type, describe(column), strings.Join(sound, " or "))
}

// misfit checks that the lookup table finds values equal exactly when their own table does.
func (l *Lookup) misfit(position int, column *Column, unique bool) string {
	if l.Table == nil || l.Table.Schema == nil || position >= len(l.From) {
		return ""
	}
	from, to := l.Table.Schema.Column(l.From[position]), l.Table.Schema.Column(l.To)
	switch {
	case from == nil:
		return fmt.Sprintf("lookup table %s has no column %s", l.Table, l.From[position])
	case to == nil || to.Class != ClassBinary:
		return fmt.Sprintf("lookup table %s needs a VARBINARY column %s for the keyspace id", l.Table, l.To)
	case from.Class != column.Class || from.Collation != column.Collation:
		return fmt.Sprintf("it is %s, but %s.%s is %s; give both one type and collation", describe(column), l.Table, from.Name, describe(from))
	}
	identity := l.From
	if !unique {
		identity = append(slices.Clone(l.From), l.To)
	}
	outside := func(name string) bool { return indexOfColumn(identity, name) < 0 }
	if !slices.ContainsFunc(l.Table.Schema.Keys, func(key Key) bool { return key.Unique && !slices.ContainsFunc(key.Columns, outside) }) {
		return fmt.Sprintf("lookup table %s needs the primary key (%s)", l.Table, strings.Join(identity, ", "))
	}
	return ""
}

func describe(column *Column) string {
	if column.Collation == "" {
		return column.Type
	}
	return column.Type + " collate " + column.Collation
}
