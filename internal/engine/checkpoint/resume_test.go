//go:build unix

package checkpoint_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/pipeline"
	"github.com/riffle-mr/riffle/storage"
)

const (
	childVariable = "RIFFLE_TEST_CHECKPOINT_CHILD"
	storePath     = "checkpoints/_riffle-checkpoints"
)

// With childVariable set, the test binary is the command "PROGRAM ROUNDS [flags] LEFT RIGHT OUTPUT".
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		roundCount := must(strconv.Atoi(os.Args[1]))
		os.Args = slices.Delete(os.Args, 1, 2)
		cli.Main(buildPipeline(roundCount))
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	checkError(err)
	return value
}

func checkError(err error) {
	if err != nil {
		panic(err)
	}
}

type pair = pipeline.Pair[int, int]

var oddNumbers = riffle.Named[int, int]("odd", text.Output{})

func parseNumber(c *riffle.Context, line string, emit func(pair)) error {
	number, err := strconv.Atoi(line)
	if err != nil {
		return riffle.Reject(err)
	}
	c.Count("test", "numbers", 1)
	emit(pair{Key: number % 50, Value: number})
	return nil
}

func rotateKey(c *riffle.Context, p pair, emit func(pair)) error {
	if p.Value%2 == 1 {
		oddNumbers.Emit(c, p.Key, p.Value)
	}
	emit(pair{Key: (p.Key*7 + p.Value) % 50, Value: p.Value%1000 + 1})
	emit(pair{Key: p.Key, Value: 1})
	return nil
}

func sumByKey(name string, c pipeline.Collection[pair]) pipeline.Collection[pair] {
	return pipeline.Named(name, pipeline.AggregateByKey(c, aggregate.Sum[int]()))
}

// buildPipeline loops over the input "left", and has two outputs.
func buildPipeline(roundCount int) *pipeline.Pipeline {
	p := pipeline.New()
	left := sumByKey("left sums", pipeline.FlatMap(pipeline.Read(p, "left", text.Lines{}), parseNumber))
	right := sumByKey("right sums", pipeline.FlatMap(pipeline.Read(p, "right", text.Lines{}), parseNumber))
	looped := pipeline.Loop(left, roundCount, func(state pipeline.Collection[pair]) (pipeline.Collection[pair], pipeline.Value[int64]) {
		next := sumByKey("round", pipeline.FlatMap(state, rotateKey))
		return next, pipeline.Aggregate(next, aggregate.Count[pair]())
	}, func(int64) bool { return false })
	pipeline.Write(right, "right", text.Output{})
	pipeline.Write(sumByKey("total", pipeline.Union(looped, right)), "total", text.Output{})
	return p
}

func writeFile(path, content string) { checkError(os.WriteFile(path, []byte(content), 0o600)) }

// setUpInputs changes to a new directory with the inputs, and returns their configuration.
func setUpInputs(t *testing.T) riffle.Config {
	t.Chdir(t.TempDir())
	var numbers strings.Builder
	for i := range 2000 {
		fmt.Fprintln(&numbers, i*i%9973)
	}
	writeFile("left", numbers.String()+"invalid\n")
	writeFile("right", "1\n2\n52\n")
	writeFile("side", "1")
	const year = 2025
	return riffle.Config{
		Inputs: []string{"left", "right"}, Output: "out", Overwrite: true, Files: []string{"side"}, Storage: storage.Local{},
		CheckpointDir: "checkpoints", CheckpointKey: func() string { return fmt.Sprint("sums since ", year) },
	}
}

// runAndCompare checks a run against one without checkpoints, and returns the names of the
// stages that it executed.
func runAndCompare(t *testing.T, job riffle.Runner, config riffle.Config) (executed []string) {
	t.Helper()
	actual := must(job.Run(t.Context(), config))
	actualFiles := storagetest.Files(t, storage.Local{}, config.Output)
	config.CheckpointDir, config.Output = "", "expected"
	expected := must(job.Run(t.Context(), config))
	if expectedFiles := storagetest.Files(t, storage.Local{}, config.Output); !maps.Equal(actualFiles, expectedFiles) {
		t.Fatalf("expected the files %.40q, got %.40q", expectedFiles, actualFiles)
	}
	summarize := func(s *stats.Stage) []any {
		return []any{s.Name, s.Round, s.Reads, s.Unconverged, s.Records(), s.Counters["test"], s.Counters[stats.NamedGroup], s.Rejected}
	}
	for i, stage := range actual.Stages {
		if a, e := summarize(stage), summarize(expected.Stages[i]); !reflect.DeepEqual(a, e) {
			t.Fatalf("stage %d: expected %v, got %v", i+1, e, a)
		}
		if !stage.Resumed {
			executed = append(executed, stage.Name)
		}
	}
	return executed
}

