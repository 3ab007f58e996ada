package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/riffle-mr/riffle/internal/engine/checkpoint"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/storage"
)

// This file skips the executions that have a checkpoint. A skipped result is loaded only if a
// stage that does run reads it. If its data is corrupt or was pruned, it is recomputed from the
// results that it read, recursively.

// openCheckpoints locks the checkpoint directory, and computes the key of the job.
func (s *Scheduler) openCheckpoints(ctx context.Context) (err error) {
	job := s.Job
	values := []any{job.CheckpointKey, s.Outcome.Engine, job.Output == "-", job.SplitSize, job.Env.Compression, job.Env.Settings, s.Listing.sideFilesKey}
	for _, path := range slices.Compact([]string{"", s.TaskExecutable}) {
		hash, err := checkpoint.HashExecutable(path)
		if err != nil {
			return fmt.Errorf("hashing the executable for checkpoints: %w", err)
		}
		values = append(values, hash)
	}
	for _, stage := range job.Stages {
		values = append(values, stage.Name, fmt.Sprintf("%T", stage.Program), stage.Partitions, stage.Partitioner, stage.Subdirectory, len(stage.Sources))
		for _, dependency := range stage.GetDependencies() {
			values = append(values, dependency.Index)
		}
	}
	s.jobKey = checkpoint.ComputeKey(values...)
	s.checkpoints, err = checkpoint.Open(ctx, job.Env.FS, job.CheckpointDirectory)
	return err
}

// computeKey returns the checkpoint key of an execution, or "" if it must always run.
func (s *Scheduler) computeKey(b *binding) string {
	// After the last root stage only the commit remains, so a copy of its output would save little.
	roots := s.getRoots()
	if s.checkpoints == nil || s.Listing.sideFilesKey == "" || b.stage.Sink != nil || b.stage == roots[len(roots)-1] {
		return ""
	}
	var keys []string
	for i, upstream := range b.upstreams {
		key := "excluded"
		if upstream != nil {
			key = upstream.key
		} else if b.isIncluded[i] {
			key = s.Listing.sourceKeys[b.stage][i]
		}
		keys = append(keys, key)
	}
	for _, stage := range slices.SortedFunc(maps.Keys(b.broadcasts), func(a, b *task.Stage) int { return a.Index - b.Index }) {
		keys = append(keys, b.broadcasts[stage].key)
	}
	if slices.Contains(keys, "") {
		return ""
	}
	return checkpoint.ComputeKey(s.jobKey, b.stage.Index, s.getRounds(b.stage), keys)
}

// resumeOrExecute fills in a result that has a key from its checkpoint, or else executes the
// stage and saves a checkpoint.
func (s *Scheduler) resumeOrExecute(ctx context.Context, result *Result) error {
	entry := s.checkpoints.LoadEntry(ctx, result.key)
	if entry != nil && (entry.StageNumber == result.number || len(entry.Files[checkpoint.Outputs]) == 0) {
		s.Job.Logger.InfoContext(ctx, "resumed", "stage", result.number+1)
		result.entry, result.Stats = entry, entry.Stats
		result.binding.stage.Describe(result.Stats) // gob drops a pointer to zero
		result.Stats.Resumed, result.Stats.Tasks, result.Stats.PeakMemory, result.Stats.Unconverged = true, nil, 0, false
		if err := s.checkpoints.Restore(ctx, entry, checkpoint.Outputs, s.Committer); err != nil {
			return err
		}
		return result.binding.stage.VerifyCounters(result.Stats.Counters)
	}
	earlierPaths := s.getStagedPaths()
	if err := s.execute(ctx, result, false); err != nil {
		return err
	}
	paths := s.getStagedPaths()
	var outputs []checkpoint.File
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		if earlierPaths[name] == "" {
			outputs = append(outputs, checkpoint.File{Name: name, Path: paths[name]})
		}
	}
	result.entry = &checkpoint.Entry{Key: result.key, StageNumber: result.number, Stats: result.Stats}
	return s.saveCheckpoint(ctx, result, map[checkpoint.Kind][]checkpoint.File{checkpoint.Outputs: outputs})
}

func (s *Scheduler) getStagedPaths() map[string]string {
	if s.Committer == nil {
		return nil
	}
	return s.Committer.GetStagedPaths()
}

// saveCheckpoint saves files and the data of a loaded result.
func (s *Scheduler) saveCheckpoint(ctx context.Context, result *Result, files map[checkpoint.Kind][]checkpoint.File) error {
	var data []checkpoint.File
	for _, file := range result.Files.Files {
		data = append(data, checkpoint.File{Name: file.Name, Reader: io.NewSectionReader(file.Data, 0, file.Size)})
	}
	for _, path := range result.Files.Paths {
		data = append(data, checkpoint.File{Name: storage.Base(path), Path: path})
	}
	files[checkpoint.Data] = data
	entry, summary := result.entry, *result.entry.Stats
	summary.Resumed, entry.Stats = false, &summary
	if err := s.checkpoints.SaveEntry(ctx, s.Job.Env.FS, entry, files); err != nil {
		return fmt.Errorf("saving stage %d in the checkpoint directory %s: %w", result.number+1, s.Job.CheckpointDirectory, err)
	}
	return nil
}

// loadResult makes result.Files readable. The result must be referenced or pinned.
func (s *Scheduler) loadResult(ctx context.Context, result *Result) error {
	if result.isLoaded {
		return nil
	}
	s.trackResult(result)
	store := s.NewResultStore(ctx, result.number)
	err := s.checkpoints.Restore(ctx, result.entry, checkpoint.Data, store.Directory)
	if err == nil {
		result.Files, result.Free, result.isLoaded = store.GetFiles(), store.Free, true
		return nil
	}
	if freeErr := store.Free(); freeErr != nil || !errors.Is(err, checkpoint.ErrCorrupt) {
		return errors.Join(err, freeErr)
	}
	s.Job.Logger.InfoContext(ctx, "recomputing", "stage", result.number+1, "cause", err)
	summary := result.Stats
	err = s.execute(ctx, result, true)
	if result.Stats, summary.Resumed = summary, false; err != nil {
		return err
	}
	if err := s.saveCheckpoint(ctx, result, map[checkpoint.Kind][]checkpoint.File{}); err != nil {
		return err
	}
	return s.freeUnreferenced()
}

// pruneCheckpoints deletes the data of the results that a loop has finished with. It is called
// between rounds, when their consumers have checkpoints. The results of a loop's test are kept,
// since a rerun reads those of all rounds.
func (s *Scheduler) pruneCheckpoints(ctx context.Context) (err error) {
	for _, result := range s.obsoleteResults {
		stage := result.binding.stage
		isTest := slices.ContainsFunc(s.Job.Stages, func(other *task.Stage) bool { return other.Loop != nil && other.Loop.Test == stage })
		if !isTest && !result.isLoaded {
			err = errors.Join(err, s.checkpoints.RemoveData(ctx, result.entry))
		}
	}
	s.obsoleteResults = nil
	return err
}
