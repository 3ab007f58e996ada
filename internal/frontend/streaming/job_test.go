//go:build unix

package streaming

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/hadoophash"
	"github.com/riffle-mr/riffle/internal/storagetest"
	"github.com/riffle-mr/riffle/storage"
)

// enterTempDirectory moves to a new directory with the files, which are all executable.
func enterTempDirectory(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	storagetest.Put(t, storage.Local{}, ".", files)
	for name := range files {
		if err := os.Chmod(name, 0o700); err != nil {
			t.Fatal(err)
		}
	}
}

// runJob runs a command line that reads "in" and writes "out".
func runJob(ctx context.Context, line string, config riffle.Config) (*Job, *riffle.Report, error) {
	j, _, err := Parse(splitWords("-input in -output out "+line), func(string) int { return 0 })
	if err == nil {
		err = j.Resolve(ctx, storage.Local{}, config.SplitSize)
	}
	if err != nil {
		return nil, nil, err
	}
	config.Overwrite = true
	report, err := j.Run(ctx, config)
	return j, report, err
}

func assertOutput(t *testing.T, line, expected string) *riffle.Report {
	t.Helper()
	_, report, err := runJob(t.Context(), line, riffle.Config{})
	if err != nil {
		t.Fatal(line, ": ", err)
	}
	var got []byte
	for _, part := range must(filepath.Glob("out/part-*")) {
		got = append(append(got, must(os.ReadFile(part))...), '|')
	}
	if string(got) != expected {
		t.Errorf("%s: got %.200q, expected %.200q", line, got, expected)
	}
	return report
}

func assertFailure(t *testing.T, line string, messages ...string) {
	t.Helper()
	_, _, err := runJob(t.Context(), line, riffle.Config{})
	for _, text := range messages {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%s: got %v, expected %q", line, err, text)
		}
	}
}

func TestFailuresAreExplained(t *testing.T) {
	enterTempDirectory(t, map[string]string{
		"in": "a\n", "price.sh": "#!/bin/sh\necho no column price >&2\nexit 3\n",
		"dos.sh": "#!/bin/sh\r\ncat\r\n", "lost.py": "#!/usr/bin/env python0\n",
	})
	assertFailure(t, "-mapper price.sh", `"price.sh"`, "status 3", "map: in", "no column price")
	assertFailure(t, "-mapper cat -reducer dos.sh", "carriage return")
	assertFailure(t, "-mapper lost.py", "python0, which is not installed")
	assertFailure(t, "-mapper 'cat | sort'", "no shell reads the command")
	assertFailure(t, "-mapper 'sleep 60' -D mapred.task.timeout=100", "read and wrote nothing for 100ms")
	assertFailure(t, "-mapper com.example.MyMapper", "com.example.MyMapper is not available; use a command")
	assertFailure(t, "-mapper cat -numReduceTasks 2 -partitioner 'sed s/a/2/'", `printed "2" for the key "a"`)
	assertFailure(t, "-mapper cat -reducer aggregate", "must start with a function")
	assertFailure(t, "-mapper cat -reduser cat", "unknown option -reduser")
	for range 100 {
		assertFailure(t, "-mapper false", "status 1")
	}
	assertOutput(t, "-mapper price.sh -D stream.non.zero.exit.is.failure=false", "|")
}

func TestCountersAmongLogLines(t *testing.T) {
	enterTempDirectory(t, map[string]string{"in/a": "", "in/b": "", "noisy.sh": `#!/bin/sh
for i in 1 2; do
  echo reporter:counter:g,n,$i
  yes 'some noise that a library prints' | head -c 10000000
  echo
done >&2`})
	if report := assertOutput(t, "-mapper noisy.sh", "|"); report.Stages[0].Counters["g"]["n"] != 6 {
		t.Errorf("counted %v", report.Stages[0].Counters)
	}
}

