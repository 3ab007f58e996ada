package csvrows

import (
	"errors"
	"fmt"
	"strings"
)

// IsSequential reports whether the files need format.Layout.Sequential. A comment or an
// escape changes the meaning of quotes, which File.Start does not model.
func (in Input) IsSequential() bool { return in.Comment != 0 || in.Escape != 0 }

// Validate refuses a Separator, Comment or Escape that the grammar cannot have.
func (in Input) Validate() error {
	for _, c := range [...]byte{in.Comment, in.Escape} {
		if c != 0 && (c <= ' ' || CheckSeparator(c) != nil || c == in.Separator || in.Comment == in.Escape) {
			return fmt.Errorf("%q cannot be the comment or escape character: use a printable ASCII character that is not a quote and has no other role", c)
		}
	}
	return CheckSeparator(in.Separator)
}

func (d dialect) isSequential() bool { return d.comment != 0 || d.escape != 0 }

// startsWithComment reports whether the first line of text is a comment.
func (d dialect) startsWithComment(text string) bool {
	return d.comment != 0 && text != "" && text[0] == d.comment
}

// getEscapeLength returns the length of the escape sequence at text[offset], or 0. Before any
// other byte the escape character is literal, so that \N and C:\data are unchanged.
func (d dialect) getEscapeLength(text string, offset int) int {
	if text[offset] != d.escape || offset+1 == len(text) {
		return 0
	}
	switch c := text[offset+1]; {
	case strings.HasPrefix(text[offset+1:], "\r\n"):
		return 3
	case c == d.escape || c == '"' || c == d.separator || isLineEnd(c):
		return 2
	}
	return 0
}

// splitEscaped is split for a dialect with an escape character.
func (d dialect) splitEscaped(fields []string, text string, maxFields int) (_ []string, fieldCount, length int, err error) {
	for offset := 0; ; offset++ {
		for d.padded && offset < len(text) && text[offset] == ' ' {
			offset++
		}
		isQuoted := offset < len(text) && text[offset] == '"' && !d.noQuotes
		if isQuoted {
			offset++
		}
		// The field is prefix, which stays nil unless it has an escape, and then text[start:end].
		var prefix []byte
		start, end, isStored := offset, -1, fieldCount < maxFields
		for ; offset < len(text); offset++ {
			c := text[offset]
			if c != d.escape && c != '"' {
				if !isQuoted && (c == d.separator || isLineEnd(c)) {
					break
				}
				continue
			}
			escapeLength := d.getEscapeLength(text, offset)
			if isQuoted && strings.HasPrefix(text[offset:], `""`) {
				escapeLength = 2
			}
			if escapeLength > 0 {
				if isStored && end < 0 {
					prefix, start = append(prefix, text[start:offset]...), offset+1
				}
				offset += escapeLength - 1
			} else if isQuoted && c == '"' {
				isQuoted, end = false, offset
			}
		}
		switch {
		case isQuoted:
			return fields, fieldCount, len(text), errUnclosed
		case end < 0:
			end = offset
		case strings.TrimLeft(text[end+1:offset], " ") != "":
			err = errJunk
		}
		if fieldCount++; isStored {
			fields = append(fields, string(prefix)+text[start:end])
		}
		if offset == len(text) || text[offset] != d.separator {
			return fields, fieldCount, offset, err
		}
	}
}

// findLastRecordEnd is File.Whole for a sequential dialect.
func (d dialect) findLastRecordEnd(text string) (end int) {
	for {
		// Lines with no quote and no escape are records.
		plain := text[end:]
		for _, c := range [...]byte{'"', d.escape} {
			if index := strings.IndexByte(plain, c); index >= 0 {
				plain = plain[:index]
			}
		}
		end += strings.LastIndexAny(plain, "\r\n") + 1
		_, _, length, _ := d.split(nil, text[end:], 0)
		if end+length == len(text) {
			return end
		}
		end += length + 1
	}
}

// trimToIndexable returns window up to its first escape character or comment line.
func (d dialect) trimToIndexable(window string) string {
	if d.escape != 0 {
		window, _, _ = strings.Cut(window, string(d.escape))
	}
	for offset := 0; d.comment != 0; offset++ {
		index := strings.IndexByte(window[offset:], d.comment)
		if index < 0 {
			break
		} else if offset += index; offset == 0 || isLineEnd(window[offset-1]) {
			return window[:offset]
		}
	}
	return window
}

const (
	commentRemedy = `if lines that start with # are comments, set Comment to '#'`
	escapeRemedy  = `if a backslash escapes the next character, set Escape to '\'`
)

var errPossibleComment = errors.New("the line could be a comment or a row; " + commentRemedy + ", and otherwise set Comment to ''")

// findRemedy returns the option that the text of a malformed record suggests, or "".
func (d dialect) findRemedy(record string) string {
	switch {
	case d.comment == 0 && strings.HasPrefix(record, "#"):
		return commentRemedy
	case d.escape == 0 && (strings.Contains(record, `\"`) || strings.Contains(record, `\`+string(d.separator)) || strings.HasSuffix(record, `\`)):
		return escapeRemedy
	}
	return ""
}

// addRemedy extends reason, the error of a malformed record, with the result of findRemedy.
func (d dialect) addRemedy(reason error, record string) error {
	if remedy := d.findRemedy(record); remedy != "" {
		return fmt.Errorf("%w; %s", reason, remedy)
	}
	return reason
}
