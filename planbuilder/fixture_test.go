package planbuilder_test

import (
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/planbuilder"
	"github.com/switchyard-sql/switchyard/planbuilder/lexer"
	"github.com/switchyard-sql/switchyard/planbuilder/plan"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/vschema"
)

const (
	orderColumns   = "id bigint, customer_id bigint, seller_id bigint, product_id bigint, total decimal(12,2)"
	invoiceColumns = "id bigint, customer_id bigint"
	productColumns = "id bigint, name varchar(40)"
	countryColumns = "code char(2), name varchar(40)"

	twoShards = `{"shards": {"-80": {"primary": "a:1", "database": "%_0"}, "80-": {"primary": "b:1", "database": "%_1"}}}`
)

// keyspaces are those of the manual's examples. Values 1 and 2 fall in -80, and 4 in 80-.
var keyspaces = []struct {
	name, layout, vschema string
	tables                map[string]string
}{
	{
		"main", `{"shards": {"-": {"primary": "a:1", "database": "%_0"}}}`,
		`{"tables": {"product": {}, "invoice": {}, "country": {}}}`,
		map[string]string{"product": productColumns, "invoice": invoiceColumns, "country": countryColumns},
	},
	{
		"shop", twoShards,
		`{"sharded": true, "vindexes": {"hash": {"type": "hash"}}, "tables": {
			"customer": {"column_vindexes": [{"column": "id", "name": "hash"}]},
			"orders": {"column_vindexes": [{"column": "customer_id", "name": "hash"}]},
			"invoice": {"column_vindexes": [{"column": "customer_id", "name": "hash"}]},
			"product_ref": {"type": "reference"},
			"country": {"type": "reference", "source": "main.country"}}}`,
		map[string]string{
			"customer": "id bigint, name varchar(40), country char(2), tier enum('free','pro')", "orders": orderColumns,
			"invoice": invoiceColumns, "product_ref": productColumns, "country": countryColumns,
		},
	},
	{
		"sales", twoShards,
		`{"sharded": true, "vindexes": {"hash": {"type": "hash"}}, "tables": {
			"seller": {"column_vindexes": [{"column": "id", "name": "hash"}]},
			"seller_orders": {"column_vindexes": [{"column": "seller_id", "name": "hash"}]}}}`,
		map[string]string{"seller": productColumns, "seller_orders": orderColumns},
	},
}

const rules = `{"rules": [
	{"from_table": "orders", "to_tables": ["shop.orders", "sales.seller_orders"]},
	{"from_table": "product", "to_tables": ["main.product", "shop.product_ref"]},
	{"from_table": "purchases", "to_tables": ["shop.orders"]},
	{"from_table": "invoice", "to_tables": ["main.invoice"]},
	{"from_table": "invoice@replica", "to_tables": ["shop.invoice"]},
	{"from_table": "shop.invoice", "to_tables": ["main.invoice"]},
	{"from_table": "bill", "to_tables": ["shop.invoice"]},
	{"from_table": "archive", "to_tables": []}]}`

func decode[T any](t testing.TB, text string) T {
	t.Helper()
	document, err := vschema.Decode[T]([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return document
}

// schemaOf makes the first column the primary key.
func schemaOf(columns string) *vschema.TableSchema {
	schema := &vschema.TableSchema{}
	for i, definition := range strings.Split(columns, ", ") {
		name, columnType, _ := strings.Cut(definition, " ")
		c := &vschema.Column{Name: name, Type: columnType, Class: vschema.ClassOf(columnType), Nullable: i > 0}
		if c.Class == vschema.ClassText || c.Class == vschema.ClassEnum {
			c.Charset, c.Collation, c.MaxBytes = "utf8mb4", "utf8mb4_0900_ai_ci", 160
		}
		schema.Columns = append(schema.Columns, c)
	}
	schema.Keys = []vschema.Key{{Name: "PRIMARY", Columns: []string{schema.Columns[0].Name}, Primary: true, Unique: true}}
	return schema
}

func newRouter(t testing.TB) *routing.Router {
	t.Helper()
	var definitions []vschema.Definition
	for _, k := range keyspaces {
		found := map[string]vschema.Found{}
		for table, columns := range k.tables {
			found[table] = vschema.Found{Schema: schemaOf(columns)}
		}
		definitions = append(definitions, vschema.Definition{
			Name: k.name, Found: found, VSchema: new(decode[vschema.Document](t, k.vschema)),
			Layout: decode[vschema.KeyspaceDocument](t, strings.ReplaceAll(k.layout, "%", k.name)),
		})
	}
	router, err := routing.Build(definitions, decode[routing.Document](t, rules))
	if err != nil {
		t.Fatal(err)
	}
	return router
}

// unbound stands for a session whose parameters have no values yet.
type unbound struct{}

func (unbound) Param(int) (vschema.Value, bool)      { return vschema.Value{}, false }
func (unbound) AppendParam(dst []byte, _ int) []byte { return append(dst, '?') }
func (unbound) AppendSession(dst []byte, name string) []byte {
	if name == plan.SourceLock {
		return append(dst, " lock in share mode"...)
	}
	return append(dst, "<"+name+">"...)
}

func bind(sql string, mode lexer.Mode) (*plan.Bindings, error) {
	statement := &lexer.Statement{}
	return &plan.Bindings{Statement: statement, Outside: unbound{}}, statement.Scan([]byte(sql), mode)
}

func newRequest(router *routing.Router, bindings *plan.Bindings) planbuilder.Request {
	return planbuilder.Request{Router: router, Bindings: bindings, OwnsVariable: func(name string) bool { return name == "autocommit" }}
}
