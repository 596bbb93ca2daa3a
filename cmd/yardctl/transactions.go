package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy/admin"
)

func getUnresolvedTransactionsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "GetUnresolvedTransactions", Short: "Print the transactions that are prepared on a shard and not yet finished", Args: cobra.NoArgs,
		RunE: connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
			doubts, err := cluster.GetUnresolvedTransactions(ctx)
			if doubts == nil {
				return err
			}
			// A server that is down is the usual cause, so the others' answers are printed all the same.
			return errors.Join(show(doubts, nil), err)
		}),
	}
}
