package jobfile

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/expr"
	"github.com/riffle-mr/riffle/internal/infer"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/table"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
)

// inferenceSampleSize is the number of records of each input from which types are guessed.
const inferenceSampleSize = 4096

var (
	errTypesContradicted = errors.New("the first rows do not have the column types of all rows, so the job runs again")
	errInputChanged      = errors.New("a value does not have the type that was inferred from all rows; the input changed while the job ran")
)

// An inference collects the evidence of the untyped output columns during one attempt. After the
// first contradiction the attempt writes no rows but reads on, so one rerun corrects all columns.
type inference struct {
	// assumed gives the output types. isExact says that it comes from all rows.
	assumed []infer.Evidence
	isExact bool
	isJSON  bool
	// dropsRows is set from the start in an attempt that only collects evidence.
	dropsRows atomic.Bool

	mu       sync.Mutex
	observed []infer.Evidence
	hasRows  bool
}

// getOutputType returns the type of e, without the distinctions that the output format lacks.
func (in *inference) getOutputType(e infer.Evidence) infer.Type {
	t := e.GetType()
	if in.isJSON && t.Kind.IsNumber() {
		return infer.Type{Kind: vector.Float}
	}
	return t
}

func (in *inference) getVectorType(t infer.Type) vector.Type {
	switch {
	case in.isJSON:
		return vector.Of(vector.JSON)
	case t.Kind == vector.Decimal:
		return table.NewDecimalType(t.Precision, t.Scale)
	case t.Kind == vector.Timestamp && !t.HasZone:
		return table.NewLocalTimestampType()
	}
	return vector.Type{Kind: t.Kind, DistinctNull: t.Kind == vector.Text}
}

// addInference replaces the untyped columns of sink with typed ones.
func (r *relation) addInference(sink *table.SinkOptions) {
	var indexes []int
	for i, column := range sink.Fields {
		if infer.IsUntyped(column.Type) {
			indexes = append(indexes, i)
		}
	}
	if r.infersTypes = indexes != nil; !r.infersTypes || r.inference == nil {
		return
	}
	in := r.inference
	in.isJSON, in.observed = sink.Format == "jsonl", make([]infer.Evidence, len(indexes))
	if in.assumed == nil {
		in.assumed = slices.Clone(in.observed)
	}
	var texts, values []*vector.Column
	for i, index := range indexes {
		texts = append(texts, sink.Fields[index])
		sink.Fields[index] = r.columns.New(sink.Names[index], in.getVectorType(in.getOutputType(in.assumed[i])))
		values = append(values, sink.Fields[index])
	}
	isWritten := r.columns.New("types match", vector.Of(vector.Bool))
	r.addOperator(&plan.Transform{Name: "infer types", Reads: texts, Writes: append(slices.Clip(values), isWritten), NewFunc: func([]*vector.Column) func(*vector.Batch) {
		return in.newConverter(texts, values, isWritten)
	}})
	r.addOperator(&plan.Filter{Condition: expr.OfColumn(isWritten)})
}

// newConverter returns one worker's function that sets values from texts, and isWritten.
func (in *inference) newConverter(texts, values []*vector.Column, isWritten *vector.Column) func(*vector.Batch) {
	scanner, observed := new(infer.Scanner), make([]infer.Evidence, len(texts))
	return func(b *vector.Batch) {
		truth := int64(1)
		for i, column := range texts {
			options := column.Type.Untyped.Parse
			options.DateOrder = in.assumed[i].GetType().DateOrder
			scanner.Scan(b.Get(column).Strings[:b.Len], options, &observed[i])
			combined := in.assumed[i]
			combined.Merge(observed[i])
			switch t, out := in.getOutputType(combined), b.Reset(values[i]); {
			case in.dropsRows.Load() || t != in.getOutputType(in.assumed[i]):
				out.Resize(b.Len)
				truth = 0
			case in.isJSON:
				scanner.ConvertToJSON(t, out)
			default:
				scanner.Convert(t, out)
			}
		}
		if truth == 0 && !in.isExact {
			in.dropsRows.Store(true)
		}
		truths := b.Reset(isWritten).Resize(b.Len).Ints
		for row := range truths {
			if truths[row] = truth; truth == 0 && in.isExact {
				b.Fail(row, errInputChanged)
			}
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		in.hasRows = in.hasRows || b.Len > 0
		for i := range observed {
			in.observed[i].Merge(observed[i])
		}
	}
}

// addVerification makes the final stage fail before its commit unless all rows have exactly the
// assumed types. A sample's types can also be too wide, if its rows are not among the result's.
func (in *inference) addVerification(final *task.Stage) {
	verify := final.Verify
	final.Verify = func(counters stats.Counters) error {
		in.mu.Lock()
		defer in.mu.Unlock()
		isSameType := func(a, b infer.Evidence) bool { return in.getOutputType(a) == in.getOutputType(b) }
		err := verify(counters)
		if err == nil && in.hasRows && (in.dropsRows.Load() || !slices.EqualFunc(in.assumed, in.observed, isSameType)) {
			return errTypesContradicted
		}
		return err
	}
}

// collectEvidence runs the job without output, on recordLimit records of each input, or on all if
// that is 0. It sets j.TypeEvidence.
func (j *Job) collectEvidence(ctx context.Context, config riffle.Config, recordLimit int) error {
	if config.Engine, config.Logger, config.CheckpointDir, config.Check = nil, nil, "", false; recordLimit > 0 {
		config.Progress = nil
	}
	p := &preview{recordLimit: recordLimit, collectsEvidence: true, outputPath: config.Output}
	err := j.runPreview(ctx, config, p)
	j.IsTypeEvidenceExact = recordLimit == 0 && err == nil
	return err
}

// prepareInference guesses the output types from a sample if the job can run again, and otherwise
// reads all rows first.
func (j *Job) prepareInference(ctx context.Context, config riffle.Config) error {
	switch {
	case !j.infersTypes || j.IsTypeEvidenceExact:
	case config.Output == "-" || config.Engine != nil || config.CheckpointDir != "":
		return j.collectEvidence(ctx, config, 0)
	default:
		_ = j.collectEvidence(ctx, config, inferenceSampleSize) // the job itself reports any error
	}
	return nil
}

// newInference returns the inference of one attempt, or nil if the attempt needs none. p may be nil.
func (j *Job) newInference(p *preview) *inference {
	if p != nil && !p.collectsEvidence {
		return nil
	}
	in := new(inference)
	if in.dropsRows.Store(p != nil); p == nil {
		in.assumed, in.isExact = j.TypeEvidence, j.IsTypeEvidenceExact
	}
	return in
}
