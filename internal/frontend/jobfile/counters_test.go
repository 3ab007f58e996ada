package jobfile_test

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"

	pq "github.com/parquet-go/parquet-go"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/stats"
)

// sumCounters returns the counters of a group that are not 0, summed over all stages.
func sumCounters(report *riffle.Report, group string) map[string]int64 {
	sums := map[string]int64{}
	for _, stage := range report.Stages {
		for name, n := range stage.Counters[group] {
			sums[name] += n
		}
	}
	maps.DeleteFunc(sums, func(_ string, n int64) bool { return n == 0 })
	return sums
}

// checkCounters runs a job with broadcast and with shuffled joins, and compares a group of counters.
func checkCounters(t *testing.T, paths, text, group string, expected map[string]int64) {
	t.Helper()
	var outputs [2]bytes.Buffer
	for i, broadcastLimit := range []int64{0, 1 << 30} {
		config := newConfig(paths)
		config.Output, config.Stdout = "-", &outputs[i]
		job := resolveJob(t, text+"\noutput: {format: csv}", config)
		job.BroadcastLimit = broadcastLimit
		report, err := job.Run(t.Context(), config)
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		if actual := sumCounters(report, group); !maps.Equal(actual, expected) {
			t.Errorf("BroadcastLimit %d: expected %v, got %v\n%s", broadcastLimit, expected, actual, text)
		}
	}
	if outputs[0].String() != outputs[1].String() {
		t.Errorf("the strategies give different output for\n%s", text)
	}
}

func TestUnmatchedCountsOfLargeJoinsAreExactOrAbsent(t *testing.T) {
	type fact struct{ ID, Code, Shop int64 }
	facts, text := make([]fact, 100_000), []byte("ID,Code,Shop\n")
	for i := range facts {
		facts[i] = fact{int64(i), int64(i % 100), int64(i % 10)}
		text = fmt.Appendf(text, "%d,%d,%d\n", i, i%100, i%10)
	}
	setUpFiles(t, map[string]string{"facts.csv": string(text), "codes.csv": "Code,name\n7,a\n8,b\n500,c\n", "shops.csv": "Shop\n7\n"})
	if err := pq.WriteFile("facts.parquet", facts); err != nil {
		t.Fatal(err)
	}
	const codes, shops, filter = "join: {file: codes.csv, key: Code MODE}", ", join: {file: shops.csv, key: Shop MODE}", ", filter: name == 'a' and ID < 500"
	const noCode, noShop = "rows with no match in codes.csv", "rows with no match in shops.csv"
	for _, test := range []struct {
		paths, steps       string
		isCountedByDefault bool
		expected           map[string]int64
	}{
		{"facts.csv", codes, true, map[string]int64{noCode: 98_000}},
		{"facts.csv", codes + shops, true, map[string]int64{noCode: 98_000, noShop: 1000}},
		{"facts.parquet", codes + shops, false, map[string]int64{noCode: 98_000, noShop: 1000}},
		{"facts.parquet", codes + filter, false, map[string]int64{noCode: 98_000}},
		{"facts.parquet", "filter: ID < 1000, " + codes, false, map[string]int64{noCode: 980}},
		{"facts.parquet", "lookup: {file: codes.csv, key: Code MODE}", true, map[string]int64{noCode: 98_000}},
		{"facts.parquet", "join: {file: codes.csv, key: Code, type: anti MODE}", true, map[string]int64{noCode: 98_000}},
		{"facts.parquet", "join: {file: codes.csv, key: Code, type: semi MODE}", false, map[string]int64{noCode: 98_000}},
		{"facts.csv", "join: {file: codes.csv, key: Code, type: full MODE}", true, map[string]int64{noCode: 98_000, "rows of codes.csv with no match": 1}},
		{"codes.csv", "join: {file: facts.csv, key: Code MODE}", false, map[string]int64{"rows with no match in facts.csv": 1}},
	} {
		for mode, isCounted := range map[string]bool{"": test.isCountedByDefault, ", count-unmatched: true": true, ", count-unmatched: false": false} {
			var expected map[string]int64
			if isCounted {
				expected = test.expected
			}
			checkCounters(t, test.paths, "steps: ["+strings.ReplaceAll(test.steps, " MODE", mode)+"]\naggregate: {n: count()}", stats.UnmatchedGroup, expected)
		}
	}
}

func TestCountStepSeesEveryRowOnce(t *testing.T) {
	setUpFiles(t, map[string]string{
		"in/year=2025/a.csv": "k,amount,tags\nx,-5,a b\ny,3,c\n",
		"in/year=2026/a.csv": "k,amount,tags\nx,-2,d\nz,,e f\n",
		"keys.csv":           "k,name\nx,one\n",
	})
	for text, expected := range map[string]int64{
		"steps: [count: {counter: n}, filter: year == '2026', select: k]":                             4,
		"steps: [filter: year == '2026', count: {counter: n}]":                                        2,
		"steps: [count: {counter: n, where: amount < 0, by: amount}]":                                 -7,
		"steps: [count: {counter: n, where: k == 'none', by: int(tags)}, count: {counter: n, by: 2}]": 8,
		"steps: [join: {file: keys.csv, key: k, type: left}, count: {counter: n}, filter: k == 'y']":  4,
		"steps: [join: {file: keys.csv, key: k, steps: [count: {counter: n}]}, filter: name == '']":   1,
		"skip-bad: true\nsteps: [explode: {field: tags, separator: ' '}, count: {counter: n}]":        6,
		"steps: [count: {counter: n}]\nkey: k\npartition: {total-order: true, parts: 2}":              4,
		"key: k\naggregate: {rows: count()}\nthen: [count: {counter: n, where: rows == 1}]":           2,
	} {
		checkCounters(t, "in", text, stats.JobGroup, map[string]int64{"n": expected})
	}
}
