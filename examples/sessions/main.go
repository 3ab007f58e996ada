// Sessions divides each user's hits into sessions, and counts those by user and by day.
package main

import (
	"iter"
	"time"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/cli"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

const maxGapSeconds = 1800

type hit struct {
	User string
	Time int64
}

type activity struct {
	User     string
	HitCount int
	Starts   []int64 // of the user's sessions
}

func splitSessions(_ *riffle.Context, user string, times iter.Seq[int64], emit func(activity)) error {
	a, previous := activity{User: user}, int64(0)
	for t := range times {
		if a.HitCount++; a.HitCount == 1 || t-previous > maxGapSeconds {
			a.Starts = append(a.Starts, t)
		}
		previous = t
	}
	emit(a)
	return nil
}

func emitStartDays(_ *riffle.Context, a activity, emit func(int64, struct{})) error {
	for _, start := range a.Starts {
		emit(time.Unix(start, 0).Truncate(24*time.Hour).Unix(), struct{}{})
	}
	return nil
}

func main() {
	p := pipeline.New()
	hits := pipeline.Read(p, "hits", csv.Input[hit]{SkipBad: true})
	times := pipeline.Keyed(pipeline.Map(hits, func(h hit) pipeline.Pair[string, int64] { return pipeline.NewPair(h.User, h.Time) }))
	users := pipeline.ReduceGroups(times.SortValues(riffle.Ascending(func(t int64) int64 { return t })), splitSessions)
	pipeline.Write(pipeline.Map(users, func(a activity) pipeline.Pair[string, pipeline.Pair[int, int]] {
		return pipeline.NewPair(a.User, pipeline.NewPair(len(a.Starts), a.HitCount))
	}), "users", text.Output{})
	days := pipeline.AggregateByKey(pipeline.FlatMapPairs(users, emitStartDays), aggregate.Count[struct{}]())
	pipeline.Write(pipeline.Map(days, func(day pipeline.Pair[int64, int64]) pipeline.Pair[string, int64] {
		return pipeline.NewPair(time.Unix(day.Key, 0).UTC().Format(time.DateOnly), day.Value)
	}), "daily", text.Output{})
	cli.Main(p)
}
