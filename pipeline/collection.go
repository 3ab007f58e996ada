package pipeline

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
)

// A Collection is the records of type T that a step yields. Their order is the same in every
// run: that of the input or, after a shuffle, by partition and key.
type Collection[T any] interface {
	AnyCollection
	getNode() *node[T]
}

// AnyCollection is a [Collection] of any type.
type AnyCollection interface {
	getStep() *step
	// newJobInput returns a link to the collection, and the function that stores it for a job.
	newJobInput() (*link, func(*builder) any)
}

// Pair is a record with a key. Outputs write it as a job's key and value.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// NewPair returns a [Pair], whose types it infers.
func NewPair[K, V any](key K, value V) Pair[K, V] { return Pair[K, V]{key, value} }

// Named names the step that yields c in errors, progress and reports, and returns c.
func Named[C AnyCollection](name string, c C) C {
	c.getStep().name = name
	return c
}

// A step is the untyped half of a collection.
type step struct {
	pipeline *Pipeline
	// name may be empty.
	name  string
	links []*link
	// loops are those on whose state the step depends, so that each of their rounds reruns it.
	loops []*loop
	// hasFile says that Context.File is that of the input from which a record came.
	hasFile bool
	// inputName is set if the step only reads files, which it does again for each consumer.
	inputName string
	// isSorted says that one shuffle yields the records, by key and with the default partitioner.
	isSorted bool
}

// A link is one use of a collection.
type link struct {
	source *step
	order  orderUse
	// readsStored says that the consumer cannot be fused to the collection.
	readsStored bool
}

// An orderUse says whether a step's results depend on the order of a collection that it reads.
type orderUse int

const (
	ignoresOrder orderUse = iota
	// preservesOrder says that only the order of the results depends on it.
	preservesOrder
	observesOrder
)

// A node is a step with the type of its records.
type node[T any] struct {
	step
	// lower returns the streams that yield the records, one after another. If mayReduce is set,
	// it may instead return one that a reducer yields. It is called once for each build.
	lower func(b *builder, mayReduce bool) []stream[T]
	// sort is set if the step only sorts, so that a shuffle that follows can absorb it.
	sort any
}

func (n *node[T]) getNode() *node[T] { return n } //nolint:unused // it implements a generic interface
func (n *node[T]) getStep() *step    { return &n.step }

// An edge is a link with the type of its records.
type edge[T any] struct {
	*node[T]
	link *link
}

func newEdge[T any](c Collection[T], order orderUse) edge[T] {
	n := c.getNode()
	return edge[T]{n, &link{source: &n.step, order: order}}
}

func newStoredEdge[T any](c Collection[T], order orderUse) edge[T] {
	e := newEdge(c, order)
	e.link.readsStored = true
	return e
}

// newNode returns a step that has the given links, of which there is at least one.
func newNode[T any](name string, links ...*link) *node[T] {
	n := &node[T]{step: step{pipeline: links[0].source.pipeline, name: name, links: links}}
	for _, l := range links {
		if l.source.pipeline != n.pipeline {
			n.pipeline.setError(errors.New("a step reads the collections of two pipelines; use one pipeline.New"))
			l.source.pipeline.setError(n.pipeline.err)
		}
		for _, enclosing := range l.source.loops {
			if !slices.Contains(n.loops, enclosing) {
				n.loops = append(n.loops, enclosing)
			}
		}
	}
	return n
}

// describe names a step in an error.
func (s *step) describe(recordType reflect.Type) string {
	if s.name == "" {
		return fmt.Sprintf("a collection of %v", recordType)
	}
	return fmt.Sprintf("the collection %q of %v", s.name, recordType)
}

// getFunctionName returns the name of fn, or fallback if it is a closure.
func getFunctionName(fn any, fallback string) string {
	symbol := strings.NewReplacer("[...]", "", "-fm", "").Replace(runtime.FuncForPC(reflect.ValueOf(fn).Pointer()).Name())
	name := symbol[strings.LastIndexByte(symbol, '.')+1:]
	if stem := strings.TrimRight(name, "0123456789"); stem == "" || stem == "func" {
		return fallback
	}
	return name
}
