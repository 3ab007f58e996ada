// Package typed is the task.Program of Go functions over keys and values. It encodes
// what they emit, and decodes what they receive into values that they may keep.
//
// Generic code is compiled in the user's package, where nothing of Riffle's is
// inlined, so the work for each record is done by untyped code through pointers.
package typed

import (
	"cmp"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// Program is the user's logic for a stage.
type Program[K, V any] struct {
	// Maps holds a function for each source, which maps the task's Work.
	Maps    []func(w *Worker, emit func(K, V)) error
	MapOnly bool
	Combine func(a, b V) V
	// PartitionCount is that of the configuration, or 0.
	Partitioner    Partitioner[K]
	PartitionCount int
	Directories    []DirectoryLevel[K, V]
	SortKeys       Order[K]
	SortValues     Order[V]
	// PrefersReducerSort lets Groups.Next apply SortValues, which is faster if equal keys are close in the input.
	PrefersReducerSort bool
	// Reduce reduces the groups of one segment of a part. Nil writes them as they are.
	Reduce  func(w *Worker, groups *Groups[K, V]) error
	Output  *Output
	KeyText func(K) string

	codecs
	newAssigner func(key *K) func() int
	// reducerOrder takes over from SortValues if the reducer sorts the values.
	reducerOrder Order[V]
}

// codecs says how a stage's pairs become bytes.
type codecs struct {
	key, value *codec.Codec
	// rendered says that a value crosses the shuffle as the pair's output record.
	rendered bool
	// isWord says that a value crosses the shuffle as a little-endian word, which the reducer's
	// sort loads without decoding.
	isWord bool
}

// DirectoryLevel is one level of Hive directories.
type DirectoryLevel[K, V any] struct {
	Column string
	Value  func(key *K, value *V) string
}

// Bind makes p the program of a stage, or says what in its types cannot be used.
func (p *Program[K, V]) Bind(stage *task.Stage) (err error) {
	if !p.MapOnly {
		p.newAssigner, err = p.Partitioner.bind(stage, p.PartitionCount)
	}
	if err = cmp.Or(err, p.SortKeys.err, p.SortValues.err); err != nil {
		return err
	}
	stage.Program, stage.Combines = p, p.Combine != nil
	if p.SortValues.IsSet() && p.PrefersReducerSort {
		// The order must see in a decoded value all that it would in the emitted one.
		if c, err := codec.ForValue(reflect.TypeFor[V]()); err == nil && (c.Flat || c.Lossless) {
			p.reducerOrder, p.SortValues = p.SortValues, Order[V]{}
		}
	}
	sortsValues := p.SortValues.IsSet() || stage.DividesGroups
	stage.Keys = task.KeyLayout{Layered: len(p.Directories) > 0 || p.SortKeys.IsSet() || sortsValues, SortsValues: sortsValues}
	for _, level := range p.Directories {
		stage.Keys.DirectoryColumns = append(stage.Keys.DirectoryColumns, level.Column)
	}
	if stage.Partitions > 0 {
		if p.key, err = codec.ForKey(reflect.TypeFor[K](), stage.Keys.Layered); err != nil {
			return fmt.Errorf("the job's key: %w", err)
		}
		if p.value, err = codec.ForValue(reflect.TypeFor[V]()); err != nil {
			return fmt.Errorf("the job's value: %w", err)
		}
		if p.isWord = p.reducerOrder.IsSet() && p.value.Flat && reflect.TypeFor[V]().Size() == 8; p.isWord {
			p.value, _ = codec.ForValue(reflect.TypeFor[float64]()) // which copies the 8 bytes
		}
		// A record repeats its key, which would double a pair that is mostly key.
		p.rendered = p.Reduce == nil && p.Combine == nil && textconv.IsTextEncoder(p.Output.Series.Format) &&
			p.key.Lossless && p.value.Lossless && (p.key.Flat || !p.value.Flat)
	}
	if p.Output.Err != nil {
		return fmt.Errorf("the job's output: %w", p.Output.Err)
	}
	stage.Output = &p.Output.Series
	return nil
}

// FormatKey implements task.Program.
func (p *Program[K, V]) FormatKey(encoded []byte) string {
	var key K
	if p.key.Decode(string(encoded), unsafe.Pointer(&key)) != nil {
		return string(encoded)
	}
	return p.describe(key)
}

func (p *Program[K, V]) describe(key K) string {
	if p.KeyText != nil {
		return p.KeyText(key)
	}
	return formatKey(key)
}

func formatKey(key any) string {
	switch key := key.(type) {
	case string: // fmt would copy a long key twice
		return key
	case []byte:
		return string(key)
	}
	return fmt.Sprintf("%+v", key)
}

// A Worker is a task with the state that typed functions need.
type Worker struct {
	*task.Task
	// Output is the stage's main one.
	Output *Output

	writers []*encodingWriter
	slab    []byte // the free end of an allocation that many strings share
	locals  map[*byte]any
}

// MemoizeByWorker returns a function that calls create once for each worker.
func MemoizeByWorker[T any]() func(w *Worker, create func() T) T {
	key := new(byte)
	return func(w *Worker, create func() T) T {
		if w.locals == nil {
			w.locals = map[*byte]any{}
		}
		if _, ok := w.locals[key]; !ok {
			w.locals[key] = create()
		}
		return w.locals[key].(T)
	}
}

const slabSize = 16 << 10

// copyString returns a string that user code may keep.
func (w *Worker) copyString(b []byte) string {
	if len(b) > len(w.slab) {
		if len(b) > slabSize/4 {
			return string(b)
		}
		w.slab = make([]byte, slabSize)
	}
	copied := w.slab[:copy(w.slab, b)]
	w.slab = w.slab[len(b):]
	return view.String(copied)
}

// decode fills *v from bytes that will be overwritten. It copies any strings,
// because user code may keep them: even an output format calls MarshalText.
func (w *Worker) decode(c *codec.Codec, src []byte, v unsafe.Pointer) error {
	s := view.String(src)
	if !c.Flat {
		s = w.copyString(src)
	}
	if c.Raw {
		*(*string)(v) = s
		return nil
	}
	return c.Decode(s, v)
}
