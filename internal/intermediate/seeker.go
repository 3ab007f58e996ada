package intermediate

import (
	"errors"
	"io"
	"sort"

	"github.com/riffle-mr/riffle/internal/view"
)

// windowSize is how much a Seeker reads at once: enough to pay for a request to a remote store.
const windowSize = 256 << 10

// A Seeker reads one file from any of its blocks.
type Seeker struct {
	file   *io.SectionReader
	marker syntax
}

// A Window is the records of consecutive blocks. It never changes, so its payloads may be kept.
type Window struct {
	Payloads []string
	// End is the offset of the next block, or the size of the file.
	End int64
}

// NewSeeker returns a Seeker of file.
func NewSeeker(file *io.SectionReader) (*Seeker, error) {
	s := &Seeker{file: file}
	marker, err := s.readBytes(0, markerSize)
	s.marker = syntax(marker)
	return s, err
}

func (s *Seeker) readBytes(offset int64, size int) (string, error) {
	data := make([]byte, min(int64(size), s.file.Size()-offset))
	if n, err := s.file.ReadAt(data, offset); n < len(data) {
		return "", errors.Join(err, io.ErrUnexpectedEOF)
	}
	return view.String(data), nil
}

// ReadWindow reads from the block at offset. At the end of the file, it has no payloads.
func (s *Seeker) ReadWindow(offset int64) (Window, error) { return s.readWindow(offset, windowSize) }

func (s *Seeker) readWindow(offset int64, size int) (w Window, err error) {
	data, err := s.readBytes(offset, size)
	for ; err == nil && data != "" && s.marker.Whole(data) == 0; data, err = s.readBytes(offset, size) {
		if size *= 2; offset+int64(len(data)) == s.file.Size() {
			return w, ErrCorrupt
		}
	}
	r := Reader{data: data[:s.marker.Whole(data)]}
	for w.End = offset + int64(len(r.data)); err == nil && r.data != ""; {
		var payloads []string
		payloads, err = r.Read()
		w.Payloads = append(w.Payloads, payloads...)
	}
	return w, err
}

// Search returns the offset of a block, at or after that at from, near which isBefore turns
// false. isBefore holds for a prefix of the file's records, and for all that precede that block.
func (s *Seeker) Search(from int64, isBefore func(payload string) bool) (found int64, err error) {
	found = from
	sort.Search(int((s.file.Size()-from)/(windowSize/2)), func(i int) bool {
		var start int64
		var w Window
		if err == nil {
			start, err = s.marker.Start(s.file, from+int64(i+1)*(windowSize/2), s.file.Size())
		}
		if err == nil {
			w, err = s.readWindow(start, blockSize)
		}
		if err != nil || len(w.Payloads) == 0 || !isBefore(w.Payloads[0]) {
			return true
		}
		found = start
		return false
	})
	return found, err
}
