package pipeline_test

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/format/parquet"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

func TestSharedCollectionIsComputedOnce(t *testing.T) {
	p := pipeline.New()
	var callCount atomic.Int64
	doubled := pipeline.Map(pipeline.Read(p, "in", recordLines), func(r record) record {
		callCount.Add(1)
		return record{r.Key, 2 * r.Value}
	})
	pipeline.Write(doubled, "all", text.Output{})
	pipeline.Write(pipeline.AggregateByKey(doubled, sumAggregator), "sums", csv.Output{})
	output, report := runPipeline(t, p, riffle.Config{}, "2\t1\n1\t2\n2\t3\n")
	expectParts(t, output+"/all", "2\t2\n1\t4\n2\t6\n")
	expectParts(t, output+"/sums", "key,value\n1,4\n2,8\n")
	if callCount.Load() != 3 || report.Records.In != 3 {
		t.Errorf("expected 3 calls and 3 records in, got %d and %d", callCount.Load(), report.Records.In)
	}
}

func TestNeighbouringMapsShareAStage(t *testing.T) {
	p := pipeline.New()
	isPositive := func(r record) bool { return r.Value > 0 }
	sums := pipeline.AggregateByKey(pipeline.Filter(pipeline.Filter(pipeline.Read(p, "in", recordLines), isPositive), isPositive), sumAggregator)
	pipeline.Write(pipeline.Named("large", pipeline.Filter(sums, func(r record) bool { return r.Value > 2 })), "", text.Output{})
	output, report := runPipeline(t, p, riffle.Config{}, "2\t1\n1\t2\n2\t3\n2\t-9\n")
	expectParts(t, output, "2\t4\n")
	if len(report.Stages) != 1 || report.Stages[0].Name != "in, aggregate, large, write" {
		t.Errorf("expected one named stage, got %d, the first named %q", len(report.Stages), report.Stages[0].Name)
	}
}

func TestSharedInputIsCountedOnceAndKeepsItsLines(t *testing.T) {
	in := recordLines
	in.SkipBad = true
	p := pipeline.New()
	records := pipeline.Read(p, "in", in)
	pipeline.Write(records, "all", text.Output{})
	pipeline.Write(pipeline.FlatMap(records, func(_ *riffle.Context, r record, emit func(int64)) error {
		if r.Value < 0 {
			return riffle.Reject(errors.New("negative"))
		}
		emit(r.Value)
		return nil
	}), "values", text.Output{})
	config := riffle.Config{Inputs: []string{"-"}, Stdin: strings.NewReader("1\t2\nx\t3\n4\t-5\n")}
	output, report := runPipeline(t, p, config)
	expectParts(t, output+"/all", "1\t2\n4\t-5\n")
	expectParts(t, output+"/values", "2\n")
	if report.Records.In != 3 || report.Records.Rejected != 2 {
		t.Errorf("expected 3 records in and 2 rejected, got %+v", report.Records)
	}
	if sample := report.Stages[1].Rejected[0].Samples[0]; sample.Line != 3 {
		t.Errorf("expected the second branch to reject line 3, got %+v", sample)
	}
}

func TestFailureCommitsNoOutput(t *testing.T) {
	p := pipeline.New()
	records := pipeline.Read(p, "in", recordLines)
	pipeline.Write(records, "first", text.Output{})
	pipeline.Write(pipeline.Named("verify", pipeline.FlatMap(records, func(_ *riffle.Context, r record, _ func(int)) error {
		return map[int64]error{3: errors.New("no threes")}[r.Key]
	})), "second", text.Output{})
	config := newConfig(t, riffle.Config{}, "1\t2\n3\t4\n")
	_, err := p.Run(t.Context(), config)
	if expected := "stage 2 (in, verify, write second): map: " + config.Inputs[0] + ":2: no threes"; err == nil || err.Error() != expected {
		t.Errorf("expected %q, got %v", expected, err)
	}
	if _, err := os.Stat(config.Output); !os.IsNotExist(err) {
		t.Errorf("expected no output, got %v", err)
	}
}