func TestInvalidation(t *testing.T) {
	const roundCount = 3
	const stageCount = 4 + 2*roundCount
	for _, test := range []struct {
		name          string
		change        func(*riffle.Config)
		executedCount int
	}{
		{"nothing", func(*riffle.Config) {}, 1},
		{"resources and output", func(c *riffle.Config) { c.Memory, c.Workers, c.Output = 200<<20, 1, "other" }, 1},
		{"right input of the same size", func(*riffle.Config) { writeFile("right", "1\n2\n53\n") }, 3},
		{"left input", func(*riffle.Config) { writeFile("left", "5\n") }, stageCount - 2},
		{"file list", func(c *riffle.Config) { c.Inputs[1] = "{right,side}" }, 3},
		{"side file", func(*riffle.Config) { writeFile("side", "2") }, stageCount},
		{"setting", func(c *riffle.Config) { c.Settings = map[string]string{"a": "b"} }, stageCount},
		{"partitions", func(c *riffle.Config) { c.Partitions = 3 }, stageCount},
		{"compression", func(c *riffle.Config) { c.Compress = "gzip" }, stageCount},
		{"key", func(c *riffle.Config) { c.CheckpointKey = func() string { return "other" } }, stageCount},
	} {
		t.Run(test.name, func(t *testing.T) {
			config := setUpInputs(t)
			runAndCompare(t, buildPipeline(roundCount), config)
			test.change(&config)
			if executed := runAndCompare(t, buildPipeline(roundCount), config); len(executed) != test.executedCount {
				t.Errorf("expected %d executed stages, got %q", test.executedCount, executed)
			}
			if manifests := must(filepath.Glob(storePath + "/*.manifest")); len(manifests) != stageCount-1 {
				t.Errorf("expected %d manifests, got %d", stageCount-1, len(manifests))
			}
		})
	}
}

func TestCorruptFilesAreRecomputed(t *testing.T) {
	config, job := setUpInputs(t), buildPipeline(3)
	runAndCompare(t, job, config)
	paths, random := must(filepath.Glob(storePath+"/*")), rand.New(rand.NewPCG(1, 2))
	corruptFile := func(path string, mode int) {
		content, err := os.ReadFile(path)
		switch {
		case err != nil || len(content) == 0:
		case mode == 0:
			content[random.IntN(len(content))] ^= 4
			writeFile(path, string(content))
		case mode == 1:
			writeFile(path, string(content[:random.IntN(len(content))]))
		default:
			checkError(os.Remove(path))
		}
	}
	for i, path := range paths {
		corruptFile(path, i%3)
		if executed := runAndCompare(t, job, config); filepath.Ext(path) != ".data" && len(executed) < 2 {
			t.Errorf("expected a corrupt %s to be recomputed, got only %q", path, executed)
		}
	}
	for range 8 {
		for range 5 {
			corruptFile(paths[random.IntN(len(paths))], random.IntN(3))
		}
		runAndCompare(t, job, config)
	}
	if executed := runAndCompare(t, job, config); len(executed) != 1 {
		t.Errorf("expected the checkpoints to be repaired, got the executed stages %q", executed)
	}
}

func TestLoopKeepsDataOfOneRound(t *testing.T) {
	const roundCount = 12
	config := setUpInputs(t)
	for range 2 {
		runAndCompare(t, buildPipeline(roundCount), config)
		// Each round also keeps the one record of its test.
		if paths := must(filepath.Glob(storePath + "/*.data")); len(paths) != 3+roundCount {
			t.Errorf("expected %d data files, got %d", 3+roundCount, len(paths))
		}
	}
}

