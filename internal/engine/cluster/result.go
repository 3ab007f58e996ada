package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/storage"
)

type taskID struct {
	Phase  string
	Number int
}

func (id taskID) String() string { return fmt.Sprint(id.Phase, " task ", id.Number) }

// A result is what one or more tasks did.
type result struct {
	Stats stats.Stage
	// Spans has one entry for each task. They are given lanes only at the end.
	Spans []stats.Span
	// Attempts hold files of the job's output, and Files are for a later stage.
	Attempts, Files []string
	// Fragments are in the order of their tasks.
	Fragments []*output.Fragment
	Memory    int64
	Workers   int
}

func (r *result) add(o *result) {
	r.Stats.Merge(&o.Stats)
	r.Spans = append(r.Spans, o.Spans...)
	r.Attempts, r.Files = append(r.Attempts, o.Attempts...), append(r.Files, o.Files...)
	r.Fragments = append(r.Fragments, o.Fragments...)
	r.Memory, r.Workers = max(r.Memory, o.Memory), max(r.Workers, o.Workers)
}

const (
	resultsName   = "results"
	fragmentsName = "fragments"
	failuresName  = "failures"
)

// post leaves a note of a task for the client. Each attempt has a file of its own.
func post(ctx context.Context, fsys storage.FS, dir string, id taskID, note any) error {
	data, err := encode(note)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%d-%s", id.Phase, id.Number, rand.Text())
	return storage.WriteFile(ctx, fsys, storage.Join(dir, name), bytes.NewReader(data))
}

// listNotes returns the notes of each task, latest first.
func listNotes(ctx context.Context, fsys storage.FS, dir string) (map[taskID][]storage.Info, error) {
	files, err := fsys.List(ctx, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	slices.SortFunc(files, func(a, b storage.Info) int { return b.ModTime.Compare(a.ModTime) })
	notes := map[taskID][]storage.Info{}
	for _, file := range files {
		var id taskID
		if _, err := fmt.Sscan(strings.ReplaceAll(storage.Base(file.Path), "-", " "), &id.Phase, &id.Number); err == nil {
			notes[id] = append(notes[id], file)
		}
	}
	return notes, nil
}

// readNote returns the first of the notes that is whole. An attempt may have been
// killed while it wrote one.
func readNote[T any](ctx context.Context, fsys storage.FS, notes []storage.Info) (note *T, err error) {
	err = fs.ErrNotExist
	for _, file := range notes {
		var data []byte
		if data, err = storage.ReadFile(ctx, fsys, file.Path); err == nil {
			note = new(T)
			if err = decode(data, note); err == nil {
				return note, nil
			}
		}
	}
	return nil, err
}

// readResults adds up one result for each task of a stage's last phase. If some
// are missing, it returns the sum of the others beside the error.
func readResults(ctx context.Context, fsys storage.FS, dir string, tasks int) (*result, error) {
	total := &result{}
	notes, err := listNotes(ctx, fsys, dir)
	if err != nil {
		return total, err
	}
	byNumber := map[int][]storage.Info{}
	for id, files := range notes {
		byNumber[id.Number] = files
	}
	const batch = 32 // read at once, and added in order
	for first := 0; first < tasks; first += batch {
		results := make([]*result, min(batch, tasks-first))
		var group errgroup.Group
		for i := range results {
			group.Go(func() (err error) {
				if results[i], err = readNote[result](ctx, fsys, byNumber[first+i]); err != nil {
					return fmt.Errorf("task %d left no result: %w", first+i, err)
				}
				return nil
			})
		}
		if failed := group.Wait(); err == nil {
			err = failed
		}
		for _, r := range results {
			if r != nil {
				total.add(r)
			}
		}
	}
	return total, err
}

// summary completes the statistics of a whole stage.
func (r *result) summary(ctx context.Context, stage *task.Stage, plan *input.Plan) *stats.Stage {
	s := &r.Stats
	stage.Describe(s)
	slices.SortFunc(r.Spans, func(a, b stats.Span) int { return a.Start.Compare(b.Start) })
	var lanes []time.Time // when each is free again
	for _, span := range r.Spans {
		span.Worker = slices.IndexFunc(lanes, func(free time.Time) bool { return !free.After(span.Start) })
		if span.Worker < 0 {
			span.Worker, lanes = len(lanes), append(lanes, time.Time{})
		}
		lanes[span.Worker] = span.End
		s.AddSpan(span)
	}
	eachSample(s, func(sample *stats.Sample) {
		if sample.Line == uncountedLine {
			if sample.Line = 0; sample.Offset <= maxLineSearch {
				before := format.SectionID{Path: sample.File, Offset: sample.Offset, Lines: format.Uncounted}
				sample.Line = plan.Line(ctx, before, format.Position{Line: 1})
			}
		}
	})
	return s
}

// Numbering a line in the middle of a file means reading all that precedes it. If
// every task did, the work would grow with the square of the file's size, so the
// client does it for the samples that are kept.
const (
	uncountedLine = -1
	maxLineSearch = 1 << 30
)

// deferLines leaves to the client the samples from splits that start within a file.
func deferLines(s *stats.Stage, stage *task.Stage, splits []input.Split) {
	eachSample(s, func(sample *stats.Sample) {
		i := slices.IndexFunc(splits, func(split input.Split) bool { return split.Number == sample.Split })
		if i >= 0 && sample.File != "" && splits[i].Parts[0].Start > 0 && stage.Sources[splits[i].Source].Layout.Text != nil {
			sample.Line, sample.FindLine = uncountedLine, nil
		}
	})
}

func eachSample(s *stats.Stage, visit func(*stats.Sample)) {
	for _, rejection := range s.Rejected {
		for i := range rejection.Samples {
			visit(&rejection.Samples[i])
		}
	}
}
