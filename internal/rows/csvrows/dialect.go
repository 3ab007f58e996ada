package csvrows

import (
	"errors"
	"fmt"
	"strings"
)

// dialect is the grammar of one file. A quote is special only at the start of
// a field, so 5" disk needs no quoting.
type dialect struct {
	separator byte
	noQuotes  bool
	// padded drops the spaces after each separator.
	padded bool
	// comment, escape and padsRows are as in Input. step and walk apply only if the first two are 0.
	comment, escape byte
	padsRows        bool
}

// state is what is known after some text.
type state uint8

const (
	fieldStart state = iota
	unquoted
	quoted
	closed // just after a quote in a quoted field: it ends the field, unless another follows
	states
)

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// step returns the state after one more byte. It defines the grammar; walk and
// split are faster ways to follow it.
func (d dialect) step(s state, c byte) state {
	switch {
	case s == quoted && c == '"':
		return closed
	case s == quoted || c == '"' && s != unquoted && !d.noQuotes:
		return quoted
	case c == d.separator || isLineEnd(c) || c == ' ' && d.padded && s == fieldStart:
		return fieldStart
	}
	return unquoted
}

// walk returns the state after text, and the offset just past its last line
// end outside quotes, or 0. It hops from quote to quote.
func (d dialect) walk(s state, text string) (_ state, end int) {
	for at := 0; at < len(text); at++ {
		n := strings.IndexByte(text[at:], '"')
		if n < 0 {
			n = len(text) - at
		}
		if n > 0 && s != quoted {
			plain := text[at : at+n]
			for i := n - 1; i >= 0; i-- {
				if isLineEnd(plain[i]) {
					end = at + i + 1
					break
				}
			}
			// Nothing before the last byte that is not a space matters.
			for i := max(len(strings.TrimRight(plain, " "))-1, 0); i < n; i++ {
				s = d.step(s, plain[i])
			}
		}
		if at += n; at < len(text) {
			s = d.step(s, '"')
		}
	}
	return s, end
}

var (
	errUnclosed = errors.New(`a quote is opened and never closed; if quotes are ordinary characters in this file, set NoQuotes`)
	errJunk     = errors.New(`text follows a closing quote; write a quote inside a quoted field as "", or set NoQuotes if quotes are ordinary characters in this file`)
)

// split returns the first maxFields fields of the record at the front of text, reusing
// fields, with its field count and its length without the line end. After an error
// the length is still right.
func (d dialect) split(fields []string, text string, maxFields int) (_ []string, fieldCount, length int, err error) {
	if fields = fields[:0]; d.startsWithComment(text) {
		return fields, 0, len(firstLine(text)), nil
	} else if d.escape != 0 {
		return d.splitEscaped(fields, text, maxFields)
	}
	for at := 0; ; at++ {
		for d.padded && at < len(text) && text[at] == ' ' {
			at++
		}
		start, end := at, -1
		if at < len(text) && text[at] == '"' && !d.noQuotes {
			for at < len(text) && text[at] == '"' {
				n := strings.IndexByte(text[at+1:], '"')
				if n < 0 {
					return fields, fieldCount, len(text), errUnclosed
				}
				at += n + 2
			}
			end = at
		}
		for at < len(text) && text[at] != d.separator && !isLineEnd(text[at]) {
			at++
		}
		if fieldCount++; fieldCount <= maxFields && end < 0 {
			fields = append(fields, text[start:at])
		} else if fieldCount <= maxFields {
			fields = append(fields, unquote(text[start:end]))
		}
		if end >= 0 && strings.TrimLeft(text[end:at], " ") != "" {
			err = errJunk
		}
		if at == len(text) || text[at] != d.separator {
			return fields, fieldCount, at, err
		}
	}
}

// getMaxFields returns the field count past which a header, or a row of a file without
// one, is refused. A field costs many times the one byte that it may take in the file.
func getMaxFields(maxRecord int) int { return max(maxRecord/64, 1<<17) }

func newFieldLimitError(maxFields int) error {
	return fmt.Errorf("the row has more than the limit of %d fields; look for missing line breaks, or else raise --memory", maxFields)
}

func unquote(field string) string {
	field = field[1 : len(field)-1]
	if strings.IndexByte(field, '"') < 0 {
		return field
	}
	return strings.ReplaceAll(field, `""`, `"`)
}

// blank reports whether a record is only white space and separators.
func (d dialect) blank(record string) bool {
	for i := range len(record) {
		if c := record[i]; c != d.separator && c != ' ' && c != '\t' {
			return false
		}
	}
	return true
}
