package vschema

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

var tableKinds = map[string]TableKind{"": Plain, "reference": Reference, "sequence": Sequence}

func (b *builder) addTable(keyspace *Keyspace, name string, document TableDocument) {
	place := vschemaPlace(keyspace, "tables", name)
	if !ValidName(name) || strings.HasPrefix(name, InternalPrefix) {
		b.faults.Addf(place, "invalid table name %s", name)
	}
	kind, known := tableKinds[document.Type]
	if !known {
		b.faults.Addf(place+".type", "unknown table type %q; use reference, sequence or none", document.Type)
	}
	table := &Table{Keyspace: keyspace, Name: name, Kind: kind, Declared: true}
	keyspace.Tables[name] = table

	b.addPlacement(table, document, place)
	b.addColumns(table, document, place)
	for i, entry := range document.ColumnVindexes {
		b.addColumnVindex(table, entry, i == 0, fmt.Sprintf("%s.column_vindexes[%d]", place, i))
	}
	if !keyspace.Sharded {
		table.Vindexes = nil
	}
	for _, text := range document.ApplicationGuarantees {
		constraint, ok := parseConstraint(text)
		if !ok {
			b.faults.Addf(place+".application_guarantees", "%q must read unique(columns) or foreign_key(columns)", text)
		}
		table.Guaranteed = append(table.Guaranteed, constraint)
	}
}

func (b *builder) addPlacement(table *Table, document TableDocument, place string) {
	pinned, vindexed := document.Pinned != "", len(document.ColumnVindexes) > 0
	if pinned {
		id, err := hex.DecodeString(document.Pinned)
		if err != nil {
			b.faults.Addf(place+".pinned", "%q is not a keyspace id in hex bytes, such as \"00\"", document.Pinned)
		} else if table.Keyspace.Sharded {
			table.Pinned = id
		}
	}
	switch {
	case table.Kind == Reference && (pinned || vindexed):
		b.faults.Addf(place, "a reference table is on every shard, so it takes neither pinned nor column_vindexes")
	case pinned && vindexed:
		b.faults.Addf(place, "a table is either pinned or placed by column_vindexes, not both")
	case !table.Keyspace.Sharded || pinned:
	case table.Kind == Sequence:
		b.faults.Addf(place, "a sequence must be in an unsharded keyspace or pinned")
	case table.Kind == Plain && !vindexed:
		b.faults.Addf(place, "missing primary vindex: a table of a sharded keyspace needs column_vindexes, unless it is a reference or pinned")
	}
}

func (b *builder) addColumns(table *Table, document TableDocument, place string) {
	seen := map[string]bool{}
	for i, column := range document.Columns {
		name := strings.ToLower(column.Name)
		if name == "" || seen[name] {
			b.faults.Addf(fmt.Sprintf("%s.columns[%d]", place, i), "missing or duplicate column name %q", column.Name)
		}
		seen[name] = true
		if document.ColumnListAuthoritative {
			table.DeclaredColumns = append(table.DeclaredColumns, column.Name)
		}
	}
	if auto := document.AutoIncrement; auto != nil {
		if auto.Column == "" {
			b.faults.Addf(place+".auto_increment.column", "is required")
		}
		table.AutoIncrement = &AutoIncrement{Column: auto.Column, Sequence: unquoted(auto.Sequence)}
	}
}

func (b *builder) addColumnVindex(table *Table, document ColumnVindexDocument, places bool, place string) {
	columns := document.Columns
	if document.Column != "" {
		columns = []string{document.Column}
	}
	if (document.Column == "") == (len(document.Columns) == 0) || slices.Contains(columns, "") {
		b.faults.Addf(place, "give either column or columns")
	}
	vindex := table.Keyspace.Vindexes[document.Name]
	if vindex == nil {
		b.faults.Addf(place, "vindex %s not found", document.Name)
	}
	if vindex == nil || len(columns) == 0 {
		return
	}
	width := 1
	if vindex.Lookup != nil {
		width = len(vindex.Lookup.From)
	}
	owned := vindex.Lookup != nil && vindex.Lookup.Owner == table.Name
	switch {
	case len(columns) != width:
		b.faults.Addf(place, "vindex %s takes %d column(s), not %d", vindex.Name, width, len(columns))
	case places && !vindex.Unique:
		b.faults.Addf(place, "the first vindex places the row, but %s is not unique", vindex.Name)
	case places && owned:
		b.faults.Addf(place, "the first vindex places the row, so it cannot be the lookup %s, which the table owns", vindex.Name)
	}
	table.Vindexes = append(table.Vindexes, &ColumnVindex{Vindex: vindex, Columns: columns, Owned: owned})
}

// link follows the names that may lead into other keyspaces, once all tables exist.
func (b *builder) link(keyspace *Keyspace, document *Document) {
	for _, name := range sortedKeys(document.Vindexes) {
		if vindex := keyspace.Vindexes[name]; vindex.Lookup != nil {
			b.linkLookup(keyspace, vindex, document.Vindexes[name])
		}
	}
	for _, name := range sortedKeys(document.Tables) {
		if source := document.Tables[name].Source; source != "" {
			if err := b.linkSource(keyspace.Tables[name], unquoted(source)); err != nil {
				b.faults.Addf(vschemaPlace(keyspace, "tables", name, "source"), "%v", err)
			}
		}
	}
}

func (b *builder) linkSource(table *Table, name string) error {
	if table.Kind != Reference {
		return fmt.Errorf("only a reference table can have the source %s", name)
	}
	source, err := b.schema.Target(name)
	switch {
	case err != nil:
		return err
	case source.Keyspace == table.Keyspace:
		return fmt.Errorf("source %s must be in another keyspace", name)
	case !source.Declared:
		return fmt.Errorf("source %s must be declared in the vschema of %s", name, source.Keyspace.Name)
	case source.Kind == Sequence:
		return fmt.Errorf("source %s is a sequence", name)
	case source.Source != nil || len(table.References) > 0:
		return fmt.Errorf("source %s would make a chain: a source cannot have a source of its own", name)
	case slices.ContainsFunc(source.References, func(other *Table) bool { return other.Keyspace == table.Keyspace }):
		return fmt.Errorf("source %s already has a reference in keyspace %s", name, table.Keyspace.Name)
	}
	table.Source = source
	source.References = append(source.References, table)
	return nil
}

// Target finds the table that a document names as keyspace.table. A sharded keyspace must declare
// it, and an unsharded one takes any name.
func (v *VSchema) Target(name string) (*Table, error) {
	keyspaceName, tableName, _ := strings.Cut(name, ".")
	if keyspaceName == "" || tableName == "" || strings.Contains(tableName, ".") {
		return nil, fmt.Errorf("table %s must be qualified", name)
	}
	if !ValidName(tableName) || strings.HasPrefix(tableName, InternalPrefix) {
		return nil, fmt.Errorf("invalid table name %s", name)
	}
	keyspace := v.Keyspaces[keyspaceName]
	if keyspace == nil {
		return nil, fmt.Errorf("keyspace %s not found in vschema", keyspaceName)
	}
	table := keyspace.Tables[tableName]
	switch {
	case keyspace.Sharded && (table == nil || !table.Declared):
		return nil, fmt.Errorf("table %s not found", tableName)
	case table == nil:
		return keyspace.Undeclared(tableName), nil
	}
	return table, nil
}

// unquoted drops the backticks that Vitess wants around names with dashes.
func unquoted(name string) string { return strings.ReplaceAll(name, "`", "") }
