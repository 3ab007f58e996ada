package table

import (
	"cmp"
	"fmt"

	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/internal/vector"
)

func newSequenceFileSink(options SinkOptions) (Sink, error) {
	if len(options.Fields) != 2 {
		return Sink{}, fmt.Errorf("a SequenceFile holds a key and a value, so select two fields, not %d", len(options.Fields))
	}
	key, _ := newWritable(options.Fields[0], options.Names[0])
	value, _ := newWritable(options.Fields[1], options.Names[1])
	files, err := seqfile.Output{}.NewEncoder(key, value)
	return Sink{files, func() Renderer {
		key, setKey := newWritable(options.Fields[0], options.Names[0])
		value, setValue := newWritable(options.Fields[1], options.Names[1])
		encoder, _ := seqfile.Output{}.NewEncoder(key, value) // it has succeeded for these types
		return func(dst []byte, ends []int, b *vector.Batch) ([]byte, []int) {
			for row := range b.Len {
				extended, err := dst, cmp.Or(checkNoOtherMembers(b, options.OtherMembers, row), setKey(b, row), setValue(b, row))
				if err == nil {
					extended, err = encoder.Append(dst, false)
				}
				if err == nil {
					dst = extended
				} else {
					b.Fail(row, err)
				}
				ends = append(ends, len(dst))
			}
			return dst, ends
		}
	}}, err
}

// newWritable returns a variable that is written as a LongWritable, DoubleWritable or
// Text, and the function that sets it to a row of column.
func newWritable(column *vector.Column, name string) (variable any, set func(b *vector.Batch, row int) error) {
	checkNotNull := func(b *vector.Batch, row int) error {
		if b.Get(column).IsNull(row) {
			return fmt.Errorf("field %s is empty, which a number in a SequenceFile cannot be", name)
		}
		return nil
	}
	switch column.Type.Kind {
	case vector.Int:
		n := new(int64)
		return n, func(b *vector.Batch, row int) error {
			*n = b.Get(column).Ints[row]
			return checkNotNull(b, row)
		}
	case vector.Float:
		f := new(float64)
		return f, func(b *vector.Batch, row int) error {
			*f = b.Get(column).Floats[row]
			return checkNotNull(b, row)
		}
	}
	s := new(string)
	return s, func(b *vector.Batch, row int) error {
		*s = b.Get(column).GetText(row)
		return nil
	}
}
