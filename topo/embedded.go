package topo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

const (
	embeddedDir = "etcd"
	socketName  = "socket"
	ownerOnly   = 0o700
	// maxSocketPath is the shorter of the limits of macOS and Linux.
	maxSocketPath = 103
)

// Embedded is an etcd inside this process. It opens no port: its one way in is a socket in a
// directory that only its owner can enter.
type Embedded struct {
	// cleanups run in reverse order.
	cleanups []func()
}

// StartEmbedded runs etcd on the data in dataDir. Open reaches it with the same DataDir.
func StartEmbedded(ctx context.Context, dataDir string) (*Embedded, error) {
	e := &Embedded{}
	if err := e.start(ctx, dataDir); err != nil {
		e.Close()
		return nil, fmt.Errorf("embedded etcd in %s: %w", dataDir, err)
	}
	return e, nil
}

// Close stops the server.
func (e *Embedded) Close() {
	for _, cleanup := range slices.Backward(e.cleanups) {
		cleanup()
	}
	e.cleanups = nil
}

func (e *Embedded) start(ctx context.Context, dataDir string) error {
	dir, err := filepath.Abs(filepath.Join(dataDir, embeddedDir))
	if err != nil {
		return err
	}
	if err := e.claim(dir); err != nil {
		return err
	}
	socket, err := e.socketPath(dir)
	if err != nil {
		return err
	}
	config := embed.NewConfig()
	config.Dir = filepath.Join(dir, "data")
	config.ListenClientUrls = []url.URL{{Scheme: "unix", Path: socket}}
	config.ListenPeerUrls = nil
	config.EnableGRPCGateway = false
	config.AutoCompactionMode, config.AutoCompactionRetention = embed.CompactorModeRevision, "1000"
	config.TickMs, config.ElectionMs = 20, 100 // a single member has nobody to wait for
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	server, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}
	e.cleanups = append(e.cleanups, server.Close)
	select {
	case <-server.Server.ReadyNotify():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e *Embedded) claim(dir string) error {
	if err := errors.Join(os.MkdirAll(dir, ownerOnly), os.Chmod(dir, ownerOnly)); err != nil {
		return err
	}
	lock, err := fileutil.TryLockFile(filepath.Join(dir, "lock"), os.O_WRONLY|os.O_CREATE, fileutil.PrivateFileMode)
	if errors.Is(err, fileutil.ErrLocked) {
		return errors.New("another proxy uses this data_dir; for several proxies, set etcd.endpoints")
	}
	if err != nil {
		return err
	}
	e.cleanups = append(e.cleanups, func() { _ = lock.Close() })
	return nil
}

// socketPath picks where to listen. Where dir is too deep for a socket, it gets a link to one.
func (e *Embedded) socketPath(dir string) (string, error) {
	path := filepath.Join(dir, socketName)
	if err := os.RemoveAll(path); err != nil || len(path) <= maxSocketPath {
		return path, err
	}
	shallow, err := os.MkdirTemp("", "switchyard")
	if err != nil {
		return "", err
	}
	e.cleanups = append(e.cleanups, func() { _ = os.RemoveAll(shallow) })
	socket := filepath.Join(shallow, socketName)
	return socket, os.Symlink(socket, path)
}

func embeddedEndpoint(dataDir string) (string, error) {
	socket, err := filepath.Abs(filepath.Join(dataDir, embeddedDir, socketName))
	if err == nil {
		socket, err = filepath.EvalSymlinks(socket)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("no etcd endpoints are set, and no embedded etcd runs in %s; "+
			"give --etcd, or the --config of a running proxy", dataDir)
	}
	if err != nil {
		return "", fmt.Errorf("embedded etcd in %s: %w", dataDir, err)
	}
	return "unix://" + socket, nil
}
