package cli_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"probe": func() { cli.Main(probe) },
		"chain": func() {
			cli.Main(riffle.Job[struct{}, int64]{
				Map: riffle.After(probe, func(_ *riffle.Context, _ string, n int64, emit func(struct{}, int64)) error {
					emit(struct{}{}, n)
					return nil
				}),
				Combine: riffle.Sum[int64],
			})
		},
		"library": func() {
			if _, err := probe.Run(context.Background(), riffle.Config{Inputs: os.Args[1:2], Output: os.Args[2]}); err != nil {
				os.Exit(1)
			}
		},
		"shop":       runShop,
		"scale":      runScale,
		"stages":     func() { cli.Main(newLoopPipeline()) },
		"subcommand": runSubcommand,
		"maponly":    func() { cli.Main(riffle.Job[string, int64]{Map: probe.Map, MapOnly: true}) },
	})
}

// probe counts keys, and does what its input says. Lines may hold Go's escapes.
var probe = riffle.Job[string, int64]{
	Map: riffle.Lines(func(c *riffle.Context, line string, emit func(string, int64)) error {
		if text, err := strconv.Unquote(`"` + line + `"`); err == nil {
			line = text
		}
		verb, arg, _ := strings.Cut(line, " ")
		switch verb {
		case "key":
			emit(arg, 1)
		case "setting":
			emit(c.Setting(arg), 1)
		case "count":
			c.Count("Probe", arg, 1)
		case "reject":
			return riffle.Reject(errors.New(arg))
		case "fail":
			return errors.New(arg + c.Setting("echo"))
		case "panic":
			panic(arg)
		case "spin":
			spin()
		case "await":
			await(c, arg)
		}
		return nil
	}),
	Reduce: riffle.Reduce(func(c *riffle.Context, key string, values iter.Seq[int64], emit func(string, int64)) error {
		if strings.HasPrefix(key, "unwanted") {
			return riffle.Reject(errors.New("not wanted"))
		}
		if file, ok := strings.CutPrefix(key, "await "); ok {
			await(c, file)
		}
		var sum int64
		for n := range values {
			sum += n
		}
		emit(key, sum)
		return nil
	}),
}

var spun int

//go:noinline
func spin() {
	for range 300_000_000 {
		spun++
	}
}

// await makes the file name.reached, and waits for the file name.
func await(c *riffle.Context, name string) {
	_ = os.WriteFile(name+".reached", nil, 0o666) // the test fails if it is missing
	for _, err := os.Stat(name); err != nil && c.Err() == nil; _, err = os.Stat(name) {
		time.Sleep(10 * time.Millisecond)
	}
}

// install puts real programs on the path, beside the test's own.
var install = sync.OnceValue(func() error {
	path, err := exec.LookPath("probe")
	if err != nil {
		return err
	}
	out, err := exec.Command("go", "build", "-ldflags=-w", "-o", filepath.Dir(path), "../examples/clickstream", "../examples/wordcount", "../cmd/riffle").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})

func TestScripts(t *testing.T) {
	if err := install(); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "repeat": repeat, "await": awaitFile},
	})
}

// exits CODE PROGRAM ARG... runs a program that must exit with the code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err, code := ts.Exec(args[1], args[2:]...), 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// repeat N LINE FILE appends a line n times, with its number in place of #.
func repeat(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[0])
	ts.Check(err)
	before, _ := os.ReadFile(ts.MkAbs(args[2])) // it need not exist
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), append(before, lines(n, args[1])...), 0o666))
}

func lines(n int, line string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.ReplaceAll(line, "#", strconv.Itoa(i)) + "\n")
	}
	return b.String()
}

// await FILE waits for a file to appear.
func awaitFile(ts *testscript.TestScript, _ bool, args []string) {
	if !eventually(func() bool { _, err := os.Stat(ts.MkAbs(args[0])); return err == nil }) {
		ts.Fatalf("%s did not appear", args[0])
	}
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(30 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}
