package csvrows

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/storage"
)

// Header detection uses only the file's content, so every job sees the same rows.

const (
	// maxTitleRows is the number of non-blank rows that may precede the header.
	maxTitleRows = 50
	// lookaheadRows is the number of rows below a candidate header that are compared with it.
	lookaheadRows = 4
	// maxSearchBytes limits the text in which rows after the first are sampled.
	maxSearchBytes = 1 << 20
)

// ErrAmbiguousHeader ends the errors that an explicit SkipLines resolves.
var ErrAmbiguousHeader = errors.New("set SkipLines to the number of lines above the header")

// sample returns the current row and those after it, up to rowCount in all. The
// result does not depend on the length of the head.
func (r reading) sample(rowCount int) ([]reading, error) {
	mayGrow := len(r.rest) < r.maxSampleBytes
	if !mayGrow {
		r.rest, r.complete, r.truncated = r.rest[:r.maxSampleBytes], false, len(r.rest)-r.maxSampleBytes
	}
	sample := []reading{r}
	for len(sample) < rowCount {
		if r.advance(); r.short && mayGrow {
			return nil, format.ErrShortHead
		} else if r.row == nil {
			break
		}
		sample = append(sample, r)
	}
	return sample, nil
}

// findHeader returns the header, followed by some rows below it. readings holds
// the first row under each separator, best first.
func (in Input) findHeader(readings []reading, defaultSeparator byte) ([]reading, error) {
	best, err := readings[0].sample(1 + lookaheadRows)
	if err != nil || in.NoTitle {
		return best, err
	}
	first := best[0]
	if first.isComment() && len(best) > 2 && len(best[1].row) == len(first.row) && !best[1].isComment() && compareTypes(best[1:]).isTypedHeader() {
		return nil, ambiguousTitleError(first)
	}
	if len(first.row) > 1 && first.err == nil && countSameWidth(best) == len(best) {
		if len(best) > 2 && first.padded && !best[1].padded && compareTypes(best[1:]).isTypedHeader() {
			return nil, ambiguousTitleError(first) // such as "Sales, by shop" above two columns
		} else if !first.endsEmpty() {
			return best, nil
		}
		readings = readings[:1] // the separator is certain
	}
	verdict, width := notHeader, 0
	for _, r := range readings {
		sample, err := r.sample(maxTitleRows + 1 + lookaheadRows)
		if err != nil {
			return nil, err
		}
		for i := 1; i < min(len(sample), maxTitleRows+1); i++ {
			table := sample[i:min(i+1+lookaheadRows, len(sample))]
			if v := classifyCandidate(sample[:i], table, r.separator == defaultSeparator); v != notHeader {
				if len(table[0].row) > width {
					best, verdict, width = table, v, len(table[0].row)
				}
				break
			}
		}
	}
	if verdict == maybeHeader {
		return nil, ambiguousTitleError(first)
	}
	return best, nil
}

func ambiguousTitleError(first reading) error {
	if first.isComment() {
		return fmt.Errorf("the first row, %.60q, could be a comment or the header; %s, and otherwise %w", first.record, commentRemedy, ErrAmbiguousHeader)
	}
	return fmt.Errorf("the first row, %.60q, could be a title or the header; %w", first.record, ErrAmbiguousHeader)
}

type headerVerdict uint8

const (
	notHeader headerVerdict = iota
	maybeHeader
	isHeader
)

// classifyCandidate decides whether table[0] is the header and all of above are titles.
func classifyCandidate(above, table []reading, hasDefaultSeparator bool) headerVerdict {
	candidate := table[0]
	width, types := len(candidate.row), compareTypes(table)
	// In a double-spaced file a blank row separates nothing.
	separated := candidate.afterBlank && (len(table) == 1 || !table[1].afterBlank)
	typed := types.isTypedHeader()
	switch {
	case candidate.err != nil || 2*countSameWidth(table) <= len(table):
		return notHeader
	case width == 1 && len(above) == 1 && len(above[0].row) == 1 && separated && typed && countSameWidth(table) == len(table):
		return maybeHeader // or the first value of the only column is empty
	case candidate.cellCount() < 2:
		return notHeader
	}
	var padded, multiCell, hasNumber bool
	for _, title := range above {
		sameWidth := len(title.row) == width
		switch cellCount := title.cellCount(); {
		case title.err != nil || title.isComment() && !sameWidth && !types.hasData:
		case sameWidth && (!title.endsEmpty() || cellCount > max(width/2, 1)):
			return notHeader // a header with empty names, or data
		case cellCount >= candidate.cellCount() && (!separated || !typed || sameWidth):
			return notHeader
		case cellCount > 1:
			if sameWidth && candidate.cellCount() < width {
				return notHeader // survey exports have two header rows, both with gaps
			}
			multiCell, hasNumber = true, hasNumber || slices.ContainsFunc(title.row, isNumber)
		default:
			padded = padded || sameWidth
		}
	}
	switch {
	case multiCell && !typed && (!separated || types.hasData):
		return notHeader
	case hasNumber:
		return maybeHeader
	case typed || separated && (!padded || !types.hasData):
		return isHeader
	case types.hasData && padded && (width > 2 && !isEmpty(above[0].row[0]) || separated):
		return maybeHeader
	case types.hasData || !padded && len(table) == 1:
		return notHeader
	case padded && hasRecurrence(table):
		return maybeHeader // or the row above is a header with empty names, and all values are text
	case padded || hasDefaultSeparator:
		return isHeader
	}
	return maybeHeader // or one column whose values contain the separator
}

