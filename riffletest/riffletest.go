// Package riffletest runs jobs and pipelines on slices, for their tests.
//
// Each input is a slice of the records that a mapper takes, such as []string for
// riffle.Lines. A job with several mappers takes a slice for each, and a pipeline one for
// each input. Mappers with From, and inputs with default paths, read their files unless there is
// a slice for them too.
package riffletest

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/typed"
	"github.com/riffle-mr/riffle/pipeline"
)

// Pair is a key and value that a job wrote.
type Pair[A, B any] struct {
	Key   A
	Value B
}

// Run returns the pairs that a job writes to its main output, of types A and B, in order of
// partition and key. It fails the test if the job fails, or does not pass [Check].
func Run[A, B, K, V any](t testing.TB, job riffle.Job[K, V], inputs ...any) (pairs []Pair[A, B]) {
	t.Helper()
	job.Output, job.PartPrefix, job.OmitEmptyParts = pairsOutput[A, B]{}, "", true // the pairs need not suit any format
	if err := Check(t.Context(), job, riffle.Config{}, inputs...); err != nil {
		t.Fatal(err)
	}
	job.Folders = nil
	files, _ := runToFiles(t, job, withSlices(riffle.Config{}, inputs))
	if err := typed.StreamPairs(t.Context(), func(_ context.Context, w io.Writer) error {
		for _, name := range matchNames(files, "part-[mr]-[0-9]*") {
			if _, err := io.WriteString(w, files[name]); err != nil {
				return err
			}
		}
		return nil
	}, func(key A, value B) bool {
		pairs = append(pairs, Pair[A, B]{key, value})
		return true
	}); err != nil {
		t.Fatal(err)
	}
	return pairs
}

// pairsOutput is typed.PairsOutput for only the types A and B.
type pairsOutput[A, B any] struct{}

func (pairsOutput[A, B]) NewEncoder(key, value any) (format.Encoder, error) {
	if k, v := reflect.TypeOf(key).Elem(), reflect.TypeOf(value).Elem(); k != reflect.TypeFor[A]() || v != reflect.TypeFor[B]() {
		return nil, fmt.Errorf("the job writes pairs of (%v, %v), but they are read as (%v, %v)", k, v, reflect.TypeFor[A](), reflect.TypeFor[B]())
	}
	return typed.PairsOutput{}.NewEncoder(key, value)
}

// Collect returns the records of a pipeline's collection, in order, with a slice for each call of
// pipeline.Read. It fails the test if a step that leads to c fails, or does not pass [Check].
func Collect[T any](t testing.TB, c pipeline.Collection[T], inputs ...any) (records []T) {
	t.Helper()
	for _, isCheck := range []bool{true, false} {
		var err error
		if records, _, err = pipeline.Collect(t.Context(), c, withSlices(riffle.Config{Check: isCheck}, inputs)); err != nil {
			t.Fatal(err)
		}
	}
	return records
}

// ParseFiles returns the records of one output in the result of [Files]: those of the files whose
// names match pattern, such as "refunds-*" or "totals/*", in order of name. It fails the test if
// no name matches, or if in cannot read a file.
func ParseFiles[T any](t testing.TB, files map[string]string, pattern string, in format.Input[T]) []T {
	t.Helper()
	names := matchNames(files, pattern)
	if names == nil {
		t.Fatalf("no file matches %q; the files are %q", pattern, slices.Sorted(maps.Keys(files)))
	}
	selected, directory := fstest.MapFS{}, t.TempDir()
	for _, name := range names {
		selected[name] = &fstest.MapFile{Data: []byte(files[name])}
	}
	if err := os.CopyFS(directory, selected); err != nil {
		t.Fatal(err)
	}
	return Collect(t, pipeline.Read(pipeline.New(), "files", in, directory))
}

func matchNames(files map[string]string, pattern string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if isMatch, _ := path.Match(pattern, name); isMatch { // a malformed pattern matches nothing
			names = append(names, name)
		}
	}
	return names
}

// Files is [Run] for a job or pipeline with settings or side files, and with partitions, directories and named
// outputs to look at. It returns the text of each output file but _SUCCESS by its
// name, such as "part-r-00000", and the report with its counters.
func Files(t testing.TB, job riffle.Runner, config riffle.Config, inputs ...any) (map[string]string, *riffle.Report) {
	t.Helper()
	if err := Check(t.Context(), job, config, inputs...); err != nil {
		t.Fatal(err)
	}
	return runToFiles(t, job, withSlices(config, inputs))
}

func runToFiles(t testing.TB, job riffle.Runner, config riffle.Config) (map[string]string, *riffle.Report) {
	t.Helper()
	config.Output = filepath.Join(t.TempDir(), "output")
	report, err := job.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	files, directory := map[string]string{}, os.DirFS(config.Output)
	if err := fs.WalkDir(directory, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == "_SUCCESS" {
			return err
		}
		data, err := fs.ReadFile(directory, name)
		files[name] = string(data)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files, report
}

// Check runs a job without output. Its error shows a key for which the combiner is
// not associative or commutative, the partitioner is not deterministic, or a custom
// encoding does not round-trip.
func Check(ctx context.Context, job riffle.Runner, config riffle.Config, inputs ...any) error {
	config.Check = true
	_, err := job.Run(ctx, withSlices(config, inputs))
	return err
}

// withSlices sets config to read the slices, if there are any.
func withSlices(config riffle.Config, inputs []any) riffle.Config {
	if len(inputs) > 0 {
		config.Inputs, config.Slices = nil, inputs
	}
	return config
}