func TestPartitionsSurviveSharing(t *testing.T) {
	p := pipeline.New()
	byRange := pipeline.Keyed(pipeline.Read(p, "in", recordLines)).Partition(riffle.Ranges(func(key int64) int64 { return key }, 10, 20))
	sums := pipeline.AggregateByKey(byRange, sumAggregator)
	negated := pipeline.Map(sums, func(r record) record { return record{r.Key, -r.Value} })
	pipeline.Write(sums, "sums", text.Output{})
	pipeline.Write(negated, "negated", text.Output{})
	pipeline.Write(negated, "signs", text.Output{}, riffle.Folder[record]{Column: "sign", Value: func(r record) string { return fmt.Sprint(r.Value / max(r.Value, -r.Value)) }})
	output, _ := runPipeline(t, p, riffle.Config{}, "25\t1\n2\t2\n1\t-3\n25\t4\n")
	expectParts(t, output+"/sums", "1\t-3\n2\t2\n", "", "25\t5\n")
	expectParts(t, output+"/negated", "1\t3\n2\t-2\n", "", "25\t-5\n")
	expectParts(t, output+"/signs/sign=-1", "2\t-2\n", "25\t-5\n")
	expectParts(t, output+"/signs/sign=1", "1\t3\n")
}

func TestValueOfNoRecords(t *testing.T) {
	p := pipeline.New()
	total := getTotal(pipeline.Read(p, "in", recordLines))
	pipeline.Write(pipeline.Zip(total, total), "", text.Output{})
	output, _ := runPipeline(t, p, riffle.Config{}, "")
	expectParts(t, output, "0\t0\n")
}

type closableValue struct{ Count int }

func (*closableValue) Close() error { panic("the pipeline closed a user's value") }

func TestValueIsNotClosed(t *testing.T) {
	p := pipeline.New()
	records := pipeline.Read(p, "in", recordLines)
	values := pipeline.Map(records, func(record) closableValue { return closableValue{1} })
	value := pipeline.Aggregate(values, aggregate.Aggregator[closableValue, closableValue, closableValue]{
		Add:    func(state *closableValue, v closableValue) { state.Count += v.Count },
		Merge:  func(state, other *closableValue) { state.Count += other.Count },
		Result: func(state *closableValue) closableValue { return *state },
	})
	pipeline.Write(pipeline.MapWith(records, value, func(_ record, v closableValue) int { return v.Count }), "", text.Output{})
	output, _ := runPipeline(t, p, riffle.Config{}, newLines(2, 2))
	expectParts(t, output, "2\n2\n")
}

// newLines returns count records whose keys repeat every keyCount.
func newLines(count, keyCount int) string {
	records := make([]record, count)
	for i := range records {
		records[i] = record{int64(i * 7919 % keyCount), int64(i)}
	}
	return formatRecords(records)
}

func countShuffledPairs(report *riffle.Report, nameWord string) (count int64) {
	for _, stage := range report.Stages {
		if strings.Contains(stage.Name, nameWord) {
			count += stage.Total().Pairs
		}
	}
	return count
}

func TestJoinStrategiesAgree(t *testing.T) {
	const smallCount, largeCount = 4000, 60_000
	small, large := newLines(smallCount, smallCount), newLines(largeCount, 2*smallCount)
	for _, inputs := range [][]string{{large, small}, {small, large}} {
		var results []string
		for memory, expectedPairs := range map[int64]int64{256 << 20: 0, 1 << 20: smallCount + largeCount} {
			p := pipeline.New()
			joined := pipeline.Join(pipeline.Read(p, "left", recordLines), pipeline.Read(p, "right", recordLines))
			pipeline.Write(getTotal(pipeline.Map(joined, func(p pipeline.Pair[int64, pipeline.Joined[int64, int64]]) record {
				return record{p.Key, mix(p.Value.Left, p.Value.Right)}
			})), "", text.Output{})
			output, report := runPipeline(t, p, riffle.Config{Memory: memory}, inputs...)
			if actual := countShuffledPairs(report, "sort for join"); actual != expectedPairs {
				t.Errorf("with %d bytes: expected %d sorted pairs, got %d", memory, expectedPairs, actual)
			}
			results = append(results, readParts(t, output)...)
		}
		if results[0] != results[1] || results[0] == "0\n" {
			t.Errorf("expected one non-zero total, got %q", results)
		}
	}
}

