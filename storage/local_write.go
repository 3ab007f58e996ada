package storage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// writeBackStep is how many bytes gather before the disk is told to start on
// them, so that little is left for the sync in Close.
const writeBackStep = 4 << 20

// Create implements FS.
func (Local) Create(_ context.Context, path string) (Writer, error) {
	name, err := LocalPath(path)
	if err != nil {
		return nil, err
	}
	f, err := create(name, os.O_TRUNC, 0o666)
	if err != nil {
		return nil, markFull(err)
	}
	fi, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &localWriter{file: f, regular: fi.Mode().IsRegular()}, nil
}

type localWriter struct {
	file             *os.File
	regular          bool // not a device or pipe, which is neither synced nor deleted
	written, started int64
	direct           *directWriter
	err              error // the first failure; the file is never whole after one
	done             bool
}

// Write sends a file's first bytes through the page cache. At each multiple of
// directFrom, it tries to get a directWriter for the rest.
func (w *localWriter) Write(p []byte) (total int, err error) {
	for len(p) > 0 && w.err == nil {
		if w.direct == nil && w.regular && w.written > 0 && w.written%directFrom == 0 {
			w.direct = startDirect(w.file, w.written)
		}
		var n int
		if w.direct != nil {
			n, err = w.direct.write(p)
		} else {
			n, err = w.writeCached(p[:min(int64(len(p)), directFrom-w.written%directFrom)])
		}
		p, total, w.err = p[n:], total+n, markFull(err)
	}
	return total, w.err
}

func (w *localWriter) writeCached(p []byte) (int, error) {
	n, err := w.file.Write(p)
	w.written += int64(n)
	if end := w.written &^ (writeBackStep - 1); end > w.started {
		startWriteBack(w.file, w.started, end-w.started)
		w.started = end
	}
	return n, err
}

func (w *localWriter) Close() error {
	if w.done {
		return w.err
	}
	w.done = true
	if w.direct != nil {
		if err := w.direct.finish(); w.err == nil {
			w.err = markFull(err)
		}
	}
	if w.err == nil && w.regular {
		w.err = markFull(w.file.Sync())
	}
	if err := w.file.Close(); w.err == nil {
		w.err = markFull(err)
	}
	if w.err != nil && w.regular {
		_ = os.Remove(w.file.Name()) // the first error is the one to report
	}
	err := w.err
	w.err = os.ErrClosed
	return err
}

func (w *localWriter) Abort() {
	if !w.done {
		w.err = os.ErrClosed
		_ = w.Close() // returns the error just set
	}
}

// markFull makes an exceeded quota match ErrFull, as a full disk does.
func markFull(err error) error {
	if errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w: %w", err, ErrFull)
	}
	return err
}
