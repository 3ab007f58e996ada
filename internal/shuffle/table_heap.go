package shuffle

import (
	"reflect"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/heapsize"
	"github.com/riffle-mr/riffle/internal/memory"
)

// HeapValues lets one Table hold values with pointers. Its rows are then a typed array on the Go
// heap, which the garbage collector scans, and values are written only through their type.
//
// The values must own what they point to, since a substring would be counted by its length but
// would retain its whole block.
type HeapValues struct {
	rowSize    int
	newRows    func(rowCount int) []byte
	copyValue  func(dst, src unsafe.Pointer)
	clearValue func(value unsafe.Pointer)
	meter      *heapsize.Meter
	// sliceOffsets locate a value's slices whose elements have a size.
	sliceOffsets []uintptr
	// touchedBytes keeps the loads of touchSlices from being optimized away.
	touchedBytes byte
}

type heapRow[V any] struct {
	row
	value V
}

// NewHeapValues returns the HeapValues for a row value of type V.
func NewHeapValues[V any]() *HeapValues {
	rowSize := int(reflect.TypeFor[heapRow[V]]().Size())
	var sliceOffsets []uintptr
	for _, field := range heapsize.ListPointerFields(reflect.TypeFor[V]()) {
		if field.Type.Kind() == reflect.Slice && field.Type.Elem().Size() > 0 {
			sliceOffsets = append(sliceOffsets, field.Offset)
		}
	}
	return &HeapValues{
		sliceOffsets: sliceOffsets,
		rowSize:      rowSize, meter: heapsize.NewMeter(reflect.TypeFor[V]()),
		newRows: func(rowCount int) []byte {
			return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(make([]heapRow[V], rowCount)))), rowCount*rowSize)
		},
		copyValue:  func(dst, src unsafe.Pointer) { *(*V)(dst) = *(*V)(src) },
		clearValue: func(value unsafe.Pointer) { *(*V)(value) = *new(V) },
	}
}

// touchSlices loads the start of each slice of the batch's values, so that those cache misses overlap.
func (h *HeapValues) touchSlices(values unsafe.Pointer, offsets []uint32) {
	var touched byte
	for _, sliceOffset := range h.sliceOffsets {
		for _, offset := range offsets { // offset 0 is the unused first row
			if slice := *(*[]byte)(unsafe.Add(values, uintptr(offset)+sliceOffset)); len(slice) > 0 {
				touched += slice[0]
			}
		}
	}
	h.touchedBytes = touched
}

// heapUsage tracks the memory that a table's values point to. User code allocates it, so it is
// measured by walking the values: as seldom as its growth allows, to amortize the walk.
type heapUsage struct {
	heapReservation memory.Reservation
	// heapBytes is the last measurement, and maxValueBytes is the largest value's part of it.
	heapBytes, maxValueBytes int
	// The next is due after pairsPerMeasurement pairs, or after Drain has reported slackBytes.
	unmeasuredPairs, pairsPerMeasurement int
	unmeasuredBytes, slackBytes          int
}

func (u *heapUsage) resetHeapUsage() {
	u.heapReservation.Release()
	*u = heapUsage{}
}

// limitHeap flushes the table if its values have outgrown their share of memory. It follows each
// batch, of pairCount pairs.
func (t *Table) limitHeap(pairCount int) {
	if t.unmeasuredPairs += pairCount; t.unmeasuredPairs < t.pairsPerMeasurement && t.unmeasuredBytes <= t.slackBytes {
		return
	}
	meter, heapBytes, maxValueBytes := t.combiner.Heap.meter, 0, 0
	for i := 1; i <= t.rowSlots; i++ {
		if r := t.getRow(uint32(i * t.rowSize)); r.hi != 0 {
			size := meter.Measure(r.getValue())
			heapBytes, maxValueBytes = heapBytes+size, max(maxValueBytes, size)
		}
	}
	stepCount := meter.StepCount + t.rowSlots
	meter.Reset()

	// Half of the memory is for growth and garbage. A value becomes one shuffle record, of which
	// a merge holds several copies.
	heapLimit, valueLimit := max(t.maxBytes-len(t.rows)-cap(t.longKeys), t.maxBytes/4)/2, t.maxBytes/16
	if heapBytes > heapLimit*7/8 || maxValueBytes > valueLimit*7/8 || !t.buffer.account.TryResize(&t.heapReservation, int64(2*heapBytes)) {
		if t.rowCount > BatchSize && t.heldPairs <= 2*int64(t.rowCount) {
			t.startBypass()
		}
		t.flushRows()
		return
	}
	// At its recent rate, neither size may reach its limit before the next measurement.
	pairsToLimit := func(size, lastSize, limit int) float64 {
		return float64(limit-size) / float64(max(size-lastSize, 1)) * float64(t.unmeasuredPairs)
	}
	interval := min(float64(8*stepCount), float64(2*t.heldPairs), pairsToLimit(heapBytes, t.heapBytes, heapLimit), pairsToLimit(maxValueBytes, t.maxValueBytes, valueLimit))
	t.heapBytes, t.maxValueBytes = heapBytes, maxValueBytes
	t.unmeasuredPairs, t.pairsPerMeasurement = 0, int(interval)
	t.unmeasuredBytes, t.slackBytes = 0, min(heapLimit-heapBytes, valueLimit-maxValueBytes)
}
