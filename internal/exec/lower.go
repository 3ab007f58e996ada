// Package exec holds the batch operators, and lowers a plan to stages that run them.
package exec

import (
	"fmt"
	"log/slog"
	"slices"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/intermediate"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// Options say what becomes of invalid records.
type Options struct {
	// SkipBad rejects them instead of stopping the job, and SavesRejected also writes them
	// to the output directory.
	SkipBad, SavesRejected bool
	// CanRerun makes a table.SampleError stop the job even with SkipBad, since it is no fault of the record.
	CanRerun bool
	// DateOrders, if set, is bound to each expression that parses dates.
	DateOrders *expr.DateOrders
	// TranslateError makes an error recommend options as the job's user writes them.
	TranslateError func(error) error
	// Logger, if set, takes warnings.
	Logger *slog.Logger
	// AddPreviewWarning takes the failed checks of scans that have a RowLimit.
	AddPreviewWarning func(error)
}

// Lower returns the stages of an optimized plan.
func Lower(p *plan.Plan, options Options) (task.Graph, error) {
	sink, err := table.NewSink(p.Sink)
	if err != nil {
		return nil, err
	}
	if newRenderer := renderBeforeWindow(p); newRenderer != nil {
		sink.NewRenderer = newRenderer
	}
	l := &lowering{Options: options, columnCount: p.Columns.Count}
	prepareSink := func(c *chain, node *plan.Node) {
		if p.Sink.Record == nil { // copied records are no larger than the input
			c.operators = append(c.operators, newTextLimit(node.Live))
		}
		if options.SkipBad {
			c.operators = append(c.operators, newSinkCheck(sink))
		}
	}
	last := l.lowerRenderedJoin(p)
	switch sort, isSort := p.Root.Operator.(*plan.Sort); {
	case last != nil:
	case isSort && sort.Limit == 0:
		// The mapper renders each row, and the shuffle alone does the rest.
		input := l.lowerToChain(p.Root.Input)
		prepareSink(input, p.Root.Input)
		last = l.newShuffle(newRenderedSort(sort, sink), nil, input)
	default:
		last = l.lower(p.Root)
		prepareSink(last.getLastChain(), p.Root)
	}
	final := l.finishStage(last, newFileSink(sink), sink.Files)
	final.OmitEmpty, final.PartPrefix = p.OmitEmptyParts, p.PartPrefix
	graph := task.NewGraph(final)
	stageCount := 0
	for _, stage := range graph {
		// The stage that reads a lookup's file rejects nothing, and takes no number.
		if name := "_rejected/part"; options.SavesRejected && !stage.RunsOnClient {
			if stageCount++; stageCount > 1 {
				name = fmt.Sprint("_rejected/stage", stageCount)
			}
			stage.Program.(*program).rejected = &output.Series{Name: name, Format: new(textconv.File)}
		}
	}
	return graph, l.err
}

type lowering struct {
	Options
	columnCount int
	err         error
}

// getLastChain returns the chain to which the next operator is added.
func (p *program) getLastChain() *chain {
	if p.exchange != nil {
		return p.results
	}
	return p.inputs[0]
}

// lower returns the program, with no sink yet, whose last chain yields the rows of node.
func (l *lowering) lower(node *plan.Node) *program {
	var step operator
	var e *expr.Expr
	switch op := node.Operator.(type) {
	case *plan.Scan:
		c := &chain{scan: op, steps: []string{op.String()}}
		if check := op.Source.GetCheck(op.Request); check != nil && op.RowLimit == 0 {
			c.checks = append(c.checks, check)
		} else if check != nil { // a record after RowLimit may have the member
			c.checks = append(c.checks, func(counters map[string]int64) error {
				if err := check(counters); err != nil {
					l.AddPreviewWarning(err)
				}
				return nil
			})
		}
		return l.newProgram(c)
	case *plan.Sort:
		return l.newShuffle(newSort(op, node.Live), node.Live, l.lowerToChain(node.Input))
	case *plan.Window:
		return l.lowerWindow(node, op)
	case *plan.Aggregate:
		return l.newShuffle(newAggregate(op, node.Live), node.Live, l.lowerToChain(node.Input))
	case *plan.Join:
		return l.lowerJoin(node, op)
	case *plan.Compute:
		step, e = newCompute(op, node.Live), op.Expr
	case *plan.Filter:
		step, e = newFilter(op, node.Live), op.Condition
	case *plan.Transform:
		if step = newTransform(op, node.Live); op.CopiesText {
			limit, transform := newTextLimit(node.Input.Live), step
			step = func(w *worker, next consumer) consumer { return limit(w, transform(w, next)) }
		}
	case *plan.Count:
		step = newCount(op)
	case *plan.Explode:
		step = newExplode(op, node.Live)
	}
	p := l.lower(node.Input)
	c := p.getLastChain()
	if c.operators, c.steps = append(c.operators, step), append(c.steps, node.Operator.String()); e != nil {
		e.Walk(func(e *expr.Expr) {
			e.BindDateOrders(l.DateOrders)
			if check := e.GetCheck(); check != nil {
				c.checks = append(c.checks, check)
			}
		})
	}
	return p
}

func (l *lowering) newProgram(inputs ...*chain) *program {
	return &program{Options: l.Options, columnCount: l.columnCount, inputs: inputs}
}

// newShuffle returns the program whose exchange takes the rows of inputs, and yields rows with
// the live columns.
func (l *lowering) newShuffle(e exchange, live []*vector.Column, inputs ...*chain) *program {
	p := l.newProgram(inputs...)
	p.exchange, p.results = e, &chain{entry: live}
	return p
}

// lowerToChain returns a chain of a map task that yields the rows of node.
func (l *lowering) lowerToChain(node *plan.Node) *chain {
	p := l.lower(node)
	if p.exchange == nil {
		return p.inputs[0]
	}
	return &chain{upstream: l.finishIntermediate(p, node.Live), entry: node.Live}
}

// finishIntermediate returns the stage that writes each row of p as a Batch.AppendRow of columns.
func (l *lowering) finishIntermediate(p *program, columns []*vector.Column) *task.Stage {
	stage := l.finishStage(p, newRowSink(columns), intermediate.Format{})
	stage.OmitEmpty = true
	return stage
}

func (l *lowering) finishStage(p *program, newSink func(*worker) consumer, files output.FileFormat) *task.Stage {
	p.newSink = newSink
	stage := &task.Stage{Program: p, Output: &output.Series{Format: files}}
	chains := p.inputs
	if p.exchange != nil {
		p.exchange.configure(stage)
		chains = append(slices.Clone(chains), p.results)
	}
	for i, c := range p.inputs {
		for _, source := range l.getSources(c) {
			stage.Sources, p.sourceInputs = append(stage.Sources, source), append(p.sourceInputs, i)
		}
	}
	var checks []expr.Check
	for _, c := range chains {
		stage.Broadcasts, checks = append(stage.Broadcasts, c.broadcasts...), append(checks, c.checks...)
	}
	stage.Verify = func(counters stats.Counters) error {
		for _, check := range checks {
			if err := check(counters[stats.CheckGroup]); err != nil {
				return err
			}
		}
		return nil
	}
	return stage
}

func (l *lowering) getSources(c *chain) (sources []task.Source) {
	if c.scan == nil {
		source := task.Source{Upstream: c.upstream}
		source.Layout = intermediate.Layout()
		return []task.Source{source}
	}
	var source task.Source
	layout, err := c.scan.Source.NewInput(c.scan.Request, vector.NewBatch(l.columnCount), nil).Layout()
	if source.Layout, source.ReusesBlocks = layout, true; err != nil {
		l.err = err
	}
	if c.scan.RowLimit > 0 { // one task takes a whole stream, and can leave the rest unread
		source.Layout.Separate = true
	}
	if source.Reader = c.scan.Source.Pipe; source.Reader != nil {
		sources = append(sources, source)
	}
	if len(c.scan.SkippedPaths) > 0 {
		source.Skip = func(path string) bool { return c.scan.SkippedPaths[path] }
	}
	source.Reader, source.Paths = nil, c.scan.Source.Paths
	return append(sources, source)
}