func TestJoinKeysDoNotDependOnStrategy(t *testing.T) {
	instant := time.Date(2025, 1, 31, 23, 0, 0, 0, time.UTC)
	p := pipeline.New()
	left := pipeline.Map(pipeline.Read(p, "left", text.Lines{}), func(s string) pipeline.Pair[time.Time, string] {
		return pipeline.NewPair(instant.In(time.FixedZone("", 7200)), s)
	})
	right := pipeline.Map(pipeline.Read(p, "right", text.Lines{}), func(s string) pipeline.Pair[time.Time, string] { return pipeline.NewPair(instant, s) })
	days := pipeline.Map(pipeline.SemiJoin(left, right), func(p pipeline.Pair[time.Time, string]) int { return p.Key.Day() })
	for _, c := range []pipeline.Collection[int]{days, pipeline.Distinct(days)} {
		actual, _, err := pipeline.Collect(t.Context(), c, riffle.Config{Slices: []any{[]string{"a"}, []string{"b"}}})
		if err != nil || !slices.Equal(actual, []int{31}) {
			t.Errorf("expected the day in UTC, got %v, %v", actual, err)
		}
	}
}

// The right side spans many read windows, and one of its keys spans several.
func TestMergeOfSparseAndHotKeys(t *testing.T) {
	var rights []record
	for i := range int64(300_000) {
		rights = append(rights, record{min(i, 100_000) + max(i-200_000, 0), i})
	}
	p := pipeline.New()
	groups := pipeline.CoGroup(pipeline.Read(p, "left", recordLines), pipeline.Read(p, "right", recordLines),
		func(_ *riffle.Context, key int64, lefts, rights iter.Seq[int64], emit func(record)) error {
			for range lefts {
				emit(record{key, int64(len(slices.Collect(rights)))})
			}
			return nil
		})
	pipeline.Write(groups, "groups", text.Output{})
	left := formatRecords([]record{{199_999, 0}, {-1, 0}, {100_000, 0}, {100_000, 0}, {3, 0}, {99_999, 0}, {200_000, 0}})
	output, _ := runPipeline(t, p, riffle.Config{}, left, formatRecords(rights))
	expectParts(t, output+"/groups", "-1\t0\n3\t1\n99999\t1\n100000\t100001\n100000\t100001\n199999\t1\n200000\t0\n")

	p = pipeline.New()
	pipeline.Write(pipeline.SemiJoin(pipeline.Read(p, "left", recordLines), pipeline.Read(p, "right", recordLines)), "", text.Output{})
	output, _ = runPipeline(t, p, riffle.Config{}, left, formatRecords(rights))
	expectParts(t, output, "3\t0\n99999\t0\n100000\t0\n100000\t0\n199999\t0\n")
}

func TestWorkersShareAHotKey(t *testing.T) {
	p := pipeline.New()
	pipeline.Write(pipeline.SemiJoin(pipeline.Read(p, "left", recordLines), pipeline.Read(p, "right", recordLines)), "", text.Output{})
	hot := newLines(400_000, 1)
	output, report := runPipeline(t, p, riffle.Config{Workers: 4, SplitSize: 100_000}, hot, "0\t0\n")
	if parts := readParts(t, output); len(parts) != 1 || parts[0] != hot {
		t.Errorf("expected the left input in one part, got %d parts", len(parts))
	}
	workers := map[int]bool{}
	for _, span := range report.Stages[1].Tasks {
		if span.Phase == "reduce" {
			workers[span.Worker] = true
		}
	}
	if len(workers) < 2 {
		t.Errorf("expected several reduce workers, got %d", len(workers))
	}
}

func TestLoopReadsAndSortsConstantDataOnce(t *testing.T) {
	const keyCount, edgeCount = 3000, 9000
	for maxRounds, expectedRounds := range map[int]int{100: 4, 2: 2} {
		p := pipeline.New()
		edges := pipeline.Read(p, "edges", recordLines)
		counts := pipeline.Loop(pipeline.Read(p, "counts", recordLines), maxRounds, func(counts pipeline.Collection[record]) (pipeline.Collection[record], pipeline.Value[int64]) {
			ones := pipeline.Map(edges, func(r record) record { return record{r.Key, 1} })
			next := pipeline.AggregateByKey(pipeline.Map(pipeline.Join(ones, counts), func(p pipeline.Pair[int64, pipeline.Joined[int64, int64]]) record {
				return record{p.Key, p.Value.Left * p.Value.Right}
			}), sumAggregator)
			return next, getTotal(next)
		}, func(total int64) bool { return total >= 81*keyCount*(keyCount-1)/2 })
		pipeline.Write(getTotal(counts), "", text.Output{})
		output, report := runPipeline(t, p, riffle.Config{Memory: 1 << 20}, newLines(edgeCount, keyCount), newLines(keyCount, keyCount))
		expectParts(t, output, fmt.Sprintln(map[int]int{4: 81, 2: 9}[expectedRounds]*keyCount*(keyCount-1)/2))
		if report.Records.In != keyCount+edgeCount {
			t.Errorf("expected each input to be read once, got %d records", report.Records.In)
		}
		if actual, expected := countShuffledPairs(report, "sort for join"), int64(edgeCount+expectedRounds*keyCount); actual != expected {
			t.Errorf("expected %d sorted pairs, got %d", expected, actual)
		}
		isReported := len(report.Findings) == 1 && report.Findings[0].Kind == "unconverged"
		if isReported != (maxRounds == 2) {
			t.Errorf("with maxRounds %d: unexpected findings %v", maxRounds, report.Findings)
		}
	}
}

