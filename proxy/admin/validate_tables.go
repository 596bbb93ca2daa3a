package admin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/switchyard-sql/switchyard/vschema"
)

// checkTables finds the tables that some shard lacks or defines in another way.
func (v *validation) checkTables(keyspace *vschema.Keyspace, held []holding) {
	names := slices.Collect(maps.Keys(keyspace.Tables))
	for _, h := range held {
		names = slices.AppendSeq(names, maps.Keys(h.tables))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		table := keyspace.Tables[name]
		if table == nil {
			v.addf(schemaDrift, keyspace.Undeclared(name), "it is on several shards but not in the VSchema, so no client can reach it")
		} else if table.View == nil || !table.View.Stored {
			v.checkTable(table, held)
		}
	}
	v.addDrift(keyspace.CheckColumns())
}

func (v *validation) checkTable(table *vschema.Table, held []holding) {
	var first *vschema.Shard
	var model []string
	for _, h := range held {
		found, exists := h.tables[table.Name]
		switch {
		case !slices.Contains(table.Shards(), h.shard):
		case !exists:
			v.addf(schemaDrift, table, "shard %s does not have it", h.shard.Name)
		case first == nil:
			first, model = h.shard, definitionOf(found)
		default:
			if own := definitionOf(found); !slices.Equal(own, model) {
				v.addf(schemaDrift, table, "shard %s has %s, where shard %s has %s", h.shard.Name, only(own, model), first.Name, only(model, own))
			}
		}
	}
}

func only(in, notIn []string) string {
	rest := slices.DeleteFunc(slices.Clone(in), func(part string) bool { return slices.Contains(notIn, part) })
	return cmp.Or(strings.Join(rest, " and "), "nothing")
}

// definitionOf spells the parts of a table that must be the same on all shards.
func definitionOf(found vschema.Found) (parts []string) {
	if found.View != nil {
		return []string{"view " + found.View.SQL}
	}
	for i, column := range found.Schema.Columns {
		parts = append(parts, fmt.Sprintf("column %d %s", i+1, columnText(column)))
	}
	for _, key := range found.Schema.Keys {
		parts = append(parts, words(when(key.Unique, "unique"), when(key.Partial, "partial"), "key", key.Name, "("+strings.Join(key.Columns, ", ")+")"))
	}
	for _, key := range found.Schema.ForeignKeys {
		parts = append(parts, fmt.Sprintf("foreign key (%s) references %s (%s) on update %s on delete %s",
			strings.Join(key.Columns, ", "), key.ParentTable, strings.Join(key.ParentColumns, ", "), key.OnUpdate, key.OnDelete))
	}
	if found.Schema.HasTriggers {
		parts = append(parts, "triggers")
	}
	return parts
}

func columnText(c *vschema.Column) string {
	initial := c.DefaultExpr
	if c.Default != nil {
		initial = fmt.Sprintf("%q", *c.Default)
	}
	return words(c.Name, c.Type, c.Collation, when(!c.Nullable, "not null"), when(initial != "", "default "+initial),
		when(c.AutoIncrement, "auto_increment"), when(c.Generated, "generated"), when(c.Invisible, "invisible"), when(c.UsesClock, "by the clock"))
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func words(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(word string) bool { return word == "" }), " ")
}
