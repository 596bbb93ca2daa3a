package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy/admin"
)

func backfillLookupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "BackfillLookup KEYSPACE VINDEX",
		Short: "Fill a lookup vindex from its owner's rows, then route queries by it",
		Args:  arguments(2),
		RunE: connected(func(ctx context.Context, cluster *admin.Admin, args []string) error {
			return show(cluster.BackfillLookup(ctx, args[0], args[1], admin.Options{}))
		}),
	}
}
