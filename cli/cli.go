// Package cli turns a job into a command, with Riffle's flags, signal handling,
// exit codes, remote storage and cluster engines.
//
// Most programs need only [Main] or [Run], which take the flags of package flag too. One
// with subcommands builds a cobra command around [Options], and passes it to [Execute].
//
// Importing the package has no side effect, except in a process that a cluster starts
// as a task. There it sets os.Args to the client's arguments, which are kept out of
// the node's process list.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
)

// Main runs job as the command "PROGRAM [flags] INPUT... OUTPUT", and exits. The command also takes
// the program's flags from package flag and, for a pipeline, a flag for each input.
func Main(job riffle.Runner) {
	Run(job)
	os.Exit(0)
}

// Run is [Main], but returns the report if the job succeeds. It still exits after a failure or
// --help, and in a cluster's tasks, so the code after it runs once, in the user's process.
func Run(job riffle.Runner) *riffle.Report {
	var options Options
	cmd := &cobra.Command{
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := options.SetPaths(args); err != nil {
				return err
			}
			return options.Run(cmd.Context(), job)
		},
	}
	cmd.CompletionOptions.DisableDefaultCmd = true // "completion" could be an input
	raiseGCPercent()
	addProgramFlags(cmd.Flags())
	args, err := parseProgramFlags()
	if err = cmp.Or(options.AddInputFlags(cmd.Flags(), job), err); err != nil {
		exitWithUsageError(getProgramName(), getProgramName(), err)
	}
	options.AddFlags(cmd.Flags())
	cmd.Use, cmd.Long = getProgramName()+" "+options.formatUsage(), options.formatDescription(job)
	cmd.SetArgs(args)
	if executeOrExit(cmd); options.Report == nil {
		os.Exit(0) // the command printed its help
	}
	return options.Report
}

func getProgramName() string { return filepath.Base(os.Args[0]) }

// PathsHelp explains the arguments of [Options.SetPaths].
const PathsHelp = `INPUT is a file, directory or glob, or - for standard input. OUTPUT is a new directory,
or - for standard output. Both may start with hdfs:// or s3://.`

// Execute runs a command with a context that Ctrl-C and SIGTERM cancel, prints its
// error, and exits: with 0 on success, 2 if the error matches [riffle.ErrConfig] or
// is about the command line, and otherwise 1.
func Execute(root *cobra.Command) {
	executeOrExit(root)
	os.Exit(0)
}

// executeOrExit is Execute, but returns on success, with signals handled as they were before.
func executeOrExit(root *cobra.Command) {
	raiseGCPercent() // parsing the command line would otherwise start a collection
	getClusterTask()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends a job that is stuck in user code
	// Writing to a closed pipe must be an error, so that the job cleans up.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)

	parsed := false
	root.SilenceErrors, root.SilenceUsage = true, true
	refuseUnknownTopics(root)
	completeFlags(root)
	noteRunning(root, &parsed)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return
	case errors.Is(err, syscall.EPIPE) && ctx.Err() == nil && closedOutput(err):
		os.Exit(1) // the reader, such as head, has what it wanted
	case !parsed || errors.Is(err, riffle.ErrConfig):
		exitWithUsageError(root.Name(), cmd.CommandPath(), err)
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), stats.EscapeLines(err.Error()))
	os.Exit(1)
}

func exitWithUsageError(programName, commandName string, err error) {
	fmt.Fprintf(os.Stderr, "%s: %s\nRun '%s --help' for usage.\n", programName, stats.EscapeLines(err.Error()), commandName)
	os.Exit(2)
}

func closedOutput(err error) bool {
	failure, ok := errors.AsType[*os.PathError](err)
	return ok && failure.Path == os.Stdout.Name()
}

// noteRunning sets *running once cobra has accepted the command line.
func noteRunning(cmd *cobra.Command, running *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*running, commandPath = true, cmd.CommandPath()
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		noteRunning(sub, running)
	}
}

// Usagef returns an error that [Execute] reports as bad usage.
func Usagef(format string, args ...any) error { return task.ConfigErrorf(format, args...) }
