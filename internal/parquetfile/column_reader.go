package parquetfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"
)

// skipStepEntries bounds the scratch memory of entries that are decoded and dropped.
const skipStepEntries = 512

// Entries are consecutive entries of one page. An entry has a value only if its definition
// level is the column's maximum.
type Entries struct {
	Count, ValueCount int
	// DefinitionLevels is nil if every entry has a value, and RepetitionLevels if the column
	// is not repeated.
	DefinitionLevels, RepetitionLevels []byte
	// If Dictionary is not nil, Indexes replaces Values; see CheckIndexes. Its address is the
	// same within a column chunk, and differs between them.
	Values     Values
	Indexes    []uint32
	Dictionary *Values
}

// CheckIndexes fails if an index is outside the dictionary. Reading does not check them,
// because a caller's look-up does so for free.
func (e *Entries) CheckIndexes() error {
	if e.Dictionary != nil && e.ValueCount > 0 {
		if index := findMaxIndex(e.Indexes); int(index) >= e.Dictionary.Count {
			return NewCorruptError(fmt.Errorf("index %d is outside a dictionary of %d values", index, e.Dictionary.Count))
		}
	}
	return nil
}

// findMaxIndex keeps four maxima, so that comparisons do not wait for each other.
func findMaxIndex(indexes []uint32) uint32 {
	var a, b, c, d uint32
	for ; len(indexes) >= 4; indexes = indexes[4:] {
		a, b, c, d = max(a, indexes[0]), max(b, indexes[1]), max(c, indexes[2]), max(d, indexes[3])
	}
	for _, index := range indexes {
		a = max(a, index)
	}
	return max(a, b, c, d)
}

// A ColumnReader decodes the pages of one leaf column.
type ColumnReader struct {
	// Name is the path of the column, joined by dots.
	Name string

	reader    *Reader
	field     *field
	leafIndex int
	chunk     *ColumnMetadata

	// cache has bytes of the file from cacheOffset.
	cache       []byte
	cacheOffset int64
	cacheBuffer buffer

	// nextOffset is that of the first unread header, and unreadEntries counts the entries of
	// the pages that are not loaded. dataPage is the first of those if isPagePending.
	nextOffset, unreadEntries int64
	dataPage, dictionaryPage  storedPage
	isPagePending             bool

	buffers    pageBuffers
	page       loadedPage
	dictionary *Values
	entries    Entries

	// windowBytes is 0 unless the column is read in windows. The next one starts at entry
	// windowStart of dataPage.
	windowBytes int64
	windowStart int
}

// AddColumn returns the reader of a leaf column, by its index. It precedes OpenRowGroup.
func (r *Reader) AddColumn(leafIndex int) *ColumnReader {
	f := r.Footer.leaves[leafIndex]
	c := &ColumnReader{Name: strings.Join(f.path, "."), reader: r, field: f, leafIndex: leafIndex}
	r.columns = append(r.columns, c)
	return c
}

func (c *ColumnReader) open(group *RowGroup) error {
	chunk := &group.Columns[c.leafIndex]
	if len(chunk.Encryption) > 0 {
		return errors.New("it is encrypted")
	}
	c.chunk, c.nextOffset, c.unreadEntries = &chunk.Metadata, getChunkOffset(&chunk.Metadata), chunk.Metadata.ValueCount
	c.dictionaryPage, c.isPagePending, c.page, c.dictionary, c.windowBytes, c.windowStart = storedPage{}, false, loadedPage{}, nil, 0, 0
	return nil
}

// findDataPage reads headers until c.dataPage is the next data page with entries.
func (c *ColumnReader) findDataPage() error {
	for !c.isPagePending && c.unreadEntries > 0 {
		if err := c.readHeader(&c.dataPage, c.nextOffset); err != nil {
			return err
		}
		if c.dataPage.Type == format.DictionaryPage {
			c.dictionaryPage, c.dictionary = c.dataPage, nil
		}
		c.nextOffset, c.isPagePending = c.dataPage.getEndOffset(), c.dataPage.entryCount > 0
	}
	return nil
}

