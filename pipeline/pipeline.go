// Package pipeline builds jobs from typed collections, which may branch, join and loop.
//
//	p := pipeline.New()
//	sales := pipeline.Read(p, "sales", csv.Input[Sale]{})
//	byCountry := pipeline.KeyBy(sales, func(s Sale) string { return s.Country })
//	pipeline.Write(pipeline.AggregateByKey(byCountry, aggregate.Count[Sale]()), "", csv.Output{})
//	cli.Main(p)
//
// These calls only describe the work, which [Pipeline.Run] does. Neighbouring maps run as one
// loop, each shuffle is one stage, and a collection that several steps read is computed once.
// Such a collection, like any that crosses a shuffle, must have a type that a job's value could
// have. Functions run on several goroutines at once, as those of a [riffle.Job] do.
package pipeline

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// A Pipeline is a graph of steps from inputs to outputs. Build it on one goroutine. It can then
// be run any number of times, also at once.
type Pipeline struct {
	inputs  []Input
	outputs []output
	sinks   []output
	// err is the first mistake in building the graph.
	err error
}

// New returns a pipeline with no steps.
func New() *Pipeline { return &Pipeline{} }

func (p *Pipeline) setError(err error) {
	if p.err == nil {
		p.err = err
	}
}

// Run runs the steps that lead to an output, and commits all files together or not at all,
// after any [Sink].
// In all else it is [riffle.Job.Run].
func (p *Pipeline) Run(ctx context.Context, config riffle.Config) (*riffle.Report, error) {
	return p.newGraph(slices.Concat(p.sinks, p.outputs)).Run(ctx, config)
}

// WritesFiles reports whether the pipeline has an output from [Write], and so needs Config.Output.
func (p *Pipeline) WritesFiles() bool { return len(p.outputs) > 0 }

// Collect runs only the steps that lead to c, and returns its records in order. It writes none
// of the pipeline's outputs, and ignores config.Output.
func Collect[T any](ctx context.Context, c Collection[T], config riffle.Config) (records []T, report *riffle.Report, err error) {
	in := newEdge(c, observesOrder)
	graph := in.pipeline.newGraph([]output{{link: in.link, build: func(b *builder) *task.Stage {
		return buildWriter(b, in.open(b, true), writeTarget[T]{format: typed.PairsOutput{}, isWhole: true})
	}}})
	report = &riffle.Report{}
	err = typed.StreamPairs(ctx, func(ctx context.Context, w io.Writer) (err error) {
		config.Output, config.Stdout = "-", w
		report, err = graph.Run(ctx, config)
		return err
	}, func(_ struct{}, record T) bool {
		records = append(records, record)
		return true
	})
	if err != nil {
		records = nil
	}
	return records, report, err
}

func (p *Pipeline) newGraph(outputs []output) riffle.Graph {
	return func(config *riffle.Config) (task.Graph, error) {
		if p.err != nil {
			return nil, p.err
		}
		if len(outputs) == 0 {
			return nil, errors.New("the pipeline has no output; call pipeline.Write")
		}
		b, err := newBuilder(p, config, outputs)
		if err != nil {
			return nil, err
		}
		var finals []*task.Stage
		for _, o := range outputs {
			finals = append(finals, o.build(b))
		}
		if b.err != nil {
			return nil, b.err
		}
		graph := task.NewGraph(finals...)
		if count := config.Partitions; count > 1 && !slices.ContainsFunc(graph, func(s *task.Stage) bool { return s.Partitions == count }) {
			return nil, task.ConfigErrorf("no step of the pipeline can have %d partitions: each either does not shuffle, or fixes its own count", count)
		}
		return graph, nil
	}
}
