package expr

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/textconv"
)

// DateOrders is what one run of a job knows about columns of dates such as 01/02/2025.
type DateOrders struct {
	// Known has the orders that earlier runs found, by DateOrderError.Key.
	Known map[string]textconv.DateOrder
	// CanRerun lets a run guess the order of an ambiguous date, in order to see the rest of its
	// column. It sets HasGuessed first. Its output must then be discarded, and a Check fails.
	CanRerun   bool
	HasGuessed atomic.Bool
}

// A DateOrderError is how a Check says that the job must run again with Order in DateOrders.Known[Key].
type DateOrderError struct {
	Key, Source string
	Order       textconv.DateOrder
	remedy      string
}

func (e *DateOrderError) Error() string {
	return fmt.Sprintf("column %s starts with dates whose day or month could come first, and the job cannot run again; %s", e.Source, e.remedy)
}

var (
	errAmbiguousDate  = rows.OmitSkipHint(errors.New("the day or the month could come first"))
	errMixedDateOrder = rows.OmitSkipHint(errors.New("some dates of the column have the day first, and others the month"))
)

// A dateOrdering is the order of one column's dates, which all its values must confirm.
type dateOrdering struct {
	key, source string
	// order is what the sample and earlier runs require.
	order textconv.DateOrder
	// run is nil unless BindDateOrders sets it.
	run *DateOrders
	// isComputed is as in parseOptions.
	isComputed bool
	// layouts has the day-first and month-first layouts of the first date that this process counted.
	layouts atomic.Pointer[[2]string]
}

// findLayouts returns the day-first and month-first layouts of a date whose year is last.
func findLayouts(text string) *[2]string {
	text = strings.TrimSpace(text)
	separator, clock := "/", ""
	if i := strings.IndexAny(text, "/.-"); i >= 0 {
		separator = text[i : i+1]
	}
	if i := strings.IndexAny(text, " T"); i >= 0 {
		for _, layout := range [...]string{"15:04", time.TimeOnly, "3:04 PM", "3:04:05 PM"} {
			if _, err := time.Parse(layout, text[i+1:]); err == nil {
				clock = text[i:i+1] + strings.NewReplacer("15", "%H", "3", "%I", "04", "%M", "05", "%S", "PM", "%p").Replace(layout)
			}
		}
	}
	return &[2]string{strings.ReplaceAll("%d/%m/%Y", "/", separator) + clock, strings.ReplaceAll("%m/%d/%Y", "/", separator) + clock}
}

// formatRemedy says how to state the layout for order, or for both orders unless it is known. The
// quotes make a layout valid in a shell and in YAML, where a plain scalar cannot start with %.
func (o *dateOrdering) formatRemedy(order textconv.DateOrder) string {
	layouts := cmp.Or(o.layouts.Load(), findLayouts(""))[:]
	switch order {
	case textconv.DayFirst:
		layouts = layouts[:1]
	case textconv.MonthFirst:
		layouts = layouts[1:]
	}
	if o.isComputed {
		return `give date or time a layout as its second argument, such as "` + strings.Join(layouts, `" or "`) + `"`
	}
	return "set TimeLayout to a layout such as '" + strings.Join(layouts, "' or '") + "'"
}

func (o *dateOrdering) addRemedy(cause error) error {
	return fmt.Errorf("%w; %s", cause, o.formatRemedy(textconv.UnknownDateOrder))
}

// newDateOrdering returns the ordering for the text of e, or nil if options has a layout.
func newDateOrdering(e *Expr, options parseOptions) *dateOrdering {
	format := options.format
	if format.TimeLayout != "" {
		return nil
	}
	untyped := getUntyped(e.Type)
	o := &dateOrdering{key: strconv.FormatInt(untyped.ID, 10), source: e.Source, order: untyped.Sample.DateOrder | format.DateOrder, isComputed: options.isComputed}
	if untyped.ID == 0 { // computed text; Expr.Key would differ between compilations
		o.key = e.String()
		e.Walk(func(e *Expr) {
			if e.Column != nil {
				o.key += " " + e.Key()
			}
		})
	}
	return o
}

// BindDateOrders gives e itself, not its arguments, the state of a run. It must precede NewEvaluator.
func (e *Expr) BindDateOrders(run *DateOrders) {
	if o := e.dates; o != nil && run != nil {
		o.run, o.order = run, o.order|run.Known[o.key]
	}
}

// getCounterName names the count of the values that require order, or for UnknownDateOrder of the ambiguous ones.
func (o *dateOrdering) getCounterName(order textconv.DateOrder) string {
	return fmt.Sprintf("order of dates %s %d", o.key, order)
}

func (o *dateOrdering) check(counters map[string]int64) error {
	order, hasAmbiguous := o.order, counters[o.getCounterName(textconv.UnknownDateOrder)] > 0
	hasDates := hasAmbiguous
	for _, required := range [...]textconv.DateOrder{textconv.DayFirst, textconv.MonthFirst} {
		if counters[o.getCounterName(required)] > 0 {
			order, hasDates = order|required, true
		}
	}
	switch {
	case hasDates && order == textconv.MixedDateOrder:
		return fmt.Errorf("column %s: %w", o.source, o.addRemedy(errMixedDateOrder))
	case !hasAmbiguous || o.order.IsKnown():
		return nil
	case order == textconv.UnknownDateOrder:
		return fmt.Errorf("column %s: in every date, %w", o.source, o.addRemedy(errAmbiguousDate))
	}
	return &DateOrderError{Key: o.key, Source: o.source, Order: order, remedy: o.formatRemedy(order)}
}

// A dateOrderCounter applies a dateOrdering for one worker.
type dateOrderCounter struct {
	*dateOrdering
	// counts is indexed as getCounterName is.
	counts [textconv.MixedDateOrder]int64
}

// selectOrder counts text, and returns the order in which to parse it.
func (c *dateOrderCounter) selectOrder(text string) (textconv.DateOrder, error) {
	required, isAmbiguous := textconv.FindDateOrder(text)
	if required == textconv.UnknownDateOrder && !isAmbiguous {
		return textconv.DayFirst, nil // both orders give the same result
	}
	if c.counts[required]++; c.layouts.Load() == nil {
		c.layouts.CompareAndSwap(nil, findLayouts(text))
	}
	switch order := c.order | required; {
	case order == textconv.MixedDateOrder:
		return order, c.addRemedy(errMixedDateOrder)
	case order.IsKnown():
		return order, nil
	case c.run == nil || !c.run.CanRerun:
		return order, c.addRemedy(errAmbiguousDate)
	}
	if !c.run.HasGuessed.Load() {
		c.run.HasGuessed.Store(true)
	}
	return textconv.DayFirst, nil
}

func (c *dateOrderCounter) flushCounts(count counter) {
	for order, n := range c.counts {
		if n > 0 {
			count(c.getCounterName(textconv.DateOrder(order)), n)
		}
	}
	clear(c.counts[:])
}
