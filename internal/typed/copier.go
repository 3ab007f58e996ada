package typed

import (
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/heapsize"
	"github.com/riffle-mr/riffle/internal/shuffle"
)

const (
	// maxCopiedValue is the encoded size of the largest value that is copied into a table.
	maxCopiedValue = 64 << 10
	// maxBatchBytes is the size of the copies at which a batch is combined although it is not full.
	maxBatchBytes = 128 << 10
)

// A pointerLayout locates the pointers of a type.
type pointerLayout struct {
	stringOffsets []uintptr
	// referenceOffsets locate the other fields whose first word is a pointer, except times.
	referenceOffsets []uintptr
	// referenceTypes has the types of those fields.
	referenceTypes []reflect.Type
}

func newPointerLayout(t reflect.Type) (l pointerLayout) {
	for _, field := range heapsize.ListPointerFields(t) {
		if field.Type.Kind() == reflect.String {
			l.stringOffsets = append(l.stringOffsets, field.Offset)
		} else if !codec.IsTime(field.Type) {
			l.referenceOffsets, l.referenceTypes = append(l.referenceOffsets, field.Offset), append(l.referenceTypes, field.Type)
		}
	}
	return l
}

// hasReferences reports whether *value points to memory that its emitter could change.
func (l *pointerLayout) hasReferences(value unsafe.Pointer) bool {
	for _, offset := range l.referenceOffsets {
		if *(*unsafe.Pointer)(unsafe.Add(value, offset)) != nil {
			return true
		}
	}
	return false
}

// A batchCopier makes the values in a table's batch own their memory, so that the emitter may
// reuse its buffers, and no input block is retained by a substring.
type batchCopier struct {
	pointerLayout
	table *shuffle.Table
	// copiedBytes is the size of the copies since the last Drain.
	copiedBytes int
}

func (c *batchCopier) cloneStrings(value unsafe.Pointer) {
	for _, offset := range c.stringOffsets {
		s := (*string)(unsafe.Add(value, offset))
		*s = strings.Clone(*s)
		c.copiedBytes += len(*s)
	}
}

func (c *batchCopier) drainIfLarge() {
	if c.copiedBytes > maxBatchBytes {
		c.table.Drain(c.copiedBytes)
		c.copiedBytes = 0
	}
}

// A valueCopier gives a table the values of a job as the shuffle would decode them.
type valueCopier struct {
	batchCopier
	encoder *pairEncoder
	// isNormalized says that decoding may differ from copying, even if a value has no references.
	isNormalized bool
	// retainsEncoding says that a decoded value may refer to the bytes that it was decoded from.
	retainsEncoding bool
	// elementSizes is set if every reference is a slice of elements without pointers.
	elementSizes []int
}

func newValueCopier(encoder *pairEncoder, table *shuffle.Table, t reflect.Type) *valueCopier {
	isNormalized := encoder.value.Custom || heapsize.ContainsType(t, func(t reflect.Type) bool {
		if t.Kind() == reflect.Struct {
			for field := range t.Fields() {
				if field.Tag.Get("riffle") == "-" {
					return true
				}
			}
		}
		return codec.IsTime(t)
	})
	c := &valueCopier{batchCopier{pointerLayout: newPointerLayout(t), table: table}, encoder, isNormalized, mayHoldStrings(t), nil}
	if !slices.ContainsFunc(c.referenceTypes, func(t reflect.Type) bool { return t.Kind() != reflect.Slice || heapsize.HasPointers(t.Elem()) }) {
		for _, sliceType := range c.referenceTypes {
			c.elementSizes = append(c.elementSizes, int(sliceType.Elem().Size()))
		}
	}
	return c
}

// cloneSlices copies the slices of *value as bytes, which is faster than decoding them.
func (c *valueCopier) cloneSlices(value unsafe.Pointer) {
	for i, elementSize := range c.elementSizes {
		// The header's length counts elements.
		if header := (*[]byte)(unsafe.Add(value, c.referenceOffsets[i])); *header != nil {
			size := len(*header) * elementSize
			words := unsafe.Pointer(unsafe.SliceData(make([]uint64, size/8+min(size%8, 1))))
			copy(unsafe.Slice((*byte)(words), size), unsafe.Slice(unsafe.SliceData(*header), size))
			*(*[]struct{})(unsafe.Pointer(header)) = unsafe.Slice((*struct{})(words), len(*header))
			c.copiedBytes += size
		}
	}
}

