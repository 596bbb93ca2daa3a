// Package demo wires up `switchyard demo`: a MySQL server, an embedded etcd and a proxy, with a sample shop.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"

	"github.com/switchyard-sql/switchyard/proxy"
	"github.com/switchyard-sql/switchyard/proxy/config"
	"github.com/switchyard-sql/switchyard/topo/sandbox"
)

const user, password = "demo", "demo"

// Options are the command's flags.
type Options struct {
	Listen string
	// Dir keeps the data from run to run. Without it, all is removed at the end.
	Dir string
}

// Run serves until ctx ends.
func Run(ctx context.Context, options Options, out io.Writer) error {
	err := run(ctx, options, out)
	if ctx.Err() != nil {
		return nil // Ctrl-C, at whichever step
	}
	return err
}

func run(ctx context.Context, options Options, out io.Writer) error {
	if err := checkFree(options.Listen); err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	home, err := openHome(options.Dir)
	if err != nil {
		return err
	}
	defer home.close()

	fmt.Fprintln(out, "Starting MySQL and etcd...")
	server, err := sandbox.StartMySQL(ctx, sandbox.MySQLOptions{
		Dir: filepath.Join(home.dir, "mysql"), Addr: home.MySQL, RootPassword: home.Password,
	})
	if err != nil {
		return err
	}
	defer func() { _ = server.Stop() }()

	settings, err := home.configure(options.Listen)
	if err != nil {
		return err
	}
	if !home.loaded {
		if err := loadSample(ctx, settings, server); err != nil {
			return fmt.Errorf("load the sample: %w", err)
		}
		if err := home.save(); err != nil {
			return err
		}
	}
	return whileServing(ctx, settings, func(ctx context.Context) error {
		if server.MariaDB {
			fmt.Fprintln(out, "On MariaDB the second target of orders is filled only once. Keeping it current takes MySQL 8.")
		}
		fmt.Fprint(out, greeting(settings.Listen, settings.HTTP, home.configFile()))
		select {
		case <-ctx.Done():
			return nil
		case <-server.Exited():
			return fmt.Errorf("MySQL has stopped:\n%s", server.Log())
		}
	})
}

func checkFree(addr string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	return listener.Close()
}

// whileServing runs a proxy, and calls use once it answers. Either one's end stops the other.
func whileServing(ctx context.Context, settings config.Config, use func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	ready, served := make(chan struct{}), make(chan error, 1)
	go func() {
		defer stop()
		served <- proxy.Run(ctx, &settings, proxy.Hooks{Ready: func() { close(ready) }})
	}()
	var err error
	select {
	case <-ready:
		err = use(ctx)
	case <-ctx.Done():
	}
	stop()
	return errors.Join(err, <-served)
}
