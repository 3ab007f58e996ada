//go:build linux && integration

package cluster_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/storagetest"
)

// The maps' inputs differ in length and store, so Hadoop's task numbers differ from the plan's.
func TestYARNRunsLocalMapsInSmallContainers(t *testing.T) {
	c := newClient(t)
	hdfs := storagetest.ServerDir(c, cli.Storage(), "RIFFLE_TEST_HDFS")
	storagetest.Put(c, cli.Storage(), hdfs, map[string]string{"a,1": string(must(os.ReadFile(c.path("in/a"))))})
	check(os.Mkdir(c.path("bin"), 0o700))
	script := fmt.Sprintf("#!/bin/bash\nset -o pipefail\n%q \"$@\" 2>&1 | tee -a %q\n", must(exec.LookPath("mapred")), c.path("client.log"))
	check(os.WriteFile(c.path("bin/mapred"), []byte(script), 0o700))
	c.env = append(c.env, "PATH="+c.path("bin")+":"+os.Getenv("PATH"))

	c.put(map[string]string{"local": strings.Repeat("u1 /p1 5\n", 13_000)})
	arguments := []string{"--split-size=120KB", "local", hdfs + "/a,1", "out"}
	actual := c.start(slices.Concat([]string{"./job", "in-order", "--engine=yarn", "-Dmapreduce.map.memory.mb=1024", "-Dmapreduce.map.maxattempts=1"}, arguments)...).succeeds()
	actual.mustEqual(t, c.start(slices.Concat([]string{"./job", "in-order"}, arguments)...).succeeds())
	if log := string(must(os.ReadFile(c.path("client.log")))); !strings.Contains(log, "number of splits:3") || !strings.Contains(log, "Data-local map tasks=2") {
		t.Errorf("expected 3 maps, of which 2 are data-local:\n%s", log)
	}
}

// The map lasts twice the timeout and succeeds. The reduce then hangs. The timeout includes a JVM's start-up.
func TestYARNTimesOutOnlyHungTasks(t *testing.T) {
	if testing.Short() {
		t.Skip("takes over two minutes")
	}
	newClient(t).start("./job", "delayed", "--engine=yarn", "-Ddelay=records,blocked", "-Dmapreduce.task.timeout=30000",
		"-Dmapreduce.task.timeout.check-interval-ms=500", "-Dmapreduce.map.maxattempts=1", "-Dmapreduce.reduce.maxattempts=2", "in/b", "out",
	).fails(1, "_r_000000_0 timed out: it made no progress for 30 s")
}
