//go:build linux

package cluster_test

import (
	"bufio"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
)

// With the fault "timeout", the mock starts each task under enforceTimeout.
func init() {
	switch name := filepath.Base(os.Args[0]); {
	case name == "watchdog":
		os.Exit(enforceTimeout(os.Args[1:]))
	case name == "mapred" && os.Getenv("MOCK_FAULT") == "timeout":
		for i, argument := range os.Args {
			if argument == "-mapper" || argument == "-reducer" {
				os.Args[i+1] = filepath.Join(os.Getenv("MOCK_DIR"), "watchdog") + " " + os.Args[i+1]
			}
		}
	}
	jobs["delayed"] = delayedJob
}

// The exit statuses of a task that timed out.
const mapTimeoutStatus, reduceTimeoutStatus = 98, 99

// enforceTimeout runs command, and kills it if it prints no status for mapreduce.task.timeout.
// Start-up is not timed, since it is slow on a busy machine.
func enforceTimeout(command []string) int {
	timeout := time.Duration(must(strconv.Atoi(os.Getenv("mapreduce_task_timeout")))) * time.Millisecond
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.SysProcAttr = os.Stdin, os.Stdout, &syscall.SysProcAttr{Setpgid: true}
	lines := bufio.NewScanner(must(cmd.StderrPipe()))
	check(cmd.Start())
	timer := time.AfterFunc(time.Minute, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
	for lines.Scan() {
		if strings.HasPrefix(lines.Text(), "reporter:status:") {
			timer.Reset(timeout)
		}
	}
	switch _ = cmd.Wait(); {
	case cmd.ProcessState.Exited():
		return cmd.ProcessState.ExitCode()
	case strings.Contains(command[len(command)-1], " map "):
		return mapTimeoutStatus
	}
	return reduceTimeoutStatus
}

// delayedJob has one key. It is slow or hangs in the way that -D delay names. With the 20 records
// of in/b, a slow phase lasts twice mapreduce.task.timeout.
var delayedJob = riffle.Job[string, int]{
	Map: visits(func(c *riffle.Context, v visit, emit func(string, int)) {
		if c.Setting("mapreduce.task.timeout") != "" && runtime.GOMAXPROCS(0) > 2 {
			panic("GOMAXPROCS exceeds the container's one core by more than 1")
		}
		sleepIfSelected(c, "records")
		for c.Setting("delay") == "busy-loop" {
			runtime.Gosched()
		}
		emit("key", v.Seconds)
	}),
	Reduce: riffle.Reduce(func(c *riffle.Context, key string, values iter.Seq[int], emit func(string, int)) error {
		var collected []int
		for value := range values {
			sleepIfSelected(c, "values")
			collected = append(collected, value)
		}
		for range collected {
			sleepIfSelected(c, "counters")
			c.Count("test", "values", 1)
		}
		if strings.Contains(c.Setting("delay"), "blocked") {
			<-c.Done()
		}
		emit(key, slices.Max(collected))
		return nil
	}),
}

func sleepIfSelected(c *riffle.Context, delay string) {
	if strings.Contains(c.Setting("delay"), delay) {
		time.Sleep(time.Duration(must(strconv.Atoi(c.Setting("mapreduce.task.timeout")))) * time.Millisecond / 10)
	}
}

func TestOnlyAttemptReportsItsTimeout(t *testing.T) {
	c := newMocked(t, "timeout")
	c.link("mock/watchdog")
	c.yarn("delayed", "-Ddelay=blocked", "-Dmapreduce.task.timeout=2000", "-Dmapreduce.reduce.maxattempts=1", "in/b", "out").
		fails(1, "reduce task 0: stopped making progress, and times out after 2s")
}

func TestOnlyHungTasksTimeOut(t *testing.T) {
	for delay, expectedStatus := range map[string]int{"records": 0, "values": 0, "counters": 0, "busy-loop": mapTimeoutStatus, "blocked": reduceTimeoutStatus} {
		t.Run(delay, func(t *testing.T) {
			c := newMocked(t, "timeout")
			c.link("mock/watchdog")
			p := c.yarn("delayed", "-Ddelay="+delay, "-Dmapreduce.task.timeout=2000", "in/b", "out")
			if expectedStatus != 0 {
				p.fails(1, "failed with code "+strconv.Itoa(expectedStatus))
			} else {
				p.succeeds().mustEqual(t, c.local("delayed", "in/b", "out").succeeds())
			}
		})
	}
}
