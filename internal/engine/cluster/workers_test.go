//go:build linux && integration

package cluster_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// readProcessList returns the items of a file such as /proc/PID/cmdline, or nil if the process has ended.
func readProcessList(pid int, name string) []string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == 0 })
}

// listDescendants returns pid and all processes under it.
func listDescendants(pid int) []int {
	pids := []int{pid}
	for i := 0; i < len(pids); i++ {
		for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pids[i]))) {
			children, _ := os.ReadFile(path) // the thread may have ended
			for child := range strings.FieldsSeq(string(children)) {
				pids = append(pids, must(strconv.Atoi(child)))
			}
		}
	}
	return pids
}

// listWorkers returns the process ID of each worker, by the path of its PID file.
func (c realCluster) listWorkers() map[string]int {
	workers := map[string]int{}
	for _, path := range must(filepath.Glob(filepath.Join(os.Getenv("RIFFLE_TEST_DIR"), c.worker+"*.pid"))) {
		workers[path] = must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(path))))))
	}
	return workers
}

// stopNextTask suspends the next task of a program that a worker starts, so that it cannot finish,
// and returns its process ID.
func (c realCluster) stopNextTask(p *process, program string) int {
	// A task may last only 20 ms, which is too short to list a JVM's threads and their children.
	for prefix := filepath.Join(os.Getenv("RIFFLE_TEST_DIR"), c.worker); ; time.Sleep(5 * time.Millisecond) {
		for _, entry := range must(os.ReadDir("/proc")) {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil {
				continue
			}
			if arguments := readProcessList(pid, "cmdline"); len(arguments) > 0 && strings.HasPrefix(arguments[0], prefix) &&
				strings.HasSuffix(arguments[0], "/riffle-bin/"+program) && syscall.Kill(pid, syscall.SIGSTOP) == nil && len(readProcessList(pid, "cmdline")) > 0 {
				return pid
			}
		}
		select {
		case <-p.ended:
			c.Fatalf("the job ended before a task was seen:\n%s", &p.stderr)
		default:
		}
	}
}

// killWorkerOf kills the worker that started a task, and every process under it. Its result starts
// the worker again.
func (c realCluster) killWorkerOf(task int) (restart func()) {
	for path, worker := range c.listWorkers() {
		pids := listDescendants(worker)
		if !slices.Contains(pids, task) {
			continue
		}
		arguments := readProcessList(worker, "cmdline")
		restarted := exec.Command(arguments[0], arguments[1:]...)
		restarted.Env, restarted.Dir = readProcessList(worker, "environ"), must(os.Readlink(fmt.Sprintf("/proc/%d/cwd", worker)))
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
		}
		mustEnd(c.T, []int{worker})
		check(os.Remove(path))
		return func() {
			log := must(os.OpenFile(strings.TrimSuffix(path, ".pid")+".log", os.O_WRONLY|os.O_APPEND, 0))
			restarted.Stdout, restarted.Stderr = log, log
			check(restarted.Start())
			check(log.Close())
			check(os.WriteFile(path, []byte(strconv.Itoa(restarted.Process.Pid)), 0o600)) // integration/run stops it
		}
	}
	c.Fatalf("no worker has process %d", task)
	return nil
}
