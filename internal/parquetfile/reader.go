package parquetfile

import (
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	riffleformat "github.com/riffle-mr/riffle/format"
)

const (
	// reservationStepBytes keeps calls to the pool rare.
	reservationStepBytes = 1 << 20
	// columnOverheadBytes is a column's small objects, and its scratch for 512 entries.
	columnOverheadBytes = 10 << 10
	stringBytes         = 16
)

// A Reader reads chosen columns of a file, one row group at a time. It reserves each
// page before it is decoded.
type Reader struct {
	Footer *Footer

	file          *io.SectionReader
	columns       []*ColumnReader
	headerBytes   thrift.BytesReader
	headerDecoder *thrift.Decoder
	// scratch is used only while a page is loaded, and shared only while a window is.
	scratch buffer
	shared  pageBuffers

	reserve       func(size int64) error
	targetBytes   int64
	reservedBytes int64
	callerBytes   int64
	// heldBytes counts buffers and dictionaryBytes, and expectedBytes predicts it for a large
	// row group. dictionaryBytes is what the dictionaries take outside their buffers.
	heldBytes, expectedBytes, dictionaryBytes int64
}

// NewReader returns a reader of the section's file, whose footer is given. A row group whose
// pages would take more than half of the memory budget at once is read in windows, which is slower.
func NewReader(section *riffleformat.Section, footer *Footer) *Reader {
	// MaxRecord is a sixteenth of the budget.
	r := &Reader{Footer: footer, file: section.File, reserve: section.Reserve, targetBytes: 8 * int64(section.MaxRecord)}
	r.headerBytes = new(thrift.CompactProtocol).NewReaderFromBytes(nil)
	r.headerDecoder = thrift.NewDecoder(r.headerBytes)
	return r
}

// OpenRowGroup moves all columns to a row group, and invalidates their entries.
// callerBytes is reserved for the caller's buffers.
func (r *Reader) OpenRowGroup(index int, callerBytes int64) error {
	r.callerBytes, r.expectedBytes, r.heldBytes, r.dictionaryBytes = callerBytes, 0, r.heldBytes-r.dictionaryBytes, 0
	var totalBytes int64
	for _, c := range r.columns {
		if err := c.open(&r.Footer.RowGroups[index]); err != nil {
			return fmt.Errorf("column %s: %w", c.Name, err)
		}
		totalBytes += columnOverheadBytes + readAheadBytes + c.chunk.UncompressedBytes + 6*c.chunk.ValueCount
	}
	if totalBytes <= r.targetBytes/8 {
		return r.addHeldBytes(0)
	}

	// A large row group is reserved in one step, from its first page headers. Readers that
	// grew side by side would each hold a part and wait for the rest.
	r.Close()
	var pageBytes, maxPageBytes, maxStoredBytes int64
	for _, c := range r.columns {
		c.windowBytes = minWindowBytes // no read-ahead yet
		if err := c.findDataPage(); err != nil {
			return fmt.Errorf("column %s: %w", c.Name, err)
		}
		c.windowBytes = 0
		size := c.estimatePageBytes()
		pageBytes, maxPageBytes = pageBytes+size, max(maxPageBytes, size)
		maxStoredBytes = max(maxStoredBytes, int64(max(c.dataPage.CompressedPageSize, c.dictionaryPage.CompressedPageSize))*5/4)
	}
	r.expectedBytes = pageBytes + maxStoredBytes + int64(len(r.columns))*readAheadBytes
	if r.getRequiredBytes() > r.targetBytes && len(r.columns) > 1 {
		r.expectedBytes = maxPageBytes + maxStoredBytes
		windowShare := min(float64(max(r.targetBytes-r.getRequiredBytes(), r.targetBytes/8))/float64(max(pageBytes, 1)), 1)
		for _, c := range r.columns {
			size := max(int64(windowShare*float64(c.estimatePageBytes())), minWindowBytes)
			c.windowBytes, r.expectedBytes = size*4/5, r.expectedBytes+size
		}
	}
	if r.reserve != nil && r.getRequiredBytes() > r.reservedBytes {
		r.reservedBytes = r.getFooterBytes()
		if err := r.reserve(r.reservedBytes); err != nil { // holds little while it waits
			return err
		}
	}
	return r.addHeldBytes(0)
}

