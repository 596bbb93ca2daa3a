package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/cmd/switchyard/demo"
	"github.com/switchyard-sql/switchyard/proxy/config"
)

func demoCommand() *cobra.Command {
	var options demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a local cluster with sample data",
		Long:  "Run MySQL, etcd and a proxy with a sample shop. It needs mysqld or mariadbd. Log in as demo, password demo.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			slog.SetLogLoggerLevel(slog.LevelWarn)
			return demo.Run(cmd.Context(), options, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&options.Listen, "listen", config.Default().Listen, "the `host:port` for MySQL clients")
	cmd.Flags().StringVar(&options.Dir, "dir", "", "keep the data in this `directory`, from run to run")
	return cmd
}
