package seqfile

import (
	"errors"
	"io"
	"strings"

	"github.com/riffle-mr/riffle/internal/view"
	"github.com/riffle-mr/riffle/writable"
)

const readSize = 128 << 10

var errTruncated = errors.New("the SequenceFile is truncated")

// source reads a file as immutable strings, so that records can be substrings.
// After an error its methods return zero.
type source struct {
	r      io.Reader
	ready  string
	offset int64 // of ready
	ended  bool
	err    error
	fields writable.Reader
	usage  memoryUsage
}

// memoryUsage is the peak size of each of a reader's large buffers.
type memoryUsage struct {
	reserve func(totalBytes int64) error // nil for no limit

	sourceBytes, decoderBytes, decompressedBytes int64
}

// grow raises counter, which is one of u's fields, to size and reserves the new total.
func (u *memoryUsage) grow(counter *int64, size int64) error {
	if size <= *counter || u.reserve == nil {
		return nil
	}
	*counter = size
	return u.reserve(u.sourceBytes + u.decoderBytes + u.decompressedBytes)
}

// fill tries to have n bytes ready. Memory grows with the bytes that arrive,
// not with what the file claims.
func (s *source) fill(n int) bool {
	for len(s.ready) < n && !s.ended && s.err == nil {
		size := len(s.ready) + max(readSize, min(n-len(s.ready), 3*len(s.ready)))
		if size > 4*readSize {
			// The buffer that this one replaces is still referenced.
			if s.fail(s.usage.grow(&s.usage.sourceBytes, 2*int64(size))); s.err != nil {
				break
			}
		}
		buf := make([]byte, size)
		have := copy(buf, s.ready)
		for have < len(buf) && !s.ended && s.err == nil {
			got, err := s.r.Read(buf[have:])
			have += got
			if s.ended = err == io.EOF; !s.ended {
				s.err = err
			}
		}
		s.ready = view.String(buf[:have])
	}
	return len(s.ready) >= n && s.err == nil
}

func (s *source) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *source) take(n int) string {
	if (len(s.ready) < n || s.err != nil) && !s.fill(n) {
		s.fail(errTruncated)
		return ""
	}
	taken := s.ready[:n]
	s.ready, s.offset = s.ready[n:], s.offset+int64(n)
	return taken
}

func (s *source) int() int {
	s.fields.Reset(s.take(4))
	return int(s.fields.Int())
}

func (s *source) vint() int {
	s.fill(9)
	s.fields.Reset(s.ready)
	v := s.fields.VLong()
	if s.fields.Err() != nil {
		s.fail(errTruncated)
	}
	s.take(len(s.ready) - s.fields.Len())
	return int(v)
}

// seek moves to the first sync that starts before end, and reports whether
// there is one.
func (s *source) seek(sync string, end int64) bool {
	for s.offset < end && s.fill(len(sync)) {
		if i := strings.Index(s.ready, sync); i >= 0 {
			s.take(i)
			return s.offset < end
		}
		s.take(len(s.ready) - len(sync) + 1)
	}
	return false
}
