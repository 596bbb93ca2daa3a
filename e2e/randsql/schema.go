package randsql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Keyspace is one of the keyspaces that the cases need. Connections use the first.
type Keyspace struct {
	Name   string
	Shards int // 0 means unsharded
}

// Keyspaces lists them all.
var Keyspaces = []Keyspace{{"main", 4}, {"other", 2}, {"plain", 0}}

// Table is a physical table. Besides one column of each kind, it has the integers id and k, which are never NULL.
type Table struct {
	Keyspace, Name string
	Key, Vindex    string // empty for a reference or unsharded table
	CopyOf         string // the table whose rule has this one as a second target
	rows           int
}

// Tables has a table for each way in which rows can be placed.
var Tables = []Table{
	{Keyspace: "main", Name: "by_id", Key: "id", Vindex: "hash", rows: 14},
	{Keyspace: "main", Name: "by_k", Key: "k", Vindex: "hash", rows: 18},
	{Keyspace: "main", Name: "by_xx", Key: "id", Vindex: "xxhash", rows: 12},
	{Keyspace: "main", Name: "by_text", Key: "s", Vindex: "unicode_loose_xxhash", rows: 12},
	{Keyspace: "main", Name: "few", Key: "id", Vindex: "hash", rows: 2},
	{Keyspace: "main", Name: "bare", Key: "id", Vindex: "hash"},
	{Keyspace: "main", Name: "ref", rows: 6},
	{Keyspace: "other", Name: "far", Key: "k", Vindex: "hash", rows: 12},
	{Keyspace: "plain", Name: "solo", rows: 8},
	{Keyspace: "plain", Name: "duo", rows: 7},
	{Keyspace: "other", Name: "by_k_copy", Key: "id", Vindex: "hash", CopyOf: "by_k"},
	{Keyspace: "main", Name: "duo_copy", CopyOf: "duo"},
}

// Homes are the tables that statements name.
var Homes = slices.DeleteFunc(slices.Clone(Tables), func(t Table) bool { return t.CopyOf != "" })

// anyTable favours the pair that can be joined within a shard.
func anyTable(d *dice) Table { return Homes[d.weighted(24, 24, 8, 8, 4, 2, 7, 10, 6, 7)] }

// primaryKey holds the sharding key, so that each shard can enforce it alone.
func (t Table) primaryKey() []string {
	if t.Key == "" || t.Key == "id" {
		return []string{"id"}
	}
	return []string{t.Key, "id"}
}

func (t Table) required(column string) bool {
	return column == "id" || column == "k" || column == t.Key
}

func (t Table) columnDefinitions() string {
	definitions := []string{"id int not null", "k int not null default 1"}
	for _, k := range kinds {
		if t.required(k.name) {
			definitions = append(definitions, k.name+" "+k.definition+" not null")
		} else {
			definitions = append(definitions, k.name+" "+k.definition)
		}
	}
	return strings.Join(definitions, ", ")
}

// Create is the table's DDL.
func (t Table) Create() string {
	return fmt.Sprintf("create table %s (%s, primary key (%s), key (n));\n", t.Name, t.columnDefinitions(), strings.Join(t.primaryKey(), ", "))
}

// CreateReversed is the DDL of a twin that keeps its rows in the opposite order and has no second index.
func (t Table) CreateReversed() string {
	return fmt.Sprintf("create table %s (%s, primary key (%s desc));\n", t.Name, t.columnDefinitions(), strings.Join(t.primaryKey(), " desc, "))
}

// CreateKeyless is the DDL of a twin that has no index a query could use. It suits only reads.
func (t Table) CreateKeyless() string {
	return fmt.Sprintf("create table %s (%s, hidden int auto_increment invisible, primary key (hidden desc));\n", t.Name, t.columnDefinitions())
}

// Insert fills the table, the same way for the same seed. It is empty for a table without rows.
func (t Table) Insert(seed uint64) string {
	source := slices.IndexFunc(Homes, func(home Table) bool { return home.Name == t.Name || home.Name == t.CopyOf })
	random := rand.New(rand.NewPCG(seed, uint64(source)))
	rows := make([]string, Homes[source].rows)
	for i := range rows {
		cells := []string{fmt.Sprint(i + 1), integer.values[random.IntN(len(integer.values))]}
		for _, k := range kinds {
			if null := random.IntN(6) == 0; null && !Homes[source].required(k.name) {
				cells = append(cells, "null")
			} else {
				cells = append(cells, k.values[random.IntN(len(k.values))])
			}
		}
		rows[i] = "(" + strings.Join(cells, ", ") + ")"
	}
	if len(rows) == 0 {
		return ""
	}
	return fmt.Sprintf("insert into %s values %s", t.Name, strings.Join(rows, ", "))
}

// VSchema is the keyspace's document.
func (k Keyspace) VSchema() string {
	var entries []string
	for _, t := range Tables {
		switch {
		case t.Keyspace != k.Name:
		case t.Key != "":
			entries = append(entries, fmt.Sprintf(`%q: {"column_vindexes": [{"column": %q, "name": %q}]}`, t.Name, t.Key, t.Vindex))
		case k.Shards > 0:
			entries = append(entries, fmt.Sprintf(`%q: {"type": "reference"}`, t.Name))
		default:
			entries = append(entries, fmt.Sprintf(`%q: {}`, t.Name))
		}
	}
	tables := `"tables": {` + strings.Join(entries, ", ") + "}"
	if k.Shards == 0 {
		return "{" + tables + "}"
	}
	return `{"sharded": true, "vindexes": {"hash": {"type": "hash"}, "xxhash": {"type": "xxhash"},
		"unicode_loose_xxhash": {"type": "unicode_loose_xxhash"}}, ` + tables + "}"
}

// Rules lets every table be named without its keyspace, each as "name -> target, target".
// Nothing keeps the copies current, so they are for cases that only read.
func Rules(withCopies bool) (rules []string) {
	for _, home := range Homes {
		rule := fmt.Sprintf("%s -> %s.%[1]s", home.Name, home.Keyspace)
		for _, t := range Tables {
			if withCopies && t.CopyOf == home.Name {
				rule += fmt.Sprintf(", %s.%s", t.Keyspace, t.Name)
			}
		}
		rules = append(rules, rule)
	}
	return rules
}