func (c *ColumnReader) dropDataPage() {
	c.unreadEntries, c.isPagePending, c.windowStart = c.unreadEntries-int64(c.dataPage.entryCount), false, 0
}

// LoadPage returns the number of unread entries in the current page, which is 0 only at the
// end of the column chunk. If it has to load a page, earlier Entries become invalid.
func (c *ColumnReader) LoadPage() (entryCount int, err error) {
	if c.page.entryCount > 0 || c.unreadEntries <= 0 {
		return c.page.entryCount, nil
	}
	if err = c.findDataPage(); err != nil {
		return 0, err
	}
	if c.windowBytes > 0 {
		err = c.loadWindow()
		return c.page.entryCount, err
	}
	if c.dataPage.isIndexed() && c.dictionary == nil && c.dictionaryPage.Type == format.DictionaryPage {
		if err = c.reader.addDictionaryBytes(&c.dictionaryPage); err != nil {
			return 0, err
		}
		if c.dictionary, err = c.loadDictionary(&c.buffers.dictionary); err != nil {
			return 0, err
		}
	}
	err = c.loadPage(&c.page, &c.buffers)
	c.dropDataPage()
	return c.page.entryCount, err
}

// PeekRepetitionLevels returns those of the unread entries of the current page.
func (c *ColumnReader) PeekRepetitionLevels() []byte { return c.page.repetitionLevels }

// ReadEntries returns the next count entries, which is at most what LoadPage returned. They
// are valid until the next call, and the bytes of their values until the next page is loaded.
func (c *ColumnReader) ReadEntries(count int) (*Entries, error) {
	return c.readEntries(&c.page, c.dictionary, count)
}

func (c *ColumnReader) readEntries(page *loadedPage, dictionary *Values, count int) (e *Entries, err error) {
	e = &c.entries
	e.Count, e.ValueCount, e.DefinitionLevels, e.RepetitionLevels, e.Dictionary = count, count, nil, nil, nil
	if page.entryCount -= count; page.repetitionLevels != nil {
		e.RepetitionLevels, page.repetitionLevels = page.repetitionLevels[:count], page.repetitionLevels[count:]
	}
	if levels := page.definitionLevels; levels != nil {
		if e.ValueCount = bytes.Count(levels[:count], []byte{c.field.definitionLevel}); e.ValueCount < count {
			e.DefinitionLevels = levels[:count]
		}
		page.definitionLevels = levels[count:]
	}
	if !page.isIndexed {
		page.plain, err = e.Values.cutPlain(page.plain, e.ValueCount, c.field.valueBytes)
		return e, err
	}
	if dictionary == nil {
		return nil, errMissingDictionary
	}
	if e.Dictionary, e.Indexes = dictionary, slices.Grow(e.Indexes[:0], count)[:e.ValueCount]; !page.indexes.read(e.Indexes) {
		return nil, errMissingValues
	}
	return e, nil
}

var errMissingDictionary = NewCorruptError(errors.New("the dictionary page is missing"))

// SkipEntries passes over the first count entries of the column chunk. Of whole pages it
// reads only the headers.
func (c *ColumnReader) SkipEntries(count int64) error {
	for count > 0 {
		if c.page.entryCount == 0 {
			if err := c.findDataPage(); err != nil {
				return err
			} else if !c.isPagePending {
				return errMissingValues
			}
			if c.windowBytes > 0 && int64(c.dataPage.entryCount) > count {
				c.windowStart = int(count)
				return nil
			} else if int64(c.dataPage.entryCount) <= count {
				count -= int64(c.dataPage.entryCount)
				c.dropDataPage()
				continue
			}
		}
		entryCount, err := c.LoadPage()
		if entryCount = int(min(count, int64(entryCount), skipStepEntries)); err == nil {
			_, err = c.ReadEntries(entryCount)
		}
		if count -= int64(entryCount); err != nil {
			return err
		}
	}
	return nil
}
