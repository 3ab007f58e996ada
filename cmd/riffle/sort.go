package main

import (
	"github.com/spf13/cobra"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/frontend/linesort"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/storage"
)

// sortOptionNames has the remedies for the errors of the CSV reader.
var sortOptionNames = map[string]string{
	"Separator": "-t", "SkipLines": "--skip-lines in riffle convert --order", "NoHeader": "--no-header in riffle convert --order",
	"NoQuotes": "--no-quotes in riffle convert --order", "MultilineQuotes": "--no-quotes=false in riffle convert --order",
}

func sortCommand() *cobra.Command {
	var options cli.Options
	var order linesort.Order
	var hasHeader bool
	cmd := &cobra.Command{
		Use:   "sort [flags] INPUT... OUTPUT",
		Short: "Sort lines",
		Long: `Sorts lines by their bytes, and keeps equal ones in input order. The part files,
concatenated, are what "LC_ALL=C sort -s" prints with the same options. Lines may
end in LF, CRLF or CR, and are written with LF.

` + filePathsHelp,
		Example: `  riffle sort logs/ sorted
  riffle sort -t , -k 3,3nr -k 1,1 --partitions 8 sales.csv sorted`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := options.SetPaths(args); err != nil {
				return err
			}
			if err := prepareSortOutput(&options.Config); err != nil {
				return err
			}
			if hasHeader {
				config := options.Config
				config.Storage = cli.Storage()
				if err := storage.CheckNoSecret(config.Inputs...); err != nil {
					return cli.Usagef("%w", err)
				}
				header, err := cli.Ship("header", func() (linesort.Header, error) { return order.ReadHeader(cmd.Context(), config) })
				if order.Header = &header; err != nil {
					return rows.TranslateOptionNames(err, sortOptionNames)
				}
			}
			job, err := order.NewGraph()
			if err != nil {
				return cli.Usagef("%w", err)
			}
			options.JobName = cmd.CommandPath()
			return rows.TranslateOptionNames(options.Run(cmd.Context(), job), sortOptionNames)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&order.Keys, "key", "k", nil, "sort by fields `FIRST[,LAST]`, each FIELD[.BYTE] from 1, then n, g or r for this key alone; repeatable")
	flags.StringVarP(&order.Separator, "separator", "t", "", "the `byte` between fields, or \\t (default: a field starts at each run of blanks)")
	flags.BoolVarP(&order.Numeric, "numeric", "n", false, "compare the decimal number that a key starts with")
	flags.BoolVarP(&order.GeneralNumeric, "general-numeric", "g", false, "compare the floating-point number that a key starts with, such as 9.3e-05")
	flags.BoolVarP(&order.Reverse, "reverse", "r", false, "sort from high to low")
	flags.BoolVarP(&order.Unique, "unique", "u", false, "keep only the first of the lines with equal keys")
	flags.BoolVar(&hasHeader, "header", false, "read CSV with quoted fields, and keep its header first in each part")
	options.AddFlags(flags)
	return cmd
}

// prepareSortOutput applies the output's extension. It refuses a format that the input's lines do not have.
func prepareSortOutput(config *riffle.Config) error {
	format, err := applyOutputExtension(config)
	switch {
	case err != nil:
		return err
	case isOutputTerminal(config):
		return checkTerminalOutput("text", config.Compress)
	case output.IsBinaryFormat(format):
		return cli.Usagef("sort writes lines, but the output %s has the extension of %s; use riffle convert --order", config.Output, format)
	case format == "" || format == "text":
		return nil
	}
	for _, path := range config.Inputs {
		if input, _ := output.ParseFileType(path); input.Format != "" && input.Format != "text" && input.Format != format {
			return cli.Usagef("sort copies lines, so it cannot convert %s to %s; use riffle convert --order", input.Format, format)
		}
	}
	return nil
}
