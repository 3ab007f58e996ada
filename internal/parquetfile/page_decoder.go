package parquetfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/alp"
	"github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/memory"
)

// A loadedPage is the unread entries of a data page. Levels and rare encodings are decoded
// when it is loaded, and PLAIN values and dictionary indexes as they are read.
type loadedPage struct {
	entryCount int
	// definitionLevels is nil if every entry has a value.
	definitionLevels, repetitionLevels []byte
	// plain has one byte for each boolean.
	plain     []byte
	isIndexed bool
	indexes   hybridDecoder
}

// loadDictionary decodes c.dictionaryPage into dst.
func (c *ColumnReader) loadDictionary(dst *buffer) (*Values, error) {
	page := &c.dictionaryPage
	body, err := c.readBody(page, dst)
	if err != nil {
		return nil, err
	}
	count := int(page.DictionaryPageHeader.V.NumValues)
	if c.field.physicalType == format.Boolean && count <= 8*len(body) {
		packed := bytes.Clone(body)
		if body, err = c.reader.resizeBuffer(dst, count); err != nil {
			return nil, err
		}
		expandBits(body, packed)
	}
	dictionary := new(Values)
	_, err = dictionary.cutPlain(body, count, c.field.valueBytes)
	return dictionary, err
}

// loadPage decodes c.dataPage into buffers.
func (c *ColumnReader) loadPage(page *loadedPage, buffers *pageBuffers) error {
	stored, f := &c.dataPage, c.field
	*page = loadedPage{entryCount: stored.entryCount}
	data, err := c.readBody(stored, &buffers.body)
	if err != nil {
		return err
	}
	if data, err = c.loadLevels(page, &buffers.levels, data); err != nil {
		return err
	}
	valueCount := page.entryCount
	if page.definitionLevels != nil {
		if valueCount = bytes.Count(page.definitionLevels, []byte{f.definitionLevel}); valueCount == page.entryCount {
			page.definitionLevels = nil
		}
	}
	switch {
	case valueCount == 0: // the page may lack even the header of its encoding
	case stored.isIndexed():
		if len(data) == 0 || data[0] > 32 {
			return errMissingValues
		}
		page.isIndexed, page.indexes = true, hybridDecoder{data: data[1:], bitWidth: int(data[0])}
	case stored.encoding == format.Plain && f.physicalType != format.Boolean:
		page.plain = data
	default:
		page.plain, err = c.convertToPlain(&buffers.values, data, valueCount)
	}
	return err
}

// loadLevels decodes the levels at the front of data, and returns the rest.
func (c *ColumnReader) loadLevels(page *loadedPage, dst *buffer, data []byte) (rest []byte, err error) {
	v1, v2, count := &c.dataPage.DataPageHeader.V, &c.dataPage.DataPageHeaderV2.V, page.entryCount
	for i, levels := range [...]struct {
		decoded  *[]byte
		maxLevel byte
		encoding format.Encoding
		size     int
	}{
		{&page.repetitionLevels, c.field.repetitionLevel, v1.RepetitionLevelEncoding, int(v2.RepetitionLevelsByteLength)},
		{&page.definitionLevels, c.field.definitionLevel, v1.DefinitionLevelEncoding, int(v2.DefinitionLevelsByteLength)},
	} {
		size, isLegacy := levels.size, levels.encoding == format.BitPacked
		if isLegacy {
			size = (count*bits.Len8(levels.maxLevel) + 7) / 8
		} else if c.dataPage.Type == format.DataPage && levels.maxLevel > 0 {
			if len(data) < LengthBytes {
				return nil, errMissingValues
			}
			size, data = readLength(data, 0), data[LengthBytes:]
		}
		if size < 0 || size > len(data) {
			return nil, errMissingValues
		}
		encoded := data[:size]
		if data = data[size:]; levels.maxLevel == 0 || i == 1 && !isLegacy && isConstantRun(encoded, levels.maxLevel, count) {
			continue
		}
		// The size is the same for both, so the second call keeps the contents.
		both, err := c.reader.resizeBuffer(dst, count*(1+int(min(c.field.repetitionLevel, 1))))
		if err != nil {
			return nil, err
		}
		decode := decodeLevels
		if *levels.decoded = both[len(page.repetitionLevels):][:count]; isLegacy {
			decode = decodeLegacyLevels
		}
		if err := decode(*levels.decoded, encoded, levels.maxLevel); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// convertToPlain decodes count values of c.dataPage into dst.
func (c *ColumnReader) convertToPlain(dst *buffer, data []byte, count int) (plain []byte, err error) {
	encoding, physical, width := c.dataPage.encoding, c.field.physicalType, c.field.valueBytes
	if (encoding == format.DeltaByteArray || encoding == format.DeltaLengthByteArray) && physical >= format.ByteArray {
		return c.decodeDeltaByteArrays(dst, data, count, encoding == format.DeltaByteArray)
	}
	if plain, err = c.reader.resizeBuffer(dst, count*width); err != nil {
		return nil, err
	}
	switch {
	case encoding == format.Plain:
		if count > 8*len(data) {
			return nil, errMissingValues
		}
		expandBits(plain, data)
	case encoding == format.RLE && physical == format.Boolean:
		err = decodeLevels(plain, data[min(LengthBytes, len(data)):], 1)
	case encoding == format.DeltaBinaryPacked && physical == format.Int32:
		_, err = decodeDeltas(memory.As[int32](plain), data)
	case encoding == format.DeltaBinaryPacked && physical == format.Int64:
		_, err = decodeDeltas(memory.As[int64](plain), data)
	case encoding == format.ByteStreamSplit && width > 0:
		err = joinByteStreams(plain, data, width)
	case encoding == format.ALP && physical == format.Float:
		err = decodeInPlace(plain, data, new(alp.Encoding).DecodeFloat)
	case encoding == format.ALP && physical == format.Double:
		err = decodeInPlace(plain, data, new(alp.Encoding).DecodeDouble)
	default:
		err = fmt.Errorf("the Parquet encoding %v (%d) is not supported for %v", encoding, int(encoding), physical)
	}
	return plain, err
}

func joinByteStreams(dst, data []byte, width int) error {
	switch {
	case len(data) != len(dst):
		return errMissingValues
	case width == 4:
		return decodeInPlace(dst, data, pq.ByteStreamSplit.DecodeFloat)
	case width == 8:
		return decodeInPlace(dst, data, pq.ByteStreamSplit.DecodeDouble)
	}
	return decodeInPlace(dst, data, func(dst, src []byte) ([]byte, error) {
		return pq.ByteStreamSplit.DecodeFixedLenByteArray(dst, src, width)
	})
}

// decodeInPlace fills dst with one of parquet-go's decoders.
func decodeInPlace[T any](dst, data []byte, decode func(dst []T, src []byte) ([]T, error)) (err error) {
	defer RecoverCorruption(&err)
	values := memory.As[T](dst)
	decoded, err := decode(values[:0], data)
	if err != nil {
		return NewCorruptError(err)
	} else if copy(values, decoded) < len(values) {
		return errMissingValues
	}
	return nil
}

// appendPlain adds a value as PLAIN stores it. width is 0 for a BYTE_ARRAY.
func appendPlain(dst, value []byte, width int) []byte {
	if width == 0 {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(value)))
	}
	return append(dst, value...)
}
