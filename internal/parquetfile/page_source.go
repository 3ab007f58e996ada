package parquetfile

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/format"
)

const (
	// headerReadBytes holds a page header, unless it has long statistics.
	headerReadBytes = 256
	maxHeaderBytes  = 16 << 20
	// readAheadBytes is held for each column, so that small pages share a read.
	readAheadBytes = 32<<10 - paddingBytes
)

// A storedPage locates a page in the file.
type storedPage struct {
	format.PageHeader
	bodyOffset int64
	// entryCount and encoding are those of a data page.
	entryCount int
	encoding   format.Encoding
}

func (p *storedPage) getEndOffset() int64 { return p.bodyOffset + int64(p.CompressedPageSize) }

func (p *storedPage) isIndexed() bool {
	return p.encoding == format.RLEDictionary || p.encoding == format.PlainDictionary //nolint:staticcheck // DuckDB and older writers use PLAIN_DICTIONARY
}

func getChunkOffset(chunk *ColumnMetadata) int64 {
	if offset := chunk.DictionaryPageOffset; offset > 0 && (offset < chunk.DataPageOffset || chunk.DataPageOffset == 0) {
		return offset
	}
	return chunk.DataPageOffset
}

func (c *ColumnReader) getCachedBytes(offset int64) []byte {
	if offset < c.cacheOffset || offset > c.cacheOffset+int64(len(c.cache)) {
		return nil
	}
	return c.cache[offset-c.cacheOffset:]
}

// fillCache reads at least size bytes from offset, unless the file ends first.
func (c *ColumnReader) fillCache(offset int64, size int) (err error) {
	if c.windowBytes == 0 {
		size = max(size, int(min(readAheadBytes, getChunkOffset(c.chunk)+c.chunk.CompressedBytes-offset)))
	}
	if c.cache, err = c.reader.resizeBuffer(&c.cacheBuffer, int(min(int64(size), c.reader.file.Size()-offset))); err != nil {
		return err
	}
	c.cacheOffset = offset
	return c.readAt(c.cache, offset)
}

func (c *ColumnReader) readAt(dst []byte, offset int64) error {
	count, err := c.reader.file.ReadAt(dst, offset)
	if count == len(dst) {
		return nil
	} else if errors.Is(err, io.EOF) {
		return NewCorruptError(fmt.Errorf("the file ends at byte %d, inside a page", offset+int64(count)))
	}
	return err
}

// readHeader sets page to the one at offset. Sizes are checked against the file and not the
// column chunk, which old writers declared too short.
func (c *ColumnReader) readHeader(page *storedPage, offset int64) error {
	r := c.reader
	if offset < 0 || offset >= r.file.Size() {
		return NewCorruptError(fmt.Errorf("the page offset %d is outside the file", offset))
	}
	for {
		data := c.getCachedBytes(offset)
		*page = storedPage{}
		r.headerBytes.ResetBytes(data)
		err := io.EOF
		if len(data) > 0 {
			err = r.headerDecoder.Decode(&page.PageHeader)
		}
		if err == nil {
			break
		} else if len(data) >= maxHeaderBytes || offset+int64(len(data)) == r.file.Size() {
			return NewCorruptError(fmt.Errorf("the page header at byte %d: %w", offset, err))
		} else if err := c.fillCache(offset, max(headerReadBytes, 4*len(data))); err != nil {
			return err
		}
	}
	page.bodyOffset = offset + int64(r.headerBytes.BytesRead())
	switch page.Type {
	case format.DataPage:
		page.entryCount, page.encoding = int(page.DataPageHeader.V.NumValues), page.DataPageHeader.V.Encoding
	case format.DataPageV2:
		page.entryCount, page.encoding = int(page.DataPageHeaderV2.V.NumValues), page.DataPageHeaderV2.V.Encoding
	}
	if min(page.CompressedPageSize, page.UncompressedPageSize, page.DictionaryPageHeader.V.NumValues) < 0 || page.getEndOffset() > r.file.Size() ||
		page.entryCount < 0 || int64(page.entryCount) > c.unreadEntries {
		return NewCorruptError(fmt.Errorf("the page at byte %d: its size or value count exceeds that of its column chunk", offset))
	}
	return nil
}

// readStoredBody returns the bytes of page as the file has them, in the cache or in dst.
func (c *ColumnReader) readStoredBody(page *storedPage, dst *buffer) ([]byte, error) {
	size, cached := int(page.CompressedPageSize), c.getCachedBytes(page.bodyOffset)
	if len(cached) >= size {
		return cached[:size], nil
	}
	if size <= readAheadBytes/2 && c.windowBytes == 0 {
		if err := c.fillCache(page.bodyOffset, size); err != nil {
			return nil, err
		}
		return c.cache[:size], nil
	}
	// The same read gets the next header.
	body, err := c.reader.resizeBuffer(dst, size+int(min(headerReadBytes, c.reader.file.Size()-page.getEndOffset())))
	if err != nil {
		return nil, err
	}
	if err := c.readAt(body[copy(body, cached):], page.bodyOffset+int64(len(cached))); err != nil {
		return nil, err
	}
	c.cache, err = c.reader.resizeBuffer(&c.cacheBuffer, len(body)-size)
	c.cacheOffset = page.getEndOffset()
	copy(c.cache, body[size:])
	return body[:size], err
}

// readBody returns the decompressed bytes of page, in dst.
func (c *ColumnReader) readBody(page *storedPage, dst *buffer) ([]byte, error) {
	v2, storedBuffer := &page.DataPageHeaderV2.V, &c.reader.scratch
	isCompressed := c.chunk.Codec != format.Uncompressed && (!v2.IsCompressed.Valid || v2.IsCompressed.V)
	size := int(page.UncompressedPageSize)
	if !isCompressed {
		size, storedBuffer = int(page.CompressedPageSize), dst
	}
	stored, err := c.readStoredBody(page, storedBuffer)
	if err != nil {
		return nil, err
	}
	if page.CRC != 0 && uint32(page.CRC) != crc32.ChecksumIEEE(stored) {
		return nil, NewCorruptError(fmt.Errorf("the page at byte %d does not match its checksum", page.bodyOffset))
	}
	body, err := c.reader.resizeBuffer(dst, size)
	if err != nil {
		return nil, err
	}
	if !isCompressed {
		copy(body, stored) // does nothing if stored is in dst
		return body, nil
	}
	levelBytes := int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength) // they are not compressed
	if levelBytes < 0 || levelBytes > min(len(stored), size) {
		return nil, errMissingValues
	}
	copy(body, stored[:levelBytes])
	size, err = decompress(c.chunk.Codec, body[levelBytes:], stored[levelBytes:])
	return body[:levelBytes+size], err
}