// hasRecurrence reports whether a field of the first row occurs again in its column.
func hasRecurrence(table []reading) bool {
	for column, field := range table[0].row {
		if !isEmpty(field) && slices.ContainsFunc(table[1:], func(r reading) bool { return column < len(r.row) && r.row[column] == field }) {
			return true
		}
	}
	return false
}

// countSameWidth counts the rows that have as many fields as the first, once they are padded.
func countSameWidth(table []reading) (rowCount int) {
	for _, r := range table {
		if len(r.row) == len(table[0].row) || r.padsRows && len(r.row) < len(table[0].row) {
			rowCount++
		}
	}
	return rowCount
}

func (r reading) isComment() bool { return strings.HasPrefix(r.record, "#") }
func (r reading) endsEmpty() bool { return isEmpty(r.row[len(r.row)-1]) }

// cellCount counts the fields that are not empty.
func (r reading) cellCount() (count int) {
	for _, field := range r.row {
		if !isEmpty(field) {
			count++
		}
	}
	return count
}

func isEmpty(field string) bool  { return strings.TrimSpace(field) == "" }
func isNumber(field string) bool { return classifyCell(field) == numberCell }

type cellType uint8

const (
	nullCell cellType = iota
	textCell
	periodCell // a year, date or time, which can be a column name or a value
	numberCell
)

func classifyCell(field string) cellType {
	field = strings.TrimSpace(field)
	switch field {
	case "", "-", "NA", "N/A", "NaN", "null", "NULL", `\N`:
		return nullCell
	}
	digits := strings.TrimLeft(field, "+-−.$€£")
	switch {
	case digits == "" || digits[0] < '0' || digits[0] > '9' || strings.Trim(digits, "0123456789.,+-/: eETZ%") != "":
		return textCell
	case len(field) == 4 && field >= "1800" && field < "2200" && strings.Trim(field, "0123456789") == "":
		return periodCell
	case strings.ContainsAny(digits, "-/:") && !strings.ContainsAny(digits, "eE"):
		return periodCell
	}
	return numberCell
}

// typeComparison relates the cells of a row to the first non-null cell below each.
type typeComparison struct {
	textOverValue, periodOverNumber bool
	// hasData is set if a cell is a number, or a period above another.
	hasData bool
}

// isTypedHeader reports whether the row's types differ from its columns' as names do.
func (c typeComparison) isTypedHeader() bool {
	return (c.textOverValue || c.periodOverNumber) && !c.hasData
}

func compareTypes(table []reading) (c typeComparison) {
	for column, field := range table[0].row {
		below := nullCell
		for _, r := range table[1:] {
			if below == nullCell && column < len(r.row) {
				below = classifyCell(r.row[column])
			}
		}
		switch classifyCell(field) {
		case textCell:
			c.textOverValue = c.textOverValue || below >= periodCell
		case periodCell:
			c.periodOverNumber, c.hasData = c.periodOverNumber || below == numberCell, c.hasData || below == periodCell
		case numberCell:
			c.hasData = true
		case nullCell:
		}
	}
	return c
}

// checkNotData refuses a header that has the same types as the rows below it.
func checkNotData(table []reading) error {
	if types := compareTypes(table); !types.hasData || types.textOverValue || hasNumberedColumns(table[0].names()) {
		return nil
	}
	return headerlessError(fmt.Sprintf("the first row, %.60q, looks like data", table[0].record))
}

// hasNumberedColumns matches names that count up, such as "0,1,2" and ",0" from
// pandas, "2019,2020" and "team,1,2,3".
func hasNumberedColumns(names []string) bool {
	start := slices.IndexFunc(names, func(name string) bool { return classifyCell(name) >= periodCell })
	first, err := strconv.Atoi(names[start])
	for i, name := range names[start:] {
		if err != nil || name != strconv.Itoa(first+i) {
			return false
		}
	}
	if len(names)-start == 1 {
		return first == 0 && start == 1 && names[0] == ""
	}
	return first == 0 || first == 1 && start > 0 || !isNumber(names[start])
}

// CheckSameTable refuses the header of the file at path if it and that of another
// file of the input look like two rows of data: they have the same width, and
// either share no name, or differ although the file is a job's part file.
func CheckSameTable(path string, names, otherNames []string) error {
	if len(names) != len(otherNames) || slices.Equal(names, otherNames) {
		return nil
	}
	isOtherName := make(map[string]bool, len(otherNames))
	for _, name := range otherNames {
		isOtherName[rows.Fold(name)] = true
	}
	sharedCount := 0
	for _, name := range names {
		if isOtherName[rows.Fold(name)] {
			sharedCount++
		}
	}
	if sharedCount == len(names) || sharedCount > 0 && !strings.HasPrefix(storage.Base(path), "part-") {
		return nil
	}
	return headerlessError(fmt.Sprintf("the first row, %.60q, differs from another file's, %.60q", strings.Join(names, ","), strings.Join(otherNames, ",")))
}

func headerlessError(cause string) error {
	return fmt.Errorf("%s; if there is no header, set NoHeader, and otherwise %w", cause, ErrAmbiguousHeader)
}
