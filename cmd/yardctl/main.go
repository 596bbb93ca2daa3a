// Command yardctl reads and changes a Switchyard cluster's topology.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/cmd/internal/version"
	"github.com/switchyard-sql/switchyard/proxy/admin"
	"github.com/switchyard-sql/switchyard/proxy/config"
	"github.com/switchyard-sql/switchyard/topo"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := rootCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "yardctl:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	cobra.EnableCaseInsensitive = true
	root := &cobra.Command{
		Use:           "yardctl",
		Short:         "Read and change the keyspaces, VSchemas and routing rules of a Switchyard cluster",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().String("config", "", "the configuration `file` of switchyard serve")
	root.PersistentFlags().String("etcd", "", "etcd's `host:port`, or several with commas")
	root.AddCommand(
		applyKeyspaceCommand(), getKeyspaceCommand(), getKeyspacesCommand(), deleteKeyspaceCommand(),
		applyVSchemaCommand(), getVSchemaCommand(), backfillLookupCommand(),
		explainCommand(), validateCommand(), exportCommand(), importCommand(),
		getUnresolvedTransactionsCommand(),
		materializeCommand(), moveTablesCommand(), reshardCommand(), vdiffCommand(), getWorkflowsCommand(),
	)
	root.AddCommand(ruleCommands()...)
	offerKeyspaces(root)
	return root
}

// action is the body of a command.
type action func(ctx context.Context, cluster *admin.Admin, args []string) error

// connected runs an action on the configured cluster.
func connected(run action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		settings, err := config.Load(cmd.Flag("config").Value.String(), cmd.Flags())
		if err != nil {
			return err
		}
		options, err := settings.Topology()
		if err != nil {
			return err
		}
		login, err := settings.Shards()
		if err != nil {
			return err
		}
		store, err := topo.Open(options)
		if err != nil {
			return err
		}
		defer store.Close()
		cluster := admin.New(store, login, os.Stderr)
		defer cluster.Close()
		return run(cmd.Context(), cluster, args)
	}
}

// show prints a command's result, unless it failed.
func show[T any](document T, err error) error {
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}
