package riffle

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/riffle-mr/riffle/internal/stats"
)

// Report describes one run of a job, whether or not it succeeded. As JSON it is
// what --report writes. The types of its fields are documented in their package:
//
//	go doc github.com/riffle-mr/riffle/internal/stats.Stage
type Report struct {
	// Format is "riffle-report".
	Format string `json:"format"`
	// Version is 1. Within a version, fields are added but never removed or redefined.
	Version int `json:"version"`
	// Program is the name of the executable.
	Program string `json:"program"`
	// Job names the job, and Command is its command line without secrets. Package cli sets both.
	Job     string   `json:"job,omitempty"`
	Command []string `json:"command,omitempty"`
	// Started and Seconds are the start time and the duration of the run.
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// Error is the text of the error that Run returned, without secrets.
	Error string `json:"error,omitempty"`
	// Stack is set if user code panicked.
	Stack string `json:"stack,omitempty"`
	// Records counts the records read (In), rejected (Rejected) and written to the
	// main output (Out). Out is 0 after a failure.
	Records stats.Records `json:"records"`
	// Findings are likely problems, each with a Kind, Stage, Message and Details.
	Findings []stats.Finding `json:"findings,omitempty"`
	// Engine is "local", "yarn" or "spark".
	Engine string `json:"engine"`
	// Memory and Workers are the values used, after defaults and limits.
	Memory  int64 `json:"memory"`
	Workers int   `json:"workers"`
	// PeakMemory is the peak resident set size of the process (on a cluster, of the
	// largest) in bytes, or 0 if the system does not report it.
	PeakMemory int64 `json:"peakMemory"`
	// Settings is the [Config] as given, without secrets.
	Settings stats.Settings `json:"settings"`
	// Phases are consecutive, each with a Name, Stage and Seconds, and cover the run.
	Phases []stats.Phase `json:"phases"`
	// Stages has an entry for each execution of a stage, in order, with its Name, Round,
	// Counters, Partitions, HotKeys, Rejected records and the timeline of its Tasks.
	Stages []*stats.Stage `json:"stages"`
}

// Progress is the state of a running job, as [Config.Progress] receives it.
type Progress struct {
	// Stage counts from 1 to Stages.
	Stage, Stages int
	// Phase is "map" or "reduce".
	Phase string
	// Done and Total are bytes. Total is 0 if it is not known.
	Done, Total int64
	// Name is that of a pipeline's stage, and Round counts from 1 if a loop repeats it.
	Name  string
	Round int
}

func newReport(c *Config) *Report {
	return &Report{
		Format: stats.Format, Version: stats.Version, Program: filepath.Base(os.Args[0]), Started: time.Now(), Stages: []*stats.Stage{},
		Settings: stats.Settings{
			Inputs: c.Inputs, NamedInputs: c.NamedInputs, Output: c.Output, Overwrite: c.Overwrite, Compress: c.Compress,
			Partitions: c.Partitions, SplitSize: c.SplitSize, TempDir: c.TempDir,
			Files: c.Files, Archives: c.Archives, Check: c.Check, Defined: c.Settings,
		},
	}
}

// addResult completes the report from the engine's result and the run's error.
func (r *Report) addResult(result stats.Result, err error) {
	end := time.Now()
	r.Engine, r.Memory, r.Workers, r.Stages = result.Engine, result.Memory, result.Workers, append(r.Stages, result.Stages...)
	r.Seconds, r.PeakMemory = end.Sub(r.Started).Seconds(), stats.GetPeakMemory()
	if err != nil {
		r.Error = err.Error()
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		r.Stack = failure.Stack
	}
	for _, s := range r.Stages {
		r.PeakMemory = max(r.PeakMemory, s.PeakMemory)
		stats.Trim(s)
		records := s.Records()
		r.Records.In += records.In - s.UpstreamRecords
		r.Records.Rejected += records.Rejected
		if !s.Intermediate && err == nil {
			r.Records.Out += records.Out
		}
	}
	r.Phases = stats.GetPhases(r.Stages, r.Started, end, err == nil)
	stats.HideSecrets(&r.Settings, &r.Error, r.Stages) // before findings quote the rejections
	r.Findings = stats.GetAllFindings(r.Stages, err == nil)
}

// logOutcome logs the findings and the totals of a completed report.
func (r *Report) logOutcome(ctx context.Context, logger *slog.Logger) {
	for _, f := range r.Findings {
		logger.WarnContext(ctx, stats.LogFinding, "kind", f.Kind, "stage", f.Stage, "message", f.Message, "details", f.Details)
	}
	totals := []any{
		"seconds", r.Seconds, "in", r.Records.In, "rejected", r.Records.Rejected, "out", r.Records.Out,
		"peakMemory", r.PeakMemory, "spilledBytes", r.Counter(stats.RiffleGroup, stats.SpilledBytes),
	}
	if r.Error != "" {
		logger.ErrorContext(ctx, stats.LogFailed, append(totals, "error", r.Error)...)
		return
	}
	logger.InfoContext(ctx, stats.LogDone, totals...)
}
