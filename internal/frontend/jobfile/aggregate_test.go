package jobfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

func TestAggregatesOfUntypedText(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, test := range []struct{ call, values, expected string }{
		{"stddev(v)", "1700000000000000001 1700000000000000002 NA 1700000000000000003", "1"},
		{"stddev(v)", "1e-200 2e-200 3e-200", "1e-200"},
		{"stddev(v)", "1e200 2e200 3e200", "1e+200"},
		{"corr(v, v)", strings.Repeat("-1073741824 1073741823 ", 40) + "1", "1"},
		{"corr(v, -v)", "0.5 NA 1e40 3", "-1"},
		{"max(v)", "9 10.50 NA", "10.50"},
		{"min(v)", "1.0 1 01 2", "01"},
		{"min(v)", "2 01 1 1.0", "01"},
		{"top(v, 2)", "9 NA 10.50 1", `"[10.5,9]"`},
	} {
		storagetest.Put(t, storage.Local{}, ".", map[string]string{"in.csv": "v\n" + strings.ReplaceAll(test.values, " ", "\n") + "\n"})
		if actual, err := runJob(t, "aggregate:\n  result: "+test.call, newConfig("in.csv")); actual != "result\n"+test.expected+"\n" || err != nil {
			t.Errorf("%s of %s: expected %s, got %q, %v", test.call, test.values, test.expected, actual, err)
		}
	}
}

func TestExpressionsOverAggregates(t *testing.T) {
	setUpFiles(t, map[string]string{"in.csv": "k,x,s\na,1,p q\na,10,r s\na,2,t u\n"})
	for expression, expected := range map[string]string{
		"round(mean(x), 2)":                        "4.33",
		"SUM(x) / (count() - 1)":                   "6.5",
		"max(x) - min(x)":                          "9",
		"max(min(x), 5)":                           "5",
		"max(min(x, 5))":                           "5",
		"concat(upper(k), count())":                "A3",
		"n * 2":                                    "6",
		"count":                                    "3",
		"max(first(split(s, ' ')))":                "t",
		"first(last(split(s, ' ')))":               "q",
		"last(split(max(s), ' '))":                 "u",
		"join(top(s, 2), '+')":                     "t u+r s",
		"upper(join(k, '+'))":                      "A+A+A",
		"let f = first(s); last(split(f, ' '))":    "q",
		"let factor = 2; sum(x * factor) + factor": "28",
	} {
		job := fmt.Sprintf("key: k\naggregate: {n: count(), result: %q}", expression)
		if actual, err := runJob(t, job, newConfig("in.csv")); actual != "k,n,result\na,3,"+expected+"\n" || err != nil {
			t.Errorf("%s: expected %s, got %q, %v", expression, expected, actual, err)
		}
	}
	for expression, expected := range map[string]string{
		"sum(x) + x":                "outside an aggregate",
		"sum(max(x))":               "max cannot be nested in the arguments of sum",
		"round(avg(x))":             `did you mean "mean"`,
		"rond(mean(x))":             `did you mean "round"`,
		"let n = count(); sum(x/n)": "the variable n is declared outside sum",
		"round(percentile(x, 101))": "from 0 to 100",
	} {
		job := fmt.Sprintf("key: k\naggregate: {result: %q}", expression)
		if _, err := runJob(t, job, newConfig("in.csv")); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: expected an error with %q, got %v", expression, expected, err)
		}
	}
}

func TestIdenticalAggregateCallsAreComputedOnce(t *testing.T) {
	setUpFiles(t, map[string]string{"in.csv": "x\n1\n3\n"})
	const text = "aggregate: {a: median(x * 2) + 1, b: Median(x*2), c: median(x * 2), d: median(x * 3)}"
	var explanation strings.Builder
	config := newConfig("in.csv")
	if err := resolveJob(t, text, config).Explain(config, &explanation); err != nil {
		t.Fatal(err)
	}
	if logicalPlan, _, _ := strings.Cut(explanation.String(), "Stage"); strings.Count(logicalPlan, "= median($") != 2 {
		t.Errorf("expected 2 calls of median, got\n%s", logicalPlan)
	}
	if actual, err := runJob(t, text, config); actual != "a,b,c,d\n5,4,4,6\n" || err != nil {
		t.Errorf("got %q, %v", actual, err)
	}
}

func TestApproxDistinctIsIndependentOfSplits(t *testing.T) {
	var input strings.Builder
	input.WriteString("k,v\n")
	distinctCounts := []int{3, 1024, 1025, 5000, 40_000}
	for i := range 200_000 {
		distinctCount := distinctCounts[i%len(distinctCounts)]
		fmt.Fprintf(&input, "%d,v%d\n", distinctCount, i/len(distinctCounts)%distinctCount)
	}
	setUpFiles(t, map[string]string{"in.csv": input.String()})
	const job = "key: k\naggregate:\n  estimate: approxDistinct(v)\n  isValid: 'abs(estimate / int(k) - 1) <= (int(k) > 1024 ? 0.03 : 0)'"
	expected, err := runJob(t, job, riffle.Config{Inputs: []string{"in.csv"}, Workers: 1})
	if err != nil || strings.Count(expected, "true") != len(distinctCounts) {
		t.Fatalf("got %q, %v", expected, err)
	}
	if actual, err := runJob(t, job, riffle.Config{Inputs: []string{"in.csv"}, Workers: 4, Memory: 1 << 20, SplitSize: 20_000}); actual != expected || err != nil {
		t.Errorf("with 4 workers: expected %q, got %q, %v", expected, actual, err)
	}
}

// The keys repeat too seldom for the table, so rows bypass it, sooner with less memory.
func TestRareKeysGiveTheSameOutputAndCounters(t *testing.T) {
	const keyCount = 150_000
	var input, expected strings.Builder
	input.WriteString("k,v\n")
	expected.WriteString("k,total,latest,middle\n")
	for i := range 2 * keyCount {
		fmt.Fprintf(&input, "k%06d,%d\n", i%keyCount, i)
	}
	for i := range keyCount {
		fmt.Fprintf(&expected, "k%06d,%d,%d,%d\n", i, 2*i+keyCount, i+keyCount, i+keyCount/2)
	}
	t.Chdir(t.TempDir())
	storagetest.Put(t, storage.Local{}, ".", map[string]string{"in.csv": input.String()})
	for _, config := range []riffle.Config{{Workers: 1}, {Workers: 3, Memory: 32 << 20}} {
		var output strings.Builder
		config.Inputs, config.Output, config.Stdout = []string{"in.csv"}, "-", &output
		job := &jobfile.Job{Name: "job.yaml", Text: []byte("version: 1\nkey: k\naggregate: {total: sum(v), latest: last(v), middle: median(v)}")}
		if err := job.Resolve(t.Context(), config); err != nil {
			t.Fatal(err)
		}
		report, err := job.Run(t.Context(), config)
		if err != nil || output.String() != expected.String() {
			t.Fatalf("%d workers: got error %v and output %.200q", config.Workers, err, output.String())
		}
		counters := report.Stages[0].Counters[stats.TaskGroup]
		if counters[stats.MapOutputRecords] != 2*keyCount || counters[stats.CombineInputRecords] != 2*keyCount || counters[stats.CombineOutputRecords] != keyCount {
			t.Errorf("%d workers: got counters %v for %d rows and %d keys", config.Workers, counters, 2*keyCount, keyCount)
		}
	}
}
