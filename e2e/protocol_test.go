package e2e

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// The flags and iteration count of COM_STMT_EXECUTE.
var (
	noCursor   = []byte{0, 1, 0, 0, 0}
	withCursor = []byte{1, 1, 0, 0, 0}
)

func oldEOF(c *client.Conn) error {
	c.UnsetCapability(mysql.CLIENT_DEPRECATE_EOF)
	return nil
}

// withoutAttributes gives commands the same layout on MySQL as on the proxy, which takes no query attributes.
func withoutAttributes(c *client.Conn) error {
	c.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES)
	return nil
}

func sendRaw(t *testing.T, conn *harness.Conn, command byte, fields ...[]byte) {
	t.Helper()
	conn.ResetSequence()
	harness.Check(t, conn.WritePacket(append([]byte{0, 0, 0, 0, command}, slices.Concat(fields...)...)))
}

func readRaw(t *testing.T, conn *harness.Conn, count int) (packets [][]byte) {
	t.Helper()
	for range count {
		packet, err := conn.ReadPacket()
		harness.Check(t, err)
		if packets = append(packets, packet); packet[0] == mysql.ERR_HEADER {
			t.Fatalf("error packet %q", packet)
		}
	}
	return packets
}

func prepareRaw(t *testing.T, conn *harness.Conn, sql string) (id []byte) {
	t.Helper()
	statement, err := conn.Prepare(sql)
	harness.Check(t, err)
	return binary.LittleEndian.AppendUint32(nil, statement.ID)
}

// endStatus gives the flags of an EOF packet of either style, or of an OK packet with small numbers.
func endStatus(packet []byte) uint16 { return binary.LittleEndian.Uint16(packet[3:]) }

// allResults gives the first cell of each result, as "1 | OK | error 1064".
func allResults(t *testing.T, conn *harness.Conn, sql string) string {
	t.Helper()
	var results []string
	_, err := conn.ExecuteMultiple(sql, func(result *mysql.Result, err error) {
		switch {
		case err != nil:
			results = append(results, fmt.Sprint("error ", harness.ErrorCode(err)))
		case result.HasResultset():
			cell, _ := result.GetString(0, 0)
			results = append(results, strings.Clone(cell))
		default:
			results = append(results, "OK")
		}
	})
	harness.Check(t, err)
	return strings.Join(results, " | ")
}

func TestMultiStatements(t *testing.T) {
	for _, style := range [][]harness.Option{nil, {oldEOF}} {
		pair := people(t).Compare(t, append(style, harness.Capability(mysql.CLIENT_MULTI_STATEMENTS), withoutAttributes)...)
		for _, sql := range []string{
			"select 1; set @a = ';'; select @a; select name from person where id = 4;",
			"select 1; select nothing from person; set @a = 'not reached'",
			"select @a; -- the end",
			`set sql_mode = 'NO_BACKSLASH_ESCAPES'; select '\'; select 2`,
		} {
			if got, want := allResults(t, pair.Proxy, sql), allResults(t, pair.Oracle, sql); got != want {
				t.Errorf("%s\n got %s\nwant %s", sql, got, want)
			}
		}
		sendRaw(t, pair.Proxy, mysql.COM_SET_OPTION, []byte{mysql.MYSQL_OPTION_MULTI_STATEMENTS_OFF, 0})
		readRaw(t, pair.Proxy, 1)
		pair.Proxy.Fails(t, mysql.ER_PARSE_ERROR, "select 1; select 2")
	}
}

func TestBothEOFStyles(t *testing.T) {
	people(t).Compare(t, oldEOF).Script(t, "select * from person where id = 1;\nselect id from person order by id;\nselect 1 from person where id = 99")
}

func TestPacketsOver16MB(t *testing.T) {
	conn := addPeople(t, harness.Shared(t)).Connect(t)
	const frame = 1<<24 - 1
	photo := strings.Repeat("0123456789abcdef", frame/16+2)
	conn.Must(t, "update person set photo = '"+photo+"' where id = 1")
	conn.Must(t, "update person set photo = ? where id = 4", photo)
	for _, size := range []int{frame - 4, len(photo)} { // The first row fills a frame exactly.
		sql := fmt.Sprintf("select left(photo, %d) from person where id in (1, 4)", size)
		if got := conn.Must(t, sql).Column(0); len(got) != 2 || got[0] != photo[:size] || got[1] != photo[:size] {
			t.Errorf("%s: got %d rows, or other bytes", sql, len(got))
		}
	}
}

