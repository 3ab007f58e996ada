package cli

import (
	"slices"
	"testing"

	"github.com/spf13/pflag"

	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

func TestPipelineThatWritesNoFilesTakesNoOutput(t *testing.T) {
	p := pipeline.New()
	pipeline.Read(p, "lines", text.Lines{})
	var options Options
	if err := options.AddInputFlags(pflag.NewFlagSet("", pflag.ContinueOnError), p); err != nil {
		t.Fatal(err)
	}
	if err := options.SetPaths([]string{"a", "b"}); err != nil || options.Output != "" || !slices.Equal(options.Inputs, []string{"a", "b"}) {
		t.Errorf("expected two inputs and no output, got %q, %q, %v", options.Inputs, options.Output, err)
	}
	const expected = "expected LINES..., got 0 paths; give a path for each input"
	if err := options.SetPaths(nil); err == nil || err.Error() != expected {
		t.Errorf("expected %q, got %v", expected, err)
	}
}
