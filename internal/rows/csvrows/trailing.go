package csvrows

import (
	"slices"
	"strings"
)

// trailingSampleRows is the number of rows that decide whether a file's rows end in a separator.
const trailingSampleRows = 100

// endsInSeparator reports whether the row's last field is empty and unquoted.
func (r reading) endsInSeparator() bool {
	return len(r.row) > 1 && r.dialect.endsInSeparator(r.record, r.row[len(r.row)-1])
}

func (d dialect) endsInSeparator(record, lastField string) bool {
	return strings.Trim(lastField, " ") == "" && strings.HasSuffix(strings.TrimRight(record, " "), string(d.separator))
}

// detectTrailingSeparator sets f.hasTrailingSeparator, and drops the empty name that follows a
// header's trailing separator. The decision is made once for a file: in a single row, an extra
// empty field more likely means that an unquoted separator has shifted the columns.
//
// firstRows starts with the header if hasHeader is set.
func (f *File) detectTrailingSeparator(firstRows []reading, hasHeader bool) error {
	columnCount, first := len(f.Names), firstRows[0]
	hasEmptyName := hasHeader && first.endsInSeparator() && f.Names[columnCount-2] != ""
	if hasEmptyName {
		columnCount--
	}
	hasExtraField := func(r reading) bool { return len(r.row) == columnCount+1 }
	if columnCount == 0 || !slices.ContainsFunc(firstRows, func(r reading) bool { return hasExtraField(r) && r.endsInSeparator() }) {
		return nil
	}
	sample, err := first.sample(trailingSampleRows)
	if err != nil {
		return err
	} else if hasHeader {
		sample = sample[1:]
	}
	trailingCount := 0
	for _, r := range sample {
		if !r.endsInSeparator() && hasExtraField(r) {
			return nil
		} else if r.endsInSeparator() && (hasExtraField(r) || f.padsRows) {
			trailingCount++
		}
	}
	f.Names, f.hasEmptyName = f.Names[:columnCount], hasEmptyName
	f.hasTrailingSeparator = 2*trailingCount > len(sample) && slices.ContainsFunc(sample, hasExtraField)
	return nil
}

// getRowWidth returns the field count of an indexed row, which includes the empty field after a
// trailing separator.
func (f *File) getRowWidth() int {
	if f.hasTrailingSeparator {
		return len(f.Names) + 1
	}
	return len(f.Names)
}

// countTrailingRows returns how many of the first rowEnds follow a separator.
func (p *parser) countTrailingRows(rowEnds []uint32) int {
	for i, rowEnd := range rowEnds {
		if rowEnd == 0 || p.text[p.base+int(rowEnd)-1] != p.separator {
			return i
		}
	}
	return len(rowEnds)
}

// fitFields makes p.fields one for each column, if the file's layout allows a record of
// fieldCount fields. It returns the resulting count.
func (p *parser) fitFields(record string, fieldCount int) int {
	mayTrail := p.hasTrailingSeparator || p.hasEmptyName && fieldCount > len(p.Names)
	if mayTrail && fieldCount == len(p.fields) && p.endsInSeparator(record, p.fields[fieldCount-1]) {
		fieldCount--
		p.fields = p.fields[:fieldCount]
	}
	for ; p.padsRows && fieldCount < len(p.Names); fieldCount++ {
		p.fields = append(p.fields, "")
	}
	return fieldCount
}
