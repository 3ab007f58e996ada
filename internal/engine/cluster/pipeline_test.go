//go:build linux

package cluster_test

import (
	"strings"
	"testing"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

func init() { jobs["pipeline"] = newLoopingPipeline() }

// newLoopingPipeline halves each user's line count until their total is small, with a join in
// each round, and then joins the result to the lines.
func newLoopingPipeline() *pipeline.Pipeline {
	type count = pipeline.Pair[string, int64]
	p := pipeline.New()
	byUser := pipeline.FlatMapPairs(pipeline.Read(p, "visits", text.Lines{}), func(_ *riffle.Context, line string, emit func(string, string)) error {
		user, rest, _ := strings.Cut(line, " ")
		emit(user, rest)
		return nil
	})
	counts := pipeline.Loop(pipeline.AggregateByKey(byUser, aggregate.Count[string]()), 10,
		func(counts pipeline.Collection[count]) (pipeline.Collection[count], pipeline.Value[int64]) {
			next := pipeline.Map(pipeline.SemiJoin(counts, byUser), func(c count) count { return pipeline.NewPair(c.Key, c.Value/2) })
			return next, pipeline.Aggregate(next, aggregate.Of(func(c count) int64 { return c.Value }, aggregate.Sum[int64]()))
		}, func(total int64) bool { return total < 5000 })
	pipeline.Write(pipeline.Join(byUser, counts), "joined", text.Output{})
	pipeline.Write(pipeline.Aggregate(pipeline.Join(byUser, counts), aggregate.Count[pipeline.Pair[string, pipeline.Joined[string, int64]]]()), "total", text.Output{})
	return p
}

func TestPipelineWithLoopAndJoinsMatchesLocal(t *testing.T) {
	c := newMocked(t, "")
	actual := c.yarn("pipeline", "--partitions=2", "in", "out").succeeds()
	if total := actual.Files["total/part-r-00000"]; total != "15023\n" {
		t.Errorf("expected every line to be joined, got %q", total)
	}
	actual.mustEqual(t, c.local("pipeline", "--partitions=2", "in", "out").succeeds())
}