func TestFilesArePrivateAndOthersAreKept(t *testing.T) {
	config := setUpInputs(t)
	runAndCompare(t, buildPipeline(1), config)
	for _, path := range append(must(filepath.Glob(storePath+"/*")), storePath, "checkpoints") {
		if mode := must(os.Stat(path)).Mode(); mode.Perm()&0o077 != 0 {
			t.Errorf("expected %s to be private, got %v", path, mode)
		}
	}
	writeFile("checkpoints/notes", "")
	writeFile(storePath+"/notes.data", "")
	runAndCompare(t, buildPipeline(1), config)
	must(os.Stat("checkpoints/notes"))
	must(os.Stat(storePath + "/notes.data"))
}

func TestInvalidConfigurationIsRefused(t *testing.T) {
	for name, change := range map[string]func(*riffle.Config){
		"no key":           func(c *riffle.Config) { c.CheckpointKey = nil },
		"output":           func(c *riffle.Config) { c.CheckpointDir = "out" },
		"inside output":    func(c *riffle.Config) { c.CheckpointDir = "out/a/b" },
		"inside input":     func(c *riffle.Config) { c.Inputs[0], c.CheckpointDir = "in", "in/a" },
		"link to input":    func(c *riffle.Config) { c.Inputs[0], c.CheckpointDir = "in", "link/a" },
		"matched by glob":  func(c *riffle.Config) { c.Inputs[0], c.CheckpointDir = "in/*", "in/a" },
		"inside side file": func(c *riffle.Config) { c.Files, c.CheckpointDir = []string{"in#name"}, "in/a" },
	} {
		t.Run(name, func(t *testing.T) {
			config := setUpInputs(t)
			checkError(errors.Join(os.Mkdir("in", 0o700), os.Symlink("in", "link")))
			change(&config)
			if _, err := buildPipeline(1).Run(t.Context(), config); !errors.Is(err, riffle.ErrConfig) {
				t.Errorf("expected ErrConfig, got %v", err)
			}
		})
	}
}

func TestChainResumesOnlyFromFiles(t *testing.T) {
	countLine := func(_ *riffle.Context, line string, emit func(string, int)) error {
		emit(line, 1)
		return nil
	}
	for name, mapper := range map[string]riffle.Mapper[string, int]{
		"file": riffle.Read(text.Lines{}, countLine), "stdin": riffle.Read(text.Lines{}, countLine), "slice": riffle.Read(text.Lines{}, countLine),
		"sequence": riffle.Seq(iter.Seq[string](slices.Values([]string{"a"})), countLine),
	} {
		t.Run(name, func(t *testing.T) {
			config := setUpInputs(t)
			job := riffle.Job[string, int]{Map: riffle.After(riffle.Job[string, int]{Map: mapper}, func(_ *riffle.Context, key string, count int, emit func(string, int)) error {
				emit(key, count)
				return nil
			})}
			config.Inputs = map[string][]string{"file": {"left"}, "stdin": {"-"}}[name]
			if name == "slice" {
				config.Slices = []any{[]string{"a"}}
			}
			for runIndex := range 2 {
				config.Stdin = strings.NewReader("a\n")
				if isResumed := must(job.Run(t.Context(), config)).Stages[0].Resumed; isResumed != (name == "file" && runIndex == 1) {
					t.Errorf("run %d: got Resumed = %v", runIndex, isResumed)
				}
			}
		})
	}
}

// A jobFileRunner resolves its text for each run, as a new process does.
type jobFileRunner string

func (r jobFileRunner) Run(ctx context.Context, config riffle.Config) (*riffle.Report, error) {
	job := &jobfile.Job{Name: "job.yaml", Text: []byte(r), SkipBad: true}
	checkError(job.Resolve(ctx, config))
	return job.Run(ctx, config)
}

