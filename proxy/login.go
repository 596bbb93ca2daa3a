package proxy

import (
	"context"
	"log/slog"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/config"
	"github.com/switchyard-sql/switchyard/proxy/session"
	"github.com/switchyard-sql/switchyard/proxy/wire"
)

const errSecureTransportRequired = 3159

var roles = map[config.Role]session.Role{
	config.None: session.NoAccess, config.ReadOnly: session.ReadOnly, config.ReadWrite: session.ReadWrite, config.Admin: session.Admin,
}

// accounts is one version of the users, by name.
type accounts map[string]account

type account struct {
	wire.Account
	grants *session.Grants
}

func newAccounts(users []config.User) *accounts {
	all := accounts{}
	for _, user := range users {
		grants := &session.Grants{Keyspaces: map[string]session.Role{}, Elsewhere: roles[user.Role], RefuseScatters: user.RefuseScatters}
		for _, grant := range user.Grants {
			grants.Keyspaces[grant.Keyspace] = roles[grant.Role]
		}
		all[user.Name] = account{wire.Account{Password: user.Password, Plugin: user.AuthPlugin}, grants}
	}
	return &all
}

func (s *server) followUsers(ctx context.Context, changes <-chan []config.User) {
	for {
		select {
		case <-ctx.Done():
			return
		case users := <-changes:
			s.accounts.Store(newAccounts(users))
			slog.Info("reloaded the users", "count", len(users))
		}
	}
}

func (c *client) logIn() {
	defer c.limitLoginTime()()
	var err error
	if c.wire, err = c.server.gate.Accept(c.socket, c.id, c); err != nil {
		slog.Debug("a login failed", "client", c.socket.RemoteAddr().String(), "error", err)
		c.leaving.Store(true)
	}
}

func (c *client) limitLoginTime() (done func() bool) {
	return time.AfterFunc(c.server.config.Limits.LoginTime, c.socket.Interrupt).Stop
}

func (c *client) changeUser(payload []byte) {
	defer c.limitLoginTime()()
	if c.wire.ChangeUser(payload) != nil {
		c.leaving.Store(true)
	}
}

// Account implements wire.Admitter.
func (c *client) Account(user string) (wire.Account, bool) {
	c.accounts = c.server.accounts.Load()
	account, found := (*c.accounts)[user]
	return account.Account, found
}

// Admit implements wire.Admitter. It replaces the session, if there is one.
func (c *client) Admit(login wire.Login) (status uint16, err error) {
	if tls := c.server.config.TLS; !login.Secure && (tls.Required || tls.CAFile != "") {
		return 0, mysql.NewError(errSecureTransportRequired, "Connections without TLS are prohibited (tls.required)")
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.server.config.Limits.LoginTime/2)
	defer cancel()
	host, _, _ := net.SplitHostPort(c.socket.RemoteAddr().String())
	fresh, err := c.server.sessions.New(ctx, c.id, host, login, (*c.accounts)[login.User].grants)
	if err != nil {
		return 0, err
	}
	if c.session != nil {
		c.forgetStatements()
		c.session.Close()
	}
	c.session, c.login, c.multiStatements = fresh, login, login.Has(mysql.CLIENT_MULTI_STATEMENTS)
	c.followTimeout()
	c.visible.Store(fresh)
	return fresh.Status(), nil
}

// followAccount gives the session its user's present grants, and fails if the user is no more.
func (c *client) followAccount() error {
	current := c.server.accounts.Load()
	if current == c.accounts {
		return nil
	}
	account, found := (*current)[c.session.User]
	if !found {
		return mysql.NewDefaultError(mysql.ER_ACCESS_DENIED_NO_PASSWORD_ERROR, c.session.User, c.session.Host)
	}
	c.accounts = current
	c.session.SetGrants(account.grants)
	return nil
}
