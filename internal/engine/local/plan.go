package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/riffle-mr/riffle/internal/engine"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/storage"
)

// planExecution divides the input of a stage whose dependencies have run.
func (r *run) planExecution(ctx context.Context, execution *engine.Execution, producers *producers) (*input.Plan, error) {
	stage := execution.Stage
	if plan := r.listing.Plans[stage]; plan != nil && (!stage.TotalOrder || !engine.HasPipe(plan)) {
		return plan, nil
	}
	sources := engine.GetInputSources(execution.Sources)
	for i, s := range execution.Sources {
		if s.Produce != nil {
			sources[i].Reader = producers.start(ctx, s.Produce)
		}
		if stage.TotalOrder {
			if err := r.spool(ctx, &sources[i]); err != nil {
				return nil, err
			}
		}
	}
	return r.plan(ctx, stage, sources)
}

// spoolRepeated saves each pipe that would otherwise be read twice.
func (r *run) spoolRepeated(ctx context.Context) error {
	// The sources of one name are alternatives, unless one is Repeated. Within a stage, other
	// duplicates are refused when the input is listed.
	firstReaders, isRepeated := map[string]any{}, map[string]bool{}
	for _, stage := range r.Stages {
		for _, source := range stage.Sources {
			var reader any = stage
			if source.Name != "" {
				reader = source.Name
			}
			for _, path := range source.Paths {
				firstReaders[path] = cmp.Or(firstReaders[path], reader)
				isRepeated[path] = isRepeated[path] || source.Repeated || firstReaders[path] != reader
			}
		}
	}
	for _, stage := range r.Stages {
		for i := range stage.Sources {
			if source := &stage.Sources[i]; slices.ContainsFunc(source.Paths, func(path string) bool { return isRepeated[path] }) {
				if err := r.spool(ctx, &source.Source); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// singleFileSplitSize keeps the output of a split within a worker's backlog, so that mappers
// that share a file do not wait for each other.
const singleFileSplitSize = 2 << 20

func (r *run) plan(ctx context.Context, stage *task.Stage, sources []input.Source) (*input.Plan, error) {
	if r.SplitSize == 0 && stage.Partitions == 0 && r.WritesSingleFile(stage) {
		return r.Plan(ctx, sources, singleFileSplitSize)
	}
	plan, err := r.Plan(ctx, sources, r.SplitSize)
	if err == nil && r.SplitSize == 0 && (stage.LargeSplits || stage.Partitions == 0) && plan.Bytes > 32<<20 {
		// Each split costs a part file or the user's set-up, so there should be few.
		return r.Plan(ctx, sources, min(max(plan.Bytes/int64(4*r.Env.Budget.Workers)+1, 16<<20), 128<<20))
	}
	return plan, err
}

// spool saves what a source can read only once, so that it can be read again.
func (r *run) spool(ctx context.Context, source *input.Source) error {
	save := func(name string, from io.Reader) (string, error) {
		directory, err := r.newTempDirectory(ctx)
		if err != nil {
			return "", err
		}
		path := storage.Join(directory.path, name)
		return path, storage.WriteFile(ctx, r.Env.FS, path, from)
	}
	if source.Reader != nil {
		path, err := save("input", source.Reader)
		source.Reader, source.Paths = nil, []string{path}
		return err
	}
	source.Paths = slices.Clone(source.Paths)
	for i, path := range source.Paths {
		var err error
		if saved, ok := r.spooled[path]; ok {
			source.Paths[i] = saved
		} else if path == "-" {
			source.Paths[i], err = save("stdin", r.Stdin)
		} else if info, statErr := r.Env.FS.Stat(ctx, path); statErr == nil && info.Stream {
			var f storage.File
			if f, err = r.Env.FS.Open(ctx, path); err == nil {
				source.Paths[i], err = save("pipe-"+storage.Base(path), f)
				err = errors.Join(err, f.Close())
			}
		}
		if err != nil {
			return err
		}
		r.spooled[path] = source.Paths[i]
	}
	return nil
}

// producers are the goroutines that turn a program's own data into input.
type producers struct {
	wg    sync.WaitGroup
	pipes []*io.PipeReader
}

func (p *producers) start(ctx context.Context, produce func(context.Context, io.Writer) error) io.Reader {
	r, w := io.Pipe()
	p.pipes = append(p.pipes, r)
	p.wg.Go(func() {
		err := errors.New("the input sequence ended its goroutine")
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the input sequence: panic: %v", cause)
			}
			w.CloseWithError(err)
		}()
		err = produce(ctx, w)
	})
	return r
}

func (p *producers) stop() {
	for _, r := range p.pipes {
		_ = r.Close()
	}
	p.wg.Wait()
}
