package riffle

import (
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/format/text"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// Mapper reads input and turns it into pairs. Make one with [Lines], [Read],
// [MapTask], [Seq], [After] or [Inputs].
type Mapper[K, V any] struct {
	sources []source[K, V]
	// inputCount is how many of [Config.Inputs] it takes if no job is shared.
	inputCount int
	// ownInputCount is how many of its sources, and of earlier jobs', have From or FromReader.
	ownInputCount int
}

type source[K, V any] struct {
	task.Source
	upstream func(*builder) (*task.Stage, error)
	// bind sets the layout of source, and returns the function that maps it. If slice
	// is not nil, it becomes the source's input.
	bind     func(source *task.Source, slice any) (mapFunc[K, V], error)
	stateful bool
}

type mapFunc[K, V any] = func(w *typed.Worker, emit func(K, V)) error

// newMapper returns the mapper that calls run for each task, with the task's batches.
func newMapper[T, K, V any](in format.Input[T], run func(c *Context, batches iter.Seq[[]T], emit func(K, V)) error) Mapper[K, V] {
	return Mapper[K, V]{inputCount: 1, sources: []source[K, V]{{bind: func(source *task.Source, slice any) (_ mapFunc[K, V], err error) {
		in := in
		if source.Layout, err = in.Layout(); err == nil && slice != nil {
			if *source, in, err = typed.NewSliceInput[T](slice); err == nil {
				source.Layout, err = in.Layout()
			}
		}
		return func(w *typed.Worker, emit func(K, V)) error {
			return run(newContext(w), task.Batches(w.Task, in), emit)
		}, err
	}}}}
}

// Lines calls fn for each line of text, without its line break.
func Lines[K, V any](fn func(c *Context, line string, emit func(K, V)) error) Mapper[K, V] {
	return Read(text.Lines{}, fn)
}

// Read calls fn for each record of a format. An error from fn stops the job,
// unless it comes from [Reject]. Only fn's own goroutine may call emit.
func Read[T, K, V any](in format.Input[T], fn func(c *Context, record T, emit func(K, V)) error) Mapper[K, V] {
	return newMapper(in, func(c *Context, batches iter.Seq[[]T], emit func(K, V)) (err error) {
		for batch := range batches {
			if err = mapBatch(c, batch, fn, emit); err != nil {
				break
			}
		}
		return err
	})
}

func mapBatch[T, K, V any](c *Context, batch []T, fn func(*Context, T, func(K, V)) error, emit func(K, V)) error {
	t := c.getWorker().Task
	for i := range batch {
		if t.Record = i; t.Ended() {
			return t.Err()
		}
		if err := fn(c, batch[i], emit); err != nil {
			if err = t.Handle(err); err != nil {
				return err
			}
		}
	}
	return nil
}

// MapTask calls fn once for each map task, with all the task's records, so that
// fn can set things up, keep state and emit at the end. How records are divided
// among tasks varies. To skip a bad record, call [Context.Reject].
//
// If the input fails or the job stops, the loop over records ends its goroutine with
// [runtime.Goexit]: code after the loop does not run, and deferred calls see c.Err().
func MapTask[T, K, V any](in format.Input[T], fn func(c *Context, records iter.Seq[T], emit func(K, V)) error) Mapper[K, V] {
	m := newMapper(in, func(c *Context, batches iter.Seq[[]T], emit func(K, V)) error {
		t, ranged := c.getWorker().Task, false
		defer func() { ranged = true }() // the task moves on to other input
		return fn(c, func(yield func(T) bool) {
			if ranged {
				t.Fail(errors.New("a task's records can be ranged over only once"))
			}
			ranged = true
			for batch := range batches {
				for i := range batch {
					if t.Record = i; t.Ended() {
						t.ExitIfStopped()
					}
					if !yield(batch[i]) {
						return
					}
				}
			}
			t.ExitIfStopped()
		}, emit)
	})
	m.sources[0].stateful = true
	return m
}

// Inputs joins mappers that read different inputs, for a reduce-side join. Each
// takes one of [Config.Inputs] in turn, unless it has input of its own. A key's
// values arrive in the order of the mappers.
func Inputs[K, V any](mappers ...Mapper[K, V]) (all Mapper[K, V]) {
	for _, m := range mappers {
		all.sources, all.inputCount = append(all.sources, m.sources...), addInputCounts(all.inputCount, m.inputCount)
		all.ownInputCount = addInputCounts(all.ownInputCount, m.ownInputCount)
	}
	return all
}

// From returns the mapper set to read these paths, instead of [Config.Inputs]. A test can
// replace them: if [Config.Slices] has a slice for every mapper, this one takes its slice too.
func (m Mapper[K, V]) From(paths ...string) Mapper[K, V] {
	return m.withInput(func(s *task.Source) { s.Paths = append([]string{}, paths...) })
}

// FromReader returns the mapper set to read r, instead of [Config.Inputs].
func (m Mapper[K, V]) FromReader(r io.Reader) Mapper[K, V] {
	return m.withInput(func(s *task.Source) { s.Reader = r })
}

func (m Mapper[K, V]) withInput(set func(*task.Source)) Mapper[K, V] {
	m.sources = slices.Clone(m.sources)
	if len(m.sources) != 1 || !m.sources[0].needsInput() {
		return Mapper[K, V]{sources: []source[K, V]{{bind: func(*task.Source, any) (mapFunc[K, V], error) {
			return nil, errors.New("a mapper given to From or FromReader must be a single one with no input yet")
		}}}}
	}
	set(&m.sources[0].Source)
	m.inputCount, m.ownInputCount = 0, 1
	return m
}

func (s *source[K, V]) needsInput() bool {
	return s.Paths == nil && s.Reader == nil && s.upstream == nil && s.Produce == nil
}

func (m Mapper[K, V]) bind(b *builder, stage *task.Stage, p *typed.Program[K, V]) (err error) {
	stage.Sources = make([]task.Source, len(m.sources))
	for i, s := range m.sources {
		source := &stage.Sources[i]
		*source = s.Source
		if s.upstream != nil {
			if source.Upstream, err = s.upstream(b); err != nil {
				return err
			}
		}
		var slice any
		if s.needsInput() || b.replacesOwnInputs && (s.Paths != nil || s.Reader != nil) {
			slice = b.takeInput(source)
		}
		run, err := s.bind(source, slice)
		if err != nil {
			return err
		}
		stage.LargeSplits, p.Maps = stage.LargeSplits || s.stateful, append(p.Maps, run)
	}
	return nil
}
