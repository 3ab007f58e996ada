package aggregate

import (
	"reflect"
	"sync"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/distinct"
	"github.com/riffle-mr/riffle/internal/view"
)

// An itemEncoder encodes items without allocating. It is safe for concurrent use.
type itemEncoder[T any] struct {
	codec       *codec.Codec
	scratchPool sync.Pool
}

// An itemScratch keeps an item, to which a codec needs a pointer, from escaping on each call.
type itemScratch[T any] struct {
	item   T
	buffer []byte
}

func newKeyEncoder[T any]() (*itemEncoder[T], error) {
	c, err := codec.ForKey(reflect.TypeFor[T](), false)
	return &itemEncoder[T]{codec: c}, err
}

func newValueEncoder[T any]() (*itemEncoder[T], error) {
	c, err := codec.ForValue(reflect.TypeFor[T]())
	return &itemEncoder[T]{codec: c}, err
}

// getScratch returns scratch space, which the caller puts back in scratchPool.
func (e *itemEncoder[T]) getScratch() *itemScratch[T] {
	if scratch, ok := e.scratchPool.Get().(*itemScratch[T]); ok {
		return scratch
	}
	return new(itemScratch[T])
}

func (e *itemEncoder[T]) appendItem(dst []byte, scratch *itemScratch[T], item T) []byte {
	scratch.item = item
	return e.codec.Append(dst, view.PointerTo(&scratch.item).Raw())
}

func (e *itemEncoder[T]) addTo(set *distinct.Set, item T) {
	if e.codec.Raw {
		set.EndItem(append(set.BeginItem(), *view.At[string](view.PointerTo(&item))...))
		return
	}
	scratch := e.getScratch()
	set.EndItem(e.appendItem(set.BeginItem(), scratch, item))
	e.scratchPool.Put(scratch)
}

func (e *itemEncoder[T]) decode(encoded []byte) (item T) {
	if err := e.codec.Decode(string(encoded), view.PointerTo(&item).Raw()); err != nil {
		panic(codec.Error{Err: err})
	}
	return item
}
