//go:build linux && integration

package cluster_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/storagetest"
)

// A realCluster is one that integration/run has started.
type realCluster struct {
	*client
	engine, web, worker string
}

func TestRealClusters(t *testing.T) {
	programs := t.TempDir()
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", programs, "./cmd/riffle",
		"./examples/wordcount", "./examples/clickstream", "./examples/decades", "./examples/weblog", "./examples/feeds",
		"./examples/sessions", "./examples/tfidf", "./examples/pagerank", "./examples/revenue")
	if build.Dir = "../../.."; build.Run() != nil {
		t.Fatal("the programs do not build")
	}
	for engine, worker := range map[string]string{"yarn": "nodemanager", "spark": "sparkworker"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			web := os.Getenv("RIFFLE_TEST_" + strings.ToUpper(engine))
			if web == "" {
				t.Fatal("there is no cluster; run the tests through integration/run")
			}
			step := func(name string, test func(realCluster)) {
				t.Run(name, func(t *testing.T) { test(realCluster{newClient(t), engine, web, worker}) })
			}
			step("same", func(c realCluster) { c.sameAsLocal(programs) })
			step("failure", realCluster.explainsFailure)
			step("interrupt", realCluster.interruptKillsTheApplication)
			step("workloads", func(c realCluster) { c.checkWorkloads(programs) })
			if !testing.Short() {
				step("graphs", realCluster.checkGraphFeatures)
			}
			// Last, as it leaves one worker. A NodeManager that restarted at once would refuse the
			// shuffle's fetches before YARN had noticed the loss, and use up the reduce's attempts.
			step("kills", realCluster.survivesKills)
		})
	}
}

func (c realCluster) submit(command ...string) *process {
	last := len(command) - 1
	return c.start(slices.Insert(slices.Clone(command), last-min(1, strings.Count(command[last-1], "-output")), "--engine="+c.engine)...)
}

func (c realCluster) sameAsLocal(programs string) {
	hdfs, s3 := storagetest.ServerDir(c, cli.Storage(), "RIFFLE_TEST_HDFS"), storagetest.ServerDir(c, cli.Storage(), "RIFFLE_TEST_S3")
	examples, samples := must(filepath.Abs("../../../examples")), map[string]string{"visits": string(must(os.ReadFile(c.path("in/a"))))}
	for _, path := range must(filepath.Glob(examples + "/*/sample.*")) {
		samples[filepath.Base(filepath.Dir(path))] = string(must(os.ReadFile(path)))
	}
	storagetest.Put(c, cli.Storage(), hdfs, samples)
	storagetest.Put(c, cli.Storage(), s3, samples)
	c.put(map[string]string{"users.sh": "cut -d ' ' -f 1; echo reporter:counter:own,tasks,1 >&2"})
	expand := strings.NewReplacer("BIN", programs, "EXAMPLES", examples, "HDFS", hdfs, "S3", s3)
	lines := []string{
		"BIN/weblog S3/weblog S3/result",
		"BIN/riffle sort --partitions=2 --split-size=100KB HDFS/visits HDFS/result",
		"./job chain --files=greeting in/a result",
		"BIN/wordcount --split-size=100KB HDFS/visits HDFS/result",
		"BIN/clickstream HDFS/clickstream HDFS/result",
		"BIN/decades HDFS/decades HDFS/result",
		"BIN/feeds HDFS/feeds HDFS/result",
		"BIN/riffle run EXAMPLES/pageviews/job.yaml HDFS/pageviews HDFS/result",
		"BIN/riffle streaming -files users.sh -mapper users.sh -reducer uniq -numReduceTasks 2 -input HDFS/visits -output HDFS/result",
	}
	if testing.Short() { // each job takes half a minute to start its JVMs
		lines = lines[:3]
	}
	for _, line := range lines {
		command := strings.Fields(expand.Replace(line))
		want, start := c.start(command...).succeeds(), time.Now()
		c.submit(command...).succeeds().mustEqual(c.T, want)
		c.Log(line, time.Since(start))
	}
}

func (c realCluster) explainsFailure() {
	c.put(map[string]string{"bad": "ann /home 1\nbob /home soon\n"})
	once := map[string]string{"yarn": "-Dmapreduce.map.maxattempts=1", "spark": "--conf=spark.task.maxFailures=1"}
	c.submit("./job", "totals", once[c.engine], "bad", "out").fails(1, `map: bad:2: strconv.Atoi: parsing "soon"`, "application=app", "tracking=http")
}

func (c realCluster) interruptKillsTheApplication() {
	g := c.newGate("map")
	p := c.submit("./job", "totals", g.flag(), "-Dmapreduce.job.queuename=reports", "in/b", "out")
	tasks := g.held(p, "map", 1)
	check(p.cmd.Process.Signal(os.Interrupt))
	p.fails(1, "interrupt")
	mustEnd(c.T, tasks)

	id := regexp.MustCompile(`application=(\S+)`).FindStringSubmatch(p.stderr.String())[1]
	response, err := http.Get(c.web + map[string]string{"yarn": "/ws/v1/cluster/apps/" + id, "spark": "/json/"}[c.engine])
	check(err)
	defer response.Body.Close()
	var state struct {
		App        struct{ State, FinalStatus, Queue string }
		ActiveApps []any
	}
	text := must(io.ReadAll(response.Body))
	check(json.Unmarshal(text, &state))
	if len(state.ActiveApps) > 0 || c.engine == "yarn" && (state.App.FinalStatus != "KILLED" || state.App.Queue != "root.reports") {
		c.Errorf("the cluster says %s", text)
	}
}

// One job loses a map task, a reduce task, and then a worker with all that it holds.
func (c realCluster) survivesKills() {
	g := c.newGate("map", "reduce")
	p := c.submit("./job", "totals", g.flag(), "-Driffle.client.max.bytes=0", "--split-size=100KB", "in/a", "out")
	check(syscall.Kill(g.held(p, "map", 1)[0], syscall.SIGKILL))
	g.open("map")
	first := g.held(p, "reduce", 1)[0]
	check(syscall.Kill(first, syscall.SIGKILL))
	c.killWorkerOf(slices.DeleteFunc(g.held(p, "reduce", 2), func(pid int) bool { return pid == first })[0])
	g.open("reduce")
	p.succeeds().mustEqual(c.T, c.start("./job", "totals", "--split-size=100KB", "in/a", "out").succeeds())
}
