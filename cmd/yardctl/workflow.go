package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy/admin"
	"github.com/switchyard-sql/switchyard/topo"
)

// workflowCommand is MoveTables, Materialize, Reshard or VDiff, with the flags that its actions share.
type workflowCommand struct {
	*cobra.Command
	name admin.WorkflowName
	json bool
}

func newWorkflowCommand(use, short string, kind topo.WorkflowKind) *workflowCommand {
	c := &workflowCommand{name: admin.WorkflowName{Kind: kind}}
	c.Command = &cobra.Command{
		Use: use + " --workflow NAME --target-keyspace KEYSPACE", Short: short, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return fmt.Errorf("give an action; `yardctl %s --help` lists them", use)
		},
	}
	flags := c.PersistentFlags()
	flags.StringVarP(&c.name.Name, "workflow", "w", "", "the workflow's `name`")
	flags.StringVar(&c.name.Keyspace, "target-keyspace", "", "the `keyspace` that it fills")
	flags.BoolVar(&c.json, "json", false, "print the result as JSON")
	flags.Func("format", "`json` or text, as for vtctldclient", func(format string) error {
		if c.json = format == "json"; !c.json && format != "text" {
			return errors.New("give json or text")
		}
		return nil
	})
	require(flags, "workflow", "target-keyspace")
	return c
}

// step is the body of one of a workflow's actions.
type step func(context.Context, *admin.Admin) error

// action adds a subcommand that ends by printing the workflow's status.
func (c *workflowCommand) action(use, short string, run step) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	cmd.RunE = connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
		if err := run(ctx, cluster); err != nil {
			return err
		}
		status, err := cluster.WorkflowStatus(ctx, c.name)
		if err != nil || c.json {
			return show(status, err)
		}
		_, err = fmt.Println(status)
		return err
	})
	c.AddCommand(cmd)
	return cmd
}

// waitingAction is an action with --wait.
func (c *workflowCommand) waitingAction(use, short string, run step) *cobra.Command {
	var wait bool
	cmd := c.action(use, short, func(ctx context.Context, cluster *admin.Admin) error {
		if err := run(ctx, cluster); err != nil || !wait {
			return err
		}
		return cluster.AwaitWorkflow(ctx, c.name)
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "show progress until the target has caught up")
	return cmd
}

func (c *workflowCommand) addStatusAndCancel() {
	c.waitingAction("status", "Print progress, rate, lag and time left", func(context.Context, *admin.Admin) error { return nil })

	var keep bool
	cancel := &cobra.Command{Use: "cancel", Short: "Remove the workflow and drop its target tables", Args: cobra.NoArgs}
	cancel.Flags().BoolVar(&keep, "keep-data", false, "keep the target tables")
	cancel.RunE = connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
		return cluster.EndWorkflow(ctx, c.name, false, !keep)
	})
	c.AddCommand(cancel)
}

func (c *workflowCommand) addTrafficActions() {
	c.addSwitch("switchtraffic", "Make the target the home, and keep the source current from it", true)
	c.addSwitch("reversetraffic", "Make the source the home again", false)

	var drop bool
	complete := &cobra.Command{Use: "complete", Short: "Remove a workflow that has switched", Args: cobra.NoArgs}
	complete.Flags().BoolVar(&drop, "drop-tables", false, "drop the old tables")
	complete.Flags().Bool("keep-data", false, "keep the old tables, which is the default")
	complete.MarkFlagsMutuallyExclusive("drop-tables", "keep-data")
	complete.RunE = connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
		return cluster.EndWorkflow(ctx, c.name, true, drop)
	})
	c.AddCommand(complete)
}

func (c *workflowCommand) addSwitch(use, short string, toTarget bool) {
	var types []string
	var timeout time.Duration
	cmd := c.action(use, short, func(ctx context.Context, cluster *admin.Admin) error {
		switch strings.ToLower(strings.Join(slices.Sorted(slices.Values(trimmed(types))), ",")) {
		case "primary", "primary,rdonly,replica":
			return cluster.SwitchTraffic(ctx, c.name, toTarget, timeout)
		case "rdonly,replica":
			return cluster.SwitchReads(ctx, c.name, toTarget, timeout)
		}
		return fmt.Errorf("--tablet-types %s: give replica,rdonly for those reads alone, or primary for all traffic", strings.Join(types, ","))
	})
	cmd.Flags().StringSliceVar(&types, "tablet-types", []string{"primary"}, "primary for all traffic, or replica,rdonly for those reads alone")
	cmd.Flags().DurationVar(&timeout, "timeout", admin.DefaultSwitchTimeout, "how long to try before giving up")
}

func getWorkflowsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "GetWorkflows", Short: "Print the status of all workflows", Args: cobra.NoArgs,
		RunE: connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
			return show(cluster.GetWorkflows(ctx))
		}),
	}
}
