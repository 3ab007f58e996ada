package exec

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/vector"
)

// In each constructor, live lists the columns that later operators need.

func newCompute(node *plan.Compute, live []*vector.Column) operator {
	kept := slices.DeleteFunc(slices.Clone(live), func(column *vector.Column) bool { return column == node.Column })
	return func(w *worker, next consumer) consumer {
		return w.newEvaluation(node.Expr, kept, func(b *vector.Batch, values *vector.Vector) {
			b.Vectors[node.Column.ID] = values
			next(w.dropFailed(b, live))
		})
	}
}

func newFilter(node *plan.Filter, live []*vector.Column) operator {
	return func(w *worker, next consumer) consumer {
		kept := w.newBatch()
		var rows []int32
		return w.newEvaluation(node.Condition, live, func(b *vector.Batch, truths *vector.Vector) {
			// A null or failed row holds 0.
			rows = selectRows(rows, truths.Ints[:b.Len])
			if len(rows) == b.Len {
				next(w.dropFailed(b, live))
				return
			}
			for row, i := 0, 0; node.Reason != nil && row < b.Len; row++ {
				if i < len(rows) && int(rows[i]) == row {
					i++
				} else {
					b.Fail(row, node.Reason)
				}
			}
			if len(b.Failures) > 0 { // a row may fail in one operand and pass by another
				isFailed := make([]bool, b.Len)
				for _, failure := range b.Failures {
					isFailed[failure.Row] = true
				}
				rows = slices.DeleteFunc(rows, func(row int32) bool { return isFailed[row] })
				w.takeFailures(b)
			}
			if len(rows) > 0 {
				kept.Gather(b, live, rows)
				next(kept)
			}
		})
	}
}

// selectRows returns, in rows, the indexes at which truths holds 1. It has no branch on them.
func selectRows(rows []int32, truths []int64) []int32 {
	rows, count := slices.Grow(rows[:0], len(truths))[:len(truths)], 0
	for row, truth := range truths {
		rows[count] = int32(row)
		count += int(truth)
	}
	return rows[:count]
}

func newTransform(node *plan.Transform, live []*vector.Column) operator {
	needed := slices.DeleteFunc(slices.Clone(node.Writes), func(column *vector.Column) bool { return !slices.Contains(live, column) })
	return func(w *worker, next consumer) consumer {
		transform := node.NewFunc(needed)
		return func(b *vector.Batch) {
			if len(node.Writes) > 0 || !w.isDryRun {
				transform(b)
			}
			next(w.dropFailed(b, live))
		}
	}
}

func newExplode(node *plan.Explode, live []*vector.Column) operator {
	repeated := slices.DeleteFunc(slices.Clone(live), func(column *vector.Column) bool { return column == node.Item })
	return func(w *worker, next consumer) consumer {
		out := w.newBatch()
		var rows, items []int32
		explode := func(b *vector.Batch, isRejected map[int32]bool) {
			list := b.Get(node.List)
			flush := func() {
				out.Gather(b, repeated, rows)
				out.Reset(node.Item).Gather(list.Children[0], items)
				next(out)
				rows, items = rows[:0], items[:0]
			}
			for row := range int32(b.Len) {
				if isRejected != nil && isRejected[b.GetRecord(int(row))] {
					continue
				}
				for item := list.Offsets[row]; item < list.Offsets[row+1]; item++ {
					if rows, items = append(rows, row), append(items, item); len(rows) == vector.BatchSize {
						flush()
					}
				}
			}
			if len(rows) > 0 {
				flush()
			}
		}
		return func(b *vector.Batch) {
			var isRejected map[int32]bool
			if w.program.SkipBad && !w.isDryRun { // a rejected record must leave no rows in the output
				w.isDryRun = true
				explode(b, nil)
				w.isDryRun, isRejected = false, map[int32]bool{}
				for _, failure := range w.failures {
					isRejected[failure.record] = true
				}
			}
			explode(b, isRejected)
		}
	}
}
