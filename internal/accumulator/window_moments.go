package accumulator

import (
	"math"
	"math/big"

	"github.com/riffle-mr/riffle/internal/exact"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// A termClass says how a row adds to the sums of a frame.
type termClass uint8

const (
	emptyTerm termClass = iota
	finiteTerm
	positiveInfinityTerm
	negativeInfinityTerm
	nanTerm
	termClassCount
)

// A frameTerm is one row's value. A finite one is large, or else small, divided by radix^scale.
type frameTerm struct {
	small int64
	large *big.Int
	scale int32
	class termClass
}

// A momentsState is count, sum, mean or stddev over a frame. The sums are exact, so subtracting
// the row that leaves the frame causes no drift.
type momentsState struct {
	finalMoments
	function *WindowFunction
	isCount  bool
	// classCounts counts the rows of the frame.
	classCounts [termClassCount]int64
	// frame is a ring of a moving frame's rows, whose oldest is at oldestIndex once it is full.
	frame       []frameTerm
	oldestIndex int
	scratch     big.Int
}

func newMomentsState(f *WindowFunction) *momentsState {
	s := &momentsState{function: f, isCount: f.Name == "count"}
	if s.hasSquares = f.Name == "stddev"; !s.isCount && f.Args[0].Type.Kind != vector.Float {
		s.sum.Radix, s.squares.Radix = exact.Decimal, exact.Decimal
	}
	return s
}

func (s *momentsState) GetSize() int { return cap(s.frame) * int(view.SizeOf[frameTerm]()) }

func (s *momentsState) Evaluate(b *vector.Batch, rowNumbers []int64, args []*vector.Vector, out *vector.Vector) {
	f := s.function
	if f.Name == "sum" && f.RowCount == 0 && f.Type.Kind != vector.Float && s.tryRunningSum(rowNumbers, args[0], out) {
		return
	}
	for row, number := range rowNumbers {
		if number == 1 {
			s.reset()
			s.classCounts, s.frame, s.oldestIndex = [termClassCount]int64{}, s.frame[:0], 0
		}
		term := s.getTerm(args, row)
		if len(s.frame) < f.RowCount {
			s.frame = append(s.frame, term)
		} else if f.RowCount > 0 {
			s.addTerm(s.frame[s.oldestIndex], -1)
			s.frame[s.oldestIndex] = term
			if s.oldestIndex++; s.oldestIndex == f.RowCount {
				s.oldestIndex = 0
			}
		}
		s.addTerm(term, 1)
		counts := &s.classCounts
		valueCount := counts[finiteTerm] + counts[positiveInfinityTerm] + counts[negativeInfinityTerm] + counts[nanTerm]
		if s.isCount {
			out.AppendInt(valueCount)
		} else if err := s.evaluate(&f.Function, valueCount, out); err != nil {
			out.AppendNull()
			b.Fail(row, err)
		}
	}
}

// tryRunningSum is Evaluate for a running sum of integers or decimals. It changes nothing and
// returns false unless all sums fit in 64 bits.
func (s *momentsState) tryRunningSum(rowNumbers []int64, values, out *vector.Vector) bool {
	previous, scale, isSmall := s.sum.GetSmall()
	if !isSmall || !previous.IsInt64() || scale > values.Scale || len(values.Bigs) > 0 {
		return false
	}
	sum, isSmall := vector.ShiftInt(int64(previous.Lo), values.Scale-scale)
	sums, valueCount := out.Resize(len(rowNumbers)).Ints, s.classCounts[finiteTerm]
	var overflow int64
	for row, number := range rowNumbers {
		if number == 1 {
			sum, valueCount = 0, 0
		}
		value := values.Ints[row]
		overflow |= (sum ^ (sum + value)) & (value ^ (sum + value))
		sum += value
		if sums[row] = sum; !values.IsNull(row) {
			valueCount++
		} else if valueCount == 0 {
			out.AllocNulls()[row] = true
		}
	}
	if overflow < 0 || !isSmall {
		out.Reset()
		return false
	}
	s.sum.Reset()
	s.sum.Add(exact.Widen(sum), values.Scale)
	out.Scale, s.classCounts[finiteTerm] = values.Scale, valueCount
	return true
}

func (s *momentsState) getTerm(args []*vector.Vector, row int) frameTerm {
	if len(args) == 0 {
		return frameTerm{class: finiteTerm}
	}
	switch v := args[0]; {
	case v.IsEmpty(row):
		return frameTerm{}
	case s.isCount:
		return frameTerm{class: finiteTerm}
	case len(v.Bigs) > 0:
		return frameTerm{large: v.Bigs[row], scale: int32(v.Scale), class: finiteTerm}
	case v.Type.Kind != vector.Float:
		return frameTerm{small: v.Ints[row], scale: int32(v.Scale), class: finiteTerm}
	case exact.IsFinite(v.Floats[row]):
		mantissa, scale := exact.SplitFloat(v.Floats[row])
		return frameTerm{small: mantissa, scale: int32(scale), class: finiteTerm}
	case v.Floats[row] > 0:
		return frameTerm{class: positiveInfinityTerm}
	case v.Floats[row] < 0:
		return frameTerm{class: negativeInfinityTerm}
	}
	return frameTerm{class: nanTerm}
}

// addTerm adds a row to the frame if sign is 1, and removes it if sign is -1.
func (s *momentsState) addTerm(term frameTerm, sign int64) {
	switch s.classCounts[term.class] += sign; {
	case term.class > finiteTerm:
		s.sum.NonFinite = 0
		for i, value := range [...]float64{math.Inf(1), math.Inf(-1), math.NaN()} {
			if s.classCounts[int(positiveInfinityTerm)+i] > 0 {
				s.sum.NonFinite += value
			}
		}
	case term.large != nil || term.small == math.MinInt64:
		value := term.large
		if value == nil {
			value = big.NewInt(term.small)
		}
		if s.sum.AddBig(s.scratch.Mul(value, big.NewInt(sign)), int(term.scale)); s.hasSquares {
			s.squares.AddBig(s.scratch.Mul(&s.scratch, value), 2*int(term.scale))
		}
	case term.small != 0: // a float 0 has a scale that would force the sum beyond 128 bits
		if s.sum.Add(exact.Widen(sign*term.small), int(term.scale)); s.hasSquares {
			magnitude := max(term.small, -term.small)
			s.squares.Add(exact.Multiply(sign*magnitude, magnitude), 2*int(term.scale))
		}
	}
}
