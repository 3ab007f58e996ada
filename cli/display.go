package cli

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/pflag"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/report"
)

// display is what a run shows of itself.
type display struct {
	quiet, verbose bool
	reports        []string
	profile        string
}

func (d *display) addFlags(flags *pflag.FlagSet) {
	flags.BoolVarP(&d.quiet, "quiet", "q", false, "print nothing but errors")
	flags.BoolVarP(&d.verbose, "verbose", "v", false, "print every partition, and all counters in Hadoop's layout")
	flags.StringArrayVar(&d.reports, "report", nil, "write a report to a `file` ending in .html or .json, also on failure; repeatable")
	flags.StringVar(&d.profile, "cpuprofile", "", "write a CPU profile to a `file`, for go tool pprof")
}

// start prepares to show a run. Call finish once the run has ended.
func (d *display) start(config *riffle.Config) (finish func(*riffle.Report) error, err error) {
	if d.quiet && d.verbose {
		return nil, Usagef("give --quiet or --verbose, not both")
	}
	saveReports, err := prepareReports(d.reports, config)
	if err != nil {
		return nil, err
	}
	saveProfile, err := startProfile(d.profile, config)
	if err != nil {
		return nil, err
	}
	summarize := func(*riffle.Report) {}
	if !d.quiet {
		screen := report.NewScreen(os.Stderr, d.verbose)
		attach(screen, config)
		summarize = screen.Summary
	}
	return func(r *riffle.Report) error {
		err := saveProfile()
		summarize(r)
		return errors.Join(err, saveReports(r))
	}, nil
}

// attach makes a run feed the screen, besides whatever it already feeds.
func attach(screen *report.Screen, config *riffle.Config) {
	own := config.Progress
	config.Progress = func(p riffle.Progress) {
		if screen.Progress(p); own != nil {
			own(p)
		}
	}
	handler := screen.Handler()
	if config.Logger != nil {
		handler = slog.NewMultiHandler(handler, config.Logger.Handler())
	}
	config.Logger = slog.New(handler)
	if config.Output == "-" && !isFile(os.Stdout) { // a pipe, too, may lead to the terminal
		config.Stdout = screen.YieldTo(cmp.Or[io.Writer](config.Stdout, os.Stdout))
	}
}

func isFile(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}
