package hdfs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/riffle-mr/riffle/storage"
	"github.com/riffle-mr/riffle/storage/internal/remote"
)

// A writer recovers from a failed pipeline by abandoning the open block and writing
// it again without the failed DataNode. It reads the block's acknowledged bytes
// back from a surviving replica, so it retains only the unacknowledged ones.
//
// The client's own DatanodeRecovery option stays off: it never sends updatePipeline
// to the NameNode, and cannot recover a pipeline that fails during setup.

const (
	// tailSize bounds the unacknowledged bytes: six packets in flight, a partial
	// packet in the client's buffer, and one write that the client accepts after a failure.
	tailSize = 8 * packetSize
	// maxRewrites is the number of attempts to rewrite a block after one failure.
	maxRewrites = 10
	// rewriteDelay is added to the delay before each successive attempt.
	rewriteDelay = 500 * time.Millisecond
)

// A tailBuffer is a ring buffer of the last tailSize bytes of a stream.
type tailBuffer struct {
	data        []byte
	oldestIndex int
}

func (t *tailBuffer) appendBytes(p []byte) {
	growth := min(len(p), tailSize-len(t.data))
	t.data = append(t.data, p[:growth]...)
	for p = p[growth:]; len(p) > 0; {
		n := copy(t.data[t.oldestIndex:], p)
		p, t.oldestIndex = p[n:], (t.oldestIndex+n)%tailSize
	}
}

// getSuffix returns a copy of the last size bytes, or of all if there are fewer.
func (t *tailBuffer) getSuffix(size int64) []byte {
	data := slices.Concat(t.data[t.oldestIndex:], t.data[:t.oldestIndex])
	return data[max(int64(len(data))-size, 0):]
}

// runWithRecovery calls operation. After a pipeline failure it restores the file's
// first w.written bytes and calls operation again.
func (w *writer) runWithRecovery(operation func() error) error {
	err := operation()
	if !hdfs.IsErrWritePipelineFailed(err) {
		return err
	}
	var backup blockBackup
	defer backup.closeSpool()
	var previousSuspects []dataNode
	for attempt := 0; attempt < maxRewrites && hdfs.IsErrWritePipelineFailed(err); attempt++ {
		located := getOpenBlock(w.file)
		if !located.IsValid() {
			return errors.Join(err, errClientLayout)
		}
		if err := w.sleep(time.Duration(attempt) * rewriteDelay); err != nil {
			return err
		}
		failed := w.cluster.decodeBlock(located)
		w.suspects = w.findSuspects(failed.nodes, getFailedIndex(err), previousSuspects)
		previousSuspects = append(previousSuspects, w.suspects...)
		if attempt == 0 || backup.offset != failed.offset {
			if backupErr := w.backUpBlock(&backup, failed.offset); backupErr != nil {
				// Not wrapped: classify would reduce the message to one of its causes.
				return cmp.Or(context.Cause(w.ctx), fmt.Errorf("%s, and the block at offset %d cannot be read back: %s", err.Error(), failed.offset, backupErr.Error()))
			}
		}
		if err = w.rewriteBlock(&backup); err == nil {
			err = operation()
		}
	}
	if err == nil {
		w.cluster.excluded.addNodes(w.suspects...)
	}
	w.suspects = nil
	return err
}

// findSuspects returns the nodes of a failed pipeline that the next attempt omits.
// The client does not report which node failed a pipeline's setup, so if all accept
// connections and failedIndex is -1, each attempt omits a different one.
func (w *writer) findSuspects(pipeline []dataNode, failedIndex int, previousSuspects []dataNode) []dataNode {
	var group sync.WaitGroup
	dialErrors := make([]error, len(pipeline))
	for i, node := range pipeline {
		group.Go(func() {
			connection, err := w.fs.dial(w.ctx, "tcp", node.address)
			if dialErrors[i] = err; err == nil {
				_ = connection.Close() // nothing was sent
			}
		})
	}
	group.Wait()
	var unreachable []dataNode
	for i, node := range pipeline {
		if dialErrors[i] != nil && w.ctx.Err() == nil {
			unreachable = append(unreachable, node)
		}
	}
	switch {
	case len(unreachable) > 0:
		w.cluster.excluded.addNodes(unreachable...)
		return nil
	case failedIndex >= 0 && failedIndex < len(pipeline):
		return pipeline[failedIndex:][:1]
	}
	candidates := append(removeNodes(pipeline, previousSuspects), pipeline...)
	return candidates[:min(len(candidates), 1)]
}