func TestFileIsKnownOrRefused(t *testing.T) {
	getFile := func(c *riffle.Context, _ record, emit func(string)) error {
		emit(filepath.Base(c.File()))
		return nil
	}
	p := pipeline.New()
	records := pipeline.Filter(pipeline.Read(p, "in", recordLines), func(record) bool { return true })
	files := pipeline.FlatMap(records, getFile)
	config := newConfig(t, riffle.Config{}, "1\t2\n")
	if actual, _, err := pipeline.Collect(t.Context(), files, config); err != nil || !slices.Equal(actual, []string{"input0"}) {
		t.Errorf("expected the input's name, got %q, %v", actual, err)
	}
	_, _, err := pipeline.Collect(t.Context(), pipeline.Union(files, pipeline.FlatMap(records, getFile)), config)
	if err == nil || !strings.Contains(err.Error(), "keep the path in the record") {
		t.Errorf("expected an error with a remedy, got %v", err)
	}
}

func TestInputsTakePaths(t *testing.T) {
	paths := newConfig(t, riffle.Config{}, "a", "b", "c").Inputs
	for _, test := range []struct {
		config   riffle.Config
		expected string
	}{
		{riffle.Config{Inputs: paths[:2]}, "a b c"},
		{riffle.Config{Inputs: []string{paths[2], paths[1], paths[0]}}, "c b a"},
		{riffle.Config{Inputs: paths[:2], NamedInputs: map[string][]string{"first": {paths[2]}}}, "c a b c"},
		{riffle.Config{Slices: []any{[]string{"x"}, []string{"y"}, []string{"z"}}}, "x y z"},
		{riffle.Config{Inputs: paths[:1]}, "expected a path or a slice for each input (first, second), got 1"},
		{riffle.Config{NamedInputs: map[string][]string{"frist": paths}}, `the pipeline has no input "frist"; its inputs are first, second, third`},
		{riffle.Config{Slices: []any{[]int{1}, []string{}}}, `the input "first": the mapper takes []string, but its input is []int`},
	} {
		p := pipeline.New()
		all := pipeline.Union(pipeline.Read(p, "first", text.Lines{}), pipeline.Read(p, "second", text.Lines{}), pipeline.Read(p, "third", text.Lines{}, paths[2]))
		lines, _, err := pipeline.Collect(t.Context(), all, test.config)
		if err != nil {
			lines = []string{err.Error()}
		}
		if actual := strings.Join(lines, " "); actual != test.expected {
			t.Errorf("expected %q, got %q", test.expected, actual)
		}
	}
}

