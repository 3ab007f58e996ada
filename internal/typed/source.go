package typed

import (
	"context"
	"fmt"
	"io"
	"iter"
	"reflect"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/task"
)

// NewSeqSource returns a source that Pairs[struct{}, T] reads. It ranges over
// records once for each run.
func NewSeqSource[T any](records iter.Seq[T]) task.Source {
	return task.Source{Unnamed: true, Produce: func(ctx context.Context, w io.Writer) error {
		var record T
		encoder, err := PairsOutput{}.NewEncoder(&struct{}{}, &record)
		if err != nil {
			return err
		}
		file, err := encoder.NewFile(w, "")
		if err != nil {
			return err
		}
		var encoded []byte
		for record = range records {
			if encoded, err = encoder.Append(encoded[:0], false); err != nil {
				return err
			}
			if _, err = file.Write(encoded); err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		return file.Close()
	}}
}

// NewSliceInput returns a source and its format, which yield the items of slice as
// they are. Only indexes are encoded, divided and sampled, so T can be any type.
// A Stored may stand for the slice.
func NewSliceInput[T any](slice any) (task.Source, format.Input[T], error) {
	if stored, ok := slice.(Stored); ok {
		in, ok := stored.Input.(format.Input[T])
		if !ok {
			return task.Source{}, nil, fmt.Errorf("the mapper takes records of type %v, but its collection has %v", reflect.TypeFor[T](), stored.Type)
		}
		return stored.Source, in, nil
	}
	items, ok := slice.([]T)
	if !ok {
		return task.Source{}, nil, fmt.Errorf("the mapper takes %T, but its input is %T", items, slice)
	}
	return NewSeqSource(func(yield func(int) bool) {
		for i := 0; i < len(items) && yield(i); i++ {
		}
	}), sliceInput[T]{items: items}, nil
}

// Stored is the records of Type that an earlier stage wrote, with their format.Input.
type Stored struct {
	Source task.Source
	Input  any
	Type   reflect.Type
}

type sliceInput[T any] struct {
	Pairs[struct{}, int]
	items []T
}

func (in sliceInput[T]) NewReader(ctx context.Context, s *format.Section) (format.Reader[T], error) {
	indexes, err := in.Pairs.NewReader(ctx, s)
	return &sliceReader[T]{Reader: indexes, items: in.items}, err
}

type sliceReader[T any] struct {
	format.Reader[Pair[struct{}, int]]
	items, batch []T
}

func (r *sliceReader[T]) Read() ([]T, error) {
	indexes, err := r.Reader.Read()
	if len(indexes) == 0 {
		return nil, err
	}
	r.batch = r.items[indexes[0].Value:][:len(indexes)]
	return r.batch, err
}

func (r *sliceReader[T]) Locate(i int) (format.Position, string) {
	at, _ := r.Reader.Locate(i)
	return at, fmt.Sprintf("%+v", r.batch[i])
}
