package pipeline

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// RunJob makes a job a step of p, and returns the pairs that it writes, of types A and B. Each
// mapper with no input of its own takes the records of the next of inputs, instead of reading
// its format. The job's Output is not used.
//
// A Job does not carry the types that it reads and writes, so a mismatch is reported when the
// pipeline is run, before any input is read.
func RunJob[A, B, K, V any](p *Pipeline, job riffle.Job[K, V], inputs ...AnyCollection) KeyedCollection[A, B] {
	origin := &step{pipeline: p}
	links := []*link{{source: origin}}
	var stores []func(*builder) any
	for _, in := range inputs {
		l, store := in.newJobInput()
		links, stores = append(links, l), append(stores, store)
	}
	n := newNode[Pair[A, B]]("job", links...)
	if job.Folders != nil {
		p.setError(errors.New("RunJob: a step writes no directories; remove the job's Folders, and give them to Write"))
	}
	job.Output, job.OmitEmptyParts = pairsOutput[A, B]{}, false
	n.lower = func(b *builder, _ bool) []stream[Pair[A, B]] {
		config := riffle.Config{Partitions: b.config.Partitions}
		for _, store := range stores {
			config.Slices = append(config.Slices, store(b))
		}
		stage, err := job.Stage(&config)
		if errors.Is(err, riffle.ErrConfig) { // the mistake is in the code, not in the command line
			err = fmt.Errorf("%v; give RunJob a collection for each mapper that has no input of its own", err)
		}
		if err != nil {
			b.setError(fmt.Errorf("the step %q: %w", n.name, err))
			stage = &task.Stage{}
		}
		stage.Name = n.name
		return []stream[Pair[A, B]]{readStored[Pair[A, B]](&storedResult{stage, stage.Partitions}, false)}
	}
	return KeyedCollection[A, B]{n}
}

func (n *node[T]) newJobInput() (*link, func(*builder) any) {
	in := newStoredEdge(n, observesOrder)
	return in.link, func(b *builder) any {
		return typed.Stored{Source: readStored[T](in.store(b), n.hasFile).source, Input: getRecordKind[T]().NewInput(), Type: reflect.TypeFor[T]()}
	}
}

// pairsOutput is typed.PairsOutput for only one pair of types.
type pairsOutput[A, B any] struct{}

func (pairsOutput[A, B]) NewEncoder(key, value any) (format.Encoder, error) {
	k, v := reflect.TypeOf(key).Elem(), reflect.TypeOf(value).Elem()
	if k != reflect.TypeFor[A]() || v != reflect.TypeFor[B]() {
		return nil, fmt.Errorf("expected pairs of (%v, %v), got (%v, %v)", reflect.TypeFor[A](), reflect.TypeFor[B](), k, v)
	}
	return typed.PairsOutput{}.NewEncoder(key, value)
}
