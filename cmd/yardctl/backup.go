package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy/admin"
)

func exportCommand() *cobra.Command {
	return &cobra.Command{
		Use: "Export", Short: "Print a backup of the whole topology", Args: cobra.NoArgs,
		RunE: connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
			return show(cluster.Export(ctx))
		}),
	}
}

func importCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "Import FILE", Short: "Restore the topology from a backup", Args: arguments(1)}
	options := applyFlags(cmd)
	cmd.Flags().BoolVar(&options.Force, "force", false, "replace a topology that has keyspaces")
	sameCluster := cmd.Flags().Bool("same-cluster", false, "succeed the backup's cluster, and finish the transactions that it left in doubt")
	cmd.RunE = connected(func(ctx context.Context, cluster *admin.Admin, args []string) error {
		text, err := readFile(args[0])
		if err != nil {
			return err
		}
		return cluster.Import(ctx, text, *sameCluster, *options)
	})
	return cmd
}
