package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchyard-sql/switchyard/proxy/admin"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "Explain [--keyspace NAME] SQL", Short: "Print a statement's plan, under the stored documents or proposed ones", Args: arguments(1),
	}
	var files draftFiles
	target := cmd.Flags().StringP("keyspace", "k", "", "the default keyspace, as in USE: `name` or name@replica")
	asJSON := cmd.Flags().Bool("json", false, "print the plan as JSON")
	cmd.Flags().StringVarP(&files.rules, "rules-file", "f", "", "a `file` with proposed routing rules")
	cmd.Flags().StringVar(&files.keyspaceRules, "keyspace-rules-file", "", "a `file` with proposed keyspace routing rules")
	cmd.Flags().StringArrayVar(&files.vschemas, "vschema-file", nil, "a proposed VSchema, as `KEYSPACE=FILE`; may be repeated")
	cmd.RunE = connected(func(ctx context.Context, cluster *admin.Admin, args []string) error {
		drafts, err := files.read()
		if err != nil {
			return err
		}
		description, err := cluster.Explain(ctx, *target, args[0], drafts)
		if err != nil || *asJSON {
			return show(description, err)
		}
		_, err = fmt.Println(strings.Join(description.Lines(), "\n"))
		return err
	})
	return cmd
}

type draftFiles struct {
	rules, keyspaceRules string
	vschemas             []string
}

func (f draftFiles) read() (admin.Drafts, error) {
	var faults []error
	read := func(file string) []byte {
		if file == "" {
			return nil
		}
		text, err := readFile(file)
		faults = append(faults, err)
		return text
	}
	drafts := admin.Drafts{Rules: read(f.rules), KeyspaceRules: read(f.keyspaceRules), VSchemas: map[string][]byte{}}
	for _, pair := range f.vschemas {
		keyspace, file, _ := strings.Cut(pair, "=")
		if file == "" {
			return drafts, fmt.Errorf("--vschema-file %s: give KEYSPACE=FILE", pair)
		}
		drafts.VSchemas[keyspace] = read(file)
	}
	return drafts, errors.Join(faults...)
}
