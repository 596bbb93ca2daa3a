package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy/admin"
)

func validateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "Validate [KEYSPACE...]", Short: "Find unreachable servers, schema drift and rows on the wrong shard"}
	skipRows := cmd.Flags().Bool("skip-rows", false, "do not read the sharding column of every row")
	cmd.RunE = connected(func(ctx context.Context, cluster *admin.Admin, keyspaces []string) error {
		problems, err := cluster.Validate(ctx, keyspaces, *skipRows)
		if err := show(problems, err); err != nil || len(problems) == 0 {
			return err
		}
		return fmt.Errorf("problems found: %d", len(problems))
	})
	return cmd
}
