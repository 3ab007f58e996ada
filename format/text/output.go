package text

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// Output writes each pair as a line: the key, a tab, the value and LF.
//
// The fields of a struct, nested ones too, are columns of their own, so
// struct{} adds nothing. The tag `text:"-"` leaves a field out. Strings and
// bytes are written as they are, times in RFC 3339, and slices, maps and
// pointers as JSON. AppendText and MarshalText methods are honoured.
//
// Text that would shift columns or rows is an error unless Escape is set. Only
// a key or value that is itself a string, and ends the line, may hold the
// separator.
type Output struct {
	// Separator goes between columns. The default is a tab.
	Separator string
	// OmitKey writes the value alone.
	OmitKey bool
	// Escape writes a tab, LF, CR and backslash as \t, \n, \r and \\, and the
	// first character of any other separator as \xHH, in every column.
	Escape bool
}

// NewEncoder implements [format.Output].
func (o Output) NewEncoder(key, value any) (format.Encoder, error) {
	e := &encoder{separator: cmp.Or(o.Separator, "\t"), escape: o.Escape}
	lead, size := utf8.DecodeRuneInString(e.separator)
	e.lead = e.separator[:size]
	if strings.ContainsAny(e.separator, "\r\n") {
		return nil, fmt.Errorf("text.Output: the separator %q has a line break", e.separator)
	}
	if o.Escape && (lead == '\\' || lead < utf8.RuneSelf && (unicode.IsLetter(lead) || unicode.IsDigit(lead))) {
		return nil, fmt.Errorf("text.Output: the separator %q could be part of an escape: begin it with punctuation", e.separator)
	}
	if !o.OmitKey {
		if err := e.addColumns(key, "key"); err != nil {
			return nil, err
		}
	}
	e.keyColumns = len(e.columns)
	if err := e.addColumns(value, "value"); err != nil {
		return nil, err
	}
	if n := len(e.columns); n > 0 {
		last := &e.columns[n-1]
		last.end, last.after = '\n', "\n"
		if last.whole && last.kind == stringColumn && !o.Escape {
			last.special = textconv.NewSpecial('\n', '\n')
		}
	}
	for i := range e.columns {
		if c := &e.columns[i]; o.Escape || len(c.after) > 1 {
			c.kind = otherColumn
		}
	}
	return e, nil
}

type encoder struct {
	textconv.File
	columns    []column
	keyColumns int
	separator  string
	lead       string // the separator's first character
	escape     bool

	// keyText holds the key's columns once the key has come twice in a row.
	keyText  []byte
	keyKnown bool
	scratch  []byte
}

type column struct {
	kind    columnKind
	end     byte // after[0]
	whole   bool // not a field, but all of the key or value
	at      view.Pointer
	special *textconv.Special
	after   string
	format  textconv.Formatter
	path    string
}

// columnKind picks a fast path.
type columnKind uint8

const (
	otherColumn columnKind = iota
	stringColumn
	intColumn
)

func (e *encoder) addColumns(variable any, name string) error {
	v := reflect.ValueOf(variable)
	t := v.Type().Elem()
	columns, err := textconv.Columns(t, name, "text")
	if err != nil {
		return err
	}
	for _, tc := range columns {
		c := column{
			at:      view.PointerOf(v).Add(tc.Offset),
			whole:   !textconv.IsRecord(t),
			special: textconv.NewSpecial(e.separator[0], e.separator[0]),
			end:     e.separator[0],
			after:   e.separator,
			path:    tc.Path,
		}
		if c.format, err = textconv.NewFormatter(tc); err != nil {
			return err
		}
		if textconv.IsString(tc.Type) {
			c.kind = stringColumn
		} else if codec.SizedKind(tc.Type) == reflect.Int64 && !textconv.HasText(tc.Type) && !strings.ContainsAny(e.lead, "-0123456789") {
			c.kind = intColumn
		}
		e.columns = append(e.columns, c)
	}
	return nil
}

func (e *encoder) Append(dst []byte, sameKey bool) (_ []byte, err error) {
	line, columns := dst, e.columns
	if !sameKey {
		e.keyKnown = false
	} else if e.keyColumns > 0 {
		if !e.keyKnown {
			if err := e.rememberKey(); err != nil {
				return dst, err
			}
		}
		line, columns = append(line, e.keyText...), columns[e.keyColumns:]
	}
	for i := range columns {
		c := &columns[i]
		switch c.kind {
		case stringColumn:
			if more, found := c.special.Append(line, *view.At[string](c.at)); !found {
				line = append(more, c.end)
				continue
			}
		case intColumn:
			line = append(textconv.AppendInt(line, *view.At[int64](c.at)), c.end)
			continue
		}
		if line, err = e.appendColumn(line, c); err != nil {
			return dst, err
		}
	}
	return line, nil
}

func (e *encoder) rememberKey() (err error) {
	e.keyText = e.keyText[:0]
	for i := 0; i < e.keyColumns && err == nil; i++ {
		e.keyText, err = e.appendColumn(e.keyText, &e.columns[i])
	}
	e.keyKnown = err == nil
	return err
}

// appendColumn adds any column, and what follows it.
func (e *encoder) appendColumn(dst []byte, c *column) (_ []byte, err error) {
	if e.scratch, err = c.format(e.scratch[:0], c.at); err != nil {
		return dst, fmt.Errorf("writing %s: %w", c.path, err)
	}
	text := view.String(e.scratch)
	line, found := c.special.Append(dst, text)
	if e.escape && (found || strings.ContainsAny(text, "\\\t")) {
		return append(e.appendEscaped(dst, text), c.after...), nil
	}
	line = append(line, c.after...)
	if !found {
		return line, nil
	}
	cause := "a line break, which would split the row"
	if !strings.ContainsAny(text, "\r\n") {
		// Searching past the text also finds a long separator that it completes.
		if i := bytes.Index(line[len(dst):], []byte(e.separator)); i < 0 || i >= len(text) {
			return line, nil
		}
		cause = fmt.Sprintf("the separator %q, which would shift the columns", e.separator)
	}
	return dst, fmt.Errorf("%s (%.60q) holds %s: set Escape in text.Output, or write CSV or JSON Lines", c.path, text, cause)
}

func (e *encoder) appendEscaped(dst []byte, text string) []byte {
	const digits = "0123456789abcdef"
	for i := 0; i < len(text); i++ {
		if k := strings.IndexByte("\t\n\r\\", text[i]); k >= 0 {
			dst = append(dst, '\\', `tnr\`[k])
		} else if strings.HasPrefix(text[i:], e.lead) {
			for _, b := range []byte(e.lead) {
				dst = append(dst, '\\', 'x', digits[b>>4], digits[b&15])
			}
			i += len(e.lead) - 1
		} else {
			dst = append(dst, text[i])
		}
	}
	return dst
}
