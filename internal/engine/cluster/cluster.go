// Package cluster runs a job as tasks on other machines. A [Backend], such as YARN
// or Spark, schedules and retries them, and moves blocks from maps to reduces.
//
// The client and the tasks meet in the output's work directory:
//
//	stage-N/
//	    plan          what each task is to do
//	    results/      a file from each attempt that finished a stage's last phase
//	    failures/     a file from each attempt that failed
//	    fragments/    the shares of files that several tasks write, with their results
//	    output/       what the stage hands to a later one
//
// A map's result travels with its blocks to one reduce, which adds it to its own,
// and the client takes one result for each task. So every task counts exactly
// once, however many times it ran.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/riffle-mr/riffle/internal/engine"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/intermediate"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/storage"
)

// A Backend runs tasks on a cluster. For each, it puts a [JobBundle]'s files in a
// working directory and runs, with /bin/sh,
//
//	Launcher STAGE PHASE NUMBER MIB CORES
//
// where the last two are what the task may use. It takes frames from each map's
// standard output, and writes them to the standard input of the reduce that they
// name, one map's after another's.
type Backend interface {
	Name() string
	// Run runs a stage. If ctx ends, it stops the tasks before it or Close returns.
	// A task's exit status goes in the error as "failed with code N".
	Run(ctx context.Context, bundle *JobBundle, stageSpec StageSpec) error
	// Close follows the last stage.
	Close()
}

// StageSpec describes the tasks of one stage.
type StageSpec struct {
	Stage, Maps, Reduces int
	// MapSplits has the input of each map.
	MapSplits [][]input.Split
	// Submitted is told the application's id, and where it can be watched.
	Submitted func(id, url string)
	// Progress is told what share of the "map" or "reduce" phase is done.
	Progress func(phase string, share float64)
	// Warn is told what the user must know although the job's error will not say it.
	Warn func(message string)
}

// Engine runs jobs through a backend.
type Engine struct {
	Backend Backend
	// Program is the Linux executable that tasks run, if not this one.
	Program string
	// Args are the program's arguments, with its name first.
	Args []string
	// Shipped holds values for [Task.Shipped].
	Shipped map[string]any
	// Memory and Workers are those of one task. If 0, its container decides.
	Memory  int64
	Workers int
}

const (
	// taskInput is enough work to outweigh the start of a container.
	taskInput = 512 << 20
	// Every map sends something to every reduce, so beyond these counts a task
	// takes several splits or partitions.
	maxMaps, maxReduces = 10_000, 4096
	// minContainerMemory is the budget that plans assume if containers decide their own.
	minContainerMemory = 512 << 20
)

type run struct {
	*engine.Job
	Engine
	result    *stats.Result
	bundle    *JobBundle
	committer *output.Committer
	listing   engine.Listing
	// maxClientBytes limits the input of a stage that runs in the client.
	maxClientBytes int64
	warnedStages   []*task.Stage
	// attempts hold the output files of the running stage.
	attempts []string
}

// Run implements engine.Engine.
func (e Engine) Run(ctx context.Context, job *engine.Job, result *stats.Result) (err error) {
	result.Engine = e.Backend.Name()
	r := &run{Job: job, Engine: e, result: result}
	if err := r.checkReach(); err != nil {
		return err
	}
	if r.maxClientBytes, err = r.getMaxClientBytes(); err != nil {
		return err
	}
	if r.listing, err = job.ListInputs(ctx, func(_ *task.Stage, sources []input.Source) (*input.Plan, error) {
		return r.plan(ctx, sources)
	}); err != nil {
		return err
	}
	inputs := r.listing.Files
	if r.committer, err = job.BeginOutput(ctx, inputs); err != nil {
		return err
	}
	defer r.committer.Abort()
	scratch, err := output.NewScratch(ctx, job.Env.FS, job.Env.TempDir)
	if err != nil {
		return err
	}
	defer scratch.Close()
	if err := r.pack(ctx, scratch.Path, append(inputs, r.committer.Attempts())); err != nil {
		return scratch.Explain(err)
	}
	scheduler := engine.Scheduler{
		Job: job, Execute: r.execute, NewResultStore: r.newResultStore, StopTasks: r.Backend.Close, TaskExecutable: r.Program,
		Listing: r.listing, TaskBudget: memory.NewBudget(cmp.Or(r.Memory, minContainerMemory), r.Workers), Committer: r.committer, Outcome: result,
	}
	return scheduler.Run(ctx)
}

// checkReach refuses what only this process could read or write.
func (r *run) checkReach() error {
	if r.Output == "" {
		return task.ConfigErrorf("a cluster needs an output directory for its work files, even if the job writes only to sinks")
	}
	if r.Output == "-" {
		return errors.New("a cluster cannot write to standard output; name a directory on HDFS, S3 or a shared disk")
	}
	paths := []string{r.Output}
	for _, stage := range r.Stages {
		for _, s := range stage.Sources {
			if s.Produce != nil || s.Reader != nil {
				return errors.New("a cluster cannot read input that the program itself provides; save it on HDFS, S3 or a shared disk")
			}
			paths = append(paths, s.Paths...)
		}
	}
	return checkKerberos(paths)
}

func (r *run) plan(ctx context.Context, sources []input.Source) (*input.Plan, error) {
	plan, err := r.Plan(ctx, sources, cmp.Or(r.SplitSize, taskInput/int64(max(r.Workers, 1))))
	if err == nil && engine.HasPipe(plan) {
		return nil, errors.New("a cluster cannot read standard input or a pipe; save it on HDFS, S3 or a shared disk")
	}
	return plan, err
}

