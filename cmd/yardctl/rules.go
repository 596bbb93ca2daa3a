package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy/admin"
	"github.com/switchyard-sql/switchyard/routing"
	"github.com/switchyard-sql/switchyard/topo"
)

// ruleSet is one kind of rules, whose document is a T. All kinds have the same four commands.
type ruleSet[T any] struct {
	name, noun string
	kind       topo.RuleKind
	get        func(*admin.Admin, context.Context) (T, error)
	apply      func(*admin.Admin, context.Context, []byte, admin.Options) (T, error)
}

func ruleCommands() []*cobra.Command {
	return slices.Concat(
		ruleSet[routing.Document]{
			"RoutingRules", "routing rules", topo.TableRules, (*admin.Admin).GetRoutingRules, (*admin.Admin).ApplyRoutingRules,
		}.commands(),
		ruleSet[routing.KeyspaceRules]{
			"KeyspaceRoutingRules", "keyspace routing rules", topo.KeyspaceRules,
			(*admin.Admin).GetKeyspaceRoutingRules, (*admin.Admin).ApplyKeyspaceRoutingRules,
		}.commands(),
		ruleSet[routing.MirrorRules]{
			"MirrorRules", "mirror rules", topo.MirrorRules, (*admin.Admin).GetMirrorRules, (*admin.Admin).ApplyMirrorRules,
		}.commands(),
		[]*cobra.Command{getMirrorCountsCommand()},
	)
}

func (r ruleSet[T]) commands() []*cobra.Command {
	get := &cobra.Command{
		Use: "Get" + r.name, Short: "Print the " + r.noun, Args: cobra.NoArgs,
		RunE: connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
			return show(r.get(cluster, ctx))
		}),
	}
	history := &cobra.Command{
		Use: "Get" + r.name + "History", Short: "Print the versions of the " + r.noun + ", newest first", Args: cobra.NoArgs,
		RunE: connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
			return show(cluster.History(ctx, r.kind))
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
		return show(r.apply(cluster, ctx, document.text, *options))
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
		text, err := cluster.FormerRules(ctx, r.kind, to, *options)
		if err != nil {
			return err
		}
		return show(r.apply(cluster, ctx, text, *options))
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
