package accumulator

import (
	"slices"

	"github.com/riffle-mr/riffle/internal/vector"
)

// Call is one aggregate of a plan. Args hold the values of Function.Args.
type Call struct {
	Function *Function
	Args     []*vector.Column
	Result   *vector.Column
}

// A Set is the aggregates of one grouping. It is immutable.
type Set struct {
	// states has the scalarCount states that are encoded whole before those encoded in chunks.
	states      []*state
	scalarCount int
}

// A state is what one or more calls need of a group: sum(x) and mean(x) share one.
type state struct {
	algorithm *algorithm
	args      []*vector.Column
	calls     []Call
}

// An algorithm is the two halves of one kind of state.
type algorithm struct {
	newPartial func(s *state, rows *stateRows) partialAccumulator
	newFinal   func(s *state, resources *Resources) finalAccumulator
	// isShared says that calls with equal arguments can use one state.
	isShared bool
	// isChunked says that a state has no size limit, so it is encoded in chunks.
	isChunked bool
}

// NewSet returns the set of calls.
func NewSet(calls []Call) *Set {
	s := &Set{}
	for _, call := range calls {
		a := chooseAlgorithm(call)
		i := slices.IndexFunc(s.states, func(other *state) bool {
			return a.isShared && other.algorithm == a && slices.Equal(other.args, call.Args)
		})
		if i < 0 {
			if i = len(s.states); !a.isChunked {
				i = s.scalarCount
				s.scalarCount++
			}
			s.states = slices.Insert(s.states, i, &state{algorithm: a, args: call.Args})
		}
		s.states[i].calls = append(s.states[i].calls, call)
	}
	return s
}

func chooseAlgorithm(call Call) *algorithm {
	switch call.Function.Name {
	case describeName:
		return &describeAlgorithm
	case "count":
		return &countAlgorithm
	case "sum", "mean", "stddev":
		return &momentsAlgorithm
	case "median", "percentile":
		return &percentileAlgorithm
	case "distinct":
		return &distinctAlgorithm
	case "approxDistinct":
		return &approxDistinctAlgorithm
	case "corr":
		return &correlationAlgorithm
	case "list", "join":
		return &listAlgorithm
	case "min", "max":
		if len(call.Args) == 1 && isOneWord(call.Args[0].Type.Kind) {
			return &extremumAlgorithm
		}
	}
	return &topAlgorithm
}

// getFunction returns the function of a state that is not shared.
func (s *state) getFunction() *Function { return s.calls[0].Function }