// ReadPageSize returns the uncompressed size of the first data page in the largest column
// chunk of a row group.
func (f *Footer) ReadPageSize(file *io.SectionReader, rowGroupIndex int) (int64, error) {
	group, leafIndex := &f.RowGroups[rowGroupIndex], 0
	if len(group.Columns) == 0 {
		return 0, nil
	}
	for i := range group.Columns {
		if group.Columns[i].Metadata.UncompressedBytes > group.Columns[leafIndex].Metadata.UncompressedBytes {
			leafIndex = i
		}
	}
	r := NewReader(&riffleformat.Section{File: file}, f)
	defer r.Close()
	c := r.AddColumn(leafIndex)
	err := c.open(group)
	if err == nil {
		err = c.findDataPage()
	}
	return int64(c.dataPage.UncompressedPageSize), err
}

// estimatePageBytes returns the memory of the pending data page and its dictionary, once loaded.
func (c *ColumnReader) estimatePageBytes() int64 {
	if !c.isPagePending {
		return 0
	}
	page, entryBytes := &c.dataPage, 2 // for levels
	size := int64(page.UncompressedPageSize) + int64(c.dictionaryPage.UncompressedPageSize)
	if !page.isIndexed() && page.encoding != format.Plain {
		size, entryBytes = 2*size, entryBytes+max(c.field.valueBytes, LengthBytes)
	}
	// Buffers are rounded up to size classes, which are a factor of 1.25 apart at most.
	return (size+int64(page.entryCount)*int64(entryBytes))*5/4 + getDictionaryBytes(&c.dictionaryPage)
}

// getDictionaryBytes allows for Values.Strings, and for the caller's copy, which has the
// bytes again and up to a time.Time for each entry.
func getDictionaryBytes(page *storedPage) int64 {
	return int64(page.UncompressedPageSize) + (stringBytes+24)*int64(page.DictionaryPageHeader.V.NumValues)
}

func (r *Reader) addDictionaryBytes(page *storedPage) error {
	r.dictionaryBytes += getDictionaryBytes(page)
	return r.addHeldBytes(getDictionaryBytes(page))
}

// GrowCallerBytes raises what OpenRowGroup reserved for the caller's buffers to size.
func (r *Reader) GrowCallerBytes(size int64) error {
	r.callerBytes = max(r.callerBytes, size)
	return r.addHeldBytes(0)
}

func (r *Reader) getFooterBytes() int64 { return parsedFooterRatio * int64(len(r.Footer.tail)) }

func (r *Reader) getRequiredBytes() int64 {
	return r.getFooterBytes() + r.callerBytes + int64(len(r.columns))*columnOverheadBytes + max(r.heldBytes, r.expectedBytes)
}

// addHeldBytes grows the reservation if it must.
func (r *Reader) addHeldBytes(size int64) error {
	r.heldBytes += size
	if r.getRequiredBytes() <= r.reservedBytes || r.reserve == nil {
		return nil
	}
	r.reservedBytes = r.getRequiredBytes() + reservationStepBytes
	return r.reserve(r.reservedBytes)
}

// Close releases the buffers of all columns.
func (r *Reader) Close() {
	for _, c := range r.columns {
		r.releasePageBuffers(&c.buffers)
		r.releaseBuffers(&c.cacheBuffer)
		c.cache, c.page, c.dictionary, c.entries = nil, loadedPage{}, nil, Entries{}
	}
	r.releasePageBuffers(&r.shared)
	r.releaseBuffers(&r.scratch)
}
