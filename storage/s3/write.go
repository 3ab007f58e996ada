package s3

import (
	"context"
	"errors"
	"hash"
	"io/fs"
	"sync"

	"github.com/riffle-mr/riffle/storage"
)

const (
	// A writer holds this much in memory. The rest of a part waits on the local
	// disk, so that many open files stay within a job's memory.
	bufferSize = 256 << 10
	// Parts start at this size and double every thousand, so that S3's 10,000
	// parts reach past 5 TB.
	firstPartSize = 16 << 20
	maxPartSize   = 4 << 30
	// maxUploads bounds the parts on their way, over all files.
	maxUploads = 8
	maxParts   = 10_000
)

// Create implements storage.FS. The object appears, whole, on Close.
func (s *FS) Create(ctx context.Context, path string) (storage.Writer, error) {
	w := &writer{fs: s, path: path}
	err := s.runOperation(ctx, "create", path, func(c *client, key string) error {
		if w.client, w.key, w.checksum = c, key, c.newChecksum(); key == "" {
			return errors.New("is a bucket")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	return w, nil
}

type writer struct {
	fs        *FS
	client    *client
	path, key string
	ctx       context.Context // ends with the first failure
	cancel    context.CancelCauseFunc

	// The part being filled is spooled bytes in spool, and then buffer.
	spool    storage.TempFile
	spooled  int64
	buffer   []byte
	checksum hash.Hash

	upload  *upload // nil until the first part is full
	parts   int32
	sending sync.WaitGroup
}

func (w *writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && w.ctx.Err() == nil; {
		n := min(len(rest), bufferSize-len(w.buffer))
		w.buffer, rest = append(w.buffer, rest[:n]...), rest[n:]
		if len(w.buffer) < bufferSize {
			break
		}
		err := w.flush()
		if err == nil && w.spooled >= min(int64(firstPartSize)<<(w.parts/1000), maxPartSize) {
			err = w.sendPart()
		}
		if err != nil {
			w.cancel(err)
		}
	}
	if err := context.Cause(w.ctx); err != nil {
		return 0, &fs.PathError{Op: "write", Path: w.path, Err: err}
	}
	return len(p), nil
}

func (w *writer) flush() (err error) {
	if w.spool == nil {
		if w.spool, err = (storage.Local{}).Temp(w.fs.TempDir); err != nil {
			return err
		}
	}
	w.checksum.Write(w.buffer)
	n, err := w.spool.WriteAt(w.buffer, w.spooled)
	w.spooled, w.buffer = w.spooled+int64(n), w.buffer[:0]
	return err
}

// take returns the part being filled. What it reads from stays in w.spool.
func (w *writer) take() (payload, error) {
	if w.spool == nil {
		return w.client.newPayload(w.buffer), nil
	}
	err := w.flush()
	part := w.client.newSpooledPayload(w.spool, w.spooled, w.checksum)
	w.checksum.Reset()
	w.spooled = 0
	return part, err
}

func (w *writer) sendPart() error {
	part, err := w.take()
	if err == nil && w.upload == nil {
		w.upload, err = w.client.startUpload(w.ctx, w.key, w.client.isAmazon)
	}
	if err != nil {
		return err
	}
	select {
	case w.fs.uploads <- struct{}{}:
	case <-w.ctx.Done():
		return context.Cause(w.ctx)
	}
	w.parts++
	number, spool := w.parts, w.spool
	w.spool = nil
	w.sending.Go(func() {
		defer func() { <-w.fs.uploads }()
		if spool != nil {
			defer spool.Close()
		}
		if err := w.upload.putPart(w.ctx, number, part); err != nil {
			w.cancel(err)
		}
	})
	return nil
}

func (w *writer) Close() error {
	defer w.Abort()
	if err := w.finish(); err != nil {
		return &fs.PathError{Op: "write", Path: w.path, Err: err}
	}
	return nil
}

func (w *writer) finish() error {
	if err := context.Cause(w.ctx); err != nil {
		return err
	}
	if w.upload == nil {
		whole, err := w.take()
		if err == nil {
			err = w.client.putObject(w.ctx, w.key, whole)
		}
		return err
	}
	if w.spooled > 0 || len(w.buffer) > 0 {
		if err := w.sendPart(); err != nil {
			return err
		}
	}
	w.sending.Wait()
	return w.upload.complete(w.ctx) // which fails at once if a part has
}

func (w *writer) Abort() {
	w.cancel(fs.ErrClosed)
	w.sending.Wait()
	if w.spool != nil {
		_ = w.spool.Close() // scratch space
	}
	if w.upload != nil {
		w.upload.abort(w.ctx)
	}
	w.spool, w.upload, w.buffer = nil, nil, nil
}
