package vschema

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

func define(t *testing.T, name, shards, vschema string) Definition {
	t.Helper()
	definition := Definition{Name: name, Layout: KeyspaceDocument{Shards: map[string]ShardDocument{}}}
	for shard := range strings.SplitSeq(shards, ",") {
		definition.Layout.Shards[shard] = ShardDocument{Primary: "db:3306", Database: name + shard}
	}
	if vschema != "" {
		document, err := Decode[Document]([]byte(vschema))
		if err != nil {
			t.Fatal(err)
		}
		definition.VSchema = &document
	}
	return definition
}

func mustBuild(t *testing.T, definitions ...Definition) *VSchema {
	t.Helper()
	schema, faults := Build(definitions)
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	return schema
}

// expectLines checks that there is one line for each wanted part, in order.
func expectLines[T any](t *testing.T, lines []T, text func(T) string, want ...string) {
	t.Helper()
	for i := range max(len(lines), len(want)) {
		switch {
		case i >= len(lines):
			t.Errorf("missing: %s", want[i])
		case i >= len(want):
			t.Errorf("unexpected: %s", text(lines[i]))
		case !strings.Contains(text(lines[i]), want[i]):
			t.Errorf("got %q, want %q in it", text(lines[i]), want[i])
		}
	}
}

func expectFaults(t *testing.T, faults Faults, want ...string) {
	t.Helper()
	expectLines(t, faults, Fault.String, want...)
}

