package riffle_test

import (
	"context"
	"fmt"
	"io"
	"iter"
	"math"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/format/jsonl"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/engine"
	"github.com/riffle-mr/riffle/internal/engine/local"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/stats"
)

type countJob = riffle.Job[string, int64]

func sumJobs(jobs ...countJob) countJob {
	var mappers []riffle.Mapper[string, int64]
	for _, job := range jobs {
		mappers = append(mappers, riffle.After(job, func(_ *riffle.Context, word string, count int64, emit func(string, int64)) error {
			emit(word, count)
			return nil
		}))
	}
	return countJob{Map: riffle.Inputs(mappers...), Combine: riffle.Sum[int64]}
}

// newWeightedCount returns jobs that differ only in a captured variable.
//
//go:noinline
func newWeightedCount(weight int64) countJob {
	return countJob{Combine: riffle.Sum[int64], Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(string, int64)) error {
		emit(line, weight)
		return nil
	})}
}

func runToString(t *testing.T, job riffle.Runner, config riffle.Config) (string, *riffle.Report, error) {
	var stdout strings.Builder
	config.Output, config.Stdout, config.TempDir = "-", &stdout, t.TempDir()
	report, err := job.Run(t.Context(), config)
	return stdout.String(), report, err
}

func TestSharedJobRunsOnce(t *testing.T) {
	first, second := writeFile(t, filepath.Join(t.TempDir(), "first"), "a\nb\na\n"), writeFile(t, filepath.Join(t.TempDir(), "second"), "b\n")
	count, double := newWeightedCount(1), newWeightedCount(2)
	fixedCount, diamonds := count, count
	fixedCount.Map = count.Map.From(first)
	for range 40 {
		diamonds = sumJobs(diamonds, diamonds)
	}
	for _, test := range []struct {
		name                   string
		job                    countJob
		config                 riffle.Config
		expected               string
		stageCount, inputCount int
	}{
		{"From", sumJobs(fixedCount, fixedCount), riffle.Config{}, "a\t4\nb\t2\n", 2, 3},
		{"shared input", sumJobs(count, count), riffle.Config{Inputs: []string{first}}, "a\t4\nb\t2\n", 2, 3},
		{"repeated input", sumJobs(count, count), riffle.Config{Inputs: []string{first, first}}, "a\t4\nb\t2\n", 2, 3},
		{"shared stdin", sumJobs(count, count), riffle.Config{Inputs: []string{"-"}, Stdin: strings.NewReader("a\nb\n")}, "a\t2\nb\t2\n", 2, 2},
		{"two depths", sumJobs(count, sumJobs(count)), riffle.Config{Inputs: []string{first}}, "a\t4\nb\t2\n", 3, 3},
		{"diamonds", diamonds, riffle.Config{Inputs: []string{first}}, "a\t2199023255552\nb\t1099511627776\n", 41, 3},
		{"different inputs", sumJobs(count, count), riffle.Config{Inputs: []string{first, second}}, "a\t2\nb\t2\n", 3, 4},
		{"different closures", sumJobs(count, double), riffle.Config{Inputs: []string{first, first}}, "a\t6\nb\t3\n", 3, 6},
		{"shared and separate", sumJobs(count, double, count), riffle.Config{Inputs: []string{first, second}}, "a\t4\nb\t4\n", 3, 4},
		{"shared slice", sumJobs(count, count), riffle.Config{Slices: []any{[]string{"a", "b"}}}, "a\t2\nb\t2\n", 2, 2},
		{"different slices", sumJobs(count, count), riffle.Config{Slices: []any{[]string{"a"}, []string{"b", "b"}}}, "a\t1\nb\t2\n", 3, 3},
	} {
		actual, report, err := runToString(t, test.job, test.config)
		if err != nil || actual != test.expected || len(report.Stages) != test.stageCount {
			t.Errorf("%s: expected %q from %d stages, got %q from %d, %v", test.name, test.expected, test.stageCount, actual, len(report.Stages), err)
		}
		if expected := (stats.Records{In: int64(test.inputCount), Out: 2}); report.Records != expected {
			t.Errorf("%s: expected records %+v, got %+v", test.name, expected, report.Records)
		}
	}
}

func TestSlicesKeepOrderAndAreValidated(t *testing.T) {
	job, expected := countJob{Map: newWeightedCount(1).Map, MapOnly: true}, strings.Builder{}
	lines := make([]string, 100_000)
	for i := range lines {
		lines[i] = fmt.Sprint(i)
		fmt.Fprintf(&expected, "%d\t1\n", i)
	}
	if actual, _, err := runToString(t, job, riffle.Config{Slices: []any{lines}, Workers: 3}); err != nil || actual != expected.String() {
		t.Errorf("expected the %d lines in order, got %d bytes, %v", len(lines), len(actual), err)
	}
	for message, config := range map[string]riffle.Config{
		"[]int":              {Slices: []any{[]int{1}}},
		"Slices[0] is nil":   {Slices: []any{nil}},
		"given 2":            {Slices: []any{lines, lines}},
		"cannot both be set": {Slices: []any{lines}, Inputs: []string{"-"}},
	} {
		if _, _, err := runToString(t, job, config); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("expected an error with %q, got %v", message, err)
		}
	}
}

