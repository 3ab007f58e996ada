package riffle_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/riffletest"
)

func emitWords(_ *riffle.Context, line string, emit func(string, int64)) error {
	for word := range text.Words(line) {
		emit(word, 1)
	}
	return nil
}

var wordCount = riffle.Job[string, int64]{Map: riffle.Lines(emitWords), Combine: riffle.Sum[int64]}

// emitting is a mapper that emits the pairs for each line.
func emitting[K, V any](pairs ...riffletest.Pair[K, V]) riffle.Mapper[K, V] {
	return riffle.Lines(func(_ *riffle.Context, _ string, emit func(K, V)) error {
		for _, p := range pairs {
			emit(p.Key, p.Value)
		}
		return nil
	})
}

func TestValuesArriveUnchanged(t *testing.T) {
	type inner struct {
		At    time.Time
		Small int8
	}
	type value struct {
		Text    string
		Raw     []byte
		List    []string
		Table   map[string]float64
		Pointer *inner
		Flag    bool
	}
	type key struct{ A, B string }
	want := []riffletest.Pair[key, value]{
		{Key: key{"", "\x00"}},
		{Key: key{"a", "bc"}, Value: value{Text: strings.Repeat("x", 70_000), Raw: []byte{0, '\n', 0xff}, List: []string{"a,b", "c"}}},
		{Key: key{"ab", "c"}, Value: value{Text: "a\x00b", Table: map[string]float64{"π": math.Pi}, Pointer: &inner{time.Unix(5, 6).UTC(), -7}, Flag: true}},
	}
	job := riffle.Job[key, value]{Map: emitting(want[2], want[0], want[1])}
	if got := riffletest.Run[key, value](t, job, []string{"once"}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %.40v", got)
	}
}

func TestBadTypesAreRefusedBeforeReading(t *testing.T) {
	type hidden struct {
		Name   string
		secret int //nolint:unused // the point of the type
	}
	type wired struct{ Inner struct{ Done chan int } }
	config := riffle.Config{Inputs: []string{"missing"}, Output: filepath.Join(t.TempDir(), "out")}
	for field, job := range map[string]riffle.Runner{
		"secret": riffle.Job[hidden, int]{Map: emitting[hidden, int]()},
		"Done":   riffle.Job[int, wired]{Map: emitting[int, wired]()},
		"List":   riffle.Job[struct{ List []int }, int]{Map: emitting[struct{ List []int }, int]()},
	} {
		_, err := job.Run(t.Context(), config)
		wantError(t, err, field)
	}
}

func TestJobsThatMakeNoSenseAreRefused(t *testing.T) {
	type job = riffle.Job[string, int64]
	words := wordCount.Map
	for want, j := range map[string]job{
		"no Map":              {},
		"MapOnly":             {Map: words, MapOnly: true, Combine: riffle.Sum[int64]},
		"SortValues":          {Map: words, Combine: riffle.Sum[int64], SortValues: riffle.Ascending(func(n int64) int64 { return n })},
		"not 0":               {Map: words, Partition: riffle.Hash[string](0)},
		"strictly increasing": {Map: words, Partition: riffle.Ranges(strings.ToLower, "m", "c")},
		"count from 0":        {Map: words, Partition: riffle.Lookup(strings.ToLower, map[string]int{"a": -1}, 0)},
		"takes 2 inputs":      {Map: riffle.Inputs(words, words)},
		"a sort order":        {Map: words, SortKeys: riffle.Ascending(strings.Fields)},
		"no input yet":        {Map: words.From("a").From("b")},
		"are read as (in":     {Map: riffle.After(wordCount, func(*riffle.Context, int, int64, func(string, int64)) error { return nil })},
	} {
		_, err := j.Run(t.Context(), configFor(t, "a\n"))
		wantError(t, err, want)
	}
}

func reducing(fn func(key string, values iter.Seq[int64]) error) riffle.Reducer[string, int64] {
	return riffle.Reduce(func(_ *riffle.Context, key string, values iter.Seq[int64], _ func(string, int64)) error {
		return fn(key, values)
	})
}

