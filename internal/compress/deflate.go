package compress

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"hash"
	"hash/adler32"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

var (
	gzipEncoding = newDeflateEncoding(func() joiner {
		return &deflateJoiner{header: "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff", checksum: crc32.NewIEEE(), isGzip: true}
	})
	zlibEncoding = newDeflateEncoding(func() joiner { return &deflateJoiner{header: "\x78\x9c", checksum: adler32.New()} })

	flateWriters = sync.Pool{New: func() any { return must(flate.NewWriter(nil, flate.DefaultCompression)) }}
)

// newDeflateEncoding writes a single member. Each block has the preceding input as its
// dictionary, and ends on a byte boundary with a sync flush.
func newDeflateEncoding(newJoiner func() joiner) *encoding {
	return &encoding{
		blockSize: 512 << 10, historySize: 32 << 10, workingBytes: 3 << 19, newJoiner: newJoiner,
		compressBlock: func(dst, history, block []byte, isLast bool) ([]byte, error) {
			w, output := flateWriters.Get().(*flate.Writer), bytes.NewBuffer(dst)
			w.ResetDict(output, history)
			_, err := w.Write(block)
			if isLast {
				err = cmp.Or(err, w.Close())
			} else {
				err = cmp.Or(err, w.Flush())
			}
			dst, *output = output.Bytes(), bytes.Buffer{} // the pooled writer still points to output
			flateWriters.Put(w)
			return dst, err
		},
	}
}

type deflateJoiner struct {
	header    string // empty once written
	checksum  hash.Hash32
	inputSize uint32
	isGzip    bool
}

func (j *deflateJoiner) hashInput(block []byte) {
	_, _ = j.checksum.Write(block) // a hash never fails
	j.inputSize += uint32(len(block))
}

func (j *deflateJoiner) appendBlock(dst, compressed []byte) []byte {
	dst, j.header = append(dst, j.header...), ""
	return append(dst, compressed...)
}

func (j *deflateJoiner) appendTrailer(dst []byte) []byte {
	if !j.isGzip {
		return j.checksum.Sum(dst)
	}
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(dst, j.checksum.Sum32()), j.inputSize)
}

// memberDecoder reads concatenated members, each of which may be followed by
// zero padding, as tape drives and block devices add.
type memberDecoder struct {
	// openMember starts on the member at the front of src, and reads no further than its end.
	openMember func(src *bufio.Reader) (io.Reader, error)
	src        *bufio.Reader
	member     io.Reader
}

func newGzipDecoder(ReserveFunc) decoder {
	member := new(gzip.Reader)
	return &memberDecoder{openMember: func(src *bufio.Reader) (io.Reader, error) {
		err := member.Reset(src)
		member.Multistream(false)
		return member, err
	}}
}

func newZlibDecoder(ReserveFunc) decoder {
	var member io.Reader
	return &memberDecoder{openMember: func(src *bufio.Reader) (_ io.Reader, err error) {
		if resetter, ok := member.(zlib.Resetter); ok {
			return member, resetter.Reset(src, nil)
		}
		member, err = zlib.NewReader(src)
		return member, err
	}}
}

func (d *memberDecoder) reset(src *bufio.Reader) (err error) {
	d.src = src
	d.member, err = d.openMember(src)
	return err
}

func (d *memberDecoder) Read(p []byte) (int, error) {
	for {
		n, err := d.member.Read(p)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is not a clean end
			if err = skipZeros(d.src); err == nil {
				err = noEOF(d.reset(d.src))
			}
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
}

// skipZeros advances src to its next nonzero byte, or returns io.EOF.
func skipZeros(src *bufio.Reader) error {
	for {
		if b, err := src.ReadByte(); err != nil {
			return err
		} else if b != 0 {
			return src.UnreadByte()
		}
	}
}
