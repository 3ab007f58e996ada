// Package csvrows reads and writes CSV and TSV as rows of text.
package csvrows

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/storage"
)

// Input has the options of the parser. The fields that it shares with csv.Input
// are described there.
type Input struct {
	// Columns names the columns that File.Places locates.
	Columns []string
	// Optional lists those of Columns that a file may lack. They are then empty.
	Optional []string

	// NoHeader says that the first row is data. Header then names the columns;
	// without it, rows may have any number of fields.
	NoHeader        bool
	Header          []string
	Separator       byte
	NoQuotes        bool
	SkipLines       int
	SkipBad         bool
	Comment, Escape byte
	PadRows         bool
	// ChecksUTF8 makes invalid UTF-8 in the header or a projected field an error.
	ChecksUTF8 bool
	// DetectsComments makes a well-formed row that may be a comment an error.
	DetectsComments bool
	// NoTitle makes the first non-blank row after SkipLines the header.
	NoTitle bool
	// TrustHeader accepts a header that looks like data.
	TrustHeader     bool
	MultilineQuotes bool
	// AssumesShortRecords saves reading a file with few quotes twice to split it, at the risk
	// of ErrLongRecord.
	AssumesShortRecords bool
}

// File is the format.Syntax of one file.
type File struct {
	// Names has the file's columns, trimmed. It is nil for an empty file.
	Names []string
	// Places has, for each of Input.Columns, its index in Names or -1.
	Places []int

	dialect
	// bodyLine counts the lines before the first record, and skippedRows those
	// of them that are not the header.
	bodyLine, skippedRows int
	// detectsStrayQuotes enables mergesRows.
	detectsStrayQuotes bool
	maxRecord          int
	// checksUTF8 and detectsComments are as in Input. hasLeadingComment says that a line above
	// the header starts with #.
	checksUTF8, detectsComments, hasLeadingComment bool
	// These say that the rows, and that the header, end in a separator.
	hasTrailingSeparator, hasEmptyName bool
	// assumesShortRecords is as in Input, and isSplit says that Start has relied on it. Whichever
	// of isSplit and hasLongRecord is set second causes ErrLongRecord.
	assumesShortRecords    bool
	isSplit, hasLongRecord atomic.Bool
	summaries              sync.Map // of [2]int64{from, to} to *memo
}

// IsVerbatim reports whether a row that has no quote is already what a Writer with
// that separator makes of the fields at indexes.
func (f *File) IsVerbatim(indexes []int, separator byte) bool {
	for i, index := range indexes {
		if index != i {
			return false
		}
	}
	return len(indexes) == len(f.Names) && f.separator == separator && !f.padded
}

// CheckSeparator refuses a byte that cannot separate fields.
func CheckSeparator(c byte) error {
	if c == '"' || isLineEnd(c) || c >= 0x80 {
		return fmt.Errorf("%q cannot be a separator: use an ASCII character other than a quote or line break", c)
	}
	return nil
}

