package parquetfile

import "github.com/parquet-go/parquet-go/format"

// DuckDB writes a column chunk as pages of up to 100 MB, so one page of each column may
// not fit in memory. A column then keeps only a window, which is a copy of some entries
// of its page, and decodes the page and its dictionary again for the next window.

const minWindowBytes = 4 << 10

// loadWindow makes c.page the next entries of c.dataPage, with dictionary indexes resolved.
func (c *ColumnReader) loadWindow() (err error) {
	r, f := c.reader, c.field
	var dictionary *Values
	if c.dataPage.isIndexed() && c.dictionaryPage.Type == format.DictionaryPage {
		indexBytes := stringBytes * int64(c.dictionaryPage.DictionaryPageHeader.V.NumValues)
		if err = r.addHeldBytes(indexBytes); err != nil {
			return err
		}
		defer func() { r.heldBytes -= indexBytes }()
		if dictionary, err = c.loadDictionary(&r.shared.dictionary); err != nil {
			return err
		}
	}
	var source loadedPage
	err = c.loadPage(&source, &r.shared)
	for skipped := 0; skipped < c.windowStart && err == nil; skipped += skipStepEntries {
		_, err = c.readEntries(&source, dictionary, min(c.windowStart-skipped, skipStepEntries))
	}
	if err != nil {
		return err
	}

	// A quarter of the window is for levels.
	maxEntries, maxValueBytes := min(source.entryCount, int(c.windowBytes/8)), int(c.windowBytes*3/4)
	levels, err := r.resizeBuffer(&c.buffers.levels, 2*maxEntries)
	if err != nil {
		return err
	}
	window := loadedPage{}
	if source.definitionLevels != nil {
		window.definitionLevels = append(levels[:0], source.definitionLevels[:maxEntries]...)
	}
	if source.repetitionLevels != nil {
		window.repetitionLevels = append(levels[maxEntries:maxEntries], source.repetitionLevels[:maxEntries]...)
	}
	for isFull := false; !isFull && window.entryCount < maxEntries; {
		entries, err := c.readEntries(&source, dictionary, min(maxEntries-window.entryCount, skipStepEntries))
		if err == nil {
			err = entries.CheckIndexes()
		}
		if err != nil {
			return err
		}
		for i, valueIndex := 0, 0; i < entries.Count; i, window.entryCount = i+1, window.entryCount+1 {
			if entries.DefinitionLevels != nil && entries.DefinitionLevels[i] != f.definitionLevel {
				continue
			}
			value := entries.getBytes(valueIndex)
			if valueIndex++; window.plain == nil { // a single value may exceed the window
				if window.plain, err = r.resizeBuffer(&c.buffers.values, max(maxValueBytes, LengthBytes+len(value))); err != nil {
					return err
				}
				window.plain = window.plain[:0]
			} else if isFull = len(window.plain)+LengthBytes+len(value) > maxValueBytes; isFull {
				break
			}
			window.plain = appendPlain(window.plain, value, f.valueBytes)
		}
	}
	if window.repetitionLevels != nil {
		window.repetitionLevels = window.repetitionLevels[:window.entryCount]
	}
	if c.page, c.windowStart = window, c.windowStart+window.entryCount; c.windowStart == c.dataPage.entryCount {
		c.dropDataPage()
	}
	return nil
}

func (e *Entries) getBytes(valueIndex int) []byte {
	if e.Dictionary != nil {
		return e.Dictionary.GetBytes(int(e.Indexes[valueIndex]))
	}
	return e.Values.GetBytes(valueIndex)
}
