package exec

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/accumulator"
	"github.com/riffle-mr/riffle/internal/grouptable"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

const (
	// trialGroupCount is the group count beyond which a table grows only if old keys recur.
	trialGroupCount = 1 << 17
	// smallTrialGroupCount replaces it for a worker that expects too few rows to repay such a table.
	smallTrialGroupCount = 1 << 13
	// defaultExpectedRowCount is the number of rows that a worker is assumed to get, unless the size
	// of its input implies fewer.
	defaultExpectedRowCount = 1 << 22
	// bypassFactor is the number of rows that bypass the table for each row that it failed to combine.
	bypassFactor = 32
	// maxSortedRunLength is the mean run length from which a table is faster even for sorted keys.
	maxSortedRunLength = 32
	// minTableBytes is the size of a table that needs no reservation.
	minTableBytes = 256 << 10
)

// An aggregateWriter aggregates one worker's rows in a table, and flushes its states to the shuffle.
type aggregateWriter struct {
	*aggregate
	worker *worker
	router *router

	// table is nil if there is no key.
	table       *grouptable.Table
	partial     *accumulator.Partial
	reservation memory.Reservation
	groupCount  int
	// growthCheckCount is the group count at which growing is next weighed against flushing.
	growthCheckCount int
	// heldRowCount counts the rows since the last flush, and seenRowCount all rows.
	heldRowCount, seenRowCount int
	// expectedRowCount extrapolates seenRowCount from seenBytes, the stored size of those rows.
	expectedRowCount int
	seenBytes        int64
	// bypassRowCount is the number of rows still to be combined only with adjacent rows. canBypass
	// says that equal keys are equal values, so that they get the same partition without the table.
	bypassRowCount int
	canBypass      bool
	runs           runFinder
	// mayBeSorted holds until the worker's keys decrease. Sorted keys never recur, so they bypass
	// the table without a trial. lastKey is the sort key of the last such row.
	mayBeSorted bool
	lastKey     []byte

	order      accumulator.RowOrder
	batch      *vector.Batch
	keyVectors []*vector.Vector
	keyBatch   *vector.Batch
	indexes    []uint32
	encoder    keyEncoder
	// emit adds a state to the shuffle under sortKey.
	emit    func(value []byte, rowCount int64)
	sortKey string
}

func (a *aggregate) newWriter(w *worker) exchangeWriter {
	aw := &aggregateWriter{
		aggregate: a, worker: w, router: a.newRouter(w, task.CollectorConfig{}), keyBatch: w.newBatch(),
		keyVectors: make([]*vector.Vector, len(a.keys)), canBypass: true, expectedRowCount: defaultExpectedRowCount,
	}
	for _, key := range a.keys {
		if kind := key.Column.Type.Kind; kind == vector.Float || kind == vector.Timestamp || kind >= vector.JSON {
			aw.canBypass = false
		}
	}
	// A partition number can fail, which must not preempt the errors of the first records.
	aw.mayBeSorted = aw.canBypass && len(a.keys) > 0 && a.partitioning.Number == nil
	if order := a.node.Order; len(order) > 0 {
		aw.order.FirstColumn, aw.order.IsDescending = order[0].Column, order[0].Descending
		aw.order.AppendColumns = func(dst []byte, row int) []byte { return appendSortKeys(dst, aw.batch, order, nil, row) }
	}
	aw.emit = func(value []byte, rowCount int64) {
		aw.router.collector.AddCombined(aw.sortKey, view.String(value), rowCount, aw.partial.RowSize())
	}
	aw.allocate()
	w.OnClose(aw.free)
	return aw
}

func (aw *aggregateWriter) allocate() {
	var types []vector.Type
	for _, key := range aw.keys {
		types = append(types, key.Column.Type)
	}
	if aw.partial, aw.growthCheckCount = aw.set.NewPartial(), trialGroupCount; len(types) > 0 {
		aw.table = grouptable.New(types)
	}
}

func (aw *aggregateWriter) free() {
	if aw.partial.Close(); aw.table != nil {
		aw.table.Close()
	}
	aw.reservation.Release()
}

func (aw *aggregateWriter) write(_ int, b *vector.Batch) {
	if b.Len == 0 {
		return
	}
	aw.batch, aw.order.Split, aw.order.Chunk = b, aw.worker.Work.Split, aw.worker.Work.Chunk
	switch {
	case aw.worker.IsSampling():
		aw.router.setBatch(b)
		for row := range b.Len {
			aw.router.add(row, nil)
		}
	case aw.mayBeSorted:
		aw.bypassTable(b)
		aw.mayBeSorted = aw.continuesSortedInput(b)
	case aw.bypassRowCount > 0:
		aw.bypassRowCount -= b.Len
		aw.bypassTable(b)
	default:
		aw.updateTable(b)
	}
	aw.order.FirstRow, aw.seenRowCount = aw.order.FirstRow+b.Len, aw.seenRowCount+b.Len
}

// bypassTable shuffles one state for each run of equal keys in b.
func (aw *aggregateWriter) bypassTable(b *vector.Batch) {
	aw.runs.findRuns(b, aw.keys)
	aw.partial.Update(b, aw.runs.groups, len(aw.runs.firstRows), &aw.order)
	aw.emitStates(b, aw.runs.firstRows, 0)
	aw.partial.Reset()
}

// continuesSortedInput reports whether b, which has just bypassed the table, has short runs, and
// its first and last keys follow aw.lastKey in order.
func (aw *aggregateWriter) continuesSortedInput(b *vector.Batch) bool {
	for _, row := range [...]int{0, b.Len - 1} {
		key := aw.router.getSortKey(row)
		if key < view.String(aw.lastKey) || len(key) > maxKeyStride {
			return false
		}
		aw.lastKey = append(aw.lastKey[:0], key...)
	}
	return maxSortedRunLength*len(aw.runs.firstRows) > b.Len
}

