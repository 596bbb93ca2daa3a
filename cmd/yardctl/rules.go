package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy/admin"
	"github.com/switchyard-sql/switchyard/routing"
)

// ruleSet is one kind of rules, whose document is a T. All kinds have the same four commands.
type ruleSet[T any] struct {
	name, noun string
	admin.RuleSet[T]
}

func ruleCommands() []*cobra.Command {
	return slices.Concat(
		ruleSet[routing.Document]{"RoutingRules", "routing rules", admin.RoutingRules}.commands(),
		ruleSet[routing.KeyspaceRules]{"KeyspaceRoutingRules", "keyspace routing rules", admin.KeyspaceRules}.commands(),
		ruleSet[routing.MirrorRules]{"MirrorRules", "mirror rules", admin.MirrorRules}.commands(),
		[]*cobra.Command{getMirrorCountsCommand()},
	)
}

func (r ruleSet[T]) commands() []*cobra.Command {
	get := &cobra.Command{
		Use: "Get" + r.name, Short: "Print the " + r.noun, Args: cobra.NoArgs,
		RunE: connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
			return show(r.Get(ctx, cluster))
		}),
	}
	history := &cobra.Command{
		Use: "Get" + r.name + "History", Short: "Print the versions of the " + r.noun + ", newest first", Args: cobra.NoArgs,
		RunE: connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
			return show(r.History(ctx, cluster))
		}),
	}
	return []*cobra.Command{get, history, r.applyCommand(), r.rollbackCommand()}
}

func (r ruleSet[T]) applyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "Apply" + r.name + " (--rules JSON | --rules-file FILE)", Short: "Replace all " + r.noun, Args: cobra.NoArgs}
	document, options := documentFlags(cmd, "rules", "r"), applyFlags(cmd)
	cmd.Flags().BoolVar(&options.Force, "force", false, "apply even if it would undercut a workflow")
	acceptVitessFlags(cmd)
	cmd.RunE = document.then(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
		return show(r.Apply(ctx, cluster, document.text, *options))
	})
	return cmd
}

func (r ruleSet[T]) rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "Rollback" + r.name + " [--to REVISION]", Short: "Apply an earlier version of the " + r.noun, Args: cobra.NoArgs}
	options, to := applyFlags(cmd), cmd.Flags().Int64("to", 0, "a `revision` from the history; by default the one before the present")
	cmd.Flags().BoolVar(&options.Force, "force", false, "go back even past a change that a workflow made")
	cmd.RunE = connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
		if !cmd.Flags().Changed("to") {
			to = nil
		}
		return show(r.Rollback(ctx, cluster, to, *options))
	})
	return cmd
}

func getMirrorCountsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "GetMirrorCounts", Short: "Print how many mirrored reads agreed, differed, failed or were dropped", Args: cobra.NoArgs,
		RunE: connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
			return show(cluster.GetMirrorCounts(ctx))
		}),
	}
}
