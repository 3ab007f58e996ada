package aggregate

import (
	"iter"
	"reflect"
	"strconv"
	"sync"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/distinct"
	"github.com/riffle-mr/riffle/internal/heapsize"
)

// Set is the state of a distinct count. Emit [SetOf], and combine with Set.Union.
// It is written as its [Set.Len]. Its fields are exported only so that a job can encode it.
//
// One key's set must fit in memory. If it may not, sort the values with
// Job.SortValues, and count where they change.
type Set[T comparable] struct {
	// Encoded holds a set of two or more.
	Encoded distinct.Set
	// Single says that the set is just Item, which spares each record an allocation.
	Single bool
	Item   T
}

// setEncoders caches the itemEncoder[T] of each type T.
var setEncoders sync.Map

func getSetEncoder[T any]() *itemEncoder[T] {
	itemType := reflect.TypeFor[T]()
	if cached, ok := setEncoders.Load(itemType); ok {
		return cached.(*itemEncoder[T])
	}
	// A key's encoding equates -0 with 0, but refuses pointers and drops time zones.
	encoder, err := newKeyEncoder[T]()
	if err != nil || heapsize.ContainsType(itemType, codec.IsTime) {
		if encoder, err = newValueEncoder[T](); err != nil {
			panic(codec.Error{Err: err})
		}
	}
	setEncoders.Store(itemType, encoder)
	return encoder
}

// SetOf returns the set of one item.
func SetOf[T comparable](item T) Set[T] { return Set[T]{Single: true, Item: item} }

// Union returns the items of s and other, and may change either.
func (s Set[T]) Union(other Set[T]) Set[T] {
	if len(s.Encoded.Items) < len(other.Encoded.Items) || !s.Single && len(s.Encoded.Items) == 0 {
		s, other = other, s
	}
	switch {
	case !other.Single:
		s.Encoded.Merge(&other.Encoded)
	case !s.Single:
		getSetEncoder[T]().addTo(&s.Encoded, other.Item)
	case s.Item != other.Item:
		var union Set[T]
		encoder := getSetEncoder[T]()
		encoder.addTo(&union.Encoded, s.Item)
		encoder.addTo(&union.Encoded, other.Item)
		return union
	}
	return s
}

// Len returns the number of items, in time proportional to it.
func (s Set[T]) Len() int {
	if s.Single {
		return 1
	}
	return s.Encoded.Count()
}

// All returns the items, in no particular order.
func (s Set[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		if s.Single {
			yield(s.Item)
			return
		}
		encoder := getSetEncoder[T]()
		s.Encoded.Visit(func(encoded []byte) bool { return yield(encoder.decode(encoded)) })
	}
}

// MarshalText returns the number of items in decimal.
func (s Set[T]) MarshalText() ([]byte, error) {
	return strconv.AppendInt(nil, int64(s.Len()), 10), nil
}

// MarshalJSON returns the number of items.
func (s Set[T]) MarshalJSON() ([]byte, error) { return s.MarshalText() }

// ParquetValue returns the number of items as an int64.
func (s Set[T]) ParquetValue() any { return int64(s.Len()) }
