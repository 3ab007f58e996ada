// Package intermediate holds the data that one stage hands to another: a private
// binary format, and a store that keeps such files in memory while the pool allows.
//
//	file   = { block }
//	block  = marker uint32(len(body)) uint32(crc32c(body)) body
//	body   = uint64(number of the first record) { record }
//	record = uvarint(len(payload)) payload
//
// The marker is random for each file, so a split can find its first block by
// searching. Where blocks end depends only on the records, so a sample of a file
// does not depend on the workers that wrote it.
package intermediate

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

const (
	markerSize = 16
	headerSize = markerSize + 8
	numberSize = 8
	// blockSize is small enough that a sample reaches many blocks.
	blockSize = 16 << 10
	// writeSize is how many bytes of blocks are gathered for one write.
	writeSize = 128 << 10
)

func computeChecksum(body []byte) uint32 {
	return crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli))
}

// AppendRecord adds one record to dst.
func AppendRecord(dst, payload []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(payload))), payload...)
}

// Format writes files of records from AppendRecord. It is an output.FileFormat.
type Format struct{}

// Extension implements output.FileFormat.
func (Format) Extension(compression string) (string, error) {
	if compression != "" {
		return "", errors.New("results that stay in the program cannot be compressed")
	}
	return "", nil
}

// NewFile implements output.FileFormat.
func (Format) NewFile(w io.Writer, _ string) (io.WriteCloser, error) {
	// The first byte keeps a file from starting like a signature or a byte order mark.
	return &fileWriter{w: w, marker: ("=" + rand.Text())[:markerSize], blockStart: -1}, nil
}

type fileWriter struct {
	w           io.Writer
	marker      string
	buf         []byte
	blockStart  int // where in buf the open block starts, or -1
	recordCount uint64
}

// Write takes whole records.
func (f *fileWriter) Write(records []byte) (int, error) {
	for rest := records; len(rest) > 0; {
		if f.blockStart < 0 {
			f.blockStart = len(f.buf)
			f.buf = binary.LittleEndian.AppendUint64(append(append(f.buf, f.marker...), make([]byte, headerSize-markerSize)...), f.recordCount)
		}
		used := len(f.buf) - f.blockStart
		size, isFull := 0, false
		for size < len(rest) && !isFull {
			length, n := binary.Uvarint(rest[size:])
			if isFull = used+size+n+int(length) > blockSize; !isFull || used+size == headerSize+numberSize {
				size, f.recordCount = size+n+int(length), f.recordCount+1
			}
		}
		if f.buf, rest = append(f.buf, rest[:size]...), rest[size:]; isFull {
			if err := f.endBlock(writeSize); err != nil {
				return 0, err
			}
		}
	}
	return len(records), nil
}

// endBlock closes any open block, and writes buf if it has minSize bytes.
func (f *fileWriter) endBlock(minSize int) error {
	if f.blockStart >= 0 {
		header := f.buf[f.blockStart:]
		binary.LittleEndian.PutUint32(header[markerSize:], uint32(len(header)-headerSize))
		binary.LittleEndian.PutUint32(header[markerSize+4:], computeChecksum(header[headerSize:]))
		f.blockStart = -1
	}
	if len(f.buf) < minSize {
		return nil
	}
	_, err := f.w.Write(f.buf)
	if f.buf = f.buf[:0]; cap(f.buf) > 4*writeSize {
		f.buf = nil
	}
	return err
}

func (f *fileWriter) Close() error { return f.endBlock(1) }
