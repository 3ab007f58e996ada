package exec

import (
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/stats"
	"github.com/riffle-mr/riffle/internal/vector"
)

// addToCounter adds to a reported counter, except in the passes whose rows are processed again.
func (w *worker) addToCounter(group, name string, n int64) {
	if !w.isDryRun && !w.IsSampling() {
		w.Count(group, name, n)
	}
}

func newCount(node *plan.Count) operator {
	return func(w *worker, next consumer) consumer {
		w.addToCounter(stats.JobGroup, node.Counter, 0)
		return func(b *vector.Batch) {
			var sum int64
			for _, amount := range b.Get(node.Amount).Ints[:b.Len] { // a null holds 0
				sum += amount
			}
			w.addToCounter(stats.JobGroup, node.Counter, sum)
			next(b)
		}
	}
}
