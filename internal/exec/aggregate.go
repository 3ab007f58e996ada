package exec

import (
	"fmt"
	"slices"

	"github.com/riffle-mr/riffle/internal/accumulator"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
)

// An aggregate is the exchange of a plan.Aggregate. Mappers shuffle partial states, and reducers
// merge and evaluate them.
type aggregate struct {
	routing
	node        *plan.Aggregate
	set         *accumulator.Set
	similarKeys similarKeyDetector
}

func newAggregate(node *plan.Aggregate, _ []*vector.Column) exchange {
	calls := make([]accumulator.Call, len(node.Calls))
	for i, call := range node.Calls {
		calls[i] = accumulator.Call(call)
	}
	return &aggregate{routing: routing{keys: node.Keys, partitioning: node.Partitioning}, node: node, set: accumulator.NewSet(calls)}
}

func (a *aggregate) configure(stage *task.Stage) {
	a.routing.configure(stage)
	// With no key, one call of the reducer must see all of partition 0 to know that it is empty.
	stage.Combines, stage.WholePartitions = true, len(a.keys) == 0
}

func (a *aggregate) String() string { return fmt.Sprintf("%v, from partial states", a.node) }

func (a *aggregate) newReader(w *worker, groups *task.Groups, next consumer) func() error {
	budget := w.Env.Budget
	final := a.set.NewFinal(accumulator.Resources{
		Context: w, Account: w.Account, CreateTemp: w.Env.CreateTemp,
		MaxBufferBytes: budget.WorkerShare() * 3 / 4, MaxResultBytes: budget.MaxRecord(),
	})
	w.OnClose(final.Close)
	var columns []*vector.Column
	for _, key := range a.keys {
		columns = append(columns, key.Column)
	}
	for _, call := range a.node.Calls {
		columns = append(columns, call.Result)
	}
	warns := a.node.WarnsOfSimilarKeys && w.program.Logger != nil &&
		slices.ContainsFunc(a.keys, func(key plan.SortKey) bool { return key.Column.Type.Kind.IsString() })
	var encodedKeys []string
	rows := w.newRowBuilder(columns, func(b *vector.Batch) {
		a.readKeyColumns(b, encodedKeys)
		encodedKeys = encodedKeys[:0]
		if warns {
			a.similarKeys.compareKeys(w, b, a.keys)
		}
		next(b)
	})
	return func() error {
		needsEmptyGroup := len(a.keys) == 0 && w.Partition == 0
		for groups.Next() {
			key := groups.Key()
			byteCount := len(key)
			encodedKeys = append(encodedKeys, rows.copies.Keep(key))
			for value, ok := groups.NextValue(); ok; value, ok = groups.NextValue() {
				groups.SetPairCount(final.Merge(value))
				byteCount += len(value)
			}
			if w.Stopped() {
				return nil
			}
			if err := final.Evaluate(rows.batch); err != nil {
				return err
			}
			rows.endRow(byteCount)
			needsEmptyGroup = false
		}
		if w.Stopped() {
			return nil
		}
		if needsEmptyGroup {
			if err := final.Evaluate(rows.batch); err != nil {
				return err
			}
			rows.endRow(0)
		}
		rows.flush()
		return nil
	}
}