func TestPipesDoNotDeadlock(t *testing.T) {
	long := strings.Repeat("x", 5<<20)
	enterTempDirectory(t, map[string]string{"in": long + "\n"})
	assertOutput(t, "-mapper cat -reducer cat", long+"\t\n|")
	enterTempDirectory(t, map[string]string{"in": strings.Repeat("k\tv\n", 1e6)})
	assertOutput(t, "-mapper cat -reducer 'head -n 2'", "k\tv\nk\tv\n|")
	assertFailure(t, "-mapper 'head -n 2'", "of its input unread")
}

func TestExtensionsToHadoop(t *testing.T) {
	enterTempDirectory(t, map[string]string{"in/1": "b\nA\nc\n", "in/2": "a\nB\n"})
	assertOutput(t, "-mapper cat -combiner 'tr A-Z a-z' -reducer uniq", "a\t\nb\t\nc\t\n|")
	assertOutput(t, "-mapper cat -numReduceTasks 2 -partitioner 'tr abcAB 00011'", "a\t\nb\t\nc\t\n|A\t\nB\t\n|")
	j, _, err := runJob(t.Context(), "-mapper cat -D mapreduce.map.java.opts=-Xmx1g -D mapred.text.key.comparator.options=-n", riffle.Config{})
	if err != nil || !strings.Contains(fmt.Sprint(j.Tuning, j.Notes), "[mapreduce.map.java.opts] [nothing reads "+sortOptionsKey) {
		t.Errorf("got %+v, %v", j, err)
	}
}

func TestNoProcessLeaks(t *testing.T) {
	for _, end := range []string{"exit 1", "wait"} {
		enterTempDirectory(t, map[string]string{"in": "", "fork.sh": "#!/bin/sh\n(sleep 600 & echo $! >$1.new; mv $1.new $1; wait) &\nuntil [ -e $1 ]; do sleep 0.01; done\n" + end})
		file := must(filepath.Abs("pid"))
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			for _, err := os.Stat(file); ctx.Err() == nil && (err != nil || end != "wait"); _, err = os.Stat(file) {
				time.Sleep(10 * time.Millisecond)
			}
			cancel()
		}()
		if _, _, err := runJob(ctx, "-mapper 'fork.sh "+file+"'", riffle.Config{}); err == nil {
			t.Fatal("it succeeded")
		}
		cancel()
		pid := strings.TrimSpace(string(must(os.ReadFile(file))))
		for deadline := time.Now().Add(10 * time.Second); ; {
			if state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output(); len(state) == 0 || state[0] == 'Z' {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("after %q, process %s runs on", end, pid)
			}
		}
	}
}

func TestPropertyMatchesNaive(t *testing.T) {
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 5))
		lines, keys := make([]string, 1+r.IntN(20_000)), 1<<r.IntN(16)
		for i := range lines {
			lines[i] = fmt.Sprintf("é%x\t%d\t%s\n", r.IntN(keys), i, strings.Repeat(" ", r.IntN(40)))
		}
		enterTempDirectory(t, map[string]string{"in": strings.Join(lines, "")})
		key := func(line string) string { return line[:strings.IndexByte(line, '\t')] }
		slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(key(a), key(b)) })
		expected := make([]strings.Builder, 1+r.IntN(4))
		for _, line := range lines {
			expected[hadoophash.Part(hadoophash.Extend(1, key(line)), len(expected))].WriteString(line)
		}
		line := fmt.Sprint("-mapper cat -numReduceTasks ", len(expected), []string{"", " -reducer cat", " -combiner cat -reducer cat"}[seed%3])
		config := riffle.Config{Workers: 1 + r.IntN(4), Memory: 1 << (20 + 8*r.IntN(2)), SplitSize: 1 << (16 + r.IntN(5))}
		if _, _, err := runJob(t.Context(), line, config); err != nil {
			t.Fatal(err)
		}
		for i := range expected {
			if got := must(os.ReadFile(fmt.Sprintf("out/part-%05d", i))); string(got) != expected[i].String() {
				t.Fatalf("seed %d, part %d: got %.200q, expected %.200q", seed, i, got, &expected[i])
			}
		}
	}
}
