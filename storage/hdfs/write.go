package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"syscall"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/riffle-mr/riffle/storage"
)

const (
	// packetSize is the client's unit of transfer, and the size limit of each write to it.
	packetSize = 64 << 10
	// syncTimeout is how long a pipeline gets to acknowledge a sync.
	syncTimeout = 2 * time.Minute
	// maxReplicating is how long DataNodes get to report a file's last block.
	maxReplicating = 2 * time.Minute
)

// Create implements storage.FS.
func (h *FS) Create(ctx context.Context, url string) (storage.Writer, error) {
	w := &writer{ctx: ctx, fs: h, url: url}
	err := h.on(ctx, "create", url, func(c *cluster, name string) (err error) {
		w.cluster, w.name = c, name
		w.file, w.fileID, err = h.create(c, name)
		return err
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (h *FS) create(c *cluster, name string) (*hdfs.FileWriter, uint64, error) {
	// A few tries, since another process may prune a folder that is still empty.
	for try := 0; ; try++ {
		file, err := c.CreateFile(name, int(c.replication), c.blockSize, 0o666&^h.umask)
		if err != nil && (try == 10 || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist)) {
			return nil, 0, err
		}
		var fi fs.FileInfo
		if errors.Is(err, fs.ErrNotExist) {
			err = c.MkdirAll(path.Dir(name), 0o777&^h.umask)
		} else if fi, err = c.Stat(name); err == nil {
			switch {
			case fi.IsDir():
				err = syscall.EISDIR
			case file == nil:
				err = c.Remove(name)
			case status(fi).GetEcPolicy() != nil:
				err = cmp.Or(c.Remove(name), errErasureCoded)
			default:
				return file, status(fi).GetFileId(), nil
			}
		}
		if err != nil {
			return nil, 0, err
		}
	}
}

// A writer writes one file. recovery.go handles the failure of its DataNodes.
type writer struct {
	ctx       context.Context
	fs        *FS
	cluster   *cluster
	url, name string
	file      *hdfs.FileWriter
	fileID    uint64
	written   int64
	tail      tailBuffer
	suspects  []dataNode // omitted from the pipeline during one recovery attempt
	err       error
	done      bool
}

func (w *writer) Write(p []byte) (n int, err error) {
	blockSize := w.cluster.blockSize
	for n < len(p) && w.err == nil {
		packet := p[n:][:min(int64(len(p)-n), packetSize, blockSize-w.written%blockSize)]
		if w.fail(w.runWithRecovery(func() error { return w.writePacket(packet) })); w.err == nil {
			w.tail.appendBytes(packet)
			w.written += int64(len(packet))
			n += len(packet)
		}
	}
	return n, w.err
}

// writePacket writes packet, which does not cross a block boundary, at w.written.
func (w *writer) writePacket(packet []byte) error {
	err := context.Cause(w.ctx)
	if err == nil && w.written%w.cluster.blockSize == 0 {
		err = w.startBlock()
	}
	if err == nil {
		_, err = w.file.Write(packet)
	}
	// A DataNode does not sync a block on closing it, unless it is asked to.
	if err == nil && (w.written+int64(len(packet)))%w.cluster.blockSize == 0 {
		err = w.syncFile()
	}
	return err
}

// syncFile sets a deadline of its own, because the client's heartbeats extend the
// connection's deadline even if the DataNode has stopped responding.
func (w *writer) syncFile() error {
	// SetDeadline fails only on a closed connection, which Sync reports.
	_ = w.file.SetDeadline(time.Now().Add(syncTimeout))
	err := w.file.Sync()
	_ = w.file.SetDeadline(time.Time{})
	return err
}

// awaitNameNode waits out a failover ahead of a call that cannot be repeated.
func (w *writer) awaitNameNode() error {
	return w.fs.on(w.ctx, "stat", w.url, func(c *cluster, name string) error {
		_, err := c.Stat(name)
		return err
	})
}

// sleep returns after duration, or with an error once w.ctx is canceled.
func (w *writer) sleep(duration time.Duration) error {
	select {
	case <-time.After(duration):
	case <-w.ctx.Done():
	}
	return context.Cause(w.ctx)
}

func (w *writer) fail(err error) {
	if err != nil && w.err == nil {
		w.err = &fs.PathError{Op: "write", Path: w.url, Err: classify(err)}
	}
}

func (w *writer) Close() error {
	defer w.Abort()
	if w.err == nil {
		w.fail(w.finish())
	}
	w.done = w.done || w.err == nil
	return w.err
}

// closeFile finalizes the open block, and waits until the NameNode has closed the file.
func (w *writer) closeFile() error {
	if err := w.syncFile(); err != nil {
		return err
	}
	if err := w.awaitNameNode(); err != nil {
		return err
	}
	err := w.file.Close()
	for delay := time.Millisecond; hdfs.IsErrReplicating(err) && delay < maxReplicating/2; delay *= 2 {
		if err = w.sleep(delay); err == nil {
			err = w.file.Close()
		}
	}
	return err
}

func (w *writer) finish() error {
	if err := w.runWithRecovery(w.closeFile); err != nil {
		return err
	}
	info, err := w.fs.Stat(w.ctx, w.url)
	if err == nil && info.Size != w.written {
		err = fmt.Errorf("the NameNode counts %d bytes, but %d were written", info.Size, w.written)
	}
	return err
}

func (w *writer) Abort() {
	w.fail(fs.ErrClosed)
	if !w.done {
		w.done = true
		_ = w.file.Abandon() // fails only if no block is open, or the NameNode is away
		_ = w.fs.Remove(context.WithoutCancel(w.ctx), w.url)
	}
}
