package pipeline

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/typed"
)

// A builder lowers the steps of one run to stages.
type builder struct {
	config *riffle.Config
	// inputs holds the paths or the slice of each input, by name.
	inputs map[string]boundInput
	// uses holds what is known of each step that leads to an output.
	uses map[*step]*usage
	// joinCount is how many joins may hold a table at once.
	joinCount int
	loops     map[*loop]*task.Stage
	// err is the first failure. Lowering goes on after it, and its result is dropped.
	err error
}

type usage struct {
	links []*link
	// isLoopInvariant says that a loop reads the step, and does not rerun it.
	isLoopInvariant bool
	needsOrder      bool
	// streams is the memoized []stream[T], and stored and sorted are the stages that store them.
	streams        any
	stored, sorted *storedResult
}

// A storedResult is a collection that a stage writes for later ones.
type storedResult struct {
	stage          *task.Stage
	partitionCount int
}

func newBuilder(p *Pipeline, config *riffle.Config, outputs []output) (b *builder, err error) {
	b = &builder{config: config, uses: map[*step]*usage{}, loops: map[*loop]*task.Stage{}}
	for _, o := range outputs {
		if len(o.link.source.loops) > 0 {
			return nil, errors.New("an output reads a collection from inside a loop; write the result of Loop instead")
		}
		b.addLink(o.link, nil)
	}
	for _, o := range outputs {
		b.markOrder(o.link, false)
	}
	for s := range b.uses {
		for _, l := range s.links {
			b.markOrder(l, false)
		}
	}
	b.inputs, err = bindInputs(p.inputs, config)
	return b, err
}

// addLink records the use of a step by one that consumerLoops rerun, and of all that it reads.
func (b *builder) addLink(l *link, consumerLoops []*loop) {
	s, use := l.source, b.uses[l.source]
	isNew := use == nil
	if isNew {
		use = &usage{}
		b.uses[s] = use
	}
	use.links, use.isLoopInvariant = append(use.links, l), use.isLoopInvariant || len(consumerLoops) > len(s.loops)
	if isNew {
		for _, earlier := range s.links {
			b.addLink(earlier, s.loops)
		}
	}
}

// markOrder finds the steps whose order affects an output through l.
func (b *builder) markOrder(l *link, consumerNeedsOrder bool) {
	use := b.uses[l.source]
	if !use.needsOrder && (l.order == observesOrder || l.order == preservesOrder && consumerNeedsOrder) {
		use.needsOrder = true
		for _, earlier := range l.source.links {
			b.markOrder(earlier, true)
		}
	}
}

func (b *builder) setError(err error) {
	if b.err == nil {
		b.err = err
	}
}

// needsStorage reports whether a step's consumers read its stored result.
func (b *builder) needsStorage(s *step) bool {
	use := b.uses[s]
	return use.isLoopInvariant || len(use.links) > 1 && s.inputName == "" || slices.ContainsFunc(use.links, func(l *link) bool { return l.readsStored })
}

// open returns the streams of e's collection. A consumer that can run in a reducer sets
// mayReduce, and then opens it only once.
func (e edge[T]) open(b *builder, mayReduce bool) []stream[T] {
	switch {
	case b.needsStorage(&e.step):
		return []stream[T]{readStored[T](e.store(b), e.hasFile)}
	case mayReduce && e.inputName == "":
		return e.lower(b, true)
	}
	use := b.uses[&e.step]
	if use.streams == nil {
		use.streams = e.lower(b, false)
	}
	streams := slices.Clone(use.streams.([]stream[T]))
	if e.link != use.links[0] {
		streams[0].source.Repeated = true
	}
	return streams
}

// store returns the stage that stores n's records.
func (n *node[T]) store(b *builder) *storedResult {
	use := b.uses[&n.step]
	if use.stored == nil {
		streams, _ := use.streams.([]stream[T])
		if streams == nil {
			streams = n.lower(b, true)
		}
		use.stored = storeStreams(b, &n.step, streams)
	}
	return use.stored
}

// storeStreams returns the stage that stores what streams yield for s.
func storeStreams[T any](b *builder, s *step, streams []stream[T]) *storedResult {
	count := getPartitionCount(streams)
	if only := streams[0]; len(streams) == 1 && only.isBare && only.source.Upstream != nil && only.source.Conditions == nil {
		return &storedResult{only.source.Upstream, count}
	}
	if _, err := getRecordKind[T]().NewInput().Layout(); err != nil {
		b.setError(fmt.Errorf("%s has to be stored between stages: %w", s.describe(reflect.TypeFor[T]()), err))
	}
	target := writeTarget[T]{format: typed.PairsOutput{}, ignoresPartitions: count == 1 || !b.uses[s].needsOrder}
	return &storedResult{buildWriter(b, streams, target), count}
}

// finishShuffle returns the stream of a reducer or, unless mayReduce, of its stored records.
func finishShuffle[T any](b *builder, s *step, reduced stream[T], mayReduce bool) []stream[T] {
	if !mayReduce {
		reduced = readStored[T](storeStreams(b, s, []stream[T]{reduced}), false)
	}
	return []stream[T]{reduced}
}
