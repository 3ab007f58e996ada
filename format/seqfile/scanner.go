package seqfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/input"
	"github.com/riffle-mr/riffle/writable"
)

const (
	maxHeader = 16 << 20
	// blockSlack is how far a block's keys or values may exceed the record
	// limit. Hadoop closes a block at 1 MB by default.
	blockSlack = 32 << 20
)

// errEnd follows the last record. It is not io.EOF, which a failed read may wrap.
var errEnd = errors.New("no more records")

// scanner yields the encoded keys and values of a range of a file.
type scanner struct {
	source
	header
	end       int64 // the first sync from here on belongs to the next range
	maxRecord int
	start     int64 // of the last record, or of its block

	// The rest of the current block.
	left                             int
	keySizes, keys, valueSizes, vals writable.Reader

	packed  strings.Reader
	plain   []byte
	decoder *compress.Reader // nil until first used
}

// newScanner reads the header, and is ready for the whole file.
func newScanner(r io.Reader, maxRecord int, reserve func(size int64) error) (*scanner, error) {
	s := &scanner{source: source{r: r, usage: memoryUsage{reserve: reserve}}, end: math.MaxInt64, maxRecord: maxRecord}
	if !s.fill(len(Magic)) && s.err != nil {
		return nil, s.err
	}
	if !strings.HasPrefix(s.ready, Magic) {
		return nil, fmt.Errorf("not a SequenceFile: it starts with %.8q, not %q", s.ready, Magic)
	}
	if v := s.take(len(Magic) + 1); s.err == nil && v[len(Magic)] != version {
		return nil, fmt.Errorf("the SequenceFile has version %d, and only version %d can be read", v[len(Magic)], version)
	}
	text := func() string { return s.take(s.size("the header", s.vint(), maxHeader-int(s.offset))) }
	s.keyClass, s.valueClass = text(), text()
	compressed := s.take(1) == "\x01"
	s.blocks = s.take(1) == "\x01"
	if compressed {
		var err error
		s.codec, err = compress.Named(text())
		s.fail(err)
	} else if s.blocks {
		s.fail(errors.New("corrupt SequenceFile: it has blocks but no codec"))
	}
	for n := 2 * s.size("the metadata", s.int(), maxHeader); n > 0 && s.err == nil; n-- {
		text()
	}
	s.sync = syncEscape + s.take(markerSize)
	return s, s.err
}

// limit confines s to the records after each sync that starts in [from, to).
// The range that starts the file also has those before any sync.
func (s *scanner) limit(file *io.SectionReader, from, to int64) {
	if s.end = to; from == 0 {
		return
	}
	from = max(from, s.offset)
	s.source = source{r: io.NewSectionReader(file, from, file.Size()-from), offset: from, usage: s.usage}
	if s.start = from; !s.seek(s.sync, to) {
		s.fail(errEnd)
	}
}

// size returns n if it is a size within limit.
func (s *scanner) size(what string, n, limit int) int {
	switch {
	case n < 0:
		s.fail(fmt.Errorf("corrupt SequenceFile: %s has a negative size", what))
	case n > limit:
		s.fail(fmt.Errorf("%s claims %d bytes, and the limit is %d: the file is corrupt, or the record is too large", what, n, limit))
	default:
		return n
	}
	return 0
}

// next returns a record, or sets s.err, to errEnd after the last.
func (s *scanner) next() (key, value string) {
	for s.left == 0 {
		if !s.fill(1) {
			s.fail(errEnd)
			return "", ""
		}
		s.start = s.offset
		size := s.int()
		if size == -1 {
			s.passSync()
		} else if s.blocks {
			s.fail(errors.New("corrupt SequenceFile: a block has no sync mark"))
		} else {
			return s.record(size)
		}
	}
	s.left--
	key, value = s.keys.Raw(int(s.keySizes.VInt())), s.vals.Raw(int(s.valueSizes.VInt()))
	for _, part := range [...]*writable.Reader{&s.keySizes, &s.keys, &s.valueSizes, &s.vals} {
		if part.Err() != nil || s.left == 0 && part.Len() > 0 {
			s.fail(errors.New("corrupt SequenceFile: a block's sizes do not add up"))
		}
	}
	s.size("a record", len(key)+len(value), s.maxRecord)
	return key, value
}

func (s *scanner) passSync() {
	// Even the next range's marker is checked: were it damaged, that range
	// would not find it, and would pass over records in silence.
	switch {
	case s.take(markerSize) != s.sync[len(syncEscape):]:
		s.fail(errors.New("corrupt SequenceFile: a sync mark is wrong"))
	case s.start >= s.end:
		s.fail(errEnd)
	case s.blocks:
		count := s.size("a block", s.vint(), math.MaxInt32)
		limit := s.maxRecord + blockSlack
		for _, part := range [...]*writable.Reader{&s.keySizes, &s.keys, &s.valueSizes, &s.vals} {
			part.Reset(s.expand(s.take(s.size("a block", s.vint(), limit)), limit))
		}
		if count == 0 && s.keySizes.Len() > 0 {
			s.fail(errors.New("corrupt SequenceFile: a block has lost its count"))
		}
		if s.err == nil {
			s.left = count
		}
	}
}

func (s *scanner) record(size int) (key, value string) {
	size = s.size("a record", size, s.maxRecord)
	key = s.take(s.size("a key", s.int(), size))
	value = s.take(size - len(key))
	if s.codec != nil {
		value = s.expand(value, s.maxRecord)
	}
	return key, value
}

// expand decompresses one stream.
func (s *scanner) expand(packed string, limit int) string {
	if packed == "" {
		return ""
	}
	s.packed.Reset(packed)
	if s.decoder == nil {
		s.decoder = s.codec.NewReservingReader(func(size int64) error { return s.usage.grow(&s.usage.decoderBytes, size) })
	}
	err := s.decoder.Reset(&s.packed)
	if err == nil {
		s.plain, err = input.ReadAll(s.decoder, s.plain, limit+1, func(size int64) error { return s.usage.grow(&s.usage.decompressedBytes, size) })
	}
	if err == nil && len(s.plain) > limit {
		err = fmt.Errorf("a record or block expands to more than the limit of %d bytes", limit)
	}
	if s.fail(err); err != nil {
		return ""
	}
	return string(s.plain)
}

// Close frees the decoder.
func (s *scanner) Close() error {
	if s.decoder == nil {
		return nil
	}
	return s.decoder.Close()
}
