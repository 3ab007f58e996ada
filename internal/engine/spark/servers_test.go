//go:build linux && integration

package spark

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Each test starts its own cluster, since it needs a configuration of its own.

// A testJob is a working directory with the riffle command, a mapper and an input file.
type testJob struct {
	*testing.T
	directory string
}

const inputLineCount = 20_000

func newTestJob(t *testing.T, mapperScript string) testJob {
	job := testJob{t, t.TempDir()}
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", job.directory, "../../../cmd/riffle").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	var input strings.Builder
	for i := range inputLineCount {
		fmt.Fprintf(&input, "key%d\tvalue%d\n", i%997, i)
	}
	if err := cmp.Or(
		os.WriteFile(filepath.Join(job.directory, "input"), []byte(input.String()), 0o600),
		os.WriteFile(filepath.Join(job.directory, "mapper.sh"), []byte("#!/bin/sh\n"+mapperScript), 0o700),
	); err != nil {
		t.Fatal(err)
	}
	return job
}

// runScript runs a shell script with the servers that environment selects. In the
// script, `run_job OUTPUT FLAGS...` runs a streaming job with several maps and reduces.
func (j testJob) runScript(script string, environment ...string) (log string) {
	j.Helper()
	runPath, err := filepath.Abs("../../../integration/run")
	if err != nil {
		j.Fatal(err)
	}
	const prelude = `run_job() {
	./riffle streaming -files "file://$PWD/mapper.sh" -mapper mapper.sh -reducer sort -numReduceTasks 2 \
		-input "file://$PWD/input" -output "file://$PWD/$@" --split-size 128KB --report "$1.json"
}
`
	command := exec.Command(runPath, "exec", "sh", "-ec", prelude+script)
	command.Dir, command.Env = j.directory, append(os.Environ(), environment...)
	output, err := command.CombinedOutput()
	if err != nil {
		j.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func (j testJob) checkTaskBudget(reportName string, expectedMiB int64) {
	j.Helper()
	var report struct{ Memory int64 }
	data, err := os.ReadFile(filepath.Join(j.directory, reportName))
	if err = cmp.Or(err, json.Unmarshal(data, &report)); err != nil {
		j.Fatal(err)
	}
	if report.Memory != expectedMiB<<20 {
		j.Errorf("%s: a task's budget is %d MiB, expected %d", reportName, report.Memory>>20, expectedMiB)
	}
}

func (j testJob) checkLog(log string, expectedTexts ...string) {
	j.Helper()
	for _, expected := range expectedTexts {
		if !strings.Contains(log, expected) {
			j.Errorf("the log lacks %q:\n%s", expected, log)
		}
	}
}

// One job covers the version, multi-core executors and secrets, as each job costs several JVM start-ups.
func TestStandaloneMaster(t *testing.T) {
	// The mapper fails unless both secrets arrived and the driver's command line has neither.
	job := newTestJob(t, `set -e
if [ -n "$RIFFLE_TASK_DIR" ]; then
	[ "$FIRST_PASSWORD $SECOND_PASSWORD" = 'swordfish\é =: swordfish2' ]
	command_line=$(ps -ww -eo args | grep "[S]parkSubmit.*$TEST_TMPDIR")
	case $command_line in *swordfish*) exit 1 ;; esac
fi
cat`)
	versions := []string{"3.3", "3.5", "4.1"}
	if testing.Short() { // package cluster tests the default version
		versions = versions[:1]
	}
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			job := testJob{t, job.directory}
			log := job.runScript(`rm -rf expected actual
run_job expected
TMPDIR=$PWD run_job actual --engine spark --conf spark.executor.memoryOverhead=1664m \
	--conf spark.executorEnv.TEST_TMPDIR="$PWD" --conf 'spark.executorEnv.FIRST_PASSWORD=swordfish\é =:' \
	--conf spark.driver.extraJavaOptions=-Dspark.executorEnv.SECOND_PASSWORD=swordfish2
diff -r expected actual`,
				"RIFFLE_SERVERS=spark", "RIFFLE_SPARK_VERSION="+version, "RIFFLE_SPARK_WORKER_CORES=2", "LC_ALL=C.UTF-8")
			job.checkLog(log, "application=app-")   // the master comes from spark-defaults.conf
			job.checkTaskBudget("actual.json", 384) // ((1664 - 384) / 2 cores - 128) * 3/4
		})
	}
}

func TestYARNMaster(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a YARN cluster")
	}
	job := newTestJob(t, "cat")
	log := job.runScript(`run_on_yarn() {
	run_job "$@" --engine spark --master yarn --conf "spark.yarn.jars=local:$SPARK_HOME/jars/*" --conf spark.executor.instances=1 \
		--conf spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1 --conf spark.executorEnv.SPARK_LOCAL_IP=127.0.0.1
}
echo spark.executor.memory 3g >>"$SPARK_CONF_DIR/spark-defaults.conf"
run_job expected
run_on_yarn rejected --conf spark.executor.cores=2 --conf spark.executor.memory=8g || echo "exit status $?"
run_on_yarn actual --conf spark.executor.cores=2
diff -r expected actual`, "RIFFLE_SERVERS=hdfs yarn spark")
	job.checkLog(log, "exit status 1", "needs spark.executor.memory=8192m", "yarn.scheduler.maximum-allocation-mb",
		"application=application_", "largest container has 3584 MiB, so executors have spark.executor.memory=1024m")
	job.checkTaskBudget("actual.json", 720) // ((3584 - 1024 - 384) / 2 cores - 128) * 3/4
}

// Spark logs a task without preferred locations as PROCESS_LOCAL.
func TestMapsPreferBlockHosts(t *testing.T) {
	if testing.Short() {
		t.Skip("starts HDFS")
	}
	job := newTestJob(t, "")
	job.runScript(`mkdir events
./riffle sort input "$RIFFLE_TEST_HDFS/input"
./riffle sort input expected
./riffle sort "$RIFFLE_TEST_HDFS/input" actual --engine spark --master 'local[2]' --report report.json \
	--conf spark.executor.memoryOverhead=1664m --conf spark.eventLog.enabled=true --conf spark.eventLog.compress=false \
	--conf spark.eventLog.dir="file://$PWD/events"
diff -r expected actual
grep -rq '"Locality":"NODE_LOCAL"' events`, "RIFFLE_SERVERS=hdfs spark")
	job.checkTaskBudget("report.json", 384) // ((1664 - 384) / 2 cores - 128) * 3/4
}
