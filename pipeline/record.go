package pipeline

import (
	"context"
	"fmt"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/typed"
	"github.com/riffle-mr/riffle/internal/view"
)

// A recordKind maps records of type T to the keys and values that formats write. A Pair has
// both, and any other record is a value with the key struct{}.
type recordKind[T any] interface {
	Split(record *T) (key, value any)
	// NewInput reads what typed.PairsOutput wrote of those keys and values.
	NewInput() format.Input[T]
}

func getRecordKind[T any]() recordKind[T] {
	if pair, ok := any(new(T)).(interface{ getKind() any }); ok {
		if kind, ok := pair.getKind().(recordKind[T]); ok { // not if T only embeds a Pair
			return kind
		}
	}
	return plainKind[T]{}
}

type plainKind[T any] struct{}

func (plainKind[T]) Split(record *T) (key, value any) { return &struct{}{}, record }
func (plainKind[T]) NewInput() format.Input[T]        { return storedInput[struct{}, T, T]{} }

type pairKind[K, V any] struct{}

func (*Pair[K, V]) getKind() any { return pairKind[K, V]{} }

func (pairKind[K, V]) Split(p *Pair[K, V]) (key, value any) { return &p.Key, &p.Value }
func (pairKind[K, V]) NewInput() format.Input[Pair[K, V]]   { return storedInput[K, V, Pair[K, V]]{} }

// A recordFormat writes values of type T as records, whatever their keys.
type recordFormat[T any] struct {
	format.Output
	kind recordKind[T]
}

func (f recordFormat[T]) NewEncoder(_, record any) (format.Encoder, error) {
	return f.Output.NewEncoder(f.kind.Split(record.(*T)))
}

// A storedInput reads pairs as records of type T, which has the memory layout of typed.Pair[K, V].
type storedInput[K, V, T any] struct{ typed.Pairs[K, V] }

func (in storedInput[K, V, T]) NewReader(ctx context.Context, s *format.Section) (format.Reader[T], error) {
	pairs, err := in.Pairs.NewReader(ctx, s)
	return &storedReader[K, V, T]{Reader: pairs}, err
}

type storedReader[K, V, T any] struct {
	format.Reader[typed.Pair[K, V]]
	batch []T
}

func (r *storedReader[K, V, T]) Read() ([]T, error) {
	pairs, err := r.Reader.Read()
	r.batch = view.Slice[T](view.SliceData(pairs), len(pairs))
	return r.batch, err
}

// Locate gives the text of a record's key or, if it has none, of the record.
func (r *storedReader[K, V, T]) Locate(i int) (format.Position, string) {
	at, text := r.Reader.Locate(i)
	if view.SizeOf[K]() == 0 {
		text = fmt.Sprintf("%+v", r.batch[i])
	}
	return at, text
}