// addKey is Table.Add for a value with the given encoding.
func (c *valueCopier) addKey(sortKey, encoded string) int {
	if len(encoded) > maxCopiedValue {
		return -1
	}
	return c.table.Add(sortKey)
}

// detach replaces the batch's *value with a copy, and counts its bytes.
func (c *valueCopier) detach(value unsafe.Pointer, encoded string) {
	e := c.encoder
	e.collector.ByteCount += int64(len(encoded))
	if c.isNormalized || c.elementSizes == nil && c.hasReferences(value) {
		if c.copiedBytes += len(encoded); c.retainsEncoding {
			encoded = strings.Clone(encoded)
		}
		if err := e.value.Decode(encoded, value); err != nil {
			e.worker.Fail(err)
		}
	} else {
		c.cloneStrings(value)
		c.cloneSlices(value)
	}
	c.drainIfLarge()
}

// mayHoldStrings reports whether a t can refer to the bytes of a string.
func mayHoldStrings(t reflect.Type) bool {
	return heapsize.ContainsType(t, func(t reflect.Type) bool { return t.Kind() == reflect.String || t.Kind() == reflect.Interface })
}

// An inputCopier gives a table the inputs of an aggregator, which need not be encodable.
type inputCopier struct {
	batchCopier
	worker *Worker
	// retainsStrings and retainsReferences say what of an input a state could keep.
	retainsStrings, retainsReferences bool
	// lastRegion is that of the last string, and regionCount is the number of times
	// that it has changed in this batch.
	lastRegion  uintptr
	regionCount int
}

const (
	// An input block covers few regions of 1<<regionShift bytes.
	regionShift = 18
	// maxBatchRegions bounds the input blocks that a batch retains after a selective filter.
	maxBatchRegions = 4
)

func newInputCopier(w *Worker, table *shuffle.Table, inputType, stateType reflect.Type) *inputCopier {
	c := &inputCopier{batchCopier: batchCopier{pointerLayout: newPointerLayout(inputType), table: table}, worker: w, retainsStrings: mayHoldStrings(stateType)}
	c.retainsReferences = slices.ContainsFunc(c.referenceTypes, func(reference reflect.Type) bool {
		return heapsize.ContainsType(reference, func(source reflect.Type) bool {
			return heapsize.ContainsType(stateType, func(target reflect.Type) bool { return canAlias(source, target) })
		})
	})
	return c
}

// canAlias reports whether a value of type target could share memory with one of type source.
func canAlias(source, target reflect.Type) bool {
	switch target.Kind() {
	case reflect.Interface:
		return true
	case reflect.String:
		return source.Kind() == reflect.String || source.Kind() == reflect.Interface
	case reflect.Slice, reflect.Pointer, reflect.Map:
		return source.Kind() == reflect.Interface || source.Kind() == target.Kind() && source.Elem() == target.Elem()
	}
	return false
}

// addKey is Table.Add for *input. It declines an input whose references a state could keep.
func (c *inputCopier) addKey(sortKey string, input unsafe.Pointer) int {
	if c.retainsReferences && c.hasReferences(input) {
		return -1
	}
	index := c.table.Add(sortKey)
	if index == 0 {
		c.regionCount = 0
	}
	return index
}

// detach makes the batch's *input safe to keep, or else combines it at once.
func (c *inputCopier) detach(input unsafe.Pointer) {
	if c.retainsStrings {
		c.cloneStrings(input)
	} else {
		c.limitRetainedBlocks(input)
	}
	if c.hasReferences(input) {
		c.table.Drain(0)
	}
	c.drainIfLarge()
}

// limitRetainedBlocks copies the strings of *input if the batch's come from many input blocks.
func (c *inputCopier) limitRetainedBlocks(input unsafe.Pointer) {
	for _, offset := range c.stringOffsets {
		s := (*string)(unsafe.Add(input, offset))
		if len(*s) == 0 {
			continue
		}
		if c.regionCount > maxBatchRegions {
			*s = c.worker.copyString(unsafe.Slice(unsafe.StringData(*s), len(*s)))
			c.copiedBytes += len(*s)
			continue
		}
		if region := uintptr(unsafe.Pointer(unsafe.StringData(*s))) >> regionShift; region != c.lastRegion {
			c.lastRegion, c.regionCount = region, c.regionCount+1
		}
	}
}
