package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/vector"
)

// getQuantityCounters names the counts of non-empty values with and without a
// vector.AppendQuantityLayout. name, a space and a layout name a counter that is set if it occurs.
func (o *ordering) getQuantityCounters() (name, otherName string) {
	return fmt.Sprintf("order %d quantities", o.number), fmt.Sprintf("order %d non-quantities", o.number)
}

// newLayoutCounter returns the function that counts a batch for checkLayouts. It reports two
// layouts at most, since that is enough to fail the check.
func (o *ordering) newLayoutCounter(count counter) func(in *vector.Vector) {
	name, otherName := o.getQuantityCounters()
	var layouts []string
	var layout []byte
	return func(in *vector.Vector) {
		var quantityCount, otherCount int64
		for _, text := range in.Strings[:in.Len] {
			var isQuantity bool
			if layout, isQuantity = vector.AppendQuantityLayout(layout[:0], text); !isQuantity {
				otherCount += toBit(text != "")
				continue
			}
			if quantityCount++; len(layouts) == 0 || len(layouts) == 1 && layouts[0] != string(layout) {
				layouts = append(layouts, string(layout))
			}
		}
		if otherCount > 0 {
			count(otherName, otherCount)
		}
		if quantityCount > 0 {
			count(name, quantityCount)
			for _, layout := range layouts {
				count(name+" "+layout, 1)
			}
		}
	}
}

// checkLayouts fails if most values are quantities, numbers or times, and their layouts differ,
// so that the order of their text may not be their natural order.
func (o *ordering) checkLayouts(counters map[string]int64, counts vector.TypeCounts) error {
	name, otherName := o.getQuantityCounters()
	quantityCount := counters[name]
	if quantityCount == 0 || quantityCount+counts.Numbers+counts.Times < counts.Others-quantityCount {
		return nil
	}
	var layouts []string
	for counterName := range counters {
		if layout, ok := strings.CutPrefix(counterName, name+" "); ok {
			layouts = append(layouts, fmt.Sprintf("%q", layout))
		}
	}
	if slices.Sort(layouts); counters[otherName] > 0 {
		layouts = append(layouts, "other values (for any that means no value, set Empty WORD)")
	}
	if len(layouts) < 2 {
		return nil
	}
	return fmt.Errorf(`column %s has no stated type, and its amounts or times do not sort correctly as text, since it mixes the layout %s with %s; `+
		`convert it, as in decimal(trimSuffix(%[1]s, " kg")) or time(%[1]s, "%%H:%%M"), or state its type as text (%[4]s)`,
		o.source, layouts[0], layouts[1], rows.FormatTypeOption(o.source, "text"))
}
