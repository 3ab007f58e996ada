package parquetfile

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/compress"
)

// A Codec compresses pages.
type Codec struct {
	id format.CompressionCodec
	// compress overwrites dst, whose length is getMaxCompressedBytes(len(src)).
	compress func(dst, src []byte) ([]byte, error)
	// stateBytes is the memory of one call to compress.
	stateBytes int64
}

func getMaxCompressedBytes(size int) int { return size + size/128 + 1024 }

// GetCodec returns the codec of a compression name. The default is snappy.
func GetCodec(name string) (Codec, error) {
	c, err := compress.Named(cmp.Or(name, "snappy"))
	if err != nil {
		return Codec{}, err
	}
	switch c.Name {
	case "snappy":
		return Codec{format.Snappy, compressSnappy, 0}, nil
	case "zstd":
		return Codec{format.Zstd, compressZstd, 3 << 20}, nil
	case "gzip":
		return Codec{format.Gzip, pq.Gzip.Encode, 1 << 20}, nil
	case "lz4":
		return Codec{format.Lz4Raw, pq.Lz4Raw.Encode, 1 << 20}, nil
	}
	return Codec{}, fmt.Errorf("a Parquet file cannot be compressed with %s: use snappy, zstd, gzip or lz4", c.Name)
}

// compressSnappy spends less time on match search than parquet-go's encoder.
func compressSnappy(dst, src []byte) ([]byte, error) { return s2.EncodeSnappy(dst, src), nil }

// zstdEncoders have a window of two pages. The default would take 16 MiB each.
var zstdEncoders = sync.Pool{New: func() any {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2*pageValueBytes), // the options are valid
		zstd.WithZeroFrames(true), zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))
	return encoder
}}

func compressZstd(dst, src []byte) ([]byte, error) {
	encoder := zstdEncoders.Get().(*zstd.Encoder)
	defer zstdEncoders.Put(encoder)
	return encoder.EncodeAll(src, dst[:0]), nil
}
