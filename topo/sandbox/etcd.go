package sandbox

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"sync"
)

// Etcd is a one-member etcd in a process of its own.
type Etcd struct {
	*Process
	Addr      string // host:port for clients
	removeDir func()
}

// StartEtcd runs the etcd found on PATH. Flags override the defaults.
func StartEtcd(ctx context.Context, flags ...string) (*Etcd, error) {
	path, err := exec.LookPath("etcd")
	if err != nil {
		return nil, fmt.Errorf("install etcd, or run the tests with make test: %w", err)
	}
	addr, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	peer, err := FreeAddr()
	if err != nil {
		return nil, err
	}
	dir, removeDir, err := TempDir("etcd")
	if err != nil {
		return nil, err
	}
	process, err := Start(ctx, Command{
		Path: path,
		Args: append([]string{
			"--data-dir=" + filepath.Join(dir, "data"),
			"--listen-client-urls=http://" + addr, "--advertise-client-urls=http://" + addr,
			"--listen-peer-urls=http://" + peer, "--initial-advertise-peer-urls=http://" + peer,
			"--initial-cluster=default=http://" + peer,
			"--heartbeat-interval=20", "--election-timeout=100",
		}, flags...),
		LogFile: filepath.Join(dir, "etcd.log"),
		Ready:   HTTPReady("http://" + addr + "/health"),
	})
	if err != nil {
		removeDir()
		return nil, err
	}
	return &Etcd{Process: process, Addr: addr, removeDir: sync.OnceFunc(removeDir)}, nil
}

// Close kills the server and removes its data.
func (e *Etcd) Close() {
	e.Kill()
	e.removeDir()
}

// HTTPReady is a readiness check that passes once url answers 200.
func HTTPReady(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", url, response.Status)
		}
		return nil
	}
}
