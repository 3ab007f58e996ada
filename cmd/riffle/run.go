package main

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/suggest"
)

// jobOptions are the flags of the commands that run a job file.
type jobOptions struct {
	cli.Options
	skipBad, preview, explain bool
	outputFormat              string
	// isOutputDirectory makes the output a directory, whatever its extension.
	isOutputDirectory bool
}

func (o *jobOptions) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.skipBad, "skip-bad", false, "count bad records and save them under _rejected/, or beside an output file in _NAME.rejected/, instead of stopping")
	flags.BoolVar(&o.preview, "preview", false, "print the first rows after each step, and write nothing; leave out OUTPUT")
	flags.BoolVar(&o.explain, "explain", false, "print the plan and its stages, and write nothing; leave out OUTPUT")
	o.AddFlags(flags)
}

func (o *jobOptions) run(cmd *cobra.Command, paths []string, load func() (*jobfile.Job, error)) error {
	switch {
	case o.preview && o.explain:
		return cli.Usagef("give either --preview or --explain, not both")
	case o.preview && (len(paths) == 0 || o.OnCluster()):
		return cli.Usagef("--preview needs the input, and runs on this machine")
	case o.explain && len(paths) == 0:
		return cli.Usagef("--explain needs the input")
	case o.preview || o.explain:
		paths = append(paths, "-")
	}
	if err := o.SetPaths(paths); err != nil {
		return err
	}
	if !o.isOutputDirectory && cmd.Name() != string(jobfile.Split) { // split always writes a directory
		if _, err := applyOutputExtension(&o.Config); err != nil {
			return err
		}
	}
	job, config, err := o.resolveJob(cmd, load)
	switch {
	case err != nil:
		return err
	case o.explain:
		return job.Explain(config, cmd.OutOrStdout())
	case o.preview:
		return job.Preview(cmd.Context(), config, cmd.OutOrStdout())
	case isOutputTerminal(&config):
		format, err := job.GetOutputFormat(config)
		if err = cmp.Or(err, checkTerminalOutput(format, config.Compress)); err != nil {
			return err
		}
	}
	o.JobName = cmp.Or(job.Name, cmd.CommandPath())
	return o.Run(cmd.Context(), job)
}

// resolveJob loads the job and inspects its inputs, in the client only.
func (o *jobOptions) resolveJob(cmd *cobra.Command, load func() (*jobfile.Job, error)) (*jobfile.Job, riffle.Config, error) {
	config := o.Config
	config.Storage = cli.Storage()
	// describe, previews and pivots read input without Options.Run, which would set the limit.
	if !o.OnCluster() && os.Getenv("GOMEMLIMIT") == "" {
		memory.LimitProcess(cmp.Or(config.Memory, memory.DefaultTotal()))
	}
	job, err := cli.Ship("job file", func() (*jobfile.Job, error) {
		job, err := load()
		if err != nil {
			return nil, err
		}
		job.SkipBad, job.IsOnCluster, job.OutputFormat = o.skipBad, o.OnCluster(), o.outputFormat
		return job, job.Resolve(cmd.Context(), config)
	})
	return job, config, err
}

func runCommand() *cobra.Command {
	var options jobOptions
	var pentahoFlags pentahoOptions
	cmd := &cobra.Command{
		Use:   "run [flags] JOB.yaml INPUT... OUTPUT",
		Short: "Run a job file or a Pentaho MapReduce job",
		Long: `Runs a job that a YAML file describes. To start one, add --print-job to a
"riffle group" command. -D sets the job's parameters.

The job may also be Pentaho's JOB.kjb, which without INPUT and OUTPUT runs on its own
paths, or --mapper, --combiner and --reducer. -D then sets Pentaho's variables.

` + filePathsHelp,
		Example: `  riffle run job.yaml logs/ out
  riffle run job.yaml -D year=2025 --preview logs/
  riffle run weblogs.kjb logs/ out`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.outputFormat = strings.ToLower(options.outputFormat); options.outputFormat != "" {
				if formats := spec.GetChoices("output", "format"); !slices.Contains(formats, options.outputFormat) {
					return cli.Usagef("%w", suggest.NewUnknownError("format in --to", options.outputFormat, formats))
				}
			}
			switch {
			case pentahoFlags.hasTransformations() || len(args) > 0 && isPentahoFile(args[0]):
				return pentahoFlags.run(cmd, &options, args)
			case pentahoFlags.Partition != "":
				return cli.Usagef("--partition is for Pentaho jobs; in a job file, set the key partition")
			case pentahoFlags.Entry != "":
				return cli.Usagef("--entry is for Pentaho jobs, whose names end in .kjb")
			case len(args) < 2:
				return cli.Usagef("give the job file, the input and the output")
			}
			return options.run(cmd, args[1:], func() (*jobfile.Job, error) { return jobfile.Load(cmd.Context(), cli.Storage(), args[0]) })
		},
	}
	cmd.Flags().StringVar(&options.outputFormat, "to", "", "the output's `format`, in place of the job's: "+outputFormats)
	pentahoFlags.addFlags(cmd.Flags())
	options.addFlags(cmd.Flags())
	return cmd
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of job files, for editors",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(spec.Schema)
			return err
		},
	}
}
