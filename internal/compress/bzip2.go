package compress

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"io"
	"math/bits"
	"sync"

	bzip2writer "github.com/dsnet/compress/bzip2"
)

const (
	bzip2BlockSize = 719_000
	bzip2Header    = "BZh9"
	bzip2EndMagic  = "\x17\x72\x45\x38\x50\x90"
	// bzip2DecoderBytes is 4 bytes for each byte of the largest block, and the tables.
	bzip2DecoderBytes = 4_000_000
)

type bzip2Decoder struct {
	io.Reader
	reserve ReserveFunc
}

func newBzip2Decoder(reserve ReserveFunc) decoder { return &bzip2Decoder{reserve: reserve} }

func (d *bzip2Decoder) reset(src *bufio.Reader) error {
	d.Reader = bzip2.NewReader(src)
	return d.reserve(bzip2DecoderBytes)
}

var bzip2Writers = sync.Pool{New: func() any {
	return must(bzip2writer.NewWriter(nil, &bzip2writer.WriterConfig{Level: bzip2writer.BestCompression}))
}}

// bzip2Encoding compresses each block as a stream of one bzip2 block. The initial
// run-length encoding expands by at most 5/4, so blockSize stays within 900,000 bytes.
var bzip2Encoding = &encoding{
	blockSize: bzip2BlockSize, workingBytes: bzip2BlockSize * bzip2BytesPerInputByte,
	newJoiner: func() joiner { return &bzip2Joiner{} },
	compressBlock: func(dst, _, block []byte, _ bool) ([]byte, error) {
		w, output := bzip2Writers.Get().(*bzip2writer.Writer), bytes.NewBuffer(dst)
		resetErr := w.Reset(output)
		_, err := w.Write(block)
		err = cmp.Or(resetErr, err, w.Close())
		if dst, *output = output.Bytes(), (bytes.Buffer{}); len(block)*bzip2BytesPerInputByte <= maxPooledBytes {
			bzip2Writers.Put(w)
		}
		return dst, err
	},
}

// bzip2BytesPerInputByte is mostly the library's suffix array of the doubled block.
const bzip2BytesPerInputByte = 32

// bzip2Joiner splices the blocks, which are not byte-aligned, into a single stream,
// because some readers stop after the first of several.
type bzip2Joiner struct {
	hasHeader bool
	checksum  uint32
	// The top pendingBitCount bits of pendingBits are not yet written. The others are 0.
	pendingBits     byte
	pendingBitCount int
}

func (*bzip2Joiner) hashInput([]byte) {}

func (j *bzip2Joiner) appendBlock(dst, stream []byte) []byte {
	const magicSize, trailerSize = 6, 10
	if !j.hasHeader {
		dst, j.hasHeader = append(dst, bzip2Header...), true
	}
	body := stream[len(bzip2Header):]
	if len(body) == trailerSize {
		return dst
	}
	j.checksum = bits.RotateLeft32(j.checksum, 1) ^ binary.BigEndian.Uint32(body[magicSize:])
	// The trailer is followed by up to 7 bits of padding. Its magic matches at one shift only.
	tail, magic := binary.BigEndian.Uint64(body[len(body)-trailerSize-2:]), binary.BigEndian.Uint64([]byte("\x00\x00"+bzip2EndMagic))
	paddingBitCount := 0
	for paddingBitCount < 7 && tail>>paddingBitCount&(1<<48-1) != magic {
		paddingBitCount++
	}
	return j.appendBits(dst, body, 8*(len(body)-trailerSize)-paddingBitCount)
}

// appendBits appends the first bitCount bits of data.
func (j *bzip2Joiner) appendBits(dst, data []byte, bitCount int) []byte {
	for _, b := range data[:(bitCount+7)/8] {
		count := min(bitCount, 8)
		b, bitCount = b&^(0xff>>count), bitCount-count
		j.pendingBits |= b >> j.pendingBitCount
		if j.pendingBitCount += count; j.pendingBitCount >= 8 {
			j.pendingBitCount -= 8
			dst, j.pendingBits = append(dst, j.pendingBits), b<<(count-j.pendingBitCount)
		}
	}
	return dst
}

func (j *bzip2Joiner) appendTrailer(dst []byte) []byte {
	trailer := binary.BigEndian.AppendUint32([]byte(bzip2EndMagic), j.checksum)
	if dst = j.appendBits(dst, trailer, 8*len(trailer)); j.pendingBitCount > 0 {
		dst = append(dst, j.pendingBits)
	}
	return dst
}
