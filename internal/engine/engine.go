// Package engine says what it is to run a job. Its subpackages decide where and
// when the tasks run.
package engine

import (
	"context"
	"io"
	"log/slog"

	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
)

// Engine runs jobs.
type Engine interface {
	// Run runs all stages and commits the output. It adds to result as it
	// goes, so that a failed run is described too.
	Run(ctx context.Context, job *Job, result *stats.Result) error
}

// Job is a checked job with its settings.
type Job struct {
	Stages task.Graph
	// Env has no Side or Broadcasts yet, which the engine sets.
	Env             task.Env
	Files, Archives []string
	// CheckpointDirectory is "" for no checkpoints. CheckpointKey identifies the job.
	CheckpointDirectory, CheckpointKey string
	// Output is a directory, "-" for Stdout, or "" if no stage is final.
	Output string
	// SingleFile makes Output one file. Only one stage is then final, and it has at most one partition.
	SingleFile bool
	Overwrite  bool
	SplitSize  int64
	Stdin      io.Reader
	Stdout     io.Writer
	// Progress may be nil.
	Progress func(stats.Progress)
	Logger   *slog.Logger
}

// ReportProgress calls j.Progress, which must be set, with p and the identity of the running stage.
func (j *Job) ReportProgress(stage *task.Stage, p stats.Progress) {
	p.Stage, p.Stages, p.Name, p.Round = stage.Number+1, max(len(j.Stages), stage.Number+1), stage.Name, stage.Round
	j.Progress(p)
}
