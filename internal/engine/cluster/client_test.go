//go:build linux

package cluster_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

// A client is a user's machine: a working directory with input in "in", a side file
// "greeting", and the program "./job".
type client struct {
	*testing.T
	dir string
	env []string
}

func newClient(t *testing.T) *client {
	c := &client{T: t, dir: t.TempDir()}
	c.env = []string{"CLIENT_LABEL=!", "TMPDIR=" + c.path("tmp")}
	random := rand.New(rand.NewPCG(7, 7))
	lines := func(n int) string {
		var b strings.Builder
		for i := range n {
			if fmt.Fprintln(&b, "u"+strconv.Itoa(random.IntN(300)), "/p"+strconv.Itoa(random.IntN(7)), random.IntN(1000)); i%4500 == 4499 {
				b.WriteString("noise\n")
			}
		}
		return b.String()
	}
	c.put(map[string]string{"in/a": lines(15_000), "in/b": lines(20), "in/empty": "", "greeting": "hello"})
	check(os.Mkdir(c.path("tmp"), 0o700))
	c.link("job")
	return c
}

func (c *client) path(name string) string     { return filepath.Join(c.dir, name) }
func (c *client) put(files map[string]string) { storagetest.Put(c, storage.Local{}, c.dir, files) }
func (c *client) link(name string)            { check(os.Symlink(must(os.Executable()), c.path(name))) }

// A process is a job program that has been started.
type process struct {
	*client
	cmd    *exec.Cmd
	stderr strings.Builder
	report string
	output string
	ended  chan struct{}
}

// start runs a command, whose last word is its output.
func (c *client) start(command ...string) *process {
	p := &process{client: c, report: filepath.Join(c.TempDir(), "report.json"), output: command[len(command)-1], ended: make(chan struct{})}
	ctx, cancel := context.WithTimeout(c.Context(), 8*time.Minute)
	p.cmd = exec.CommandContext(ctx, command[0], append(command[1:len(command):len(command)], "--report", p.report)...)
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr = c.dir, append(os.Environ(), c.env...), &p.stderr
	p.cmd.Cancel, p.cmd.WaitDelay = func() error { return p.cmd.Process.Signal(syscall.SIGTERM) }, time.Minute
	check(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // its state is looked at later
		cancel()
		close(p.ended)
	}()
	c.Cleanup(func() { <-p.ended })
	return p
}

// An outcome is all of a run that must not depend on the engine.
type outcome struct {
	Files      map[string]string
	Counters   []stats.Counters
	Partitions [][]stats.Partition
	Rejected   [][]stats.Rejection
}

func (p *process) readReport() (report riffle.Report) {
	check(json.Unmarshal(must(os.ReadFile(p.report)), &report))
	return report
}

// succeeds waits for the process, and takes its output away.
func (p *process) succeeds() outcome {
	p.Helper()
	if <-p.ended; !p.cmd.ProcessState.Success() {
		p.Fatalf("%v: %v\n%s", p.cmd.Args, p.cmd.ProcessState, &p.stderr)
	}
	o := outcome{Files: storagetest.Files(p, cli.Storage(), p.outputPath())}
	check(cli.Storage().Remove(p.Context(), p.outputPath()))
	for _, stage := range p.readReport().Stages {
		for _, names := range stage.Counters {
			maps.DeleteFunc(names, func(name string, n int64) bool {
				return n == 0 || strings.Contains(name, "SPILLED") || name == stats.MaterializedBytes || name == stats.ReduceShuffleBytes
			})
		}
		for _, r := range stage.Rejected {
			for i := range r.Samples {
				r.Samples[i].Split = 0
			}
		}
		o.Counters, o.Partitions, o.Rejected = append(o.Counters, stage.Counters), append(o.Partitions, stage.Partitions), append(o.Rejected, stage.Rejected)
	}
	p.leftNothing()
	return o
}

