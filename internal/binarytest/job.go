package binarytest

import (
	"iter"
	"path/filepath"
	"slices"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
)

// ReadByJob returns the records that a job reads from path, in order.
func ReadByJob[T any](t testing.TB, in format.Input[T], path string, splitSize int64) (records []T, err error) {
	job := riffle.Job[struct{}, T]{MapOnly: true, Map: riffle.Read(in, func(_ *riffle.Context, record T, emit func(struct{}, T)) error {
		emit(struct{}{}, record)
		return nil
	})}
	results, outcome := riffle.Results[struct{}, T](t.Context(), job, riffle.Config{Inputs: []string{path}, SplitSize: splitSize, Workers: 3})
	for _, record := range results {
		records = append(records, record)
	}
	_, err = outcome()
	return records, err
}

// WriteByJob has a job shuffle the records and write them, in the same order,
// to one part. It returns the output folder, which has the given name.
func WriteByJob[T, K, V any](t testing.TB, out format.Output, name, compression string, records []T, pair func(T) (K, V)) string {
	t.Helper()
	job := riffle.Job[struct{}, T]{
		Map: riffle.Seq(slices.Values(records), func(_ *riffle.Context, record T, emit func(struct{}, T)) error {
			emit(struct{}{}, record)
			return nil
		}),
		Reduce: riffle.Reduce(func(_ *riffle.Context, _ struct{}, records iter.Seq[T], emit func(K, V)) error {
			for record := range records {
				emit(pair(record))
			}
			return nil
		}),
		Output: out,
	}
	folder := filepath.Join(t.TempDir(), name)
	if _, err := job.Run(t.Context(), riffle.Config{Output: folder, Compress: compression}); err != nil {
		t.Fatal(err)
	}
	return folder
}
