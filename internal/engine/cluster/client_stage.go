package cluster

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/riffle-mr/riffle/internal/engine"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/storage"
)

// maxClientBytesSetting overrides the default of getMaxClientBytes. 0 keeps every stage on the cluster.
const maxClientBytesSetting = "riffle.client.max.bytes"

// getMaxClientBytes returns the limit on what a stage may read and still run in the client. The
// default is 64 MiB, which one core processes in less time than a container takes to start.
func (r *run) getMaxClientBytes() (int64, error) {
	text, isSet := r.Env.Settings[maxClientBytesSetting]
	if !isSet {
		return min(taskInput, cmp.Or(r.SplitSize, taskInput), r.Env.Budget.Total) / 8, nil
	}
	limit, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, task.ConfigErrorf("-D %s: expected a number of bytes, such as 0 or 67108864, got %q", maxClientBytesSetting, text)
	}
	return int64(limit), nil
}

// isSmallStage reports whether a stage reads only results of earlier stages, which with its
// broadcasts and the job's side files are smaller than maxClientBytes. A sink stays on the
// cluster, which retries its external writes.
func (r *run) isSmallStage(ctx context.Context, execution *engine.Execution, plan *input.Plan) bool {
	readsInputFiles := slices.ContainsFunc(execution.Sources, func(s task.Source) bool { return s.Upstream == nil && len(s.Paths) > 0 })
	if readsInputFiles || execution.Stage.Sink != nil {
		return false
	}
	var paths []string
	for _, name := range r.Env.Side.Names() {
		path, _ := r.Env.Side.Path(name) // the name exists
		paths = append(paths, path)
	}
	for _, files := range execution.Broadcasts {
		paths = append(paths, files.Paths...)
	}
	totalBytes := plan.Bytes
	addSize := func(_ string, info storage.Info) error {
		if !info.Dir {
			totalBytes += info.Size
		}
		return nil
	}
	for i := 0; i < len(paths) && totalBytes < r.maxClientBytes; i++ {
		info, err := r.Env.FS.Stat(ctx, paths[i])
		if _ = addSize("", info); info.Dir {
			err = storage.Walk(ctx, r.Env.FS, paths[i], addSize)
		}
		if err != nil { // the task that reads the file reports it
			return false
		}
	}
	return totalBytes < r.maxClientBytes
}

// runOnClient is runOnCluster in this process, as a single attempt.
func (r *run) runOnClient(ctx context.Context, execution *engine.Execution, plan *input.Plan, dir string) (*stats.Stage, []string, error) {
	stage := execution.Stage
	if err := r.SetBounds(ctx, stage, plan); err != nil {
		return nil, nil, err
	}
	files := newAttemptFiles(r.Env.FS, r.committer.Attempts(), dir)
	pass := task.NewPass(ctx, stage, &r.Env, plan, files.getDestination(r.Job, stage))
	err := r.RunPass(ctx, execution, plan, pass)
	if pass.Close(); err != nil {
		return &pass.Stats, nil, err
	}
	var written result
	err = files.finish(ctx, &written)
	r.attempts = written.Attempts
	return &pass.Stats, written.Files, err
}
