package typed

import (
	"fmt"
	"reflect"

	"github.com/riffle-mr/riffle/internal/hadoophash"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/view"
)

// Partitioner converts to riffle.Partitioner. Its zero value hashes keys to one partition.
type Partitioner[K any] struct{ spec PartitionSpec[K] }

// PartitionSpec defines a Partitioner.
type PartitionSpec[K any] struct {
	// Kind is Stage.Partitioner.
	Kind  string
	Count int
	// IsFixed says that Config.Partitions does not replace Count.
	IsFixed bool
	// CatchAll is the partition that takes only what a table lacks.
	CatchAll *int
	// NewAssigner returns, for one worker, a function that assigns *key to one of count partitions.
	NewAssigner func(key *K, count int) func() int
	Err         error
}

// The kinds of partitioner that the engine tells apart.
const (
	hashKind       = "hash"
	TotalOrderKind = "total order"
)

// NewPartitioner returns the partitioner that spec defines.
func NewPartitioner[K any](spec PartitionSpec[K]) Partitioner[K] { return Partitioner[K]{spec} }

// NewHashPartitioner implements riffle.HashBy.
func NewHashPartitioner[K, T any](count int, by func(K) T) Partitioner[K] {
	hash := hadoophash.For(reflect.TypeFor[T]())
	spec := PartitionSpec[K]{Kind: hashKind, Count: count, NewAssigner: func(key *K, count int) func() int {
		derived := new(T)
		return func() int {
			*derived = by(*key)
			return hadoophash.Part(hash(view.PointerTo(derived)), count)
		}
	}}
	if hash == nil && reflect.TypeFor[T]() != reflect.TypeFor[K]() { // an invalid K is explained when it is bound
		spec.Err = fmt.Errorf("HashBy cannot hash %v; return a type that a key could have", reflect.TypeFor[T]())
	}
	return Partitioner[K]{spec}
}

func newDefaultSpec[K any]() PartitionSpec[K] {
	return NewHashPartitioner(1, func(key K) K { return key }).spec
}

// IsSet reports whether p is not the zero value.
func (p Partitioner[K]) IsSet() bool { return p.spec.Kind != "" }

// GetCount returns the partition count, given that of the configuration, or 0.
func (p Partitioner[K]) GetCount(configuredCount int) int {
	switch {
	case configuredCount > 0 && !p.spec.IsFixed:
		return configuredCount
	case !p.IsSet():
		return 1
	}
	return p.spec.Count
}

// bind sets the partitions of a stage. Its result is nil if all keys go to partition 0, or by
// Stage.Bounds.
func (p Partitioner[K]) bind(stage *task.Stage, configuredCount int) (newAssigner func(key *K) func() int, err error) {
	spec, count := p.spec, p.GetCount(configuredCount)
	if !p.IsSet() {
		spec = newDefaultSpec[K]()
	}
	stage.Partitioner, stage.Partitions, stage.CatchAll = spec.Kind, count, spec.CatchAll
	stage.TotalOrder = spec.Kind == TotalOrderKind && count > 1
	// A user's function is consulted even for one partition, so that a fault shows.
	if spec.NewAssigner != nil && (spec.Kind != hashKind || count > 1) {
		newAssigner = func(key *K) func() int { return spec.NewAssigner(key, count) }
	}
	if spec.Err == nil && count < 1 {
		return nil, task.NewPartitionCountError(count)
	}
	return newAssigner, spec.Err
}
