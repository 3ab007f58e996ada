package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/riffle-mr/riffle/internal/compress"
)

var errPageSize = errors.New("a page is larger than its header says")

var getZstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true)) // the options are valid
	return decoder
})

// decompress decodes src to the front of dst, and returns its size.
func decompress(codec format.CompressionCodec, dst, src []byte) (size int, err error) {
	if len(src) == 0 { // not valid compressed data, but writers store a page with no values so
		return 0, nil
	}
	switch codec {
	case format.Snappy:
		if size, err = s2.DecodedLen(src); err == nil && size <= len(dst) {
			_, err = s2.Decode(dst, src)
		}
	case format.Zstd:
		var decoded []byte
		decoded, err = getZstdDecoder().DecodeAll(src, dst[:0])
		size = len(decoded)
	case format.Gzip:
		gzip, _ := compress.Named("gzip") // the name is valid
		var r io.ReadCloser
		if r, err = gzip.NewReader(bytes.NewReader(src)); err == nil {
			defer r.Close()
			size, err = readToEnd(dst, r)
		}
	case format.Brotli:
		size, err = readToEnd(dst, brotli.NewReader(bytes.NewReader(src)))
	case format.Lz4, format.Lz4Raw:
		if codec == format.Lz4 && decompressHadoopLz4(dst, src) {
			return len(dst), nil
		}
		size, err = lz4.UncompressBlock(src, dst)
	default:
		return 0, fmt.Errorf("the Parquet compression %v is not supported: rewrite the file with snappy or zstd", codec)
	}
	if err == nil && size > len(dst) {
		err = errPageSize
	}
	if err != nil {
		return 0, NewCorruptError(err)
	}
	return size, nil
}

// readToEnd also checks any checksum of r. It uses one byte of capacity after dst.
func readToEnd(dst []byte, r io.Reader) (size int, err error) {
	for dst = dst[:len(dst)+1]; err == nil && size < len(dst); {
		var count int
		count, err = r.Read(dst[size:])
		size += count
	}
	if errors.Is(err, io.EOF) {
		return size, nil
	}
	return size, err
}

// decompressHadoopLz4 reports whether src is blocks in Hadoop's framing that fill dst. Other
// writers used the same codec number for one raw block.
func decompressHadoopLz4(dst, src []byte) bool {
	for len(src) >= 8 {
		size, storedSize := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; size > len(dst) || storedSize > len(src) {
			return false
		}
		if count, err := lz4.UncompressBlock(src[:storedSize], dst[:size]); err != nil || count != size {
			return false
		}
		dst, src = dst[size:], src[storedSize:]
	}
	return len(src) == 0 && len(dst) == 0
}
