package cluster

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/riffle-mr/riffle/internal/engine"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/storage"
)

// attemptFiles holds the files that one attempt writes.
type attemptFiles struct {
	final        finalDirectory
	intermediate intermediateDirectory
	fragments    output.FragmentSet
}

func newAttemptFiles(fsys storage.FS, attemptsDirectory, stageDirectory string) *attemptFiles {
	return &attemptFiles{
		final:        finalDirectory{Attempt: output.NewAttempt(fsys, attemptsDirectory)},
		intermediate: intermediateDirectory{fs: fsys, dir: storage.Join(stageDirectory, "output", rand.Text())},
		fragments:    output.FragmentSet{FS: fsys, Directory: storage.Join(stageDirectory, fragmentsName, rand.Text())},
	}
}

func (f *attemptFiles) getDestination(job *engine.Job, stage *task.Stage) output.Destination {
	destination := output.Destination{Main: &f.final, Named: &f.final, SingleFile: job.WritesSingleFile(stage), IsMapOnly: stage.Partitions == 0}
	if !stage.Final {
		destination.Main = &f.intermediate
	}
	return destination
}

// finish records the files, which must be closed, in written.
func (f *attemptFiles) finish(ctx context.Context, written *result) error {
	written.Files, written.Fragments = slices.Sorted(slices.Values(f.intermediate.paths)), f.fragments.Fragments
	if !f.final.used.Load() {
		return nil
	}
	id, err := f.final.Finish(ctx)
	written.Attempts = []string{id}
	return err
}

// A finalDirectory takes files of the job's output. Most maps have none.
type finalDirectory struct {
	*output.Attempt
	used atomic.Bool
}

func (f *finalDirectory) Create(ctx context.Context, name string) (storage.Writer, error) {
	f.used.Store(true)
	return createReportingFile(ctx, name, f.Attempt.Create)
}

// An intermediateDirectory takes files for a later stage, which reads them where they are.
type intermediateDirectory struct {
	fs    storage.FS
	dir   string
	mu    sync.Mutex
	paths []string
}

func (f *intermediateDirectory) Create(ctx context.Context, name string) (storage.Writer, error) {
	path := storage.Join(f.dir, name)
	f.mu.Lock()
	f.paths = append(f.paths, path)
	f.mu.Unlock()
	return createReportingFile(ctx, path, f.fs.Create)
}
