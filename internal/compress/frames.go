package compress

import (
	"bufio"
	"math"
)

// A frameReader passes a stream on unchanged, and parses its headers just before the
// decoder reads them. The decoder libraries allocate what a header asks for, and
// have no hook to reserve it first.
type frameReader struct {
	src *bufio.Reader
	// parseNext peeks at the next element of the stream, and returns its size. It
	// returns io.EOF only where the stream may end.
	parseNext      func() (size int64, err error)
	remainingBytes int64
	offset         int64
}

// unparsed is the size of a malformed element. The decoder reports the error.
const unparsed = math.MaxInt64

func (r *frameReader) Read(p []byte) (n int, err error) {
	for r.remainingBytes == 0 {
		if r.remainingBytes, err = r.parseNext(); err != nil {
			return 0, err
		}
	}
	n, err = r.src.Read(p[:min(int64(len(p)), r.remainingBytes)])
	r.remainingBytes, r.offset = r.remainingBytes-int64(n), r.offset+int64(n)
	return n, noEOF(err)
}

// peek returns the next n bytes, which the stream must have.
func (r *frameReader) peek(n int) ([]byte, error) {
	data, err := r.src.Peek(n)
	return data, noEOF(err)
}
