// Package rows holds what the text formats with columns have in common. Its
// subpackages read and write rows whose columns are known only at run time; the
// public formats put Go types on top of them.
package rows

import (
	"errors"
	"fmt"
	"strings"

	"github.com/riffle-mr/riffle/format"
)

// Row is one record, as text. Unlike other records, a Row and its slices are
// reused by the reader's next batch. Its strings may be kept.
type Row struct {
	// Fields has all the columns, in the file's order.
	Fields []string
	// Record is the whole record as the file has it, without its line end.
	Record string
}

// Kind is the type of a JSON value.
type Kind uint8

// The text of a Missing or Null field is empty, a String is unquoted, and the
// others are as written.
const (
	Missing Kind = iota
	Null
	String
	Number
	Bool
	Nested // an object or array
)

// ErrBlank is what a decoding function returns to drop a record that holds no data.
var ErrBlank = errors.New("blank record")

// FieldError says what is wrong with the value of a column.
func FieldError(column, value string, reason error) error {
	if len(value) > 60 {
		value = strings.ToValidUTF8(value[:60], "") + "..."
	}
	return fmt.Errorf("column %s has %q: %w", column, value, reason)
}

// Fold returns the form in which loosely equal column names are the same:
// "Client IP", "client_ip" and "ClientIP". A leading "_" is kept.
func Fold(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	inner := strings.Trim(name, "_-")
	start := len(name) - len(strings.TrimLeft(name, "_-"))
	return name[:start] + strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' || r == '\u00a0' {
			return -1
		}
		return r
	}, inner) + name[start+len(inner):]
}

// NameCounts counts names that are equal under Fold.
type NameCounts map[string]int

// Add counts one name.
func (c NameCounts) Add(name string) { c[Fold(name)]++ }

// IsAmbiguous reports whether several of the added names match name.
func (c NameCounts) IsAmbiguous(name string) bool { return c[Fold(name)] > 1 }

// Bad deals with a bad record: it is rejected if skip is set, and otherwise
// makes the error that stops the job.
func Bad(s *format.Section, skip bool, at format.Position, record string, reason error) error {
	if !skip {
		return s.Fail(at, reason)
	}
	s.Reject(at, record, reason)
	return nil
}

// Decode returns a reader of what decode makes of each record of source. out
// still holds an earlier record when decode is called.
func Decode[In, Out any](s *format.Section, source format.Reader[In], skipBad bool, decode func(in In, out *Out) error) format.Reader[Out] {
	return &decoder[In, Out]{Reader: source, section: s, skipBad: skipBad, decode: decode}
}

type decoder[In, Out any] struct {
	format.Reader[In]
	section *format.Section
	skipBad bool
	decode  func(In, *Out) error

	in    []In
	next  int // the first of in not yet decoded
	first int // the one that out[0] came from
	out   []Out
}

// Read ends a batch before a record that it drops, so that records and
// rejections reach the job in the order of the file.
func (d *decoder[In, Out]) Read() ([]Out, error) {
	for {
		if d.next == len(d.in) {
			var err error
			d.next = 0
			if d.in, err = d.Reader.Read(); err != nil {
				return nil, err
			}
			if len(d.out) < len(d.in) {
				d.out = append(d.out, make([]Out, len(d.in)-len(d.out))...)
			}
		}
		d.first = d.next
		in, decode := d.in[d.first:], d.decode
		out := d.out[:len(in)]
		var reason error
		n := 0
		for ; n < len(in); n++ {
			if reason = decode(in[n], &out[n]); reason != nil {
				break
			}
		}
		if d.next += n; n > 0 {
			return out[:n], nil
		} else if reason == nil {
			continue
		}
		d.next++
		if errors.Is(reason, ErrBlank) {
			d.section.CountSkipped(1)
		} else {
			at, record := d.Locate(0)
			if err := Bad(d.section, d.skipBad, at, record, reason); err != nil {
				return nil, err
			}
		}
	}
}

func (d *decoder[In, Out]) Locate(i int) (format.Position, string) {
	return d.Reader.Locate(d.first + i)
}