func TestLongDataAndExecutionWithoutTypes(t *testing.T) {
	conn := people(t).Connect(t)
	id := prepareRaw(t, conn, "select concat(name, ?) from person where id = ?")
	expect := func(want string, fields ...[]byte) {
		t.Helper()
		sendRaw(t, conn, mysql.COM_STMT_EXECUTE, id, noCursor, slices.Concat(fields...))
		if row := readRaw(t, conn, 4)[2]; string(row[2:]) != want {
			t.Errorf("got row %q, want %q", row, want)
		}
	}
	types := []byte{0, 1, mysql.MYSQL_TYPE_STRING, 0, mysql.MYSQL_TYPE_TINY, 0}
	expect("\x04ann!", types, []byte("\x01!"), []byte{1})
	expect("\x04bob?", []byte{0, 0}, []byte("\x01?"), []byte{4}) // another shard, which never saw the types
	expect("", []byte{1, 0}, []byte{6})                          // NULL

	sendRaw(t, conn, mysql.COM_STMT_SEND_LONG_DATA, id, []byte{0, 0}, []byte("-lo"))
	sendRaw(t, conn, mysql.COM_STMT_SEND_LONG_DATA, id, []byte{0, 0}, []byte("ng"))
	expect("\x08eve-long", []byte{0, 0}, []byte{6})
	sendRaw(t, conn, mysql.COM_STMT_SEND_LONG_DATA, id, []byte{0, 0}, []byte("dropped"))
	sendRaw(t, conn, mysql.COM_STMT_RESET, id)
	readRaw(t, conn, 1)
	expect("\x04ann.", []byte{0, 0}, []byte("\x01."), []byte{1})
}

func TestTemporalParameters(t *testing.T) {
	pair := addPeople(t, harness.Shared(t)).Compare(t, withoutAttributes)
	compareAsText(t, pair, "set sql_mode = ''")
	full := []byte{0xe8, 0x07, 2, 29, 23, 59, 58, 0x40, 0xe2, 0x01, 0}
	for _, sql := range []string{"update person set born = ? where id = 1", "update person set born = ?", "insert into person (id, born) values (7, ?), (3, null)"} {
		for _, size := range []byte{0, 4, 7, 11} {
			for _, conn := range []*harness.Conn{pair.Proxy, pair.Oracle} {
				conn.Must(t, "delete from person where id in (3, 7)")
				sendRaw(t, conn, mysql.COM_STMT_EXECUTE, prepareRaw(t, conn, sql), noCursor, []byte{0, 1, mysql.MYSQL_TYPE_DATETIME, 0, size}, full[:size])
				readRaw(t, conn, 1)
			}
			pair.Check(t, "select id, born from person order by born, id")
		}
	}
}

func TestCursor(t *testing.T) {
	for _, style := range [][]harness.Option{nil, {oldEOF}} {
		conn := people(t).Connect(t, style...)
		// The rows are large enough to spill to a file.
		id := prepareRaw(t, conn, "select id, repeat(name, 100000) from person order by id")
		sendRaw(t, conn, mysql.COM_STMT_EXECUTE, id, withCursor)
		if end := readRaw(t, conn, 4)[3]; endStatus(end)&mysql.SERVER_STATUS_CURSOR_EXISTS == 0 {
			t.Fatalf("no cursor in %v", end)
		}
		conn.Expect(t, "select 'in between'", "in between")

		sendRaw(t, conn, mysql.COM_STMT_FETCH, id, []byte{3, 0, 0, 0})
		first := readRaw(t, conn, 4)
		sendRaw(t, conn, mysql.COM_STMT_FETCH, id, []byte{3, 0, 0, 0})
		second := readRaw(t, conn, 2)
		if ids := []byte{first[0][2], first[1][2], first[2][2], second[0][2]}; !slices.Equal(ids, []byte{1, 2, 4, 6}) {
			t.Errorf("got ids %v", ids)
		}
		if !bytes.HasSuffix(second[0], bytes.Repeat([]byte("eve"), 100000)) {
			t.Error("the last row is damaged")
		}
		if endStatus(first[3])&mysql.SERVER_STATUS_LAST_ROW_SEND != 0 || endStatus(second[1])&mysql.SERVER_STATUS_LAST_ROW_SEND == 0 {
			t.Errorf("ends %v and %v", first[3], second[1])
		}
	}
}

