package riffle

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/suggest"
)

// Counter identifies a counter, so that its name is written once and a misspelling is a compile
// error. It holds no count, and any number of runs can share it.
type Counter struct{ group, name string }

// NewCounter returns the counter that reports list under group and name.
func NewCounter(group, name string) Counter { return Counter{group, name} }

// Add adds n to the counter. It is cheap enough to call for every record.
func (counter Counter) Add(c *Context, n int64) { c.Count(counter.group, counter.name, n) }

// Value returns the counter's sum over all stages of a run, which is 0 if nothing was added.
func (counter Counter) Value(r *Report) int64 {
	sum, _ := r.sumCounter(counter)
	return sum
}

// LookupCounter returns a counter's sum over all stages. If the run never added to it, the error
// names the most similar counter.
func (r *Report) LookupCounter(group, name string) (int64, error) {
	sum, exists := r.sumCounter(Counter{group, name})
	if exists {
		return sum, nil
	}
	if nearest, _ := r.findNearestCounter(Counter{group, name}); nearest != (Counter{}) {
		return 0, fmt.Errorf("the run has no counter %q in the group %q; the nearest is %q in %q", name, group, nearest.name, nearest.group)
	}
	return 0, fmt.Errorf("the run has no counter %q in the group %q", name, group)
}

// Counter returns a counter's sum over all stages, or 0 if the run never added to it. If the name
// then looks like a misspelling of another, it logs a warning with [slog.Warn]. Prefer [NewCounter].
func (r *Report) Counter(group, name string) int64 {
	sum, exists := r.sumCounter(Counter{group, name})
	if !exists {
		if nearest, isMisspelling := r.findNearestCounter(Counter{group, name}); isMisspelling {
			slog.Warn("riffle: Report.Counter returns 0 for a name that may be misspelt", "counter", group+"/"+name, "nearest", nearest.group+"/"+nearest.name)
		}
	}
	return sum
}

func (r *Report) sumCounter(counter Counter) (sum int64, exists bool) {
	for _, s := range r.Stages {
		n, ok := s.Counters[counter.group][counter.name]
		sum, exists = sum+n, exists || ok
	}
	return sum, exists
}

// findNearestCounter returns the counter of the run that is most like one that it lacks.
func (r *Report) findNearestCounter(missing Counter) (nearest Counter, isMisspelling bool) {
	var all stats.Counters
	for _, s := range r.Stages {
		all.AddAll(s.Counters)
	}
	group, isGroupClose := missing.group, true
	if all[group] == nil {
		group, isGroupClose = suggest.FindNearest(group, slices.Sorted(maps.Keys(all)))
	}
	name, isNameClose := suggest.FindNearest(missing.name, slices.Sorted(maps.Keys(all[group])))
	return Counter{group, name}, isGroupClose && isNameClose && !isVariant(group, missing.group) && !isVariant(name, missing.name)
}

// isVariant reports whether two names differ as those of related counters do: in their digits, as
// 4xx and 5xx, or by a negating prefix, as valid and invalid.
func isVariant(a, b string) bool {
	removeDigits := func(s string) string { return strings.Join(strings.FieldsFunc(s, unicode.IsDigit), "") }
	return a != b && removeDigits(a) == removeDigits(b) || slices.ContainsFunc([]string{"in", "un", "im"}, func(prefix string) bool {
		return strings.EqualFold(prefix+a, b) || strings.EqualFold(a, prefix+b)
	})
}
