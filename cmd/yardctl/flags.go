package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/switchyard-sql/switchyard/proxy/admin"
	"github.com/switchyard-sql/switchyard/vschema"
)

// arguments is cobra.ExactArgs with an error that shows what to write.
func arguments(count int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != count {
			return fmt.Errorf("wrong number of arguments; write yardctl %s", cmd.Use)
		}
		return nil
	}
}

// require makes cobra refuse a command that lacks one of the flags.
func require(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		_ = cobra.MarkFlagRequired(flags, name) // It fails only if there is no such flag.
	}
}

// trimmed drops the spaces from a list such as "a, b".
func trimmed(list []string) []string {
	for i, item := range list {
		list[i] = strings.TrimSpace(item)
	}
	return list
}

func applyFlags(cmd *cobra.Command) *admin.Options {
	var options admin.Options
	cmd.Flags().BoolVarP(&options.DryRun, "dry-run", "d", false, "make every check and show what would change, but change nothing")
	cmd.Flags().DurationVar(&options.Wait, "timeout", admin.DefaultWait, "how long to wait for the proxies")
	return &options
}

// acceptVitessFlags lets scripts written for vtctldclient run. There are no cells here, nothing to
// rebuild, and every check is strict.
func acceptVitessFlags(cmd *cobra.Command) {
	cmd.Flags().StringP("cells", "c", "", "")
	cmd.Flags().Bool("skip-rebuild", false, "")
	cmd.Flags().Bool("strict", false, "")
	for _, name := range []string{"cells", "skip-rebuild", "strict"} {
		cmd.Flag(name).Hidden = true
	}
}

// document is given as --NAME TEXT or as --NAME-file FILE.
type document struct {
	inline, file string
	text         []byte
}

func documentFlags(cmd *cobra.Command, name, shorthand string) *document {
	var d document
	cmd.Flags().StringVarP(&d.inline, name, shorthand, "", "the document, in `JSON` or YAML")
	cmd.Flags().StringVarP(&d.file, name+"-file", "f", "", "a `file` with the document, or - for standard input")
	cmd.MarkFlagsOneRequired(name, name+"-file")
	cmd.MarkFlagsMutuallyExclusive(name, name+"-file")
	return &d
}

// then reads the document before it connects and runs the action.
func (d *document) then(run action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		if d.text, err = d.read(); err != nil {
			return err
		}
		return connected(run)(cmd, args)
	}
}

func (d *document) read() ([]byte, error) {
	if d.file == "" {
		return []byte(d.inline), nil
	}
	return readFile(d.file)
}

// readFile takes "-" for standard input.
func readFile(name string) (text []byte, err error) {
	file := os.Stdin
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	// One byte more than the limit is enough for the decoder to refuse it.
	return io.ReadAll(io.LimitReader(file, vschema.MaxDocumentBytes+1))
}
