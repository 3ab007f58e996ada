package text

import (
	"iter"
	"slices"

	"github.com/riffle-mr/riffle/internal/scan"
)

// Split cuts line at each sep, like strings.Split, and returns the fields in
// buf[:0]. It allocates only if buf is too small:
//
//	var buf [16]string
//	fields := text.Split(buf[:], line, '\t')
func Split(buf []string, line string, sep byte) []string {
	var found [scan.Room + 32]uint32
	buf = buf[:0]
	start := 0
	for at := 0; at < len(line); {
		n, scanned := scan.Find(found[:], line[at:], sep, sep)
		buf = slices.Grow(buf, n)[:len(buf)+n]
		fields := buf[len(buf)-n:]
		for i, offset := range found[:len(fields)] {
			end := at + int(offset)
			fields[i], start = scan.Part(line, start, end), end+1
		}
		at += scanned
	}
	return append(buf, line[start:])
}

var wordBytes = NewClass(func(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '_'
})

// Words yields the longest runs of A-Z, a-z, 0-9 and _ in line. For another
// idea of a word, see [Class].
func Words(line string) iter.Seq[string] { return wordBytes.Words(line) }

// Class is a set of bytes that words are made of.
type Class struct{ set *scan.Class }

// NewClass returns the class of the bytes for which has is true. Include the
// bytes from 0x80 up to keep words in UTF-8 whole. Build a class once, outside
// the mapper.
func NewClass(has func(byte) bool) Class { return Class{scan.NewClass(has)} }

// Words yields the longest runs of the class's bytes in line.
func (c Class) Words(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var runs [scan.Room + 48]uint32
		for rest := line; rest != ""; {
			n, scanned := c.set.Runs(runs[:], rest)
			for i := 1; i < n; i += 2 {
				if !yield(scan.Part(rest, int(runs[i-1]), int(runs[i]))) {
					return
				}
			}
			rest = rest[scanned:]
		}
	}
}
