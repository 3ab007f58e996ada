package compress

import (
	"bufio"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow is the most history that the zstd command accepts by default.
const maxZstdWindow = 128 << 20

// With a concurrency of one the library starts no goroutines, so its coders can
// be pooled and dropped without being closed.
var zstdEncoders = sync.Pool{New: func() any {
	return must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true)))
}}

// zstdEncoding makes each block a frame.
var zstdEncoding = &encoding{
	blockSize: 2 << 20, workingBytes: maxPooledBytes,
	compressBlock: func(dst, _, block []byte, _ bool) ([]byte, error) {
		encoder := zstdEncoders.Get().(*zstd.Encoder)
		defer zstdEncoders.Put(encoder)
		return encoder.EncodeAll(block, dst), nil
	},
}

type zstdDecoder struct {
	*zstd.Decoder
	reserve      ReserveFunc
	frames       frameReader
	isInFrame    bool
	checksumSize int64
}

func newZstdDecoder(reserve ReserveFunc) decoder {
	d := &zstdDecoder{reserve: reserve}
	d.Decoder = must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)))
	d.frames.parseNext = d.parseNext
	return d
}

func (d *zstdDecoder) reset(src *bufio.Reader) error {
	d.frames.src, d.frames.remainingBytes, d.isInFrame = src, 0, false
	return d.Reset(&d.frames)
}

func (d *zstdDecoder) parseNext() (int64, error) {
	if d.isInFrame {
		return d.parseBlock()
	}
	data, err := d.frames.src.Peek(zstd.HeaderMaxSize)
	if len(data) == 0 {
		return 0, err
	}
	var header zstd.Header
	if header.Decode(data) != nil {
		return unparsed, nil //nolint:nilerr // the decoder reports it
	}
	if header.Skippable {
		return int64(header.HeaderSize) + int64(header.SkippableSize), nil
	}
	if header.SingleSegment {
		header.WindowSize = header.FrameContentSize
	}
	if header.WindowSize > maxZstdWindow {
		return 0, zstd.ErrWindowSizeExceeded
	}
	if d.isInFrame, d.checksumSize = true, 0; header.HasCheckSum {
		d.checksumSize = 4
	}
	const blockBufferBytes = 768 << 10
	return int64(header.HeaderSize), d.reserve(int64(header.WindowSize) + blockBufferBytes)
}

func (d *zstdDecoder) parseBlock() (int64, error) {
	const headerSize, runLengthType = 3, 1
	data, err := d.frames.peek(headerSize)
	if err != nil {
		return 0, err
	}
	header := int64(data[0]) | int64(data[1])<<8 | int64(data[2])<<16
	size := header >> 3
	if header>>1&3 == runLengthType {
		size = 1
	}
	if isLast := header&1 != 0; isLast {
		size, d.isInFrame = size+d.checksumSize, false
	}
	return headerSize + size, nil
}
