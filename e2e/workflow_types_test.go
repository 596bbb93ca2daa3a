package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

const oddSchema = `
create table parent (id int primary key);
create table odd (
	id int not null, name varchar(10) character set latin1 not null,
	ti tinyint unsigned, mi mediumint unsigned, ms mediumint, bi bigint unsigned, z int(6) zerofill, de decimal(30,10),
	f float, d double, b bit(64), y year, e enum('2','1','x'), s set('a','b','c'), j json,
	da date, dt datetime(6), ts timestamp(3) null, ti2 time(2),
	bin binary(4), bl blob, c char(5), sj text character set sjis, u16 varchar(5) character set utf16, g point,
	virt bigint as (ms + 1), sto bigint as (ms * 2) stored, hidden int invisible,
	primary key (id, name), key ((ms + 2)), foreign key (id) references parent (id), check (id >= 0))`

func oddRows(id int) string {
	return fmt.Sprintf(`set sql_mode = '', time_zone = '+05:30';
	insert into parent values (%[1]d), (%[1]d + 1), (%[1]d + 2);
	insert into odd (id, name, ti, mi, ms, bi, z, de, f, d, b, y, e, s, j, da, dt, ts, ti2, bin, bl, c, sj, u16, g, hidden) values
	(%[1]d, 'é''\\', 255, 16777215, -8388608, 18446744073709551615, 42, -12345678901234567890.0123456789, 1.2345678, 0.1e0 + 0.2e0,
		~0, 2155, '1', 'a,c', '{"a": [1, 1.0, 18446744073709551615, "é\\"\\\\", null], "b": 1e300}', '2020-00-00', '1000-01-01 00:00:00.000001',
		'2021-03-28 02:30:00.123', '-838:59:58.99', x'6100', x'00ff275c', 'a ', '表ソ', '😀', point(1.5, -2), 7),
	(%[1]d + 1, '', 0, 0, 0, 0, 0, 0, 3.402823466e38, -0e0, 0, 0, 'none', '', 'null', 0, 0, 0, '00:00:00', '', '', '', '', '', null, null);
	insert into odd (id, name) values (%[1]d + 2, 'nulls')`, id)
}

func TestWorkflowCarriesEveryType(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	old := c.Keyspace(t, harness.Spec{Name: "old", Schema: oddSchema})
	c.Keyspace(t, harness.Spec{Name: "new", Shards: 2, VSchema: harness.HashVSchema("odd.id", "parent.id")})
	both := func(sql string) {
		old.Shards[0].Exec(t, sql)
		old.Oracle.Exec(t, sql)
	}
	pair := old.Compare(t)
	const everything = "select *, hidden, f + 0e0, e + 0, hex(sj) from odd order by id"
	move := newWorkflow(c, "MoveTables", "odd", "new")
	both(oddRows(0))
	move.run(t, "create", "--source-keyspace", "old", "--all-tables", "--wait")

	both(oddRows(3))
	both("set binlog_transaction_compression = on; " + oddRows(6))
	both("update odd set hidden = 1 where id in (0, 1, 3, 4); delete from odd where id = 6")
	both("xa start 'a'; update odd set hidden = 2; xa end 'a'; xa prepare 'a'; xa rollback 'a'")
	both("xa start 'b'; update odd set ti = 3 where id = 2; xa end 'b'; xa commit 'b' one phase")
	both("begin; update odd set ti = 4 where id = 5; savepoint s; delete from odd; rollback to s; commit")
	move.vdiff().run(t)
	move.run(t, "switchtraffic")
	pair.Check(t, everything)
	pair.Script(t, "update odd set hidden = 9;\ninsert into odd (id, name) values (99, 'orphan');\ndelete from parent where id = 1;")
	move.run(t, "reversetraffic")
	pair.Check(t, everything)
	pair.Check(t, "delete from parent where id = 1")
}

// oddKeys maps a type to values that a careless comparison would miss or mix up.
var oddKeys = map[string]string{
	"enum('2','1','x')":                   "'1'; '2'; 'x'; 'none'",
	"enum('😀','😁','?','it''s')":           "1; 2; 3; 4",
	"set('😀','1') default '😀'":            "0; 1; 2; 3",
	"enum('é','ü') charset latin1":        "1; 2",
	"bit(64)":                             "0; ~0; 1; ~0 - 1",
	"year":                                "0; 2000; 2155",
	"float":                               "0.1; 1.2345678; -3e38",
	"float(7,2)":                          "0.1; 1.23; 1.24",
	"bigint unsigned":                     "~0; ~0 - 1; 0",
	"decimal(40,20)":                      "1.00000000000000000001; 1.00000000000000000002",
	"datetime(6)":                         "0; '2020-00-00'; '2020-02-31'",
	"timestamp(2)":                        "0; '2020-01-01'; '2020-01-01 0:0:0.01'",
	"time(1)":                             "'-0:0:0.1'; 0; '838:00:00'",
	"binary(3)":                           "''; 'a'; 'a '; x'ff'",
	"varchar(3) collate utf8mb4_0900_bin": "''; ' '; 'a'; 'A'",
	"char(3) charset utf32":               "''; 'ä'; 'b'",
}

func TestWorkflowFindsRowsByEveryKindOfKey(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	old, fresh := c.Keyspace(t, harness.Spec{Name: "old"}).Shards[0], c.Keyspace(t, harness.Spec{Name: "new"}).Shards[0]
	var tables []string
	for columnType, values := range oddKeys {
		table := fmt.Sprint("t", len(tables))
		tables = append(tables, table)
		old.Exec(t, fmt.Sprintf("set sql_mode = 'ALLOW_INVALID_DATES'; create table %s (k %s, n serial, primary key (k, n)); insert into %[1]s (k) values (%[3]s)",
			table, columnType, strings.ReplaceAll(values, "; ", "), (")))
	}
	c.StartProxy(t, nil)
	move := newWorkflow(c, "MoveTables", "keys", "new")
	move.run(t, "create", "--source-keyspace", "old", "--all-tables", "--wait")
	source, target := old.Connect(t), fresh.Connect(t)
	for _, table := range tables {
		old.Exec(t, fmt.Sprintf("set sql_mode = 'ALLOW_INVALID_DATES'; update %s set n = n + 10; delete from %[1]s where n = 12", table))
	}
	move.run(t, "status", "--wait")
	for _, table := range tables {
		query := "select * from " + table + " order by n"
		target.Expect(t, query, source.Must(t, query).String())
	}
}
