// Package aggregate holds aggregators for package pipeline, and the combiners [Mean], [Top] and
// [Set] for a riffle.Job. Each gives the same result however the input is divided.
package aggregate

import (
	"cmp"
	"errors"
)

// An Aggregator reduces inputs of type In to a result of type Out, through a State whose zero
// value stands for no inputs. The inputs may be divided among several states in any way and in
// any order, and the result must not depend on how.
//
// State must be a type that a job's value could have.
type Aggregator[In, State, Out any] struct {
	// Add adds one input to state. It must not retain the pointer.
	Add func(state *State, input In)
	// Merge adds the inputs of other to state. It may reuse the memory that other points to.
	Merge func(state, other *State)
	// Result may change state, which is not used again.
	Result func(state *State) Out

	// err reports an invalid argument of the function that returned the aggregator.
	err error
}

// Validate returns an error if a lacks a function, or was made from invalid arguments. A pipeline
// calls it before it reads any input.
func (a Aggregator[In, State, Out]) Validate() error {
	if a.err == nil && (a.Add == nil || a.Merge == nil || a.Result == nil) {
		return errors.New("an Aggregator needs Add, Merge and Result")
	}
	return a.err
}

// Of returns an aggregator that passes getField of each record to aggregator.
func Of[T, In, State, Out any](getField func(T) In, aggregator Aggregator[In, State, Out]) Aggregator[T, State, Out] {
	add := aggregator.Add
	return Aggregator[T, State, Out]{
		Add:   func(state *State, record T) { add(state, getField(record)) },
		Merge: aggregator.Merge, Result: aggregator.Result, err: aggregator.Validate(),
	}
}

// States is the state of two aggregators that run together.
type States[A, B any] struct {
	First  A
	Second B
}

// Both runs two aggregators on the same inputs. newResult builds the result from theirs: usually
// a struct, whose fields become the output's columns. Calls can be nested.
func Both[In, StateA, A, StateB, B, Out any](a Aggregator[In, StateA, A], b Aggregator[In, StateB, B], newResult func(A, B) Out) Aggregator[In, States[StateA, StateB], Out] {
	type state = States[StateA, StateB]
	return Aggregator[In, state, Out]{
		Add: func(s *state, input In) {
			a.Add(&s.First, input)
			b.Add(&s.Second, input)
		},
		Merge: func(s, other *state) {
			a.Merge(&s.First, &other.First)
			b.Merge(&s.Second, &other.Second)
		},
		Result: func(s *state) Out { return newResult(a.Result(&s.First), b.Result(&s.Second)) },
		err:    cmp.Or(a.Validate(), b.Validate()),
	}
}

// Three is [Both] for three aggregators.
func Three[In, StateA, A, StateB, B, StateC, C, Out any](a Aggregator[In, StateA, A], b Aggregator[In, StateB, B], c Aggregator[In, StateC, C],
	newResult func(A, B, C) Out,
) Aggregator[In, States[States[StateA, StateB], StateC], Out] {
	firstTwo := Both(a, b, func(x A, y B) States[A, B] { return States[A, B]{x, y} })
	return Both(firstTwo, c, func(xy States[A, B], z C) Out { return newResult(xy.First, xy.Second, z) })
}
