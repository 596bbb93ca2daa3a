package backend

import (
	"context"
	"log"
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
	"github.com/switchyard-sql/switchyard/vschema"
)

const testSchema = `create database shop_0; use shop_0;
create table item (id int primary key);
create table every (
	t tinyint, u bigint unsigned, z smallint(5) zerofill, m mediumint, y year, f float, d double, n decimal(9,3), b bit(9),
	day date, at datetime(3), stamp timestamp null, span time(6), s varchar(9), j json);
set sql_mode = '';
insert into every values
	(-128, 18446744073709551615, 42, -5, 2024, 0.25, 1e300, -1.5, 257, '2024-02-29', '2024-02-29 01:02:03.040', '2001-01-01', '-838:59:58.000001', 'é', '[1]'),
	(0, 0, 0, 0, 0, 0, 123456789012345.6, 0, 0, '0000-00-00', '0000-00-00', '2001-01-01 00:00:01', '00:00:00', '', 'null'),
	(null, null, null, null, null, -1e20, -1.5e-9, null, null, null, null, null, '24:00:00', null, null)`

var (
	testConfig = Config{User: "root"}
	testShard  = &vschema.Shard{Keyspace: "shop", Name: "-80", Database: "shop_0"}
)

func TestMain(m *testing.M) {
	server, err := sandbox.StartMySQL(context.Background(), sandbox.MySQLOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	if err := server.Exec(context.Background(), "", testSchema); err != nil {
		log.Panic(err)
	}
	testShard.Primary = server.Addr
	m.Run()
}

func newPools(t testing.TB, size int) *Pools {
	config := testConfig
	config.PoolSize = size
	pools := NewPools(config)
	t.Cleanup(pools.Close)
	return pools
}

func get(t testing.TB, pools *Pools, settings *Settings) *Conn {
	t.Helper()
	c, err := pools.Get(t.Context(), Want{Shard: testShard, Settings: settings})
	testkit.Check(t, err)
	return c
}

// receive gives the next reply as "1 ann; 2 NULL".
func receive(t testing.TB, c *Conn) string {
	t.Helper()
	result, err := c.Receive()
	testkit.Check(t, err)
	var table wire.Table
	_, err = result.CopyRows(&table)
	testkit.Check(t, err)
	rows := make([]string, len(table.Rows))
	for i, row := range table.Rows {
		cells := make([]string, len(row))
		for j, cell := range row {
			if cells[j] = string(cell); cell == nil {
				cells[j] = "NULL"
			}
		}
		rows[i] = strings.Join(cells, " ")
	}
	return strings.Join(rows, "; ")
}

func expect(t testing.TB, c *Conn, sql, want string) {
	t.Helper()
	testkit.Check(t, c.Send(Request{SQL: []byte(sql)}))
	if got := receive(t, c); got != want {
		t.Errorf("%s: got %q, want %q", sql, got, want)
	}
}
