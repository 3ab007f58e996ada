package examples_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// yearPartition replaces the Java partitioner that pentaho/job.kjb names.
const yearPartition = `{modulo: 'int(split(key, "\t")[1])', parts: 3}`

func TestPentahoMatchesWeblog(t *testing.T) {
	lines := generate(func(r *rand.Rand) string {
		return fmt.Sprintf("10.0.%d\t\t\t\t%02d\t%d", r.IntN(900), 1+r.IntN(12), 2020+r.IntN(5)) + strings.Repeat("\t", 10)
	})
	// Unlike save, this adds no blank line, which Hadoop would pass to the mapper.
	input := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(input, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	weblogParts, _ := runProgram(t, "weblog", input)
	expected := map[string]string{}
	for name, content := range weblogParts {
		// Pentaho's key is one String, so its months sort as text.
		expected[strings.Replace(name, "-r-", "-", 1)] = strings.Join(slices.Sorted(strings.Lines(content)), "")
	}

	importCommand := exec.Command(filepath.Join(programs, "riffle"), "import", "pentaho/job.kjb", "--partition", yearPartition)
	importCommand.Stderr = t.Output()
	jobFile, err := importCommand.Output()
	if err != nil {
		t.Fatal(err)
	}
	importedPath := filepath.Join(t.TempDir(), "job.yaml")
	if err := os.WriteFile(importedPath, jobFile, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"run", "pentaho/job.kjb", "--partition", yearPartition, input}, {"run", importedPath, input}} {
		if actual, _ := runProgram(t, "riffle", args...); len(actual) != 3 || !maps.Equal(actual, expected) {
			t.Errorf("%s: expected %.200q, got %.200q", args[1], expected, actual)
		}
	}
}
