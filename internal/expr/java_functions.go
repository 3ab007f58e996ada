package expr

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/cases"

	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/internal/suggest"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// getJavaFunctions returns the functions that reproduce results of Java's.
func getJavaFunctions() map[string]function {
	return map[string]function{"javaString": newJavaString, "java": newJavaCall}
}

// newJavaString is string(x), except that it formats a Float as Double.toString does.
func newJavaString(c *Compiler, name string, args []*Expr) *Expr {
	if len(args) != 1 || args[0].Type.Kind != vector.Float {
		return newConversion(vector.Text)(c, name, args)
	}
	return newNode(name, vector.Of(vector.Text), bindRows(func(c *rowCall) error {
		return c.appendBuffer(textconv.AppendJavaFloat(c.buffer, c.args[0].Floats[c.row], 64))
	}), args...)
}

// javaMethods holds the methods and operators of Java whose results differ from those of the other
// functions. Indexes count UTF-16 code units.
var javaMethods = func() map[string][]overload {
	const text, integer, float = vector.Text, vector.Int, vector.Float
	return map[string][]overload{
		"length":      {newJavaIntOverload(func(c *rowCall) int64 { return countCodeUnits(c.getText(0)) }, text)},
		"substring":   {newJavaOverload(text, appendSubstring, text, integer), newJavaOverload(text, appendSubstring, text, integer, integer)},
		"indexOf":     {newJavaIntOverload(findFirstIndex, text, text), newJavaIntOverload(findFirstIndex, text, text, integer)},
		"lastIndexOf": {newJavaIntOverload(findLastIndex, text, text), newJavaIntOverload(findLastIndex, text, text, integer)},
		"compareTo":   {newJavaIntOverload(func(c *rowCall) int64 { return compareCodeUnits(c.getText(0), c.getText(1)) }, text, text)},
		"trim":        {newSubstringOverload(func(c *rowCall) string { return trimControls(c.getText(0)) }, text)},
		"toUpperCase": {newJavaCaseOverload(strings.ToUpper, cases.Upper)},
		"toLowerCase": {newJavaCaseOverload(strings.ToLower, cases.Lower)},
		"initCap":     {newSubstringOverload(func(c *rowCall) string { return capitalizeWords(c.getText(0)) }, text)},
		"parseInt":    {newJavaIntParser(32)},
		"parseLong":   {newJavaIntParser(64)},
		"parseDouble": {newJavaOverload(float, appendParsedDouble, text)},
		"intValue":    newJavaNarrowing(32),
		"longValue":   newJavaNarrowing(64),
		"round":       {newJavaIntOverload(func(c *rowCall) int64 { return roundHalfUp(c.args[0].Floats[c.row]) }, float)},
		"floor":       {newMathOverload(math.Floor)},
		"ceil":        {newMathOverload(math.Ceil)},
		"min":         {newJavaFloatOverload(func(x, y float64) float64 { return min(x, y) })},
		"max":         {newJavaFloatOverload(func(x, y float64) float64 { return max(x, y) })},
		"pow":         {newJavaFloatOverload(computePower)},
		"/":           {newJavaFloatOverload(func(x, y float64) float64 { return x / y })},
		"%":           {newJavaFloatOverload(math.Mod)},
	}
}()

// newJavaCall compiles java(method, arguments...).
func newJavaCall(_ *Compiler, name string, args []*Expr) *Expr {
	if len(args) == 0 {
		abortf(`%s takes a method name and its arguments, as in java("length", text)`, name)
	}
	method := getConstantText(args[0], "the method name given to java")
	if javaMethods[method] == nil {
		abortOn(suggest.NewUnknownError("Java method", method, slices.Sorted(maps.Keys(javaMethods))))
	}
	return resolveOverload("java."+strings.NewReplacer("/", "divide", "%", "remainder").Replace(method), javaMethods[method], args[1:])
}

// newJavaOverload returns a method that can throw. A call with constant arguments is not folded,
// because it must fail only the rows that evaluate it.
func newJavaOverload(result vector.Kind, compute rowFunction, parameters ...vector.Kind) overload {
	return overload{parameters, func(name string, args []*Expr) *Expr {
		return (&Expr{Type: vector.Of(result), Op: name, Args: args, Source: "the result of " + name, bind: bindRows(compute), isFallible: true}).index()
	}}
}

