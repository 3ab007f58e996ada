package compress

import (
	"bufio"
	"encoding/binary"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// xzDecoder follows the file's structure to reserve each block's dictionary. That
// also detects truncation between blocks, which the library reports as a clean end.
type xzDecoder struct {
	*xz.Reader
	reserve      ReserveFunc
	frames       frameReader
	checksumSize int64
	// indexFieldCount is how many varints of the index remain.
	indexFieldCount uint64
}

const (
	xzHeaderSize, xzFooterSize = 12, 12
	xzAlignment                = 4
	maxXZDictionary            = 128 << 20
)

func newXZDecoder(reserve ReserveFunc) decoder { return &xzDecoder{reserve: reserve} }

func (d *xzDecoder) reset(src *bufio.Reader) (err error) {
	d.frames = frameReader{src: src, parseNext: d.parseStreamHeader}
	d.Reader, err = xz.ReaderConfig{DictCap: maxXZDictionary}.NewReader(bufio.NewReader(&d.frames))
	return err
}

// getPadding returns the padding that follows the next size bytes.
func (d *xzDecoder) getPadding(size int64) int64 {
	return -(d.frames.offset + size) & (xzAlignment - 1)
}

func (d *xzDecoder) parseStreamHeader() (int64, error) {
	if data, err := d.frames.src.Peek(1); err != nil {
		return 0, err
	} else if data[0] == 0 {
		return xzAlignment, nil
	}
	header, err := d.frames.peek(xzHeaderSize)
	if err != nil {
		return 0, err
	}
	if d.checksumSize = 0; header[7] != 0 {
		d.checksumSize = 4 << ((header[7]&0xf + 2) / 3) / 2
	}
	d.frames.parseNext = d.parseBlockHeader
	return xzHeaderSize, nil
}

func (d *xzDecoder) parseBlockHeader() (int64, error) {
	// At least the index and the footer remain.
	header, err := d.frames.peek(1 + binary.MaxVarintLen64)
	if err != nil {
		return 0, err
	}
	if isIndex := header[0] == 0; isIndex {
		recordCount, n := binary.Uvarint(header[1:])
		d.indexFieldCount, d.frames.parseNext = 2*recordCount, d.parseIndexField
		return int64(1 + max(n, 0)), nil
	}
	if header, err = d.frames.peek(4 * (int(header[0]) + 1)); err != nil {
		return 0, err
	}
	filter := header[2:]
	for _, sizeFlag := range [...]byte{0x40, 0x80} {
		if _, n := binary.Uvarint(filter); header[1]&sizeFlag != 0 && n > 0 {
			filter = filter[n:]
		}
	}
	const lzma2Filter = "\x21\x01"
	if len(filter) < 3 || string(filter[:2]) != lzma2Filter {
		return unparsed, nil
	}
	dictionarySize, err := lzma.DecodeDictCap(filter[2])
	if err != nil || dictionarySize > maxXZDictionary {
		return unparsed, nil //nolint:nilerr // the decoder reports it
	}
	d.frames.parseNext = d.parseChunk
	return int64(len(header)), d.reserve(dictionarySize)
}

func (d *xzDecoder) parseChunk() (int64, error) {
	header, err := d.frames.peek(5)
	if err != nil {
		return 0, err
	}
	switch control := header[0]; {
	case control == 0: // the end of the block
		d.frames.parseNext = d.parseBlockHeader
		return 1 + d.getPadding(1) + d.checksumSize, nil
	case control < 0x80: // uncompressed
		return 3 + int64(binary.BigEndian.Uint16(header[1:])) + 1, nil
	default: // bit 6 adds a properties byte
		return 5 + int64(control>>6&1) + int64(binary.BigEndian.Uint16(header[3:])) + 1, nil
	}
}

func (d *xzDecoder) parseIndexField() (int64, error) {
	const indexChecksumSize = 4
	if d.indexFieldCount == 0 {
		d.frames.parseNext = d.parseStreamHeader
		return d.getPadding(0) + indexChecksumSize + xzFooterSize, nil
	}
	data, err := d.frames.peek(1)
	if err == nil && data[0] < 0x80 {
		d.indexFieldCount--
	}
	return 1, err
}
