package rows

import (
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/view"
)

// slabSize is the least that a StringSlab allocates, and so what a retained string keeps alive.
const slabSize = 32 << 10

// A StringSlab copies strings into shared allocations on the Go heap, which it never overwrites.
type StringSlab struct{ free []byte }

// StoreStrings stores texts[i], or a copy if isBlockReused, in the string at first+i*stride.
func (s *StringSlab) StoreStrings(texts []string, first view.Pointer, stride uintptr, isBlockReused bool) {
	if !isBlockReused {
		for i, text := range texts {
			*view.At[string](first.Add(uintptr(i) * stride)) = text
		}
		return
	}
	const vectorSize = 16
	size := vectorSize // the last store may pass the end of its string
	for _, text := range texts {
		size += len(text)
	}
	if size > len(s.free) {
		s.free = scan.Buffer(max(size, slabSize))
	}
	free, end := s.free, 0
	for i, text := range texts {
		if view.CanLoad16(text, vectorSize) {
			*view.At[[vectorSize]byte](view.SliceData(free).Add(uintptr(end))) = *view.Load16(text)
		} else {
			copy(free[end:], text)
		}
		*view.At[string](first.Add(uintptr(i) * stride)) = scan.Part(view.String(free), end, end+len(text))
		end += len(text)
	}
	s.free = free[end:]
}
