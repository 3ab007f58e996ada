// Package infer finds the narrowest type that all values of a text column have, converts them to
// it, and summarizes columns. No result depends on how the values are ordered or divided.
package infer

import (
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

const (
	// shortPrecision is that of a decimal whose coefficient fits in an int64.
	shortPrecision = 18
	// A longer decimal has longPrecision, of which at most maxScale digits follow the point.
	longPrecision, maxScale = 38, 18
)

// Flags is a set of properties, each of which at least one value has.
type Flags uint16

const (
	// hasValue excludes null markers, which set no flag.
	hasValue Flags = 1 << iota
	notNumber
	notBool
	notTime
	// hasFraction is set by a decimal mark or a signed exponent, which no code such as 12E3 has.
	hasFraction
	// needsFloat is set by an exponent, a negative zero, an infinity or NaN.
	needsFloat
	// inexactFloat is set by a number whose digits a float64 would change.
	inexactFloat
	hasClock
	// hasZone and lacksZone are set only by values with a clock.
	hasZone
	lacksZone
	// A date with its year last may be valid in only one order, or differ between the two.
	needsDayFirst
	needsMonthFirst
	hasAmbiguousDate

	onlyText = notNumber | notBool | notTime
)

// Evidence is what some values show of their type. The zero value stands for no values. The
// properties of numbers are unspecified once a value is no number, and likewise for times.
type Evidence struct {
	Flags Flags
	// IntegerDigits and Scale are the largest digit counts before and after the decimal mark.
	IntegerDigits, Scale int
}

// Merge adds the values of other.
func (e *Evidence) Merge(other Evidence) {
	*e = Evidence{e.Flags | other.Flags, max(e.IntegerDigits, other.IntegerDigits), max(e.Scale, other.Scale)}
}

// Type is an inferred type.
type Type struct {
	Kind vector.Kind
	// Precision and Scale are set for a Decimal, and HasZone for a Timestamp.
	Precision, Scale int
	HasZone          bool
	// DateOrder is known if some date has its year last, and requires it.
	DateOrder textconv.DateOrder
}

func (e Evidence) getDateOrder() (order textconv.DateOrder) {
	if e.Flags&needsDayFirst != 0 {
		order |= textconv.DayFirst
	}
	if e.Flags&needsMonthFirst != 0 {
		order |= textconv.MonthFirst
	}
	return order
}

// GetType returns the narrowest type that holds every value.
func (e Evidence) GetType() Type {
	has := func(flags Flags) bool { return e.Flags&flags == flags }
	order := e.getDateOrder()
	isTime := !has(notTime) && (order.IsKnown() || order == textconv.UnknownDateOrder && !has(hasAmbiguousDate))
	switch {
	case !has(hasValue):
	case !has(notBool):
		return Type{Kind: vector.Bool}
	case isTime && !has(hasClock):
		return Type{Kind: vector.Date, DateOrder: order}
	case isTime && !has(hasZone|lacksZone):
		return Type{Kind: vector.Timestamp, HasZone: has(hasZone), DateOrder: order}
	case has(notNumber), has(needsFloat) && !has(hasFraction):
	case !has(hasFraction):
		return Type{Kind: vector.Int}
	case !has(needsFloat) && e.IntegerDigits+e.Scale <= shortPrecision:
		return Type{Kind: vector.Decimal, Precision: shortPrecision, Scale: e.Scale}
	case !has(inexactFloat):
		return Type{Kind: vector.Float}
	case !has(needsFloat) && e.IntegerDigits <= longPrecision-maxScale && e.Scale <= maxScale:
		return Type{Kind: vector.Decimal, Precision: longPrecision, Scale: e.Scale}
	}
	return Type{Kind: vector.Text}
}

// IsUntyped reports whether t is text whose type neither the job nor the input's format states.
func IsUntyped(t vector.Type) bool {
	return t.Kind == vector.Text && t.Untyped != nil && !t.Untyped.OrdersAsText
}
