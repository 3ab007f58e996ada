//go:build linux || darwin

package faults

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
	. "github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

const jobVariable = "RIFFLE_TEST_JOB"

// dawdle stands for slow user code. It says when it is first called.
var dawdle = func() func() {
	announce := sync.OnceFunc(func() { fmt.Fprintln(os.Stderr, "started") })
	return func() {
		announce()
		time.Sleep(50 * time.Millisecond)
	}
}()

// repeatJob has no shuffle, and a result that exceeds a small budget.
var repeatJob = riffle.Job[string, string]{MapOnly: true, Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(string, string)) error {
	emit(line, strings.Repeat(line, 20))
	return nil
})}

// The test binary doubles as a job program.
func TestMain(m *testing.M) {
	job, ok := map[string]riffle.Runner{
		"chain": chainJob(),
		"sort":  sortJob,
		"copy twice": riffle.Job[string, string]{MapOnly: true, Map: riffle.After(repeatJob, func(_ *riffle.Context, key, value string, emit func(string, string)) error {
			emit(key, value)
			return nil
		})},
		"slow map": riffle.Job[int, int]{Map: riffle.Lines(func(*riffle.Context, string, func(int, int)) error {
			dawdle()
			return nil
		})},
		"slow keys": riffle.Job[string, string]{Map: riffle.Lines(cutLine),
			Reduce: riffle.Reduce(func(*riffle.Context, string, iter.Seq[string], func(int, int)) error {
				dawdle()
				return nil
			})},
		"slow values": riffle.Job[int, string]{
			Map: riffle.Lines(func(_ *riffle.Context, line string, emit func(int, string)) error {
				emit(0, line[:1])
				return nil
			}),
			Reduce: riffle.Reduce(func(_ *riffle.Context, _ int, values iter.Seq[string], _ func(int, int)) error {
				for range values {
					dawdle()
				}
				return nil
			})},
	}[os.Getenv(jobVariable)]
	if ok {
		cli.Main(job)
	}
	os.Exit(m.Run())
}

// A place has the folders in, temp and job, the last perhaps on a server.
type place struct {
	*testing.T
	fs            storage.FS
	in, temp, job string
	out           string
}

func newPlace(t *testing.T, job string) place {
	p := place{t, cli.Storage(), t.TempDir(), t.TempDir(), job, job + "/out"}
	Put(t, p.fs, p.in, inputs)
	return p
}

func (p place) command(job string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.Context(), os.Args[0], append([]string{"--quiet", "--memory=1MiB", "--temp-dir", p.temp}, args...)...)
	cmd.Env = append(os.Environ(), jobVariable+"="+job)
	return cmd
}

// finish runs a job that overwrites the output, and returns its files.
func (p place) finish(job string) map[string]string {
	p.Helper()
	if out, err := p.command(job, "--overwrite", p.in, p.out).CombinedOutput(); err != nil {
		p.Fatalf("%v: %s", err, out)
	}
	return Files(p, p.fs, p.out)
}

func (p place) checkNoLitter() {
	p.Helper()
	checkOnly(p.T, p.fs, p.job, "out")
	checkOnly(p.T, p.fs, p.temp, "")
}

// checkKills kills two jobs that take turns to overwrite one output. Unless the
// store swaps folders, that may lack _SUCCESS until the next run starts.
func (p place) checkKills(kills int, swaps bool) {
	start := time.Now()
	outputs := map[string]map[string]string{"chain": p.finish("chain"), "sort": p.finish("sort")}
	span, random := time.Since(start)/2, rand.New(rand.NewPCG(3, 4))
	last, next, replaced, littered := "sort", "chain", 0, 0
	for killed := 0; killed < kills; {
		victim := p.command(next, "--overwrite", p.in, p.out)
		Check(p, victim.Start())
		time.Sleep(time.Duration(random.Int64N(int64(span))))
		_ = victim.Process.Kill() // it may have ended
		// The span follows the length of a run, however busy the machine is.
		if err := victim.Wait(); err == nil {
			span -= span / 8
		} else if killed, span = killed+1, span+span/50; victim.ProcessState.Exited() {
			p.Fatalf("the job failed by itself: %v", err)
		}
		if !swaps {
			time.Sleep(200 * time.Millisecond) // for requests that the server has yet to finish
		}
		if _, err := p.fs.Stat(p.Context(), p.job+"/.out.riffle"); err == nil {
			littered++
		}
		got := Files(p, p.fs, p.out)
		if _, marked := got["_SUCCESS"]; !marked && !swaps {
			if out, _ := p.command(next, p.in, p.out).CombinedOutput(); !strings.Contains(string(out), "already exists") {
				p.Fatalf("the next run did not restore the output: %s", out)
			}
			got = Files(p, p.fs, p.out)
		}
		if checkOneOf(p.T, got, outputs[last], outputs[next]); maps.Equal(got, outputs[next]) {
			last, next, replaced = next, last, replaced+1
		}
	}
	if p.Logf("%d kills left work behind, and the output was replaced %d times", littered, replaced); littered == 0 {
		p.Error("no job was killed at work")
	}
	checkOneOf(p.T, p.finish("chain"), outputs["chain"])
	p.checkNoLitter()
}

