package table

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// A parquetLeafReader reads one leaf column into vectors of the type target.
type parquetLeafReader struct {
	reader    *parquetReader
	field     *parquetField
	pages     *parquetfile.ColumnReader
	decode    parquetDecoder
	target    vector.Type
	slotLevel byte

	// dictionary is sourceDictionary, converted. Its slices have a zero value after their
	// end, for the code of a null.
	sourceDictionary *parquetfile.Values
	dictionary       *vector.Vector

	// resolved holds the values of entries whose dictionary is not converted.
	resolved parquetfile.Values
	// values is the argument of decode, which would otherwise escape to the heap.
	values parquetfile.Values

	// These describe the entries of the last batch. The levels are nil as in parquetfile.Entries
	// if the column is not repeated, and otherwise never.
	entryCount                         int
	definitionLevels, repetitionLevels []byte
}

func (l *parquetLeafReader) wrapError(err error) error {
	return fmt.Errorf("column %s: %w", l.pages.Name, err)
}

func (l *parquetLeafReader) isRepeated() bool { return l.field.repetitionLevel > 0 }

func (l *parquetLeafReader) skipRows(rowCount int64) (err error) {
	if !l.isRepeated() {
		return l.pages.SkipEntries(rowCount)
	}
	for step := int64(l.reader.maxBatchLength); rowCount > 0 && err == nil; rowCount -= step {
		l.reader.batchBytes = 0
		err = l.read(vector.New(l.target), int(min(rowCount, step)))
	}
	return err
}

// limitRowCount returns how many of the next rowCount rows one call of read can take.
func (l *parquetLeafReader) limitRowCount(rowCount int) (int, error) {
	entryCount, err := l.pages.LoadPage()
	if err == nil && entryCount == 0 {
		err = errTooFewValues
	}
	if err != nil || l.isRepeated() {
		return rowCount, err
	}
	return min(rowCount, entryCount), nil
}

// read fills the empty v from the next rowCount rows.
func (l *parquetLeafReader) read(v *vector.Vector, rowCount int) error {
	if l.isRepeated() {
		return l.readRepeated(v, rowCount)
	}
	entries, err := l.pages.ReadEntries(rowCount)
	if err != nil {
		return err
	}
	l.entryCount, l.definitionLevels = rowCount, entries.DefinitionLevels
	return l.decodeEntries(v, entries)
}

// decodeEntries fills the empty v from entries of a column that is not repeated.
func (l *parquetLeafReader) decodeEntries(v *vector.Vector, entries *parquetfile.Entries) error {
	if l.field.Type.Kind == vector.Null {
		appendNullRows(v, entries.Count)
		return nil
	}
	nulls := findNulls(v.Nulls, entries.DefinitionLevels, l.field.definitionLevel)
	if entries.Dictionary == nil || l.shouldResolve(entries.Dictionary) {
		if entries.Dictionary == nil {
			l.values = entries.Values
		} else if resolveIndexes(&l.resolved, entries) {
			l.values = l.resolved
		} else {
			return entries.CheckIndexes()
		}
		if err := l.decode(v, &l.values); err != nil {
			return err
		}
		insertNulls(v, nulls)
		return nil
	}
	if err := l.convertDictionary(entries.Dictionary); err != nil {
		return err
	}
	codes, codeLimit := entries.Indexes, l.dictionary.Len
	if len(nulls) > 0 {
		if err := entries.CheckIndexes(); err != nil {
			return err
		}
		codes, codeLimit = insertNumberAtNulls(codes, nulls, uint32(codeLimit)), codeLimit+1
	}
	if !appendDictionaryRows(v, l.dictionary, codes, codeLimit) {
		return entries.CheckIndexes()
	}
	v.Nulls, v.Dictionary, v.Codes = nulls, l.dictionary, append(v.Codes[:0], codes...)
	return nil
}

func (l *parquetLeafReader) getGroupRowCount() int {
	return int(l.reader.file.Footer.RowGroups[l.reader.rowGroupIndex].RowCount)
}

// shouldResolve reports whether a dictionary has so few repeats that converting it, and
// any work for each of its entries, would cost more than it saves.
func (l *parquetLeafReader) shouldResolve(dictionary *parquetfile.Values) bool {
	const minResolvedCount = 4096
	return dictionary.Count >= minResolvedCount && dictionary.Count > l.getGroupRowCount()/4 && slices.Contains([]int{0, 4, 8}, dictionary.Width)
}

// resolveIndexes sets dst to the values of entries, and reports whether all indexes are valid.
func resolveIndexes(dst *parquetfile.Values, entries *parquetfile.Entries) (ok bool) {
	source := entries.Dictionary
	dst.Count, dst.Width = entries.ValueCount, source.Width
	switch dst.Data, _ = extendSlice(dst.Data[:0], dst.Count*dst.Width); dst.Width {
	case 4:
		return gatherByCode(parquetfile.GetNumbers[int32](dst), parquetfile.GetNumbers[int32](source), entries.Indexes)
	case 8:
		return gatherByCode(parquetfile.GetNumbers[int64](dst), parquetfile.GetNumbers[int64](source), entries.Indexes)
	}
	dst.Strings, ok = appendByCode(dst.Strings[:0], source.Strings, entries.Indexes)
	return ok
}

