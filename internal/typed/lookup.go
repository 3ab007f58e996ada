package typed

import (
	"iter"
	"reflect"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/shuffle"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/view"
)

// A Lookup finds, for one worker, the values of a key among the pairs that a broadcast stage
// wrote. Keys are equal if they would be one key in a shuffle.
type Lookup[K, V any] struct {
	keyCoder
	rows  rowFinder
	key   K
	value V
}

// A rowFinder yields the payloads of one key, in their stored order.
type rowFinder interface {
	// find starts on the key in a variable, and returns false if it is known to have no rows.
	find(key unsafe.Pointer) bool
	next() (payload string, ok bool)
}

// A keyCoder turns keys, and the payloads of Pairs, into sort keys.
type keyCoder struct {
	stored                codecs
	sortable              *codec.Codec
	worker                *Worker
	storedKey             unsafe.Pointer
	keyBytes, storedBytes []byte
	// integerSize is the size of the key if it is a plain integer, and otherwise 0.
	integerSize uintptr
}

// CheckKey says why K cannot be the key of a Lookup.
func CheckKey[K any]() error {
	_, err := codec.ForKey(reflect.TypeFor[K](), false)
	return err
}

func newLookup[K, V any](w *Worker) *Lookup[K, V] {
	l := &Lookup[K, V]{keyCoder: keyCoder{worker: w, storedKey: unsafe.Pointer(new(K))}}
	var err error
	if l.stored, err = newPairCodecs(reflect.TypeFor[K](), reflect.TypeFor[V]()); err == nil {
		l.sortable, err = codec.ForKey(reflect.TypeFor[K](), false)
	}
	l.failOn(err)
	if zero := reflect.ValueOf(l.key); (zero.CanInt() || zero.CanUint()) && l.sortable.Flat {
		l.integerSize = unsafe.Sizeof(l.key)
	}
	return l
}

// NewHashLookup returns a lookup in a table that the workers of a process share.
func NewHashLookup[K, V any](w *Worker, stage *task.Stage) *Lookup[K, V] {
	l := newLookup[K, V](w)
	l.rows = &hashFinder{coder: &l.keyCoder, hashTable: w.Share([2]any{"hash table", stage}, func() (any, error) { return l.buildHashTable(stage) }).(*hashTable)}
	return l
}

// NewMergeLookup returns a lookup in the files of a stage that sorts by key with the default
// partitioner. It holds little memory, and is fast if keys are looked up in that order.
func NewMergeLookup[K, V any](w *Worker, stage *task.Stage) *Lookup[K, V] {
	l := newLookup[K, V](w)
	finder := &mergeFinder{keyCoder: &l.keyCoder, stage: stage, partition: -1, assign: func() int { return 0 }}
	if stage.Partitions > 1 {
		finder.assign = newDefaultSpec[K]().NewAssigner(&l.key, stage.Partitions)
	}
	w.OnClose(finder.close)
	l.rows = finder
	return l
}

// NewValuesFinder returns a function that yields the values of a key, as NewMergeLookup finds
// them. Loops over its results may be nested.
func NewValuesFinder[K, V any](w *Worker, stage *task.Stage) func(K) iter.Seq[V] {
	var idle []*Lookup[K, V]
	return func(key K) iter.Seq[V] {
		return func(yield func(V) bool) {
			if len(idle) == 0 {
				idle = append(idle, NewMergeLookup[K, V](w, stage))
			}
			l := idle[len(idle)-1]
			idle = idle[:len(idle)-1]
			l.Find(key)
			for value, ok := l.Next(); ok && yield(value); value, ok = l.Next() {
				if w.Ended() {
					w.ExitIfStopped()
				}
			}
			idle = append(idle, l)
		}
	}
}

// NormalizeKeys returns emit for pairs as they would leave a shuffle, where a time is in UTC and
// -0 is 0. A join then gives the same keys whether or not it shuffles.
func NormalizeKeys[K, V any](w *Worker, emit func(K, V)) func(K, V) {
	c, err := codec.ForKey(reflect.TypeFor[K](), false)
	if err != nil || c.Lossless {
		return emit
	}
	variable := new(K)
	var encoded []byte
	return func(key K, value V) {
		*variable = key
		encoded = c.Append(encoded[:0], unsafe.Pointer(variable))
		if err := w.decode(c, encoded, unsafe.Pointer(variable)); err != nil {
			w.Fail(err)
		}
		emit(*variable, value)
	}
}

// Find starts on the values of key. If it returns false, there are none.
func (l *Lookup[K, V]) Find(key K) (mayMatch bool) {
	l.key = key
	return l.rows.find(unsafe.Pointer(&l.key))
}

// Skip reports whether there is another value, and passes over it.
func (l *Lookup[K, V]) Skip() bool {
	_, ok := l.rows.next()
	return ok
}

// Next returns the next value, which the caller may keep.
func (l *Lookup[K, V]) Next() (value V, ok bool) {
	payload, ok := l.rows.next()
	if !ok {
		return value, false
	}
	l.decodeValue(payload, unsafe.Pointer(&l.value))
	return l.value, true
}

func (c *keyCoder) failOn(err error) {
	if err != nil {
		c.worker.FailWithoutRecord(err)
	}
}

func (c *keyCoder) encodeKey(key unsafe.Pointer) string {
	if c.sortable.Raw {
		return *(*string)(key)
	}
	b := c.sortable.Append(c.keyBytes[:0], key)
	keepGrown(&c.keyBytes, b)
	return view.String(b)
}

// getStoredKey returns the sort key of a payload, which is valid until the next call.
func (c *keyCoder) getStoredKey(payload string) string {
	key, _ := shuffle.NextValue(view.Bytes(payload))
	if c.sortable.Raw {
		return view.String(key)
	}
	c.failOn(c.stored.key.Decode(view.String(key), c.storedKey))
	b := c.sortable.Append(c.storedBytes[:0], c.storedKey)
	keepGrown(&c.storedBytes, b)
	return view.String(b)
}

// loadInteger returns a different result for each integer key.
func (c *keyCoder) loadInteger(key unsafe.Pointer) int64 {
	switch c.integerSize {
	case 8:
		return *(*int64)(key)
	case 4:
		return int64(*(*int32)(key))
	case 2:
		return int64(*(*int16)(key))
	}
	return int64(*(*int8)(key))
}

func (c *keyCoder) getStoredInteger(payload string) int64 {
	key, _ := shuffle.NextValue(view.Bytes(payload))
	c.failOn(c.stored.key.Decode(view.String(key), c.storedKey))
	return c.loadInteger(c.storedKey)
}

func (c *keyCoder) decodeValue(payload string, value unsafe.Pointer) {
	_, encoded := shuffle.NextValue(view.Bytes(payload))
	c.failOn(c.stored.value.Decode(view.String(encoded), value))
}
