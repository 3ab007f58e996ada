package expr

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

func (e *Expr) isUntyped() bool { return e.Type.Kind == vector.JSON || e.Type.Untyped != nil }

func isTextual(kind vector.Kind) bool { return kind == vector.Text || kind == vector.JSON }

func getUntyped(t vector.Type) vector.Untyped {
	if t.Untyped == nil {
		return vector.Untyped{}
	}
	return *t.Untyped
}

// isSameFamily reports whether one of two kinds widens to the other.
func isSameFamily(a, b vector.Kind) bool {
	return a == b || a.IsNumber() && b.IsNumber() || a.IsTime() && b.IsTime()
}

func isConvertible(from, to vector.Kind) bool {
	return isSameFamily(from, to) || from == vector.Null || to == vector.Text || isTextual(from) && !to.IsNested() || from == vector.Bool && to.IsNumber()
}

// As returns e as a value of a kind that is not nested. It reads an untyped value or a
// literal as that kind, and widens a number or a date.
func (e *Expr) As(kind vector.Kind) (*Expr, error) {
	return catchAbort(func() *Expr { return e.coerce(kind) })
}

// AsUnboundedDecimal is As(vector.Decimal) for an operand whose result is a Float. It also reads
// untyped numbers, such as 1e300, that exceed vector.MaxDigits.
func (e *Expr) AsUnboundedDecimal() (*Expr, error) {
	if !e.isUntyped() {
		return e.As(vector.Decimal)
	}
	return catchAbort(func() *Expr {
		return newParse(e, vector.Decimal, parseOptions{format: getUntyped(e.Type).Parse, isImplicit: true, acceptsAnyFloat: true})
	})
}

// Convert is As for a conversion that the job asks for, as int(x) and string(x) do.
func (e *Expr) Convert(kind vector.Kind) (*Expr, error) {
	return catchAbort(func() *Expr { return e.convert(kind) })
}

// coerce is As within the compiler, where kind may also be List.
func (e *Expr) coerce(kind vector.Kind) *Expr {
	switch from := e.Type.Kind; {
	case from == kind:
		return e
	case kind == vector.List && from == vector.JSON:
		return newJSONItems(e)
	case kind == vector.List && from == vector.Null:
		return newNull(vector.ListOf(vector.Of(vector.Text)))
	case kind.IsNested():
	case from == vector.Null, from < kind && isSameFamily(from, kind), from == vector.JSON && kind == vector.Text:
		return e.convert(kind)
	case e.isUntyped():
		return newParse(e, kind, parseOptions{format: getUntyped(e.Type).Parse, isImplicit: true})
	case e.literal != nil:
		if constant := parseConstant(*e.literal, kind); constant != nil {
			return constant
		}
		abortf("%s is not %s", e.Source, describeKind(kind))
	}
	abortOn(newKindError(e, kind))
	return nil
}

func (e *Expr) convert(kind vector.Kind) *Expr {
	from := e.Type.Kind
	node := &Expr{Type: vector.Of(kind), Op: kind.String(), Args: []*Expr{e}, Source: e.Source}
	switch {
	case !isConvertible(from, kind):
		abortf("%s is %s, which cannot become %s", e.Source, describeKind(from), describeKind(kind))
	case from == vector.Null:
		return newNull(node.Type)
	case from == kind && !e.isUntyped():
		stated := *e
		stated.literal = nil
		return &stated
	case kind == vector.JSON:
		return newJSONValue(e, node.Type)
	case kind == vector.Text && (isTextual(from) || from == vector.Bytes):
		node.Op, node.Type.DistinctNull, node.bind = "string", e.Type.DistinctNull || from != vector.Text, bindStateless(shareValues)
	case kind == vector.Text && from == vector.Int:
		node.Op, node.bind = "string", bindKernel(newIntToTextKernel)
	case kind == vector.Text:
		node.Op, node.bind = "string", bindRowsWithNulls(appendConcatenation)
	case isTextual(from):
		return newParse(e, kind, parseOptions{format: getUntyped(e.Type).Parse, isComputed: e.Type.Untyped == nil})
	case kind == vector.Float:
		node.bind = bindStateless(convertToFloat)
	case kind == vector.Date:
		node.bind = bindStateless(convertToDate)
	case kind == vector.Timestamp:
		node.bind = bindStateless(convertToTimestamp)
	case from == vector.Float:
		return newFloatToDecimal(e, 0, 0).convert(kind)
	case from == vector.Decimal:
		node.isFallible, node.bind = true, bindStateless(truncateToInt)
	default: // Bool, Int and Decimal are held in the same way
		node.bind = bindStateless(shareValues)
	}
	return node.finish()
}

// findCommonKind returns the kind in which a and b are compared or combined.
func findCommonKind(a, b *Expr) vector.Kind {
	if a.Type.Kind == vector.Null || b.Type.Kind != vector.Null && (b.isUntyped() || b.Type.Kind == vector.Text && !a.isUntyped()) {
		a, b = b, a
	}
	switch x, y := a.Type.Kind, b.Type.Kind; {
	case y == vector.Null && !isTextual(x) && x != vector.Null:
		return x
	case (isTextual(x) || x == vector.Null) && (isTextual(y) || y == vector.Null):
		return vector.Text
	case a.isUntyped() && (y == vector.Int || y == vector.Date):
		return y + 1 // Decimal or Timestamp
	case isSameFamily(x, y):
		return max(x, y)
	case b.literal != nil && a.literal == nil && !a.isUntyped():
		return x
	}
	return b.Type.Kind
}

