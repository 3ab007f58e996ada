package expr

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/vector"
)

// A maskedEvaluator computes an expression for the rows at which mask is 1. Other rows of
// its result are unspecified, and neither fail nor count.
type maskedEvaluator func(b *vector.Batch, mask []int64) *vector.Vector

func newMaskedEvaluator(e *Expr, count counter) maskedEvaluator {
	evaluate := e.NewEvaluator(count)
	if !e.CanFail() {
		return func(b *vector.Batch, _ []int64) *vector.Vector { return evaluate(b) }
	}
	var columns []*vector.Column
	onlyOverflows := true
	e.Walk(func(e *Expr) {
		onlyOverflows = onlyOverflows && e.check == nil && (!e.isFallible || e.Type.Kind.IsNumber() && arithmeticOverloads[e.Op] != nil)
		if e.Column != nil && !slices.Contains(columns, e.Column) {
			columns = append(columns, e.Column)
		}
	})
	if onlyOverflows { // computing all rows costs less than selecting some
		return func(b *vector.Batch, mask []int64) *vector.Vector {
			start := len(b.Failures)
			result := evaluate(b)
			kept := slices.DeleteFunc(b.Failures[start:], func(failure vector.Failure) bool { return mask[failure.Row] == 0 })
			b.Failures = b.Failures[:start+len(kept)]
			return result
		}
	}
	var selected, indexes []int32
	subset, out, evaluateNull := new(vector.Batch), vector.New(e.Type), newNull(e.Type).NewEvaluator(count)
	return func(b *vector.Batch, mask []int64) *vector.Vector {
		selected, indexes = vector.ResizeSlice(selected, b.Len), vector.ResizeSlice(indexes, b.Len)
		selectedCount := int32(0)
		for row, bit := range mask[:b.Len] {
			selected[selectedCount], indexes[row] = int32(row), selectedCount&int32(-bit)
			selectedCount += int32(bit)
		}
		if int(selectedCount) == b.Len {
			return evaluate(b)
		}
		if selectedCount == 0 {
			return evaluateNull(b)
		}
		if len(subset.Vectors) < len(b.Vectors) {
			subset = vector.NewBatch(len(b.Vectors))
		}
		subset.Gather(b, columns, selected[:selectedCount])
		subset.MaxTextSize = b.MaxTextSize
		out.Reset().Gather(evaluate(subset), indexes)
		for _, failure := range subset.Failures {
			b.Fail(int(selected[failure.Row]), failure.Err)
		}
		return out
	}
}

// coerceCondition accepts a JSON value, but not untyped text, which is seldom meant as a Bool.
func coerceCondition(e *Expr) *Expr {
	if e.Type.Kind == vector.Text && e.isUntyped() {
		abortOn(newKindError(e, vector.Bool))
	}
	return e.coerce(vector.Bool)
}

func newNot(x *Expr) *Expr {
	return newTest("not", bindStateless(func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		results := out.Resize(b.Len).Ints
		for i, bit := range args[0].Ints[:len(results)] {
			results[i] = bit ^ 1
		}
		propagateNulls(out, args[0])
	}), coerceCondition(x))
}

// NewConjunction returns the "and" of one or more Bool conditions.
func NewConjunction(conditions []*Expr) *Expr {
	conjunction := conditions[0]
	for _, condition := range conditions[1:] {
		conjunction = newLogical("and", conjunction, condition)
	}
	return conjunction
}

// newLogical compiles "and" or "or", with SQL's three values.
func newLogical(op string, a, b *Expr) *Expr {
	dominant := toBit(op == "or") // the value of either side that decides the result
	e := &Expr{Type: vector.Of(vector.Bool), Op: op, Args: []*Expr{coerceCondition(a), coerceCondition(b)}, Source: "the test", isLazy: true}
	e.bind = func(e *Expr, count counter) Evaluator {
		evaluateLeft, evaluateRight := e.Args[0].NewEvaluator(count), newMaskedEvaluator(e.Args[1], count)
		out, needsMask := vector.New(e.Type), e.Args[1].CanFail()
		return func(b *vector.Batch) *vector.Vector {
			left, results := evaluateLeft(b), out.Reset().Resize(b.Len).Ints
			x := left.Ints[:len(results)]
			for i := 0; needsMask && i < len(results); i++ {
				results[i] = x[i] ^ dominant | toBit(left.IsNull(i))
			}
			right := evaluateRight(b, results)
			y := right.Ints[:len(results)]
			if dominant == 1 {
				for i := range results {
					results[i] = x[i] | y[i]
				}
			} else {
				for i := range results {
					results[i] = x[i] & y[i]
				}
			}
			if len(left.Nulls)+len(right.Nulls) > 0 {
				for i := range out.AllocNulls() {
					isLeftNull, isRightNull := toBit(left.IsNull(i)), toBit(right.IsNull(i))
					out.Nulls[i] = (isLeftNull|isRightNull)&(x[i]^dominant|isLeftNull)&(y[i]^dominant|isRightNull) != 0
				}
			}
			return out
		}
	}
	return e.finish()
}
