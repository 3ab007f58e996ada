package intermediate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/view"
)

// ErrCorrupt reports bytes that differ from those that were written.
var ErrCorrupt = errors.New("an intermediate file is corrupt (checksum mismatch); check the disk, or choose another with --temp-dir")

// Layout divides files and streams at blocks, as text is divided at lines.
func Layout() format.Layout {
	return format.Layout{Text: func(head format.Head) (format.Syntax, int, error) {
		return syntax(head.Text[:min(len(head.Text), markerSize)]), 0, nil
	}}
}

// A syntax is the marker of one file.
type syntax string

// getBlockSize returns the size of the block that starts data, or 0 if it is incomplete.
func getBlockSize(data string) int {
	if len(data) < headerSize {
		return 0
	}
	size := headerSize + int(binary.LittleEndian.Uint32(view.Bytes(data[markerSize:])))
	if size > len(data) {
		return 0
	}
	return size
}

func (syntax) Whole(data string) (length int) {
	for size := getBlockSize(data); size > 0; size = getBlockSize(data[length:]) {
		length += size
	}
	return length
}

func (s syntax) Start(body io.ReaderAt, from, to int64) (int64, error) {
	window := make([]byte, blockSize+markerSize)
	for ; from < to; from += blockSize {
		n, err := body.ReadAt(window, from)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if i := bytes.Index(window[:n], []byte(s)); i >= 0 {
			return min(from+int64(i), to), nil
		}
	}
	return to, nil
}

// A Reader yields the payloads of a block at a time. They are substrings of the
// section's data, so the caller may keep them. It is a format.Reader.
type Reader struct {
	// Next returns more whole blocks, as format.Section.Next does.
	Next func() (string, error)

	data        string
	payloads    []string
	firstNumber int64
}

// Read implements format.Reader.
func (r *Reader) Read() (_ []string, err error) {
	if r.data == "" {
		if r.data, err = r.Next(); err != nil {
			return nil, err
		}
	}
	size := getBlockSize(r.data)
	if size < headerSize+numberSize {
		return nil, ErrCorrupt
	}
	block, body := view.Bytes(r.data[:size]), r.data[headerSize+numberSize:size]
	if computeChecksum(block[headerSize:]) != binary.LittleEndian.Uint32(block[markerSize+4:]) {
		return nil, ErrCorrupt
	}
	r.data, r.payloads, r.firstNumber = r.data[size:], r.payloads[:0], int64(binary.LittleEndian.Uint64(block[headerSize:]))
	for body != "" {
		length, n := binary.Uvarint(view.Bytes(body))
		r.payloads, body = append(r.payloads, body[n:n+int(length)]), body[n+int(length):]
	}
	return r.payloads, nil
}

// Locate implements format.Reader. Both numbers count records from the file's start.
func (r *Reader) Locate(i int) (format.Position, string) {
	return format.Position{Offset: r.firstNumber + int64(i), Line: r.firstNumber + int64(i) + 1}, ""
}

// Close implements format.Reader.
func (*Reader) Close() error { return nil }

// ReadSection calls visit with each payload of a section, until that fails.
func ReadSection(section *format.Section, visit func(payload string) error) error {
	r := Reader{Next: section.Next}
	for {
		payloads, err := r.Read()
		for i := 0; i < len(payloads) && err == nil; i++ {
			err = visit(payloads[i])
		}
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return nil
		} else if err != nil {
			return err
		}
	}
}

// ReadBlock returns the next block of a stream, or io.EOF after the last.
func ReadBlock(r io.Reader) (string, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return "", err
	}
	block := make([]byte, headerSize+int(binary.LittleEndian.Uint32(header[markerSize:])))
	_, err := io.ReadFull(r, block[copy(block, header[:]):])
	if err == io.EOF { // the header has no body
		err = io.ErrUnexpectedEOF
	}
	return view.String(block), err
}