// unify brings two expressions to one kind, and nested ones to one shape.
func unify(a, b *Expr) (_, _ *Expr) {
	switch x, y := a.Type, b.Type; {
	case x.Kind.IsNested() && y.Kind == vector.Null:
		return a, newNull(x)
	case y.Kind.IsNested() && x.Kind == vector.Null:
		return newNull(y), b
	}
	kind := findCommonKind(a, b)
	if a, b = a.coerce(kind), b.coerce(kind); !a.Type.HasSameShape(b.Type) {
		abortf("%s has the type %v, but %s has the type %v", a.Source, a.Type, b.Source, b.Type)
	}
	return a, b
}

// dropStorage returns t for a computed value, which need not fit the way its input was stored.
func dropStorage(t vector.Type) vector.Type {
	t.Stored, t.Fields = "", slices.Clone(t.Fields)
	for i := 0; i < len(t.Fields) && t.Kind.IsNested(); i++ {
		t.Fields[i].Type = dropStorage(t.Fields[i].Type)
	}
	return t
}

const (
	// maxExactInt and 10^maxExactScale are exact as floats, so their quotient is correctly rounded.
	maxExactInt   = 1 << 53
	maxExactScale = 22
)

func newIntToTextKernel() kernel {
	var text []byte
	var ends []int
	return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		text, ends = args[0].AppendTextRows(text[:0], ends[:0], 0)
		results, start := out.Resize(b.Len).Strings, 0
		for row := range results {
			results[row], start = view.String(text[start:ends[row]-1]), ends[row]
		}
	}
}

func convertToFloat(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
	in, floats := args[0], out.Resize(b.Len).Floats
	divisor, isExact := math.Pow10(in.Scale), in.Scale <= maxExactScale && len(in.Bigs) == 0
	var buffer [64]byte
	for i, n := range in.Ints[:len(floats)] {
		if isExact && (uint64(n+maxExactInt) <= 2*maxExactInt || in.Scale == 0) {
			floats[i] = float64(n) / divisor
		} else {
			floats[i], _ = strconv.ParseFloat(view.String(in.AppendText(buffer[:0], i)), 64) // a Decimal is always in range
		}
	}
	propagateNulls(out, in)
}

// getLocalSeconds returns the seconds since 1970 that a Timestamp's own zone shows.
func getLocalSeconds(v *vector.Vector, row int) int64 {
	return v.Ints[row] + int64(v.GetClock(row).Zone)*60
}

func toDays(seconds int64) int64 {
	return seconds/vector.SecondsPerDay - toBit(seconds%vector.SecondsPerDay < 0)
}

func convertToDate(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
	for i := range out.Resize(b.Len).Ints {
		out.Ints[i] = toDays(getLocalSeconds(args[0], i))
	}
	propagateNulls(out, args[0])
}

func convertToTimestamp(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
	seconds := out.Resize(b.Len).Ints
	for i, days := range args[0].Ints[:len(seconds)] {
		seconds[i] = days * vector.SecondsPerDay
	}
	propagateNulls(out, args[0])
}

// newFloatToDecimal reads a float as it is written. A magnitude below minMagnitude, whose
// digits might not fit, becomes replacement.
func newFloatToDecimal(e *Expr, minMagnitude, replacement float64) *Expr {
	node := &Expr{Type: vector.Of(vector.Decimal), Op: "decimal", Args: []*Expr{e}, Source: e.Source, options: fmt.Sprint(minMagnitude, replacement), isFallible: true}
	node.bind = bindRows(func(c *rowCall) error {
		if f := c.args[0].Floats[c.row]; f != 0 && math.Abs(f) < minMagnitude {
			c.buffer = textconv.AppendFloat(c.buffer[:0], math.Copysign(replacement, f), 64)
		} else {
			c.buffer = c.args[0].AppendText(c.buffer[:0], c.row)
		}
		if err := appendParsed(c.out, view.String(c.buffer), textconv.ParseOptions{}); err != nil {
			return rows.FieldError(e.Source, string(c.buffer), err)
		}
		return nil
	})
	return node.finish()
}

func truncateToInt(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
	in, ints := args[0], out.Resize(b.Len).Ints
	if len(in.Bigs) == 0 && in.Scale < len(vector.PowersOfTen) {
		for i, n := range in.Ints[:len(ints)] {
			ints[i] = n / vector.PowersOfTen[in.Scale]
		}
	} else {
		unit := vector.ShiftBig(big.NewInt(1), in.Scale)
		for i := range ints {
			if n := new(big.Int).Quo(in.GetBig(i), unit); n.IsInt64() {
				ints[i] = n.Int64()
			} else {
				failRow(b, out, i, errIntOverflow)
			}
		}
	}
	propagateNulls(out, in)
}
