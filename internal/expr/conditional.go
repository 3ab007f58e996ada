package expr

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/vector"
)

// unifyAlternatives is unify for values of which one becomes the result, and also returns
// the type of that. Untyped values stay untyped.
func unifyAlternatives(a, b *Expr) (_, _ *Expr, t vector.Type) {
	isUntyped := (a.isUntyped() || a.isEmptyLiteral()) && (b.isUntyped() || b.isEmptyLiteral()) && (a.isUntyped() || b.isUntyped())
	if (a.Type.Kind == vector.JSON || b.Type.Kind == vector.JSON) && findCommonKind(a, b) == vector.Text {
		t = mergeUntyped(vector.JSON, a.Type, b.Type)
		t.Untyped.OrdersAsText = t.Untyped.OrdersAsText || !isUntyped
		return newJSONValue(a, t), newJSONValue(b, t), t
	}
	a, b = unify(a, b)
	if t = dropStorage(a.Type); isUntyped {
		t = mergeUntyped(vector.Text, a.Type, b.Type)
	} else if t.Untyped = nil; a.Type.Bits != b.Type.Bits && (b.Constant == nil || !b.Constant.IsNull(0)) {
		t.Bits = 0
	}
	t.DistinctNull = a.Type.DistinctNull || b.Type.DistinctNull
	return a, b, t
}

// mergeUntyped returns the type of a value that comes from either of two types.
func mergeUntyped(kind vector.Kind, a, b vector.Type) vector.Type {
	if a.Untyped == nil {
		a, b = b, a
	}
	merged, other := getUntyped(a), getUntyped(b)
	for _, path := range other.Paths {
		if !slices.ContainsFunc(merged.Paths, path.IsEqual) {
			merged.Paths = append(slices.Clip(merged.Paths), path)
		}
	}
	merged.OrdersAsText = merged.OrdersAsText && (other.OrdersAsText || b.Untyped == nil)
	merged.Sample.Numbers += other.Sample.Numbers
	merged.Sample.DateOrder |= other.Sample.DateOrder
	merged.Sample.Times += other.Sample.Times
	merged.Sample.Others += other.Sample.Others
	merged.Sample.InexactFloats += other.Sample.InexactFloats
	merged.Sample.Fractions += other.Sample.Fractions
	if merged.Sample.Tags |= other.Sample.Tags; kind == vector.JSON && b.Kind == vector.Text {
		merged.Sample.Tags |= 1 << vector.TagString
	}
	return vector.Type{Kind: kind, Untyped: &merged, Fields: mergeFields(a.Fields, b.Fields), DistinctNull: a.DistinctNull || b.DistinctNull}
}

// mergeFields returns the sampled members of a JSON value that comes from either of two types.
func mergeFields(a, b []vector.Field) []vector.Field {
	merged := slices.Clone(a)
	for _, field := range b {
		if index := slices.IndexFunc(a, func(other vector.Field) bool { return other.Name == field.Name }); index >= 0 {
			merged[index].Type = mergeUntyped(vector.JSON, merged[index].Type, field.Type)
		} else {
			merged = append(merged, field)
		}
	}
	return merged
}

// nameAlternatives returns the Source of a choice. Messages about untyped values need a column.
func nameAlternatives(t vector.Type, a, b *Expr) string {
	switch {
	case t.Untyped == nil:
		return "the result"
	case a.Constant == nil:
		return a.Source
	}
	return b.Source
}

// OnlyIf returns e for the rows where condition is true, and otherwise null.
func (e *Expr) OnlyIf(condition *Expr) (*Expr, error) {
	return catchAbort(func() *Expr { return newConditional(condition, e, newNull(e.Type)) })
}

func newConditional(condition, ifTrue, ifFalse *Expr) *Expr {
	condition = coerceCondition(condition)
	ifTrue, ifFalse, t := unifyAlternatives(ifTrue, ifFalse)
	e := &Expr{Type: t, Op: "?:", Args: []*Expr{condition, ifTrue, ifFalse}, Source: nameAlternatives(t, ifTrue, ifFalse), isLazy: true}
	e.bind = func(e *Expr, count counter) Evaluator {
		evaluateCondition := e.Args[0].NewEvaluator(count)
		evaluateTrue, evaluateFalse := newMaskedEvaluator(e.Args[1], count), newMaskedEvaluator(e.Args[2], count)
		s := selector{out: vector.New(t)}
		return func(b *vector.Batch) *vector.Vector {
			bits := evaluateCondition(b).Ints[:b.Len]
			s.mask = vector.ResizeSlice(s.mask, b.Len)
			for i, bit := range bits {
				s.mask[i] = bit ^ 1
			}
			return s.selectRows(evaluateTrue(b, bits), evaluateFalse(b, s.mask))
		}
	}
	return e.finish()
}

// newCoalesce compiles value ?? fallback.
func newCoalesce(value, fallback *Expr) *Expr {
	value, fallback, t := unifyAlternatives(value, fallback)
	e := &Expr{Type: t, Op: "??", Args: []*Expr{value, fallback}, Source: nameAlternatives(t, value, fallback), isLazy: true}
	e.bind = func(e *Expr, count counter) Evaluator {
		evaluateValue, evaluateFallback := e.Args[0].NewEvaluator(count), newMaskedEvaluator(e.Args[1], count)
		s := selector{out: vector.New(t)}
		return func(b *vector.Batch) *vector.Vector {
			values := evaluateValue(b)
			s.mask = vector.ResizeSlice(s.mask, b.Len)
			for row := range s.mask {
				s.mask[row] = toBit(values.IsEmpty(row))
			}
			return s.selectRows(values, evaluateFallback(b, s.mask))
		}
	}
	return e.finish()
}

// A selector merges two vectors of one shape.
type selector struct {
	aligner
	// mask is 1 at the rows that come from the second vector.
	mask []int64
	out  *vector.Vector
}

func (s *selector) selectRows(first, second *vector.Vector) *vector.Vector {
	out := s.out.Reset()
	switch kind := out.Type.Kind; {
	case kind == vector.Float:
		selectValues(out.Resize(len(s.mask)).Floats, s.mask, first.Floats, second.Floats)
	case kind.IsString():
		selectValues(out.Resize(len(s.mask)).Strings, s.mask, first.Strings, second.Strings)
		if kind == vector.JSON {
			selectValues(out.Tags, s.mask, first.Tags, second.Tags)
		}
	case kind.IsNested() || len(first.Clocks)+len(second.Clocks) > 0:
		return s.copyRows(first, second)
	default:
		x, y, scale, ok := s.align(first, second)
		if !ok {
			return s.copyRows(first, second)
		}
		selectValues(out.Resize(len(s.mask)).Ints, s.mask, x, y)
		out.Scale = scale
	}
	if len(first.Nulls)+len(second.Nulls) > 0 {
		sources, nulls := [2]*vector.Vector{first, second}, out.AllocNulls()
		for row, bit := range s.mask {
			nulls[row] = sources[bit&1].IsNull(row)
		}
	}
	return out
}

func (s *selector) copyRows(first, second *vector.Vector) *vector.Vector {
	for row, bit := range s.mask {
		s.out.AppendCopy([2]*vector.Vector{first, second}[bit], row)
	}
	return s.out
}

func selectValues[T any](results []T, mask []int64, first, second []T) {
	sources := [2][]T{first, second}
	for i, bit := range mask {
		results[i] = sources[bit&1][i]
	}
}
