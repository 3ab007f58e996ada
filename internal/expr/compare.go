package expr

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/riffle-mr/riffle/internal/vector"
)

// An outcomes has a bit for each order of two values that makes a comparison true.
type outcomes uint8

const (
	less outcomes = 1 << iota
	equal
	greater
)

var comparisonOutcomes = map[string]outcomes{"==": equal, "!=": less | greater, "<": less, "<=": less | equal, ">": greater, ">=": greater | equal}

// getResult returns the Bool for an order of -1, 0 or 1.
func (o outcomes) getResult(order int) int64 { return int64(o) >> (uint(order+1) & 3) & 1 }

// mirror returns the outcomes with the operands exchanged.
func (o outcomes) mirror() outcomes { return o&equal | o&less<<2 | o&greater>>2 }

func (o outcomes) isEquality() bool { return o == o.mirror() }

func newTest(op string, bind binder, args ...*Expr) *Expr {
	return (&Expr{Type: vector.Of(vector.Bool), Op: op, Args: args, Source: "the test", bind: bind}).finish()
}

func newComparison(op string, a, b *Expr) *Expr {
	o := comparisonOutcomes[op]
	if !o.isEquality() || a.isUntyped() && b.isUntyped() {
		a, b = a.AsOrderedKind(), b.AsOrderedKind()
	}
	switch {
	case o.isEquality() && b.isEmptyLiteral():
		return newEmptyTest(a, o == equal)
	case o.isEquality() && a.isEmptyLiteral():
		return newEmptyTest(b, o == equal)
	case a.Type.Kind == vector.JSON && b.Type.Kind == vector.JSON:
		return newJSONComparison(op, a, b)
	case !o.isEquality() && a.isUntyped() && b.isUntyped():
		abortf("%s and %s have no stated type, so %s could compare them as numbers or as text; give them a type, or write decimal(%[1]s) or date(%[1]s)", a.Source, b.Source, op)
	case !o.isEquality() && (a.isUntyped() && b.isDateLiteral() || b.isUntyped() && a.isDateLiteral()):
		a, b = a.coerce(vector.Timestamp), b.coerce(vector.Timestamp) // as text, 2014-7-1 would follow 2014-10-01
	}
	a, b = unifyOperands(o, a, b)
	return newTest(op, func(e *Expr, count counter) Evaluator {
		valueIndex, o := 0, o
		if e.Args[0].Constant != nil {
			valueIndex, o = 1, o.mirror()
		}
		constant := e.Args[1-valueIndex].Constant
		return bindKernel(func() kernel {
			var c comparer
			return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
				x, y := args[valueIndex], args[1-valueIndex]
				if results := out.Resize(b.Len).Ints; constant == nil || !c.compareWithConstant(results, o, x, constant) {
					c.compareVectors(results, o, x, y)
				}
				if x.Type.Kind != vector.Text {
					propagateNulls(out, x, y)
				}
			}
		})(e, count)
	}, a, b)
}

// isDateLiteral reports whether e is text of the job's that is an ISO 8601 date or time.
func (e *Expr) isDateLiteral() bool {
	if e.literal == nil || len(*e.literal) < len(time.DateOnly) {
		return false
	}
	_, err := time.Parse(time.DateOnly, (*e.literal)[:len(time.DateOnly)])
	return err == nil && parseConstant(*e.literal, vector.Timestamp) != nil
}

// unifyOperands is unify for a comparison. It leaves a column unconverted where it can, so
// that a scan can use the comparison.
func unifyOperands(o outcomes, a, b *Expr) (_, _ *Expr) {
	adapt := func(constant, other *Expr) *Expr {
		if o.isEquality() && other.isUntyped() && constant.literal != nil { // 12 from a parameter may well be a code
			return constant.coerce(vector.Text)
		}
		if constant.Constant == nil || constant.Constant.IsNull(0) || other.Constant != nil || !isSameFamily(constant.Type.Kind, other.Type.Kind) {
			return constant
		}
		return narrowConstant(constant, other.Type)
	}
	return unify(adapt(a, b), adapt(b, a))
}

// narrowConstant returns a number or time as the type t if that is exact, and otherwise unchanged.
func narrowConstant(constant *Expr, t vector.Type) *Expr {
	if t.Bits == 32 { // the float32 that is written as the constant is
		f := constant.coerce(vector.Float).Constant.Floats[0]
		if written, _ := strconv.ParseFloat(strconv.FormatFloat(float64(float32(f)), 'e', -1, 32), 64); written == f {
			return newFloatConstant(float64(float32(f)))
		}
	}
	if constant.Type.Kind <= t.Kind || constant.Type.Kind == vector.Float {
		return constant
	}
	narrowed, err := constant.Convert(t.Kind)
	if err == nil && new(comparer).compareRow(narrowed.coerce(constant.Type.Kind).Constant, constant.Constant, 0) == 0 {
		return narrowed
	}
	return constant
}

