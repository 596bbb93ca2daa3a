package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy/admin"
	"github.com/switchyard-sql/switchyard/topo"
	"github.com/switchyard-sql/switchyard/vschema"
)

func moveTablesCommand() *cobra.Command {
	c := newWorkflowCommand("MoveTables", "Move tables to another keyspace while they take writes", topo.MoveTables)
	var source string
	var tables []string
	var all bool
	create := c.waitingAction("create", "Create the target tables and start to copy", func(ctx context.Context, cluster *admin.Admin) error {
		if len(tables) == 0 && !all {
			return errors.New("give --tables or --all-tables")
		}
		return cluster.CreateMove(ctx, c.name, source, trimmed(tables))
	})
	sourceFlag(create, &source)
	create.Flags().StringSliceVar(&tables, "tables", nil, "the `tables` to move, with commas")
	create.Flags().BoolVar(&all, "all-tables", false, "move all of the source's tables")
	create.MarkFlagsMutuallyExclusive("tables", "all-tables")
	c.addStatusAndCancel()
	c.addTrafficActions()
	return c.Command
}

func sourceFlag(create *cobra.Command, source *string) {
	create.Flags().StringVar(source, "source-keyspace", "", "the `keyspace` that has the tables now")
	require(create.Flags(), "source-keyspace")
}

func reshardCommand() *cobra.Command {
	c := newWorkflowCommand("Reshard", "Split or merge a keyspace's shards while they take writes", topo.Reshard)
	var layout *document
	create := c.waitingAction("create", "Start to fill the new shards of a keyspace document", func(ctx context.Context, cluster *admin.Admin) error {
		text, err := layout.read()
		if err != nil {
			return err
		}
		return cluster.CreateReshard(ctx, c.name, text)
	})
	layout = documentFlags(create, "keyspace", "k")
	c.addStatusAndCancel()
	c.addTrafficActions()
	return c.Command
}

func materializeCommand() *cobra.Command {
	c := newWorkflowCommand("Materialize", "Keep tables current with queries over another keyspace", topo.Materialize)
	var source, text string
	var copies []string
	var addToRule bool
	create := c.waitingAction("create", "Create the target tables and start to fill them", func(ctx context.Context, cluster *admin.Admin) error {
		settings, err := decodeSettings(text)
		if err != nil {
			return fmt.Errorf("--table-settings: %w", err)
		}
		for _, table := range trimmed(copies) {
			settings = append(settings, admin.TableSetting{TargetTable: table})
		}
		return cluster.CreateMaterialize(ctx, c.name, source, settings, addToRule)
	})
	sourceFlag(create, &source)
	create.Flags().StringVar(&text, "table-settings", "[]", "a `JSON` list of target_table and source_expression")
	create.Flags().StringSliceVar(&copies, "reference-tables", nil, "`tables` to copy whole under their own names, with commas")
	create.Flags().BoolVar(&addToRule, "add-to-rule", false, "add each copy to its source's rules once it has caught up")
	create.MarkFlagsOneRequired("table-settings", "reference-tables")
	c.addStatusAndCancel()
	return c.Command
}

// decodeSettings nests the list in an object, as all documents are.
func decodeSettings(text string) ([]admin.TableSetting, error) {
	document, err := vschema.Decode[struct {
		Tables []admin.TableSetting `json:"tables"`
	}]([]byte("tables:\n " + strings.ReplaceAll(text, "\n", "\n ")))
	return document.Tables, err
}
