package compress

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
)

// HeadSize is how many leading bytes of a file Detect needs.
const HeadSize = 4 << 10

const (
	snappyMagic = "\xff\x06\x00\x00sNaPpY"
	lz4Magic    = "\x04\x22\x4d\x18"
)

// Detect returns the codec whose signature head starts with, or else the one
// that the extension of path names, or nil. head is the first HeadSize bytes of
// the file, or all of a shorter one.
func Detect(path string, head []byte) *Codec {
	for _, c := range readableCodecs {
		if c.hasSignature(head) {
			return c
		}
	}
	// zstd and LZ4 share skippable frames, so the extension has precedence. pzstd starts with one.
	if len(head) >= 4 && binary.LittleEndian.Uint32(head)&^0xf == 0x184d2a50 {
		return cmp.Or(ForPath(path), ForPath(".zst"))
	}
	return ForPath(path)
}

func matchPrefix(magic string) func(head []byte) bool {
	return func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }
}

// hasBzip2Signature also checks the top bits of the first block's origin
// pointer, because all the magic before it is printable.
func hasBzip2Signature(head []byte) bool {
	if len(head) < 14 || string(head[:3]) != "BZh" || head[3] < '1' || head[3] > '9' {
		return false
	}
	const blockMagic = "1AY&SY"
	magic := string(head[4:10])
	return magic == bzip2EndMagic || magic == blockMagic && len(head) > 14 && head[14]&0x7f <= 900_000>>17
}

// hasZlibSignature decodes head, because text such as "x^" is a valid zlib header.
func hasZlibSignature(head []byte) bool {
	if len(head) < 2 || head[0]&0x8f != 8 || binary.BigEndian.Uint16(head)%31 != 0 {
		return false
	}
	r, err := zlib.NewReader(bytes.NewReader(head))
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	return err == nil || errors.Is(err, io.ErrUnexpectedEOF) && IsBinary(head)
}

// hasSnappySignature also accepts Hadoop's framing, which has no magic but
// states the first block's size twice: in its header and in the snappy data.
func hasSnappySignature(head []byte) bool {
	if len(head) < 10 {
		return false
	}
	blockBytes, chunkBytes := binary.BigEndian.Uint32(head), binary.BigEndian.Uint32(head[4:])
	decodedBytes, _ := binary.Uvarint(head[8:])
	return string(head[:10]) == snappyMagic ||
		0 < blockBytes && blockBytes <= maxChunk && uint64(blockBytes) == decodedBytes &&
			0 < chunkBytes && int(chunkBytes) <= 2*s2.MaxEncodedLen(int(blockBytes))
}

// IsBinary reports whether head is neither UTF-8 nor text in an 8-bit encoding.
// NUL and Hive's delimiters 1 to 3 count as text.
func IsBinary(head []byte) bool {
	isControl := func(b byte) bool { return 3 < b && b < '\t' || '\r' < b && b < 0x1a }
	for range utf8.UTFMax { // head may end inside a character
		if utf8.Valid(head) {
			return false
		}
		head = head[:len(head)-1]
	}
	return slices.ContainsFunc(head, isControl)
}
