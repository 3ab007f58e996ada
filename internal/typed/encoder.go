package typed

import (
	"unsafe"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/view"
)

// A pairEncoder encodes one worker's pairs for its collector. It is the untyped half
// of a mapper.
type pairEncoder struct {
	*codecs
	worker    *Worker
	collector *task.Collector
	buffer    *shuffle.Buffer

	// keyPointer and valuePointer locate the current pair, on which the functions work.
	keyPointer, valuePointer unsafe.Pointer
	partition                func() int
	keyLayers, valueOrders   []func(dst []byte) []byte
	renderer                 format.Encoder

	layered, rawKey bool
	// keyAlias is the memory of the current key, if that is an integer. It finds the
	// key's open segment without encoding the key.
	keyAlias string

	keyBytes, valueBytes []byte
	// recordSize is that of the last rendered record.
	recordSize int
}

// getLookupKey returns the current key as shuffle.Buffer.Append wants it.
func (e *pairEncoder) getLookupKey() string {
	switch {
	case e.rawKey:
		return *(*string)(e.keyPointer)
	case e.keyAlias != "":
		return e.keyAlias
	}
	return e.encodeKey()
}

// add takes the current pair.
func (e *pairEncoder) add() {
	var value string
	if e.value.Raw {
		value = *(*string)(e.valuePointer)
	} else {
		value = e.encodeValue()
	}
	key := e.getLookupKey()
	keyLen, ok := e.buffer.Append(key, value)
	if !ok {
		keyLen = e.insert(key, value)
	}
	e.collector.PairCount++
	e.collector.ByteCount += int64(keyLen + len(value))
}

// addRendered takes the current pair as an output record. While its key's segment has
// space, the record is rendered straight into that.
func (e *pairEncoder) addRendered() {
	key := e.getLookupKey()
	space := e.buffer.FindSpace(key)
	dst := space
	if cap(space) <= e.recordSize+e.recordSize/2 { // outgrowing it would allocate
		dst = e.valueBytes[:0]
	}
	record, err := e.renderer.Append(dst, false)
	if err != nil {
		e.worker.Fail(err)
	}
	var keyLen int
	if e.recordSize = len(record); space != nil && unsafe.SliceData(record) == unsafe.SliceData(space) {
		keyLen = e.buffer.Extend(len(record))
	} else if keepGrown(&e.valueBytes, record); len(record) < cap(space) {
		keyLen = e.buffer.Extend(copy(space[:len(record)], record))
	} else {
		keyLen = e.insert(key, view.String(record))
	}
	e.collector.PairCount++
	e.collector.ByteCount += int64(keyLen + len(record))
}

// addUncombined takes a pair that a table declined, and counts its value as countedSize bytes.
func (e *pairEncoder) addUncombined(lookupKey, value string, countedSize int) {
	keyLen := e.insert(lookupKey, value)
	e.collector.PairCount++
	e.collector.ByteCount += int64(keyLen + countedSize)
}

func (e *pairEncoder) insert(lookupKey, value string) (keyLen int) {
	if e.keyAlias != "" {
		lookupKey = e.encodeKey()
	}
	e.collector.Insert(lookupKey, value)
	return len(lookupKey)
}

func (e *pairEncoder) encodeValue() string {
	b := e.value.Append(e.valueBytes[:0], e.valuePointer)
	keepGrown(&e.valueBytes, b)
	return view.String(b)
}

// maxScratchSize bounds the scratch space that outlasts a record, so that each worker
// does not keep a copy of the longest.
const maxScratchSize = 256 << 10

// keepGrown stores b as the scratch space if it has grown. Storing it each time
// would cost a write barrier.
func keepGrown(scratch *[]byte, b []byte) {
	if cap(b) > cap(*scratch) && cap(b) <= maxScratchSize {
		*scratch = b
	}
}

// encodeKey returns the sort key of the current pair; see task.KeyLayout.
func (e *pairEncoder) encodeKey() string {
	b := e.keyBytes[:0]
	for _, layer := range e.keyLayers {
		b = layer(b)
	}
	start := len(b)
	if b = e.key.Append(b, e.keyPointer); e.layered {
		end := len(b)
		for _, order := range e.valueOrders {
			b = order(b)
		}
		b = task.AppendKeyLengths(b, end-start, len(b)-end)
	}
	keepGrown(&e.keyBytes, b)
	return view.String(b)
}

// decodeAndPartition makes sortKey's key the current one, and returns its partition.
func (e *pairEncoder) decodeAndPartition(sortKey []byte) int {
	if err := e.worker.decode(e.key, e.worker.Stage.Keys.GetKey(sortKey), e.keyPointer); err != nil {
		e.worker.Fail(err)
	}
	return e.partition()
}
