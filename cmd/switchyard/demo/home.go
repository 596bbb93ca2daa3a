package demo

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/switchyard-sql/switchyard/proxy/config"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

const stateFormat = 1

// home is the demo's directory. Its exported fields are saved there once the sample is loaded.
type home struct {
	Format   int    `json:"format"`
	MySQL    string `json:"mysql"` // the topology names this address, so it must not change
	Password string `json:"password"`

	dir    string
	loaded bool
	close  func()
}

func openHome(dir string) (*home, error) {
	h := &home{Format: stateFormat, Password: rand.Text()}
	err := h.claim(dir)
	if err != nil {
		return nil, err
	}
	if err := h.load(); err != nil {
		h.close()
		return nil, fmt.Errorf("%s: %w", h.stateFile(), err)
	}
	return h, nil
}

func (h *home) claim(dir string) (err error) {
	if dir == "" {
		h.dir, h.close, err = sandbox.TempDir("demo")
		return err
	}
	if h.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return err
	}
	// The lock file also marks the directory as ours, so that we overwrite nobody's switchyard.yaml.
	lockFile := filepath.Join(h.dir, "demo.lock")
	if _, err := os.Stat(lockFile); err != nil {
		if entries, _ := os.ReadDir(h.dir); len(entries) > 0 {
			return fmt.Errorf("%s holds other files; give --dir an empty directory", dir)
		}
	}
	lock, err := os.OpenFile(lockFile, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	h.close = func() { _ = lock.Close() }
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		h.close()
		return fmt.Errorf("another demo is running in %s: %w", dir, err)
	}
	return nil
}

func (h *home) stateFile() string  { return filepath.Join(h.dir, "demo.json") }
func (h *home) configFile() string { return filepath.Join(h.dir, "switchyard.yaml") }

func (h *home) load() error {
	text, err := os.ReadFile(h.stateFile())
	if errors.Is(err, fs.ErrNotExist) {
		// Whatever an interrupted first run left is of no use.
		if err := errors.Join(os.RemoveAll(filepath.Join(h.dir, "mysql")), os.RemoveAll(filepath.Join(h.dir, "proxy"))); err != nil {
			return err
		}
		h.MySQL, err = sandbox.FreeAddr()
		return err
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, h); err != nil {
		return err
	}
	if h.Format != stateFormat {
		return fmt.Errorf("format %d is not ours; remove the directory to start afresh", h.Format)
	}
	h.loaded = true
	return nil
}

func (h *home) save() error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return os.WriteFile(h.stateFile(), text, 0o600)
}

// configure returns the proxy's settings, and writes what yardctl needs of them to a file.
// They do not pass through config.Load, since a SWITCHYARD_* variable could name a real cluster.
func (h *home) configure(listen string) (settings config.Config, err error) {
	settings = config.Default()
	if listen != settings.Listen || checkFree(settings.HTTP) != nil {
		if settings.HTTP, err = sandbox.FreeAddr(); err != nil {
			return settings, err
		}
	}
	settings.Listen, settings.DataDir = listen, config.Path(filepath.Join(h.dir, "proxy"))
	settings.Backend.Password = h.Password
	settings.Users = []config.User{{
		Name: user, Secret: config.Secret{Password: password}, Role: config.Admin, AuthPlugin: mysql.AUTH_CACHING_SHA2_PASSWORD,
	}}

	text := fmt.Sprintf("# For yardctl. The demo writes this file at each start.\nlisten: %q\nhttp: %q\ndata_dir: proxy\nbackend: {user: root, password: %q}\n",
		settings.Listen, settings.HTTP, h.Password)
	return settings, os.WriteFile(h.configFile(), []byte(text), 0o600)
}
