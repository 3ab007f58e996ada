package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/aggregate"
	"github.com/riffle-mr/riffle/format/csv"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/pipeline"
)

// A view is a row of the input that all these jobs read.
type view struct {
	User string
	Time int64
	Page string
}

var views = csv.Input[view]{NoHeader: true, Separator: ','}

// filter is map-only, and counts every record.
var filter = riffle.Job[none, view]{
	Map: riffle.Read(views, func(c *riffle.Context, v view, emit func(none, view)) error {
		if v.Time%2 == 0 {
			c.Count("views", "kept", 1)
			emit(none{}, v)
		} else {
			c.Count("views", "dropped", 1)
		}
		return nil
	}),
	MapOnly: true,
}

// mean is rounded down, since peers spell fractions in other ways.
var mean = riffle.Job[string, aggregate.Mean]{
	Map: riffle.Read(views, func(_ *riffle.Context, v view, emit func(string, aggregate.Mean)) error {
		emit(v.User, aggregate.MeanOf(v.Time))
		return nil
	}),
	Combine: aggregate.Mean.Merge,
	Reduce:  finish(func(m aggregate.Mean) int64 { return int64(math.Floor(m.Value())) }),
}

// top finds each user's three latest times.
var top = riffle.Job[string, []int64]{
	Map: riffle.Read(views, func(_ *riffle.Context, v view, emit func(string, []int64)) error {
		emit(v.User, []int64{v.Time})
		return nil
	}),
	Combine: aggregate.Top(3, cmp.Compare[int64]),
}

// distinctCount counts each page's visitors.
var distinctCount = riffle.Job[string, aggregate.Set[string]]{
	Map: riffle.Read(views, func(_ *riffle.Context, v view, emit func(string, aggregate.Set[string])) error {
		emit(v.Page, aggregate.SetOf(v.User))
		return nil
	}),
	Combine: aggregate.Set[string].Union,
}

// newViewPipeline aggregates the pair that getPair returns for each view.
func newViewPipeline[V, State, Out any](getPair func(view) (string, V), aggregator aggregate.Aggregator[V, State, Out]) *pipeline.Pipeline {
	p := pipeline.New()
	pairs := pipeline.FlatMapPairs(pipeline.Read(p, "views", views), func(_ *riffle.Context, v view, emit func(string, V)) error {
		emit(getPair(v))
		return nil
	})
	pipeline.Write(pipeline.AggregateByKey(pairs, aggregator), "", text.Output{})
	return p
}

func getUserAndTime(v view) (string, int64) { return v.User, v.Time }

func newMeanPipeline() *pipeline.Pipeline {
	average := aggregate.Average[int64]()
	return newViewPipeline(getUserAndTime, aggregate.Aggregator[int64, aggregate.Mean, int64]{
		Add: average.Add, Merge: average.Merge, Result: func(m *aggregate.Mean) int64 { return int64(math.Floor(m.Value())) },
	})
}

func newTopPipeline() *pipeline.Pipeline {
	return newViewPipeline(getUserAndTime, aggregate.TopN(3, cmp.Compare[int64]))
}

func newDistinctCountPipeline() *pipeline.Pipeline {
	return newViewPipeline(func(v view) (string, string) { return v.Page, v.User }, aggregate.DistinctCount[string]())
}

func newWordCountPipeline() *pipeline.Pipeline {
	p := pipeline.New()
	words := pipeline.FlatMapPairs(pipeline.Read(p, "text", text.Lines{}), func(_ *riffle.Context, line string, emit func(string, none)) error {
		for word := range text.Words(line) {
			emit(word, none{})
		}
		return nil
	})
	pipeline.Write(pipeline.AggregateByKey(words, aggregate.Count[none]()), "", text.Output{})
	return p
}

// finish turns each key's combined state into its result.
func finish[S, R any](result func(S) R) riffle.Reducer[string, S] {
	return riffle.Reduce(func(_ *riffle.Context, key string, states iter.Seq[S], emit func(string, R)) error {
		for state := range states {
			emit(key, result(state))
		}
		return nil
	})
}

type visit struct {
	User string
	Time int64
}

var byPage = riffle.Read(views, func(_ *riffle.Context, v view, emit func(string, visit)) error {
	emit(v.Page, visit{v.User, v.Time})
	return nil
})

var derivedOrder = riffle.Job[string, visit]{
	Map:        byPage,
	SortKeys:   riffle.Ascending(strings.ToLower),
	SortValues: riffle.Descending(func(v visit) int64 { return v.Time }),
}

// taskState gives a running total of views by page, with state in both tasks.
var taskState = riffle.Job[string, int64]{
	Map: riffle.MapTask(views, func(_ *riffle.Context, all iter.Seq[view], emit func(string, int64)) error {
		for v := range all {
			emit(v.Page, 1)
		}
		return nil
	}),
	Combine: riffle.Sum[int64],
	Reduce: riffle.ReduceTask(func(_ *riffle.Context, pages iter.Seq2[string, iter.Seq[int64]], emit func(string, int64)) error {
		var total int64
		for page, counts := range pages {
			for n := range counts {
				total += n
			}
			emit(page, total)
		}
		return nil
	}),
}

const day = 24 * 60 * 60

var folders = riffle.Job[int64, view]{
	Map: riffle.Read(views, func(_ *riffle.Context, v view, emit func(int64, view)) error {
		emit(v.Time/(7*day), v)
		return nil
	}),
	Folders: []riffle.Folder[int64]{{Column: "week", Value: func(week int64) string { return strconv.FormatInt(week, 10) }}},
	Reduce:  valuesOnly[int64, view](),
}

var parities = [...]*riffle.NamedOutput[none, view]{
	riffle.Named[none, view]("parity=0/part", text.Output{}),
	riffle.Named[none, view]("parity=1/part", text.Output{}),
}

var namedOutputs = riffle.Job[none, none]{
	Map: riffle.Read(views, func(c *riffle.Context, v view, _ func(none, none)) error {
		parities[v.Time&1].Emit(c, none{}, v)
		return nil
	}),
	MapOnly:        true,
	OmitEmptyParts: true,
}

// inProcess counts words from an iter.Seq of lines, and ranges over the results.
type inProcess struct{}

func (inProcess) Run(ctx context.Context, config riffle.Config) (*riffle.Report, error) {
	lines := bufio.NewScanner(os.Stdin)
	sequence := func(yield func(string) bool) {
		for lines.Scan() && yield(lines.Text()) {
		}
	}
	config.Inputs = nil
	counts, outcome := riffle.Results[string, int64](ctx, riffle.Job[string, int64]{
		Map: riffle.Seq(sequence, func(_ *riffle.Context, line string, emit func(string, int64)) error {
			for word := range text.Words(line) {
				emit(word, 1)
			}
			return nil
		}),
		Combine: riffle.Sum[int64],
	}, config)
	out := bufio.NewWriter(os.Stdout)
	for word, n := range counts {
		line := append(append(out.AvailableBuffer(), word...), '\t')
		_, _ = out.Write(append(strconv.AppendInt(line, n, 10), '\n')) // Flush reports a failure
	}
	report, err := outcome()
	return report, errors.Join(err, lines.Err(), out.Flush())
}
