package yarn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/riffle-mr/riffle/internal/engine/cluster"
)

// A job is what the client's log has said of one.
type job struct {
	stageSpec    cluster.StageSpec
	id, staging  string
	ended        bool
	verdict      string // how it failed
	attemptError string // why the last attempt did
	attemptID    string // of that attempt
	diagnosing   bool   // the next line says that
	patterns     []pattern
}

type pattern struct {
	*regexp.Regexp
	found func(match []string)
}

// run runs the client's command until the job ends.
func (j *job) run(ctx context.Context, command []string) error {
	environment := []string{
		"HADOOP_ROOT_LOGGER=INFO,console", // the log is Streaming's only report of a job
		// The client is short-lived, so optimizing compilation does not pay off. Later options win.
		"HADOOP_CLIENT_OPTS=-XX:TieredStopAtLevel=1 " + os.Getenv("HADOOP_CLIENT_OPTS"),
	}
	err := cluster.Command(ctx, environment, j.watch, command[0], command[1:]...)
	if err != nil && !j.ended {
		if stopErr := j.stop(); stopErr != nil {
			j.stageSpec.Warn(fmt.Sprintf("%s may still be running; stop it with `mapred job -kill %[1]s`: %v", j.id, stopErr))
		}
	}
	if err != nil && j.verdict != "" {
		return errors.New(strings.TrimSpace(j.verdict + "\n" + j.attemptError))
	}
	return err
}

// timeoutDiagnostic matches both forms in which Hadoop's releases report a timeout, in seconds.
var timeoutDiagnostic = regexp.MustCompile(`Timed out after (\d+) secs|task timeout set: (\d+)s, taskTimedOut: true`)

// recordAttemptError keeps the diagnostic of a failed attempt, and adds the remedy if Hadoop killed it.
func (j *job) recordAttemptError(diagnostic string) {
	j.attemptError = diagnostic
	if match := timeoutDiagnostic.FindStringSubmatch(diagnostic); match != nil {
		j.attemptError = fmt.Sprintf("%s timed out: it made no progress for %s s; %s", j.attemptID, match[1]+match[2], cluster.TimeoutRemedy)
		j.stageSpec.Warn(j.attemptError) // a retry may succeed, but only after a long delay
	} else if strings.Contains(diagnostic, "'VIRTUAL' memory limit") || strings.Contains(diagnostic, "beyond virtual memory limits") {
		j.attemptError += "\nRaise -D mapreduce.map.memory.mb and -D mapreduce.reduce.memory.mb, and set --memory to limit the task's share"
	}
}

func (j *job) watch(line string) {
	if j.diagnosing {
		j.diagnosing = false
		j.recordAttemptError(line)
	}
	for _, p := range j.patterns {
		if match := p.FindStringSubmatch(line); match != nil {
			p.found(match)
			return
		}
	}
}

func newJob(stageSpec cluster.StageSpec) *job {
	j := &job{stageSpec: stageSpec}
	on := func(expr string, found func(match []string)) {
		j.patterns = append(j.patterns, pattern{regexp.MustCompile(expr), found})
	}
	on(`Erasure Coding for path: (\S+/\.staging/job_\d+_\d+)$`, func(m []string) { j.staging = m[1] })
	on(`Submitting tokens for job: (job_\w+)`, func(m []string) { j.id = m[1] })
	on(`The url to track the job: (\S+)`, func(m []string) { j.stageSpec.Submitted(strings.Replace(j.id, "job", "application", 1), m[1]) })
	on(` map (\d+)% reduce (\d+)%`, func(m []string) {
		phase, percent := "map", m[1]
		if percent == "100" && j.stageSpec.Reduces > 0 {
			phase, percent = "reduce", m[2]
		}
		share, _ := strconv.ParseFloat(percent, 64)
		j.stageSpec.Progress(phase, share/100)
	})
	on(`Task Id : (\S+), Status : FAILED`, func(m []string) { j.attemptID, j.diagnosing = m[1], true })
	on(`Job job_\w+ completed successfully`, func([]string) { j.ended = true })
	on(`Job job_\w+ failed with state .*`, func(m []string) { j.ended, j.verdict = true, m[0] })
	return j
}

// stop kills a job whose client has gone. Hadoop clears the staging directory only
// of one that had begun to run.
func (j *job) stop() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	if j.id != "" {
		gone := false
		err = cluster.Command(ctx, nil, func(line string) {
			gone = gone || strings.Contains(line, "Could not find job") || strings.Contains(line, "Could not kill the job")
		}, "mapred", "job", "-kill", j.id)
		if gone { // it never arrived, or has ended by itself
			err = nil
		}
	}
	if j.staging != "" && err == nil {
		_ = cluster.Command(ctx, nil, nil, "hadoop", "fs", "-rm", "-r", "-f", "-skipTrash", j.staging) // only litter is at stake
	}
	return err
}
