package input

import (
	"context"
	"io"

	"github.com/riffle-mr/riffle/internal/scan"
)

// pipe reads standard input or a named pipe in a goroutine of its own, since
// opening or reading one can block for ever, and a cancelled job must not.
type pipe struct {
	ctx   context.Context
	close context.CancelFunc
	// Two buffers take turns: one is filled while the other is read.
	filled chan []byte
	err    error // set before filled is closed
	unread []byte
}

func (p *Plan) openPipe(ctx context.Context, source int, path string) *pipe {
	ctx, cancel := context.WithCancel(ctx)
	pp := &pipe{ctx: ctx, close: cancel, filled: make(chan []byte)}
	go func() {
		defer close(pp.filled)
		r := p.sources[source].Reader
		if r == nil {
			r = p.opt.Stdin
		}
		if path != stdinPath {
			f, err := p.opt.FS.Open(ctx, path)
			if err != nil {
				pp.err = err
				return
			}
			closeFile := func() { _ = f.Close() } // also ends a blocked read
			stop := context.AfterFunc(ctx, closeFile)
			defer func() {
				if stop() {
					closeFile()
				}
			}()
			r = f
		}
		pp.err = pp.pump(r)
	}()
	return pp
}

func (p *pipe) pump(r io.Reader) error {
	buffers := [2][]byte{scan.Buffer(blockSize), scan.Buffer(blockSize)}
	for turn := 0; ; turn ^= 1 {
		n, err := fill(r, buffers[turn])
		select {
		case p.filled <- buffers[turn][:n]:
		case <-p.ctx.Done():
			return p.ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

func (p *pipe) Read(b []byte) (int, error) {
	for len(p.unread) == 0 {
		var open bool
		select {
		case p.unread, open = <-p.filled:
			if !open {
				return 0, p.err
			}
		case <-p.ctx.Done():
			return 0, p.ctx.Err()
		}
	}
	n := copy(b, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}
