package streaming

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/storage"
)

type configError struct{ error }

func (configError) Is(target error) bool { return target == riffle.ErrConfig }

// An emitFunc receives the data of a pair, which is valid only until it returns.
type emitFunc = func(key, value string)

// A run is the task.Program of a job, and the state that the tasks of one process share.
type run struct {
	*Job
	*plan
	logger *slog.Logger
	jobEnv []string
	// checksCombiner moves the combiner from the map tasks to checkCombiner.
	checksCombiner bool

	logged atomic.Int64
	warned sync.Map // of commands that left input unread

	mu       sync.Mutex
	scratch  *output.Scratch
	checked  bool
	checkErr error
}

// Run implements riffle.Runner for a job that has been resolved.
func (j *Job) Run(ctx context.Context, config riffle.Config) (*riffle.Report, error) {
	p := j.properties()
	r := &run{Job: j, plan: j.plan(p), logger: cmp.Or(config.Logger, slog.New(slog.DiscardHandler))}
	defer func() {
		if r.scratch != nil {
			_ = r.scratch.Close() // a later run sweeps up what this one cannot
		}
	}()
	r.showNotes(ctx, config.Engine == nil)
	if r.reduceCount > 0 {
		r.reduceCount = cmp.Or(config.Partitions, r.reduceCount)
	}
	r.jobEnv, r.checksCombiner = r.buildJobVariables(), config.Check && r.combiner != nil
	config.Inputs, config.Output, config.SplitSize = j.Inputs, j.Output, j.SplitSize
	config.Files, config.Archives = slices.Concat(config.Files, j.Files), slices.Concat(config.Archives, j.Archives)
	config.Compress = cmp.Or(config.Compress, r.output.compression)
	settings := p.getUnread() // such as the queue, for a cluster
	maps.Copy(settings, config.Settings)
	config.Settings = settings
	return riffle.Graph(r.buildGraph).Run(ctx, config)
}

func (r *run) showNotes(ctx context.Context, local bool) {
	for _, note := range r.Notes {
		r.logger.WarnContext(ctx, note)
	}
	if local && len(r.Tuning) > 0 {
		r.logger.Log(ctx, stats.LevelNotice, "these properties have no local effect: "+strings.Join(r.Tuning, ", "))
	}
}

// buildGraph is the job's riffle.Graph.
func (r *run) buildGraph(config *riffle.Config) (task.Graph, error) {
	if config.Partitions > 0 && r.reduceCount == 0 {
		return nil, configError{fmt.Errorf("the job fixes its number of partitions at 0, so it cannot have %d", config.Partitions)}
	}
	fileFormat, _, err := r.output.newEncoder(r.getOutputClasses())
	if err != nil {
		return nil, fmt.Errorf("the job's output: %w", err)
	}
	stage := &task.Stage{
		Sources: []task.Source{{Source: input.Source{Paths: config.Inputs, Layout: r.input.layout}}},
		Program: r, Partitions: r.reduceCount, LargeSplits: true, RunsCommands: true,
		Output: &output.Series{Format: fileFormat}, OmitEmpty: r.LazyOutput || r.output.discard, PartPrefix: "part-",
	}
	if r.reduceCount > 0 {
		stage.Keys = task.KeyLayout{Layered: r.isLayered(), SortsValues: r.aggregate}
		stage.WholePartitions = r.reducer != nil || r.checksCombiner
		if stage.Partitioner = "hash"; r.partitioner != nil || r.hash != nil && r.reduceCount > 1 {
			stage.Partitioner = "function"
		}
	}
	return task.NewGraph(stage), nil
}

// FormatKey implements task.Program.
func (r *run) FormatKey(encoded []byte) string {
	return r.formatKeyText(r.decodeKey(bytes.Clone(encoded)))
}

func (r *run) formatKeyText(key string) string { return stats.Clip(datum{r.shuffled.key, key}.text()) }

func (r *run) listCommands() []*command {
	return slices.DeleteFunc([]*command{r.mapper, r.combiner, r.partitioner, r.reducer}, func(c *command) bool { return c == nil })
}

// getScratchPath returns the directory that holds the workspaces.
func (r *run) getScratchPath(t *task.Task) (_ string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.scratch == nil {
		if r.scratch, err = output.NewScratch(t, storage.Local{}, t.Env.TempDir); err != nil {
			return "", err
		}
	}
	return r.scratch.Path, nil
}

// checkCommandsOnce says why one of the job's commands could not start.
func (r *run) checkCommandsOnce(w *workspace) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, command := range r.listCommands() {
		if !r.checked && r.checkErr == nil {
			if _, err := command.resolveArguments(w.getPath(workDirectory), w.env); err != nil {
				r.checkErr = w.newStartError(command, err)
			}
		}
	}
	r.checked = true
	return r.checkErr
}
