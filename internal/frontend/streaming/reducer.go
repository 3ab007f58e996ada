package streaming

import (
	"iter"

	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/view"
)

// NewReducer implements task.Program.
func (r *run) NewReducer(t *task.Task, groups *task.Groups) func() error {
	emit := r.newOutputWriter(t)
	return func() error {
		switch {
		case r.aggregate:
			return r.reduceAggregates(t, groups, emit)
		case r.checksCombiner:
			return r.runInWorkspace(t, func(w *workspace) error { return w.checkCombiner(groups, emit) })
		case r.reducer != nil:
			return r.runInWorkspace(t, func(w *workspace) error { return w.reducePartition(groups, emit) })
		}
		for groups.Next() {
			key := r.decodeKey(groups.Key())
			for value := range iterateValues(groups) {
				emit(key, value)
			}
		}
		return nil
	}
}

// iterateValues yields the current group's values. Each is valid until the next.
func iterateValues(groups *task.Groups) iter.Seq[string] {
	return func(yield func(string) bool) {
		for {
			if value, ok := groups.NextValue(); !ok || !yield(view.String(value)) {
				return
			}
		}
	}
}

// reducePartition runs the reducer command on all groups of a partition.
func (w *workspace) reducePartition(groups *task.Groups, emit emitFunc) error {
	return w.call(w.reducer, func(c *call) error {
		// As on Hadoop: many scripts print a last group even if there was no first.
		c.discard = true
		for groups.Next() {
			c.discard = false
			key := datum{w.shuffled.key, w.decodeKey(groups.Key())}
			for value := range iterateValues(groups) {
				if !c.send(key, datum{w.shuffled.value, value}) {
					return errCallFailed
				}
			}
		}
		return w.task.Err() // so that the command cannot take truncated input for complete
	}, emit)
}
