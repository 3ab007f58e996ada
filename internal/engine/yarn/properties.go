package yarn

import (
	"maps"
	"regexp"
	"strconv"

	"github.com/riffle-mr/riffle/internal/engine/cluster"
)

// Tasks write their own output, but Streaming requires a directory. This one is in the
// application master's container, which YARN removes, so no file system is needed.
const noOutput = "file:///proc/self/cwd/no-output"

// fixed holds the properties that the backend's own working depends on.
var fixed = map[string]string{
	"mapreduce.framework.name":                      "yarn",
	"mapreduce.job.ubertask.enable":                 "false", // the input only seems small
	"mapreduce.map.failures.maxpercent":             "0",
	"mapreduce.reduce.failures.maxpercent":          "0",
	"mapreduce.map.java.opts":                       jvmOptions,
	"mapreduce.reduce.java.opts":                    jvmOptions,
	"mapreduce.task.io.sort.mb":                     "128",
	"mapreduce.task.io.sort.factor":                 "100",
	"mapreduce.reduce.shuffle.input.buffer.percent": "0.5",
	"mapreduce.reduce.input.buffer.percent":         "0.5",
	"mapreduce.client.output.filter":                "FAILED",
	"mapreduce.output.fileoutputformat.compress":    "false",
	"stream.non.zero.exit.is.failure":               "true",
	"stream.stderr.reporter.prefix":                 "reporter:",
	"stream.jobconf.truncate.limit":                 "20000", // the list of inputs would not fit in an environment
}

// smallJobDefaults shorten a stage's fixed cost. A job waits for several polls of each kind, which
// are a second apart by default, and its application master ends before optimizing compilation pays off.
var smallJobDefaults = map[string]string{
	"mapreduce.client.progressmonitor.pollinterval":         "200",
	"yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": "200",
	"yarn.app.mapreduce.am.env.JDK_JAVA_OPTIONS":            "-XX:TieredStopAtLevel=1",
}

const maxSmallJobTaskCount = 200

// buildProperties returns the configuration of a stage's Streaming job, apart from its input.
func buildProperties(bundle *cluster.JobBundle, stageSpec cluster.StageSpec) map[string]string {
	conf := map[string]string{"mapreduce.job.name": bundle.Name}
	if stageSpec.Maps+stageSpec.Reduces <= maxSmallJobTaskCount {
		maps.Copy(conf, smallJobDefaults)
	}
	for _, phase := range []string{"map", "reduce"} {
		conf["mapreduce."+phase+".memory.mb"] = strconv.Itoa(bundle.TaskMiB + jvmMiB)
		conf["mapreduce."+phase+".env.GLIBC_TUNABLES"] = glibcTunables
		if bundle.Cores > 0 {
			conf["mapreduce."+phase+".cpu.vcores"] = strconv.Itoa(bundle.Cores)
		}
	}
	// What concerns records is the job's affair, and would garble blocks. Secrets
	// would show on the job's web page, and only the job could need them.
	hadoops := regexp.MustCompile(`^(mapreduce|mapred|yarn|hadoop|dfs|ipc)\.`)
	records := regexp.MustCompile(`\.class$|\.new-api$|^mapred(uce)?\.(input|output|partition|text|fieldsel|(job\.)?cache|job\.(maps|reduces)$|(map|reduce)\.tasks$)`)
	// A name such as mapreduce.job.hdfs-servers.token-renewal.exclude only configures tokens.
	secret := regexp.MustCompile(`(?i)secret|passw|(token|credentials?|(access|api|private|account)[._-]?key)$`)
	for name, value := range bundle.Settings {
		if hadoops.MatchString(name) && !records.MatchString(name) && !secret.MatchString(name) {
			if current, ok := oldNames[name]; ok {
				name = current
			}
			conf[name] = value
		}
	}
	maps.Copy(conf, fixed)
	return conf
}

// oldNames holds the old spellings of properties that are also set here.
var oldNames = map[string]string{
	"mapred.job.name":             "mapreduce.job.name",
	"mapred.job.map.memory.mb":    "mapreduce.map.memory.mb",
	"mapred.job.reduce.memory.mb": "mapreduce.reduce.memory.mb",
}
