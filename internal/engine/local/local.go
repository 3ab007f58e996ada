// Package local runs a job in this process, on all its cores.
package local

import (
	"context"
	"path/filepath"
	"strconv"

	"github.com/riffle-mr/riffle/internal/engine"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/intermediate"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/sideinput"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/storage"
)

// Engine is the local engine.
type Engine struct{}

type run struct {
	*engine.Job
	scratch        *output.Scratch
	directoryCount int
	listing        engine.Listing
	destination    output.Destination
	// spooled holds the path of the copy of each pipe that has one.
	spooled map[string]string
}

// Run implements engine.Engine.
func (Engine) Run(ctx context.Context, job *engine.Job, result *stats.Result) (err error) {
	result.Engine = "local"
	r := &run{Job: job, spooled: map[string]string{}}
	defer func() {
		if r.scratch != nil {
			err = r.scratch.Explain(err)
			_ = r.scratch.Close() // a later run sweeps up what this one cannot
		}
	}()
	if err := r.spoolRepeated(ctx); err != nil {
		return err
	}
	if r.listing, err = job.ListInputs(ctx, func(stage *task.Stage, sources []input.Source) (*input.Plan, error) {
		return r.plan(ctx, stage, sources)
	}); err != nil {
		return err
	}

	destination := &r.destination
	var committer *output.Committer
	switch {
	case job.Env.Check:
		destination.Main, err = r.newTempDirectory(ctx)
	case job.Output == "-":
		destination.Stream = job.Stdout
	case job.Output != "":
		committer, err = job.BeginOutput(ctx, r.listing.Files)
		destination.Main = committer
	}
	if err != nil {
		return err
	}
	if destination.Named = destination.Main; committer != nil {
		defer committer.Abort()
	}
	if err := r.gatherSideFiles(ctx); err != nil {
		return err
	}
	scheduler := engine.Scheduler{
		Job: job, Execute: r.execute, NewResultStore: r.newResultStore,
		Listing: r.listing, TaskBudget: job.Env.Budget, Committer: committer, Outcome: result,
	}
	return scheduler.Run(ctx)
}

// newResultStore implements Scheduler.NewResultStore.
func (r *run) newResultStore(context.Context, int) engine.ResultStore {
	store := intermediate.NewStore(r.Env.Budget.Pool, r.Env.CreateTemp)
	return engine.ResultStore{Directory: store, GetFiles: store.GetSource, Free: func() error {
		store.Close()
		return nil
	}}
}

// A tempDirectory holds files that only this run reads.
type tempDirectory struct {
	fs   storage.FS
	path string
}

func (f tempDirectory) Create(ctx context.Context, name string) (storage.Writer, error) {
	return f.fs.Create(ctx, storage.Join(f.path, name))
}

func (r *run) newTempDirectory(ctx context.Context) (f tempDirectory, err error) {
	if r.scratch == nil {
		if r.scratch, err = output.NewScratch(ctx, r.Env.FS, r.Env.TempDir); err != nil {
			return f, err
		}
	}
	r.directoryCount++
	f = tempDirectory{r.Env.FS, filepath.Join(r.scratch.Path, strconv.Itoa(r.directoryCount))}
	return f, r.Env.FS.Mkdir(ctx, f.path)
}

func (r *run) gatherSideFiles(ctx context.Context) error {
	if len(r.Files)+len(r.Archives) == 0 {
		r.Env.Side = sideinput.In("", nil)
		return nil
	}
	directory, err := r.newTempDirectory(ctx)
	if err == nil {
		r.Env.Side, err = sideinput.Gather(ctx, r.Env.FS, directory.path, r.Files, r.Archives)
	}
	return err
}

// execute implements Scheduler.Execute.
func (r *run) execute(ctx context.Context, execution *engine.Execution) (result engine.Result, err error) {
	stage, destination := execution.Stage, r.destination
	r.Env.Broadcasts = execution.Broadcasts
	var producers producers
	defer producers.stop()
	plan, err := r.planExecution(ctx, execution, &producers)
	if err == nil {
		err = r.SetBounds(ctx, stage, plan)
	}
	if err == nil && execution.DiscardsOutputs {
		destination.Named, err = r.newTempDirectory(ctx)
	}
	if err != nil {
		return result, err
	}
	destination.SingleFile, destination.IsMapOnly = r.WritesSingleFile(stage), stage.Partitions == 0
	var store *intermediate.Store
	if !stage.Final {
		store = intermediate.NewStore(r.Env.Budget.Pool, r.Env.CreateTemp)
		destination = output.Destination{Main: store, Named: destination.Named}
	}
	pass := task.NewPass(ctx, stage, &r.Env, plan, destination)
	defer pass.Close()
	summary := &pass.Stats
	err = r.RunPass(ctx, execution, plan, pass)
	if result.Stats = summary; store != nil {
		result.Files, result.Free = store.GetSource(), func() error {
			summary.Counters.Add(stats.RiffleGroup, stats.SpilledBytes, store.GetSpilledBytes())
			store.Close()
			return nil
		}
	}
	return result, err
}
