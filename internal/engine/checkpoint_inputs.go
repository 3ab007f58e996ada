package engine

import (
	"context"
	"slices"

	"github.com/riffle-mr/riffle/internal/engine/checkpoint"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/storage"
)

// checkCheckpointDirectory refuses a directory inside an input, a side file or the output.
func (j *Job) checkCheckpointDirectory(ctx context.Context) error {
	paths := append(j.getSidePaths(), j.Output)
	for _, stage := range j.Stages {
		for _, source := range stage.Sources {
			paths = append(paths, source.Paths...)
		}
	}
	path, err := checkpoint.FindOverlap(ctx, j.Env.FS, j.CheckpointDirectory, paths)
	if path != "" {
		return task.ConfigErrorf("the checkpoint directory %s overlaps %s, which the job reads or writes; choose a directory outside its inputs and output", j.CheckpointDirectory, path)
	}
	return err
}

// computeSourceKeys returns the key of the files of each source of a stage.
func computeSourceKeys(stage *task.Stage, plan *input.Plan) []string {
	keys := make([]string, len(stage.Sources))
	for i, source := range stage.Sources {
		if source.Produce == nil && source.Reader == nil && source.Files == nil {
			keys[i] = "files"
		}
	}
	for _, split := range plan.Splits {
		for _, part := range split.Parts {
			if key := &keys[split.Source]; part.Pipe || part.Version == "" {
				*key = ""
			} else if *key != "" && part.Start == 0 {
				*key = checkpoint.ComputeKey(*key, part.Path, part.Size, part.Version)
			}
		}
	}
	return keys
}

// computeSideFilesKey returns "" after an error too, which gathering the files then reports.
func (j *Job) computeSideFilesKey(ctx context.Context) string {
	var files []storage.Info
	for _, path := range j.getSidePaths() {
		info, err := j.Env.FS.Stat(ctx, path)
		if files = append(files, info); err == nil && info.Dir {
			err = storage.Walk(ctx, j.Env.FS, path, func(_ string, info storage.Info) error {
				files = append(files, info)
				return nil
			})
		}
		if err != nil {
			return ""
		}
	}
	if slices.ContainsFunc(files, func(file storage.Info) bool { return file.Stream || !file.Dir && file.Version == "" }) {
		return ""
	}
	key := checkpoint.ComputeKey(j.Files, j.Archives)
	for _, file := range files {
		key = checkpoint.ComputeKey(key, file.Path, file.Size, file.Version)
	}
	return key
}
