package wire

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/subtle"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/packet"
	"github.com/go-mysql-org/go-mysql/server"
)

const (
	maxLoginPacket = 64 << 10
	restingBuffer  = 1 << 10
)

// Account is what it takes to check a user's login.
type Account struct {
	Password string
	Plugin   string // caching_sha2_password or mysql_native_password
}

// Login is what a client with the right password has asked for.
type Login struct {
	User, Database string
	Collation      uint16
	Capabilities   uint32
	Secure         bool // over TLS
}

// Has tells whether the client has a capability.
func (l Login) Has(capability uint32) bool { return l.Capabilities&capability != 0 }

// Admitter decides on one client's logins: the first, and those of COM_CHANGE_USER.
type Admitter interface {
	Account(user string) (account Account, found bool)
	// Admit has the last word, and gives the status flags of the new session.
	Admit(Login) (status uint16, err error)
}

// Gate logs clients in.
type Gate struct {
	server    *server.Server
	maxPacket int
}

// NewGate returns a gate that offers TLS unless secure is nil. Its clients may send packets of maxPacket bytes.
func NewGate(version string, secure *tls.Config, maxPacket int) (*Gate, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048) // go-mysql insists on one, though no login needs it.
	if err != nil {
		return nil, fmt.Errorf("make a login key: %w", err)
	}
	s := server.NewServerWithAuth(version, mysql.DEFAULT_COLLATION_ID, mysql.AUTH_CACHING_SHA2_PASSWORD, key, secure, &verifier{})
	s.MaxAllowedPacket = maxLoginPacket
	return &Gate{server: s, maxPacket: maxPacket}, errors.Join(s.SetInitialStatus(mysql.SERVER_STATUS_AUTOCOMMIT),
		s.SetCapability(mysql.CLIENT_FOUND_ROWS|mysql.CLIENT_LOCAL_FILES|mysql.CLIENT_MULTI_STATEMENTS))
}

// Accept greets a client under the given connection id and logs it in. On failure it closes the socket.
func (g *Gate) Accept(socket *Socket, id uint32, admitter Admitter) (*Client, error) {
	h := &handshake{admitter: admitter}
	login, err := g.server.NewCustomizedConn(&greeter{Conn: socket, id: id}, h, h)
	if err != nil {
		return nil, fmt.Errorf("log in: %w", err)
	}
	c := &Client{socket: socket, conn: socket, handshake: h, modernEOF: login.HasCapability(mysql.CLIENT_DEPRECATE_EOF), Status: h.status}
	if secure, ok := login.Conn.Conn.(*tls.Conn); ok {
		c.conn = secure
	}
	c.stream = NewStream(c.conn, restingBuffer, g.maxPacket)
	h.conn, login.Conn = login, nil // lets go of go-mysql's buffers
	return c, nil
}

// Refuse sends an error in place of the greeting, and closes the connection.
func Refuse(conn net.Conn, err error) error {
	failure, stream := SQLError(err), NewStream(conn, 0, 0)
	// No SQLSTATE: the client does not yet know that we speak protocol 4.1.
	stream.Queue(append(appendFixed(stream.BeginCommand(mysql.ERR_HEADER), uint64(failure.Code), 2), failure.Message...))
	return errors.Join(stream.Flush(), conn.Close())
}

// ChangeUser answers COM_CHANGE_USER. After an error the connection is closed.
func (c *Client) ChangeUser(payload []byte) error {
	if len(payload) >= maxLoginPacket {
		return ErrPacketTooLarge
	}
	command := append(append(appendFixed(nil, uint64(len(payload)+1), headerSize), mysql.COM_CHANGE_USER), payload...)
	login := c.handshake.conn
	login.Conn = packet.NewTLSConn(&replay{Conn: c.conn, reader: io.MultiReader(bytes.NewReader(command), c.conn)})
	login.MaxAllowedPacket = maxLoginPacket
	err := login.HandleCommand()
	login.Conn, c.Status = nil, c.handshake.status
	return err
}

// replay lets go-mysql read a command that we have read already.
type replay struct {
	net.Conn
	reader io.Reader
}

func (r *replay) Read(p []byte) (int, error) { return r.reader.Read(p) }

// greeter puts our connection id into the greeting, where go-mysql has put its own.
type greeter struct {
	net.Conn
	id      uint32
	greeted bool
}

func (g *greeter) Write(p []byte) (int, error) {
	if !g.greeted {
		g.greeted = true
		versionEnd := headerSize + bytes.IndexByte(p[headerSize:], 0)
		binary.LittleEndian.PutUint32(p[versionEnd+1:], g.id)
	}
	return g.Conn.Write(p)
}

// handshake connects go-mysql's callbacks to an Admitter.
type handshake struct {
	server.EmptyHandler // for the commands, which never reach it
	admitter            Admitter
	conn                *server.Conn // nil during the first login
	database            string
	status              uint16
}

func (h *handshake) GetCredential(user string) (server.Credential, bool, error) {
	account, found := h.admitter.Account(user)
	if !found { // The same exchange as for a wrong password, so that it does not show who has an account.
		account = Account{Password: rand.Text(), Plugin: mysql.AUTH_CACHING_SHA2_PASSWORD}
	}
	return server.Credential{Passwords: []string{account.Password}, AuthPluginName: account.Plugin}, true, nil
}

func (h *handshake) UseDB(database string) error {
	h.database = database
	return nil
}

func (h *handshake) OnAuthSuccess(conn *server.Conn) error {
	if h.conn != nil { // The database of COM_CHANGE_USER is yet to come.
		return nil
	}
	return h.admit(conn, h.database)
}

func (h *handshake) OnAuthFailure(*server.Conn, error) {}

func (h *handshake) HandleChangeUser(_, database string) error { return h.admit(h.conn, database) }

func (h *handshake) admit(conn *server.Conn, database string) (err error) {
	transport := conn.Conn.Conn
	if replayed, ok := transport.(*replay); ok {
		transport = replayed.Conn
	}
	_, secure := transport.(*tls.Conn)
	conn.UnsetStatus(^uint16(0))
	h.status, err = h.admitter.Admit(Login{
		User: conn.GetUser(), Database: database, Collation: conn.CollationID(), Capabilities: conn.Capability(), Secure: secure,
	})
	conn.SetStatus(h.status)
	return err
}

// verifier answers caching_sha2_password as a server with a warm cache does. Knowing the passwords, we
// never need the full exchange, which several clients refuse without TLS; and no old password stays cached.
type verifier struct {
	server.DefaultAuthenticationProvider
}

func (v *verifier) Authenticate(conn *server.Conn, plugin string, scramble []byte) error {
	if plugin != mysql.AUTH_CACHING_SHA2_PASSWORD || len(scramble) <= 1 {
		return v.DefaultAuthenticationProvider.Authenticate(conn, plugin, scramble)
	}
	private := reflect.ValueOf(conn).Elem() // go-mysql gives a provider no other way to these two.
	salt, password := private.FieldByName("salt").Bytes(), private.FieldByName("credential").FieldByName("Passwords").Index(0).String()
	if subtle.ConstantTimeCompare(scramble, mysql.CalcCachingSha2Password(salt, []byte(password))) != 1 {
		return server.ErrAccessDenied
	}
	return conn.WritePacket([]byte{0, 0, 0, 0, mysql.MORE_DATE_HEADER, mysql.CACHE_SHA2_FAST_AUTH})
}
