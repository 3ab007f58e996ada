package jobfile

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/frontend/jobfile/spec"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A pivotDiscovery collects the values of the first pivot that has none yet. The plan of the job
// ends at that pivot until they are in Job.PivotValues.
type pivotDiscovery struct {
	fieldName string
	mu        sync.Mutex
	// values has at most maxPivotValues+1 elements.
	values []string
}

// getDiscoveredValues returns the values of a pivot that lists none. If they are not known, it
// sets endsAtPivot and adds the operators that collect them.
func (r *relation) getDiscoveredValues(pivot *spec.Node, text *vector.Column) []string {
	if r.discoveredPivotCount < len(r.PivotValues) {
		r.discoveredPivotCount++
		return r.PivotValues[r.discoveredPivotCount-1]
	}
	if slices.ContainsFunc(r.sources, hasPipe) {
		pivot.Failf("pivot reads its input twice to find the values of %s, which a pipe does not allow; save the input to a file, or list them, as in pivot: {field: %[1]s, values: [a, b]}", text.Name)
	}
	d := &pivotDiscovery{fieldName: text.Name}
	r.pivotDiscovery, r.endsAtPivot = d, true
	r.addOperator(&plan.Aggregate{Keys: []plan.SortKey{{Column: text}}, Partitioning: plan.Partitioning{Name: "hash", Count: 1}})
	r.addOperator(&plan.Transform{Name: "collect", Reads: []*vector.Column{text}, NewFunc: func([]*vector.Column) func(*vector.Batch) {
		return func(b *vector.Batch) {
			d.mu.Lock()
			defer d.mu.Unlock()
			for _, value := range b.Get(text).Strings[:b.Len] {
				if len(d.values) <= maxPivotValues && !slices.Contains(d.values, value) { // null and "" are one value
					d.values = append(d.values, strings.Clone(value))
				}
			}
		}
	}})
	return nil
}

// discoverPivotValues runs the job, in this process, as far as its pivotDiscovery, and adds the
// result to PivotValues.
func (j *Job) discoverPivotValues(ctx context.Context, config riffle.Config) error {
	config.Output, config.Stdout, config.Compress, config.CheckpointDir, config.Engine = "-", io.Discard, "", "", nil
	config.Partitions, config.Check = 0, false
	if _, err := j.runWithRetries(ctx, config, nil, func() bool { return false }); err != nil {
		return err
	}
	d := j.pivotDiscovery
	if len(d.values) > maxPivotValues {
		return task.ConfigErrorf("a pivot is limited to %d values, and the field %s has more; filter them, or list values and name a column for the rest with other", maxPivotValues, d.fieldName)
	}
	j.PivotValues = append(j.PivotValues, sortPivotValues(d.values))
	return nil
}

// sortPivotValues puts the empty value first, then numbers by value, then other text.
func sortPivotValues(values []string) []string {
	classify := func(value string) (class int, number float64) {
		if number, err := strconv.ParseFloat(value, 64); err == nil && number-number == 0 {
			return 1, number
		}
		return min(len(value), 1) * 2, 0
	}
	slices.SortFunc(values, func(a, b string) int {
		aClass, aNumber := classify(a)
		bClass, bNumber := classify(b)
		return cmp.Or(cmp.Compare(aClass, bClass), cmp.Compare(aNumber, bNumber), cmp.Compare(a, b))
	})
	return values
}