// ReadHeader does the work of format.Layout.Text.
func (in Input) ReadHeader(head format.Head) (*File, int, error) {
	text, err := SkipLines(head, in.SkipLines)
	if err != nil {
		return nil, 0, err
	}
	separators := in.separators(head.Path)
	if line := firstLine(text); len(line) == len("sep=;") && strings.HasPrefix(line, "sep=") && CheckSeparator(line[4]) == nil {
		if text, _ = skipLineEnd(text[len(line):]); in.Separator == 0 { // Excel's hint
			separators = []byte{line[4]}
		}
	}

	// Each separator gives its own reading of the rows. The best goes first.
	var readings []reading
	for _, c := range separators {
		r := reading{dialect: dialect{separator: c, noQuotes: in.NoQuotes, comment: in.Comment, escape: in.Escape, padsRows: in.PadRows}, rest: text, complete: head.Complete, maxSampleBytes: min(maxSearchBytes, head.MaxRecord/2), maxFields: getMaxFields(head.MaxRecord)}
		if r.advance(); r.short && (len(readings) == 0 || len(text) < maxSearchBytes) {
			return nil, 0, format.ErrShortHead
		} else if !r.short {
			readings = append(readings, r)
		}
	}
	f := &File{dialect: readings[0].dialect, maxRecord: head.MaxRecord, assumesShortRecords: in.AssumesShortRecords}
	f.checksUTF8, f.detectsComments = in.ChecksUTF8, in.DetectsComments
	if readings[0].row == nil { // nothing but blank rows
		return f, f.setBody(head.Text, ""), nil
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return in.rank(b) - in.rank(a) })

	var headerRecord string
	if in.NoHeader {
		if err := in.checkClear(readings[0], readings[1:]); err != nil {
			return nil, 0, err
		}
		f.dialect, f.Names = readings[0].dialect, in.Header
		f.padded = false // one row of data is no evidence of it
		if f.Places, err = in.places(in.Header); err == nil {
			err = f.detectTrailingSeparator(readings[:1], false)
		}
	} else {
		var table []reading
		if table, f.Places, err = in.resolveHeader(readings, separators[0]); err != nil {
			return nil, 0, err
		}
		header := table[0]
		f.dialect, f.Names, headerRecord = header.dialect, header.names(), header.record
		f.hasLeadingComment = !in.NoTitle && readings[0].isComment() && readings[0].record != header.record
		text = head.Text[len(head.Text)-len(header.rest)-header.truncated:]
		err = f.detectTrailingSeparator(table, true)
	}
	f.detectsStrayQuotes = f.separator == '\t' && !in.NoQuotes && !in.MultilineQuotes
	return f, f.setBody(head.Text[:len(head.Text)-len(text)], headerRecord), err
}

// setBody records the line counts of the text before the first record, and returns its length.
func (f *File) setBody(prefix, headerRecord string) int {
	f.bodyLine = scan.CountLines(prefix)
	f.skippedRows = f.bodyLine
	if prefix != "" && !isLineEnd(prefix[len(prefix)-1]) {
		f.skippedRows++
	}
	if headerRecord != "" {
		f.skippedRows -= scan.CountLines(headerRecord) + 1
	}
	return len(prefix)
}

// SkipLines returns the text of a head after its first n lines, or format.ErrShortHead.
func SkipLines(head format.Head, n int) (string, error) {
	text, ok := head.Text, true
	for ; n > 0 && ok; n-- {
		text, ok = skipLineEnd(text[len(firstLine(text)):])
	}
	if !ok && !head.Complete {
		return "", format.ErrShortHead
	}
	return text, nil
}

// separators lists the possible separators, likeliest first.
func (in Input) separators(path string) []byte {
	name := strings.ToLower(storage.Base(path)) + "."
	switch {
	case in.Separator != 0:
		return []byte{in.Separator}
	case strings.Contains(name, ".tsv.") || strings.Contains(name, ".tab."):
		return []byte("\t,;|")
	}
	return []byte(",\t;|")
}

// rank says how well a separator explains the first row. A comma that is only
// part of a name, as in "id;price, net;tax", makes fewer fields than the
// true separator.
func (in Input) rank(r reading) int {
	switch {
	case r.err != nil:
		return 0
	case in.NoHeader && in.Header != nil && (len(r.row) == len(in.Header) || len(r.row) == len(in.Header)+1 && r.endsInSeparator()):
		return 2
	case in.NoHeader && in.Header != nil && (!in.PadRows || len(r.row) > len(in.Header)):
		return 1
	case in.NoHeader: // data may hold anything, so the likeliest that occurs wins
		return min(len(r.row), 2)
	}
	return len(r.row)
}

// checkClear refuses to pick the comma in a row such as "Paris;1,5", when no
// header settles it.
func (in Input) checkClear(best reading, others []reading) error {
	for _, r := range others {
		cutsQuotes := slices.ContainsFunc(r.row, func(field string) bool { return strings.Contains(field, `"`) })
		if best.separator == ',' && in.rank(r) == 2 && len(r.row) >= len(best.row) && !cutsQuotes {
			return fmt.Errorf("the fields of the first row could be separated by ',' or by %q; set Separator", r.separator)
		}
	}
	return nil
}

