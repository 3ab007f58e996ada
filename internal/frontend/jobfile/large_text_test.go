package jobfile_test

import (
	"fmt"
	"strings"
	"testing"
)

// Each job makes several times the text that one batch may hold, so its batches are split.
func TestBatchesWithLargeText(t *testing.T) {
	var numbers strings.Builder
	for i := range 300 {
		fmt.Fprintln(&numbers, i)
	}
	longKey := strings.Repeat("x", 30_000)
	setUpFiles(t, map[string]string{
		"numbers.csv": "n\n" + numbers.String(),
		"explode.csv": "k,v\n" + longKey + "," + strings.Repeat("a ", 299) + "b\n",
		"one.csv":     "n\n1\n",
	})
	runJobCases(t, []jobCase{
		{name: "set", paths: "numbers.csv", job: `steps: [set: {x: 'padLeft(n, 50000, " ")'}]` + "\naggregate: {total: sum(len(x)), last: last(trim(x)), max: max(n)}", expected: "total,last,max | 15000000,299,299"},
		{name: "filter", paths: "numbers.csv", job: `steps: [filter: 'n != "7" and padLeft(n, 50000, " ") endsWith "99"']`, expected: "n | 99 | 199 | 299"},
		{name: "failure position", paths: "numbers.csv", job: `steps: [require: 'not (padLeft(n, 50000, " ") endsWith "250")']`, expectedError: "numbers.csv:252"},
		{name: "sink", paths: "explode.csv", job: `steps: [explode: {field: v, separator: " "}]`, expected: "k,v | " + strings.Repeat(longKey+",a | ", 299) + longKey + ",b"},
		{name: "sorted sink", paths: "explode.csv", job: `steps: [explode: {field: v, separator: " "}]` + "\nkey: [v desc]", expected: "k,v | " + longKey + ",b" + strings.Repeat(" | "+longKey+",a", 299)},
		{name: "JSON row limit", paths: "one.csv", job: `steps: [set: {a: 'padLeft(n, 34000000, " ")', b: a}]` + "\noutput: {format: jsonl}", expectedError: "the JSON output row is larger than 64 MiB"},
	})
}
