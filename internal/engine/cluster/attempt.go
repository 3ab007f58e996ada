package cluster

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/riffle-mr/riffle/internal/engine"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/intermediate"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/sideinput"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
)

// An attempt is a task at work.
type attempt struct {
	*Task
	job    *engine.Job
	stage  *task.Stage
	head   header
	files  *attemptFiles
	result result
	start  time.Time
}

// Run implements engine.Engine.
func (t *Task) Run(ctx context.Context, job *engine.Job, _ *stats.Result) error {
	fsys := job.Env.FS
	head, splits, err := readPlan(ctx, fsys, t.dir(), t.taskID)
	if err != nil {
		return fmt.Errorf("reading the job's plan: %w", err)
	}
	if own := shape(job); own != head.Shape {
		return fmt.Errorf("the task built the job (%s), but the client built (%s); both must be one version of one program, and take the same course", own, head.Shape)
	}
	job.Env.Side, job.Env.RunID = sideinput.In("", nil), head.RunID
	if len(t.spec.Side) > 0 {
		job.Env.Side = sideinput.In(filepath.Join(t.bundle, sideName), t.spec.Side)
	}
	a := &attempt{Task: t, job: job, stage: job.Stages[head.StageIndex], head: head, start: time.Now()}
	a.stage.Number, a.stage.Label, a.stage.Bounds, job.Env.Broadcasts = t.stage, head.Label, head.Bounds, map[*task.Stage]input.Source{}
	for index, paths := range head.Broadcasts {
		job.Env.Broadcasts[job.Stages[index]] = input.Source{Paths: paths, Layout: intermediate.Layout()}
	}
	a.files = newAttemptFiles(fsys, t.spec.AttemptsDirectory, t.dir())
	files := a.files.getDestination(job, a.stage)
	if head.Division.WritesFragments && (t.Phase == "reduce" || head.Reduces == 0) {
		files.Fragments = &a.files.fragments
	}
	if t.Phase == "map" {
		return a.runMap(ctx, splits, files)
	}
	return a.runReduce(ctx, files)
}

func (a *attempt) runMap(ctx context.Context, splits []input.Split, files output.Destination) error {
	if err := a.findInputs(ctx, splits); err != nil {
		return err
	}
	plan := input.Rebuild(engine.GetInputSources(a.stage.Sources), splits, a.job.InputOptions(0))
	pass := task.NewPass(ctx, a.stage, &a.job.Env, plan, files)
	closePass := sync.OnceFunc(pass.Close)
	defer closePass()
	if err := pass.Map(splits); err != nil {
		return err
	}
	deferLines(&pass.Stats, a.stage, splits)
	if a.stage.Partitions == 0 {
		closePass()
		return a.post(ctx, pass)
	}

	out := newSender(a.out, a.Number, a.head.Reduces)
	err := pass.Store.Export(func(partition int, sortKey, segment []byte) error {
		if err := out.moveTo(a.head.findReduce(a.stage, partition, sortKey, out.reduce)); err != nil {
			return err
		}
		return out.write(segment)
	})
	if closePass(); err != nil {
		return err
	}
	if err := a.finish(ctx, pass); err != nil {
		return err
	}
	data, err := encode(&a.result)
	if err != nil {
		return err
	}
	return out.close(data)
}

func (a *attempt) runReduce(ctx context.Context, files output.Destination) error {
	pass := task.NewPass(ctx, a.stage, &a.job.Env, nil, files)
	importer := pass.Store.NewImporter()
	err := newReceiver(a.in, a.Number, a.head.Maps, a.head.Reduces).each(importer.Import, func(data []byte) error {
		var mapped result
		err := decode(data, &mapped)
		a.result.add(&mapped)
		return err
	})
	if importer.Close(); err == nil {
		err = pass.Reduce(a.head.getPartitions(a.stage, a.Number))
	}
	if pass.Close(); err != nil {
		return err
	}
	return a.post(ctx, pass)
}

// finish adds a closed pass to the result.
func (a *attempt) finish(ctx context.Context, pass *task.Pass) error {
	pass.Stats.Tasks = nil
	own := result{
		Stats: pass.Stats, Spans: []stats.Span{{Phase: a.Phase, Start: a.start, End: time.Now()}},
		Memory: a.job.Env.Budget.Total, Workers: a.job.Env.Budget.Workers,
	}
	if err := a.files.finish(ctx, &own); err != nil {
		return err
	}
	a.result.add(&own)
	return nil
}

func (a *attempt) post(ctx context.Context, pass *task.Pass) error {
	if err := a.finish(ctx, pass); err != nil {
		return err
	}
	return post(ctx, a.job.Env.FS, a.head.getResultsDirectory(a.dir()), a.taskID, &a.result)
}