func TestDataThatFitsIsNotSpilled(t *testing.T) {
	padding := strings.Repeat("x", 1000)
	sort := countJob{Map: riffle.Seq(func(yield func(int) bool) {
		for i := 0; i < 30_000 && yield(i); i++ {
		}
	}, func(_ *riffle.Context, i int, emit func(string, int64)) error {
		emit(fmt.Sprint(i, padding), 1)
		return nil
	})}
	for _, test := range []struct {
		job       countJob
		memory    int64
		mustSpill bool
	}{{sort, 128 << 20, false}, {sumJobs(sort), 256 << 20, false}, {sumJobs(sort), 16 << 20, true}} {
		report, err := test.job.Run(t.Context(), riffle.Config{Output: "-", Stdout: io.Discard, TempDir: t.TempDir(), Memory: test.memory, Workers: 2})
		if spilledBytes := report.Counter(stats.RiffleGroup, stats.SpilledBytes); err != nil || spilledBytes > 0 != test.mustSpill {
			t.Errorf("30 MB in a budget of %d bytes: %d bytes spilled, error %v", test.memory, spilledBytes, err)
		}
	}
}

// poolRecordingEngine is the local engine, and sends the pool of each run.
type poolRecordingEngine chan *memory.Pool

func (e poolRecordingEngine) Run(ctx context.Context, job *engine.Job, result *stats.Result) error {
	e <- job.Env.Budget.Pool
	return local.Engine{}.Run(ctx, job, result)
}

func TestOnlyRunsWithoutBudgetSharePool(t *testing.T) {
	for _, budget := range []int64{0, 64 << 20} {
		pools := make(poolRecordingEngine, 2)
		var wg sync.WaitGroup
		for range cap(pools) {
			wg.Go(func() {
				actual, _, err := runToString(t, newWeightedCount(1), riffle.Config{Slices: []any{[]string{"a", "a"}}, Memory: budget, Engine: pools})
				if err != nil || actual != "a\t2\n" {
					t.Errorf("expected a count of 2, got %q, %v", actual, err)
				}
			})
		}
		wg.Wait()
		firstPool := <-pools
		if isShared := firstPool == <-pools; isShared != (budget == 0) {
			t.Errorf("Memory %d: pool shared is %t", budget, isShared)
		}
	}
}

// checkRendering compares a job without a reducer, whose mapper may render its
// records, with the same job and an identity reducer.
func checkRendering[K, V any](t *testing.T, keys []K, values []V) {
	t.Helper()
	indexes := make([]int, 2000)
	for i := range indexes {
		indexes[i] = i
	}
	successCount := 0
	for _, output := range []format.Output{text.Output{}, csv.Output{}, jsonl.Output{}} {
		job := riffle.Job[K, V]{Output: output, Partition: riffle.PartitionFunc(2, func(K, int) int { return 1 })}
		job.Map = riffle.Read(indexInput{}, func(_ *riffle.Context, i int, emit func(K, V)) error {
			emit(keys[i%len(keys)], values[i/3%len(values)])
			return nil
		})
		config := riffle.Config{Slices: []any{indexes}, Memory: 1 << 20}
		actual, _, actualErr := runToString(t, job, config)
		job.Reduce = riffle.Reduce(func(_ *riffle.Context, key K, values iter.Seq[V], emit func(K, V)) error {
			for value := range values {
				emit(key, value)
			}
			return nil
		})
		expected, _, expectedErr := runToString(t, job, config)
		if (actualErr == nil) != (expectedErr == nil) || expectedErr == nil && actual != expected {
			t.Errorf("%T, %T as %T: expected %.200q, %v; got %.200q, %v", keys, values, output, expected, expectedErr, actual, actualErr)
		}
		if expectedErr == nil {
			successCount++
		}
	}
	if successCount == 0 {
		t.Errorf("%T, %T: no format accepted the pairs", keys, values)
	}
}

// indexInput is only a record type, since Config.Slices replaces its reader.
type indexInput struct{ format.Input[int] }

func (indexInput) Layout() (format.Layout, error) { return format.Layout{}, nil }

type renderedRow struct {
	Name  string
	Count *int
	Tags  []string
}

func checkRenderingOfValues[K any](t *testing.T, keys ...K) {
	t.Helper()
	count := 7
	checkRendering(t, keys, []string{"", "plain", "a,\"b\"", "é\xff", "=1", strings.Repeat("long", 300)})
	checkRendering(t, keys, []float64{0, math.Copysign(0, -1), 1.5, 1e300, math.NaN()})
	checkRendering(t, keys, [][]byte{nil, {}, []byte("bytes")})
	checkRendering(t, keys, []struct{}{{}})
	checkRendering(t, keys, []renderedRow{{}, {"name", &count, []string{}}, {"a,b", nil, []string{"x", ""}}})
	checkRendering(t, keys, []map[string]int{nil, {}, {"b": 1, "a": 2}})
	checkRendering(t, keys, []time.Time{{}, time.Unix(1e9, 5).In(time.FixedZone("IST", 19800))})
}

func TestRenderedValuesMatchIdentityReducer(t *testing.T) {
	type compoundKey struct {
		Name string
		Year int16
	}
	instant := time.Unix(1e9, 0)
	checkRenderingOfValues(t, "", "a", "a\x00", "x,y", "\ufeffkey", strings.Repeat("key", 20))
	checkRenderingOfValues(t, int64(0), -1, math.MaxInt64, math.MinInt64)
	checkRenderingOfValues(t, 0, math.Copysign(0, -1), -2.5)
	checkRenderingOfValues(t, struct{}{})
	checkRenderingOfValues(t, compoundKey{}, compoundKey{"a", -1}, compoundKey{"a", 1})
	checkRenderingOfValues(t, instant.UTC(), instant.In(time.FixedZone("", 3600)))
	checkRenderingOfValues(t, []byte(nil), []byte{}, []byte("key"))
}
