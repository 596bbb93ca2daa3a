package main

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy"
	"github.com/switchyard-sql/switchyard/proxy/config"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a proxy",
		Long:  "Run a proxy. Settings come from flags, then SWITCHYARD_* variables, then the file.",
		Args:  cobra.NoArgs,
		RunE:  serve,
	}
	cmd.Flags().String("config", "", "the configuration `file`")
	cmd.Flags().String("listen", "", "the `host:port` for MySQL clients")
	cmd.Flags().String("http", "", "the `host:port` for HTTP")
	cmd.Flags().String("etcd", "", "etcd's `host:port`, or several with commas")
	cmd.Flags().String("data-dir", "", "the `directory` of the embedded etcd")
	return cmd
}

func serve(cmd *cobra.Command, _ []string) error {
	load := func() (*config.Config, error) { return config.Load(cmd.Flag("config").Value.String(), cmd.Flags()) }
	settings, err := load()
	if err != nil {
		return err
	}
	logs, err := settings.Log.Handler(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	slog.SetDefault(slog.New(logs))
	hangups, users := make(chan os.Signal, 1), make(chan []config.User)
	signal.Notify(hangups, syscall.SIGHUP)
	go config.WatchUsers(cmd.Context(), settings.Users, load, hangups, users)
	return proxy.Run(cmd.Context(), settings, proxy.Hooks{Users: users})
}