// fails waits for the process, which must say each of the given things.
func (p *process) fails(status int, says ...string) {
	p.Helper()
	if <-p.ended; p.cmd.ProcessState.ExitCode() != status {
		p.Fatalf("%v: %v, want status %d\n%s", p.cmd.Args, p.cmd.ProcessState, status, &p.stderr)
	}
	for _, text := range says {
		if !strings.Contains(p.stderr.String(), text) {
			p.Errorf("%v does not say %q:\n%s", p.cmd.Args, text, &p.stderr)
		}
	}
	if p.output != "-" {
		p.leftNothing()
	}
}

func (p *process) outputPath() string {
	if strings.Contains(p.output, "://") {
		return p.output
	}
	return p.path(p.output)
}

func (p *process) leftNothing() {
	p.Helper()
	beside, _ := cli.Storage().List(p.Context(), storage.Dir(p.outputPath())) // on S3, an empty directory is none
	for _, file := range beside {
		// The S3 server goes on listing a prefix for a while after its last object has gone.
		emptied := strings.HasPrefix(file.Path, "s3:") && file.Dir && len(storagetest.Files(p, cli.Storage(), file.Path)) == 0
		if strings.Contains(storage.Base(file.Path), storage.Base(p.output)) && !emptied {
			p.Errorf("%s is left", file.Path)
		}
	}
	if left := must(filepath.Glob(p.path("tmp/riffle*"))); left != nil {
		p.Errorf("%s is left", left)
	}
}

func (got outcome) mustEqual(t *testing.T, want outcome) {
	t.Helper()
	if names := slices.Sorted(maps.Keys(got.Files)); !slices.Equal(names, slices.Sorted(maps.Keys(want.Files))) {
		t.Fatalf("got the files %q, want %q", names, slices.Sorted(maps.Keys(want.Files)))
	}
	for name, text := range want.Files {
		if got.Files[name] != text {
			t.Errorf("%s differs: got %d bytes, %.200q; want %d, %.200q", name, len(got.Files[name]), got.Files[name], len(text), text)
		}
	}
	if got.Files, want.Files = nil, nil; !reflect.DeepEqual(got, want) {
		t.Errorf("the reports differ:\n got %+v\nwant %+v", got, want)
	}
}

// await returns once done does, which must be before the process ends.
func (p *process) await(what string, done func() bool) {
	p.Helper()
	for !done() {
		select {
		case <-p.ended:
			p.Fatalf("the job ended before %s:\n%s", what, &p.stderr)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// A gate holds the tasks of the job "totals"; see hold.
type gate string

func (c *client) newGate(phases ...string) gate {
	g := gate(c.TempDir())
	for _, phase := range phases {
		check(os.WriteFile(filepath.Join(string(g), phase), nil, 0o666))
	}
	return g
}

func (g gate) flag() string      { return "-Dgate=" + string(g) }
func (g gate) open(phase string) { check(os.Remove(filepath.Join(string(g), phase))) }

// held waits until n attempts of a phase have come, and returns their processes.
func (g gate) held(p *process, phase string, n int) (pids []int) {
	p.Helper()
	prefix := filepath.Join(string(g), phase+"-")
	p.await(fmt.Sprint(n, " attempts to ", phase), func() bool {
		pids = nil
		for _, file := range must(filepath.Glob(prefix + "*")) {
			pids = append(pids, must(strconv.Atoi(strings.TrimPrefix(file, prefix))))
		}
		return len(pids) >= n
	})
	return pids
}

// mustEnd gives processes a few seconds to end.
func mustEnd(t *testing.T, pids []int) {
	t.Helper()
	deadline := time.Now().Add(20 * time.Second)
	for _, pid := range pids {
		for {
			state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output() // it fails if there is none
			if len(state) == 0 || state[0] == 'Z' {
				break
			}
			if time.Now().After(deadline) {
				t.Fatalf("the task in process %d is still running", pid)
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// foreignBinary returns a copy of the program that claims to be for SPARC.
func (c *client) foreignBinary() string {
	binary := must(os.ReadFile(c.path("job")))
	binary[18], binary[19] = 43, 0
	check(os.WriteFile(c.path("foreign"), binary, 0o700))
	return "--cluster-binary=foreign"
}
