// Package avrofile reads and writes the header and blocks of Avro object container files.
// Unlike package ocf, it reads from any sync marker, and reserves its memory from the pool.
package avrofile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"

	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/input"
)

const (
	// MaxHeaderBytes limits the schema and other metadata of a file.
	MaxHeaderBytes = 4 << 20
	// MaxBlockBytes limits a block, both as stored and decompressed.
	MaxBlockBytes = 256 << 20

	magic      = "Obj\x01"
	markerSize = 16
)

var (
	errTruncated     = errors.New("the Avro file is truncated")
	errBlockTooLarge = fmt.Errorf("an Avro block exceeds the limit of %d MiB; write the file with smaller blocks", MaxBlockBytes>>20)
)

// NewCorruptError returns the error for a file that violates the format.
func NewCorruptError(format string, args ...any) error {
	return fmt.Errorf("corrupt Avro file: "+format, args...)
}

// A Reader reads the blocks of one file. After an error it must not be used.
type Reader struct {
	// Schema is JSON text, and Codec the value of avro.codec.
	Schema, Codec string
	// Offset is that of the next block.
	Offset int64

	source  *bufio.Reader
	marker  []byte
	reserve func(size int64) error
	// The sizes are what each buffer, and the decompressor, has asked to reserve.
	stored, decompressed                      []byte
	storedSize, decompressedSize, decoderSize int64
	inflater                                  io.ReadCloser
}

// NewReader reads the header, or returns io.EOF if source is empty. The reader passes its
// total size in bytes to reserve before it makes a large allocation.
func NewReader(source io.Reader, reserve func(size int64) error) (*Reader, error) {
	r := &Reader{source: bufio.NewReader(source), reserve: reserve, Codec: "null"}
	if start, err := r.source.Peek(len(magic)); err != nil && (len(start) == 0 || !errors.Is(err, io.EOF)) {
		return nil, err
	} else if string(start) != magic {
		return nil, errors.New("the file lacks the signature of an Avro object container file; if it is compressed as a whole, decompress it first")
	}
	_, _ = r.readBytes(int64(len(magic))) // Peek has buffered them
	if err := r.readMetadata(); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"null", "deflate", "snappy", "zstandard", "bzip2", "xz"}, r.Codec) {
		return nil, fmt.Errorf("unknown Avro codec %.40q", r.Codec)
	}
	marker, err := r.readBytes(markerSize)
	r.marker = bytes.Clone(marker)
	return r, err
}

func (r *Reader) readMetadata() error {
	readString := func() (string, error) {
		size, err := r.readLong()
		if err != nil {
			return "", err
		} else if size > MaxHeaderBytes-r.Offset {
			return "", fmt.Errorf("the Avro schema and metadata exceed the limit of %d MiB", MaxHeaderBytes>>20)
		}
		text, err := r.readBytes(size)
		return string(text), err
	}
	for {
		entryCount, err := r.readLong()
		if err == nil && entryCount < 0 {
			entryCount = -entryCount
			_, err = r.readLong() // the size of the entries
		}
		if err != nil || entryCount <= 0 {
			return err
		}
		for range entryCount {
			key, err := readString()
			if err != nil {
				return err
			}
			switch value, err := readString(); {
			case err != nil:
				return err
			case key == "avro.schema":
				r.Schema = value
			case key == "avro.codec":
				r.Codec = value
			}
		}
	}
}

func (r *Reader) readLong() (int64, error) {
	encoded, err := r.source.Peek(binary.MaxVarintLen64)
	n, size := binary.Varint(encoded)
	switch {
	case size > 0:
		r.Offset += int64(size)
		_, err = r.source.Discard(size)
		return n, err
	case size < 0 || err == nil:
		return 0, NewCorruptError("an integer exceeds 64 bits")
	case errors.Is(err, io.EOF):
		return 0, errTruncated
	}
	return 0, err
}

// readBytes returns bytes that are valid until its next call.
func (r *Reader) readBytes(size int64) (_ []byte, err error) {
	if size < 0 {
		return nil, NewCorruptError("negative size %d", size)
	}
	r.stored, err = input.ReadAll(r.source, r.stored, int(size), r.newReserveFunc(&r.storedSize))
	if r.Offset += size; err == nil && int64(len(r.stored)) < size {
		err = errTruncated
	}
	return r.stored, err
}

func (r *Reader) newReserveFunc(component *int64) func(size int64) error {
	return func(size int64) error {
		*component = max(*component, size)
		return r.reserve(r.storedSize + r.decompressedSize + r.decoderSize)
	}
}

