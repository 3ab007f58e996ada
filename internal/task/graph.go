// Package task holds the stage graph, and the one map task (splits to sorted runs)
// and one reduce task (runs to part files) that every engine runs. What a stage
// computes is its Program. An engine decides only where and when tasks run.
package task

import (
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/sideinput"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/storage"
)

// Stage is one pass of map, shuffle and reduce. The same program builds the same
// stages in every process, so a task on another machine needs only a stage's
// Index, its Bounds and its splits.
type Stage struct {
	// Name tells users what the stage computes. It may be empty.
	Name    string
	Sources []Source
	// Broadcasts are stages whose whole results any task can read; see Task.ReadBroadcast.
	Broadcasts []*Stage
	Program    Program
	// Loop, if set, replaces all other fields.
	Loop *Loop

	// Partitions is 0 if the stage only maps.
	Partitions  int
	Partitioner string
	// CatchAll is the partition that takes only what a lookup table lacks.
	CatchAll *int
	// TotalOrder asks for Bounds to be set, from Pass.Sample, before mapping.
	TotalOrder bool
	Bounds     [][]byte
	Keys       KeyLayout
	// Combines says that a key's values may be merged, and so have no order.
	Combines bool
	// LargeSplits says that each map task has a cost of its own, so there should be few.
	LargeSplits bool
	// WholePartitions forbids dividing a partition among workers.
	WholePartitions bool
	// DividesGroups says that the value order ends with the position of the map work, so that
	// the reducer sees a key once for each, and several workers can share a hot key.
	DividesGroups bool

	// Verify, if set, checks what the program assumed of its whole input, from the counters of
	// stats.CheckGroup. It is called once all map tasks have ended, if that is known, and again
	// after the stage.
	Verify func(stats.Counters) error
	// EarlierWorkTimeoutError, if set, replaces a failure if the work before it does not finish
	// within earlierWorkTimeout. It is for a stage in which that work could refute the failure.
	EarlierWorkTimeoutError error
	// RunsOnClient keeps a small stage that only maps off a cluster, so that its input can be
	// local to the client.
	RunsOnClient bool
	// RunsCommands says that the program starts commands, which may exist only on a cluster's nodes.
	RunsCommands bool

	// Output is the main series. Unless the stage is final, its format is
	// intermediate.Format.
	Output *output.Series
	// Sink, if set, makes the stage a root of the graph that is not final.
	Sink *Sink
	// Subdirectory is where in the job's output a final stage writes, or "".
	Subdirectory string
	OmitEmpty    bool
	PartPrefix   string

	// Index is the stage's position in its Graph, and Final says that Output is part of the
	// job's output. NewGraph sets both.
	Index int
	Final bool
	// Number counts the job's executions of stages from 0, and Label is Number+1 for messages,
	// or 0 if the graph has no other stage. The engine sets both for each execution.
	Number, Label int
	// Round counts from 1 if a loop repeats the stage. The engine sets it too.
	Round int
}

// A Sink is an output outside the file system. Its stage's tasks prepare batches under
// GetSinkRunID, and each record of the stage's result is the ID of one. The client calls the rest.
type Sink struct {
	Name         string
	Begin, Abort func(ctx context.Context, runID string) error
	Commit       func(ctx context.Context, runID string, batchIDs []string) error
}

// Source is one input of a stage. If it has no paths and no reader, its records come
// from Upstream or from Produce, in the intermediate format.
type Source struct {
	input.Source
	Upstream *Stage
	Produce  func(ctx context.Context, w io.Writer) error
	// Unnamed says that the input is no file that the user knows of, so that errors
	// name only the number of a record.
	Unnamed bool
	// Name identifies an input of a pipeline, in all the sources that read it.
	Name string
	// Repeated says that another source reads and counts the same input.
	Repeated bool
	// LosesFile says that the records came from the user's files, but no longer say from which.
	LosesFile bool
	// Conditions must all hold, or the source is left out.
	Conditions []Condition
	// Broadcasts adds to Stage.Broadcasts, for the mappers of this source.
	Broadcasts []*Stage
}

// Graph is a job's stages, each after those that it reads, except within a loop.
type Graph []*Stage

// NewGraph returns the final stages and all that they read. A stage with several
// consumers appears once, and so runs once.
func NewGraph(finals ...*Stage) (graph Graph) {
	visited := map[*Stage]bool{}
	var visit func(*Stage)
	visit = func(stage *Stage) {
		if visited[stage] {
			return
		}
		visited[stage] = true
		for _, dependency := range stage.GetDependencies() {
			visit(dependency)
		}
		stage.Index, graph = len(graph), append(graph, stage)
	}
	for _, stage := range finals {
		stage.Final = stage.Sink == nil
		visit(stage)
	}
	return graph
}

// GetDependencies returns the stages whose results s may need, each once.
func (s *Stage) GetDependencies() (stages []*Stage) {
	add := func(dependencies ...*Stage) {
		for _, stage := range dependencies {
			if stage != nil && !slices.Contains(stages, stage) {
				stages = append(stages, stage)
			}
		}
	}
	if s.Loop != nil {
		add(s.Loop.Initial, s.Loop.Next, s.Loop.Test)
	}
	for _, source := range s.Sources {
		for _, condition := range source.Conditions {
			add(condition.Choice.Measured)
		}
		add(source.Upstream)
		add(source.Broadcasts...)
	}
	add(s.Broadcasts...)
	return stages
}

// GetSinkRunID returns the run ID for s.Sink. Two sinks of a job may share a destination, so each
// has its own.
func (s *Stage) GetSinkRunID(env *Env) string { return env.RunID + "-" + strconv.Itoa(s.Index) }

// VerifyCounters calls Verify, if it is set.
func (s *Stage) VerifyCounters(counters stats.Counters) error {
	if s.Verify == nil {
		return nil
	}
	return s.Verify(counters)
}

// Env is what all tasks of a job in one process share.
type Env struct {
	FS      storage.FS
	Budget  memory.Budget
	TempDir string
	// Compression applies to the job's output.
	Compression string
	Settings    map[string]string
	Side        *sideinput.Files
	// Check makes programs verify the job's logic on what they emit.
	Check bool
	// RunID identifies the run to its sinks.
	RunID string
	// Broadcasts holds the files of the results that the running stage broadcasts.
	Broadcasts map[*Stage]input.Source
}

// CreateTemp creates a spill file.
func (e *Env) CreateTemp() (storage.TempFile, error) {
	if fs, ok := e.FS.(storage.TempFS); ok {
		return fs.Temp(e.TempDir)
	}
	return storage.Local{}.Temp(e.TempDir)
}
