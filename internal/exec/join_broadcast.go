package exec

import (
	"slices"
	"sync"

	"github.com/riffle-mr/riffle/internal/grouptable"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A broadcastJoin is the operator that matches the rows of its probe side against a hash table
// of its build side. The workers of a process share one table, which the last of them frees.
type broadcastJoin struct {
	node         *plan.Join
	probe, build joinSide
	// stage writes the Live columns of the build side.
	stage *task.Stage

	mu        sync.Mutex
	table     *joinTable
	buildErr  error
	userCount int
}

// acquireTable returns the table, which the first worker to ask builds.
func (j *broadcastJoin) acquireTable(w *worker) *joinTable {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.userCount++
	w.OnClose(func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		if j.userCount--; j.userCount == 0 {
			j.table.close()
			j.table, j.buildErr = nil, nil
			j.publishKeys(nil)
		}
	})
	if j.table == nil {
		j.table = &joinTable{rows: w.newBatch()}
		if j.buildErr = j.loadRows(w, j.table); j.buildErr == nil {
			j.buildErr = j.indexRows(w, j.table)
		}
		j.publishKeys(j.table.bitmap)
	}
	if j.buildErr != nil {
		w.FailWithoutRecord(j.buildErr)
	}
	return j.table
}

func (j *broadcastJoin) publishKeys(keys *grouptable.Bitmap) {
	if j.node.KeyFilter != nil {
		j.node.KeyFilter.Keys.Store(keys)
	}
}

// bind is the join's operator.
func (j *broadcastJoin) bind(w *worker, next consumer) consumer {
	t := j.acquireTable(w)
	findKeys, keyView, out := t.newFinder(), newKeyView(j.build.keys), w.newBatch()
	var probeRows, buildRows []int32
	// emit passes on the pairs so far. If they are exactly b's rows, b is extended in place.
	emit := func(b *vector.Batch, isEveryRowOnce bool) {
		target := b
		if !isEveryRowOnce {
			target = out
			out.Gather(b, j.probe.columns, probeRows)
		}
		for _, column := range j.build.columns {
			target.Reset(column).Gather(t.rows.Get(column), buildRows)
		}
		if j.node.Matched != nil {
			// It speaks of the left side, except in a lookup.
			isOfBuildSide := j.node.Type == plan.Lookup || j.node.Broadcast == plan.LeftSide
			truths := target.Reset(j.node.Matched).Resize(len(buildRows)).Ints
			for i, row := range buildRows {
				if truths[i] = 1; isOfBuildSide && row == noRow {
					truths[i] = 0
				}
			}
		}
		if j.node.LeftIndex != nil {
			indexes := target.Reset(j.node.LeftIndex).Resize(len(buildRows)).Ints
			for i, row := range buildRows {
				indexes[i] = int64(row)
			}
		}
		next(target)
		probeRows, buildRows = probeRows[:0], buildRows[:0]
	}
	return func(b *vector.Batch) {
		keys := findKeys(keyView.get(b, j.probe.keys))
		if t.nextRows == nil {
			probeRows, buildRows = matchUniqueKeys(probeRows, buildRows, keys, t.firstRows, j.probe.isOuter)
			if j.node.Type == plan.Anti {
				probeRows = selectUnmatchedRows(probeRows, buildRows)
			}
			if j.node.CountMode == plan.CountAlways {
				w.countUnmatched(j.node, j.node.LeftCounter, b.Len-countMatches(buildRows))
			}
			if len(probeRows) > 0 {
				emit(b, len(probeRows) == b.Len)
			}
			return
		}
		unmatchedCount := 0
		for row, key := range keys {
			match := int32(noRow)
			if key != grouptable.NotFound {
				match = t.firstRows[key]
			}
			unmatchedCount += int(uint32(match) >> 31)
			for isKept := match != noRow || j.probe.isOuter; isKept; isKept = match != noRow {
				if probeRows, buildRows = append(probeRows, int32(row)), append(buildRows, match); len(probeRows) == vector.BatchSize {
					emit(b, false)
				}
				if match != noRow {
					match = t.nextRows[match]
				}
			}
		}
		w.countUnmatched(j.node, j.node.LeftCounter, unmatchedCount)
		if len(probeRows) > 0 {
			emit(b, false)
		}
	}
}

// countMatches returns the number of buildRows that are not noRow.
func countMatches(buildRows []int32) int {
	count := len(buildRows)
	for _, row := range buildRows {
		count += int(row >> 31)
	}
	return count
}

// selectUnmatchedRows keeps, in place, the probeRows whose element of buildRows is noRow.
func selectUnmatchedRows(probeRows, buildRows []int32) []int32 {
	count := 0
	for i, row := range buildRows {
		probeRows[count] = probeRows[i]
		count -= int(row >> 31)
	}
	return probeRows[:count]
}

// matchUniqueKeys returns the pairs of rows for keys, of which the build side has at most one
// row each. Its branches compile to conditional moves, since matches cannot be predicted.
func matchUniqueKeys(probeRows, buildRows []int32, keys []uint32, firstRows []int32, isOuter bool) (_, _ []int32) {
	probeRows, buildRows = slices.Grow(probeRows, len(keys))[:len(keys)], slices.Grow(buildRows, len(keys))[:len(keys)]
	var minMatch int32
	if isOuter {
		minMatch = noRow
	}
	if len(firstRows) == 0 {
		firstRows = []int32{noRow}
	}
	count, lastKey := 0, uint32(len(firstRows)-1)
	for row, key := range keys {
		match := firstRows[min(key, lastKey)] | int32(key)>>31 // NotFound gives noRow
		probeRows[count], buildRows[count] = int32(row), match
		count += int(uint32(minMatch-1-match) >> 31)
	}
	return probeRows[:count], buildRows[:count]
}
