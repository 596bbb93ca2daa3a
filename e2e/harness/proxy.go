package harness

import (
	"context"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"testing"

	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

// The account that every proxy has, unless its configuration replaces "users".
const (
	User     = "app"
	Password = "secret"
)

// Proxy is a running `switchyard serve`.
type Proxy struct {
	*sandbox.Process // nil for a proxy that the harness did not start
	sandbox.Login
	HTTPAddr   string
	ConfigFile string
}

// StartProxy runs a proxy until the test ends. Env holds extra NAME=value pairs.
func (c *Cluster) StartProxy(t testing.TB, overrides Config, env ...string) *Proxy {
	t.Helper()
	p := &Proxy{Login: sandbox.Login{Addr: FreeAddr(t), User: User, Password: Password}, HTTPAddr: FreeAddr(t)}
	config := Config{"listen": p.Addr, "http": p.HTTPAddr}
	maps.Copy(config, overrides)
	p.ConfigFile = c.ConfigFile(t, config)

	var err error
	p.Process, err = sandbox.Start(t.Context(), sandbox.Command{
		Path:    Binary(t, "switchyard"),
		Args:    []string{"serve", "--config", p.ConfigFile},
		Env:     append(Env(), env...),
		LogFile: filepath.Join(filepath.Dir(p.ConfigFile), "switchyard.log"),
		Ready:   Listening(p.Addr),
	})
	Check(t, err)
	t.Cleanup(func() {
		// A clean exit takes the proxy off etcd's list at once, so that later Applies do not wait for it.
		_ = p.Stop()
		if log := p.Log(); t.Failed() && log != "" {
			printTail(p.Addr, log)
		}
	})
	c.adopt(p)
	return p
}

// Connect logs in. The database may be empty.
func (p *Proxy) Connect(t testing.TB, database string, options ...Option) *Conn {
	t.Helper()
	return Connect(t, p.Login, database, options...)
}

// FreeAddr returns a loopback host:port that nothing listens on.
func FreeAddr(t testing.TB) string {
	t.Helper()
	addr, err := sandbox.FreeAddr()
	Check(t, err)
	return addr
}

// Listening is a readiness check that passes once addr takes connections.
func Listening(addr string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// printTail bypasses the test's log, since a shared proxy outlives the test that started it.
func printTail(addr, log string) {
	const tailBytes = 6000
	fmt.Printf("log of the proxy on %s:\n%s\n", addr, log[max(0, len(log)-tailBytes):])
}
