package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/rows/csvrows"
)

// A tableSample describes the start of a CSV or TSV file.
type tableSample struct {
	separator rune
	// firstRow holds the fields of the first row that is not blank, normalized.
	firstRow []string
	// bomBytes is the length of the byte order mark, and firstRowEnd the offset after firstRow.
	bomBytes, firstRowEnd int64
	// hasNumber: a field of firstRow is a number or a date.
	// hasTypedColumn: a field of firstRow is text, and all values below it are numbers or dates.
	// hasRecurrence: a field of firstRow occurs again in its column.
	hasNumber, hasTypedColumn, hasRecurrence bool
	// hasTitle: firstRow has one field, and the next row has several.
	hasTitle bool
	// isReaderHeader: a job that reads the file takes firstRow as its header.
	isReaderHeader bool
}

var numberPattern = regexp.MustCompile(`^[-+$€£]?[.,]?\d[-+\d.,:/ etz%]*$`)

// parseTableSample returns nil if sample has no row.
func parseTableSample(sample []byte) (*tableSample, error) {
	if bytes.HasPrefix(sample, []byte("\xff\xfe")) || bytes.HasPrefix(sample, []byte("\xfe\xff")) {
		return nil, errors.New("cannot merge UTF-16 text; convert it to UTF-8, or copy it with riffle fs get")
	}
	text := strings.TrimPrefix(string(sample), "\ufeff")
	table := &tableSample{separator: ',', bomBytes: int64(len(sample) - len(text))}
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if len(sample) == mergeSampleBytes { // the last line is truncated
		if text = text[:strings.LastIndexByte(text, '\n')+1]; text == "" {
			table.firstRow, table.firstRowEnd = []string{string(sample)}, -1
			return table, nil
		}
	}
	firstLine, _, _ := strings.Cut(strings.TrimLeft(text, "\r\n"), "\n")
	unquoted := quotedPattern.ReplaceAllString(firstLine, "")
	for _, separator := range "\t;|" {
		if strings.Count(unquoted, string(separator)) > strings.Count(unquoted, string(table.separator)) {
			table.separator = separator
		}
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.LazyQuotes, reader.FieldsPerRecord = table.separator, true, -1
	readRow := func() []string {
		row, _ := reader.Read() // with these settings the only error is io.EOF
		return normalizeRow(row)
	}
	if table.firstRow = readRow(); table.firstRow == nil {
		return nil, nil
	}
	table.firstRowEnd = table.bomBytes + reader.InputOffset()
	file, _, err := csvrows.Input{Separator: byte(table.separator)}.ReadHeader(format.Head{Text: text, Complete: true, MaxRecord: 2 * mergeSampleBytes})
	table.isReaderHeader = err == nil && slices.Equal(normalizeRow(file.Names), table.firstRow)
	hasNumbers, hasText := make([]bool, len(table.firstRow)), make([]bool, len(table.firstRow))
	for row := readRow(); row != nil; row = readRow() {
		table.hasTitle = table.hasTitle || len(table.firstRow) == 1 && len(row) > 1
		for i, field := range row[:min(len(row), len(table.firstRow))] {
			if !isMissingValue(field) {
				isNumber := numberPattern.MatchString(field)
				hasNumbers[i], hasText[i] = hasNumbers[i] || isNumber, hasText[i] || !isNumber
				table.hasRecurrence = table.hasRecurrence || field == table.firstRow[i]
			}
		}
	}
	for i, field := range table.firstRow {
		table.hasNumber = table.hasNumber || numberPattern.MatchString(field)
		table.hasTypedColumn = table.hasTypedColumn || !isMissingValue(field) && hasNumbers[i] && !hasText[i]
	}
	return table, nil
}

// normalizeRow trims and lowercases the fields of row in place.
func normalizeRow(row []string) []string {
	for i := range row {
		row[i] = strings.ToLower(strings.TrimSpace(row[i]))
	}
	return row
}

var quotedPattern = regexp.MustCompile(`"[^"]*"`)

func isMissingValue(field string) bool {
	return slices.Contains([]string{"", "-", "na", "n/a", "nan", "null", "none", `\n`}, field)
}

// skipRepeatedHeaders sets skipBytes in each table after the first. A first row is
// omitted only if all tables share it, and it is declared or shown to be a header.
func skipRepeatedHeaders(parts []*mergePart, isDeclared bool) error {
	parts = slices.DeleteFunc(slices.Clone(parts), func(p *mergePart) bool { return p.table == nil })
	if len(parts) < 2 {
		return nil
	}
	first := parts[0]
	isHeader := func(p *mergePart) bool {
		return p.table.hasTypedColumn && !p.table.hasNumber && !p.table.hasRecurrence && !p.table.hasTitle
	}
	hasHeader := isDeclared || slices.ContainsFunc(parts, isHeader)
	sortedRow := func(p *mergePart) []string { return slices.Sorted(slices.Values(p.table.firstRow)) }
	isShared := true
	for _, part := range parts[1:] {
		if part.table.separator == first.table.separator && slices.Equal(part.table.firstRow, first.table.firstRow) {
			continue
		}
		// The same names in another order, or with another separator, are headers too.
		if isShared = false; hasHeader || !part.table.hasNumber && slices.Equal(sortedRow(part), sortedRow(first)) {
			return fmt.Errorf("cannot merge %s with %s: their headers differ, %.80q and %.80q; select files with one header by a glob, or pass --no-header if the first rows are data",
				first.Path, part.Path, first.table.formatFirstRow(), part.table.formatFirstRow())
		}
	}
	if !isShared {
		return nil
	}
	// A part with no table extension may be a job's text output, which has no header.
	mayBeData := func(p *mergePart) bool {
		return !isTableName(p.Path) || !p.table.isReaderHeader || p.table.hasRecurrence || p.table.hasTitle
	}
	if !hasHeader && slices.ContainsFunc(parts, mayBeData) {
		return fmt.Errorf("cannot merge %s: every file starts with the row %.80q, which may be a header or data; pass --header to write it once, or --no-header to keep every row",
			first.Path, first.table.formatFirstRow())
	}
	for _, part := range parts[1:] {
		if part.skipBytes = part.table.firstRowEnd; part.skipBytes < 0 {
			return fmt.Errorf("cannot merge %s: its header exceeds the limit of %d bytes", part.Path, mergeSampleBytes)
		}
	}
	return checkPartitionColumns(parts, first.table.firstRow)
}

func (t *tableSample) formatFirstRow() string { return strings.Join(t.firstRow, string(t.separator)) }
