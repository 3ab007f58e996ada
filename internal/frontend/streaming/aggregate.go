package streaming

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/textconv"
)

// An aggregator is a function of "-reducer aggregate". Each map task combines a
// key's values once, and the reducer finishes what those gave, in sorted order.
// A value that finish reads is valid only until the next.
type aggregator struct {
	combine func(values iter.Seq[string], emit func(string)) error
	finish  func(partials iter.Seq[string]) (string, error)
}

var aggregators = map[string]aggregator{
	"LongValueSum":   foldLongs(addLongs),
	"LongValueMax":   foldLongs(func(a, b int64) (int64, error) { return max(a, b), nil }),
	"LongValueMin":   foldLongs(func(a, b int64) (int64, error) { return min(a, b), nil }),
	"StringValueMax": newStringExtremum(1),
	"StringValueMin": newStringExtremum(-1),
	"DoubleValueSum": {checkDoubles, sumDoubles},
	"UniqValueCount": {emitDistinct, countDistinct},
	"ValueHistogram": {countItems, describeCounts},
}

func findAggregator(key string) (a aggregator, id string, err error) {
	function, id, found := strings.Cut(key, ":")
	if a = aggregators[function]; !found || a.finish == nil {
		return a, "", fmt.Errorf("it must start with a function and a colon; the functions are %s", strings.Join(slices.Sorted(maps.Keys(aggregators)), ", "))
	}
	return a, id, nil
}

func (w *workspace) combineAggregates(groups []group, emit emitFunc) error {
	var inputCount, outputCount int64
	for _, g := range groups {
		a, _, err := findAggregator(g.key)
		if err == nil {
			err = a.combine(g.values(), func(partial string) {
				outputCount++
				emit(g.key, partial)
			})
		}
		if err != nil {
			return w.wrapError(fmt.Errorf("aggregate: key %q: %w", stats.Clip(g.key), err))
		}
		inputCount += shuffle.CountValues(g.data)
	}
	w.countCombined(inputCount, outputCount)
	return nil
}

func (r *run) reduceAggregates(t *task.Task, groups *task.Groups, emit emitFunc) error {
	partials := iterateValues(groups)
	for !t.Ended() && groups.Next() {
		a, id, err := findAggregator(r.decodeKey(groups.Key()))
		if err != nil {
			return err
		}
		result, err := a.finish(partials)
		if err != nil {
			return err
		}
		emit(id, result)
	}
	return nil
}

// newFoldAggregator makes an aggregator whose result is also a value.
func newFoldAggregator(fold func(iter.Seq[string]) (string, error)) aggregator {
	return aggregator{func(values iter.Seq[string], emit func(string)) error {
		result, err := fold(values)
		emit(result)
		return err
	}, fold}
}

func parseLong(value string) (int64, error) {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number of 64 bits", stats.Clip(value))
	}
	return n, nil
}

func addLongs(a, b int64) (int64, error) {
	if sum := a + b; sum < a == (b < 0) {
		return sum, nil
	}
	return 0, errors.New("the sum does not fit in 64 bits")
}

func foldLongs(fold func(a, b int64) (int64, error)) aggregator {
	return newFoldAggregator(func(values iter.Seq[string]) (string, error) {
		result, first := int64(0), true
		for value := range values {
			n, err := parseLong(value)
			if err == nil && !first {
				n, err = fold(result, n)
			}
			if err != nil {
				return "", err
			}
			result, first = n, false
		}
		return strconv.FormatInt(result, 10), nil
	})
}

// newStringExtremum compares as Java's strings do, by UTF-16 units.
func newStringExtremum(sign int) aggregator {
	return newFoldAggregator(func(values iter.Seq[string]) (best string, _ error) {
		var bestUnits []uint16
		first := true
		for value := range values {
			if units := utf16.Encode([]rune(value)); first || slices.Compare(units, bestUnits) == sign {
				best, bestUnits, first = strings.Clone(value), units, false
			}
		}
		return best, nil
	})
}

func parseDouble(value string) (float64, error) {
	x, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%q is not a number", stats.Clip(value))
	}
	return x, nil
}

// checkDoubles adds nothing up, so that rounding cannot depend on the splits.
func checkDoubles(values iter.Seq[string], emit func(string)) error {
	for value := range values {
		if _, err := parseDouble(value); err != nil {
			return err
		}
		emit(value)
	}
	return nil
}

func sumDoubles(values iter.Seq[string]) (string, error) {
	sum := 0.0
	for value := range values {
		x, _ := parseDouble(value) // checkDoubles has seen it
		sum += x
	}
	return formatJavaDouble(sum), nil
}

func formatJavaDouble(x float64) string { return string(textconv.AppendJavaFloat(nil, x, 64)) }

func emitDistinct(values iter.Seq[string], emit func(string)) error {
	for _, value := range slices.Compact(slices.Sorted(values)) {
		emit(value)
	}
	return nil
}

func countDistinct(sorted iter.Seq[string]) (string, error) {
	n, last := 0, []byte(nil)
	for value := range sorted {
		if n == 0 || value != string(last) {
			n, last = n+1, append(last[:0], value...)
		}
	}
	return strconv.Itoa(n), nil
}

// countItems turns values "item" or "item⇥count" into partials that sort by item.
func countItems(values iter.Seq[string], emit func(string)) (err error) {
	counts := map[string]int64{}
	for item := range values {
		n := int64(1)
		if tab := strings.LastIndexByte(item, '\t'); tab >= 0 {
			if n, err = parseLong(item[tab+1:]); err != nil {
				return err
			}
			item = item[:tab]
		}
		if counts[item], err = addLongs(counts[item], n); err != nil {
			return err
		}
	}
	for item, n := range counts {
		emit(string(codec.AppendInt64(codec.AppendString(nil, item), n)))
	}
	return nil
}

// describeCounts gives the number of items, and the least, median, greatest and
// mean of their counts, and the standard deviation.
func describeCounts(partials iter.Seq[string]) (_ string, err error) {
	itemsByCount := map[int64]int64{}
	var items, count, total int64
	var last []byte
	for partial := range partials {
		item, rest, _ := codec.ReadString(partial) // countItems wrote it
		n, _, _ := codec.ReadInt64(rest)
		if items == 0 || item != string(last) {
			if items > 0 {
				itemsByCount[count]++
			}
			items, count, last = items+1, 0, append(last[:0], item...)
		}
		if total, err = addLongs(total, n); err != nil {
			return "", err
		}
		count += n
	}
	itemsByCount[count]++

	counts := slices.Sorted(maps.Keys(itemsByCount))
	mean, squares := float64(total)/float64(items), 0.0
	var median, seen int64
	for _, n := range counts {
		if seen <= items/2 {
			median = n
		}
		seen += itemsByCount[n]
		for range itemsByCount[n] { // one by one, to round as Hadoop does
			squares += float64((float64(n) - mean) * (float64(n) - mean))
		}
	}
	deviation := math.Sqrt(squares / float64(items))
	return fmt.Sprintf("%d\t%d\t%d\t%d\t%s\t%s", items, counts[0], median, counts[len(counts)-1], formatJavaDouble(mean), formatJavaDouble(deviation)), nil
}
