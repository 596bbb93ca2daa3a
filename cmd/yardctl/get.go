package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy/admin"
)

func getKeyspacesCommand() *cobra.Command {
	return &cobra.Command{
		Use: "GetKeyspaces", Short: "Print all keyspaces with their shards", Args: cobra.NoArgs,
		RunE: connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
			return show(cluster.GetKeyspaces(ctx))
		}),
	}
}

func getKeyspaceCommand() *cobra.Command {
	return &cobra.Command{
		Use: "GetKeyspace KEYSPACE", Short: "Print a keyspace's shards", Args: arguments(1),
		RunE: connected(func(ctx context.Context, cluster *admin.Admin, args []string) error {
			return show(cluster.GetKeyspace(ctx, args[0]))
		}),
	}
}

func getVSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "GetVSchema KEYSPACE", Short: "Print a keyspace's VSchema", Args: arguments(1),
		RunE: connected(func(ctx context.Context, cluster *admin.Admin, args []string) error {
			return show(cluster.GetVSchema(ctx, args[0]))
		}),
	}
}
