package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/riffle-mr/riffle/internal/engine/checkpoint"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
)

// An Execution is one run of a stage, whose dependencies have finished.
type Execution struct {
	Stage *task.Stage
	// Sources parallels Stage.Sources. Each Upstream has its files, and a source
	// whose conditions do not hold is zero.
	Sources    []task.Source
	Broadcasts map[*task.Stage]input.Source
	// ReleaseSources may be called after the map phase, to free results early.
	ReleaseSources func() error
	// DiscardsOutputs says that the job's output already has the stage's named outputs.
	DiscardsOutputs bool
}

// A Result is the outcome of an Execution.
type Result struct {
	// Stats is set after a failure too, if the stage had started.
	Stats *stats.Stage
	// Files is what the stage wrote for later ones, in order.
	Files input.Source
	// Free deletes Files. It may be nil.
	Free func() error

	number  int
	binding *binding
	// isLoaded says that Files can be read. A result with a checkpoint can be loaded on demand.
	isLoaded bool
	// pinCount keeps a result from being freed while other inputs of its consumer are loaded.
	pinCount int
	// key is "" and entry is nil if the result has no checkpoint.
	key   string
	entry *checkpoint.Entry
	// loop is the outermost loop that reruns the stage, or nil.
	loop *loopState
}

// A binding is a stage with the results that one execution of it reads.
type binding struct {
	stage *task.Stage
	// round is that of the innermost loop that reruns the stage, or 0.
	round int
	// sources, isIncluded and upstreams parallel Stage.Sources.
	sources    []task.Source
	isIncluded []bool
	upstreams  []*Result
	broadcasts map[*task.Stage]*Result
	// dependencies has each result of upstreams and broadcasts once.
	dependencies []*Result
}

// A ResultStore receives the files of a result that comes from a checkpoint.
type ResultStore struct {
	Directory output.Directory
	GetFiles  func() input.Source
	Free      func() error
}

// A Scheduler runs the final stages of a job and, on demand, those that they need. It frees
// each result once no unfinished stage can read it.
type Scheduler struct {
	Job *Job
	// Execute runs a stage on the engine.
	Execute func(ctx context.Context, execution *Execution) (Result, error)
	// NewResultStore returns an empty store for the execution with the given Stage.Number.
	NewResultStore func(ctx context.Context, number int) ResultStore
	// StopTasks, if set, is called after the last stage, before any commit or abort.
	StopTasks func()
	// TaskExecutable is the program that tasks run, or "" for this one.
	TaskExecutable string
	Listing        Listing
	// TaskBudget is Measurements.Budget.
	TaskBudget memory.Budget
	// Committer is nil if the job has no output directory.
	Committer *output.Committer
	// Outcome receives the statistics of each execution.
	Outcome *stats.Result

	checkpoints *checkpoint.Store
	jobKey      string
	// obsoleteResults have checkpoints, and were freed while their loop was running.
	obsoleteResults []*Result
	// openSinks are the stages whose sinks have begun and are not committed.
	openSinks []*task.Stage

	results   map[*task.Stage]*Result
	unfreed   []*Result
	decisions map[*task.Choice]bool
	// loops are those that are running, outermost first.
	loops []*loopState
	// reducing is the running stage, once it has read its sources.
	reducing *task.Stage
}

// Run runs the job's stages, one at a time, and commits its outputs.
func (s *Scheduler) Run(ctx context.Context) error {
	s.results, s.decisions = map[*task.Stage]*Result{}, map[*task.Choice]bool{}
	defer func() {
		s.abortSinks(ctx)
		clear(s.results)
		_ = s.freeUnreferenced() // what remains is in directories that the engine deletes
		if s.checkpoints != nil {
			_ = s.checkpoints.Close() // the lock also ends with the process
		}
	}()
	err := s.runRoots(ctx)
	if s.StopTasks != nil {
		s.StopTasks()
	}
	if err == nil {
		err = s.commitOutputs(ctx)
	}
	if err == nil && s.checkpoints != nil {
		if err := s.checkpoints.RemoveUnused(ctx); err != nil {
			s.Job.Logger.WarnContext(ctx, fmt.Sprint("deleting stale checkpoints: ", err))
		}
	}
	return err
}

func (s *Scheduler) runRoots(ctx context.Context) error {
	if s.Job.CheckpointDirectory != "" {
		if err := s.openCheckpoints(ctx); err != nil {
			return err
		}
	}
	if err := s.beginSinks(ctx); err != nil {
		return err
	}
	for _, stage := range s.getRoots() {
		if _, err := s.demand(ctx, stage); err != nil {
			return err
		}
	}
	return nil
}