func TestFailuresSayWhereAndLeaveNothing(t *testing.T) {
	type job = riffle.Job[string, int64]
	boom := errors.New("boom")
	atC := func(fail func() error) riffle.Mapper[string, int64] {
		return riffle.Lines(func(c *riffle.Context, line string, emit func(string, int64)) error {
			if line == "c" {
				return fail()
			}
			return emitWords(c, line, emit)
		})
	}
	var kept iter.Seq[int64]
	for name, test := range map[string]struct {
		job  job
		want []string
	}{
		"map error":  {job{Map: atC(func() error { return boom })}, []string{"map: ", "in.txt:30003: boom"}},
		"map panic":  {job{Map: atC(func() error { panic("boom") })}, []string{"in.txt:30003: panic: boom", "job_test.go:"}},
		"map Goexit": {job{Map: atC(func() error { runtime.Goexit(); return nil })}, []string{"in.txt:30003", "Goexit"}},
		"combine": {job{Map: wordCount.Map, Combine: func(a, b int64) int64 { panic("boom") }},
			[]string{`combine: key "a": panic: boom`}},
		"overflow": {job{Map: emitting(riffletest.Pair[string, int64]{Key: "big", Value: math.MaxInt64 / 20_000}), Combine: riffle.Sum[int64]},
			[]string{`key "big"`, "overflows int64"}},
		"partition range": {job{Map: wordCount.Map, Partition: riffle.PartitionFunc(1, func(k string, _ int) int { return strings.Count(k, "b") })},
			[]string{`partition: key "b"`, "returned 1", "0 to 0"}},
		"partition range, combining": {job{Map: wordCount.Map, Combine: riffle.Sum[int64], Partition: riffle.PartitionFunc(2, func(k string, _ int) int { return -strings.Count(k, "c") })},
			[]string{`partition: key "c"`, "returned -1", "0 to 1"}},
		"reduce error": {job{Map: wordCount.Map, Reduce: reducing(func(string, iter.Seq[int64]) error { return boom })},
			[]string{`reduce: key "a": boom`}},
		"values twice": {job{Map: wordCount.Map, Reduce: reducing(func(_ string, values iter.Seq[int64]) error {
			_, _ = slices.Collect(values), slices.Collect(values)
			return nil
		})}, []string{`key "a"`, "only once"}},
		"values late, and the panic swallowed": {job{Map: wordCount.Map, Reduce: reducing(func(_ string, values iter.Seq[int64]) error {
			defer func() { _ = recover() }()
			if kept == nil {
				kept = values
			} else {
				_ = slices.Collect(kept)
			}
			return nil
		})}, []string{`key "b"`, "only once"}},
		"line break": {job{Map: emitting(riffletest.Pair[string, int64]{Key: "a\nb", Value: 1})}, []string{"line break"}},
		"tab":        {job{Map: emitting(riffletest.Pair[string, int64]{Key: "a\tb", Value: 1})}, []string{"shift the columns"}},
	} {
		t.Run(name, func(t *testing.T) {
			config := configFor(t, strings.Repeat("a\n", 30_001)+"b\nc\n")
			config.SplitSize, config.Memory = 10_000, 1<<20
			goroutines := runtime.NumGoroutine()
			report, err := test.job.Run(t.Context(), config)
			wantError(t, err, test.want...)
			if _, ok := errors.AsType[*riffle.Error](err); !ok || report.Error != err.Error() {
				t.Errorf("got a %T, and %q in the report", err, report.Error)
			}
			wantNothingLeft(t, config, goroutines)
		})
	}
}

func wantNothingLeft(t *testing.T, config riffle.Config, goroutines int) {
	t.Helper()
	if beside, _ := os.ReadDir(filepath.Dir(config.Output)); len(beside) != 1 {
		t.Errorf("left beside the input: %v", beside)
	}
	if temp, _ := os.ReadDir(config.TempDir); len(temp) != 0 {
		t.Errorf("left in the temporary folder: %v", temp)
	}
	// A goroutine that has signalled its end may not have returned yet.
	for deadline := time.Now().Add(5 * time.Second); runtime.NumGoroutine() > goroutines; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines, after %d before the run", runtime.NumGoroutine(), goroutines)
		}
	}
}