func TestJobFileResumes(t *testing.T) {
	const text = `version: 1
stages:
  - key: country
    aggregate: {total: sum(amount)}
  - key: [total, country]
    aggregate: {n: count()}
  - steps:
      - lookup: {file: names.csv, key: country}
    key: name
`
	config := setUpInputs(t)
	config.Inputs, config.Files = []string{"sales.csv"}, nil
	writeFile("sales.csv", "country,amount\nfr,1\nde,5\nfr,2\nde,invalid\nfr,1,extra\n")
	writeFile("names.csv", "country,name\nfr,France\nde,Germany\n")
	stageCount := len(runAndCompare(t, jobFileRunner(text), config))
	if rejected := must(filepath.Glob("out/_rejected/*stage*")); rejected == nil {
		t.Error("expected rejected rows from an intermediate stage")
	}
	if executed := runAndCompare(t, jobFileRunner(text), config); len(executed) != 1 || stageCount < 3 {
		t.Errorf("expected 1 of at least 3 stages to be executed, got %d of %d", len(executed), stageCount)
	}
	writeFile("names.csv", "country,name\nfr,Frankreich\nde,Deutschland\nit,Italien\n")
	if executed := runAndCompare(t, jobFileRunner(text), config); len(executed) != stageCount-1 {
		t.Errorf("changed lookup file: expected %d executed stages, got %d", stageCount-1, len(executed))
	}
	if executed := runAndCompare(t, jobFileRunner(strings.Replace(text, "sum", "max", 1)), config); len(executed) != stageCount {
		t.Errorf("changed text: expected %d executed stages, got %d", stageCount, len(executed))
	}
}

func newCommand(t *testing.T, executable, args string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), executable, strings.Fields(args)...)
	cmd.Env = append(os.Environ(), childVariable+"=1", "TMPDIR="+t.TempDir())
	return cmd
}

// runCommand returns the number of stages that the command resumed.
func runCommand(t *testing.T, executable, args string) int {
	t.Helper()
	if output, err := newCommand(t, executable, args+" --report report.json --overwrite").CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", args, err, output)
	}
	return strings.Count(string(must(os.ReadFile("report.json"))), `"resumed"`)
}

func TestCommandLineAndExecutableIdentifyTheJob(t *testing.T) {
	setUpInputs(t)
	executable := must(os.Executable())
	checkError(os.WriteFile("copy", must(os.ReadFile(executable)), 0o700))
	checkError(os.WriteFile("changed", append(must(os.ReadFile(executable)), 0), 0o700))
	for _, test := range []struct {
		executable, args string
		resumedCount     int
	}{
		{executable, "1 left right out", 0},
		{executable, "1 --memory 256MiB --workers=1 --quiet left right other", 5},
		{"./copy", "1 left side out", 3},
		{"./changed", "1 left side out", 0},
		{"./changed", "2 left side out", 0},
	} {
		if count := runCommand(t, test.executable, test.args+" --checkpoint-dir checkpoints"); count != test.resumedCount {
			t.Errorf("%s %s: expected %d resumed stages, got %d", test.executable, test.args, test.resumedCount, count)
		}
	}
}

func TestResumeAfterKillGivesSameBytes(t *testing.T) {
	const roundCount, args = 25, "25 left right out --checkpoint-dir checkpoints"
	setUpInputs(t)
	executable, random := must(os.Executable()), rand.New(rand.NewPCG(3, 4))
	runCommand(t, executable, "25 left right expected")
	for range 5 {
		checkError(errors.Join(os.RemoveAll("checkpoints"), os.RemoveAll("out")))
		manifestCount := 0
		for range 2 {
			manifestCount += 2 + random.IntN(roundCount-2)
			cmd := newCommand(t, executable, args+" --overwrite")
			checkError(cmd.Start())
			for deadline := time.Now().Add(time.Minute); len(must(filepath.Glob(storePath+"/*.manifest"))) < manifestCount; time.Sleep(200 * time.Microsecond) {
				if time.Now().After(deadline) {
					t.Fatalf("timeout waiting for %d manifests", manifestCount)
				}
			}
			time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
			_ = cmd.Process.Kill() // it may have exited
			_ = cmd.Wait()
		}
		if count := runCommand(t, executable, args); count < manifestCount-1 {
			t.Errorf("expected at least %d resumed stages, got %d", manifestCount-1, count)
		}
		if !maps.Equal(storagetest.Files(t, storage.Local{}, "out"), storagetest.Files(t, storage.Local{}, "expected")) {
			t.Fatal("the resumed output differs from that of an uninterrupted run")
		}
	}
}
