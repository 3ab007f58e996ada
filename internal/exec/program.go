package exec

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A chain is the operators that rows pass through between two shuffles.
type chain struct {
	// A chain of a map task reads scan, or else upstream.
	scan     *plan.Scan
	upstream *task.Stage
	// entry lists the columns that rows arrive with, unless they come from scan.
	entry     []*vector.Column
	operators []operator
	// broadcasts are the stages that the operators read whole, and checks what they assume.
	broadcasts []*task.Stage
	checks     []expr.Check
	steps      []string // for --explain
}

// An exchange is a shuffle from one or two chains to another.
type exchange interface {
	// configure sets the stage's partitions and key layout; see routing.configure.
	configure(stage *task.Stage)
	// newWriter is called once for each worker of the map phase.
	newWriter(w *worker) exchangeWriter
	// newReader is task.Program.NewReducer. Its result passes to next the rows of all groups
	// of a segment, the last of them before it returns.
	newReader(w *worker, groups *task.Groups, next consumer) func() error
	formatKey(key []byte) string
	// String describes the strategy for --explain.
	String() string
}

// An exchangeWriter adds one worker's rows to the shuffle. To free memory, see Task.OnClose.
type exchangeWriter interface {
	// write takes a batch from the chain with that index. Batches come in input order within
	// a Task.Work.
	write(input int, b *vector.Batch)
	// endWork follows the last batch of each Task.Work, and flush the last of all.
	endWork()
	flush()
}

// A program is the task.Program of one stage of a plan.
type program struct {
	Options
	columnCount int
	inputs      []*chain
	// sourceInputs holds, for each source of the stage, its index in inputs.
	sourceInputs []int
	// exchange is nil if the stage only maps. Otherwise results runs in the reduce phase.
	exchange exchange
	results  *chain
	newSink  func(w *worker) consumer
	rejected *output.Series
}

func (p *program) skips(c *chain) bool { return p.SkipBad && (c.scan == nil || !c.scan.IsStrict) }

// explain completes the reason that a record is invalid.
func (p *program) explain(c *chain, reason error) error {
	if !p.SkipBad && (c.scan == nil || !c.scan.IsStrict) {
		reason = rows.AddSkipHint(reason)
	}
	return p.TranslateError(reason)
}

// bind returns the consumer that runs a chain into last.
func (w *worker) bind(c *chain, last consumer) consumer {
	first := func(b *vector.Batch) {
		if !w.isDryRun {
			last(b)
		}
	}
	for _, bindOperator := range slices.Backward(c.operators) {
		first = bindOperator(w, first)
	}
	return func(b *vector.Batch) {
		if w.Ended() {
			w.ExitIfStopped()
		}
		if first(b); len(w.failures) > 0 {
			w.reportFailures(c, b)
		}
	}
}

type mapper struct {
	*worker
	writer exchangeWriter
	// readers holds, for each input that the worker has met, the function that maps a Work.
	readers []func()
}

// NewMapper implements task.Program.
func (p *program) NewMapper(t *task.Task) task.Mapper {
	m := &mapper{worker: &worker{Task: t, program: p}, readers: make([]func(), len(p.inputs))}
	if p.exchange != nil {
		m.writer = p.exchange.newWriter(m.worker)
	}
	return m
}

func (m *mapper) Map() error {
	input := m.program.sourceInputs[m.Work.Source]
	if m.readers[input] == nil {
		last := func(b *vector.Batch) { m.writer.write(input, b) }
		if m.writer == nil {
			last = m.program.newSink(m.worker)
		}
		if c := m.program.inputs[input]; c.scan != nil {
			m.readers[input] = m.newScanReader(c, m.bind(c, last))
		} else {
			m.readers[input] = m.newUpstreamReader(c, m.bind(c, last))
		}
	}
	if m.readers[input](); m.writer != nil && !m.Stopped() {
		m.writer.endWork()
	}
	return nil
}

func (m *mapper) Flush() error {
	if m.writer != nil {
		m.writer.flush()
	}
	return nil
}

func (*mapper) Close() {}

// NewReducer implements task.Program.
func (p *program) NewReducer(t *task.Task, groups *task.Groups) func() error {
	w := &worker{Task: t, program: p}
	return p.exchange.newReader(w, groups, w.bind(p.results, p.newSink(w)))
}

// FormatKey implements task.Program.
func (p *program) FormatKey(key []byte) string { return p.exchange.formatKey(key) }