func TestKill(t *testing.T) { newPlace(t, t.TempDir()).checkKills(200, true) }

func (p place) checkRace(rounds int) {
	jobs := []string{"chain", "sort", "chain"}
	outputs := map[string]map[string]string{"chain": p.finish("chain"), "sort": p.finish("sort")}
	for range rounds {
		Check(p, p.fs.Remove(p.Context(), p.out))
		results := make([]error, len(jobs))
		var running sync.WaitGroup
		for i, job := range jobs {
			running.Go(func() {
				var out []byte
				out, results[i] = p.command(job, p.in, p.out).CombinedOutput()
				if results[i] != nil && !strings.Contains(string(out), "another run") && !strings.Contains(string(out), "already exists") {
					p.Errorf("%v: %s", results[i], out)
				}
			})
		}
		running.Wait()
		winners := 0
		for i, job := range jobs {
			if results[i] == nil {
				winners++
				checkOneOf(p.T, Files(p, p.fs, p.out), outputs[job])
			}
		}
		if p.checkNoLitter(); winners != 1 {
			p.Fatalf("%d jobs won", winners)
		}
	}
}

func TestRace(t *testing.T) { newPlace(t, t.TempDir()).checkRace(20) }

// started starts a job, and returns once its work folder is there.
func (p place) started(cmd *exec.Cmd) {
	Check(p, cmd.Start())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if entries, _ := p.fs.List(p.Context(), p.job+"/.out.riffle"); len(entries) > 1 {
			return
		} else if time.Now().After(deadline) {
			p.Fatal("the job did not start")
		}
	}
}

func TestLiveRunIsLeftAlone(t *testing.T) {
	p := newPlace(t, t.TempDir())
	want := p.finish("chain")
	live := p.command("chain", "--overwrite", "-", p.out)
	stdin, err := live.StdinPipe()
	Check(t, err)
	p.started(live)
	_, err = io.WriteString(stdin, inputs["a"]+inputs["b"])
	Check(t, err)
	if out, _ := p.command("chain", "--overwrite", p.in, p.out).CombinedOutput(); !strings.Contains(string(out), "another run") {
		t.Errorf("a second job for the output: %s", out)
	}
	neighbour := newPlace(t, t.TempDir())
	neighbour.temp = p.temp
	neighbour.finish("chain")
	Check(t, errors.Join(stdin.Close(), live.Wait()))
	checkOneOf(t, Files(t, p.fs, p.out), want)
	p.checkNoLitter()
}

// Each job would take half a minute or for ever, were it not stopped.
func TestSignals(t *testing.T) {
	for i, doing := range []string{"slow map", "slow keys", "slow values", "waiting for input", "waiting to print"} {
		t.Run(doing, func(t *testing.T) {
			t.Parallel()
			p := newPlace(t, t.TempDir())
			putOld(t, p.fs, p.out)
			r, w, err := os.Pipe()
			Check(t, err)
			defer r.Close()
			defer w.Close()
			cmd := p.command(doing, "--overwrite", p.in, p.out)
			switch cmd.Stderr = w; doing {
			case "waiting for input":
				cmd = p.command("chain", "--overwrite", "-", p.out)
				cmd.Stdin = r
				p.started(cmd)
			case "waiting to print":
				cmd = p.command("sort", p.in, "-")
				cmd.Stdout = w
				fallthrough
			default:
				Check(t, cmd.Start())
				_, err = bufio.NewReader(r).ReadString('\n')
				Check(t, err)
			}
			Check(t, cmd.Process.Signal([]os.Signal{os.Interrupt, syscall.SIGTERM}[i%2]))
			start := time.Now()
			defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() < 1 {
				t.Fatalf("the job ended after %v with: %v", time.Since(start), err)
			}
			t.Log(time.Since(start))
			checkOneOf(t, Files(t, p.fs, p.out), oldFiles)
			p.checkNoLitter()
		})
	}
}
