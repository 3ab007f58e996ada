package jobfile_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
)

func resolveJob(t *testing.T, text string, config riffle.Config) *jobfile.Job {
	t.Helper()
	job := &jobfile.Job{Name: "job.yaml", Text: []byte("version: 1\n" + text)}
	if err := job.Resolve(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	return job
}

func TestOptimizerRules(t *testing.T) {
	setUpFiles(t, map[string]string{
		"large.csv": "k,a,b,unused\n" + strings.Repeat("x,1,2,3\n", 1000),
		"small.csv": "k,name\nx,one\n",
	})
	for _, test := range []struct {
		rule, paths, job string
		// The plan, which lists its last node first, must have each text once, in this order.
		expected []string
	}{
		{"prune columns", "large.csv", "key: [k]\naggregate: {s: sum(a)}", []string{"scan csv [k, a]"}},
		{
			"share subexpressions", "large.csv", "aggregate: {s: sum(a * b), t: sum(a * b + 1)}",
			[]string{" + ", " * "},
		},
		{
			"push a filter below a join", "large.csv small.csv", "steps: [{join: {key: {k: k}, count-unmatched: false}}, {filter: name == 'one'}]",
			[]string{"join on", "| filter", "| scan"},
		},
		{
			"keep a filter above an outer side", "large.csv small.csv", "steps: [{join: {key: {k: k}, type: left, count-unmatched: false}}, {filter: name != 'one'}]",
			[]string{"filter", "join on"},
		},
		{
			"keep a filter that can fail", "large.csv small.csv", "steps: [{join: {key: {k: k}, count-unmatched: false}}, {filter: a > 1}]",
			[]string{"filter", "join on"},
		},
		{
			"broadcast the smaller side", "small.csv large.csv", "steps: [{join: {key: {k: k}, count-unmatched: false}}]\naggregate: {n: count()}",
			[]string{"broadcast the left side"},
		},
		{
			"shuffle a full join", "large.csv small.csv", "steps: [{join: {key: {k: k}, type: full}}]",
			[]string{"shuffle both sides"},
		},
		{"filter before a last sort", "large.csv", "order: [k]\nthen: [{filter: k != 'y'}]", []string{"sort", "filter"}},
	} {
		var output bytes.Buffer
		config := newConfig(test.paths)
		if err := resolveJob(t, test.job, config).Explain(config, &output); err != nil {
			t.Fatal(err)
		}
		plan, _, _ := strings.Cut(output.String(), "Stage 1")
		rest := plan
		for _, text := range test.expected {
			var isFound bool
			if _, rest, isFound = strings.Cut(rest, text); !isFound || strings.Count(plan, text) != 1 {
				t.Errorf("%s: expected %q once each, in that order, in\n%s", test.rule, test.expected, plan)
				break
			}
		}
	}
}

// The hot key's rows take several times the budget.
func TestJoinStrategiesAgreeOnHotKeys(t *testing.T) {
	const hotRowCount = 30_000
	padding := strings.Repeat("p", 100)
	hot := []byte("k,hot\n")
	for i := range hotRowCount {
		hot = fmt.Appendf(hot, "x,%d%s\n", i, padding)
	}
	setUpFiles(t, map[string]string{"hot.csv": string(hot), "cold.csv": "k,cold\nx,1\ny,2\nx,3\n"})
	hotLeft, hotRight := []byte("hot,cold\n"), []byte("hot,cold\n")
	for i := range 2 * hotRowCount {
		hotLeft = fmt.Appendf(hotLeft, "%d%s,%d\n", i/2, padding, 1+i%2*2)
		hotRight = fmt.Appendf(hotRight, "%d%s,%d\n", i%hotRowCount, padding, 1+i/hotRowCount*2)
	}
	for paths, expected := range map[string][]byte{"hot.csv cold.csv": hotLeft, "cold.csv hot.csv": hotRight} {
		for broadcastLimit, memory := range map[int64]int64{0: 1 << 20, 1 << 30: 256 << 20} {
			var output bytes.Buffer
			config := newConfig(paths)
			config.Output, config.Stdout, config.Memory, config.TempDir = "-", &output, memory, t.TempDir()
			job := resolveJob(t, "steps: [{join: {key: {k: k}, count-unmatched: false}}, {select: [hot, cold]}]\noutput: {format: csv}", config)
			job.BroadcastLimit = broadcastLimit
			if _, err := job.Run(t.Context(), config); err != nil || !bytes.Equal(output.Bytes(), expected) {
				t.Errorf("%s with BroadcastLimit %d: got %v and %d bytes, expected %d: %.300s", paths, broadcastLimit, err, output.Len(), len(expected), &output)
			}
		}
	}
}
