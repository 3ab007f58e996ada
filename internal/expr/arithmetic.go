package expr

import (
	"errors"
	"math"
	"math/big"
	"math/bits"

	"github.com/riffle-mr/riffle/internal/vector"
)

var errIntOverflow = errors.New("the result does not fit in an int; use a decimal")

// Division by zero gives null, as in SQL.
var arithmeticOverloads = map[string][]overload{
	"+":  {newExactOverload(vector.Int, '+'), newExactOverload(vector.Decimal, '+'), newFloatOverload('+')},
	"-":  {newExactOverload(vector.Int, '-'), newExactOverload(vector.Decimal, '-'), newFloatOverload('-')},
	"*":  {newExactOverload(vector.Int, '*'), newExactOverload(vector.Decimal, '*'), newFloatOverload('*')},
	"/":  {newFloatOverload('/')},
	"%":  {newOverload(vector.Int, bindStateless(computeRemainders), vector.Int, vector.Int)},
	"**": {newFloatOverload('^')},
}

func newArithmetic(op string, a, b *Expr) *Expr {
	if op == "+" {
		a, b = a.AsOrderedKind(), b.AsOrderedKind()
	}
	x, y := a.Type.Kind, b.Type.Kind
	switch {
	case x.IsTime() || y.IsTime():
		abortf("%s does not work on dates and times; use addDays, addSeconds, daysBetween or secondsBetween", op)
	case op != "+":
	case x == vector.JSON && y == vector.JSON:
		return newJSONAddition(a, b)
	case a.isUntyped() && b.isUntyped() && !a.isLazy && !b.isLazy: // (a ?? "") + b joins text
		abortf("%s and %s have no stated type, so + could add or join them; give them a type, or write decimal(%[1]s) + %[2]s or concat(%[1]s, %[2]s)", a.Source, b.Source)
	case (isTextual(x) || x == vector.Null) && (isTextual(y) || y == vector.Null):
		return newConcat(a, b)
	}
	overloads := arithmeticOverloads[op]
	if (x == vector.Float || y == vector.Float) && op != "%" {
		overloads = overloads[len(overloads)-1:]
	}
	return resolveOverload(op, overloads, []*Expr{a, b})
}

// newExactOverload returns +, - or * for Int or Decimal.
func newExactOverload(kind vector.Kind, op byte) overload {
	return newFallibleOverload(kind, bindKernel(func() kernel {
		var l aligner
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			left, right, results := args[0], args[1], out.Resize(b.Len).Ints
			var ok bool
			if op == '*' {
				out.Scale = left.Scale + right.Scale
				ok = len(left.Bigs)+len(right.Bigs) == 0 && out.Scale <= vector.MaxDigits && multiplyInts(results, left.Ints, right.Ints)
			} else if x, y, scale, isAligned := l.align(left, right); isAligned && op == '+' {
				out.Scale, ok = scale, addInts(results, x, y)
			} else if isAligned {
				out.Scale, ok = scale, subtractInts(results, x, y)
			}
			if ok {
				propagateNulls(out, left, right)
			} else {
				computeBigs(b, op, left, right, out.Reset())
			}
		}
	}), kind, kind)
}

// addInts, subtractInts and multiplyInts report whether all results fit.
func addInts(results, x, y []int64) bool {
	x, y = x[:len(results)], y[:len(results)]
	var overflow int64
	for i := range results {
		sum := x[i] + y[i]
		overflow |= (sum ^ x[i]) & (sum ^ y[i])
		results[i] = sum
	}
	return overflow >= 0
}

func subtractInts(results, x, y []int64) bool {
	x, y = x[:len(results)], y[:len(results)]
	var overflow int64
	for i := range results {
		difference := x[i] - y[i]
		overflow |= (x[i] ^ y[i]) & (x[i] ^ difference)
		results[i] = difference
	}
	return overflow >= 0
}

func multiplyInts(results, x, y []int64) bool {
	x, y = x[:len(results)], y[:len(results)]
	var xMagnitudes, yMagnitudes int64
	for i := range results {
		a, b := x[i], y[i]
		results[i], xMagnitudes, yMagnitudes = a*b, xMagnitudes|(a^a>>63), yMagnitudes|(b^b>>63)
	}
	if bits.Len64(uint64(xMagnitudes))+bits.Len64(uint64(yMagnitudes)) < 63 {
		return true
	}
	for i := range results {
		if _, ok := vector.MultiplyInts(x[i], y[i]); !ok {
			return false
		}
	}
	return true
}

// computeBigs is the path of a batch in which some row overflows.
func computeBigs(b *vector.Batch, op byte, left, right, out *vector.Vector) {
	for row := range b.Len {
		if left.IsNull(row) || right.IsNull(row) {
			out.AppendNull()
			continue
		}
		result, scale := new(big.Int), left.Scale+right.Scale
		if op == '*' {
			result.Mul(left.GetBig(row), right.GetBig(row))
		} else {
			var x, y *big.Int
			if x, y, scale = alignBigs(left, right, row); op == '+' {
				result.Add(x, y)
			} else {
				result.Sub(x, y)
			}
		}
		var err error
		switch {
		case out.Type.Kind == vector.Decimal:
			err = appendBig(out, result, scale)
		case result.IsInt64():
			out.AppendInt(result.Int64())
		default:
			err = errIntOverflow
		}
		if err != nil {
			b.Fail(row, err)
			out.AppendNull()
		}
	}
}

func computeRemainders(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
	results := out.Resize(b.Len).Ints
	x, y := args[0].Ints[:len(results)], args[1].Ints[:len(results)]
	for i := range results {
		if y[i] == 0 {
			out.SetNull(i)
		} else {
			results[i] = x[i] % y[i]
		}
	}
	propagateNulls(out, args...)
}

// computeQuotients truncates toward zero.
func computeQuotients(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
	results := out.Resize(b.Len).Ints
	x, y := args[0].Ints[:len(results)], args[1].Ints[:len(results)]
	for i := range results {
		switch {
		case y[i] == 0:
			out.SetNull(i)
		case y[i] == -1 && x[i] == math.MinInt64:
			failRow(b, out, i, errIntOverflow)
		default:
			results[i] = x[i] / y[i]
		}
	}
	propagateNulls(out, args...)
}

func newFloatOverload(op byte) overload {
	return newOverload(vector.Float, bindStateless(func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		results := out.Resize(b.Len).Floats
		x, y := args[0].Floats[:len(results)], args[1].Floats[:len(results)]
		switch op {
		case '+':
			for i := range results {
				results[i] = x[i] + y[i]
			}
		case '-':
			for i := range results {
				results[i] = x[i] - y[i]
			}
		case '*':
			for i := range results {
				results[i] = x[i] * y[i]
			}
		case '/':
			for i := range results {
				if results[i] = x[i] / y[i]; y[i] == 0 {
					out.SetNull(i)
				}
			}
		default:
			for i := range results {
				if y[i] == 2 {
					results[i] = x[i] * x[i]
				} else {
					results[i] = math.Pow(x[i], y[i])
				}
			}
		}
		propagateNulls(out, args...)
	}), vector.Float, vector.Float)
}