func TestMistakesAreReportedBeforeAnyWork(t *testing.T) {
	type collection = pipeline.Collection[record]
	write := func(c collection) { pipeline.Write(c, "out", text.Output{}) }
	job := riffle.Job[string, int]{Map: riffle.Lines(func(*riffle.Context, string, func(string, int)) error { return nil })}
	for expected, build := range map[string]func(*pipeline.Pipeline, collection){
		"has no output": func(*pipeline.Pipeline, collection) {},
		"overlap":       func(_ *pipeline.Pipeline, c collection) { write(c); pipeline.Write(c, "OUT/a", text.Output{}) },
		"relative path": func(_ *pipeline.Pipeline, c collection) { pipeline.Write(c, "../out", text.Output{}) },
		"two inputs":    func(p *pipeline.Pipeline, _ collection) { write(pipeline.Read(p, "in", recordLines)) },
		"two pipelines": func(_ *pipeline.Pipeline, c collection) {
			write(pipeline.Union(c, pipeline.Read(pipeline.New(), "other", recordLines)))
		},
		"has to be stored": func(_ *pipeline.Pipeline, c collection) {
			shared := pipeline.Map(c, func(record) func() { return nil })
			pipeline.Write(pipeline.Map(pipeline.Union(shared, shared), func(func()) int { return 0 }), "", text.Output{})
		},
		"inside a loop": func(_ *pipeline.Pipeline, c collection) {
			pipeline.Loop(c, 1, func(state collection) (collection, pipeline.Value[int64]) {
				write(state)
				return state, getTotal(state)
			}, func(int64) bool { return true })
		},
		"takes records of type string": func(p *pipeline.Pipeline, c collection) {
			pipeline.Write(pipeline.RunJob[string, int](p, job, c), "", text.Output{})
		},
		"expected pairs of (int64, int64), got (string, int)": func(p *pipeline.Pipeline, c collection) {
			write(pipeline.RunJob[int64, int64](p, job, pipeline.Map(c, func(record) string { return "" })))
		},
	} {
		p := pipeline.New()
		build(p, pipeline.Read(p, "in", recordLines))
		report, err := p.Run(t.Context(), newConfig(t, riffle.Config{}, "1\t2\n"))
		if err == nil || !strings.Contains(err.Error(), expected) || len(report.Stages) > 0 {
			t.Errorf("expected an error with %q and no stage, got %v and %d", expected, err, len(report.Stages))
		}
	}
}

func TestTwoInputsShareStandardInput(t *testing.T) {
	p := pipeline.New()
	pipeline.Write(pipeline.Join(pipeline.Read(p, "left", recordLines), pipeline.Read(p, "right", recordLines)), "", text.Output{})
	output, _ := runPipeline(t, p, riffle.Config{Inputs: []string{"-", "-"}, Stdin: strings.NewReader("1\t2\n")})
	expectParts(t, output, "1\t2\t2\n")
}

func TestParquetLeavesOutDirectoryColumns(t *testing.T) {
	write := func(getValue func(Sale) string) (string, error) {
		p := pipeline.New()
		byAmount := pipeline.KeyBy(pipeline.Read(p, "sales", csv.Input[Sale]{}), getAmount)
		pipeline.Write(byAmount, "", parquet.Output{}, riffle.Folder[pipeline.Pair[int64, Sale]]{
			Column: "country", Value: func(p pipeline.Pair[int64, Sale]) string { return getValue(p.Value) },
		})
		config := newConfig(t, riffle.Config{}, "country,amount\nIndia,30\n")
		_, err := p.Run(t.Context(), config)
		return config.Output, err
	}
	output, err := write(getCountry)
	if err != nil {
		t.Fatal(err)
	}
	if part := readParts(t, output+"/country=India")[0]; strings.Contains(part, "Country") || !strings.Contains(part, "Amount") {
		t.Errorf("expected a file with Amount and without Country, got %q", part)
	}
	sales, _, err := pipeline.Collect(t.Context(), pipeline.Read(pipeline.New(), "sales", parquet.Input[Sale]{}, output), riffle.Config{})
	if err != nil || !slices.Equal(sales, []Sale{{"India", 30}}) {
		t.Errorf("expected the sale back, got %v, %v", sales, err)
	}
	if _, err := write(func(s Sale) string { return strings.ToLower(s.Country) }); err == nil || !strings.Contains(err.Error(), `input0:2: the directory country=india replaces the column of that name, which has "India"`) {
		t.Errorf("expected a refusal to lose the field, got %v", err)
	}
}

type panickingSink struct{ pipeline.Sink[record] }

func TestPanicsOnTheClientAreErrors(t *testing.T) {
	sinks, loops := pipeline.New(), pipeline.New()
	pipeline.WriteTo(pipeline.Read(sinks, "in", recordLines), "nil", panickingSink{})
	pipeline.Write(pipeline.Loop(pipeline.Read(loops, "in", recordLines), 1, func(c pipeline.Collection[record]) (pipeline.Collection[record], pipeline.Value[int64]) {
		return c, getTotal(c)
	}, func(int64) bool { panic("no test") }), "", text.Output{})
	for _, p := range []*pipeline.Pipeline{sinks, loops} {
		if _, err := p.Run(t.Context(), newConfig(t, riffle.Config{}, "1\t2\n")); err == nil || !strings.Contains(err.Error(), "panic: ") {
			t.Errorf("expected the panic as an error, got %v", err)
		}
	}
}
