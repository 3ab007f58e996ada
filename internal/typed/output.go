package typed

import (
	"fmt"
	"reflect"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/output"
)

// Output is a series of files, with the format that encodes its pairs.
type Output struct {
	Series output.Series
	// IgnoresKey says that the format finds its own key within each value.
	IgnoresKey bool
	// Err says why the format cannot hold the types.
	Err error

	format format.Output
}

// NewOutput returns an output of pairs of the given types. The name is empty for a
// stage's main output. If the format cannot hold the types, its first use fails.
func NewOutput(name string, f format.Output, key, value reflect.Type) *Output {
	encoder, err := f.NewEncoder(reflect.New(key).Interface(), reflect.New(value).Interface())
	return &Output{Series: output.Series{Name: name, Format: encoder}, format: f, Err: err}
}

// An encodingWriter encodes one worker's records for one output.
type encodingWriter struct {
	worker  *Worker
	output  *Output
	encoder format.Encoder
	buffer  *output.Buffer
	typed   any // the Writer that embeds this one
}

// Writer writes typed pairs to an output.
type Writer[K, V any] struct {
	encodingWriter
	key   K
	value V
}

// GetWriter returns the worker's writer for an output, whose types K and V must be.
func GetWriter[K, V any](worker *Worker, o *Output) *Writer[K, V] {
	for _, w := range worker.writers {
		if w.output == o {
			return w.typed.(*Writer[K, V])
		}
	}
	w := &Writer[K, V]{encodingWriter: encodingWriter{worker: worker, output: o}}
	var err error
	if w.encoder, err = o.format.NewEncoder(&w.key, &w.value); err != nil {
		worker.Fail(fmt.Errorf("output %q: %w", o.Series.Name, err))
	}
	w.typed, w.buffer, worker.writers = w, worker.GetOutput(&o.Series), append(worker.writers, &w.encodingWriter)
	return w
}

// Emit writes a pair.
func (w *Writer[K, V]) Emit(key K, value V) {
	w.key, w.value = key, value
	w.write(false)
}

// write encodes the pair in the writer's variables.
func (w *encodingWriter) write(sameKey bool) {
	data, err := w.encoder.Append(w.buffer.Data, sameKey)
	if err != nil {
		w.worker.Fail(err)
	}
	w.buffer.Commit(data, 1)
}
