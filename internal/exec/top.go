package exec

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/riffle-mr/riffle/internal/grouptable"
	"github.com/riffle-mr/riffle/internal/memory"
	"github.com/riffle-mr/riffle/internal/plan"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A topFilter keeps from the shuffle the rows that cannot be among the first Limit of their
// key, because the worker has already passed that many better ones. It holds only the ranks
// of those, so it may forget them at any time, and the shuffle still settles the exact order.
type topFilter struct {
	worker *worker
	node   *plan.Sort
	// maxKeyCount is 0 if the filter passes every row.
	maxKeyCount int
	keys        *grouptable.Table // nil if the sort has no keys
	keyVectors  []*vector.Vector
	// heaps has Limit ranks for each key, of which heapSizes are in use, the worst first.
	heaps     []rank
	heapSizes []int32
	// thresholds holds the hi of each full heap's worst rank.
	thresholds  []uint64
	reservation memory.Reservation
	position    memory.Position

	ranks   []rank
	floats  []float64
	zeros   []uint32
	rows    []int32
	scratch []byte
}

// A rank approximates a row's order: a lower one comes first, and equal ones may not be tied.
type rank struct{ hi, lo uint64 }

func (r rank) isBefore(other rank) bool {
	return r.hi < other.hi || r.hi == other.hi && r.lo < other.lo
}

const (
	// inexactFlag, in rank.lo, says that rows with this rank may differ in order.
	inexactFlag = 1
	// topKeySize is about what a key takes besides its ranks, and maxTopBytes bounds all.
	topKeySize  = 96
	maxTopBytes = 256 << 20
)

func newTopFilter(w *worker, node *plan.Sort) *topFilter {
	f := &topFilter{worker: w, node: node, keyVectors: make([]*vector.Vector, len(node.Keys))}
	if maxBytes := min(w.Env.Budget.WorkerShare()/8, maxTopBytes); node.Limit > 0 && node.Limit < maxBytes && !w.IsSampling() {
		f.maxKeyCount = maxBytes / (16*node.Limit + topKeySize)
	}
	if len(node.Keys) > 0 && f.maxKeyCount > 0 {
		var types []vector.Type
		for _, key := range node.Keys {
			types = append(types, key.Column.Type)
		}
		f.keys = grouptable.New(types)
		w.OnClose(f.keys.Close)
	}
	w.OnClose(f.reservation.Release)
	return f
}

// selectCandidates returns the rows of b to shuffle. They are valid until the next call.
func (f *topFilter) selectCandidates(b *vector.Batch) []int32 {
	f.rows = f.rows[:0]
	keys := f.findKeys(b)
	if keys == nil {
		for row := range int32(b.Len) {
			f.rows = append(f.rows, row)
		}
		return f.rows
	}
	f.computeRanks(b)
	// Most rows lose to their key's threshold, which is more likely to be in cache than its heap.
	rows, count := slices.Grow(f.rows, b.Len)[:b.Len], uint64(0)
	for row, r := range f.ranks {
		_, isWorse := bits.Sub64(f.thresholds[keys[row]], r.hi, 0)
		rows[count] = int32(row)
		count += 1 - isWorse
	}
	limit := f.node.Limit
	for _, row := range rows[:count] {
		key, r := int(keys[row]), f.ranks[row]
		heap, size := f.heaps[key*limit:][:limit], int(f.heapSizes[key])
		switch {
		case size < limit:
			f.heapSizes[key]++
			pushRank(heap[:size+1], r)
		case r.isBefore(heap[0]):
			replaceWorstRank(heap, r)
		case r != heap[0] || r.lo&inexactFlag == 0: // an exact tie goes to the earlier row
			continue
		}
		if size+1 >= limit {
			f.thresholds[key] = heap[0].hi
		}
		f.rows = append(rows[:len(f.rows)], row)
	}
	// Later rows of the batch may have displaced earlier ones, as all do in sorted input.
	return slices.DeleteFunc(f.rows, func(row int32) bool { return f.heaps[int(keys[row])*limit].isBefore(f.ranks[row]) })
}

