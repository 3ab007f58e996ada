//go:build linux

package cluster_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func (c *client) countSubmissions() int { return strings.Count(c.mockLog(), "-numReduceTasks") }

func TestSmallStagesRunInClient(t *testing.T) {
	for _, test := range []struct {
		name, command       string
		expectedSubmissions int
	}{
		{"final stages with a broadcast", "graph in", 1},
		{"side file and total order", "chain --files=greeting in/b", 1},
		{"input over the limit", "chain --files=greeting in", 2},
		{"side file over the limit", "chain --files=greeting,in/a in/b", 2},
		{"limit of zero", "chain --files=greeting -Driffle.client.max.bytes=0 in/b", 2},
	} {
		t.Run(test.name, func(t *testing.T) {
			c, args := newMocked(t, ""), strings.Fields(test.command+" out")
			c.local(slices.Concat([]string{"--engine=yarn"}, args)...).succeeds().mustEqual(t, c.local(args...).succeeds())
			if actual := c.countSubmissions(); actual != test.expectedSubmissions {
				t.Errorf("expected %d cluster jobs, got %d", test.expectedSubmissions, actual)
			}
		})
	}
}

func TestClientStagesOfLoopAreCheckpointed(t *testing.T) {
	c := newMocked(t, "")
	expected := c.local("pipeline", "--partitions=2", "in", "out").succeeds()
	args := strings.Fields("pipeline --engine=yarn -Driffle.client.max.bytes=1000000 --partitions=2 --checkpoint-dir=checkpoints in out")
	p := c.local(args...)
	p.succeeds().mustEqual(t, expected)
	if actual, stageCount := c.countSubmissions(), len(p.readReport().Stages); actual > stageCount/2 {
		t.Errorf("expected most of the %d stages to run in the client, got %d cluster jobs", stageCount, actual)
	}
	for _, path := range must(filepath.Glob(c.path("checkpoints/*/*.data"))) {
		check(os.Truncate(path, 10))
	}
	c.local(args...).succeeds().mustEqual(t, expected)
}

func TestInvalidClientLimitIsRefused(t *testing.T) {
	newMocked(t, "").yarn("totals", "-Driffle.client.max.bytes=-1", "in", "out").fails(2, "riffle.client.max.bytes: expected a number of bytes")
}
