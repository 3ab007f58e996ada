//go:build linux

package cluster_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// newMocked returns a client whose Hadoop is the mock, with the given fault.
func newMocked(t *testing.T, fault string) *client {
	t.Parallel()
	c := newClient(t)
	check(os.Mkdir(c.path("mock"), 0o700))
	c.link("mock/mapred")
	c.link("mock/hadoop")
	c.env = append(c.env, "PATH="+c.path("mock")+":"+os.Getenv("PATH"), "MOCK_DIR="+c.path("mock"), "MOCK_FAULT="+strings.ReplaceAll(fault, "$DIR", c.dir))
	return c
}

func (c *client) local(args ...string) *process {
	return c.start(slices.Concat([]string{"./job", "--split-size=70KB"}, args)...)
}

// yarn runs every stage on the cluster.
func (c *client) yarn(args ...string) *process {
	return c.local(slices.Concat([]string{"--engine=yarn", "-Driffle.client.max.bytes=1"}, args)...)
}

func (c *client) mockLog() string { return string(must(os.ReadFile(c.path("mock/log")))) }

func TestSameAsLocal(t *testing.T) {
	for _, command := range []string{
		"totals in", "totals --workers=2 --compress=gzip in", "totals in/empty",
		"in-order -Ddb.password=x in/b in", "secondary in", "total-order in", "folders in", "map-only in",
		"large-values --memory=32MiB in", "chain --files=greeting in",
	} {
		t.Run(command, func(t *testing.T) {
			c, args := newMocked(t, ""), strings.Fields(command+" out")
			c.yarn(args...).succeeds().mustEqual(t, c.local(args...).succeeds())
		})
	}
}

// Each task runs several times to its end, and each reduce once on half its input.
func TestRepeatedAttemptsCountOnce(t *testing.T) {
	for _, command := range []string{"chain --files=greeting in out", "map-only in out"} {
		t.Run(command, func(t *testing.T) {
			c, args := newMocked(t, "repeat"), strings.Fields(command)
			c.yarn(args...).succeeds().mustEqual(t, c.local(args...).succeeds())
		})
	}
}

func TestKilledTasksAreRetried(t *testing.T) {
	c := newMocked(t, "")
	g := c.newGate("map", "reduce")
	p := c.yarn("totals", g.flag(), "in", "out")
	for _, phase := range []string{"map", "reduce"} {
		check(syscall.Kill(g.held(p, phase, 1)[0], syscall.SIGKILL))
		g.open(phase)
	}
	p.succeeds().mustEqual(t, c.local("totals", "in", "out").succeeds())
}

func TestResultsOutweighTheBackendsClient(t *testing.T) {
	c := newMocked(t, "lose-touch")
	c.yarn("totals", "in/b", "out").succeeds().mustEqual(t, c.local("totals", "in/b", "out").succeeds())
}

func TestFailuresAreExplained(t *testing.T) {
	for _, test := range []struct{ name, fault, command, says string }{
		{"user's error", "", "totals in bad", `job: map: bad:9001: strconv.Atoi: parsing "soon": invalid syntax`},
		{"missing side file", "", "chain in/b", `there is no side file named "greeting"`},
		{"panic", "", "panic -Driffle.client.max.bytes=0 in", "map task 0: the program exited with status 2\npanic: on another goroutine"},
		{"log.Fatal", "", "fatal -Driffle.client.max.bytes=0 in", "no database"},
		{"exit 0", "", "vanish -Driffle.client.max.bytes=0 in", "ended before every map task's blocks had come"},
		{"another job", "", "fickle in", "the task built the job"},
		{"damage", "damage", "secondary in", "corrupted in the cluster's shuffle"},
		{"unseen input", "hide $DIR/in", "totals in", "nodes cannot see the input in/a"},
		{"unseen output", "hide $DIR/.out.riffle", "totals in", "nodes cannot see the output out"},
		{"other platform", "", "totals --cluster-binary=foreign in", "nodes cannot run the program, which is for neither amd64 nor arm64"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := newMocked(t, test.fault)
			if c.put(map[string]string{"bad": strings.Repeat("ann /home 1\n", 9000) + "bob /home soon\n"}); strings.Contains(test.command, "foreign") {
				c.foreignBinary()
			}
			c.yarn(strings.Fields(test.command+" out")...).fails(1, test.says, "application=application_1_0001", "http://localhost/proxy/1/")
		})
	}
}