func TestCancelling(t *testing.T) {
	for _, phase := range []string{"map", "reduce"} {
		ctx, cancel := context.WithCancel(t.Context())
		job := riffle.Job[string, int64]{
			Map: riffle.Lines(func(c *riffle.Context, line string, emit func(string, int64)) error {
				if phase == "map" && line == "90000" {
					cancel()
				}
				return emitWords(c, line, emit)
			}),
			Reduce: reducing(func(string, iter.Seq[int64]) error { cancel(); return nil }),
		}
		config := configFor(t, numbers(0, 100_000))
		config.Memory = 1 << 20
		goroutines := runtime.NumGoroutine()
		if _, err := job.Run(ctx, config); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", phase, err)
		}
		wantNothingLeft(t, config, goroutines)
	}
}

func numbers(from, to int) string {
	var b []byte
	for n := from; n < to; n++ {
		b = append(strconv.AppendInt(b, int64(n), 10), '\n')
	}
	return string(b)
}

func TestCountersAndRejects(t *testing.T) {
	job := riffle.Job[int, int64]{
		Map: riffle.Lines(func(c *riffle.Context, line string, emit func(int, int64)) error {
			n, err := strconv.Atoi(line)
			if err != nil {
				return riffle.Reject(err)
			}
			c.Count("digits", strconv.Itoa(len(line)), 1)
			emit(n%10, 1)
			return nil
		}),
		Combine:   riffle.Sum[int64],
		Partition: riffle.Modulo(3, func(n int) int { return n }),
	}
	input := numbers(0, 5000) + "five\n" + numbers(5000, 10_000) + "ten\n"
	config := configFor(t, input)
	config.SplitSize = 3000
	report, err := job.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	for counter, want := range map[[2]string]int{
		{"digits", "2"}: 90, {"digits", "4"}: 9000, {"riffle", "REJECTED_RECORDS"}: 2,
		{taskCounters, "MAP_INPUT_RECORDS"}: 10_002, {taskCounters, "MAP_OUTPUT_RECORDS"}: 10_000,
		{taskCounters, "COMBINE_INPUT_RECORDS"}: 10_000, {taskCounters, "REDUCE_INPUT_GROUPS"}: 10, {taskCounters, "REDUCE_OUTPUT_RECORDS"}: 10,
		{"org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter", "BYTES_READ"}:      len(input),
		{"org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter", "BYTES_WRITTEN"}: 10 * len("0\t1000\n"),
	} {
		if got := report.Counter(counter[0], counter[1]); got != int64(want) {
			t.Errorf("%v is %d, want %d", counter, got, want)
		}
	}
	var samples []string
	for _, s := range report.Stages[0].Rejected[0].Samples {
		samples = append(samples, fmt.Sprint(filepath.Base(s.File), ":", s.Line, " ", s.Record))
	}
	sameText(t, "samples", strings.Join(samples, ", "), "in.txt:5001 five, in.txt:10002 ten")
}

func TestTooManyCounters(t *testing.T) {
	job := riffle.Job[int, int]{Map: riffle.Lines(func(c *riffle.Context, line string, _ func(int, int)) error {
		c.Count("lines", line, 1)
		return nil
	})}
	_, err := job.Run(t.Context(), configFor(t, numbers(0, 20_000)))
	wantError(t, err, "more than 10000 counters")
}

// Workers take turns at compressed files, so each sees the input out of order.
func TestValuesOfSeveralLargeStreamsStayInOrder(t *testing.T) {
	const files, each = 3, 40_000
	folder := t.TempDir()
	for file := range files {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		for n := range each {
			fmt.Fprintf(w, "%0200d\n", file*each+n)
		}
		w.Close()
		writeFile(t, filepath.Join(folder, fmt.Sprint(file, ".gz")), packed.String())
	}
	mapper := riffle.Lines(func(_ *riffle.Context, line string, emit func(struct{}, int)) error {
		n, err := strconv.Atoi(line)
		emit(struct{}{}, n)
		return err
	})
	for _, job := range []riffle.Job[struct{}, int]{{Map: mapper}, {Map: mapper, MapOnly: true}} {
		var out bytes.Buffer
		if _, err := job.Run(t.Context(), riffle.Config{Inputs: []string{folder}, Output: "-", Stdout: &out, Workers: 4, Memory: 4 << 20}); err != nil {
			t.Fatal(err)
		}
		sameText(t, "values", out.String(), numbers(0, files*each))
	}
}

