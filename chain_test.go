package riffle_test

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
)

// byCount turns word counts into how many words have each count.
func byCount(fail error) riffle.Job[int64, int] {
	return riffle.Job[int64, int]{
		Map: riffle.After(wordCount, func(_ *riffle.Context, _ string, n int64, emit func(int64, int)) error {
			emit(n, 1)
			return fail
		}),
		Combine: riffle.Sum[int],
	}
}

func TestChainCommitsOnlyItsLastOutput(t *testing.T) {
	config := configFor(t, "a b c\nb c\nc d\n")
	goroutines := runtime.NumGoroutine()
	_, err := byCount(errors.New("boom")).Run(t.Context(), config)
	wantError(t, err, "boom")
	wantNothingLeft(t, config, goroutines)

	report, err := byCount(nil).Run(t.Context(), config)
	if err != nil || len(report.Stages) != 2 {
		t.Fatal(report, err)
	}
	sameFiles(t, "output", readOutput(t, config.Output), map[string]string{"part-r-00000": "1\t2\n2\t1\n3\t1\n"})
	if temp, _ := os.ReadDir(config.TempDir); len(temp) != 0 {
		t.Errorf("left %v", temp)
	}
}

func TestResultsOfSequencesAndReaders(t *testing.T) {
	job := riffle.Job[string, int64]{Map: riffle.Seq(slices.Values([]string{"b\na", "a"}), emitWords), Combine: riffle.Sum[int64]}
	pairs, outcome := riffle.Results[string, int64](t.Context(), job, riffle.Config{})
	for range 2 {
		sameText(t, "sequence", spell(t, pairs, outcome), "a=2 b=1 ")
	}
	job.Map = wordCount.Map.FromReader(strings.NewReader("z y z"))
	pairs, outcome = riffle.Results[string, int64](t.Context(), job, riffle.Config{})
	sameText(t, "reader", spell(t, pairs, outcome), "y=1 z=2 ")
}

func spell(t *testing.T, pairs iter.Seq2[string, int64], outcome func() (*riffle.Report, error)) string {
	t.Helper()
	var b strings.Builder
	for key, n := range pairs {
		fmt.Fprint(&b, key, "=", n, " ")
	}
	if _, err := outcome(); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestResultsEndedEarly(t *testing.T) {
	config := configFor(t, numbers(0, 300_000))
	goroutines := runtime.NumGoroutine()
	pairs, outcome := riffle.Results[string, int64](t.Context(), wordCount, config)
	for range pairs {
		break
	}
	if _, err := outcome(); err != nil {
		t.Error(err)
	}
	wantNothingLeft(t, config, goroutines)

	failing := riffle.Job[string, int64]{Map: riffle.Seq(func(func(string) bool) { panic("boom") }, emitWords)}
	pairs, outcome = riffle.Results[string, int64](t.Context(), failing, riffle.Config{})
	for range pairs {
		t.Error("a failed job gave a pair")
	}
	_, err := outcome()
	wantError(t, err, "boom")
}

func TestChainErrorsNameStageAndKey(t *testing.T) {
	_, err := byCount(errors.New("boom")).Run(t.Context(), configFor(t, "b a\n"))
	wantError(t, err, `stage 2: map: key "a": boom`)

	first := wordCount
	first.Reduce = reducing(func(string, iter.Seq[int64]) error { return errors.New("boom") })
	second := riffle.Job[int, int]{Map: riffle.After(first, func(*riffle.Context, string, int64, func(int, int)) error { return nil })}
	_, err = second.Run(t.Context(), configFor(t, "b a\n"))
	wantError(t, err, `stage 1: reduce: key "a": boom`)
}

func TestSequenceErrorsNameTheRecord(t *testing.T) {
	job := riffle.Job[int, int]{Map: riffle.Seq(slices.Values([]int{5, 6, 7}), func(_ *riffle.Context, n int, _ func(int, int)) error {
		if n == 7 {
			return errors.New("boom")
		}
		return nil
	})}
	_, err := job.Run(t.Context(), riffle.Config{Output: "-"})
	wantError(t, err, "map: record 3: boom")
}

func TestPartitionsMustFitTheLastJobOfAChain(t *testing.T) {
	job := byCount(nil)
	job.Partition = riffle.Ranges(func(n int64) int64 { return n }, 2)
	config := configFor(t, "a b b\n")
	config.Partitions = 5
	_, err := job.Run(t.Context(), config)
	if wantError(t, err, "fixes its number of partitions at 2"); !errors.Is(err, riffle.ErrConfig) {
		t.Errorf("%v does not match ErrConfig", err)
	}
}
