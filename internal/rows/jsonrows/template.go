package jsonrows

import (
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/vector"
)

const windowCapacity = maxWindowRows + scan.Room

// A template is the sequence of keys that records are predicted to have. It matches a
// window of lines one member at a time, so that each loop has one key and one class of
// value, and its iterations are independent. Any member but the first may be missing.
type template struct {
	// No two steps have the same identity, so each step owns its column.
	steps []step

	// The window has rowCount lines, and the first matchCount are followed by kernelPadding.
	rowCount, matchCount int
	lineStarts, lineEnds [windowCapacity]uint32
	// lexer has the marks of the whole window, once a row needs it.
	lexer lexer
	// cursors holds each row's offset before and after a step, and suffixes the offset of
	// the part of a long key that a kernel compares.
	cursors    [2][windowCapacity]uint32
	suffixes   [windowCapacity]uint32
	exceptions [windowCapacity]uint8
	hasStep    []bool
}

// A step matches one member.
type step struct {
	key *key
	// identity is the name of the member's field, or else its own.
	identity string
	// column is -1 if the member is only validated.
	column int
	// class is that of the member's recent values.
	class valueClass
}

type valueClass uint8

const (
	classOther valueClass = iota
	classString
	classNumber
	classBool
)

func classifyValue(firstByte byte) valueClass {
	switch {
	case firstByte == '"':
		return classString
	case firstByte == '-' || firstByte-'0' <= 9:
		return classNumber
	case firstByte == 't' || firstByte == 'f':
		return classBool
	}
	return classOther
}

// addRecord merges the steps of a record into the template. It replaces the template if
// the order of their keys conflicts, or if most steps would match nothing.
func (t *template) addRecord(record []step) {
	if len(record) == 0 || hasRepeatedIdentity(record) {
		return
	}
	indexes := make(map[string]int, len(t.steps))
	for i, s := range t.steps {
		indexes[s.key.text] = i
	}
	var merged []step
	next := 0
	for _, s := range record {
		if i, ok := indexes[s.key.text]; ok && i >= next {
			merged, next = append(merged, t.steps[next:i]...), i+1
		}
		merged = append(merged, s)
	}
	merged = append(merged, t.steps[next:]...)
	if len(t.steps) == 0 || t.steps[0].key.text != record[0].key.text || len(merged) > 3*len(record)+8 || hasRepeatedIdentity(merged) {
		merged = record
	}
	t.steps = merged
}

func hasRepeatedIdentity(steps []step) bool {
	identities := make(map[string]bool, len(steps))
	for _, s := range steps {
		identities[s.identity] = true
	}
	return len(identities) < len(steps)
}

// isRejected reports whether a row that match returned was compared with the template.
func (t *template) isRejected(index uint8) bool { return int(index) < t.matchCount }

// match decodes the window at the start of text into columns, from firstRow on. It returns
// the indexes in the window of the rows that it could not decode, whose values are unspecified.
func (t *template) match(text string, columns []Column, firstRow int) (unmatched []uint8) {
	count := t.rowCount
	for count > 0 && int(t.lineEnds[count-1])+kernelPadding > len(text) {
		count--
	}
	if t.matchCount = count; count == 0 || len(t.steps) == 0 {
		return t.appendIndexes(t.exceptions[:0], 0, t.rowCount)
	}
	hasMarks := false
	t.hasStep = append(t.hasStep[:0], make([]bool, len(columns))...)
	starts := t.lineStarts[:count]
	for i := range t.steps {
		s, ends := &t.steps[i], t.cursors[i%2][:count]
		var column *Column
		if s.column >= 0 {
			column, t.hasStep[s.column] = &columns[s.column], true
		}
		exceptions := t.runKernel(s, text, starts, ends, column, firstRow)
		if len(exceptions) > 0 && !hasMarks {
			t.lexer.start(text[:t.lineEnds[count-1]])
			hasMarks = true
		}
		for _, index := range exceptions {
			value, kind, end := t.matchMember(s, text[:t.lineEnds[index]], int(starts[index]))
			if end == failed || i == 0 && kind == rows.Missing {
				end = int(t.lineEnds[index]) // nothing matches here
			}
			if ends[index] = uint32(end); column != nil {
				column.set(firstRow+int(index), value, kind)
			}
		}
		if valueStart := int(starts[count-1]) + len(s.key.text); len(exceptions) > count/2 && valueStart < int(ends[count-1]) {
			s.class = classifyValue(text[valueStart])
		}
		starts = ends
	}
	for i, hasStep := range t.hasStep {
		for row := firstRow; row < firstRow+count && !hasStep; row++ {
			columns[i].set(row, "", rows.Missing)
		}
	}
	unmatched = t.exceptions[:0]
	for index, start := range starts {
		end := t.lineEnds[index]
		if (start+1 != end || text[start] != '}') && strings.Trim(text[start:end], " \t") != "}" {
			unmatched = append(unmatched, uint8(index))
		}
	}
	return t.appendIndexes(unmatched, count, t.rowCount)
}

