package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/lazy"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/task"
)

const (
	// floatTolerance is the relative error that rounded partial results may cause.
	// awk prints six significant digits.
	floatTolerance = 2e-5
	// pairOverhead is the size of a pair in bytes, excluding its key and value.
	pairOverhead = 48
	// maxResultBatches bounds the size of one result, in multiples of the batch limit.
	maxResultBatches = 4
)

// errResultTooLarge reports command output that does not fit the memory for a check.
var errResultTooLarge = errors.New("the output for a sample exceeds the memory budget; raise --memory")

type resultPair struct{ key, value string }

// checkCombiner is the reduce task of --check. It receives uncombined map output,
// and verifies, one batch at a time, that the combiner does not change the result.
func (w *workspace) checkCombiner(groups *task.Groups, emit emitFunc) error {
	b := w.newBatch(func(groups []group) error {
		err := w.checkBatch(groups, emit)
		if errors.Is(err, errResultTooLarge) {
			return w.wrapError(fmt.Errorf("%v cannot be checked: %w", w.combiner, err))
		}
		return err
	})
	defer b.close()
	// The trials hold up to three results and one combined batch.
	if err := w.task.Account.Resize(&b.reservation, int64((3*maxResultBatches+batchGrowthFactor)*b.limit)); err != nil {
		return err
	}
	b.limit /= 16 // a result takes pairOverhead for a value that takes one byte in a batch
	for groups.Next() {
		key := w.decodeKey(groups.Key())
		for value := range iterateValues(groups) {
			if b.add(key, value); w.err != nil {
				return w.err
			}
		}
	}
	if err := w.task.Err(); err != nil {
		return err
	}
	b.flush()
	return w.err
}

// checkBatch compares the result for groups with the result after each way in which
// a job may apply the combiner. It emits the former.
func (w *workspace) checkBatch(groups []group, emit emitFunc) error {
	w.discardCounters = false
	expected, err := w.reduceToPairs(groups)
	if err != nil {
		return err
	}
	for _, p := range expected {
		emit(p.key, p.value)
	}
	w.discardCounters = true
	head, tail := splitValues(groups)
	var combined []group
	for _, trial := range []struct {
		description string
		getInputs   func() [][]group
	}{
		{"once", func() [][]group { return [][]group{groups} }},
		{"in two map tasks", func() [][]group { return [][]group{head, tail} }},
		{"on its own output", func() [][]group { return [][]group{combined} }},
	} {
		if combined, err = w.combineSeparately(trial.getInputs()); err != nil {
			return err
		}
		actual, err := w.reduceToPairs(combined)
		if err != nil {
			return fmt.Errorf("after %v ran %s: %w", w.combiner, trial.description, err)
		}
		i := findMismatch(expected, actual)
		if i < 0 {
			continue
		}
		repeated, err := w.reduceToPairs(groups)
		if err != nil {
			return err
		}
		if findMismatch(expected, repeated) >= 0 {
			return w.wrapError(fmt.Errorf("%v cannot be checked: %v printed different results for the same input", w.combiner, w.reducer))
		}
		return &task.Error{Phase: "check", Err: fmt.Errorf("%v changes the result: the output has %s without it, but %s when it runs %s; "+
			"remove -combiner, or make it print partial results that the reducer merges",
			w.combiner, w.formatPair(expected, i), w.formatPair(actual, i), trial.description)}
	}
	return nil
}

// splitValues divides each key's values, in order, into a third and the rest. With
// equal halves, a mean of means would be correct.
func splitValues(groups []group) (head, tail []group) {
	for _, g := range groups {
		first, rest := group{key: g.key}, group{key: g.key}
		for value := range g.values() {
			if first.count < max(g.count/3, 1) {
				first.appendValue(value)
			} else {
				rest.appendValue(value)
			}
		}
		if head = append(head, first); rest.count > 0 {
			tail = append(tail, rest)
		}
	}
	return head, tail
}

// combineSeparately runs the combiner on each of inputs, and groups all its output.
func (w *workspace) combineSeparately(inputs [][]group) ([]group, error) {
	output := w.newBatch(func([]group) error { return errResultTooLarge })
	defer output.close()
	for _, input := range inputs {
		if len(input) == 0 {
			continue
		}
		if err := w.combine(input, output.add); err != nil {
			return nil, err
		}
	}
	return output.groups, nil
}

// reduceToPairs returns the job's output for groups, sorted by key and value.
func (w *workspace) reduceToPairs(groups []group) (pairs []resultPair, err error) {
	availableBytes := maxResultBatches * w.computeBatchLimit()
	collect := func(key, value string) {
		if availableBytes -= len(key) + len(value) + pairOverhead; availableBytes < 0 && len(pairs) > 0 {
			w.err = errResultTooLarge
			return
		}
		pairs = append(pairs, resultPair{strings.Clone(key), strings.Clone(value)})
	}
	if w.reducer != nil {
		w.sortGroups(groups)
		err = w.call(w.reducer, func(c *call) error {
			w.sendGroups(c, groups)
			return nil
		}, collect)
	} else {
		for _, g := range groups {
			for value := range g.values() {
				collect(g.key, value)
			}
		}
	}
	slices.SortFunc(pairs, func(a, b resultPair) int {
		return cmp.Or(strings.Compare(a.key, b.key), strings.Compare(a.value, b.value))
	})
	return pairs, cmp.Or(err, w.err)
}

// findMismatch returns the first index at which two results differ, or -1.
func findMismatch(expected, actual []resultPair) int {
	commonLength := min(len(expected), len(actual))
	for i := range commonLength {
		if !equalWithinTolerance(expected[i].key, actual[i].key) || !equalWithinTolerance(expected[i].value, actual[i].value) {
			return i
		}
	}
	if len(expected) == len(actual) {
		return -1
	}
	return commonLength
}

var numberPattern = lazy.CompileRegexp(`-?\d+(\.\d+)?([eE][-+]?\d+)?`)

// equalWithinTolerance reports whether a and b differ only in the last digits of
// floating-point numbers. Integers must be identical.
func equalWithinTolerance(a, b string) bool {
	if a == b {
		return true
	}
	return slices.Equal(numberPattern().Split(a, -1), numberPattern().Split(b, -1)) &&
		slices.EqualFunc(numberPattern().FindAllString(a, -1), numberPattern().FindAllString(b, -1), func(a, b string) bool {
			x, errA := strconv.ParseFloat(a, 64)
			y, errB := strconv.ParseFloat(b, 64)
			return a == b || errA == nil && errB == nil && strings.ContainsAny(a+b, ".eE") && math.Abs(x-y) <= floatTolerance*max(math.Abs(x), math.Abs(y))
		})
}

func (w *workspace) formatPair(pairs []resultPair, index int) string {
	if index == len(pairs) {
		return "no further record"
	}
	key, value := datum{w.written.key, pairs[index].key}, datum{w.written.value, pairs[index].value}
	return fmt.Sprintf("key %q with value %q", stats.Clip(key.text()), stats.Clip(value.text()))
}
