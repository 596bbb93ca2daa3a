package harness

import (
	"path/filepath"
	"testing"

	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

// StartDemo runs `switchyard demo` outside the checkout until the test ends. Env holds extra NAME=value pairs.
func StartDemo(t testing.TB, env []string, flags ...string) *Proxy {
	t.Helper()
	demo := &Proxy{Login: sandbox.Login{Addr: FreeAddr(t), User: "demo", Password: "demo"}}
	dir := t.TempDir()
	var err error
	demo.Process, err = sandbox.Start(t.Context(), sandbox.Command{
		Path: Binary(t, "switchyard"), Args: append([]string{"demo", "--listen", demo.Addr}, flags...),
		Env: append(Env(), env...), Dir: dir, LogFile: filepath.Join(dir, "log"), Ready: Listening(demo.Addr),
	})
	Check(t, err)
	t.Cleanup(demo.Kill)
	return demo
}
