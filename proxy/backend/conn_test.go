package backend

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/wire"
	"github.com/switchyard-sql/switchyard/topo/sandbox/testkit"
)

func TestBinaryRowsDecodeToTheSameText(t *testing.T) {
	c := get(t, newPools(t, 1), nil)
	defer c.Release()
	testkit.Check(t, c.Send(Request{SQL: []byte("select * from every"), Binary: true}))
	expect(t, c, "select * from every", receive(t, c))
}

func TestPipelinedRequestsKeepTheirOrderAndSettings(t *testing.T) {
	c := get(t, newPools(t, 1), nil)
	defer c.Release()
	// Each new statement must be prepared behind replies that are still unread.
	for i := range 4 {
		c.Use(noSettings.With("@n", fmt.Sprint(i)))
		testkit.Check(t, c.Send(Request{SQL: []byte("select @n")}))
		testkit.Check(t, c.Send(Request{SQL: fmt.Appendf(nil, "select @n + ? + %d", i), Params: []wire.Param{wire.IntParam(10)}, Binary: true}))
		testkit.Check(t, c.Send(Request{SQL: []byte("select * from missing"), Binary: true}))
		c.Defer("do 1")
	}
	for i := range 4 {
		if text, binary := receive(t, c), receive(t, c); text != fmt.Sprint(i) || binary != fmt.Sprint(10+2*i) {
			t.Errorf("round %d: got %s and %s", i, text, binary)
		}
		if _, err := c.Receive(); err == nil || !strings.Contains(err.Error(), "'shop.missing'") {
			t.Errorf("round %d: got %v, want an error that names the keyspace", i, err)
		}
	}
}

func TestStatementsStayPreparedWithinABound(t *testing.T) {
	c := get(t, newPools(t, 1), nil)
	defer c.Release()
	for i := range maxStatements + 5 {
		for _, sql := range []string{"select 'hot'", fmt.Sprint("select ", i)} {
			testkit.Check(t, c.Send(Request{SQL: []byte(sql), Binary: true}))
			receive(t, c)
		}
	}
	expect(t, c, "show session status where variable_name in ('Com_stmt_close', 'Com_stmt_prepare')",
		fmt.Sprintf("Com_stmt_close 6; Com_stmt_prepare %d", maxStatements+6))
}

func TestPreparedStatementIsNotSharedAcrossCollations(t *testing.T) {
	c := get(t, newPools(t, 1), nil)
	defer c.Release()
	for collation, want := range map[string]string{"'utf8mb4_general_ci'": "1", "'utf8mb4_bin'": "0"} {
		c.Use(noSettings.With("collation_connection", collation))
		testkit.Check(t, c.Send(Request{SQL: []byte("select 'q' = 'Q'"), Binary: true}))
		if got := receive(t, c); got != want {
			t.Errorf("under %s: got %s, want %s", collation, got, want)
		}
	}
}

func TestWriteNeverRunsBehindSettingsThatTheServerRefuses(t *testing.T) {
	pools := newPools(t, 1)
	c := get(t, pools, noSettings.With("time_zone", "'Nowhere/Land'"))
	if _, err := c.Exec("insert into item values (1)"); err == nil || !c.Broken() {
		t.Errorf("got %v", err)
	}
	c.Release()
	c = get(t, pools, nil)
	defer c.Release()
	expect(t, c, "select count(*) from item where id = 1", "0")
}

func TestFailedDeferBreaksTheConnection(t *testing.T) {
	c := get(t, newPools(t, 1), nil)
	defer c.Release()
	c.Defer("rollback to savepoint missing")
	_, err := c.Query("select 1")
	if wire.SQLError(err).Code != mysql.ER_SP_DOES_NOT_EXIST || !c.Broken() {
		t.Errorf("got %v", err)
	}
}

func TestClosingAnEndlessResultKeepsTheTransaction(t *testing.T) {
	c := get(t, newPools(t, 1), noSettings.With("cte_max_recursion_depth", "10000"))
	defer c.Release()
	c.Defer("begin")
	c.Defer("insert into item values (2)")
	testkit.Check(t, c.Send(Request{SQL: []byte("with recursive n (i) as (select 1 union all select i + 1 from n where i < 5000) select 1 from n a, n b, n c")}))
	result, err := c.Receive()
	testkit.Check(t, err)
	testkit.Check(t, result.Close())
	expect(t, c, "select id from item where id = 2", "2")
}

func TestServersThatAreNotMySQL(t *testing.T) {
	for name, greeting := range map[string]string{"silent": "", "short": "\x01\x00\x00\x00\x0a", "empty": "\x00\x00\x00\x00"} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		testkit.Check(t, err)
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_, _ = conn.Write([]byte(greeting))
				<-t.Context().Done()
				_ = conn.Close()
			}
		}()
		address := listener.Addr().String()
		if _, err := Dial(t.Context(), Config{Timeout: 100 * time.Millisecond}, address); err == nil || !strings.Contains(err.Error(), address) {
			t.Errorf("%s: got %v, want an error that names the server", name, err)
		}
		testkit.Check(t, listener.Close())
	}
}

func TestInterruptEndsTheWait(t *testing.T) {
	c, err := DialShard(t.Context(), testConfig, testShard)
	testkit.Check(t, err)
	defer c.Close()
	time.AfterFunc(10*time.Millisecond, c.Interrupt)
	if _, err := c.Exec("do sleep(600)"); !errors.Is(err, ErrLost) || !strings.Contains(err.Error(), "shop/-80") {
		t.Errorf("got %v", err)
	}
}
