package compress

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
)

// Hadoop frames snappy and lz4 in its own way. A stream is a row of blocks. A
// block is its plain size, then chunks that add up to it; a chunk is its
// compressed size, then raw snappy or LZ4. Sizes are big-endian int32s.

// maxChunk bounds a chunk, compressed or plain. Hadoop's default is 256 KiB.
const maxChunk = 32 << 20

// maxExpansion is the highest compression ratio of LZ4, and exceeds that of snappy.
const maxExpansion = 255

// nativeDecoderBytes is a 4 MiB block of the native formats, compressed and decompressed.
const nativeDecoderBytes = 9 << 20

var errChunk = errors.New("a chunk does not fit its block")

type blockDecoder struct {
	// expand decodes a chunk of at most limit plain bytes, reusing dst.
	expand func(dst, chunk []byte, limit int) ([]byte, error)
	// Files from the codec's own command start with magic, and go to native.
	magic  string
	native func(*bufio.Reader) io.Reader

	reserve ReserveFunc

	other        io.Reader
	src          *bufio.Reader
	owed         int // plain bytes that the current block has yet to yield
	chunk        bytes.Buffer
	plain, ready []byte
}

func (d *blockDecoder) reset(src *bufio.Reader) error {
	d.src, d.owed, d.ready, d.other = src, 0, nil, nil
	if start, _ := src.Peek(len(d.magic)); string(start) == d.magic {
		d.other = d.native(src)
		return d.reserve(nativeDecoderBytes)
	}
	return nil
}

func (d *blockDecoder) Read(p []byte) (int, error) {
	if d.other != nil {
		return d.other.Read(p)
	}
	for len(d.ready) == 0 {
		if err := d.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, d.ready)
	d.ready = d.ready[n:]
	return n, nil
}

func (d *blockDecoder) next() (err error) {
	for d.owed == 0 {
		if d.owed, err = d.size(); err != nil {
			return err
		}
	}
	size, err := d.size()
	if err != nil {
		return noEOF(err)
	}
	if size > maxChunk {
		return fmt.Errorf("a chunk claims %d bytes, and the limit is %d", size, maxChunk)
	}
	limit := min(d.owed, maxChunk, maxExpansion*size)
	if err := d.reserve(int64(2*size + limit)); err != nil {
		return err
	}
	d.chunk.Reset() // it grows as bytes arrive, not by what a header claims
	if _, err := io.CopyN(&d.chunk, d.src, int64(size)); err != nil {
		return noEOF(err)
	}
	if d.plain, err = d.expand(d.plain[:0], d.chunk.Bytes(), limit); err != nil {
		return err
	}
	d.owed -= len(d.plain)
	d.ready = d.plain
	return nil
}

func (d *blockDecoder) size() (int, error) {
	b, err := d.src.Peek(4)
	if err != nil {
		if len(b) > 0 {
			err = noEOF(err)
		}
		return 0, err
	}
	size := int32(binary.BigEndian.Uint32(b))
	if size < 0 {
		return 0, errors.New("a size is negative")
	}
	_, err = d.src.Discard(4)
	return int(size), err
}

func newSnappyDecoder(reserve ReserveFunc) decoder {
	return &blockDecoder{
		reserve: reserve,
		magic:   snappyMagic,
		native:  func(src *bufio.Reader) io.Reader { return s2.NewReader(src) },
		expand: func(dst, chunk []byte, limit int) ([]byte, error) {
			if n, err := s2.DecodedLen(chunk); err != nil || n > limit {
				return nil, errChunk
			}
			return s2.Decode(dst, chunk)
		},
	}
}

func newLZ4Decoder(reserve ReserveFunc) decoder {
	return &blockDecoder{
		reserve: reserve,
		magic:   lz4Magic,
		native:  func(src *bufio.Reader) io.Reader { return lz4.NewReader(src) },
		expand: func(dst, chunk []byte, limit int) ([]byte, error) {
			dst = slices.Grow(dst, limit)[:limit]
			n, err := lz4.UncompressBlock(chunk, dst)
			if err != nil {
				return nil, errChunk
			}
			return dst[:n], nil
		},
	}
}

// chunkSize is within what Hadoop's snappy and lz4 readers take as one chunk.
const chunkSize = 192 << 10

// newChunkEncoding writes Hadoop blocks of one chunk each.
func newChunkEncoding(getBound func(size int) int, compressChunk func(dst, chunk []byte) (int, error)) *encoding {
	const headerSize = 8
	return &encoding{blockSize: 4 * chunkSize, compressBlock: func(dst, _, block []byte, _ bool) ([]byte, error) {
		// Only an empty stream has a block of size zero, since Hadoop stops reading
		// there even if more files are concatenated.
		if len(block) == 0 {
			return append(dst, 0, 0, 0, 0), nil
		}
		for chunk := range slices.Chunk(block, chunkSize) {
			start, maxSize := len(dst), headerSize+getBound(len(chunk))
			dst = slices.Grow(dst, maxSize)
			n, err := compressChunk(dst[start+headerSize:start+maxSize], chunk)
			if err != nil {
				return nil, err
			}
			dst = binary.BigEndian.AppendUint32(dst, uint32(len(chunk)))
			dst = binary.BigEndian.AppendUint32(dst, uint32(n))[:start+headerSize+n]
		}
		return dst, nil
	}}
}

var (
	snappyEncoding = newChunkEncoding(s2.MaxEncodedLen, func(dst, chunk []byte) (int, error) {
		return len(s2.EncodeSnappy(dst, chunk)), nil
	})
	lz4Encoding = newChunkEncoding(lz4.CompressBlockBound, func(dst, chunk []byte) (int, error) {
		return lz4.CompressBlock(chunk, dst, nil)
	})
)
