// Package interrupt makes standard input and output give way to a context. A
// call on them can block for ever, and closing them does not end it.
package interrupt

import (
	"context"
	"io"
)

// Reader returns r with a Read that fails as soon as ctx ends. Data that arrives
// after that, or the end of it, is not passed on: Ctrl-C also ends a pipe's writer.
func Reader(ctx context.Context, r io.Reader) io.Reader {
	return &reader{relay{ctx: ctx, call: r.Read}}
}

// Writer returns w with a Write that fails as soon as ctx ends.
func Writer(ctx context.Context, w io.Writer) io.Writer {
	return &writer{relay{ctx: ctx, call: w.Write}}
}

// A relay makes each call on a goroutine that it can abandon, and so on a buffer
// of its own, which it never touches again after that.
type relay struct {
	ctx    context.Context
	call   func([]byte) (int, error)
	buffer []byte
}

func (r *relay) do(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	r.buffer = append(r.buffer[:0], p...)
	var n int
	var err error
	done := make(chan struct{})
	go func() {
		n, err = r.call(r.buffer)
		close(done)
	}()
	select {
	case <-done:
	case <-r.ctx.Done():
	}
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return n, err
}

type writer struct{ relay }

func (w *writer) Write(p []byte) (int, error) { return w.do(p) }

type reader struct{ relay }

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.do(p)
	return copy(p[:n], r.buffer), err
}