// SeekMarker moves to the block after the first sync marker that starts at or after offset
// in file, which must be the reader's source. If none starts before end, IsPast(end) is true.
func (r *Reader) SeekMarker(file *io.SectionReader, offset, end int64) error {
	if !r.IsPast(offset) {
		r.source = bufio.NewReaderSize(io.NewSectionReader(file, offset, file.Size()-offset), 64<<10)
		for r.Offset = offset; ; {
			window, err := r.source.Peek(r.source.Size())
			if i := bytes.Index(window, r.marker); i >= 0 {
				r.Offset += int64(i + markerSize)
				_, err = r.source.Discard(i + markerSize)
				return err
			} else if err != nil && !errors.Is(err, io.EOF) {
				return err
			} else if err != nil || r.Offset >= end {
				r.Offset = math.MaxInt64
				return nil
			}
			discardedCount, _ := r.source.Discard(len(window) - markerSize + 1) // Peek has buffered them
			r.Offset += int64(discardedCount)
		}
	}
	return nil
}

// IsPast reports whether the sync marker before the next block starts at or after offset.
func (r *Reader) IsPast(offset int64) bool { return r.Offset-markerSize >= offset }

// ReadBlockHeader returns the record count and stored size of the next block, or io.EOF.
func (r *Reader) ReadBlockHeader() (recordCount, size int64, err error) {
	if _, err = r.source.Peek(1); err != nil {
		return 0, 0, err
	}
	if recordCount, err = r.readLong(); err == nil {
		size, err = r.readLong()
	}
	if err == nil && (recordCount < 0 || size < 0) {
		err = NewCorruptError("a block has %d records in %d bytes", recordCount, size)
	} else if size > MaxBlockBytes {
		err = errBlockTooLarge
	}
	return recordCount, size, err
}

// ReadBlock returns the next block, which is valid until the next call, or io.EOF.
func (r *Reader) ReadBlock() (recordCount int64, records []byte, err error) {
	recordCount, size, err := r.ReadBlockHeader()
	if err != nil {
		return 0, nil, err
	}
	stored, err := r.readBytes(size + markerSize)
	if err != nil {
		return 0, nil, err
	} else if !bytes.Equal(stored[size:], r.marker) {
		return 0, nil, NewCorruptError("a block does not end in the file's sync marker")
	} else if r.Codec == "null" || size == 0 {
		return recordCount, stored[:size], nil
	}
	err = r.decompressBlock(stored[:size])
	return recordCount, r.decompressed, err
}

func (r *Reader) decompressBlock(stored []byte) (err error) {
	var decoder io.ReadCloser
	switch r.Codec {
	case "snappy":
		return r.decompressSnappy(stored)
	case "deflate":
		if r.inflater == nil {
			r.inflater = flate.NewReader(nil)
		}
		decoder, err = r.inflater, r.inflater.(flate.Resetter).Reset(bytes.NewReader(stored), nil)
	default:
		codec := compress.ForPath(map[string]string{"zstandard": ".zst", "bzip2": ".bz2", "xz": ".xz"}[r.Codec])
		reader := codec.NewReservingReader(r.newReserveFunc(&r.decoderSize))
		decoder, err = reader, reader.Reset(bytes.NewReader(stored))
	}
	if err == nil {
		defer decoder.Close()
		r.decompressed, err = input.ReadAll(decoder, r.decompressed, MaxBlockBytes+1, r.newReserveFunc(&r.decompressedSize))
	}
	if err != nil {
		return fmt.Errorf("decompressing an Avro block with %s: %w", r.Codec, err)
	} else if len(r.decompressed) > MaxBlockBytes {
		return errBlockTooLarge
	}
	return nil
}

// decompressSnappy takes a raw Snappy block and the big-endian CRC-32 of its content.
func (r *Reader) decompressSnappy(stored []byte) error {
	body := stored[:max(len(stored)-crc32.Size, 0)]
	size, err := snappy.DecodedLen(body)
	if err == nil && size > MaxBlockBytes {
		return errBlockTooLarge
	} else if err == nil && size > cap(r.decompressed) {
		if err := r.newReserveFunc(&r.decompressedSize)(2 * int64(size)); err != nil {
			return err
		}
	}
	if err == nil {
		r.decompressed, err = snappy.Decode(r.decompressed[:cap(r.decompressed)], body)
	}
	if err != nil || crc32.ChecksumIEEE(r.decompressed) != binary.BigEndian.Uint32(stored[len(body):]) {
		return NewCorruptError("a snappy block is invalid or fails its checksum")
	}
	return nil
}
