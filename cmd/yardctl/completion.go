package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy/admin"
)

// completionWait keeps a shell from hanging on an etcd that is away.
const completionWait = 2 * time.Second

// offerKeyspaces has the shell complete the argument of each command whose usage names a keyspace.
func offerKeyspaces(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		if strings.Contains(cmd.Use, "KEYSPACE") {
			cmd.ValidArgsFunction = completeKeyspace
		}
	}
}

func completeKeyspace(cmd *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	err := connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
		ctx, cancel := context.WithTimeout(ctx, completionWait)
		defer cancel()
		keyspaces, err := cluster.GetKeyspaces(ctx)
		for _, keyspace := range keyspaces {
			names = append(names, keyspace.Name)
		}
		return err
	})(cmd, args)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