func (aw *aggregateWriter) updateTable(b *vector.Batch) {
	if aw.partial.NeedsFlush(b) {
		aw.flushGroups()
	}
	var groups []uint32
	size := 0
	if aw.groupCount = 1; aw.table != nil {
		for i, key := range aw.keys {
			aw.keyVectors[i] = b.Get(key.Column)
		}
		groups = aw.table.Insert(aw.keyVectors)
		aw.groupCount, size = aw.table.Len(), aw.table.Size()
	}
	aw.partial.Update(b, groups, aw.groupCount, &aw.order)
	aw.heldRowCount += b.Len
	hasMemory := aw.tryReserve(size + aw.partial.Size())
	if hasMemory && (aw.groupCount < aw.growthCheckCount || aw.shouldGrow(groups)) {
		return
	}
	if aw.canBypass && !aw.isTableReducing(b) {
		aw.bypassRowCount = bypassFactor * aw.heldRowCount
	}
	if aw.flushGroups(); !hasMemory || aw.bypassRowCount > 0 {
		aw.free()
		aw.allocate()
	}
}

// isTableReducing reports whether the table has clearly fewer groups than its rows had runs of
// equal keys, as estimated from b, the last batch.
func (aw *aggregateWriter) isTableReducing(b *vector.Batch) bool {
	aw.runs.findRuns(b, aw.keys)
	runCount := int64(aw.heldRowCount) * int64(len(aw.runs.firstRows)) / int64(b.Len)
	return 4*runCount > 5*int64(aw.groupCount)
}

// tryReserve reports whether a table of size bytes has the memory to grow.
func (aw *aggregateWriter) tryReserve(size int) bool {
	if size *= 2; size <= minTableBytes || int64(size) <= aw.reservation.Size() {
		return true
	}
	maxBytes := aw.worker.Env.Budget.WorkerShare() * 7 / 8 // the shuffle's buffer needs the rest
	return size <= maxBytes && aw.worker.Account.TryResize(&aw.reservation, int64(min(size+size/4, maxBytes)))
}

// shouldGrow estimates the number of distinct keys from the share of groups, the last batch's,
// that are in the older half of the table. Keys that repeat only in runs need no large table.
func (aw *aggregateWriter) shouldGrow(groups []uint32) bool {
	oldGroupCount, hitCount := aw.groupCount/2, 0
	for _, group := range groups {
		if int(group) < oldGroupCount {
			hitCount++
		}
	}
	hitRate := float64(hitCount) / float64(len(groups))
	aw.growthCheckCount = 2 * aw.groupCount
	return hitRate > 0.2 || float64(oldGroupCount) < hitRate*float64(max(aw.seenRowCount, aw.expectedRowCount))/2
}

// fillIndexes overwrites dst with count consecutive indexes from first on.
func fillIndexes(dst []uint32, first, count int) []uint32 {
	dst = slices.Grow(dst[:0], count)[:count]
	for i := range dst {
		dst[i] = uint32(first + i)
	}
	return dst
}

// emitStates shuffles the groups from firstGroup on, whose keys are the given rows of keys.
func (aw *aggregateWriter) emitStates(keys *vector.Batch, rows []uint32, firstGroup int) {
	// An error here belongs to a key, not to the reader's current record.
	aw.worker.Record = -1
	aw.router.setBatch(keys)
	isEncoded := aw.encoder.encodeKeys(aw.router, keys, rows)
	for i, row := range rows {
		if isEncoded {
			aw.sortKey, aw.router.row = aw.encoder.getKey(i), int(row)
		} else {
			aw.sortKey = aw.router.getSortKey(int(row))
		}
		aw.partial.Encode(uint32(firstGroup+i), aw.emit)
	}
}

func (aw *aggregateWriter) flushGroups() {
	for first := 0; first < aw.groupCount; first += vector.BatchSize {
		if aw.keyBatch.Len = min(vector.BatchSize, aw.groupCount-first); aw.table != nil {
			for i, key := range aw.keys {
				aw.keyVectors[i] = aw.keyBatch.Reset(key.Column)
			}
			aw.indexes = fillIndexes(aw.indexes, first, aw.keyBatch.Len)
			aw.table.AppendKeys(aw.keyVectors, aw.indexes)
		}
		aw.indexes = fillIndexes(aw.indexes, 0, aw.keyBatch.Len)
		aw.emitStates(aw.keyBatch, aw.indexes, first)
	}
	if aw.partial.Reset(); aw.table != nil {
		aw.table.Reset()
	}
	aw.groupCount, aw.heldRowCount, aw.growthCheckCount = 0, 0, trialGroupCount
}

func (aw *aggregateWriter) endWork() {
	aw.order.FirstRow, aw.seenBytes = 0, aw.seenBytes+aw.worker.Work.Bytes
	expectedBytes := aw.worker.GetExpectedBytes()
	if aw.seenBytes == 0 || aw.seenBytes > expectedBytes {
		return
	}
	// Only a small input changes the assumption, since a filter may pass rows unevenly.
	aw.expectedRowCount = defaultExpectedRowCount
	if rowCount := float64(aw.seenRowCount) * float64(expectedBytes) / float64(aw.seenBytes); rowCount < 4*trialGroupCount {
		aw.expectedRowCount, aw.growthCheckCount = int(rowCount), min(aw.growthCheckCount, smallTrialGroupCount)
	}
}

func (aw *aggregateWriter) flush() {
	aw.flushGroups()
	aw.free()
}
