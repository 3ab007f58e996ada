package compress

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// An encoding compresses a stream as blocks that do not depend on each other's output.
type encoding struct {
	// blockSize is the input size of every block but the last, which is empty only
	// in an empty stream.
	blockSize int
	// historySize is how much of the preceding input compressBlock receives.
	historySize int
	// workingBytes is the memory that one call of compressBlock needs.
	workingBytes  int64
	compressBlock func(dst, history, block []byte, isLast bool) ([]byte, error)
	// newJoiner is nil if the stream is the concatenation of its blocks.
	newJoiner func() joiner
}

// A joiner does the sequential part of making one stream of compressed blocks.
type joiner interface {
	hashInput(block []byte)
	appendBlock(dst, compressed []byte) []byte
	appendTrailer(dst []byte) []byte
}

// WorkingBytes returns the memory that AppendStream needs besides its arguments.
func (c *Codec) WorkingBytes() int64 { return c.encoding.workingBytes }

// AppendStream appends to dst the bytes that NewWriter would write for data.
func (c *Codec) AppendStream(dst, data []byte) (_ []byte, err error) {
	e := c.encoding
	var j joiner
	var compressed []byte
	if e.newJoiner != nil {
		j, compressed = e.newJoiner(), getBuffer()
		defer func() { putBuffer(compressed) }()
	}
	for start, isLast := 0, false; !isLast && err == nil; start += e.blockSize {
		history, block := data[max(start-e.historySize, 0):start], data[start:min(start+e.blockSize, len(data))]
		if isLast = start+len(block) == len(data); j == nil {
			dst, err = e.compressBlock(dst, history, block, isLast)
		} else if compressed, err = e.compressBlock(compressed[:0], history, block, isLast); err == nil {
			j.hashInput(block)
			dst = j.appendBlock(dst, compressed)
		}
	}
	if j != nil {
		dst = j.appendTrailer(dst)
	}
	return dst, err
}

// NewWriter compresses into w, through a Pipeline. The bytes depend on the data
// alone, not on the write sizes, the worker count or the budget. Close ends the
// stream, and does not close w.
func (c *Codec) NewWriter(w io.Writer) (io.WriteCloser, error) {
	if c.encoding == nil {
		return nil, fmt.Errorf("%s can be read but not written: use one of %s", c.Name, strings.Join(Names(), ", "))
	}
	writer := &writer{encoding: c.encoding, sink: w}
	if c.encoding.newJoiner != nil {
		writer.joiner = c.encoding.newJoiner()
	}
	writer.pipeline = NewPipeline(w, writer.writeBlock)
	return writer, nil
}

type writer struct {
	*encoding
	sink     io.Writer
	joiner   joiner
	pipeline *Pipeline // nil once closed
	history  []byte
	err      error
}

func (w *writer) Write(p []byte) (int, error) {
	if w.pipeline == nil {
		return 0, os.ErrClosed
	}
	for rest := p; len(rest) > 0 && w.err == nil; {
		// A full block waits for more input, which shows that it is not the last.
		if n := min(len(rest), w.blockSize-len(w.pipeline.Block())); n > 0 {
			w.pipeline.Append(rest[:n])
			rest = rest[n:]
		} else {
			w.submitBlock(false)
		}
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

func (w *writer) submitBlock(isLast bool) {
	block, history := w.pipeline.Block(), w.history
	if w.joiner != nil {
		w.joiner.hashInput(block)
	}
	if !isLast {
		w.history = append([]byte(nil), block[len(block)-w.historySize:]...)
	}
	w.err = w.pipeline.Submit(func(dst, block []byte) ([]byte, error) {
		return w.compressBlock(dst, history, block, isLast)
	}, w.workingBytes, isLast)
}

func (w *writer) writeBlock(compressed []byte) error {
	if w.joiner != nil {
		compressed = w.joiner.appendBlock(getBuffer(), compressed)
		defer putBuffer(compressed)
	}
	_, err := w.sink.Write(compressed)
	return err
}

func (w *writer) Close() error {
	if w.pipeline == nil {
		return w.err
	}
	w.submitBlock(true)
	if w.err, w.pipeline = w.pipeline.Close(), nil; w.err == nil && w.joiner != nil {
		_, w.err = w.sink.Write(w.joiner.appendTrailer(nil))
	}
	return w.err
}
