package vschema

import (
	"slices"
	"strings"
)

const (
	uniqueLookupCost = 10
	lookupCost       = 20
)

// lookupTypes tells whether each type of lookup is unique. Every lookup commits together with its
// owner, so the consistent_ names are synonyms.
var lookupTypes = map[string]bool{
	"lookup": false, "consistent_lookup": false,
	"lookup_unique": true, "consistent_lookup_unique": true,
}

// WriteOnlyParam marks a lookup vindex that still awaits its backfill.
const WriteOnlyParam = "write_only"

// vitessLookupParams tune how Vitess keeps a lookup. They are accepted and have no effect.
var vitessLookupParams = []string{"autocommit", "multi_shard_autocommit", "batch_lookup", "ignore_nulls", "no_verify", "read_lock"}

func (b *builder) addVindex(keyspace *Keyspace, name string, document VindexDocument) {
	place := vschemaPlace(keyspace, "vindexes", name)
	vindex := &Vindex{Name: name, Type: document.Type, Unique: true}
	keyspace.Vindexes[name] = vindex
	if function, known := functions[document.Type]; known {
		vindex.function, vindex.Cost = function, function.cost
		for _, param := range sortedKeys(document.Params) {
			b.faults.Addf(place+".params."+param, "a vindex of type %s takes no params", document.Type)
		}
		return
	}
	unique, known := lookupTypes[document.Type]
	if !known {
		b.faults.Addf(place+".type", "unknown vindex type %q; the types are %s", document.Type,
			strings.Join(append(sortedKeys(functions), sortedKeys(lookupTypes)...), ", "))
		return
	}
	vindex.Unique, vindex.Cost = unique, lookupCost
	if unique {
		vindex.Cost = uniqueLookupCost
	}
	vindex.Lookup = b.parseLookup(document, place+".params.")
}

func (b *builder) parseLookup(document VindexDocument, place string) *Lookup {
	params := document.Params
	required := []string{"table", "from", "to"}
	for _, param := range required {
		if params[param] == "" {
			b.faults.Addf(place+param, "is required")
		}
	}
	for _, param := range sortedKeys(params) {
		switch value := params[param]; {
		case param == WriteOnlyParam:
			if value != "true" && value != "false" {
				b.faults.Addf(place+param, "must be true or false, not %q", value)
			}
		case !slices.Contains(required, param) && !slices.Contains(vitessLookupParams, param):
			b.faults.Addf(place+param, "unknown param; a lookup takes table, from, to and write_only")
		}
	}
	return &Lookup{
		From:      splitColumns(params["from"]),
		To:        unquoted(params["to"]),
		Owner:     document.Owner,
		WriteOnly: params[WriteOnlyParam] == "true",
	}
}

func splitColumns(list string) []string {
	columns := strings.Split(unquoted(list), ",")
	for i, column := range columns {
		columns[i] = strings.TrimSpace(column)
	}
	return columns
}

func (b *builder) linkLookup(keyspace *Keyspace, vindex *Vindex, document VindexDocument) {
	place := vschemaPlace(keyspace, "vindexes", vindex.Name)
	if owner := document.Owner; owner != "" && keyspace.Sharded && keyspace.Tables[owner].Owning(vindex) == nil {
		b.faults.Addf(place+".owner", "table %s must list vindex %s among its column_vindexes", owner, vindex.Name)
	}
	name := unquoted(document.Params["table"])
	if name == "" {
		return
	}
	if !strings.Contains(name, ".") {
		name = b.homeOf(name, keyspace).Name + "." + name
	}
	table, err := b.schema.Target(name)
	if err != nil {
		b.faults.Addf(place+".params.table", "%v", err)
		return
	}
	if len(table.Vindexes) > 0 {
		first := table.Vindexes[0]
		if first.Vindex.Lookup != nil || !strings.EqualFold(first.Columns[0], vindex.Lookup.From[0]) {
			b.faults.Addf(place+".params.table", "lookup table %s must be sharded by a function of its column %s", table, vindex.Lookup.From[0])
		}
	}
	vindex.Lookup.Table = table
}

// homeOf picks the keyspace of an unqualified table name: the only one that declares it, else the near one.
func (b *builder) homeOf(name string, near *Keyspace) *Keyspace {
	var homes []*Keyspace
	for _, keyspace := range b.schema.Keyspaces {
		if table := keyspace.Tables[name]; table != nil && table.Declared {
			homes = append(homes, keyspace)
		}
	}
	if len(homes) == 1 {
		return homes[0]
	}
	return near
}

// Owning returns the table's use of a lookup vindex that it owns, or nil.
func (t *Table) Owning(vindex *Vindex) *ColumnVindex {
	if t == nil {
		return nil
	}
	for _, cv := range t.Vindexes {
		if cv.Vindex == vindex && cv.Owned {
			return cv
		}
	}
	return nil
}
