package routing

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/vschema"
)

func keyspace(t *testing.T, name, text string, shards ...string) vschema.Definition {
	t.Helper()
	document, err := vschema.Decode[vschema.Document]([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	definition := vschema.Definition{Name: name, VSchema: &document, Layout: vschema.KeyspaceDocument{Shards: map[string]vschema.ShardDocument{}}}
	for _, shard := range shards {
		definition.Layout.Shards[shard] = vschema.ShardDocument{Primary: "db:3306", Database: name + shard}
	}
	return definition
}

func cluster(t *testing.T) []vschema.Definition {
	const sharded = "{sharded: true, vindexes: {h: {type: hash}}, tables: {%s: &by {column_vindexes: [{name: h, column: id}]}, %s}}"
	return []vschema.Definition{
		keyspace(t, "main", "tables: {product: {}, invoice: {}, country: {}, note: {}}", "-"),
		keyspace(t, "shop", fmt.Sprintf(sharded, "orders", "invoice: *by, note: *by, country: {type: reference, source: main.country}"), "-80", "80-"),
		keyspace(t, "sales", fmt.Sprintf(sharded, "seller", "seller_orders: *by, orders: *by"), "-80", "80-"),
		keyspace(t, "attic", "{require_explicit_routing: true, tables: {seller: {}}}", "-"),
	}
}

// rules reads "from -> to, to; from -> to".
func rules(text string) (document Document) {
	for rule := range strings.SplitSeq(text, ";") {
		from, to, _ := strings.Cut(rule, "->")
		document.Rules = append(document.Rules, Rule{FromTable: strings.TrimSpace(from), ToTables: strings.Fields(strings.ReplaceAll(to, ",", " "))})
	}
	return document
}

func resolve(r *Router, written, use string) string {
	name := Name{Table: written}
	if keyspace, table, qualified := strings.Cut(written, "."); qualified {
		name = Name{Keyspace: keyspace, Table: table}
	}
	keyspace, suffix, _ := strings.Cut(use, "@")
	tablet, _ := vschema.ParseTabletType(suffix)
	resolution, err := r.Resolve(name, keyspace, tablet)
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		return fmt.Sprint(refusal.Code, " ", refusal.Message)
	}
	return fmt.Sprint(resolution.Targets)
}

func TestResolve(t *testing.T) {
	r, err := Build(cluster(t), rules(`orders -> shop.orders, sales.seller_orders; invoice -> main.invoice; invoice@replica -> shop.invoice;
		shop.invoice -> main.invoice; bill -> shop.invoice; archive ->; old-name@master -> main.new-name; shop.note -> shop.note`))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{"orders", "", "[shop.orders sales.seller_orders]"},
		{"orders", "shop", "[shop.orders sales.seller_orders]"},
		{"orders", "main", "[shop.orders sales.seller_orders]"},
		{"orders", "sales", "[sales.orders]"}, // its own table is not among the targets
		{"shop.orders", "", "[shop.orders]"},
		{"invoice", "", "[main.invoice]"},
		{"invoice", "@replica", "[shop.invoice]"},
		{"invoice", "@rdonly", "[main.invoice]"},
		{"invoice", "shop@replica", "[main.invoice]"},
		{"bill", "", "[shop.invoice]"}, // rules never chain
		{"shop.note", "", "[shop.note]"},
		{"old-name", "", "[main.new-name]"},
		{"old-name", "@replica", "1146 Table 'old-name' doesn't exist: table old-name not found"},
		{"archive", "shop", "1105 table archive has been disabled"},
		{"country", "", "[main.country shop.country]"},
		{"shop.country", "", "[main.country shop.country]"},
		{"seller", "", "[sales.seller]"},
		{"note", "", "1105 ambiguous table reference: note"},
		{"anything", "main", "[main.anything]"},
		{"Orders", "shop", "1146 Table 'shop.Orders' doesn't exist: table Orders not found"},
		{"_switchyard_x", "main", "1146 Table 'main._switchyard_x' doesn't exist: table _switchyard_x not found"},
		{"nowhere.t", "shop", "1049 Unknown database 'nowhere'"},
	} {
		if got := resolve(r, c[0], c[1]); got != c[2] {
			t.Errorf("%s after USE %q: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
	if notes := r.Surprises(); len(notes) != 2 || !strings.Contains(notes[0], "rule orders does not apply after USE sales") {
		t.Errorf("surprises: %q", notes)
	}
}

func TestOnlyUnshardedKeyspaceTakesAnyName(t *testing.T) {
	r, err := Build(cluster(t)[:1], Document{})
	if got := resolve(r, "anything", ""); err != nil || got != "[main.anything]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEveryFaultIsListed(t *testing.T) {
	_, err := Build(cluster(t), rules(`a ->; a -> orders, x.y.z, nowhere.t, shop.missing, main.t, main.t, main.t@replica;
		-> main.t; b@backup -> main.t; a.b.c -> main.t; c@primary ->; c@master ->`))
	if want := `11 faults:
  rules[1].from_table: duplicate rule for entry a
  rules[1].to_tables[0]: table orders must be qualified
  rules[1].to_tables[1]: table x.y.z must be qualified
  rules[1].to_tables[2]: keyspace nowhere not found in vschema
  rules[1].to_tables[3]: table missing not found
  rules[1].to_tables[5]: table main.t specified more than once
  rules[1].to_tables[6]: invalid table name main.t@replica
  rules[2].from_table: invalid table name ` + `
  rules[3].from_table: invalid table name b@backup
  rules[4].from_table: invalid table name a.b.c
  rules[6].from_table: duplicate rule for entry c@master`; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestTargetsMustHaveTheSameColumns(t *testing.T) {
	main := keyspace(t, "main", "tables: {listed: {column_list_authoritative: true, columns: [{name: ID}]}}", "-")
	columns := func(name, columnType string) vschema.Found {
		return vschema.Found{Schema: &vschema.TableSchema{Columns: []*vschema.Column{{Name: name, Type: columnType}}}}
	}
	main.Found = map[string]vschema.Found{"a": columns("id", "int"), "b": columns("Id", "int"), "named": columns("key", "int"), "typed": columns("id", "text")}
	r, err := Build([]vschema.Definition{main}, rules(`same -> main.a, main.b, main.unknown, main.listed;
		x -> main.a, main.typed; y -> main.listed, main.named`))
	if want := `2 faults:
  rule x: targets of x have different columns: main.a has (id int) and main.typed has (id text)
  rule y: targets of y have different columns: main.listed has (id) and main.named has (key)`; err != nil || r.CheckColumns().Error() != want {
		t.Errorf("got %v, %v", r.CheckColumns(), err)
	}
}
