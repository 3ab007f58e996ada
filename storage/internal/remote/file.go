package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/riffle-mr/riffle/storage"
)

// ErrChanged reports that a file is no longer the one that was opened.
var ErrChanged = errors.New("the file was changed or replaced while it was being read")

const (
	minWindow = 256 << 10
	maxWindow = 64 << 20
	// maxIdle bounds the connections that one file keeps open between reads.
	maxIdle = 8
)

// A Fetch opens the bytes of one version of a file, from offset to at least
// end. Once the file is another version, it fails with ErrChanged.
type Fetch func(offset, end int64) (io.ReadCloser, error)

// NewFile returns the file that info describes. Its reads end when ctx does.
func NewFile(ctx context.Context, fsys storage.FS, retrier *Retrier, info storage.Info, fetch Fetch) (storage.File, error) {
	if info.Dir {
		return nil, &fs.PathError{Op: "open", Path: info.Path, Err: errors.New("is a directory")}
	}
	f := &file{ctx: ctx, fs: fsys, retrier: retrier, info: info, fetch: fetch}
	f.Reader = io.NewSectionReader(f, 0, info.Size)
	return f, nil
}

type file struct {
	io.Reader
	ctx     context.Context
	fs      storage.FS
	info    storage.Info
	fetch   Fetch
	retrier *Retrier

	mu     sync.Mutex
	idle   []*cursor
	closed bool
}

// A cursor is where a read ended. The read that starts there carries on with
// the same response, and each new request asks for more than the last, so that
// a scan pays for few round trips and a probe for few bytes.
type cursor struct {
	offset, end, window int64
	body                io.ReadCloser
}

func (c *cursor) hangUp() {
	if c.body != nil {
		_ = c.body.Close() // all that was wanted has been read, or has failed
		c.body = nil
	}
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, &fs.PathError{Op: "read", Path: f.info.Path, Err: fs.ErrInvalid}
	}
	want := int(min(int64(len(p)), max(f.info.Size-offset, 0)))
	c := f.take(offset)
	for n < want && err == nil {
		// Progress starts the wait afresh.
		err = f.retrier.Retry(f.ctx, func() error {
			got, err := f.advance(c, p[n:want])
			if n += got; got > 0 {
				return nil
			}
			return err
		})
	}
	if err != nil {
		c.hangUp()
		return n, &fs.PathError{Op: "read", Path: f.info.Path, Err: err}
	}
	f.keep(c)
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) advance(c *cursor, p []byte) (n int, err error) {
	if c.body == nil {
		c.window = max(min(4*c.window, maxWindow), minWindow, int64(len(p)))
		c.end = min(c.offset+c.window, f.info.Size)
		body, err := f.fetch(c.offset, c.end)
		if errors.Is(err, fs.ErrNotExist) {
			err = ErrChanged
		}
		if err != nil {
			return 0, err
		}
		c.body = body
	}
	n, err = io.ReadFull(c.body, p[:min(int64(len(p)), c.end-c.offset)])
	if c.offset += int64(n); err != nil || c.offset == c.end {
		c.hangUp()
	}
	if err != nil {
		// Not wrapped: a dropped connection must never pass for the end of the file.
		return n, Transient(fmt.Errorf("the transfer broke off at byte %d: %s", c.offset, err.Error()))
	}
	return n, nil
}

func (f *file) take(offset int64) *cursor {
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.IndexFunc(f.idle, func(c *cursor) bool { return c.offset == offset })
	if i < 0 {
		return &cursor{offset: offset}
	}
	c := f.idle[i]
	f.idle = slices.Delete(f.idle, i, i+1)
	return c
}

func (f *file) keep(c *cursor) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.idle = append(f.idle, c); len(f.idle) > maxIdle || f.closed {
		f.idle[0].hangUp()
		f.idle = slices.Delete(f.idle, 0, 1)
	}
}

func (f *file) Stat() (storage.Info, error) { return f.fs.Stat(f.ctx, f.info.Path) }

func (f *file) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.idle {
		c.hangUp()
	}
	f.idle, f.closed = nil, true
	return nil
}