func TestTasksKeepStateAndKnowWhereTheyAre(t *testing.T) {
	job := riffle.Job[string, string]{
		Map: riffle.MapTask(text.Lines{}, func(c *riffle.Context, lines iter.Seq[string], emit func(string, string)) error {
			seen := 0
			for line := range lines {
				if seen++; line == "bad" {
					c.Reject(errors.New("bad"))
					continue
				}
				emit(line, fmt.Sprint(filepath.Base(c.File()), "@", c.Offset(), c.Setting("mark")))
			}
			emit("seen", strconv.Itoa(seen))
			return nil
		}),
		Partition: riffle.Ranges(strings.ToLower, "m", "z"),
		Reduce: riffle.ReduceTask(func(c *riffle.Context, groups iter.Seq2[string, iter.Seq[string]], emit func(string, string)) error {
			var all []string
			for key, values := range groups {
				all = append(all, key+"="+strings.Join(slices.Collect(values), "+"))
			}
			emit(fmt.Sprint(c.Partition(), "/", c.Partitions()), strings.Join(all, " "))
			return nil
		}),
	}
	config := configFor(t, "b\nbad\r\na\nb")
	config.Settings = map[string]string{"mark": "!"}
	files, report := riffletest.Files(t, job, config)
	sameFiles(t, "output", files, map[string]string{
		"part-r-00000": "0/3\ta=in.txt@7! b=in.txt@0!+in.txt@9!\n", "part-r-00001": "1/3\tseen=4\n", "part-r-00002": "2/3\t\n",
	})
	if s := report.Stages[0].Rejected[0].Samples[0]; s.Line != 2 {
		t.Errorf("rejected %+v", s)
	}
}

func TestSecondarySort(t *testing.T) {
	type pair = riffletest.Pair[string, int]
	job := riffle.Job[string, int]{
		Map:        emitting(pair{Key: "ann", Value: 10}, pair{Key: "Cy", Value: 3}, pair{Key: "ann", Value: 9}, pair{Key: "bob", Value: 1}),
		Partition:  riffle.Hash[string](4),
		SortValues: riffle.Ascending(func(n int) int { return n }),
		Reduce: riffle.Reduce(func(_ *riffle.Context, name string, values iter.Seq[int], emit func(string, []int)) error {
			emit(name, slices.Collect(values))
			return nil
		}),
	}
	calls := riffletest.Run[string, []int](t, job, []string{""})
	slices.SortFunc(calls, func(a, b riffletest.Pair[string, []int]) int { return strings.Compare(a.Key, b.Key) })
	sameText(t, "calls", fmt.Sprint(calls), "[{Cy [3]} {ann [9 10]} {bob [1]}]")

	job.Partition, job.SortKeys = riffle.Hash[string](1), riffle.Ascending(strings.ToLower)
	job.SortValues = riffle.Ascending(func(int) bool { return true }).Then(riffle.Descending(func(n int) int { return n }))
	sameText(t, "calls", fmt.Sprint(riffletest.Run[string, []int](t, job, []string{""})), "[{ann [10 9]} {bob [1]} {Cy [3]}]")
}

func TestOneJobRunsSeveralTimesAtOnce(t *testing.T) {
	var wg sync.WaitGroup
	for n := 1; n <= 6; n++ {
		wg.Go(func() {
			var out bytes.Buffer
			config := riffle.Config{Inputs: []string{"-"}, Stdin: strings.NewReader(strings.Repeat("a b a\n", n*10_000)), Output: "-", Stdout: &out}
			if _, err := wordCount.Run(t.Context(), config); err != nil || out.String() != fmt.Sprintf("a\t%d\nb\t%d\n", n*20_000, n*10_000) {
				t.Errorf("%d: %q, %v", n, &out, err)
			}
		})
	}
	wg.Wait()
}
