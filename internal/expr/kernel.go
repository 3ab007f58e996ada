package expr

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/riffle-mr/riffle/internal/vector"
)

type counter = func(name string, n int64)

// A kernel fills out, which is empty, from arguments that have b.Len rows.
type kernel = func(b *vector.Batch, args []*vector.Vector, out *vector.Vector)

type binder = func(e *Expr, count counter) Evaluator

// bindCountingKernel evaluates all arguments, and then a kernel made for the worker.
func bindCountingKernel(newKernel func(count counter) kernel) binder {
	return func(e *Expr, count counter) Evaluator {
		evaluators := make([]Evaluator, len(e.Args))
		for i, arg := range e.Args {
			evaluators[i] = arg.NewEvaluator(count)
		}
		run, args, out := newKernel(count), make([]*vector.Vector, len(e.Args)), vector.New(e.Type)
		return func(b *vector.Batch) *vector.Vector {
			for i, evaluate := range evaluators {
				args[i] = evaluate(b)
			}
			run(b, args, out.Reset())
			return out
		}
	}
}

func bindKernel(newKernel func() kernel) binder {
	return bindCountingKernel(func(counter) kernel { return newKernel() })
}

func bindStateless(run kernel) binder { return bindKernel(func() kernel { return run }) }

// A rowCall is the state of a function that is computed one row at a time.
type rowCall struct {
	args []*vector.Vector
	row  int
	out  *vector.Vector
	// buffer is scratch space, and is empty at each call.
	buffer []byte
}

func (c *rowCall) getText(arg int) string { return c.args[arg].Strings[c.row] }
func (c *rowCall) getInt(arg int) int64   { return c.args[arg].Ints[c.row] }

var errTextTooLong = fmt.Errorf("an expression made more than %d MiB of text", vector.MaxText>>20)

// ErrBatchTooLarge is the failure of each row that a function skipped because its text for
// earlier rows exceeded Batch.MaxTextSize. The caller must evaluate fewer rows at a time.
var ErrBatchTooLarge = errors.New("the text made for one batch exceeds Batch.MaxTextSize")

// appendBuffer adds text that was built on c.buffer to the result.
func (c *rowCall) appendBuffer(text []byte) error {
	if len(text) > vector.MaxText {
		return errTextTooLong
	}
	c.buffer = text[:0]
	c.out.AppendString(c.out.Keep(text))
	return nil
}

// A rowFunction appends one row to c.out, or else returns an error.
type rowFunction = func(c *rowCall) error

// bindRows gives null, as SQL does, where an argument is null. Null text is empty text.
func bindRows(compute rowFunction) binder {
	return bindRowsWithNulls(func(c *rowCall) error {
		for _, arg := range c.args {
			if arg.IsNull(c.row) && arg.Type.Kind != vector.Text {
				c.out.AppendNull()
				return nil
			}
		}
		return compute(c)
	})
}

func bindRowsWithNulls(compute rowFunction) binder {
	return bindKernel(func() kernel { return newRowKernel(compute) })
}

func newRowKernel(compute rowFunction) kernel {
	c := new(rowCall)
	return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		remainingSize := cmp.Or(b.MaxTextSize, math.MaxInt)
		for c.args, c.out, c.row = args, out, 0; c.row < b.Len; c.row++ {
			err := ErrBatchTooLarge
			if remainingSize >= 0 {
				err = compute(c)
			}
			if err != nil {
				b.Fail(c.row, err)
				out.AppendNull()
			} else if c.row < len(out.Strings) {
				remainingSize -= len(out.Strings[c.row])
			}
		}
	}
}

// newComposite returns the expression that build makes of args, as one node that evaluates
// each argument once, however often build uses it.
func newComposite(op string, args []*Expr, build func(args []*Expr) *Expr) *Expr {
	parameters := slices.Clone(args)
	for i, arg := range args {
		if arg.Constant == nil {
			parameters[i] = OfColumn(&vector.Column{ID: i, Name: arg.Source, Type: arg.Type})
		}
	}
	body := build(parameters)
	e := &Expr{Type: body.Type, Op: op, Args: args, Source: body.Source, options: body.Key(), isFallible: body.CanFail()}
	e.bind = func(e *Expr, count counter) Evaluator {
		evaluators := make([]Evaluator, len(e.Args))
		for i, arg := range e.Args {
			evaluators[i] = arg.NewEvaluator(count)
		}
		evaluateBody, inner := body.NewEvaluator(count), vector.NewBatch(len(e.Args))
		return func(b *vector.Batch) *vector.Vector {
			for i, evaluate := range evaluators {
				inner.Vectors[i] = evaluate(b)
			}
			inner.Len, inner.Failures, inner.MaxTextSize = b.Len, inner.Failures[:0], b.MaxTextSize
			result := evaluateBody(inner)
			b.Failures = append(b.Failures, inner.Failures...)
			return result
		}
	}
	return e.finish()
}

// newBroadcast returns the evaluator of a constant. It repeats the value once, and
// reslices that for each batch.
func newBroadcast(constant *vector.Vector) Evaluator {
	repeated, prefix := vector.New(constant.Type), new(vector.Vector)
	isNested := constant.Type.Kind.IsNested()
	return func(b *vector.Batch) *vector.Vector {
		n := b.Len
		if n > repeated.Len || isNested && n != repeated.Len {
			repeated.Reset().Gather(constant, make([]int32, n))
		}
		*prefix = *repeated
		prefix.Len, prefix.Nulls, prefix.Ints, prefix.Floats = n, truncate(prefix.Nulls, n), truncate(prefix.Ints, n), truncate(prefix.Floats, n)
		prefix.Strings, prefix.Tags = truncate(prefix.Strings, n), truncate(prefix.Tags, n)
		prefix.Bigs, prefix.Clocks = truncate(prefix.Bigs, n), truncate(prefix.Clocks, n)
		return prefix
	}
}

func truncate[T any](s []T, n int) []T { return s[:min(n, len(s))] }

func toBit(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// propagateNulls makes out, of a kind held in Ints or Floats, null wherever an argument is.
func propagateNulls(out *vector.Vector, args ...*vector.Vector) {
	for _, arg := range args {
		if len(arg.Nulls) == 0 {
			continue
		}
		nulls := out.AllocNulls()
		if out.Type.Kind == vector.Float {
			for i, isNull := range arg.Nulls {
				if isNull {
					nulls[i], out.Floats[i] = true, 0
				}
			}
			continue
		}
		for i, isNull := range arg.Nulls {
			if isNull {
				nulls[i], out.Ints[i] = true, 0
			}
		}
	}
}

func failRow(b *vector.Batch, out *vector.Vector, row int, err error) {
	b.Fail(row, err)
	out.SetNull(row)
}

// shareValues makes out, which is not nested, a view of the values of in. A kernel that
// calls it must do so for every batch, and must not write to out.
func shareValues(_ *vector.Batch, args []*vector.Vector, out *vector.Vector) {
	in, t := args[0], out.Type
	*out = *in
	if out.Type = t; t.Kind != in.Type.Kind {
		out.Tags, out.Dictionary = nil, nil
	}
}
