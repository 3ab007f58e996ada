package jsonrows

import (
	"errors"
	"io"
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/view"
)

const whitespace = " \t\r\n"

var (
	errUnclosedArray   = errors.New("the JSON array has no closing ] at the end of the file, so the file is truncated or has other text after the array")
	errUnclosedString  = errors.New("a JSON string has no closing quote on its line")
	errUnclosedElement = errors.New("this element of the JSON array has unbalanced brackets or braces")
	errTextAfterArray  = errors.New("unexpected text after the JSON array")
)

// IsArray reports whether a file holds a JSON array of objects instead of JSON Lines. The
// error is format.ErrShortHead if head ends before the first element.
func IsArray(head format.Head) (bool, error) {
	text := strings.TrimLeft(head.Text, whitespace)
	body, hasBracket := strings.CutPrefix(text, "[")
	elements := strings.TrimLeft(body, whitespace)
	switch {
	case elements == "" && !head.Complete && (hasBracket || len(head.Text) <= head.MaxRecord):
		return false, format.ErrShortHead
	case !hasBracket:
		return false, nil
	}
	// An array on the first line, and an object on the next, is JSON Lines with a bad record.
	firstLine, rest, _ := strings.Cut(text, "\n")
	if firstLine = strings.TrimRight(firstLine, whitespace); strings.HasSuffix(firstLine, "]") && strings.HasPrefix(rest, "{") {
		return false, nil
	}
	return firstLine == "[" || elements != "" && (elements[0] == '{' || elements[0] == ']'), nil
}

// AcceptArrays extends a layout of lines to the files for which IsArray is true.
func AcceptArrays(lines format.Layout) format.Layout {
	return format.Layout{Text: func(head format.Head) (format.Syntax, int, error) {
		if isArray, err := IsArray(head); isArray || err != nil {
			return arraySyntax{}, 0, err
		}
		return lines.Text(head)
	}}
}

// arraySyntax ends blocks before a top-level comma or bracket, so each starts with "[" or ",".
type arraySyntax struct{}

func (arraySyntax) Whole(text string) (length int) {
	depth := 0
	if strings.HasPrefix(text, ",") {
		depth = 1
	}
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			if i = findStringEnd(text, i); i < len(text) && text[i] != '"' {
				return max(length, i) // the reader reports errUnclosedString
			}
		case '[', '{':
			if depth++; depth == 1 && text[i] == '[' {
				length = i
			}
		case ']', '}':
			depth--
		case ',':
			if depth == 1 {
				length = i
			}
		}
	}
	return length
}

// Start finds no record, since the depth at an offset depends on all the text before it.
func (arraySyntax) Start(_ io.ReaderAt, _, to int64) (int64, error) { return to, nil }

// CheckLastBlock detects truncation between two elements, which no single block shows.
func (arraySyntax) CheckLastBlock(block string) error {
	if !strings.HasSuffix(strings.TrimRight(block, whitespace), "]") {
		return errUnclosedArray
	}
	return nil
}

var isStringDelimiter = [256]bool{'"': true, '\\': true, '\r': true, '\n': true}

// findStringEnd returns the index of the first unescaped quote or line end after start, or len(text).
func findStringEnd(text string, start int) int {
	for i := start + 1; i < len(text); i++ {
		if c := text[i]; !isStringDelimiter[c] {
			continue
		} else if c != '\\' {
			return i
		}
		if i+1 < len(text) && (text[i+1] == '"' || text[i+1] == '\\') {
			i++
		}
	}
	return len(text)
}

var isPunctuation = [256]bool{'{': true, '}': true, '[': true, ']': true, ',': true, ':': true}