func (*template) appendIndexes(indexes []uint8, from, to int) []uint8 {
	for index := from; index < to; index++ {
		indexes = append(indexes, uint8(index))
	}
	return indexes
}

// runKernel matches a step at starts, and sets ends and column. It returns the rows that
// need matchMember, for which it sets neither.
func (t *template) runKernel(s *step, text string, starts, ends []uint32, column *Column, firstRow int) (exceptions []uint8) {
	if s.class == classOther {
		return t.appendIndexes(t.exceptions[:0], 0, len(starts))
	}
	suffix, quoteLength, tag := s.key.text, 0, vector.TagNumber
	if length := len(suffix) - (maxPatternLength - 1); length > 0 {
		prefix := suffix[:length]
		for index, start := range starts {
			if t.suffixes[index] = t.lineEnds[index]; strings.HasPrefix(text[start:], prefix) {
				t.suffixes[index] = start + uint32(length)
			}
		}
		suffix, starts = suffix[length:], t.suffixes[:len(starts)]
	}
	var p pattern
	p.length = copy(p.text[:], suffix)
	var count int
	switch s.class {
	case classString:
		p.text[p.length], quoteLength, tag = '"', 1, vector.TagString
		p.length++
		count = matchStrings(&p, text, starts, ends, &t.exceptions)
	case classNumber:
		count = matchNumbers(&p, text, starts, ends, &t.exceptions)
	default:
		count, tag = matchBools(&p, text, starts, ends, &t.exceptions), vector.TagBool
	}
	if column != nil && count < len(starts) {
		sliceValues(column.Strings[firstRow:], text, starts, ends, p.length, quoteLength)
		tags := column.Tags[firstRow:][:len(starts)]
		copy(tags, repeatedTags[tag])
		clear(column.Nulls[firstRow:][:len(starts)])
		column.IsFound = true
	}
	return t.exceptions[:count]
}

var repeatedTags = func() (tags [vector.TagBool + 1][]vector.Tag) {
	for tag := range tags {
		tags[tag] = slices.Repeat([]vector.Tag{vector.Tag(tag)}, windowCapacity)
	}
	return tags
}()

// sliceValues does not check bounds, so a caller must overwrite the value of an exception.
func sliceValues(values []string, text string, starts, ends []uint32, prefixLength, suffixLength int) {
	values, ends = values[:len(starts)], ends[:len(starts)]
	for index, start := range starts {
		values[index] = scan.Part(text, int(start)+prefixLength, int(ends[index])-suffixLength)
	}
}

// matchMember matches a step at start with the lexer. text ends where the row's line does.
// A missing member ends at start.
func (t *template) matchMember(s *step, text string, start int) (value string, kind rows.Kind, end int) {
	if !s.key.starts(text[start:]) {
		return "", rows.Missing, start
	}
	l := &t.lexer
	l.line, l.depth = text, 1
	if start = l.space(start + len(s.key.text)); s.column < 0 {
		return "", rows.Null, l.skip(start)
	}
	if value, kind, end = l.scalar(start); end == failed {
		return "", rows.Missing, failed
	}
	return value, kind, end
}
