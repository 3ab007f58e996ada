// Pagerank ranks the nodes of a graph, whose edges are lines of source⇥target.
package main

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

const damping, tolerance, maxRounds = 0.85, 1e-6, 100 // 2 × damping^maxRounds < tolerance

type (
	score    struct{ Rank, Change float64 }
	node     = pipeline.Pair[int64, score]
	outLinks = pipeline.Pair[int64, []int64]
)

func shareRank(_ *riffle.Context, source pipeline.Pair[int64, pipeline.Joined[[]int64, score]], emit func(int64, float64)) error {
	share := damping * source.Value.Right.Rank / float64(len(source.Value.Left))
	for _, target := range source.Value.Left {
		emit(target, share)
	}
	return nil
}

// updateRank spreads evenly all rank that followed no link, such as that of a node with no links.
func updateRank(n pipeline.Pair[int64, pipeline.Joined[score, *float64]], sharedAndCount pipeline.Pair[float64, int64]) node {
	rank := (1-sharedAndCount.Key)/float64(sharedAndCount.Value) + *cmp.Or(n.Value.Right, new(0.0))
	return node{Key: n.Key, Value: score{rank, math.Abs(rank - n.Value.Left.Rank)}}
}

func main() {
	p, sum := pipeline.New(), aggregate.Sum[float64]()
	edges := pipeline.Read(p, "edges", csv.Input[pipeline.Pair[int64, int64]]{Separator: '\t', NoHeader: true, NoQuotes: true, SkipBad: true})
	links := pipeline.ReduceGroups(edges, func(_ *riffle.Context, source int64, targets iter.Seq[int64], emit func(outLinks)) error {
		emit(outLinks{Key: source, Value: slices.Collect(targets)})
		return nil
	})
	ids := pipeline.Distinct(pipeline.FlatMap(links, func(_ *riffle.Context, l outLinks, emit func(int64)) error {
		emit(l.Key)
		for _, target := range l.Value {
			emit(target)
		}
		return nil
	}))
	nodeCount := pipeline.Aggregate(ids, aggregate.Count[int64]())
	initial := pipeline.MapWith(ids, nodeCount, func(id, count int64) node { return node{Key: id, Value: score{Rank: 1 / float64(count)}} })
	final := pipeline.Loop(initial, maxRounds, func(nodes pipeline.Collection[node]) (pipeline.Collection[node], pipeline.Value[float64]) {
		received := pipeline.AggregateByKey(pipeline.FlatMapPairs(pipeline.Join(links, nodes), shareRank), sum)
		shared := pipeline.Aggregate(received, aggregate.Of(func(r pipeline.Pair[int64, float64]) float64 { return r.Value }, sum))
		next := pipeline.MapWith(pipeline.LeftJoin(nodes, received), pipeline.Zip(shared, nodeCount), updateRank)
		return next, pipeline.Aggregate(next, aggregate.Of(func(n node) float64 { return n.Value.Change }, sum))
	}, func(change float64) bool { return change < tolerance })
	// An aggregate sorts by node and, unlike Sort, lets the rounds keep the nodes in any order.
	pipeline.Write(pipeline.AggregateByKey(final, aggregate.Of(func(s score) float64 { return s.Rank }, sum)), "", text.Output{})
	cli.Main(p)
}
