package expr

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// parseOptions says how text is read as another kind.
type parseOptions struct {
	format textconv.ParseOptions
	// isImplicit is set if the job did not ask for the conversion. Null markers are then null.
	isImplicit bool
	// rejectsTimeOfDay makes a time an invalid Date, instead of dropping its time of day.
	rejectsTimeOfDay bool
	// acceptsAnyFloat reads a number that has too many digits for a Decimal as its nearest float.
	acceptsAnyFloat bool
	// isComputed is set for typed text, such as a literal or a function's result, to which the
	// input's time layout does not apply.
	isComputed bool
}

// newParse reads Text or JSON as a kind that is not nested.
func newParse(e *Expr, kind vector.Kind, options parseOptions) *Expr {
	node := &Expr{Type: vector.Of(kind), Op: kind.String(), Args: []*Expr{e}, Source: e.Source, options: fmt.Sprint(options), isFallible: true}
	if kind.IsTime() {
		node.dates = newDateOrdering(e, options)
	}
	if node.dates != nil {
		node.check = node.dates.check
	}
	node.bind = bindCountingKernel(func(count counter) kernel {
		p := newTextParser(kind, options, node.dates, count)
		return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
			for _, failure := range p.parse(args[0], out) {
				b.Fail(failure.Row, p.describeFailure(e.Source, args[0], failure))
			}
		}
	})
	return node.finish()
}

// A textParser reads vectors of text for one worker.
type textParser struct {
	parseOptions
	coefficients []int64
	scales       []int8
	failures     []vector.Failure
	times        *textconv.TimeScanner
	// value holds the one row that the general parser has just read.
	value *vector.Vector
	// dates has a nil dateOrdering unless the parser reads times with no layout.
	dates dateOrderCounter
	count counter
	// numberMask, if set, reads numbers. format.Decimal is then its GetPlainMark.
	numberMask *textconv.NumberMask
}

func newTextParser(kind vector.Kind, options parseOptions, dates *dateOrdering, count counter) *textParser {
	return &textParser{parseOptions: options, value: vector.New(vector.Of(kind)), dates: dateOrderCounter{dateOrdering: dates}, count: count}
}

func (p *textParser) describeFailure(column string, in *vector.Vector, failure vector.Failure) error {
	text, reason := in.Strings[failure.Row], translateLayouts(failure.Err)
	if isPossibleNullMarker(text) {
		reason = addNullMarkerRemedy(reason, text, p.value.Type.Kind)
	} else if p.isImplicit {
		reason = addUntypedRemedy(reason, column, text, p.value.Type.Kind)
	} else if before, after, isFound := strings.Cut(reason.Error(), "(TimeLayout)"); isFound && p.isComputed {
		reason = errors.New(before + "(the second argument of date or time)" + after)
	}
	return rows.FieldError(column, text, reason)
}

// parse fills out. It returns the rows that are invalid, and so null, until its next call.
func (p *textParser) parse(in, out *vector.Vector) []vector.Failure {
	p.failures = p.failures[:0]
	switch kind := out.Type.Kind; {
	case kind.IsNumber() && (p.numberMask == nil || p.format.Decimal != 0):
		p.parseNumbers(in, out)
	case kind.IsTime() && p.format.TimeLayout == "" && !p.rejectsTimeOfDay:
		p.parseTimes(in, out)
	default:
		for row := range in.Len {
			if p.parseRow(in, row) {
				out.AppendCopy(p.value, 0)
			} else {
				out.AppendNull()
			}
		}
	}
	p.dates.flushCounts(p.count)
	return p.failures
}

// parseRow reads any form into p.value, and reports whether the row has a value.
func (p *textParser) parseRow(in *vector.Vector, row int) bool {
	text, format := in.Strings[row], p.format
	if text == "" || p.isImplicit && vector.IsNullMarker(text) {
		return false
	}
	if len(in.Tags) > 0 && in.Tags[row] == vector.TagNumber {
		format.Decimal = '.'
	}
	var err error
	if p.dates.dateOrdering != nil {
		format.DateOrder, err = p.dates.selectOrder(text)
	}
	if p.numberMask != nil {
		err = appendMaskedNumber(p.value.Reset(), text, p.numberMask)
	} else if err == nil {
		err = appendParsed(p.value.Reset(), text, format)
	}
	if err != nil && p.acceptsAnyFloat && appendFloatAsDecimal(p.value, text, format) {
		err = nil
	}
	if err == nil && p.rejectsTimeOfDay {
		if t, _ := format.ParseTime(text); !t.Equal(p.value.GetTime(0)) && !p.value.IsNull(0) {
			err = errors.New("it has a time of day")
		}
	}
	if err != nil {
		p.failures = append(p.failures, vector.Failure{Row: row, Err: err})
	}
	return err == nil && !p.value.IsNull(0)
}

