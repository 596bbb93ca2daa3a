package e2e

import (
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

const constrainedVSchema = `
sharded: true
vindexes: {hash: {type: hash}, bytes: {type: xxhash}}
tables:
  parent: {column_vindexes: [{name: hash, column: id}]}
  child: {column_vindexes: [{name: hash, column: parent_id}]}
  coupon: {column_vindexes: [{name: bytes, column: code}]}
  trusted:
    column_vindexes: [{name: hash, column: id}]
    application_guarantees: ["unique(email)", "foreign_key(parent_id)"]`

func TestConstraintsThatShardsCannotEnforce(t *testing.T) {
	t.Parallel()
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 2, VSchema: constrainedVSchema, Schema: "create table parent (id int primary key, n int)"})
	conn := ks.Connect(t)
	conn.Must(t, "insert into parent values (1, 1), (4, 1)")
	for sql, want := range map[string]string{
		"create table child (id int primary key, parent_id int)":                            `"unique(id)"`,
		"create table child (parent_id int, email varchar(9) unique)":                       "lookup_unique",
		"create table child (parent_id int, n int, foreign key (n) references parent (id))": `"foreign_key(n)"`,
		"create table child (id int)":                                                       "no such column",
		"create table unlisted (n int, foreign key (n) references parent (id))":             "different shards",
		"create table coupon (code varchar(9))":                                             "use unicode_loose_xxhash or collation_xxhash",
		"alter table parent add unique (n)":                                                 "unique key n",
		"create unique index u on parent (n)":                                               "unique key u",
		"alter table parent drop primary key, add primary key (n)":                          "PRIMARY",
		"alter table parent add foreign key (n) references parent (id)":                     "different shards",
		"alter table parent add (m int, foreign key (m) references parent (id))":            "clause of its own",
		"alter table parent rename column id to ident":                                      "no such column",
		"alter table parent modify id varchar(9)":                                           "to be empty",
		"alter table parent change id n int, change n id int, drop primary key":             "to be empty",
		"alter table parent add serial_no int auto_increment unique":                        "from 1",
		"rename table parent to child":                                                      "places differently",
		"alter table parent rename to unlisted":                                             "places differently",
	} {
		mustMention(t, conn.Fails(t, 1235, sql), want)
	}
	expectTables(t, ks, "parent | parent")

	conn.Must(t, "alter table parent modify id bigint")
	conn.Must(t, "create table child (id int auto_increment primary key, parent_id bigint, foreign key (parent_id) references parent (id))")
	conn.Must(t, "create table trusted (id int primary key, email varchar(9) unique, parent_id bigint, foreign key (parent_id) references parent (id))")
	conn.Must(t, "insert into trusted values (1, 'a', 4)")

	for _, shard := range ks.Shards {
		shard.Exec(t, "alter table child add code int unique")
	}
	output, err := ks.Cluster.TryYardctl(t, "ApplyVSchema", "--vschema", constrainedVSchema, ks.Name)
	if err != nil || strings.Count(output.Stderr, "Warning") != 1 {
		t.Errorf("%v: %s", err, output.Stderr)
	}
	mustMention(t, output.Stderr, "unique key code (code) of "+ks.Name+".child")
	conn.Must(t, "alter table child add n int") // an old fault does not block other changes
}

func TestTablesOnSeveralShardsNeedInnoDB(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	ks := c.Keyspace(t, harness.Spec{Shards: 2, Schema: "create table old (id int primary key) engine = MyISAM"})
	output, err := c.TryYardctl(t, "ApplyVSchema", "--vschema", harness.HashVSchema("old.id", "t.id", "copied"), ks.Name)
	harness.Check(t, err)
	mustMention(t, output.Stderr, "old uses the engine MyISAM")

	conn := ks.Connect(t)
	refused := func(sql string) { mustMention(t, conn.Fails(t, 1235, sql), "ENGINE=InnoDB") }
	refused("create table t (id int primary key) engine = MyISAM")
	refused("create table copied (id int primary key) engine = MEMORY")
	refused("create table t like old")
	conn.Must(t, "create table t (id int primary key, engine int)")
	refused("alter table t engine = MyISAM")
	refused("alter table t add n int, comment 'x' engine MEMORY")
	conn.Must(t, "alter table t alter engine set default 1")
	conn.Must(t, "alter table old add n int")
	conn.Must(t, "alter table old engine = InnoDB")
	conn.Must(t, "create table pinned (id int primary key) engine = MyISAM")
}

func TestAlterKeepsRowsInPlaceAndIDsUnique(t *testing.T) {
	t.Parallel()
	ks := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 2, VSchema: constrainedVSchema, Schema: `
		create table parent (id int primary key);
		create table child (id int auto_increment primary key, parent_id int, n int);
		create table coupon (code enum('a', 'b', 'c'))`})
	conn := ks.Connect(t)
	conn.Must(t, "insert into parent values (0), (1), (4)")
	conn.Must(t, "insert into child (parent_id, n) values (1, 7), (4, 7)")
	conn.Must(t, "insert into coupon values ('a'), ('b'), ('c')")
	for sql, want := range map[string]string{
		"alter table parent modify id int auto_increment":                  "0 or NULL",
		"alter table child drop id, add id int auto_increment unique":      "from 1",
		"alter table child drop id, add other int auto_increment unique":   "from 1",
		"alter table child drop id, change n id int auto_increment unique": "same value of n",
		"alter table coupon modify code enum('A', 'B', 'C')":               "no longer map",
	} {
		mustMention(t, conn.Fails(t, 1235, sql), want)
	}
	conn.Must(t, "delete from parent where id = 0")
	conn.Must(t, "alter table parent modify id int auto_increment")
	conn.Must(t, "alter table child change id number bigint auto_increment")
	conn.Must(t, "alter table coupon modify code enum('d', 'c', 'b', 'a')")
	for _, code := range []string{"a", "b", "c"} {
		conn.Expect(t, "select code from coupon where code = ?", code, code)
	}
}
