package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
	"github.com/riffle-mr/riffle/internal/frontend/pentaho"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/stats"
)

// pentahoOptions are the flags that run and import have for Pentaho's files.
type pentahoOptions struct{ pentaho.Options }

func (p *pentahoOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&p.Mapper, "mapper", "", "a Pentaho transformation (.ktr `file`) that maps, in place of a job")
	flags.StringVar(&p.Combiner, "combiner", "", "a .ktr `file` that combines")
	flags.StringVar(&p.Reducer, "reducer", "", "a .ktr `file` that reduces")
	flags.StringVar(&p.Entry, "entry", "", "the `name` of the only MapReduce entry of a Pentaho job to use")
	flags.StringVar(&p.Partition, "partition", "", "a Pentaho job's partition, as in a job file: a `mapping` such as '{modulo: \"int(key)\", parts: 3}'")
}

func (p *pentahoOptions) hasTransformations() bool { return p.Mapper+p.Combiner+p.Reducer != "" }

func isPentahoFile(name string) bool {
	return slices.Contains([]string{".kjb", ".ktr"}, strings.ToLower(path.Ext(name)))
}

// setJobPath takes the job from args, unless flags name transformations, and returns the rest.
func (p *pentahoOptions) setJobPath(args []string) ([]string, error) {
	switch {
	case !p.hasTransformations() && len(args) == 0:
		return nil, cli.Usagef("give a .kjb file, or .ktr files with --mapper, --combiner and --reducer")
	case !p.hasTransformations():
		p.JobPath = args[0]
		return args[1:], nil
	case len(args) > 0 && (isPentahoFile(args[0]) || path.Ext(args[0]) == ".yaml"):
		return nil, cli.Usagef("--mapper, --combiner and --reducer take the place of a job; give either them or %s", args[0])
	}
	return args, nil
}

func (p *pentahoOptions) translate(ctx context.Context, options *cli.Options) (*pentaho.Translation, error) {
	p.Variables, p.PartitionCount, p.IsOnCluster = options.Settings, options.Partitions, options.OnCluster()
	translation, err := pentaho.Translate(ctx, cli.Storage(), p.Options)
	if err != nil {
		return nil, cli.Usagef("%w", err)
	}
	return translation, nil
}

