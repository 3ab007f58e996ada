package pipeline_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

// readIndexes returns the pairs that emitPair emits for each index below 1,000 times lineCount.
func readIndexes[V any](t *testing.T, lineCount int, emitPair func(index int, emit func(int, V))) pipeline.KeyedCollection[int, V] {
	var lines strings.Builder
	for i := range lineCount {
		fmt.Fprintln(&lines, 1000*i)
	}
	path := filepath.Join(t.TempDir(), "indexes")
	if err := os.WriteFile(path, []byte(lines.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return pipeline.FlatMapPairs(pipeline.Read(pipeline.New(), "indexes", text.Lines{}, path), func(_ *riffle.Context, line string, emit func(int, V)) error {
		start, err := strconv.Atoi(line)
		for i := range 1000 {
			emitPair(start+i, emit)
		}
		return err
	})
}

func checkAggregates[V, State, Out any](t *testing.T, pairs pipeline.KeyedCollection[int, V], a aggregate.Aggregator[V, State, Out], config riffle.Config, keyCount int, getExpected func(key int) Out) {
	t.Helper()
	results, _, err := pipeline.Collect(t.Context(), pipeline.AggregateByKey(pairs, a), config)
	if err != nil || len(results) != keyCount {
		t.Fatalf("expected %d keys, got %d, %v", keyCount, len(results), err)
	}
	for _, result := range results {
		if expected := getExpected(result.Key); fmt.Sprint(result.Value) != fmt.Sprint(expected) {
			t.Fatalf("key %d: expected %v, got %v", result.Key, expected, result.Value)
		}
	}
}

func TestPointerStatesAreCorrectWhenFlushed(t *testing.T) {
	for _, keyCount := range []int{2, 20_000} {
		pairs := readIndexes(t, 100, func(i int, emit func(int, string)) { emit(i%keyCount, fmt.Sprintf("%060d", i%60_000)) })
		a := aggregate.Both(aggregate.DistinctCount[string](), aggregate.TopN(1, strings.Compare), func(count int64, top []string) string { return fmt.Sprint(count, top) })
		for _, memory := range []int64{0, 8 << 20} {
			checkAggregates(t, pairs, a, riffle.Config{Memory: memory}, keyCount, func(key int) string {
				return fmt.Sprintf("%d [%060d]", 60_000/keyCount, 60_000-keyCount+key)
			})
		}
	}
}

func TestEmitterMayReuseItsSlices(t *testing.T) {
	pairs := readIndexes(t, 1, func(i int, emit func(int, []int)) {
		buffer := []int{i}
		emit(0, buffer)
		buffer[0] = -1
	})
	checkAggregates(t, pairs, aggregate.TopN(2, slices.Compare[[]int]), riffle.Config{}, 1, func(int) [][]int { return [][]int{{999}, {998}} })
	checkAggregates(t, pairs, aggregate.Of(slices.Max[[]int], aggregate.Sum[int]()), riffle.Config{}, 1, func(int) int { return 499_500 })
}

func TestCombinedSlicesMayBeReused(t *testing.T) {
	job := riffle.Job[int, []int16]{
		Map: riffle.Seq(slices.Values([]int16{1000}), func(_ *riffle.Context, count int16, emit func(int, []int16)) error {
			buffer := make([]int16, 1)
			for buffer[0] = range count {
				emit(0, buffer)
			}
			return nil
		}),
		Combine: aggregate.Top(3, func(a, b int16) int { return int(b - a) }),
	}
	var output strings.Builder
	if _, err := job.Run(t.Context(), riffle.Config{Output: "-", Stdout: &output}); err != nil || output.String() != "0\t[0,1,2]\n" {
		t.Errorf("expected the three least values, got %q, %v", output.String(), err)
	}
}

func TestLargeStateIsBuiltOncePerKey(t *testing.T) {
	type histogram [500]int
	checkAggregates(t, readIndexes(t, 1, func(i int, emit func(int, int)) { emit(i%2, i/2) }), aggregate.Aggregator[int, histogram, int]{
		Add:    func(h *histogram, x int) { h[x]++ },
		Merge:  func(_, _ *histogram) { panic("Merge: expected one state for each key") },
		Result: func(h *histogram) int { return slices.Min(h[:]) },
	}, riffle.Config{}, 2, func(int) int { return 1 })
}

func TestStatesDoNotRetainInputBlocks(t *testing.T) {
	var stats runtime.MemStats
	pairs := readIndexes(t, 1, func(i int, emit func(int, string)) {
		if emit(i, strings.Repeat("x", 200_000)[:1]); i == 999 {
			runtime.GC()
			runtime.ReadMemStats(&stats)
		}
	})
	checkAggregates(t, pairs, aggregate.Max[string](), riffle.Config{}, 1000, func(int) string { return "x" })
	if stats.HeapAlloc > 100<<20 {
		t.Errorf("expected 200 MB of blocks to be freed, but the heap has %d bytes", stats.HeapAlloc)
	}
}

func TestOversizedStateIsAnError(t *testing.T) {
	padding := strings.Repeat("x", 1000)
	pairs := readIndexes(t, 70, func(i int, emit func(int, string)) { emit(7, strconv.Itoa(i)+padding) })
	_, _, err := pipeline.Collect(t.Context(), pipeline.AggregateByKey(pairs, aggregate.DistinctCount[string]()), riffle.Config{Memory: 128 << 20})
	if err == nil || !strings.Contains(err.Error(), "state exceeds the memory budget") || !strings.Contains(err.Error(), "--memory") {
		t.Errorf("expected an error that names --memory, got %v", err)
	}
}

func TestCheckTestsAggregatorLaws(t *testing.T) {
	pairs := readIndexes(t, 1, func(i int, emit func(int, int)) { emit(0, i+1) })
	add := func(state *int, x int) { *state += x }
	for expected, merge := range map[string]func(state, other *int){
		"zero state is not empty": func(state, other *int) { *state = *other },
		"Add and Merge disagree":  func(state, other *int) { *state = max(*state, *other) },
	} {
		a := aggregate.Aggregator[int, int, int]{Add: add, Merge: merge, Result: func(state *int) int { return *state }}
		if _, _, err := pipeline.Collect(t.Context(), pipeline.AggregateByKey(pairs, a), riffle.Config{Check: true}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("expected an error with %q, got %v", expected, err)
		}
	}
	valid := aggregate.Three(aggregate.Sum[int](), aggregate.ApproxDistinctCount[int](), aggregate.ApproxQuantiles[int](0),
		func(sum int, count int64, _ []float64) [2]int { return [2]int{sum, int(count)} })
	if _, _, err := pipeline.Collect(t.Context(), pipeline.AggregateByKey(pairs, valid), riffle.Config{Check: true}); err != nil {
		t.Errorf("expected valid aggregators to pass, got %v", err)
	}
}
