package pipeline_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/pipeline"
)

// recordLines reads lines of a key, a tab and a value.
var recordLines = csv.Input[record]{Separator: '\t', NoHeader: true}

// readParts returns the text of each part file of a directory, in order.
func readParts(t *testing.T, directory string) (parts []string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(directory, "part-*"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		parts = append(parts, string(data))
	}
	return parts
}

func expectParts(t *testing.T, directory string, expected ...string) {
	t.Helper()
	if actual := readParts(t, directory); !slices.Equal(actual, expected) {
		t.Errorf("%s: expected the parts %q, got %q", filepath.Base(directory), expected, actual)
	}
}

// newConfig adds an output, and an input file for each of contents.
func newConfig(t *testing.T, config riffle.Config, contents ...string) riffle.Config {
	t.Helper()
	directory := t.TempDir()
	for i, content := range contents {
		path := filepath.Join(directory, "input"+strconv.Itoa(i))
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		config.Inputs = append(config.Inputs, path)
	}
	config.Output = filepath.Join(directory, "output")
	return config
}

func runPipeline(t *testing.T, p *pipeline.Pipeline, config riffle.Config, contents ...string) (output string, report *riffle.Report) {
	t.Helper()
	config = newConfig(t, config, contents...)
	report, err := p.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return config.Output, report
}
