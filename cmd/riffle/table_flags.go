package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
)

const (
	inputFormats  = "csv, tsv, text, jsonl, parquet, avro, seqfile, lines or apache"
	outputFormats = "csv, tsv, text, jsonl, parquet, avro or seqfile"
)

// bindWritingCommand makes cmd run the job that its flags describe.
func bindWritingCommand(cmd *cobra.Command, job *jobfile.Command, requiredFlags ...string) *cobra.Command {
	var options jobOptions
	flags := cmd.Flags()
	flags.StringVar(&job.To, "to", "", "the output's `format`: "+outputFormats)
	flags.StringVar(&job.OutputSeparator, "output-separator", "", "the `character` between the output's fields")
	flags.BoolVar(&job.Spreadsheet, "spreadsheet", false, "write for Excel: start with a byte order mark, and put an apostrophe before text that it would run as a formula")
	bindCommand(cmd, job, &options, requiredFlags, func(file *jobfile.Job, paths []string) error {
		if job.Kind == jobfile.Join {
			if err := checkJoinPaths(paths, !options.preview && !options.explain); err != nil {
				return err
			}
		}
		return options.run(cmd, paths, func() (*jobfile.Job, error) { return file, nil })
	})
	options.addFlags(flags)
	return cmd
}

func checkJoinPaths(paths []string, needsOutput bool) error {
	switch {
	case len(paths) < 2 && needsOutput:
		return cli.Usagef("give the left input, the right input and the output")
	case len(paths) < 2:
		return cli.Usagef("give the left input and the right input")
	case len(paths) == 2 && needsOutput:
		return cli.Usagef("only two paths are given; after the left and right inputs, add an output file or directory, or - for standard output")
	}
	return nil
}

// bindPrintingCommand makes cmd print the first *rowLimit rows of its job's result, or all if that is 0.
func bindPrintingCommand(cmd *cobra.Command, job *jobfile.Command, rowLimit *int) *cobra.Command {
	options := jobOptions{outputFormat: "jsonl"}
	bindCommand(cmd, job, &options, nil, func(file *jobfile.Job, paths []string) error {
		if options.Inputs, options.Output = paths, "-"; len(paths) == 0 {
			return cli.Usagef("give the input")
		}
		resolved, config, err := options.resolveJob(cmd, func() (*jobfile.Job, error) { return file, nil })
		if err != nil {
			return err
		}
		return resolved.PrintTable(cmd.Context(), config, *rowLimit, cmd.OutOrStdout())
	})
	cmd.Flags().BoolVar(&options.skipBad, "skip-bad", false, "leave out bad records, instead of stopping")
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	options.AddFlags(all)
	for _, name := range []string{"memory", "workers", "temp-dir", "quiet"} {
		cmd.Flags().AddFlag(all.Lookup(name))
	}
	return cmd
}

func bindCommand(cmd *cobra.Command, job *jobfile.Command, options *jobOptions, requiredFlags []string, run func(*jobfile.Job, []string) error) {
	flags := cmd.Flags()
	cmd.DisableFlagsInUseLine, flags.SortFlags = true, false
	addInputFlags(flags, &job.Input)
	printsJob := flags.Bool("print-job", false, "print the equivalent job file, and do nothing else")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		for _, name := range requiredFlags {
			if values, _ := flags.GetStringSlice(name); len(values) == 0 {
				return cli.Usagef("name the column to %s %s, as in --%[2]s country", job.Kind, name)
			}
		}
		// These are nil unless given.
		if !flags.Changed("no-quotes") {
			job.Input.NoQuotes = nil
		}
		if !flags.Changed("skip-lines") {
			job.Input.SkipLines = nil
		}
		if !flags.Changed("limit") {
			job.Limit = nil
		}
		job.SkipBad, job.Partitions = options.skipBad, options.Partitions
		file, err := job.NewJob()
		if err != nil {
			return cli.Usagef("%w", err)
		}
		if *printsJob {
			return file.PrintYAML(cmd.OutOrStdout())
		}
		return run(file, paths)
	}
}

func addRowFlags(flags *pflag.FlagSet, job *jobfile.Command) {
	flags.StringArrayVar(&job.Set, "set", nil, "compute a column for the other flags to use, as `NAME=EXPRESSION`; repeatable")
	flags.StringArrayVar(&job.Where, "where", nil, "keep the rows for which an `expression` is true, such as 'country == \"India\"'")
}

func addSelectFlag(flags *pflag.FlagSet, job *jobfile.Command) {
	flags.StringSliceVar(&job.Select, "select", nil, "keep only these `columns`, in this order")
}

func addOrderFlags(flags *pflag.FlagSet, job *jobfile.Command) {
	flags.StringSliceVar(&job.Order, "order", nil, "sort the result by these `columns`, such as 'amount desc'")
	job.Limit = flags.Int("limit", 0, "keep only this `number` of rows of the result")
}

func addResultFlags(flags *pflag.FlagSet, job *jobfile.Command) {
	addSelectFlag(flags, job)
	flags.BoolVar(&job.Distinct, "distinct", false, "keep each different row of the selected columns once")
	addOrderFlags(flags, job)
}

func addInputFlags(flags *pflag.FlagSet, in *jobfile.InputFlags) {
	flags.StringVar(&in.Format, "format", "", "the input's `format`: "+inputFormats)
	flags.StringSliceVar(&in.Types, "type", nil, "`COLUMN:TYPE`, with text, int, decimal, float, bool, date or time; repeatable")
	flags.BoolVar(&in.NoHeader, "no-header", false, "the first row is data, and the columns are c1, c2 and so on")
	flags.StringSliceVar(&in.Columns, "columns", nil, "the `names` of all columns, for files with no header")
	flags.StringVar(&in.Separator, "separator", "", "the `character` between fields, such as ';', '\\t' or '\\001' (default: found from the header)")
	in.NoQuotes = flags.Bool("no-quotes", false, "quotes are ordinary characters")
	in.SkipLines = flags.Int("skip-lines", 0, "drop this `number` of lines from the top of each file; the next row is the header (default: detect titles)")
	flags.StringVar(&in.Encoding, "encoding", "", "the `name` of the input's character encoding, such as windows-1252 or shift_jis (default: UTF-8)")
	flags.Func("comment", "skip lines that start with this `character`, such as '#'", func(value string) error { in.Comment = &value; return nil })
	flags.StringVar(&in.Escape, "escape", "", "the `character` that makes a following quote or separator literal, such as '\\'")
	flags.BoolVar(&in.PadRows, "pad-rows", false, "read the fields that a short row lacks as empty")
	flags.StringVar(&in.Decimal, "decimal", "", "the decimal `mark`, . or ,")
	flags.StringVar(&in.TimeLayout, "time-layout", "", "how dates and times are written, as a `layout` such as %d/%m/%Y, unix or unix-ms")
	flags.StringSliceVar(&in.Empty, "empty", nil, "`words` that stand for an empty cell, such as NA")
}