func newJavaIntOverload(compute func(*rowCall) int64, parameters ...vector.Kind) overload {
	return newOverload(vector.Int, bindRows(func(c *rowCall) error {
		c.out.AppendInt(compute(c))
		return nil
	}), parameters...)
}

func newJavaFloatOverload(compute func(x, y float64) float64) overload {
	return newOverload(vector.Float, bindStateless(func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		for i := range out.Resize(b.Len).Floats {
			out.Floats[i] = compute(args[0].Floats[i], args[1].Floats[i])
		}
		propagateNulls(out, args...)
	}), vector.Float, vector.Float)
}

func newJavaIntParser(bitSize int) overload {
	return newJavaOverload(vector.Int, func(c *rowCall) error {
		n, err := strconv.ParseInt(c.getText(0), 10, bitSize)
		if err != nil {
			return fmt.Errorf("%.100q is not a %d-bit integer", c.getText(0), bitSize)
		}
		c.out.AppendInt(n)
		return nil
	}, vector.Text)
}

// doublePattern is the syntax of Double.parseDouble.
var doublePattern = lazy.CompileRegexp(`^[-+]?(NaN|Infinity|(?i:((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)p[-+]?\d+)[fd]?))$`)

func appendParsedDouble(c *rowCall) error {
	text := trimControls(c.getText(0))
	isValid := true
	if strings.Trim(text, "0123456789.-") != "" { // Go has the same syntax for these characters
		isValid, text = doublePattern().MatchString(text), strings.TrimRight(text, "fFdD")
	}
	f, err := strconv.ParseFloat(text, 64)
	if strings.HasSuffix(text, "NaN") { // Go rejects a sign here
		f, err = math.NaN(), nil
	}
	if !isValid || errors.Is(err, strconv.ErrSyntax) {
		return fmt.Errorf("%.100q is not a double", c.getText(0))
	}
	c.out.AppendFloat(f)
	return nil
}

// newJavaNarrowing converts a number to a signed integer: an exact one wraps, and a Float saturates.
func newJavaNarrowing(bitSize int) []overload {
	shift := 64 - bitSize
	lowBitMask := new(big.Int).SetUint64(math.MaxUint64)
	return []overload{
		newJavaIntOverload(func(c *rowCall) int64 { return c.getInt(0) << shift >> shift }, vector.Int),
		newJavaIntOverload(func(c *rowCall) int64 {
			n := new(big.Int).Quo(c.args[0].GetBig(c.row), vector.ShiftBig(big.NewInt(1), c.args[0].Scale))
			return int64(n.And(n, lowBitMask).Uint64()) << shift >> shift
		}, vector.Decimal),
		newJavaIntOverload(func(c *rowCall) int64 {
			return min(max(saturateFloat(c.args[0].Floats[c.row]), math.MinInt64>>shift), math.MaxInt64>>shift)
		}, vector.Float),
	}
}

// saturateFloat is Java's cast from double to long.
func saturateFloat(f float64) int64 {
	switch {
	case math.IsNaN(f):
		return 0
	case f >= math.MaxInt64:
		return math.MaxInt64
	}
	return int64(max(f, math.MinInt64))
}

func roundHalfUp(f float64) int64 {
	floor := math.Floor(f)
	return saturateFloat(floor) + toBit(f-floor >= 0.5)
}

// computePower is Math.pow. math.Pow accumulates rounding errors for an integer exponent, so that
// case is computed in double-double arithmetic.
func computePower(x, y float64) float64 {
	const maxExponent = 1 << 30
	if math.IsNaN(y) || math.IsInf(y, 0) && math.Abs(x) == 1 {
		return math.NaN()
	}
	estimate := math.Pow(x, y)
	if magnitude := math.Abs(estimate); y != math.Trunc(y) || math.Abs(y) > maxExponent || !(1e-290 < magnitude && magnitude < 1e290) || y == 0 {
		return estimate
	}
	multiply := func(a, b [2]float64) [2]float64 {
		high := float64(a[0] * b[0])
		low := math.FMA(a[0], b[0], -high) + (a[0]*b[1] + a[1]*b[0])
		return [2]float64{high + low, low - (high + low - high)}
	}
	result, base := [2]float64{1}, [2]float64{x}
	if y < 0 {
		base = [2]float64{1 / x, math.FMA(-x, 1/x, 1) / x}
	}
	for exponent := int(math.Abs(y)); exponent > 0; exponent, base = exponent>>1, multiply(base, base) {
		if exponent&1 != 0 {
			result = multiply(result, base)
		}
	}
	return result[0]
}