func TestResetAndChangeUser(t *testing.T) {
	ks := addPeople(t, harness.Shared(t))
	conn := ks.Connect(t)
	for name, reset := range map[string]func() error{
		"change user": func() error { return conn.ChangeUser(ks.Cluster.Proxy.User, ks.Cluster.Proxy.Password, ks.Name) },
		"reset": func() error {
			sendRaw(t, conn, mysql.COM_RESET_CONNECTION)
			_, err := conn.ReadOKPacket()
			return err
		},
	} {
		statement, err := conn.Prepare("select 1")
		harness.Check(t, err)
		conn.Must(t, "set @a = 1, time_zone = '+01:00', autocommit = 0, sql_select_limit = 0, last_insert_id = 9")
		conn.Must(t, "delete from person")
		harness.Check(t, reset())
		conn.Expect(t, "select @a, @@time_zone, @@autocommit, last_insert_id(), database()", "<null> SYSTEM 1 0 "+ks.Name)
		conn.Expect(t, "select count(*) from person", "4")
		if _, err := conn.RunStatement(statement); harness.ErrorCode(err) != mysql.ER_UNKNOWN_STMT_HANDLER {
			t.Errorf("a statement from before the %s: %v", name, err)
		}
	}
	if err := conn.ChangeUser(harness.User, "wrong", ""); harness.ErrorCode(err) != mysql.ER_ACCESS_DENIED_ERROR || conn.Ping() == nil {
		t.Errorf("a wrong password must end the connection: %v", err)
	}
}

func TestSmallCommands(t *testing.T) {
	conn := people(t).Connect(t)
	fields, err := conn.FieldList("person", "")
	if err != nil || len(fields) != 4 || string(fields[1].Name) != "name" {
		t.Errorf("field list: %d fields, %v", len(fields), err)
	}
	sendRaw(t, conn, mysql.COM_STATISTICS)
	if text := readRaw(t, conn, 1)[0]; !bytes.HasPrefix(text, []byte("Uptime: ")) {
		t.Errorf("statistics: %q", text)
	}
	if got := conn.Must(t, "show global status like 'threads\\_%'").Column(0); !slices.Equal(got, []string{"Threads_connected", "Threads_running"}) {
		t.Errorf("status: %q", got)
	}
	for command, code := range map[byte]uint16{
		mysql.COM_BINLOG_DUMP: mysql.ER_UNKNOWN_COM_ERROR, mysql.COM_SHUTDOWN: mysql.ER_UNKNOWN_COM_ERROR, mysql.COM_STMT_EXECUTE: mysql.ER_MALFORMED_PACKET,
	} {
		sendRaw(t, conn, command)
		if _, err := conn.ReadOKPacket(); harness.ErrorCode(err) != code {
			t.Errorf("command %d: %v", command, err)
		}
	}
	harness.Check(t, conn.Ping())
}

func TestPipelinedCommands(t *testing.T) {
	conn := people(t).Connect(t)
	const count = 200
	for i := range count {
		sendRaw(t, conn, mysql.COM_QUERY, fmt.Appendf(nil, "select %d", 1000+i))
	}
	for i := range count {
		conn.Sequence = 1
		if row := readRaw(t, conn, 4)[2]; string(row[1:]) != fmt.Sprint(1000+i) {
			t.Fatalf("reply %d is %q", i, row)
		}
	}
}

func TestPreparedStatementKeepsItsKeyspace(t *testing.T) {
	conn := people(t).Connect(t)
	statement, err := conn.Prepare("select count(*) from person")
	harness.Check(t, err)
	conn.Must(t, "use "+people(t).Name+":-80")
	if result, err := conn.RunStatement(statement); err != nil || result.String() != "4" {
		t.Errorf("got %v, %v", result, err)
	}
	conn.Expect(t, "select count(*) from person", "2")
}