// run runs the Pentaho job that args and the flags name.
func (p *pentahoOptions) run(cmd *cobra.Command, options *jobOptions, args []string) error {
	paths, err := p.setJobPath(args)
	if err != nil {
		return err
	} else if len(paths) == 0 && (p.JobPath == "" || options.preview || options.explain || options.Check) {
		return cli.Usagef("give the input: only a full run of a .kjb file uses the job's own paths")
	}
	p.UsesJobPaths = len(paths) == 0
	isClient := false
	actions, err := cli.Ship("Pentaho job", func() ([]pentaho.Action, error) {
		translation, err := p.translate(cmd.Context(), &options.Options)
		if isClient = true; err != nil {
			return nil, err
		}
		for _, note := range translation.Notes {
			cmd.PrintErrln("Note:", stats.EscapeLines(note))
		}
		return translation.Actions, nil
	})
	if err != nil {
		return err
	}
	jobActions := slices.DeleteFunc(slices.Clone(actions), func(action pentaho.Action) bool { return action.Document == nil })
	if len(jobActions) > 1 && options.OnCluster() {
		return cli.Usagef("a cluster runs one job for each command, but %s has %d MapReduce entries; give INPUT and OUTPUT to run them as one, or select each with --entry", p.JobPath, len(jobActions))
	}
	compression, partitionCount := options.Compress, options.Partitions
	for _, action := range actions {
		if action.Document != nil {
			if options.Compress, options.Partitions = "", 0; action.Document == jobActions[len(jobActions)-1].Document {
				options.Compress, options.Partitions = compression, partitionCount
			}
			err = p.runJobAction(cmd, options, action, paths)
		} else if isClient {
			err = runFileAction(cmd.Context(), action)
		}
		if err != nil && p.UsesJobPaths {
			return fmt.Errorf("entry %q: %w", action.Name, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p *pentahoOptions) runJobAction(cmd *cobra.Command, options *jobOptions, action pentaho.Action, paths []string) error {
	if options.isOutputDirectory = p.UsesJobPaths; p.UsesJobPaths {
		paths = append(slices.Clone(action.Inputs), action.Output)
	}
	// An output that is one file or a stream has the compression that its name states.
	outputPath := paths[len(paths)-1]
	if fileType, _ := output.ParseFileType(outputPath); p.UsesJobPaths || outputPath != "-" && fileType == (output.FileType{}) && !options.preview && !options.explain {
		options.Compress = cmp.Or(options.Compress, action.Compression)
	}
	err := options.run(cmd, paths, func() (*jobfile.Job, error) {
		return &jobfile.Job{Name: cmp.Or(p.JobPath, p.Mapper, p.Reducer, p.Combiner), Document: action.Document, IsTranslated: true}, nil
	})
	if errors.Is(err, fs.ErrExist) && action.CleansOutput && !options.Overwrite {
		return fmt.Errorf("%w; unlike Pentaho, Riffle never deletes an output before the job has succeeded", err)
	}
	return err
}

// runFileAction carries out an action that is not a job.
func runFileAction(ctx context.Context, action pentaho.Action) error {
	shell := &fsShell{ctx: ctx, fs: cli.Storage()}
	if action.Copy != nil {
		files, err := action.Copy.ListFiles(ctx, shell.fs)
		if err != nil {
			return err
		}
		return shell.carryOut(files)
	}
	_, err := shell.fs.Stat(ctx, action.AbsentPath)
	if err == nil {
		return fmt.Errorf("a later entry would read the old files in %s, which Riffle does not delete; remove them with riffle fs rm -r", action.AbsentPath)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func newImportCommand() *cobra.Command {
	var p pentahoOptions
	var options cli.Options
	cmd := &cobra.Command{
		Use:   "import [flags] JOB.kjb",
		Short: "Print a Pentaho MapReduce job as a job file",
		Long: `Prints the job file that "riffle run JOB.kjb INPUT OUTPUT" runs, with Pentaho's step
names as comments. If a step or entry cannot be converted, it lists each with what to
use instead.`,
		Example: `  riffle import weblogs.kjb > weblogs.yaml
  riffle import --mapper map.ktr --reducer reduce.ktr -D year=2025`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if rest, err := p.setJobPath(args); err != nil {
				return err
			} else if len(rest) > 0 {
				return cli.Usagef("import prints one job to standard output, and takes no path such as %s", rest[0])
			}
			translation, err := p.translate(cmd.Context(), &options)
			if err != nil {
				return err
			}
			action := translation.Actions[0]
			action.Document.HeadComment = p.formatHeadComment(action, translation.Notes)
			return (&jobfile.Job{Document: action.Document}).PrintYAML(cmd.OutOrStdout())
		},
	}
	p.addFlags(cmd.Flags())
	runFlags := new(pflag.FlagSet)
	options.AddFlags(runFlags)
	cmd.Flags().AddFlag(runFlags.Lookup("partitions"))
	cmd.Flags().AddFlag(runFlags.Lookup("define"))
	return cmd
}

func (p *pentahoOptions) formatHeadComment(action pentaho.Action, notes []string) string {
	sources := slices.DeleteFunc([]string{p.JobPath, p.Mapper, p.Combiner, p.Reducer}, func(name string) bool { return name == "" })
	lines := []string{"Imported from " + strings.Join(sources, ", ")}
	if p.JobPath != "" {
		lines = append(lines, "Entry: "+action.Name, "Input: "+stats.HideArgument(strings.Join(action.Inputs, ", "), nil), "Output: "+stats.HideArgument(action.Output, nil))
	}
	if action.Compression != "" {
		lines = append(lines, "The job compresses its output: run this file with --compress "+action.Compression)
	}
	return stats.EscapeLines(strings.Join(append(lines, notes...), "\n"))
}