// convertArrayBlock returns one line for each element of a block of arraySyntax, without
// whitespace between tokens, and appends the offset of each element to offsets. After an
// error, lines has the elements before it, and the last offset locates the error.
func convertArrayBlock(block string, offsets []int) (lines string, _ []int, err error) {
	dst, depth, lineStart := scan.Buffer(len(block) + 1)[:0], 0, 0
	if strings.HasPrefix(block, ",") {
		depth = 1
	}
	elementStart := 0
	endElement := func() {
		if len(dst) > lineStart {
			dst, offsets = append(dst, '\n'), append(offsets, elementStart)
			lineStart = len(dst)
		}
	}
	for i := 0; i < len(block); i++ {
		c := block[i]
		if c == ' ' || c == '\n' || c == '\r' || c == '\t' {
			// A space between two literals stays, so that 1 2 does not become 12.
			if i+1 < len(block) && block[i+1] > ' ' && !isPunctuation[block[i+1]] && len(dst) > lineStart && !isPunctuation[dst[len(dst)-1]] {
				dst = append(dst, ' ')
			}
			continue
		}
		if len(dst) == lineStart {
			elementStart = i
		}
		switch {
		case depth == 0 && c == '[':
			depth++
		case depth == 0:
			return view.String(dst), append(offsets, i), errTextAfterArray
		case c == '"':
			end := findStringEnd(block, i)
			if end == len(block) || block[end] != '"' {
				return view.String(dst[:lineStart]), append(offsets, i), errUnclosedString
			}
			dst, i = append(dst, block[i:end+1]...), end
		case depth > 1 || !isPunctuation[c] || c == '{' || c == '[' || c == ':':
			if dst = append(dst, c); c == '{' || c == '[' {
				depth++
			} else if c == '}' || c == ']' {
				depth--
			}
		case c == '}':
			return view.String(dst[:lineStart]), append(offsets, elementStart), errUnclosedElement
		default:
			if endElement(); c == ']' {
				depth--
			}
		}
	}
	// An element that ends in "]" here has taken the array's bracket in place of its own brace.
	if depth > 1 || len(dst) > lineStart && dst[lineStart] == '{' && dst[len(dst)-1] == ']' {
		return view.String(dst[:lineStart]), append(offsets, elementStart), errUnclosedElement
	}
	endElement()
	return view.String(dst), offsets, nil
}

// ConvertHead returns the complete elements in the head of an array as JSON Lines, or
// format.ErrShortHead if it has none yet. A reader reports any syntax error.
func ConvertHead(head format.Head) (string, error) {
	text := head.Text
	if !head.Complete {
		text = text[:arraySyntax{}.Whole(text)]
	}
	lines, _, err := convertArrayBlock(text, nil)
	if lines == "" && err == nil && !head.Complete {
		return "", format.ErrShortHead
	}
	return lines, nil
}

// NewRecordReader returns newLineReader(s). If syntax is that of an array, the line reader gets
// one line for each element, and its positions are translated to those of the elements.
func NewRecordReader[T any](s *format.Section, syntax format.Syntax, newLineReader func(*format.Section) (format.Reader[T], error)) (_ format.Reader[T], err error) {
	if syntax != (arraySyntax{}) {
		return newLineReader(s)
	}
	r := &arrayReader[T]{section: s, blocks: rows.NewText(s)}
	if s.ReuseBlocks != nil {
		s.ReuseBlocks()
	}
	lines := *s
	lines.Next, lines.ReuseBlocks = r.readLines, nil
	lines.Fail = func(at format.Position, reason error) error { return s.Fail(r.translatePosition(at), reason) }
	lines.Reject = func(at format.Position, record string, reason error) {
		s.Reject(r.translatePosition(at), record, reason)
	}
	r.Reader, err = newLineReader(&lines)
	return r, err
}

type arrayReader[T any] struct {
	format.Reader[T]
	section *format.Section
	blocks  rows.Text
	// offsets locates the elements of the current block, which follow previousCount others.
	offsets       []int
	previousCount int64
	// err is the syntax error that follows the elements of the current block.
	err error
}

func (r *arrayReader[T]) readLines() (lines string, _ error) {
	for lines == "" {
		if r.err != nil {
			return "", r.section.Fail(r.blocks.At(r.offsets[len(r.offsets)-1]), r.err)
		}
		block, err := r.blocks.Next()
		if err != nil {
			return "", err
		}
		r.previousCount += int64(len(r.offsets))
		lines, r.offsets, r.err = convertArrayBlock(block, r.offsets[:0])
	}
	return lines, nil
}

func (r *arrayReader[T]) translatePosition(at format.Position) format.Position {
	return r.blocks.At(r.offsets[at.Line-1-r.previousCount])
}

func (r *arrayReader[T]) Locate(i int) (format.Position, string) {
	at, record := r.Reader.Locate(i)
	return r.translatePosition(at), record
}
