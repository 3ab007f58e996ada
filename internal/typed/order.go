package typed

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/codec"
)

// Order converts to riffle.Order. Its zero value orders nothing.
type Order[T any] struct {
	// Each function of newAppenders is called once for each worker, with the variable that will
	// hold each T. Its result appends prefix-free bytes that sort as that T should.
	newAppenders []func(v *T) func(dst []byte) []byte
	// fillRanks, if set, gives each of values a number that sorts exactly as those bytes do.
	fillRanks func(values []T, ranks []uint64)
	err       error
}

// NewOrder returns the order of the results of by.
func NewOrder[T, S any](by func(T) S, isDescending bool) Order[T] {
	c, err := codec.ForKey(reflect.TypeFor[S](), true)
	if err != nil {
		err = fmt.Errorf("a sort order: %w", err)
	}
	return Order[T]{err: err, fillRanks: newRankFiller(by, c, isDescending), newAppenders: []func(*T) func([]byte) []byte{func(v *T) func([]byte) []byte {
		derived := new(S)
		return func(dst []byte) []byte {
			*derived = by(*v)
			start := len(dst)
			if dst = c.Append(dst, unsafe.Pointer(derived)); isDescending {
				codec.Invert(dst[start:])
			}
			return dst
		}
	}}}
}

// newRankFiller returns Order.fillRanks, or nil unless S, whose codec is c, is a plain 64-bit integer.
func newRankFiller[T, S any](by func(T) S, c *codec.Codec, isDescending bool) func([]T, []uint64) {
	zero := reflect.ValueOf(new(S)).Elem()
	if c == nil || !c.Flat || zero.Type().Size() != 8 || !zero.CanInt() && !zero.CanUint() {
		return nil
	}
	var flippedBits uint64
	if zero.CanInt() {
		flippedBits = 1 << 63
	}
	if isDescending {
		flippedBits = ^flippedBits
	}
	return func(values []T, ranks []uint64) {
		for i := range values {
			derived := by(values[i])
			ranks[i] = *(*uint64)(unsafe.Pointer(&derived)) ^ flippedBits
		}
	}
}

// Then breaks the ties of o with next.
func (o Order[T]) Then(next Order[T]) Order[T] {
	if !next.IsSet() {
		return o
	}
	return Order[T]{newAppenders: slices.Concat(o.newAppenders, next.newAppenders), err: cmp.Or(o.err, next.err)}
}

// IsSet reports whether o orders anything.
func (o Order[T]) IsSet() bool { return o.newAppenders != nil }
