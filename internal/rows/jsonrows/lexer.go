package jsonrows

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/view"
)

// MaxDepth is how deeply objects and arrays may nest.
const MaxDepth = 1000

// failed is returned in place of an offset once lexer.err is set.
const failed = -1

// lexer reads one line. Its methods take the offset of a value, and return the
// offset just past it.
type lexer struct {
	line string
	// marks has a bit for each quote and backslash in line, and then an empty mask.
	marks []uint64
	depth int
	err   error
	// For an error in a value, path leads to it, innermost name first.
	path  []string
	value string
}

// peek returns the byte at i, or 0 past the end.
func (l *lexer) peek(i int) byte {
	if uint(i) < uint(len(l.line)) {
		return l.line[i]
	}
	return 0
}

func (l *lexer) space(i int) int {
	for uint(i) < uint(len(l.line)) && l.line[i] <= ' ' && (l.line[i] == ' ' || l.line[i] == '\t') {
		i++
	}
	return i
}

func (l *lexer) expected(i int, what string) int {
	if i >= len(l.line) {
		l.err = fmt.Errorf("the line ends where its JSON needs %s; each record must be on one line", what)
	} else {
		l.err = fmt.Errorf("invalid JSON at byte %d of the line: expected %s, found %.20q", i+1, what, l.line[i:])
	}
	return failed
}

// refuse fails because of the value from i to end.
func (l *lexer) refuse(i, end int, reason error) int {
	if end != failed {
		l.err, l.path, l.value = reason, []string{}, strings.Trim(l.line[i:end], `"`)
	}
	return failed
}

// within records that the failure was inside the named member.
func (l *lexer) within(name string) int {
	if l.path != nil {
		l.path = append(l.path, name)
	}
	return failed
}

// stringEnd passes over a string, and reports whether it has escapes.
func (l *lexer) stringEnd(i int) (end int, escaped bool) {
	for i++; ; i, escaped = i+2, true {
		if i = l.nextMark(i); i >= len(l.line) {
			return l.expected(i, "a closing quote"), false
		} else if l.line[i] == '"' {
			return i + 1, escaped
		}
	}
}

// nextMark returns the offset of the first quote or backslash from i on, or
// else one past the line.
func (l *lexer) nextMark(i int) int {
	for ; i < len(l.line); i = i&^63 + 64 {
		// Looking at two masks at once makes the test easy to predict.
		pair := l.marks[i>>6:][:2]
		if m := pair[0]>>(i&63) | pair[1]<<1<<(^i&63); m != 0 {
			return i + bits.TrailingZeros64(m)
		}
	}
	return len(l.line)
}

// start turns to a new line.
func (l *lexer) start(line string) {
	n := (len(line) + 63) / 64
	l.line, l.depth, l.marks = line, 0, slices.Grow(l.marks[:0], n+1)[:n+1]
	scan.Match(l.marks, line, '"', '\\')
	l.marks[n] = 0
}

// text reads a string. It is a part of the line, unless it has escapes.
func (l *lexer) text(i int) (string, int) {
	end, escaped := l.stringEnd(i)
	switch {
	case end == failed:
		return "", failed
	case !escaped:
		return l.line[i+1 : end-1], end
	}
	out := make([]byte, 0, end-i-2)
	for at := i + 1; ; {
		n := strings.IndexByte(l.line[at:end], '\\')
		if n < 0 {
			return view.String(append(out, l.line[at:end-1]...)), end
		}
		out, at = append(out, l.line[at:at+n]...), at+n
		if k := strings.IndexByte(`"\/bfnrt`, l.line[at+1]); k >= 0 {
			out, at = append(out, "\"\\/\b\f\n\r\t"[k]), at+2
			continue
		}
		r := hexEscape(l.line[at:end])
		if r < 0 {
			return "", l.expected(at, "a valid escape")
		}
		if at += 6; utf16.IsSurrogate(r) {
			if r = utf16.DecodeRune(r, hexEscape(l.line[at:end])); r != utf8.RuneError {
				at += 6
			}
		}
		out = utf8.AppendRune(out, r)
	}
}