// appendFloatAsDecimal adds the shortest decimal that reads as the same finite float as text,
// and reports whether there is one.
func appendFloatAsDecimal(out *vector.Vector, text string, format textconv.ParseOptions) bool {
	float := vector.New(vector.Of(vector.Float))
	if appendParsed(float, text, format) != nil {
		return false
	}
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(float.Floats[0], 'f', -1, 64), ".")
	coefficient, ok := new(big.Int).SetString(whole+fraction, 10)
	if ok {
		out.AppendBigDecimal(coefficient, len(fraction))
	}
	return ok
}

// appendParsed adds the value of text, or null if text is blank. The error does not repeat
// the text, and means that nothing was added.
func appendParsed(out *vector.Vector, text string, format textconv.ParseOptions) error {
	kind := out.Type.Kind
	if kind == vector.Text || kind == vector.Bytes {
		out.AppendString(text)
		return nil
	}
	if text = strings.TrimSpace(text); text == "" {
		out.AppendNull()
		return nil
	}
	var n int64
	var err error
	switch kind {
	case vector.Int:
		n, err = format.ParseInt(text)
	case vector.Bool:
		var isTrue bool
		isTrue, err = textconv.ParseBool(text)
		n = toBit(isTrue)
	case vector.TimeOfDay:
		n, err = parseTimeOfDay(text)
	case vector.Decimal:
		return appendParsedDecimal(out, text, format)
	case vector.Float:
		f, err := format.ParseFloat(text)
		if err == nil {
			out.AppendFloat(f)
		}
		return err
	case vector.Date, vector.Timestamp:
		t, err := format.ParseTime(text)
		if err == nil {
			appendTime(out, t)
		}
		return err
	case vector.UUID:
		id, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		if err != nil || len(id) != 16 {
			return errors.New("it is not a UUID of 32 hexadecimal digits")
		}
		out.AppendString(string(id))
		return nil
	default:
		err = fmt.Errorf("text cannot be read as %s", describeKind(kind))
	}
	if err == nil {
		out.AppendInt(n)
	}
	return err
}

func appendParsedDecimal(out *vector.Vector, text string, format textconv.ParseOptions) error {
	plain, err := format.Plain(text)
	if err != nil {
		return err
	}
	if coefficient, scale := textconv.ScanLongNumber(plain, '.'); scale >= 0 {
		out.AppendDecimal(coefficient, int(scale))
		return nil
	}
	plain, isNegative := strings.CutPrefix(plain, "-")
	mantissa, power, _ := strings.Cut(strings.ToLower(plain), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponent, _ := strconv.ParseInt(power, 10, 32) // 0 if absent, and clamped if huge
	return appendDigits(out, isNegative, whole+fraction, int64(len(fraction))-exponent)
}

func parseTimeOfDay(text string) (nanoseconds int64, err error) {
	if text == "24:00:00" {
		return vector.SecondsPerDay * 1e9, nil
	}
	for _, layout := range [...]string{time.TimeOnly, "15:04"} {
		if t, err := time.Parse(layout, text); err == nil {
			return int64(t.AddDate(1970, 0, 0).Sub(time.Unix(0, 0))), nil
		}
	}
	return 0, errors.New("it is not a time of day like 09:30:00")
}

// appendTime adds a Timestamp, or the Date that t has in its own zone.
func appendTime(out *vector.Vector, t time.Time) {
	_, offset := t.Zone()
	if offset%60 != 0 {
		offset = 0
	}
	if out.Type.Kind == vector.Date {
		out.AppendInt(toDays(t.Unix() + int64(offset)))
	} else {
		out.AppendTimestamp(t.Unix(), vector.Clock{Nanos: int32(t.Nanosecond()), Zone: int16(offset / 60)})
	}
}