// newResultStore implements Scheduler.NewResultStore. Tasks never read the checkpoint directory.
func (r *run) newResultStore(ctx context.Context, number int) engine.ResultStore {
	dir := getStageDirectory(r.committer.Attempts(), number)
	directory := &intermediateDirectory{fs: r.Env.FS, dir: storage.Join(dir, "output")}
	return engine.ResultStore{
		Directory: directory,
		GetFiles:  func() input.Source { return input.Source{Paths: directory.paths, Layout: intermediate.Layout()} },
		Free:      func() error { return r.Env.FS.Remove(ctx, dir) },
	}
}

// execute implements Scheduler.Execute.
func (r *run) execute(ctx context.Context, execution *engine.Execution) (result engine.Result, err error) {
	stage := execution.Stage
	plan := r.listing.Plans[stage]
	if r.Env.Broadcasts = execution.Broadcasts; plan == nil {
		if plan, err = r.plan(ctx, engine.GetInputSources(execution.Sources)); err != nil {
			return result, err
		}
	}
	dir, run := getStageDirectory(r.committer.Attempts(), stage.Number), r.runOnCluster
	if r.attempts = nil; stage.RunsOnClient || r.isSmallStage(ctx, execution, plan) {
		run = r.runOnClient
	}
	if result.Stats, result.Files.Paths, err = run(ctx, execution, plan, dir); err != nil {
		return result, err
	}
	if result.Files.Layout = intermediate.Layout(); !stage.Final {
		result.Free = func() error { return r.Env.FS.Remove(ctx, dir) }
	}
	if err := stage.VerifyCounters(result.Stats.Counters); err != nil || execution.DiscardsOutputs {
		return result, err
	}
	return result, r.committer.Promote(ctx, r.attempts...)
}

func getStageDirectory(attemptsDirectory string, stage int) string {
	return storage.Join(attemptsDirectory, "stage-"+strconv.Itoa(stage))
}

// runOnCluster runs a stage's tasks, and returns the paths of what they wrote for later stages.
func (r *run) runOnCluster(ctx context.Context, execution *engine.Execution, plan *input.Plan, dir string) (*stats.Stage, []string, error) {
	stage := execution.Stage
	if err := r.SetBounds(ctx, stage, plan); err != nil {
		return nil, nil, err
	}
	tasks := slices.Collect(slices.Chunk(plan.Splits, max(r.Workers, ceilDiv(len(plan.Splits), maxMaps), 1)))
	if tasks == nil { // a reduce starts only after a map
		tasks = [][]input.Split{nil}
	}
	planned := r.planDivision(ctx, stage, plan, len(tasks))
	total, err := r.runTasks(ctx, stage, plan, dir, tasks, planned)
	if err == nil && planned.WritesFragments {
		if name := findUnjoinableSeries(total.Fragments); name == "" {
			err = r.joinFragments(ctx, stage, dir, total)
		} else { // only the tasks know which named outputs a stage writes
			r.warnOfSingleTask(ctx, stage, plan.Bytes, fmt.Sprintf("files of the named output %q cannot be joined, so it runs again", name))
			if err = r.Env.FS.Remove(ctx, dir); err == nil {
				total, err = r.runTasks(ctx, stage, plan, dir, tasks, division{})
			}
		}
	}
	if total == nil {
		return nil, nil, err
	}
	r.attempts = total.Attempts
	return total.summary(ctx, stage, plan), total.Files, err
}

// runTasks submits a stage once. If its tasks fail, it returns the results of the others too.
func (r *run) runTasks(ctx context.Context, stage *task.Stage, plan *input.Plan, dir string, tasks [][]input.Split, division division) (*result, error) {
	if r.WritesSingleFile(stage) && stage.Partitions == 0 && !division.WritesFragments { // a file has one writer
		tasks = [][]input.Split{plan.Splits}
	}
	broadcasts := map[int][]string{}
	for broadcast, files := range r.Env.Broadcasts {
		broadcasts[broadcast.Index] = files.Paths
	}
	head := header{
		Shape: shape(r.Job), RunID: r.Env.RunID, StageIndex: stage.Index, Label: stage.Label, Bounds: stage.Bounds, Broadcasts: broadcasts,
		Maps: len(tasks), Reduces: min(stage.Partitions, maxReduces) + len(division.RangeBounds), Division: division,
	}
	if err := writePlan(ctx, r.Env.FS, dir, head, tasks); err != nil {
		return nil, err
	}
	r.Logger.InfoContext(ctx, "submitting", "stage", stage.Number+1, "maps", head.Maps, "reduces", head.Reduces, "bytes", plan.Bytes)
	backendErr := r.Backend.Run(ctx, r.bundle, StageSpec{
		Stage: stage.Number, Maps: head.Maps, Reduces: head.Reduces, MapSplits: tasks,
		Submitted: func(id, url string) {
			r.Logger.Log(ctx, stats.LevelNotice, "Submitted", "application", id, "tracking", url)
		},
		Warn: func(message string) { r.Logger.WarnContext(ctx, message) },
		Progress: func(phase string, share float64) {
			if r.Progress != nil {
				done := int64(share * float64(plan.Bytes))
				r.ReportProgress(stage, stats.Progress{Phase: phase, Done: done, Total: plan.Bytes})
			}
		},
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	// The results decide: a backend's client may lose touch with a job that succeeds.
	total, err := readResults(ctx, r.Env.FS, head.getResultsDirectory(dir), cmp.Or(head.Reduces, head.Maps))
	if total.Workers > 0 {
		r.result.Memory, r.result.Workers = total.Memory, total.Workers
	}
	if err != nil && backendErr != nil {
		return total, r.explain(ctx, dir, backendErr)
	} else if err != nil {
		return total, fmt.Errorf("%s reports success, but %w", r.Backend.Name(), err)
	}
	return total, nil
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
