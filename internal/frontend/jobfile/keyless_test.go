package jobfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

func TestKeylessAggregateOverNoRows(t *testing.T) {
	t.Chdir(t.TempDir())
	storagetest.Put(t, storage.Local{}, ".", map[string]string{"zero.csv": "", "zero.jsonl": "", "header.csv": "k,v\n", "rows.csv": "k,v\na,1\nb,2\n"})
	const dropAll = "steps: [filter: k == 'z']\n"
	for _, test := range []struct{ name, path, job, expected string }{
		{"zero-byte file", "zero.csv", "aggregate: {n: count(), s: sum(v)}", "n,s\n0,\n"},
		{"header only", "header.csv", "aggregate: {n: count()}", "n\n0\n"},
		{"all filtered", "rows.csv", dropAll + "aggregate: {n: count(v), d: distinct(v), m: median(v), l: list(v)}", "n,d,m,l\n0,0,,\n"},
		{"JSON nulls", "zero.jsonl", "aggregate: {n: count(), s: sum(v), j: join(k)}", `{"n":0,"s":null,"j":null}` + "\n"},
		{"then", "header.csv", "aggregate: {n: count()}\nthen: [set: {m: n + 1}]", "n,m\n0,1\n"},
		{"then filters the row", "rows.csv", "aggregate: {n: count()}\nthen: [filter: n == 0]", "n\n"},
		{"first stage", "header.csv", "stages:\n- aggregate: {n: count()}\n- {key: n, aggregate: {m: count()}}", "n,m\n0,1\n"},
		{"last stage", "header.csv", "stages:\n- {key: k, aggregate: {n: count()}}\n- aggregate: {m: count(), s: sum(n)}", "m,s\n0,\n"},
		{"partitions", "header.csv", "aggregate: {n: count()}\npartition: {parts: 3}\noutput: {empty-parts: false}", "n\n0\n"},
		{"partitions with rows", "rows.csv", "aggregate: {n: count()}\npartition: {parts: 3}\noutput: {empty-parts: false}", "n\n2\n"},
		{"total order with rows", "rows.csv", "aggregate: {n: count()}\npartition: {total-order: true, parts: 3}\noutput: {empty-parts: false}", "n\n2\n"},
		{"with a key", "rows.csv", dropAll + "key: k\naggregate: {n: count()}", "k,n\n"},
	} {
		if actual, err := runJob(t, test.job, newConfig(test.path)); actual != test.expected || err != nil {
			t.Errorf("%s: expected %q, got %q, %v", test.name, test.expected, actual, err)
		}
	}
}

func TestHotKeyFindingRequiresKey(t *testing.T) {
	t.Chdir(t.TempDir())
	storagetest.Put(t, storage.Local{}, ".", map[string]string{"in.csv": "k,v\n" + strings.Repeat(",1\n", 100)})
	for text, expectedCount := range map[string]int{
		"aggregate: {n: count()}": 0, "aggregate: {m: median(v)}": 0, "order: v\nlimit: 3": 0,
		"key: k\naggregate: {n: count()}": 1,
	} {
		job := &jobfile.Job{Name: "job.yaml", Text: fmt.Append(nil, "version: 1\n", text)}
		config := riffle.Config{Inputs: []string{"in.csv"}, Output: "-", Stdout: new(strings.Builder)}
		if err := job.Resolve(t.Context(), config); err != nil {
			t.Fatal(err)
		}
		if report, err := job.Run(t.Context(), config); len(report.Findings) != expectedCount || err != nil {
			t.Errorf("%s: expected %d findings, got %v, %v", text, expectedCount, report.Findings, err)
		}
	}
}

func TestErrorNamesOnlyARealKey(t *testing.T) {
	setUpFiles(t, map[string]string{"in.csv": "k,v\n{},9223372036854775807\n{},1\n"})
	const job = "input: {columns: {v: int}}\naggregate: {s: sum(v)}\n"
	runJobCases(t, []jobCase{
		{"no key", "in.csv", job, "", "reduce: aggregate s: the sum does not fit"},
		{"key", "in.csv", job + "key: k", "", `reduce: key "{}": aggregate s`},
	})
}