func TestDocumentsAsPeopleSaveThem(t *testing.T) {
	const clean = `{"sharded": true, "vindexes": {"h": {"type": "hash"}},
	"tables": {"t": {"column_vindexes": [{"column": "id", "name": "h"}]}, "p": {"pinned": "00"}}}`
	const yaml = "---\n# shop\nsharded: true\nvindexes:\n  h: {type: hash}\ntables:\n  t:\n    columnVindexes:\n    - column: id\n      name: h\n  p:\n    pinned: 00\n"
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want, _ := Decode[Document]([]byte(clean))
	for name, text := range map[string]string{
		"byte-order mark": "\uFEFF" + clean,
		"UTF-16":          string(wide),
		"CRLF":            strings.ReplaceAll(yaml, "\n", "\r\n"),
		"camel case":      strings.ReplaceAll(clean, "column_vindexes", "columnVindexes"),
		"YAML":            yaml + "---\n",
		"vtctldclient": `{"sharded":true,"vindexes":{"h":{"type":"hash","params":{},"owner":""}},"tables":{"p":{"pinned":"00"},
			"t":{"type":"","column_vindexes":[{"column":"id","name":"h"}],"auto_increment":null,"pinned":"","column_list_authoritative":false,"source":""}},
			"require_explicit_routing":false,"multi_tenant_spec":null}`,
	} {
		if got, err := Decode[Document]([]byte(text)); err != nil || len(want.Tables) != 2 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestMalformedDocuments(t *testing.T) {
	bomb := "tables:\n  a: &t {columns: [&c {values: [" + strings.Repeat("x,", 200) + "]}" + strings.Repeat(", *c", 200) + "]}\n"
	for i := range 200 {
		bomb += "  t" + strings.Repeat("x", i) + ": *t\n"
	}
	for text, want := range map[string]string{
		" \n":                                   "the document is empty",
		"null":                                  "the document is empty",
		"[]":                                    "must be an object",
		`{"sharded": true`:                      "neither JSON nor YAML",
		"{}\n---\nsharded: true":                "a second document",
		bomb:                                    "expands to more than",
		strings.Repeat(" ", MaxDocumentBytes+1): "limit of 8 MB",
	} {
		if _, err := Decode[Document]([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func TestDecodeListsEveryFault(t *testing.T) {
	_, err := Decode[Document]([]byte("sharded: maybe\ntables:\n  a: {colum_vindexes: []}\n  b: {columns: id}\n  a: {}\n"))
	if want := `4 faults:
  sharded (line 1): must be of type bool
  tables.a.colum_vindexes (line 3): unknown field "colum_vindexes"; the fields here are type, column_vindexes, auto_increment, columns, pinned, column_list_authoritative, source, application_guarantees
  tables.b.columns (line 4): must be a list
  tables.a (line 5): given more than once`; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestShardFaults(t *testing.T) {
	for shards, want := range map[string][]string{
		"0":             nil,
		"-80,8000-":     nil,
		"-40,80-":       {"no shard covers 40-80"},
		"40-c0":         {"no shard covers -40", "no shard covers c0-"},
		"-80,40-60,80-": {"shards -80 and 40-60 overlap"},
		"-,0":           {"overlap"},
		"-8,zz-,80-40":  {`invalid shard name "-8"`, "the start must be below the end", `invalid shard name "zz-"`},
	} {
		_, faults := Build([]Definition{define(t, "ks", shards, "")})
		expectFaults(t, faults, want...)
	}
	_, faults := Build([]Definition{{Name: "mysql", Layout: KeyspaceDocument{Shards: map[string]ShardDocument{
		"-40": {Primary: "db"}, "40-80": {Primary: "db:1", Database: "a"}, "80-": {Primary: "db:1", Database: "a", Replicas: []string{"db:0"}},
	}}}})
	expectFaults(t, faults, "invalid keyspace name", `shards.-40.primary: "db" is not a host:port`, "shards.-40.database: is required",
		"shards.80-.replicas", "already belongs to shard mysql/40-80")
}

func TestVSchemaFaults(t *testing.T) {
	_, faults := Build([]Definition{define(t, "main", "-", "tables: {seq: {type: sequence}, src: {}}"), define(t, "ks", "-80,80-", `
vindexes:
  h: {type: hash, params: {salt: x}}
  many: {type: lookup, params: {table: main.l, from: a, to: id}}
  odd: {type: cfc}
  one: {type: consistent_lookup_unique, owner: e, params: {table: nowhere.l, from: a, too: id}}
tables:
  a: {}
  b: {type: sequence}
  c: {pinned: xyz}
  d: {column_vindexes: [{name: many, column: a}, {name: gone, column: a}, {name: h, columns: [a, b]}]}
  e: {column_vindexes: [{name: one, column: a}], application_guarantees: [email]}
  f: {type: reference, source: main.seq}
  g: {type: reference, source: main.src}
  h: {type: reference, source: main.src}
  i: {type: reference, source: src}
`)})
	expectFaults(t, faults,
		"vschema ks, sharded: must be true", "vindexes.h.params.salt", `unknown vindex type "cfc"`, "one.params.to: is required", "one.params.too: unknown",
		"tables.a: missing primary vindex", "tables.b: a sequence must be", "tables.c.pinned",
		"many is not unique", "vindex gone not found", "takes 1 column(s), not 2", "which the table owns", "must read unique(columns)",
		"keyspace nowhere not found", "is a sequence", "already has a reference", "table src must be qualified")
}

func table(columns ...*Column) *TableSchema { return &TableSchema{Columns: columns} }

func column(name, columnType, collation string) *Column {
	return &Column{Name: name, Type: columnType, Class: ClassOf(columnType), Collation: collation}
}

func TestUndeclaredTables(t *testing.T) {
	definition := define(t, "ks", "-80,80-", "")
	definition.Found = map[string]Found{
		"lone": {Schema: table(), OnlyOn: "80-"}, "spread": {Schema: table()}, "view": {Schema: table(), View: &View{}},
	}
	tables := mustBuild(t, definition).Keyspaces["ks"].Tables
	if shards := tables["lone"].Shards(); len(shards) != 1 || shards[0].Name != "80-" || tables["spread"] != nil || tables["view"] == nil {
		t.Errorf("lone is on %v, spread is %v, view is %v", shards, tables["spread"], tables["view"])
	}
}

func TestMisfitsNameASoundVindex(t *testing.T) {
	definition := define(t, "ks", "-80,80-", `{sharded: true, vindexes: {x: {type: xxhash}}, tables: {
		a: &by {column_vindexes: [{name: x, column: k}]}, b: *by, c: *by, d: *by}}`)
	definition.Found = map[string]Found{
		"a": {Schema: table(column("k", "varchar(9)", "utf8mb4_0900_ai_ci"))},
		"b": {Schema: table(column("k", "varchar(9)", "utf8mb4_general_ci"))},
		"c": {Schema: table(column("k", "timestamp", ""))},
		"d": {Schema: table(column("j", "int", ""))},
	}
	expectFaults(t, mustBuild(t, definition).Keyspaces["ks"].CheckColumns(),
		"use unicode_loose_xxhash or collation_xxhash", "utf8mb4_general_ci on one shard; use collation_xxhash", "no vindex can place", "no such column")
}

func TestUnenforcedConstraints(t *testing.T) {
	definition := define(t, "ks", "-80,80-", `
sharded: true
vindexes:
  h: {type: hash}
  mail: {type: lookup_unique, owner: child, params: {table: mails, from: email, to: id}}
tables:
  mails: {pinned: "00"}
  country: {type: reference}
  parent: {column_vindexes: [{name: h, column: id}]}
  child:
    column_vindexes: [{name: h, column: parent_id}, {name: mail, column: email}]
    application_guarantees: ["unique(Token)"]`)
	child := table(column("id", "int", ""), column("parent_id", "int", ""), column("email", "int", ""), column("token", "int", ""), column("n", "int", ""))
	child.Columns[0].AutoIncrement = true
	for _, columns := range []string{"id", "n,parent_id", "email", "token", "n"} {
		child.Keys = append(child.Keys, Key{Name: columns, Columns: strings.Split(columns, ","), Unique: true})
	}
	foreign := func(from, parent, onDelete string) ForeignKey {
		return ForeignKey{Columns: []string{from}, ParentTable: parent, ParentColumns: []string{"id"}, OnDelete: onDelete}
	}
	child.ForeignKeys = []ForeignKey{
		foreign("parent_id", "parent", ""), foreign("n", "country", "SET NULL"),
		foreign("n", "parent", ""), foreign("parent_id", "unlisted", ""), foreign("parent_id", "parent", "SET NULL"), foreign("parent_id", "parent", "CASCADE"),
	}
	definition.Found = map[string]Found{"child": {Schema: child}}
	expectLines(t, mustBuild(t, definition).Keyspaces["ks"].Tables["child"].Unenforced(), strings.Clone,
		"unique key n (n) of ks.child", "foreign key (n) of ks.child to parent", "to unlisted", "without moving the row", "leave entries behind")
}
