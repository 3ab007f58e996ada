package shuffle

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/riffle-mr/riffle/internal/memory"
)

// maxImport is the most that Import makes one run of.
const maxImport = 64 << 20

// Export merges all runs into one, for a store in another process. It calls send
// with each segment in order, and the bytes are good only until send returns.
func (s *Store) Export(send func(part int, key, segment []byte) error) error {
	if err := s.Seal(); err != nil {
		return err
	}
	m := s.NewMerger()
	defer m.Close()
	for m.Seek(Range{}); m.Next(); {
		part, key := s.SplitKey(m.Key)
		if err := send(part, key, m.Segment()); err != nil {
			return err
		}
	}
	return m.Err()
}

// An Importer adds to a store what others have exported.
type Importer struct {
	writer      runWriter
	buf         []byte
	reservation memory.Reservation
}

// NewImporter returns an importer, which must be closed before Seal.
func (s *Store) NewImporter() *Importer { return &Importer{writer: runWriter{store: s, done: s.add}} }

// Import reads to its end a contiguous part of what one store exported. Segments are
// trusted, so r must have checked its bytes.
func (im *Importer) Import(r io.Reader) error {
	for held := 0; ; {
		if held == len(im.buf) { // at first, or for a segment that outgrows it
			larger, err := memory.Alloc(memory.RoundUp(max(min(im.writer.store.Budget.WorkerShare()/4, maxImport), blockSize, 2*held)))
			if err != nil {
				return err
			}
			im.writer.store.Budget.Pool.ForceResize(&im.reservation, int64(len(larger)))
			copy(larger, im.buf)
			memory.Free(im.buf)
			im.buf = larger
		}
		var readErr error
		for held < len(im.buf) && readErr == nil {
			var n int
			n, readErr = r.Read(im.buf[held:])
			held += n
		}
		if readErr != nil && readErr != io.EOF { // a wrapped EOF is a failure
			return readErr
		}
		whole := wholeSegments(im.buf[:held])
		if err := im.addRun(im.buf[:whole]); err != nil {
			return err
		}
		if held = copy(im.buf, im.buf[whole:held]); readErr != nil {
			if held > 0 {
				return errors.New("a map task's output ends within a record")
			}
			return nil
		}
	}
}

// wholeSegments returns the length of the whole segments at the start of b.
func wholeSegments(b []byte) (length int) {
	for {
		rest := b[length:]
		key, i := binary.Uvarint(rest)
		body, j := binary.Uvarint(rest[max(i, 0):])
		if i <= 0 || j <= 0 || key+body > uint64(len(rest)-i-j) {
			return length
		}
		length += i + j + int(key+body)
	}
}

func (im *Importer) addRun(segments []byte) error {
	if len(segments) == 0 {
		return nil
	}
	if err := im.writer.begin(len(segments)); err != nil {
		return err
	}
	for len(segments) > 0 {
		_, body, end := bounds(segments)
		if err := im.writer.add(segments[:end]); err != nil {
			return err
		}
		im.writer.run.records += countBodyValues(segments[body:end]) - 1
		segments = segments[end:]
	}
	return im.writer.finish()
}

// Close frees the importer.
func (im *Importer) Close() {
	im.writer.close()
	memory.Free(im.buf)
	im.reservation.Release()
	im.buf = nil
}
