package expr

import (
	"bytes"
	"math"
	"slices"

	"github.com/riffle-mr/riffle/internal/vector"
)

func getNumberFunctions() map[string]function {
	return map[string]function{
		"int":     newConversion(vector.Int),
		"decimal": newConversion(vector.Decimal),
		"float":   newConversion(vector.Float),
		"abs": newFunction(
			overload{[]vector.Kind{vector.Int}, newExactAbs}, overload{[]vector.Kind{vector.Decimal}, newExactAbs}, newMathOverload(math.Abs)),
		"div":   newFunction(newFallibleOverload(vector.Int, bindStateless(computeQuotients), vector.Int, vector.Int)),
		"round": newRounding(roundNearest),
		"ceil":  newRounding(roundUp),
		"floor": newRounding(roundDown),
		"fixed": newFixed,
		"sqrt":  newFunction(newMathOverload(math.Sqrt)),
		"exp":   newFunction(newMathOverload(math.Exp)),
		"ln":    newFunction(newMathOverload(math.Log)),
		"log2":  newFunction(newMathOverload(math.Log2)),
		"log10": newFunction(newMathOverload(math.Log10)),
		"min":   newExtreme(-1),
		"max":   newExtreme(1),
	}
}

func newMathOverload(compute func(float64) float64) overload {
	return newOverload(vector.Float, bindStateless(func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		for i := range out.Resize(b.Len).Floats {
			out.Floats[i] = compute(args[0].Floats[i])
		}
		propagateNulls(out, args[0])
	}), vector.Float)
}

func newExactAbs(name string, args []*Expr) *Expr {
	return newComposite(name, args, func(args []*Expr) *Expr {
		zero := newIntConstant(vector.Int, 0)
		return newConditional(newComparison("<", args[0], zero), newArithmetic("-", zero, args[0]), args[0])
	})
}

func clampScale(scale int64) int { return int(min(max(scale, -vector.MaxDigits), vector.MaxDigits)) }

// newRounding gives an int, or a decimal if the number of decimal places is given. A float
// is rounded as it is written, so that 2.675 becomes 2.68.
func newRounding(mode roundingMode) function {
	const minMagnitude = 1e-32
	overloads := []overload{newFallibleOverload(vector.Decimal, bindRows(func(c *rowCall) error {
		return appendRounded(c.out, c.args[0], c.row, clampScale(c.getInt(1)), mode)
	}), vector.Decimal, vector.Int)}
	return func(_ *Compiler, name string, args []*Expr) *Expr {
		if args = slices.Clone(args); len(args) > 0 && args[0].Type.Kind == vector.Float {
			args[0] = newFloatToDecimal(args[0], minMagnitude, minMagnitude*float64(mode*mode))
		}
		if len(args) == 1 {
			return resolveOverload(name, overloads, append(args, newIntConstant(vector.Int, 0))).convert(vector.Int)
		}
		return resolveOverload(name, overloads, args)
	}
}

// newFixed gives a number as text with exactly that many decimal places.
func newFixed(c *Compiler, name string, args []*Expr) *Expr {
	if len(args) != 2 {
		abortf("%s takes a number and how many places to show", name)
	}
	return newNode(name, vector.Of(vector.Text), bindRows(func(c *rowCall) error {
		text := c.args[0].AppendText(c.buffer, c.row)
		if scale := clampScale(c.getInt(1)); scale > 0 {
			if !bytes.Contains(text, []byte(".")) {
				text = append(text, '.')
			}
			for end := bytes.IndexByte(text, '.') + 1 + scale; len(text) < end; {
				text = append(text, '0')
			}
		}
		return c.appendBuffer(text)
	}), c.newCall("round", args...), args[1].coerce(vector.Int))
}

// newExtreme gives the least (sign -1) or greatest (sign 1) argument that is not empty.
// If all are untyped it gives a Decimal, or else a time or text as it was written.
func newExtreme(sign int) function {
	return func(c *Compiler, name string, args []*Expr) *Expr {
		if len(args) < 2 {
			abortf("%s takes two or more values here; for the %[1]s of a group, use it under aggregate", name)
		}
		values, t := unifyAll(args)
		keys := values
		if t.Untyped != nil {
			keys = make([]*Expr, len(args))
			for i, arg := range args {
				keys[i] = c.Ordered(arg)
			}
			var keyType vector.Type
			if keys, keyType = unifyAll(keys); keyType.Kind == vector.Decimal {
				values, t = keys, keyType
			} else {
				values = slices.Concat(values, keys)
			}
		}
		return newNode(name, t, bindKernel(func() kernel { return newExtremeKernel(sign, len(keys)) }), values...)
	}
}

// unifyAll is unifyAlternatives for two or more values.
func unifyAll(args []*Expr) (unified []*Expr, t vector.Type) {
	unified = slices.Clone(args)
	if slices.ContainsFunc(args, func(arg *Expr) bool { return arg.Type.Kind == vector.Date }) {
		for i, arg := range args {
			if arg.isUntyped() {
				unified[i] = newParse(arg, vector.Date, parseOptions{format: getUntyped(arg.Type).Parse, isImplicit: true, rejectsTimeOfDay: true})
			}
		}
	}
	result := unified[0]
	for _, arg := range unified[1:] {
		_, _, t = unifyAlternatives(result, arg)
		result = OfColumn(&vector.Column{Name: result.Source, Type: t})
	}
	for i, arg := range unified {
		if arg.Type.Kind == vector.Null {
			unified[i] = newNull(t)
		} else if t.Kind == vector.JSON {
			unified[i] = newJSONValue(arg, t)
		} else {
			unified[i] = arg.coerce(t.Kind)
		}
	}
	return unified, t
}

// newExtremeKernel chooses among the first valueCount arguments, by the last valueCount.
func newExtremeKernel(sign, valueCount int) kernel {
	var c comparer
	return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		keys := args[len(args)-valueCount:]
		for row := range b.Len {
			best := 0
			for i := 1; i < valueCount; i++ {
				if keys[best].IsEmpty(row) || !keys[i].IsEmpty(row) && c.compareRow(keys[i], keys[best], row) == sign {
					best = i
				}
			}
			if keys[best].IsNull(row) {
				out.AppendNull()
			} else {
				out.AppendCopy(args[best], row)
			}
		}
	}
}