// hexEscape reads \uXXXX from the front of s, or returns -1.
func hexEscape(s string) rune {
	if len(s) >= 6 && s[:2] == `\u` {
		if r, err := strconv.ParseUint(s[2:6], 16, 16); err == nil {
			return rune(r)
		}
	}
	return -1
}

func (l *lexer) digits(i int) int {
	start := i
	if i >= 0 && i+8 <= len(l.line) {
		i += scan.Digits(scan.Load(l.line[i:]))
	}
	for l.peek(i)-'0' <= 9 {
		i++
	}
	if i == start {
		return l.expected(i, "a digit")
	}
	return i
}

// literal passes over a value that is not a string, object or array. It takes
// NaN and Infinity, which Python writes.
func (l *lexer) literal(i int) (rows.Kind, int) {
	if c := l.peek(i); c-'0' > 9 && (c != '-' || l.peek(i+1) == 'I') {
		for k, word := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
			if strings.HasPrefix(l.line[i:], word) {
				return [...]rows.Kind{rows.Null, rows.Bool, rows.Bool, rows.Number, rows.Number, rows.Number}[k], i + len(word)
			}
		}
		return rows.Missing, l.expected(i, "a value")
	} else if c == '-' {
		i++
	}
	if l.peek(i) == '0' {
		i++
	} else {
		i = l.digits(i)
	}
	if l.peek(i) == '.' {
		i = l.digits(i + 1)
	}
	if l.peek(i)|0x20 == 'e' {
		if c := l.peek(i + 1); c == '+' || c == '-' {
			i++
		}
		i = l.digits(i + 1)
	}
	return rows.Number, i
}

// scalar reads any value as text.
func (l *lexer) scalar(i int) (text string, kind rows.Kind, end int) {
	switch l.peek(i) {
	case '"':
		text, end = l.text(i)
		return text, rows.String, end
	case '{', '[':
		kind, end = rows.Nested, l.skip(i)
	default:
		kind, end = l.literal(i)
	}
	if end == failed || kind == rows.Null {
		return "", kind, end
	}
	return l.line[i:end], kind, end
}

// skip passes over any value, checking its structure.
func (l *lexer) skip(i int) int {
	switch l.peek(i) {
	case '"':
		i, _ = l.stringEnd(i)
		return i
	case '{':
		return l.list(i, '}', func(i int) int {
			if i = l.skipKey(i); i == failed {
				return failed
			}
			return l.skip(i)
		})
	case '[':
		return l.list(i, ']', l.skip)
	}
	_, i = l.literal(i)
	return i
}

var errDeep = errors.New("the JSON is nested more than " + strconv.Itoa(MaxDepth) + " deep")

// enter reports whether one more object or array may open.
func (l *lexer) enter() bool {
	if l.depth++; l.depth > MaxDepth {
		l.err = errDeep
	}
	return l.depth <= MaxDepth
}

// nextItem goes from the bracket that opens an object or array, or from the end
// of an item, to the next item. If there is none, it goes past the closer.
func (l *lexer) nextItem(i int, first bool, closer byte) (_ int, more bool) {
	if first {
		i++
	}
	switch i = l.space(i); {
	case l.peek(i) == closer:
		l.depth--
		return i + 1, false
	case first:
		return i, true
	case l.peek(i) == ',':
		return l.space(i + 1), true
	}
	return l.expected(i, "a comma or "+string(closer)), false
}

// list calls item for each item of the object or array that opens at i.
func (l *lexer) list(i int, closer byte, item func(i int) int) int {
	if !l.enter() {
		return failed
	}
	i, more := l.nextItem(i, true, closer)
	for ; more; i, more = l.nextItem(i, false, closer) {
		if i = item(i); i == failed {
			break
		}
	}
	return i
}

// key reads a member's name, and returns the offset of its value.
func (l *lexer) key(i int) (string, int) {
	if l.peek(i) != '"' {
		return "", l.expected(i, "a name in double quotes")
	}
	name, i := l.text(i)
	if i == failed {
		return "", failed
	}
	if i = l.space(i); l.peek(i) != ':' {
		return "", l.expected(i, "a colon")
	}
	return name, l.space(i + 1)
}

func (l *lexer) skipKey(i int) int {
	_, i = l.key(i)
	return i
}
