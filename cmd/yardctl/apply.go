package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy/admin"
)

func applyKeyspaceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ApplyKeyspace --keyspace-file FILE KEYSPACE", Short: "Add a keyspace or replace its shards", Args: arguments(1),
	}
	document, options := documentFlags(cmd, "keyspace", "k"), applyFlags(cmd)
	cmd.Flags().BoolVar(&options.Force, "force", false, "apply even if a server is unreachable, rows would be stranded or a workflow undercut")
	cmd.RunE = document.then(func(ctx context.Context, cluster *admin.Admin, args []string) error {
		return show(cluster.ApplyKeyspace(ctx, args[0], document.text, *options))
	})
	return cmd
}

func deleteKeyspaceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "DeleteKeyspace KEYSPACE", Short: "Remove a keyspace from the topology, and leave its databases", Args: arguments(1),
	}
	options := applyFlags(cmd)
	cmd.Flags().BoolVar(&options.Force, "force", false, "delete it even if a workflow uses it")
	cmd.RunE = connected(func(ctx context.Context, cluster *admin.Admin, args []string) error {
		return cluster.DeleteKeyspace(ctx, args[0], *options)
	})
	return cmd
}

func applyVSchemaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ApplyVSchema (--vschema JSON | --vschema-file FILE) KEYSPACE", Short: "Replace a keyspace's VSchema", Args: arguments(1),
	}
	document, options := documentFlags(cmd, "vschema", ""), applyFlags(cmd)
	cmd.Flags().BoolVar(&options.Force, "force", false, "apply even if rows would be stranded or a workflow undercut")
	acceptVitessFlags(cmd)
	cmd.RunE = document.then(func(ctx context.Context, cluster *admin.Admin, args []string) error {
		return show(cluster.ApplyVSchema(ctx, args[0], document.text, *options))
	})
	return cmd
}