// getRoots returns the stages that write the job's outputs.
func (s *Scheduler) getRoots() []*task.Stage {
	return slices.DeleteFunc(slices.Clone(s.Job.Stages), func(stage *task.Stage) bool { return !stage.Final && stage.Sink == nil })
}

// demand returns the result of a stage, which it runs if there is none.
func (s *Scheduler) demand(ctx context.Context, stage *task.Stage) (_ *Result, err error) {
	if s.results[stage] != nil {
		return s.results[stage], nil
	}
	if stage.Loop != nil {
		err = s.runLoop(ctx, stage)
	} else {
		err = s.runStage(ctx, stage)
	}
	result := s.results[stage]
	if err == nil {
		err = s.freeUnneeded()
	}
	return result, err
}

func (s *Scheduler) runStage(ctx context.Context, stage *task.Stage) error {
	b, err := s.bindStage(ctx, stage)
	if err != nil {
		return err
	}
	result := &Result{number: len(s.Outcome.Stages), binding: b, key: s.computeKey(b)}
	if i := slices.IndexFunc(s.loops, func(l *loopState) bool { return l.body[stage] }); i >= 0 {
		result.loop = s.loops[i]
	}
	if result.key != "" {
		err = s.resumeOrExecute(ctx, result)
	} else {
		err = s.execute(ctx, result, false)
		result.binding = nil // only a recomputation needs it, and it retains all earlier rounds
	}
	if s.trackResult(result); result.Stats != nil {
		s.recordStats(result.Stats, b)
	}
	if err == nil {
		s.results[stage] = result
	}
	return err
}

// recordStats completes the statistics of an execution, and adds them to the outcome.
func (s *Scheduler) recordStats(summary *stats.Stage, b *binding) {
	summary.Reads = nil
	for _, dependency := range b.dependencies {
		summary.Reads = append(summary.Reads, dependency.number+1)
	}
	summary.Name, summary.Node, summary.Round, summary.DividesGroups = b.stage.Name, b.stage.Index+1, b.round, b.stage.DividesGroups
	if counters := summary.Counters[stats.TaskGroup]; b.stage.Sink != nil && counters != nil {
		// The stage's own output is the IDs of batches, but users count what the sink received.
		summary.Intermediate, counters[stats.MapOutputRecords] = false, counters[stats.MapInputRecords]
		delete(summary.Counters, stats.OutputGroup)
	}
	s.Outcome.Stages = append(s.Outcome.Stages, summary)
}

// trackResult has freeUnreferenced consider a result.
func (s *Scheduler) trackResult(result *Result) {
	if !slices.Contains(s.unfreed, result) {
		s.unfreed = append(s.unfreed, result)
	}
}

