package expr

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// Ordered returns a value that sorts, by Vector.AppendKey, as e is ordered. That is e
// itself unless e is untyped. Then it is e read as numbers (Decimal), times (Timestamp) or
// text, as most of its values are, with null for "", NA, N/A, null and \N among numbers and times.
func (c *Compiler) Ordered(e *Expr) *Expr {
	untyped := getUntyped(e.Type)
	switch {
	case !e.isUntyped():
		return e
	case untyped.OrdersAsText || e.Constant != nil:
		return e.coerce(vector.Text)
	case e.Column != nil && e.Column.OrderedKind != vector.Null:
		return e.AsOrderedKind()
	}
	o := &ordering{number: c.orderingCount, source: e.Source, format: untyped.Parse, isFinal: c.IsFinal}
	c.orderingCount++
	kind, isKnown := c.Orderings[o.number]
	if isKnown && kind != vector.Text {
		return e.coerce(kind)
	}
	if o.kind, o.isKnown = kind, isKnown; !isKnown {
		o.kind = untyped.Sample.GetMajority()
	}
	node := &Expr{Type: vector.Of(o.kind), Op: "ordered", Args: []*Expr{e}, Source: e.Source, options: strconv.Itoa(o.number), check: o.check}
	if o.kind == vector.Timestamp {
		o.dates = newDateOrdering(e, parseOptions{format: o.format})
		node.dates = o.dates
	}
	if node.bind = bindCountingKernel(o.newParsingKernel); o.kind == vector.Text {
		node.Type.DistinctNull, node.bind = e.Type.DistinctNull || e.Type.Kind == vector.JSON, bindCountingKernel(o.newTextKernel)
	}
	return node.index()
}

// AsOrderedKind returns e as its Column.OrderedKind, or e itself if it has none.
func (e *Expr) AsOrderedKind() *Expr {
	switch {
	case e.Column == nil || e.Column.OrderedKind == vector.Null:
		return e
	case e.Column.OrderedKind == vector.Text:
		return e.convert(vector.Text)
	}
	return e.coerce(e.Column.OrderedKind)
}

// HasOrderings reports whether Ordered has assumed the order of any untyped value.
func (c *Compiler) HasOrderings() bool { return c.orderingCount > 0 }

// An OrderError is how a Check says that the job must run again with Kind in
// Compiler.Orderings[Number]. Its text is for a job that cannot.
type OrderError struct {
	Number int
	Kind   vector.Kind
	Source string
}

func (e *OrderError) Error() string {
	return fmt.Sprintf(`column %s has no stated type, and its first values are not ordered as most of them are, as %s; state its type (%s)`,
		e.Source, describeKind(e.Kind), rows.FormatTypeOption(e.Source, e.Kind.String()))
}

// An ordering is an order that a sample proposed, and that all values must confirm.
type ordering struct {
	number  int
	source  string
	kind    vector.Kind
	format  textconv.ParseOptions
	isFinal bool
	// isKnown says that an earlier run has confirmed kind.
	isKnown bool
	dates   *dateOrdering
}

// getCounterNames returns the counters of numbers, times, others and of misfits, the values
// that the proposed order does not treat as a confirmed one would.
func (o *ordering) getCounterNames() (names [4]string) {
	for i, class := range [...]string{"numbers", "times", "others", "misfits"} {
		names[i] = fmt.Sprintf("order %d %s", o.number, class)
	}
	return names
}

func (o *ordering) newReporter(count counter) func(counts vector.TypeCounts, misfitCount int) {
	names := o.getCounterNames()
	return func(counts vector.TypeCounts, misfitCount int) {
		for i, n := range [...]int64{counts.Numbers, counts.Times, counts.Others, int64(misfitCount)} {
			if n > 0 {
				count(names[i], n)
			}
		}
	}
}

func (o *ordering) check(counters map[string]int64) error {
	names := o.getCounterNames()
	counts := vector.TypeCounts{Numbers: counters[names[0]], Times: counters[names[1]], Others: counters[names[2]]}
	majority, hasMisfits := counts.GetMajority(), counters[names[3]] > 0 && !o.isFinal
	if !o.isKnown && (majority != o.kind && (counts != vector.TypeCounts{} || hasMisfits) || hasMisfits && o.kind != vector.Text) {
		return &OrderError{Number: o.number, Kind: majority, Source: o.source}
	}
	if o.dates != nil {
		if err := o.dates.check(counters); err != nil {
			return err
		}
	}
	return o.checkLayouts(counters, counts)
}

func (o *ordering) classifyRow(counts *vector.TypeCounts, in *vector.Vector, row int) {
	switch {
	case len(in.Tags) == 0 || in.Tags[row] == vector.TagString:
		counts.Add(in.Strings[row], o.format)
	case in.Tags[row] == vector.TagNumber:
		counts.Numbers++
	default:
		counts.Others++
	}
}

func (o *ordering) classifyAll(in *vector.Vector) (counts vector.TypeCounts) {
	for row := range in.Len {
		o.classifyRow(&counts, in, row)
	}
	return counts
}

func (o *ordering) newTextKernel(count counter) kernel {
	report, countLayouts := o.newReporter(count), o.newLayoutCounter(count)
	return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		counts := o.classifyAll(args[0])
		countLayouts(args[0])
		// If there is nothing but null markers, they are null, and not text.
		hasOnlyMarkers := counts == vector.TypeCounts{} && slices.ContainsFunc(args[0].Strings, func(s string) bool { return s != "" })
		report(counts, int(toBit(hasOnlyMarkers)))
		shareValues(b, args, out)
	}
}

// newParsingKernel classifies only the values that do not parse.
func (o *ordering) newParsingKernel(count counter) kernel {
	report, p := o.newReporter(count), newTextParser(o.kind, parseOptions{format: o.format, isImplicit: true}, o.dates, count)
	// With a layout such as 20060102, a value that parses as a number may be a time.
	isAmbiguous := vector.Classify(textconv.FormatTime(time.Unix(0, 0).UTC(), o.format.TimeLayout), textconv.ParseOptions{}) == vector.Decimal
	return func(b *vector.Batch, args []*vector.Vector, out *vector.Vector) {
		in := args[0]
		failures := p.parse(in, out)
		parsedCount := int64(b.Len)
		for _, isNull := range out.Nulls {
			parsedCount -= toBit(isNull)
		}
		counts := vector.TypeCounts{Numbers: parsedCount}
		if o.kind == vector.Timestamp {
			counts = vector.TypeCounts{Times: parsedCount}
		}
		for _, failure := range failures {
			if o.classifyRow(&counts, in, failure.Row); o.isFinal {
				b.Fail(failure.Row, p.describeFailure(o.source, in, failure))
			}
		}
		if isAmbiguous {
			counts = o.classifyAll(in)
		}
		report(counts, len(failures))
	}
}
