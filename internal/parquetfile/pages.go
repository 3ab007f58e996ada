package parquetfile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A data page ends at the first row boundary after either limit.
const (
	pageValueBytes = 128 << 10
	pageEntries    = 32 << 10
)

// pageHeader is format.PageHeader without page statistics, whose null count that
// type cannot omit.
type pageHeader struct {
	Type              format.PageType                          `thrift:"1,required"`
	UncompressedBytes int32                                    `thrift:"2,required"`
	CompressedBytes   int32                                    `thrift:"3,required"`
	CRC               int32                                    `thrift:"4,required"`
	Data              thrift.Null[dataPageHeader]              `thrift:"5,optional"`
	Dictionary        thrift.Null[format.DictionaryPageHeader] `thrift:"7,optional"`
}

type dataPageHeader struct {
	EntryCount         int32           `thrift:"1,required"`
	Encoding           format.Encoding `thrift:"2,required"`
	DefinitionEncoding format.Encoding `thrift:"3,required"`
	RepetitionEncoding format.Encoding `thrift:"4,required"`
}

var (
	plainEncodings      = []format.Encoding{format.Plain, format.RLE}
	dictionaryEncodings = []format.Encoding{format.Plain, format.RLE, format.RLEDictionary}
)

// encodeChunk writes the column that collectValues has left in e.
func (e *encoder) encodeChunk(f *field, repetitionLevels []byte, valueCount int) {
	chunk := ColumnMetadata{Type: f.physicalType, Encodings: plainEncodings, Path: f.path, Codec: e.codec.id, ValueCount: int64(len(e.levels))}
	distinctValues, encoding := e.values[levelPrefixBytes:], format.Plain
	if f.physicalType != format.Boolean && e.buildDictionary(f, valueCount) {
		distinctValues, encoding = e.dictionary.values, format.RLEDictionary
		chunk.Encodings, chunk.DictionaryPageOffset = dictionaryEncodings, int64(len(Magic))+e.outputBytes
		header := format.DictionaryPageHeader{NumValues: int32(len(e.dictionary.entries)), Encoding: format.Plain}
		e.writePage(&chunk, pageHeader{Type: format.DictionaryPage, Dictionary: thrift.New(header)}, distinctValues)
	}
	chunk.Statistics.NullCount = thrift.New(int64(len(e.levels) - valueCount))
	chunk.Statistics.Min, chunk.Statistics.Max = f.findBounds(distinctValues)
	chunk.DataPageOffset = int64(len(Magic)) + e.outputBytes

	// valueStart indexes the dictionary's indexes, or else the bytes of e.values.
	valueStart := levelPrefixBytes
	if encoding == format.RLEDictionary {
		valueStart = 0
	}
	for start := 0; start < len(e.levels) && e.err == nil; {
		end, valueEnd := e.findPageEnd(f, encoding, repetitionLevels, start, valueStart)
		// A run header for each 8 entries and 2 bytes for each is more than any encoding below takes.
		if !resize(e, &e.encoded, 3*(end-start)+64) || !resize(e, &e.page, 6*(end-start)+192) {
			return
		}
		if e.page = e.page[:0]; f.repetitionLevel > 0 {
			e.appendLevels(repetitionLevels[start:end], f.repetitionLevel)
		}
		if f.definitionLevel > 0 {
			e.appendLevels(e.levels[start:end], f.definitionLevel)
		}
		header := dataPageHeader{int32(end - start), encoding, format.RLE, format.RLE}
		e.writePage(&chunk, pageHeader{Type: format.DataPage, Data: thrift.New(header)}, e.joinValues(f, encoding, valueStart, valueEnd))
		start, valueStart = end, valueEnd
	}
	e.chunks = append(e.chunks, ColumnChunk{Metadata: chunk})
}

// findPageEnd returns where the entries and the values of a page end.
func (e *encoder) findPageEnd(f *field, encoding format.Encoding, repetitionLevels []byte, start, valueStart int) (end, valueEnd int) {
	isRowStart := func(i int) bool { return f.repetitionLevel == 0 || repetitionLevels[i] == 0 }
	levels, stride, entryLimit := e.levels, 1, pageEntries
	if encoding == format.Plain {
		stride = f.valueBytes
		entryLimit = min(max(pageValueBytes/max(stride, 1), 1), pageEntries)
	}
	if stride > 0 {
		for end = min(start+entryLimit, len(levels)); end < len(levels) && !isRowStart(end); {
			end++
		}
		return end, valueStart + stride*bytes.Count(levels[start:end], []byte{f.definitionLevel})
	}
	for end, valueEnd = start, valueStart; end < len(levels); end++ {
		if (end-start >= entryLimit || valueEnd-valueStart >= pageValueBytes) && isRowStart(end) {
			break
		}
		if levels[end] == f.definitionLevel {
			valueEnd += LengthBytes + readLength(e.values, valueEnd)
		}
	}
	return end, valueEnd
}

func (e *encoder) appendLevels(levels []byte, maxLevel byte) {
	encoded, err := (&rle.Encoding{BitWidth: bits.Len8(maxLevel)}).EncodeLevels(e.encoded, levels)
	e.setError(err)
	e.page = append(binary.LittleEndian.AppendUint32(e.page, uint32(len(encoded))), encoded...)
}

// joinValues returns the levels in e.page followed by the values from start to end. It
// may overwrite the values before start.
func (e *encoder) joinValues(f *field, encoding format.Encoding, start, end int) []byte {
	switch levels := e.page; {
	case encoding == format.RLEDictionary:
		encoded, err := new(rle.DictionaryEncoding).EncodeInt32(e.encoded, e.dictionary.indexes[start:end])
		e.setError(err)
		return append(levels, encoded...)
	case f.physicalType == format.Boolean:
		page := append(levels, make([]byte, (end-start+7)/8)...)
		for i, value := range e.values[start:end] {
			page[len(levels)+i/8] |= value << (i % 8)
		}
		return page
	case len(levels) <= start:
		copy(e.values[start-len(levels):], levels)
		return e.values[start-len(levels) : end]
	case resize(e, &e.page, len(levels)+end-start):
		copy(e.page[copy(e.page, levels):], e.values[start:end])
	}
	return e.page
}

func (e *encoder) writePage(chunk *ColumnMetadata, header pageHeader, page []byte) {
	if !resize(e, &e.compressed, getMaxCompressedBytes(len(page))) {
		return
	}
	compressed, err := e.codec.compress(e.compressed, page)
	e.setError(err)
	header.UncompressedBytes, header.CompressedBytes, header.CRC = int32(len(page)), int32(len(compressed)), int32(crc32.ChecksumIEEE(compressed))
	if e.header.Reset(); e.headerEncoder == nil {
		e.headerEncoder = thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&e.header))
	}
	e.setError(e.headerEncoder.Encode(&header))
	for _, data := range [][]byte{e.header.Bytes(), compressed} {
		if e.err == nil {
			_, e.err = e.output.Write(data)
		}
	}
	chunk.UncompressedBytes += int64(e.header.Len() + len(page))
	chunk.CompressedBytes += int64(e.header.Len() + len(compressed))
	e.outputBytes += int64(e.header.Len() + len(compressed))
}

func (e *encoder) setError(err error) {
	if e.err == nil {
		e.err = err
	}
}
