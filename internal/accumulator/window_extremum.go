package accumulator

import (
	"bytes"
	"encoding/binary"

	"github.com/riffle-mr/riffle/internal/vector"
)

// An extremumState is min, max, first or last over a frame. It holds a monotonic queue: the rows
// of the frame that no later row beats, so that the first is the result.
type extremumState struct {
	function *WindowFunction
	// Each of ranks is a row number of 8 bytes and a sort key. values has the same rows.
	ranks, values ByteQueue
	rank, value   []byte
}

func (s *extremumState) Evaluate(_ *vector.Batch, rowNumbers []int64, args []*vector.Vector, out *vector.Vector) {
	values, ranks, frameSize := args[0], args[len(args)-1], int64(s.function.RowCount)
	// comparison is that of a better row's key with a worse one's, and 0 if keys do not matter.
	comparison, isLast := map[string]int{"min": -1, "max": 1}[s.function.Name], s.function.Name == "last"
	var result string // out's copy of the first of s.values, which rows share
	for row, number := range rowNumbers {
		if number == 1 {
			s.ranks.Len, s.values.Len = 0, 0
		} else if frameSize > 0 && s.ranks.Len > 0 && int64(binary.LittleEndian.Uint64(s.ranks.Get(0))) <= number-frameSize {
			s.ranks.PopFront()
			s.values.PopFront()
			result = ""
		}
		if !ranks.IsEmpty(row) {
			if s.rank = binary.LittleEndian.AppendUint64(s.rank[:0], uint64(number)); comparison != 0 {
				s.rank = ranks.AppendKey(s.rank, row)
			}
			for s.ranks.Len > 0 && (isLast || comparison != 0 && bytes.Compare(s.rank[8:], s.ranks.Get(s.ranks.Len - 1)[8:]) == comparison) {
				s.ranks.Len--
				s.values.Len--
			}
			if s.ranks.Len == 0 {
				result = ""
			}
			if s.ranks.Len == 0 || frameSize > 0 { // otherwise the first row never leaves the frame
				s.value = values.AppendValue(s.value[:0], row)
				s.ranks.PushBack(s.rank)
				s.values.PushBack(s.value)
			}
		}
		if s.ranks.Len == 0 {
			out.AppendNull()
			continue
		}
		if result == "" {
			result = out.Keep(s.values.Get(0))
		}
		out.ReadValue(result)
	}
}

func (s *extremumState) GetSize() int { return s.ranks.GetSize() + s.values.GetSize() }
