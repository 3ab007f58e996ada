//go:build linux && integration

package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// checkWorkloads compares the pipeline examples, two table workloads and the Pentaho example with
// local runs. Unless the tests are short, a worker is killed during a task of each.
func (c realCluster) checkWorkloads(programs string) {
	random, table := rand.New(rand.NewPCG(19, 1)), []byte("id3,v1,v3\n")
	for range 20_000 {
		table = fmt.Appendf(table, "id%d,%d,%.6f\n", random.IntN(3000), random.IntN(5), 100*random.Float64())
	}
	c.put(map[string]string{"groupby.csv": string(table)})
	expand := strings.NewReplacer("ROOT", must(filepath.Abs("../../..")))
	workloads := [][2]string{
		{"revenue", "revenue ROOT/examples/revenue/customer.csv ROOT/examples/revenue/orders.csv ROOT/examples/revenue/lineitem.csv"},
		{"pentaho", `riffle run ROOT/examples/pentaho/job.kjb --partition={"modulo":"int(split(key,'\\t')[1])"} ROOT/examples/weblog/sample.tsv`},
		{"sessions", "sessions ROOT/examples/sessions/sample.csv"},
		{"tfidf", "tfidf --partitions=2 ROOT/examples/tfidf/sample"},
		{"pagerank", "pagerank ROOT/examples/pagerank/sample.tsv"},
		{"groupby-3", "riffle run ROOT/bench/jobs/tables/groupby-3.yaml groupby.csv"},
		{"tpch-3", "riffle run ROOT/bench/jobs/tables/tpch-3.yaml ROOT/examples/revenue/lineitem.csv ROOT/examples/revenue/orders.csv ROOT/examples/revenue/customer.csv"},
	}
	if testing.Short() { // each stage takes YARN half a minute
		workloads = map[string][][2]string{"spark": workloads[:2]}[c.engine]
	}
	for _, workload := range workloads {
		c.Run(workload[0], func(t *testing.T) {
			c := realCluster{&client{T: t, dir: c.dir, env: c.env}, c.engine, c.web, c.worker}
			command := append(strings.Fields(expand.Replace(workload[1])), workload[0]+"-result")
			program := command[0]
			command[0] = filepath.Join(programs, program)
			expected := c.start(command...).succeeds()
			p := c.submit(command...)
			if !testing.Short() {
				restart := c.killWorkerOf(c.stopNextTask(p, program))
				restart()
			}
			p.succeeds().mustEqual(t, expected)
		})
	}
}

// checkGraphFeatures runs a loop with shared stages and broadcasts, checkpoints and a sink.
func (c realCluster) checkGraphFeatures() {
	loop := []string{"./job", "pipeline", "-Driffle.client.max.bytes=1", "in", "out"}
	c.submit(loop...).succeeds().mustEqual(c.T, c.start(loop...).succeeds())

	resumable := []string{"./job", "resumable", "--checkpoint-dir=checkpoints", "in", "out"}
	expected := c.submit(resumable...).succeeds()
	p := c.submit(resumable...)
	if p.succeeds().mustEqual(c.T, expected); !p.readReport().Stages[0].Resumed {
		c.Error("expected the first stage to be resumed")
	}

	directory := c.TempDir()
	check(os.WriteFile(filepath.Join(directory, "kill"), nil, 0o600))
	c.submit("./job", "sink", "-Dsink="+directory, "in/a", "out").succeeds()
	if actual, expected := must(os.ReadFile(filepath.Join(directory, "published"))), must(os.ReadFile(c.path("in/a"))); !slices.Equal(actual, expected) {
		c.Errorf("the sink: expected the %d bytes of the input, got %d", len(expected), len(actual))
	}
}
