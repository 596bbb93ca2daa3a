package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy/admin"
	"github.com/switchyard-sql/switchyard/proxy/workflow/pump"
)

func vdiffCommand() *cobra.Command {
	c := newWorkflowCommand("VDiff", "Compare a workflow's source and target, and print the rows that differ", "")
	var timeout time.Duration
	var listed int
	c.PersistentFlags().DurationVar(&timeout, "timeout", admin.DefaultSwitchTimeout, "how long to wait for the target to catch up")
	c.PersistentFlags().IntVar(&listed, "max-report-sample-rows", 100, "the most rows to print")
	c.RunE = connected(func(ctx context.Context, cluster *admin.Admin, _ []string) error {
		report, err := cluster.VDiff(ctx, c.name, timeout, listed)
		if err != nil || c.json {
			err = show(report, err)
		} else {
			printReport(report)
		}
		if err == nil && report.Differing > 0 {
			return fmt.Errorf("rows that differ: %d", report.Differing)
		}
		return err
	})
	c.AddCommand(&cobra.Command{Use: "create", Short: "The same, as vtctldclient spells it", Args: cobra.NoArgs, RunE: c.RunE})
	return c.Command
}

func printReport(report pump.Report) {
	for _, row := range report.Rows {
		expected, _ := json.Marshal(row.Expected) // strings cannot fail
		found, _ := json.Marshal(row.Found)
		fmt.Printf("%s on shard %s\n  expected %s\n  found    %s\n", row.Table, row.Shard, expected, found)
	}
	fmt.Printf("Rows compared: %d. Rows that differ: %d.\n", report.Compared, report.Differing)
}