// bindStage runs or resumes what a stage needs.
func (s *Scheduler) bindStage(ctx context.Context, stage *task.Stage) (b *binding, err error) {
	count := len(stage.Sources)
	b = &binding{
		stage: stage, sources: make([]task.Source, count), isIncluded: make([]bool, count),
		upstreams: make([]*Result, count), broadcasts: map[*task.Stage]*Result{},
	}
	if rounds := s.getRounds(stage); rounds != nil {
		b.round = rounds[len(rounds)-1]
	}
	addDependency := func(dependency *task.Stage) (*Result, error) {
		result, err := s.demand(ctx, dependency)
		if !slices.Contains(b.dependencies, result) {
			b.dependencies = append(b.dependencies, result)
		}
		return result, err
	}
	var broadcasts []*task.Stage
	for i, source := range stage.Sources {
		if b.isIncluded[i], err = s.evaluate(ctx, source.Conditions); err != nil {
			return nil, err
		} else if !b.isIncluded[i] {
			continue
		}
		if source.Upstream != nil {
			if b.upstreams[i], err = addDependency(source.Upstream); err != nil {
				return nil, err
			}
		}
		b.sources[i], broadcasts = source, append(broadcasts, source.Broadcasts...)
	}
	for _, broadcast := range append(broadcasts, stage.Broadcasts...) {
		if b.broadcasts[broadcast], err = addDependency(broadcast); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// execute runs the stage of a result on the engine. isRecomputation says that the stage has been
// resumed or executed before in this run.
func (s *Scheduler) execute(ctx context.Context, result *Result, isRecomputation bool) error {
	b, stage := result.binding, result.binding.stage
	if err := s.loadDependencies(ctx, b); err != nil {
		return err
	}
	e := &Execution{Stage: stage, Sources: slices.Clone(b.sources), Broadcasts: map[*task.Stage]input.Source{}, DiscardsOutputs: isRecomputation}
	e.ReleaseSources = func() error {
		if isRecomputation { // s.results describes a later point of the run
			return nil
		}
		s.reducing = stage
		return s.freeUnneeded()
	}
	for i, upstream := range b.upstreams {
		if upstream != nil {
			e.Sources[i].Files, e.Sources[i].Paths = upstream.Files.Files, upstream.Files.Paths
		}
	}
	for broadcast, upstream := range b.broadcasts {
		e.Broadcasts[broadcast] = upstream.Files
	}
	if stage.Number, stage.Round = result.number, b.round; len(s.Job.Stages) > 1 {
		stage.Label = stage.Number + 1
	}
	executed, err := s.Execute(ctx, e)
	result.Stats, result.Files, result.Free, result.isLoaded, s.reducing = executed.Stats, executed.Files, executed.Free, true, nil
	return err
}

func (s *Scheduler) loadDependencies(ctx context.Context, b *binding) error {
	for _, dependency := range b.dependencies {
		dependency.pinCount++
		defer func() { dependency.pinCount-- }()
		if err := s.loadResult(ctx, dependency); err != nil {
			return err
		}
	}
	return nil
}

// readRecords returns the records of a small result.
func (s *Scheduler) readRecords(ctx context.Context, result *Result) (records []string, err error) {
	if err := s.loadResult(ctx, result); err != nil {
		return nil, err
	}
	err = s.Job.Env.ReadResult(ctx, result.Files, func(record string) error {
		records = append(records, record)
		return nil
	})
	return records, err
}

// evaluate reports whether all conditions hold. It makes no choice after one that does not.
func (s *Scheduler) evaluate(ctx context.Context, conditions []task.Condition) (bool, error) {
	for _, condition := range conditions {
		choice := condition.Choice
		if _, isDecided := s.decisions[choice]; !isDecided {
			measurements := task.Measurements{InputSizes: s.Listing.Sizes, Budget: s.TaskBudget}
			if choice.Measured != nil {
				result, err := s.demand(ctx, choice.Measured)
				if err != nil {
					return false, err
				}
				measurements.ResultSize, measurements.RecordCount = result.Stats.Counters[stats.OutputGroup][stats.BytesWritten], result.Stats.Records().Out
			}
			s.decisions[choice] = choice.Test(measurements)
		}
		if s.decisions[choice] != condition.Expected {
			return false, nil
		}
	}
	return true, nil
}

// freeUnneeded frees the results that no unfinished stage can read.
func (s *Scheduler) freeUnneeded() error {
	needed := map[*task.Stage]bool{}
	var markNeeded func(stage *task.Stage)
	markNeeded = func(stage *task.Stage) {
		if needed[stage] {
			return
		}
		if needed[stage] = true; s.results[stage] == nil {
			for _, dependency := range s.getPossibleDependencies(stage) {
				markNeeded(dependency)
			}
		}
	}
	for _, stage := range s.getRoots() {
		markNeeded(stage)
	}
	for _, loop := range s.loops {
		for _, stage := range loop.retained {
			markNeeded(stage)
		}
	}
	maps.DeleteFunc(s.results, func(stage *task.Stage, _ *Result) bool { return !needed[stage] })
	return s.freeUnreferenced()
}

// getPossibleDependencies leaves out what a decision has excluded, and what has been read.
func (s *Scheduler) getPossibleDependencies(stage *task.Stage) []*task.Stage {
	remaining := *stage
	remaining.Sources = slices.DeleteFunc(slices.Clone(stage.Sources), func(source task.Source) bool {
		return stage == s.reducing || slices.ContainsFunc(source.Conditions, func(c task.Condition) bool {
			decision, isDecided := s.decisions[c.Choice]
			return isDecided && decision != c.Expected
		})
	})
	return remaining.GetDependencies()
}

func (s *Scheduler) freeUnreferenced() (err error) {
	referenced := map[*Result]bool{}
	for _, result := range s.results {
		referenced[result] = true
	}
	s.unfreed = slices.DeleteFunc(s.unfreed, func(result *Result) bool {
		if referenced[result] || result.pinCount > 0 {
			return false
		}
		if result.Free != nil {
			if freeErr := result.Free(); freeErr != nil {
				err = errors.Join(err, fmt.Errorf("deleting the result of stage %d: %w", result.number+1, freeErr))
			}
		}
		if result.Files, result.Free, result.isLoaded = (input.Source{}), nil, false; result.entry != nil && slices.Contains(s.loops, result.loop) {
			s.obsoleteResults = append(s.obsoleteResults, result)
		}
		return true
	})
	return err
}