func TestMainRunsBeforeCLI(t *testing.T) {
	c := newMocked(t, "")
	c.link("own-flags")
	c.env = append(c.env, "TZ=Asia/Tokyo")
	const label = "it's \"$HOME\" `id` *\n#\\"
	start := func(engine, required string) *process {
		return c.start("./own-flags", "-label", label, "--password=secret1", "--token", "secret2", "-require", required, "--", "--engine", engine,
			"-Ddb.password=hunter2", "-D", "token=hunter2'", "in/b", "out")
	}
	actual := start("yarn", "PATH").succeeds()
	actual.mustEqual(t, start("local", "PATH").succeeds())
	if expected := strconv.Quote(label) + " secret1 secret2 Asia/Tokyo hunter2hunter2'"; !strings.Contains(actual.Files["part-r-00000"], expected) {
		t.Errorf("expected %q in the output, got %.200q", expected, actual.Files["part-r-00000"])
	}
	if log := c.mockLog(); strings.Contains(log, "secret1") || strings.Contains(log, "secret2") {
		t.Errorf("Hadoop's arguments or properties contain a secret:\n%s", log)
	}
	start("yarn", "CLIENT_LABEL").fails(1, "before it called package cli")
}

func TestRefusals(t *testing.T) {
	c := newMocked(t, "")
	c.put(map[string]string{
		"mac":                    "\xcf\xfa\xed\xfe" + strings.Repeat("\x00", 100),
		"kerberos/core-site.xml": "<configuration><property><name>hadoop.security.authentication</name><value>kerberos</value></property></configuration>",
	})
	c.env = append(c.env, "HADOOP_CONF_DIR="+c.path("kerberos"))
	for _, test := range []struct {
		command string
		status  int
		says    string
	}{
		{"in -", 1, "cannot write to standard output"},
		{"- out", 1, "cannot read standard input"},
		{"missing out", 1, "input missing does not exist"},
		{"hdfs:///in out", 1, "uses Kerberos"},
		{"--cluster-binary=mac in out", 1, "is not built for Linux"},
		{"-Dmapreduce.map.memory.mb=600 in out", 1, "at least 684"},
		{"--engine=spark --conf=spark.submit.deployMode=cluster in out", 1, "the driver must run beside this program"},
		{"--engine=mesos in out", 2, "no engine named"},
		{"--master=local in out", 2, "are for --engine spark"},
		{"--engine=local --cluster-binary=job in out", 2, "is for --engine yarn"},
		{"--check in out", 2, "leave out --engine"},
	} {
		c.yarn(strings.Fields("totals "+test.command)...).fails(test.status, test.says)
	}
	if _, err := os.Stat(c.path("mock/log")); err == nil {
		t.Errorf("a job was submitted:\n%s", c.mockLog())
	}
}

func TestPropertiesPassButSecretsDoNot(t *testing.T) {
	c := newMocked(t, "")
	p := c.yarn("in-order", "-Dmapreduce.job.queuename=reports", "-Dmapred.job.map.memory.mb=1024", "-Dmapreduce.reduce.memory.mb=768",
		"-Dmapreduce.job.output.key.comparator.class=Reversed", "-Ddb.password=hunter2", "-Dmapreduce.jdbc.password=hunter2", "-Dhadoop.service.token=hunter2", "in/b", "out")
	if out := p.succeeds(); !strings.Contains(out.Files["part-r-00000"], "!hunter2") {
		t.Errorf("tasks lack the shipped value or the setting: %.100q", out.Files["part-r-00000"])
	}
	log := c.mockLog()
	if !strings.Contains(log, "<name>mapreduce.job.queuename</name><value>reports<") || strings.Contains(log, "hunter2") || strings.Contains(log, "Reversed") {
		t.Errorf("Hadoop was given:\n%s", log)
	}
	// Three quarters of what the JVM leaves of the larger container.
	if memory := p.readReport().Memory; memory != 384<<20 {
		t.Errorf("the budget of a task is %d", memory)
	}
}

func TestInterruptKillsTheJob(t *testing.T) {
	c := newMocked(t, "")
	g := c.newGate("map")
	p := c.yarn("totals", g.flag(), "in", "out")
	tasks := g.held(p, "map", 1)
	check(p.cmd.Process.Signal(os.Interrupt))
	p.fails(1, "interrupt")
	mustEnd(t, tasks)
	if log := c.mockLog(); !strings.HasSuffix(log, "job -kill job_1_0001\nfs -rm -r -f -skipTrash /staging/me/.staging/job_1_0001\n") {
		t.Errorf("Hadoop was told:\n%s", log)
	}
}
