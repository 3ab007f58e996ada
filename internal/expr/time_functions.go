package expr

import (
	"errors"
	"maps"
	"math/big"
	"time"
	_ "time/tzdata" // zones must not depend on what a machine has installed

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

func getTimeFunctions() map[string]function {
	const timestamp, integer = vector.Timestamp, vector.Int
	timeFunctions := map[string]function{
		"date":          newTimeConversion(vector.Date),
		"time":          newTimeConversion(timestamp),
		"year":          newDatePart(time.Time.Year),
		"quarter":       newDatePart(func(t time.Time) int { return (int(t.Month()) + 2) / 3 }),
		"month":         newDatePart(func(t time.Time) int { return int(t.Month()) }),
		"week":          newDatePart(getWeek),
		"weekYear":      newDatePart(getWeekYear),
		"day":           newDatePart(time.Time.Day),
		"weekday":       newDatePart(getWeekday),
		"hour":          newClockPart(time.Time.Hour),
		"minute":        newClockPart(time.Time.Minute),
		"second":        newClockPart(time.Time.Second),
		"unix":          newFunction(newTimeOverload(func(args []*vector.Vector, row int) int64 { return args[0].Ints[row] }, timestamp)),
		"fromUnix":      newFunction(newFallibleOverload(timestamp, bindRows(func(c *rowCall) error { return appendShifted(c.out, 0, vector.Clock{}, c.getInt(0), 1) }), integer)),
		"unixMilli":     newFunction(newTimeOverload(func(args []*vector.Vector, row int) int64 { return args[0].GetTime(row).UnixMilli() }, timestamp)),
		"fromUnixMilli": newFunction(newFallibleOverload(timestamp, bindRows(appendFromUnixMilli), integer)),
		"addDays":       newFunction(newShiftOverload(vector.Date, vector.SecondsPerDay), newShiftOverload(timestamp, vector.SecondsPerDay)),
		"addSeconds":    newFunction(newShiftOverload(timestamp, 1)),
		"daysBetween": newFunction(newTimeOverload(func(args []*vector.Vector, row int) int64 {
			return toDays(getLocalSeconds(args[1], row)) - toDays(getLocalSeconds(args[0], row))
		}, timestamp, timestamp)),
		"secondsBetween": newFunction(newOverload(vector.Decimal, bindRows(appendSecondsBetween), timestamp, timestamp)),
		"inZone":         newFunction(overload{[]vector.Kind{timestamp, vector.Text}, newInZone}),
	}
	maps.Copy(timeFunctions, getMaskFunctions())
	return timeFunctions
}

func getWeekYear(t time.Time) int { year, _ := t.ISOWeek(); return year }
func getWeek(t time.Time) int     { _, week := t.ISOWeek(); return week }
func getWeekday(t time.Time) int  { return (int(t.Weekday())+6)%7 + 1 }

func appendFromUnixMilli(c *rowCall) error {
	t := time.UnixMilli(c.getInt(0))
	return appendShifted(c.out, 0, vector.Clock{Nanos: int32(t.Nanosecond())}, t.Unix(), 1)
}

// newTimeOverload returns a function from times to an Int.
func newTimeOverload(compute func(args []*vector.Vector, row int) int64, parameters ...vector.Kind) overload {
	return newOverload(vector.Int, bindStateless(func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		for row := range out.Resize(b.Len).Ints {
			out.Ints[row] = compute(args, row)
		}
		propagateNulls(out, args...)
	}), parameters...)
}

func newPartOverload(getPart func(time.Time) int) overload {
	return newTimeOverload(func(args []*vector.Vector, row int) int64 {
		return int64(getPart(time.Unix(getLocalSeconds(args[0], row), 0).UTC()))
	}, vector.Timestamp)
}

func newDatePart(getPart func(time.Time) int) function { return newFunction(newPartOverload(getPart)) }

func newClockPart(getPart func(time.Time) int) function {
	return newFunction(newPartOverload(getPart), newTimeOverload(func(args []*vector.Vector, row int) int64 {
		return int64(getPart(time.Unix(0, args[0].Ints[row]).UTC()))
	}, vector.TimeOfDay))
}

func newShiftOverload(kind vector.Kind, unitSeconds int64) overload {
	return newFallibleOverload(kind, bindRows(func(c *rowCall) error {
		seconds := c.getInt(0)
		if kind == vector.Date {
			seconds *= vector.SecondsPerDay
		}
		return appendShifted(c.out, seconds, c.args[0].GetClock(c.row), c.getInt(1), unitSeconds)
	}), kind, vector.Int)
}

var errTimeRange = errors.New("the time is outside the years 0 to 9999")

func appendShifted(out *vector.Vector, seconds int64, clock vector.Clock, unitCount, unitSeconds int64) error {
	switch seconds += min(max(unitCount, -1<<40), 1<<40) * unitSeconds; {
	case seconds < textconv.MinUnixSeconds || seconds > textconv.MaxUnixSeconds:
		return errTimeRange
	case out.Type.Kind == vector.Date:
		out.AppendInt(toDays(seconds))
	default:
		out.AppendTimestamp(seconds, clock)
	}
	return nil
}

func appendSecondsBetween(c *rowCall) error {
	const nanosecondScale = 9
	seconds, nanoseconds := c.getInt(1)-c.getInt(0), int64(c.args[1].GetClock(c.row).Nanos-c.args[0].GetClock(c.row).Nanos)
	switch {
	case nanoseconds == 0:
		c.out.AppendDecimal(seconds, 0)
	case max(seconds, -seconds) < 1<<32:
		c.out.AppendDecimal(seconds*1e9+nanoseconds, nanosecondScale)
	default:
		total := vector.ShiftBig(big.NewInt(seconds), nanosecondScale)
		c.out.AppendBigDecimal(total.Add(total, big.NewInt(nanoseconds)), nanosecondScale)
	}
	return nil
}

// newTimeConversion returns a conversion that also takes text and its layout.
func newTimeConversion(kind vector.Kind) function {
	return func(c *Compiler, name string, args []*Expr) *Expr {
		if len(args) != 2 {
			return newConversion(kind)(c, name, args)
		}
		layout, err := ToGoLayout(getConstantText(args[1], "a layout"))
		abortOn(err)
		if args[0].Type.Kind.IsNumber() && textconv.IsEpochLayout(layout) {
			args = []*Expr{args[0].convert(vector.Text)}
		}
		return newParse(args[0].coerce(vector.Text), kind, parseOptions{format: textconv.ParseOptions{TimeLayout: layout}})
	}
}

func newInZone(name string, args []*Expr) *Expr {
	zoneName := getConstantText(args[1], "a zone")
	zone, err := time.LoadLocation(zoneName)
	if err != nil || zoneName == "Local" {
		abortf("%q is not a time zone such as UTC or Europe/Paris", zoneName)
	}
	return newNode(name, vector.Of(vector.Timestamp), bindRows(func(c *rowCall) error {
		appendTime(c.out, time.Unix(c.getInt(0), int64(c.args[0].GetClock(c.row).Nanos)).In(zone))
		return nil
	}), args...)
}

func newTimeFormat(name string, args []*Expr) *Expr {
	segments, err := splitLayout(getConstantText(args[1], "a layout"))
	abortOn(err)
	return newNode(name, vector.Of(vector.Text), bindRows(func(c *rowCall) error {
		text, t := c.buffer, c.args[0].GetTime(c.row)
		for _, segment := range segments {
			text = segment.appendTime(text, t)
		}
		return c.appendBuffer(text)
	}), args...)
}