// A blockBackup holds the bytes of a file from offset, where a block starts: first
// spoolSize bytes in a local temporary file, then tail.
type blockBackup struct {
	offset, spoolSize int64
	spool             storage.TempFile
	tail              []byte
}

func (b *blockBackup) closeSpool() {
	if b.spool != nil {
		_ = b.spool.Close() // its contents are no longer needed
	}
}

// backUpBlock sets backup to the bytes written from offset.
func (w *writer) backUpBlock(backup *blockBackup, offset int64) (err error) {
	backup.closeSpool()
	tail := w.tail.getSuffix(w.written - offset)
	*backup = blockBackup{offset: offset, spoolSize: w.written - offset - int64(len(tail)), tail: tail}
	if backup.spoolSize == 0 {
		return nil
	}
	if backup.spool, err = (storage.Local{}).Temp(""); err != nil {
		return err
	}
	return w.fs.on(w.ctx, "read", w.url, func(c *cluster, name string) error {
		reader, _, err := c.openWithLength(name)
		if err != nil {
			return err
		}
		defer reader.Close()
		if status(reader.Stat()).GetFileId() != w.fileID {
			return remote.ErrChanged
		}
		if _, err = reader.Seek(offset, io.SeekStart); err == nil {
			_, err = io.CopyN(io.NewOffsetWriter(backup.spool, 0), reader, backup.spoolSize)
		}
		return err
	})
}

// rewriteBlock replaces the open block with a new one that holds backup.
func (w *writer) rewriteBlock(backup *blockBackup) error {
	if err := w.awaitNameNode(); err != nil {
		return err
	}
	if err := w.file.Abandon(); err != nil {
		return err
	}
	if err := w.reopenFile(backup.offset); err != nil || backup.offset == w.written {
		return err
	}
	if err := w.startBlock(); err != nil {
		return err
	}
	if _, err := io.Copy(w.file, io.MultiReader(io.NewSectionReader(backup.spool, 0, backup.spoolSize), bytes.NewReader(backup.tail))); err != nil {
		return err
	}
	return w.syncFile()
}

// reopenFile replaces w.file, which has no open block, with a writer that appends at size.
func (w *writer) reopenFile(size int64) error {
	return w.fs.on(w.ctx, "append to", w.url, func(c *cluster, name string) error {
		info, err := c.Stat(name)
		if err != nil {
			return err
		}
		if status(info).GetFileId() != w.fileID || info.Size() != size {
			return remote.ErrChanged
		}
		// A NameNode refuses to append to an open file, even for the lease's holder.
		isClosed, err := c.RecoverLease(name)
		if answer, ok := errors.AsType[javaError](err); ok && strings.HasSuffix(answer.Exception(), ".AlreadyBeingCreatedException") || err == nil && !isClosed {
			return errors.New("no DataNode has reported the file's last block") // retried
		} else if err != nil {
			return err
		}
		file, err := c.Append(name)
		if err == nil {
			w.file = file
		}
		return err
	})
}

// startBlock precedes the first write to each block, and removes excluded DataNodes
// from its pipeline. If there are none, it leaves the allocation to that write.
func (w *writer) startBlock() error {
	if err := w.awaitNameNode(); err != nil {
		return err
	}
	excluded := append(w.cluster.excluded.getNodes(), w.suspects...)
	if len(excluded) == 0 {
		return nil
	}
	// Only a new FileWriter allocates a block without connecting to its pipeline.
	if getOpenBlock(w.file).IsValid() {
		if err := w.closeFile(); err != nil {
			return err
		}
		if err := w.reopenFile(w.written); err != nil {
			return err
		}
	}
	// The client cannot send the exclusions to the NameNode, so it requests spare
	// nodes. If a quota or dfs.replication.max forbids that, the pipeline is shorter.
	replication := int(w.cluster.replication)
	_ = w.cluster.SetReplication(w.name, uint16(replication+min(len(excluded), replication)))
	_, allocationErr := w.file.Write(nil)
	err := w.fs.on(w.ctx, "set the replication of", w.url, func(c *cluster, name string) error {
		return c.SetReplication(name, uint16(replication))
	})
	if err != nil || allocationErr != nil {
		return cmp.Or(allocationErr, err)
	}
	return w.cluster.selectPipeline(w.file, func(nodes []dataNode) []dataNode {
		if remaining := removeNodes(nodes, excluded); len(remaining) > 0 {
			nodes = remaining
		}
		return nodes[:min(len(nodes), replication)]
	})
}