// resolveHeader returns the header followed by some rows, and the index in it of each of in.Columns.
func (in Input) resolveHeader(readings []reading, defaultSeparator byte) ([]reading, []int, error) {
	table, err := in.findHeader(readings, defaultSeparator)
	if err != nil {
		return nil, nil, err
	}
	header := table[0]
	if len(header.row) > header.maxFields {
		header.err = newFieldLimitError(header.maxFields)
	}
	if header.err != nil {
		return nil, nil, fmt.Errorf("in the header, %w", header.addRemedy(header.err, header.record))
	}
	if in.ChecksUTF8 {
		if err := checkHeaderEncoding(header.record); err != nil {
			return nil, nil, err
		}
	}
	if !in.TrustHeader {
		if err := checkNotData(table); err != nil {
			return nil, nil, err
		}
	}
	indexes, err := in.places(header.names())
	if err != nil {
		err = fmt.Errorf("%w; if that row is not the header, set NoHeader or SkipLines, and if its columns were not told apart, set Separator", err)
	}
	return table, indexes, err
}

// places finds each wanted column among names. The closest spelling wins.
func (in Input) places(names []string) ([]int, error) {
	spellings := [...]func(string) string{strings.TrimSpace, func(s string) string { return strings.ToLower(strings.TrimSpace(s)) }, rows.Fold}
	const twice = -2
	var index [len(spellings)]map[string]int
	places := make([]int, len(in.Columns))
	for i, column := range in.Columns {
		place, found := -1, false
		for level := 0; level < len(spellings) && !found; level++ {
			if index[level] == nil {
				index[level] = make(map[string]int, len(names))
				for n, name := range names {
					name = spellings[level](name)
					if _, seen := index[level][name]; seen {
						n = twice
					}
					index[level][name] = n
				}
			}
			place, found = index[level][spellings[level](column)]
		}
		switch {
		case place == twice:
			return nil, fmt.Errorf("the header has the column %q twice", column)
		case !found && !slices.Contains(in.Optional, column):
			return nil, fmt.Errorf("there is no column %q among %.40q", column, names[:min(len(names), 30)])
		case !found:
			place = -1
		}
		places[i] = place
	}
	return places, nil
}

// reading goes through the first rows of a file with one separator.
type reading struct {
	dialect
	rest     string
	complete bool
	// truncated counts the bytes of the head that follow rest.
	truncated      int
	maxSampleBytes int
	// maxFields is the limit for a header. A longer row is cut to one field more.
	maxFields int

	row        []string // nil at the end
	err        error
	short      bool   // the head ended within the row
	record     string // the text of row
	afterBlank bool   // a blank row precedes row
}

// advance moves to the next row that is neither blank nor a comment.
func (r *reading) advance() {
	for r.row, r.afterBlank = nil, false; r.row == nil && (r.rest != "" || !r.complete); {
		r.padded = false
		row, _, n, err := r.split(nil, r.rest, r.maxFields+1)
		if len(row) > 1 && !slices.ContainsFunc(row[1:], func(s string) bool { return !strings.HasPrefix(s, " ") }) {
			r.padded = true
			row, _, n, err = r.split(row, r.rest, r.maxFields+1)
		}
		record := r.rest[:n]
		rest, ok := skipLineEnd(r.rest[n:])
		if r.short = !ok && !r.complete; r.short {
			return
		}
		if r.rest = rest; r.blank(record) {
			r.afterBlank = true
		} else if r.startsWithComment(record) {
			continue
		} else if r.row, r.record, r.err = row, record, err; errors.Is(err, errUnclosed) {
			r.row = append(row, "")
		}
	}
}

func (r *reading) names() []string {
	names := make([]string, len(r.row))
	for i, name := range r.row {
		names[i] = strings.Clone(strings.TrimSpace(name))
	}
	return names
}

func firstLine(text string) string {
	if i := strings.IndexAny(text, "\r\n"); i >= 0 {
		return text[:i]
	}
	return text
}

// skipLineEnd drops the line end at the front of text, and reports whether
// more text could not have made it longer.
func skipLineEnd(text string) (string, bool) {
	return strings.TrimPrefix(strings.TrimPrefix(text, "\r"), "\n"), text != "" && text != "\r"
}