// findKeys returns the index of each row's key, with a heap for each, or nil to pass all rows.
func (f *topFilter) findKeys(b *vector.Batch) (keys []uint32) {
	if f.maxKeyCount == 0 {
		return nil
	}
	// Ties assume that rows come in input order, which a worker may leave between streams.
	position := f.worker.Work.Position()
	if position.Before(f.position) || len(f.heapSizes) >= f.maxKeyCount && f.keys != nil {
		f.forgetKeys()
	}
	keyCount, tableSize := 1, 0
	if f.position = position; f.keys == nil {
		f.zeros = append(f.zeros[:0], make([]uint32, b.Len)...)
		keys = f.zeros
	} else {
		for i, key := range f.node.Keys {
			f.keyVectors[i] = b.Get(key.Column)
		}
		keys = f.keys.Insert(f.keyVectors)
		keyCount, tableSize = f.keys.Len(), f.keys.Size()
	}
	if size := int64(keyCount*16*f.node.Limit + tableSize); size > f.reservation.Size() {
		if size > int64(f.worker.Env.Budget.WorkerShare()/4) || !f.worker.Account.TryResize(&f.reservation, 2*size) {
			f.forgetKeys()
			return nil
		}
	}
	f.heaps = append(f.heaps, make([]rank, keyCount*f.node.Limit-len(f.heaps))...)
	f.heapSizes = append(f.heapSizes, make([]int32, keyCount-len(f.heapSizes))...)
	for len(f.thresholds) < keyCount {
		f.thresholds = append(f.thresholds, math.MaxUint64)
	}
	return keys
}

func (f *topFilter) forgetKeys() {
	if f.heaps, f.heapSizes, f.thresholds = f.heaps[:0], f.heapSizes[:0], f.thresholds[:0]; f.keys != nil {
		f.keys.Reset()
	}
}

// computeRanks sets ranks from the first column of the order if that is a number, and otherwise
// from the first 15 bytes of the order's sort key.
func (f *topFilter) computeRanks(b *vector.Batch) {
	order := f.node.Order
	f.ranks = f.ranks[:0]
	if len(order) == 0 || !order[0].Column.Type.Kind.IsNumber() {
		for row := range b.Len {
			f.scratch = appendSortKeys(f.scratch[:0], b, order, nil, row)
			var prefix [16]byte
			if copy(prefix[:15], f.scratch); len(f.scratch) > 15 {
				prefix[15] = inexactFlag
			}
			f.ranks = append(f.ranks, rank{binary.BigEndian.Uint64(prefix[:]), binary.BigEndian.Uint64(prefix[8:])})
		}
		return
	}
	v, flip := b.Get(order[0].Column), uint64(0)
	if order[0].Descending {
		flip = math.MaxUint64
	}
	floats, isExact := v.Floats, len(order) == 1
	if v.Type.Kind != vector.Float {
		// Distinct decimals, or huge integers, can round to one float.
		f.floats = f.floats[:0]
		for row := range b.Len {
			f.floats = append(f.floats, v.GetNearestFloat(row))
		}
		floats, isExact = f.floats, isExact && v.Type.Kind == vector.Int
	}
	f.ranks = slices.Grow(f.ranks, b.Len)[:b.Len]
	for row, x := range floats[:b.Len] {
		key := math.Float64bits(x + 0) // adding 0 turns -0 into 0
		if key ^= uint64(int64(key)>>63) | 1<<63; math.IsNaN(x) {
			key = 1 // NaN sorts first, after null
		}
		if f.ranks[row] = (rank{key ^ flip, inexactFlag}); isExact && math.Abs(x) < 1<<53 {
			f.ranks[row].lo = 0
		}
	}
	for row, isNull := range v.Nulls {
		if isNull {
			f.ranks[row].hi = flip
		}
	}
}

// pushRank puts r in a heap whose last entry is free.
func pushRank(heap []rank, r rank) {
	i := len(heap) - 1
	for ; i > 0 && heap[(i-1)/2].isBefore(r); i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = r
}

func replaceWorstRank(heap []rank, r rank) {
	i := 0
	for child := 1; child < len(heap); child = 2*i + 1 {
		if child+1 < len(heap) && heap[child].isBefore(heap[child+1]) {
			child++
		}
		if !r.isBefore(heap[child]) {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i] = r
}
