package harness

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

// statementTimeout turns a hang into a failure that names the statement.
const statementTimeout = time.Minute

// Null is how a NULL cell appears in a Result.
const Null = "<null>"

// Conn is one client connection, to a proxy or to MySQL. Arguments make a statement a prepared one.
type Conn struct{ *client.Conn }

// Option adjusts a connection before it logs in.
type Option = client.Option

// Capability is an Option that asks for a protocol feature, such as mysql.CLIENT_FOUND_ROWS.
func Capability(flag uint32) Option {
	return func(c *client.Conn) error { return c.SetCapability(flag) }
}

// Dial logs in to a server. The database may be empty.
func Dial(ctx context.Context, login sandbox.Login, database string, options ...Option) (*Conn, error) {
	dial := func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return conn, conn.SetDeadline(time.Now().Add(statementTimeout))
	}
	// go-mysql decodes the info text only with session tracking on.
	options = append([]Option{Capability(mysql.CLIENT_SESSION_TRACK)}, options...)
	conn, err := client.ConnectWithDialer(ctx, "tcp", login.Addr, login.User, login.Password, database, dial, options...)
	if err != nil {
		return nil, err
	}
	return &Conn{conn}, nil
}

// Connect is Dial for a login that must work. The connection closes when the test ends.
func Connect(t testing.TB, login sandbox.Login, database string, options ...Option) *Conn {
	t.Helper()
	conn, err := Dial(t.Context(), login, database, options...)
	Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// Result is the whole reply to a statement.
type Result struct {
	Columns                    []*mysql.Field // empty for a statement without rows
	Rows                       [][]string
	AffectedRows, LastInsertID uint64
	Warnings                   uint16
	Info                       string
}

// String gives the rows as "1 ann; 2 bob".
func (r *Result) String() string {
	rows := make([]string, len(r.Rows))
	for i, row := range r.Rows {
		rows[i] = strings.Join(row, " ")
	}
	return strings.Join(rows, "; ")
}

// Column gives the cells of one column.
func (r *Result) Column(index int) []string {
	cells := make([]string, len(r.Rows))
	for i, row := range r.Rows {
		cells[i] = row[index]
	}
	return cells
}

// Run sends one statement.
func (c *Conn) Run(sql string, args ...any) (*Result, error) {
	if len(args) > 0 {
		return c.RunPrepared(sql, args...)
	}
	_ = c.SetDeadline(time.Now().Add(statementTimeout))
	reply, err := c.Execute(sql)
	if err != nil {
		return nil, err
	}
	return newResult(reply, textRow), nil
}

// RunPrepared prepares, executes and closes one statement.
func (c *Conn) RunPrepared(sql string, args ...any) (*Result, error) {
	_ = c.SetDeadline(time.Now().Add(statementTimeout))
	statement, err := c.Prepare(sql)
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	return c.RunStatement(statement, args...)
}

// RunStatement executes a statement that Prepare returned.
func (c *Conn) RunStatement(statement *client.Stmt, args ...any) (*Result, error) {
	_ = c.SetDeadline(time.Now().Add(statementTimeout))
	reply, err := statement.Execute(args...)
	if err != nil {
		return nil, err
	}
	return newResult(reply, binaryRow), nil
}

// Must runs a statement that must succeed.
func (c *Conn) Must(t testing.TB, sql string, args ...any) *Result {
	t.Helper()
	result, err := c.Run(sql, args...)
	if err != nil {
		t.Fatalf("%.500s: %v", sql, err)
	}
	return result
}

// Expect checks a query's rows, written as Result.String gives them.
func (c *Conn) Expect(t testing.TB, sql, want string, args ...any) {
	t.Helper()
	if got := c.Must(t, sql, args...).String(); got != want {
		t.Errorf("%.500s\n got %.1000s\nwant %.1000s", sql, got, want)
	}
}

// Fails checks that a statement fails with a MySQL error number, and returns the message.
func (c *Conn) Fails(t testing.TB, code uint16, sql string, args ...any) string {
	t.Helper()
	_, err := c.Run(sql, args...)
	if ErrorCode(err) != code || err == nil {
		t.Fatalf("%.500s: got %v, want error %d", sql, err, code)
	}
	return err.Error()
}

// ErrorCode is MySQL's number for an error, or 0 if it did not come from the server.
func ErrorCode(err error) uint16 {
	if e, ok := errors.AsType[*mysql.MyError](err); ok {
		return e.Code
	}
	return 0
}

func newResult(reply *mysql.Result, decode func(*mysql.Resultset, int) []string) *Result {
	result := &Result{
		AffectedRows: reply.AffectedRows, LastInsertID: reply.InsertId,
		Warnings: reply.Warnings, Info: strings.Clone(reply.StatusMessage),
	}
	if !reply.HasResultset() {
		return result
	}
	result.Columns = slices.Clone(reply.Fields)
	for i := range reply.RowDatas {
		result.Rows = append(result.Rows, decode(reply.Resultset, i))
	}
	return result
}

// textRow keeps each cell exactly as it was sent.
func textRow(set *mysql.Resultset, index int) []string {
	row, data := make([]string, len(set.Fields)), set.RowDatas[index]
	for i := range row {
		cell, null, size, _ := mysql.LengthEncodedString(data) // go-mysql has checked the row
		row[i], data = string(cell), data[size:]
		if null {
			row[i] = Null
		}
	}
	return row
}

func binaryRow(set *mysql.Resultset, index int) []string {
	row := make([]string, len(set.Fields))
	for i, value := range set.Values[index] {
		switch value.Type {
		case mysql.FieldValueTypeNull:
			row[i] = Null
		case mysql.FieldValueTypeUnsigned:
			row[i] = strconv.FormatUint(value.AsUint64(), 10)
		case mysql.FieldValueTypeSigned:
			row[i] = strconv.FormatInt(value.AsInt64(), 10)
		case mysql.FieldValueTypeFloat:
			row[i] = strconv.FormatFloat(value.AsFloat64(), 'g', -1, 64)
		default:
			row[i] = string(value.AsString())
		}
	}
	return row
}
