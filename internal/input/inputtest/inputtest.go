// Package inputtest runs input formats in tests.
package inputtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/input"
)

// Result is all that came of reading some input.
type Result[T any] struct {
	Records []T
	// Offsets and Lines have the place of each record.
	Offsets, Lines []int64
	// Rejects has "line: reason" for each rejected record.
	Rejects []string
	Err     error
}

// File writes a file in a new temporary folder.
func File(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Plan plans the reading of paths.
func Plan[T any](in format.Input[T], opt input.Options, paths ...string) (*input.Plan, error) {
	layout, err := in.Layout()
	if err != nil {
		return nil, err
	}
	return input.NewPlan(context.Background(), []input.Source{{Paths: paths, Layout: layout}}, opt)
}

// Each calls visit for each batch of one work.
func Each[T any](in format.Input[T], w *input.Work, visit func(*format.Section, format.Reader[T], []T), reject func(*format.Section, format.Position, error)) error {
	for s, err := range w.Sections() {
		if err != nil {
			return err
		}
		s.Reject = func(at format.Position, _ string, reason error) { reject(s, at, reason) }
		r, err := in.NewReader(context.Background(), s)
		if err != nil {
			return err
		}
		for err == nil {
			var batch []T
			if batch, err = r.Read(); err == nil {
				visit(s, r, batch)
			}
		}
		if closeErr := r.Close(); !errors.Is(err, io.EOF) || closeErr != nil {
			return errors.Join(err, closeErr)
		}
	}
	return nil
}

// Drain calls do for each work of a scheduler, and closes it.
func Drain(scheduler *input.SplitScheduler, do func(*input.Work) error) error {
	defer scheduler.Close()
	for {
		w, err := scheduler.Next(nil)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = do(w)
		}
		if err != nil {
			return err
		}
	}
}

// Read reads paths with one worker.
func Read[T any](in format.Input[T], opt input.Options, paths ...string) (got Result[T]) {
	ctx := context.Background()
	plan, err := Plan(in, opt, paths...)
	if err != nil {
		return Result[T]{Err: err}
	}
	got.Err = Drain(plan.Schedule(ctx, plan.Splits), func(w *input.Work) error {
		return Each(in, w, func(s *format.Section, r format.Reader[T], batch []T) {
			got.Records = append(got.Records, batch...)
			for i := range batch {
				at, _ := r.Locate(i)
				got.Offsets, got.Lines = append(got.Offsets, at.Offset), append(got.Lines, plan.Line(ctx, s.ID, at))
			}
		}, func(s *format.Section, at format.Position, reason error) {
			got.Rejects = append(got.Rejects, fmt.Sprintf("%d: %v", plan.Line(ctx, s.ID, at), reason))
		})
	})
	return got
}

// ReadEveryWay reads a file whole and in splits of each given size, or else of
// several small ones. It fails the test unless all give the same result.
func ReadEveryWay[T any](t testing.TB, in format.Input[T], name, content string, sizes ...int64) Result[T] {
	t.Helper()
	fsys := Everywhere(content)
	want := Read(in, input.Options{FS: fsys, SplitSize: 1 << 30}, name)
	if sizes == nil {
		sizes = []int64{1, 2, 3, 7, 64}
	}
	for _, size := range sizes {
		got := Read(in, input.Options{FS: fsys, SplitSize: size}, name)
		if fmt.Sprint(got.Err) == fmt.Sprint(want.Err) {
			got.Err = want.Err
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%.300q\nin splits of %d: %.1000s\nwhole: %.1000s", content, size, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
		}
	}
	return want
}

// Write returns the file that out makes of some pairs.
func Write[K, V any](out format.Output, keys []K, values []V) (string, error) {
	var key K
	var value V
	e, err := out.NewEncoder(&key, &value)
	var body []byte
	for i := 0; i < len(keys) && err == nil; i++ {
		key, value = keys[i], values[i]
		body, err = e.Append(body, false)
	}
	if err != nil {
		return "", err
	}
	var file bytes.Buffer
	w, err := e.NewFile(&file, "")
	if err != nil {
		return "", err
	}
	_, err = w.Write(body)
	err = errors.Join(err, w.Close())
	return file.String(), err
}

// Benchmark times reading a file of about 4 MB, made of a header and the
// records that record returns, with one worker.
func Benchmark[T any](b *testing.B, in format.Input[T], header string, record func(n int) string, use func([]T)) {
	content := []byte(header)
	for n := 0; len(content) < 4<<20; n++ {
		content = append(content, record(n)...)
	}
	fsys := Everywhere(string(content))
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		plan, err := Plan(in, input.Options{FS: fsys, SplitSize: 16 << 20}, "input")
		if err == nil {
			err = Drain(plan.Schedule(b.Context(), plan.Splits), func(w *input.Work) error {
				return Each(in, w, func(_ *format.Section, _ format.Reader[T], batch []T) { use(batch) }, nil)
			})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