func newEmptyTest(x *Expr, expected bool) *Expr {
	op := "isEmpty"
	if !expected {
		op = "isNotEmpty"
	}
	return newTest(op, bindStateless(func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		for row := range out.Resize(b.Len).Ints {
			out.Ints[row] = toBit(args[0].IsEmpty(row) == expected)
		}
	}), x)
}

// A comparer compares vectors of one kind for one worker. Null rows compare as zero values.
type comparer struct {
	aligner
	dictionaryCache
	leftKey, rightKey []byte
}

// compareWithConstant reports false if it has no faster way than compareVectors.
func (c *comparer) compareWithConstant(results []int64, o outcomes, x, constant *vector.Vector) bool {
	switch kind := x.Type.Kind; {
	case kind.IsNested(), len(x.Bigs)+len(constant.Bigs)+len(x.Clocks)+len(constant.Clocks) > 0, constant.Scale > x.Scale:
		return false
	case kind.IsString():
		text := constant.Strings[0]
		if x.Dictionary != nil || !o.isEquality() {
			c.testStrings(results, x, func(s string) bool { return o.getResult(strings.Compare(s, text)) != 0 })
		} else {
			findEqualStrings(results, x.Strings, text, toBit(o != equal))
		}
	case kind == vector.Float:
		f := constant.Floats[0]
		for i, value := range x.Floats[:len(results)] { // NaN is less than all else
			results[i] = int64(o) >> (uint(toBit(value >= f)+toBit(value > f)) & 3) & 1
		}
		return !math.IsNaN(f)
	default:
		n, ok := vector.ShiftInt(constant.Ints[0], x.Scale-constant.Scale)
		compareIntsWithConstant(results, o, x.Ints, n)
		return ok
	}
	return true
}

// compareIntsWithConstant makes each comparison a test of an interval, perhaps negated.
func compareIntsWithConstant(results []int64, o outcomes, values []int64, constant int64) {
	low, high, negation := constant, constant, toBit(o&equal == 0)
	if negation != 0 {
		o = ^o
	}
	if o&less != 0 {
		low = math.MinInt64
	}
	if o&greater != 0 {
		high = math.MaxInt64
	}
	for i, n := range values[:len(results)] {
		results[i] = toBit(uint64(n-low) <= uint64(high-low)) ^ negation
	}
}

func findEqualStrings(results []int64, values []string, constant string, negation int64) {
	last := len(constant) - 1
	for i, s := range values[:len(results)] {
		// The last byte rejects most values of the same length with no call, and is all of a flag.
		isEqual := toBit(len(s) == len(constant))
		if len(s) == len(constant) && last >= 0 {
			if isEqual = toBit(s[last] == constant[last]); last > 0 && isEqual != 0 {
				isEqual = toBit(s == constant)
			}
		}
		results[i] = isEqual ^ negation
	}
}

func (c *comparer) compareVectors(results []int64, o outcomes, a, b *vector.Vector) {
	if kind := a.Type.Kind; kind < vector.Text && kind != vector.Float && len(a.Clocks)+len(b.Clocks) == 0 {
		if x, y, _, ok := c.align(a, b); ok {
			x, y = x[:len(results)], y[:len(results)]
			for i := range results {
				results[i] = int64(o) >> (uint(toBit(x[i] >= y[i])+toBit(x[i] > y[i])) & 3) & 1
			}
			return
		}
	}
	for row := range results {
		results[row] = o.getResult(c.compareRow(a, b, row))
	}
}

// compareRow orders the values of two vectors at one row. NaN comes first.
func (c *comparer) compareRow(a, b *vector.Vector, row int) int {
	switch kind := a.Type.Kind; {
	case kind == vector.Float:
		return cmp.Compare(a.Floats[row], b.Floats[row])
	case kind.IsString():
		return strings.Compare(a.Strings[row], b.Strings[row])
	case kind.IsNested():
		c.leftKey, c.rightKey = a.AppendKey(c.leftKey[:0], row), b.AppendKey(c.rightKey[:0], row)
		return bytes.Compare(c.leftKey, c.rightKey)
	}
	x, xFits := vector.ShiftInt(a.Ints[row], max(b.Scale-a.Scale, 0))
	y, yFits := vector.ShiftInt(b.Ints[row], max(a.Scale-b.Scale, 0))
	if xFits && yFits && len(a.Bigs)+len(b.Bigs) == 0 {
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a.GetClock(row).Nanos, b.GetClock(row).Nanos))
	}
	bigX, bigY, _ := alignBigs(a, b, row)
	return bigX.Cmp(bigY)
}
