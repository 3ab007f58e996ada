package expr

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/vector"
)

// maxScannedItems is the most items of "in" that are compared one by one, and not hashed.
const maxScannedItems = 8

// newIn compiles x in [items].
func newIn(x *Expr, items []*Expr) *Expr {
	if len(items) == 0 {
		return newIntConstant(vector.Bool, 0)
	}
	args := []*Expr{nil}
	for _, item := range items {
		if item.Constant == nil || item.Type.Kind == vector.Null {
			return newEqualityChain(x, items)
		}
		value, item := unifyOperands(equal, x, item)
		if item.Constant.IsNull(0) || args[0] != nil && args[0].Key() != value.Key() {
			return newEqualityChain(x, items)
		}
		args = append(args, item)
		args[0] = value
	}
	if args[0].Type.Kind == vector.Text {
		return newTextTest("in", args, newTextSet(args[1:]))
	}
	return newTest("in", func(e *Expr, count counter) Evaluator {
		if len(items) > maxScannedItems {
			return bindHashedIn(e, count)
		}
		return bindKernel(newScannedIn)(e, count)
	}, args...)
}

// newEqualityChain compiles "in" as == and "or".
func newEqualityChain(x *Expr, items []*Expr) *Expr {
	if len(items) == 1 {
		return newComparison("==", x, items[0])
	}
	return newLogical("or", newEqualityChain(x, items[:len(items)/2]), newEqualityChain(x, items[len(items)/2:]))
}

func newTextSet(items []*Expr) (contains func(string) bool) {
	texts, set := []string{}, map[string]bool{}
	for _, item := range items {
		texts, set[item.Constant.Strings[0]] = append(texts, item.Constant.Strings[0]), true
	}
	if len(texts) <= maxScannedItems {
		return func(s string) bool { return slices.Contains(texts, s) }
	}
	return func(s string) bool { return set[s] }
}

func newScannedIn() kernel {
	var c comparer
	var matches []int64
	return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		results := out.Resize(b.Len).Ints
		clear(results)
		matches = vector.ResizeSlice(matches, b.Len)
		for _, item := range args[1:] {
			c.compareVectors(matches, equal, args[0], item)
			for i, match := range matches {
				results[i] |= match
			}
		}
		propagateNulls(out, args[0])
	}
}

func bindHashedIn(e *Expr, count counter) Evaluator {
	keys := map[string]bool{}
	for _, item := range e.Args[1:] {
		keys[string(item.Constant.AppendKey(nil, 0))] = true
	}
	evaluate, out := e.Args[0].NewEvaluator(count), vector.New(e.Type)
	var key []byte
	return func(b *vector.Batch) *vector.Vector {
		x := evaluate(b)
		for row := range out.Reset().Resize(b.Len).Ints {
			key = x.AppendKey(key[:0], row)
			out.Ints[row] = toBit(keys[string(key)])
		}
		propagateNulls(out, x)
		return out
	}
}
