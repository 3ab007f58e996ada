package seqfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"

	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/view"
	"github.com/riffle-mr/riffle/writable"
)

// How many uncompressed bytes lie between syncs: Hadoop's defaults.
const (
	syncInterval = 100 << 10
	blockSize    = 1_000_000
)

// fileWriter gathers an encoder's records into blocks, and writes each
// after a sync. Where a block ends depends on the records alone.
type fileWriter struct {
	header
	w        io.Writer
	pipeline *compress.Pipeline
	err      error
}

// cutRecord takes the first record from an encoder's bytes.
func cutRecord(b []byte) (key, value, rest []byte) {
	size, keySize := binary.BigEndian.Uint32(b), binary.BigEndian.Uint32(b[4:])
	b = b[recordPrefix:]
	return b[:keySize], b[keySize:size], b[size:]
}

func (f *fileWriter) Write(p []byte) (int, error) {
	limit := syncInterval
	if f.blocks {
		limit = blockSize
	}
	for rest := p; len(rest) > 0 && f.err == nil; {
		from := rest
		for len(rest) > 0 && len(f.pipeline.Block())+len(from)-len(rest) < limit {
			_, _, rest = cutRecord(rest)
		}
		if f.pipeline.Append(from[:len(from)-len(rest)]); len(f.pipeline.Block()) >= limit {
			f.submitBlock(false)
		}
	}
	if f.err != nil {
		return 0, f.err
	}
	return len(p), nil
}

func (f *fileWriter) Close() error {
	if f.err == nil && len(f.pipeline.Block()) > 0 {
		f.submitBlock(true)
	}
	if f.fail(f.pipeline.Close()); f.err == nil && f.sync == "" {
		f.writeHeader(nil)
	}
	return f.err
}

func (f *fileWriter) submitBlock(isLast bool) {
	switch {
	case f.blocks:
		f.fail(f.pipeline.Submit(f.compressBlock, f.codec.WorkingBytes()+2*int64(len(f.pipeline.Block())), isLast))
	case f.codec != nil:
		f.fail(f.pipeline.Submit(f.compressRecords, f.codec.WorkingBytes(), isLast))
	default:
		f.fail(f.pipeline.Submit(nil, 0, isLast))
	}
}

// writeBody writes one block as the file stores it, after the header or a sync.
func (f *fileWriter) writeBody(body []byte) error {
	first := f.sync == ""
	if first {
		f.writeHeader(body)
	}
	if !first || f.blocks {
		f.write([]byte(f.sync))
	}
	if f.err == nil && bytes.Contains(body, []byte(f.sync)[len(syncEscape):]) {
		f.err = errors.New("a record holds this file's own sync mark, so it could not be split: set any Metadata in seqfile.Output to change the mark")
	}
	f.write(body)
	return f.err
}

// writeHeader derives the marker from the start of the file. That makes equal
// jobs give equal bytes, yet lets a file hold other SequenceFiles as values.
func (f *fileWriter) writeHeader(start []byte) {
	head, err := f.encode()
	f.fail(err)
	sum := sha256.Sum256(append(bytes.Clone(head), start...))
	f.sync = syncEscape + string(sum[:markerSize])
	f.write(append(head, sum[:markerSize]...))
}

func (f *fileWriter) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *fileWriter) write(b []byte) {
	if f.err == nil && len(b) > 0 {
		_, f.err = f.w.Write(b)
	}
}

// compressRecords is the compress.BlockFunc that compresses each value alone.
func (f *fileWriter) compressRecords(dst, records []byte) (_ []byte, err error) {
	for len(records) > 0 && err == nil {
		start := len(dst)
		key, value, rest := cutRecord(records)
		if dst, err = f.codec.AppendStream(append(dst, records[:recordPrefix+len(key)]...), value); err == nil {
			err = putSizes(dst[start:], len(key))
		}
		records = rest
	}
	return dst, err
}

// compressBlock is the compress.BlockFunc that appends the record count and four
// compressed columns: the key sizes, the keys, the value sizes and the values.
func (f *fileWriter) compressBlock(dst, records []byte) ([]byte, error) {
	var columns [4]writable.Writer
	var recordCount, keyBytes, valueBytes int
	for rest := records; len(rest) > 0; recordCount++ {
		var key, value []byte
		key, value, rest = cutRecord(rest)
		keyBytes, valueBytes = keyBytes+len(key), valueBytes+len(value)
	}
	for i, size := range [...]int{recordCount, keyBytes, recordCount, valueBytes} {
		columns[i].Reset(make([]byte, 0, size))
	}
	for len(records) > 0 {
		var key, value []byte
		key, value, records = cutRecord(records)
		columns[0].VInt(int32(len(key)))
		columns[1].Raw(view.String(key))
		columns[2].VInt(int32(len(value)))
		columns[3].Raw(view.String(value))
	}
	var output writable.Writer
	output.Reset(dst)
	output.VInt(int32(recordCount))
	var compressed []byte
	for i := range columns {
		column, columnErr := columns[i].Result()
		var err error
		if compressed, err = f.codec.AppendStream(compressed[:0], column); cmp.Or(columnErr, err) != nil {
			return nil, cmp.Or(columnErr, err)
		}
		output.Text(view.String(compressed))
	}
	return output.Result()
}
