package hdfs

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"sort"
	"strings"

	"github.com/colinmarc/hdfs/v2"
)

// openWithLength opens a file and returns its readable length. While a writer has
// the file open, that exceeds the NameNode's length: only the DataNodes know how
// much of the last block has been flushed.
func (c *cluster) openWithLength(name string) (*hdfs.FileReader, int64, error) {
	r, err := c.Open(name)
	if err != nil || r.Stat().IsDir() {
		return r, 0, err
	}
	fileStatus, length := status(r.Stat()), r.Stat().Size()
	if fileStatus.GetEcPolicy() != nil {
		return nil, 0, errErasureCoded
	}
	// The first Read locates the blocks and asks a DataNode for the length of the
	// last. It requests only those below Length, which omits a newly started block.
	fileStatus.Length = new(uint64(math.MaxInt64))
	_, err = r.Read(nil)
	fileStatus.Length = new(uint64(length))
	if answer, ok := errors.AsType[javaError](err); ok && strings.HasSuffix(answer.Exception(), ".ReplicaNotFoundException") {
		return r, length, nil // the last block is allocated, and has no data yet
	} else if err != nil {
		return nil, 0, err
	}
	// The client exposes the result only as the upper bound of Seek, which does no I/O.
	length += int64(sort.Search(math.MaxInt>>1, func(extra int) bool {
		_, err := r.Seek(length+int64(extra)+1, io.SeekStart)
		return err != nil
	}))
	_, err = r.Seek(0, io.SeekStart)
	return r, length, err
}

// queryLength returns the readable length of the entry fi at name. If the file
// cannot be opened, it returns the NameNode's length, so that the file can still be
// listed and deleted. Open reports the error.
func (c *cluster) queryLength(name string, fi fs.FileInfo) int64 {
	if fi.IsDir() {
		return fi.Size()
	}
	r, length, err := c.openWithLength(name)
	if err != nil {
		return fi.Size()
	}
	defer r.Close()
	return length
}

// mayHaveOpenFiles reports whether a listing needs queryLength, which costs two
// RPCs for each file. The NameNode charges an unfinished block at the full block
// size, so a directory that is charged exactly its files' lengths has none.
func (c *cluster) mayHaveOpenFiles(directory string, entries []fs.FileInfo) bool {
	var expectedBytes int64
	for _, fi := range entries {
		if fi.IsDir() {
			return true // a summary would traverse the whole subtree
		}
		expectedBytes += fi.Size() * int64(status(fi).GetBlockReplication())
	}
	summary, err := c.GetContentSummary(directory)
	return err != nil || summary.SizeAfterReplication() != expectedBytes
}
