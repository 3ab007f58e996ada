package compress

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
)

// A ReserveFunc is told how many bytes a decoder holds in all, before it allocates them.
type ReserveFunc func(size int64) error

// minReservedBytes is the size up to which a decoder makes no reservation.
const minReservedBytes = 1 << 20

// A decoder reads all the members of one stream after another.
type decoder interface {
	io.Reader
	reset(src *bufio.Reader) error
}

// A Reader decompresses all the concatenated members of a stream, of which there may
// be none. A stream that is truncated, corrupt or followed by anything but the
// zero padding of gzip, deflate and xz is an error.
type Reader struct {
	codec *Codec
	state *readState
	err   error
}

type readState struct {
	decoder
	source  source
	buffer  *bufio.Reader
	reserve ReserveFunc
	// peakBytes is the most that the decoder has held, and reservedBytes the most
	// that reserve has granted.
	peakBytes, reservedBytes int64
}

// NewReader returns a Reader of r with no memory limit.
func (c *Codec) NewReader(r io.Reader) (io.ReadCloser, error) {
	reader := c.NewReservingReader(nil)
	if err := reader.Reset(r); err != nil {
		return nil, err
	}
	return reader, nil
}

// NewReservingReader returns a Reader that is empty until Reset. It calls reserve, if
// not nil, with increasing sizes, and fails with its error. The caller releases the
// memory after Close.
func (c *Codec) NewReservingReader(reserve ReserveFunc) *Reader {
	state, ok := c.readers.Get().(*readState)
	if !ok {
		state = &readState{buffer: bufio.NewReaderSize(nil, 64<<10)}
		state.decoder = c.newDecoder(state.reserveBytes)
	}
	state.reserve, state.reservedBytes = reserve, minReservedBytes
	return &Reader{codec: c, state: state, err: io.EOF}
}

func (s *readState) reserveBytes(size int64) error {
	if s.reserve != nil && size > s.reservedBytes {
		if err := s.reserve(size); err != nil {
			s.source.err = fmt.Errorf("decompressing: %w", err)
			return s.source.err
		}
		s.reservedBytes = size
	}
	s.peakBytes = max(s.peakBytes, size)
	return nil
}

// Reset starts on the stream in src, and keeps the decoder's buffers.
func (r *Reader) Reset(src io.Reader) error {
	state := r.state
	state.source = source{r: src}
	state.buffer.Reset(&state.source)
	_, err := state.buffer.Peek(1)
	if errors.Is(err, io.EOF) && state.source.err == nil {
		r.err = io.EOF
		return nil
	}
	if err == nil {
		err = state.reset(state.buffer)
	}
	if r.err = nil; err != nil {
		r.err = r.codec.explain(state, noEOF(err))
	}
	return r.err
}

func (r *Reader) Read(p []byte) (n int, err error) {
	if r.err != nil || len(p) == 0 {
		return 0, r.err
	}
	if n, err = r.state.Read(p); err != nil {
		r.err = r.codec.explain(r.state, err)
	}
	return n, r.err
}

// Close frees the decoder. It does not close the stream's source.
func (r *Reader) Close() error {
	if r.state != nil && r.state.peakBytes <= maxPooledBytes {
		r.state.source, r.state.reserve = source{}, nil
		r.codec.readers.Put(r.state)
	}
	r.state, r.err = nil, os.ErrClosed
	return nil
}

// source remembers a failure to read or to reserve, which must not be reported as corruption.
type source struct {
	r   io.Reader
	err error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.r.Read(p)
	if err != io.EOF {
		s.err = err
	}
	return n, err
}

func (c *Codec) explain(state *readState, err error) error {
	switch {
	case state.source.err != nil:
		return state.source.err
	case err == io.EOF: //nolint:errorlint // a wrapped EOF is not a clean end
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		// Not wrapped: callers of io.ReadFull take that error for a short last read.
		return fmt.Errorf("the %s data is truncated", c.Name)
	}
	return fmt.Errorf("corrupt, or not %s data: %w", c.Name, err)
}

// noEOF is for the places where a stream may not end.
func noEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