// readRepeated copies strings, because a row may span pages.
func (l *parquetLeafReader) readRepeated(v *vector.Vector, rowCount int) error {
	l.definitionLevels, l.repetitionLevels = l.definitionLevels[:0], l.repetitionLevels[:0]
	for {
		entryCount, err := l.pages.LoadPage()
		if err != nil {
			return err
		}
		levels := l.pages.PeekRepetitionLevels()[:min(entryCount, 1024)]
		if len(l.repetitionLevels) == 0 && entryCount > 0 && levels[0] != 0 {
			return errLevelMismatch
		}
		entryCount = 0
		for ; entryCount < len(levels) && (rowCount > 0 || levels[entryCount] != 0); entryCount++ {
			if levels[entryCount] == 0 {
				rowCount--
			}
		}
		if entryCount == 0 {
			break
		}
		if err := l.appendEntries(v, entryCount); err != nil {
			return err
		}
	}
	if rowCount > 0 {
		return errTooFewValues
	}
	nulls := v.Nulls[:0]
	for _, level := range l.definitionLevels {
		if level >= l.slotLevel {
			nulls = append(nulls, level != l.field.definitionLevel)
		}
	}
	if v.Nulls = nulls[:0]; l.field.Type.Kind == vector.Null {
		appendNullRows(v, len(nulls))
	} else if len(nulls) > v.Len {
		insertNulls(v, nulls)
	}
	return nil
}

// appendEntries adds the levels of the next entries to l, and their values, but no nulls, to v.
func (l *parquetLeafReader) appendEntries(v *vector.Vector, entryCount int) error {
	entries, err := l.pages.ReadEntries(entryCount)
	if err != nil {
		return err
	}
	if len(l.definitionLevels)+entryCount > math.MaxInt32 {
		return fmt.Errorf("the lists of one batch exceed the limit of %d items", math.MaxInt32)
	}
	l.reader.batchBytes += int64(parquetEntryBytes*entryCount + len(entries.Values.Data))
	if err := l.reader.file.GrowCallerBytes(l.reader.batchBytes); err != nil {
		return err
	}
	definitionLevels := entries.DefinitionLevels
	if definitionLevels == nil {
		definitionLevels = bytes.Repeat([]byte{l.field.definitionLevel}, entryCount)
	}
	l.definitionLevels, l.repetitionLevels = append(l.definitionLevels, definitionLevels...), append(l.repetitionLevels, entries.RepetitionLevels...)
	switch {
	case l.field.Type.Kind == vector.Null:
	case entries.Dictionary == nil:
		return l.decodeCopy(v, &entries.Values)
	default:
		if err := l.convertDictionary(entries.Dictionary); err != nil {
			return err
		}
		if !appendDictionaryRows(v, l.dictionary, entries.Indexes, l.dictionary.Len) {
			return entries.CheckIndexes()
		}
	}
	return nil
}

// decodeCopy is decode for rows that outlive their page.
func (l *parquetLeafReader) decodeCopy(v *vector.Vector, values *parquetfile.Values) error {
	start := len(v.Strings)
	err := l.decode(v, values)
	if len(v.Strings) > start {
		// All are parts of values.Data, so one copy serves them.
		source, copied := view.String(values.Data), v.Keep(values.Data)
		for i, value := range v.Strings[start:] {
			if v.Strings[start+i] = ""; value != "" {
				v.Strings[start+i] = copied[view.Offset(source, value):][:len(value)]
			}
		}
	}
	return err
}

func (l *parquetLeafReader) convertDictionary(source *parquetfile.Values) error {
	if source == l.sourceDictionary {
		return nil
	}
	d := vector.New(l.target)
	switch capacity := source.Count + 1; {
	case d.Type.Kind.IsString():
		d.Strings = make([]string, 0, capacity)
	case d.Type.Kind == vector.Float:
		d.Floats = make([]float64, 0, capacity)
	default:
		d.Ints = make([]int64, 0, capacity)
	}
	if err := l.decodeCopy(d, source); err != nil {
		return err
	}
	if len(d.Bigs) > 0 {
		d.Bigs = append(d.Bigs, new(big.Int))[:d.Len]
	} else if len(d.Clocks) > 0 {
		d.Clocks = append(d.Clocks, vector.Clock{})[:d.Len]
	}
	l.sourceDictionary, l.dictionary = source, d
	return nil
}

// appendDictionaryRows adds rows of dictionary to v, which has no nulls, and reports whether
// all codes are below codeLimit.
func appendDictionaryRows(v, dictionary *vector.Vector, codes []uint32, codeLimit int) (ok bool) {
	switch v.Scale = dictionary.Scale; {
	case v.Type.Kind.IsString():
		v.Strings, ok = appendByCode(v.Strings, dictionary.Strings[:codeLimit], codes)
	case v.Type.Kind == vector.Float:
		v.Floats, ok = appendByCode(v.Floats, dictionary.Floats[:codeLimit], codes)
	case v.Len > 0 && (len(v.Bigs) > 0 || len(dictionary.Bigs) > 0):
		for _, code := range codes {
			if int(code) >= codeLimit {
				return false
			}
			v.AppendCopy(dictionary, int(code))
		}
		return true
	default:
		if v.Ints, ok = appendByCode(v.Ints, dictionary.Ints[:codeLimit], codes); len(dictionary.Bigs) > 0 {
			v.Bigs, _ = appendByCode(v.Bigs, dictionary.Bigs[:codeLimit], codes)
		} else if len(dictionary.Clocks) > 0 {
			v.Clocks, _ = appendByCode(v.AllocClocks(), dictionary.Clocks[:codeLimit], codes)
		}
	}
	if v.Len += len(codes); len(v.Clocks) > 0 {
		v.AllocClocks()
	}
	return ok
}
