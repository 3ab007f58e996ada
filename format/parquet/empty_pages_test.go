package parquet_test

import (
	"encoding/binary"
	"reflect"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/format/parquet"
	"github.com/riffle-mr/riffle/internal/binarytest"
)

// encodeNullPages returns a file of one optional column, with a data page v2 for
// each of nullCounts. The pages store definition levels, and no bytes of values.
func encodeNullPages(t *testing.T, kind pqformat.Type, encoding pqformat.Encoding, codec pqformat.CompressionCodec, nullCounts ...int32) []byte {
	encodeThrift := func(v any) []byte {
		encoded, err := thrift.Marshal(new(thrift.CompactProtocol), v)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	data, rowCount := []byte("PAR1"), int64(0)
	for _, nullCount := range nullCounts {
		var levels []byte
		if nullCount > 0 {
			levels = []byte{byte(nullCount << 1), 0} // one RLE run of zeros
		}
		size := int32(len(levels))
		data = append(data, encodeThrift(&pqformat.PageHeader{
			Type: pqformat.DataPageV2, CompressedPageSize: size, UncompressedPageSize: size,
			DataPageHeaderV2: thrift.New(pqformat.DataPageHeaderV2{
				NumValues: nullCount, NumNulls: nullCount, NumRows: nullCount, Encoding: encoding, DefinitionLevelsByteLength: size,
			}),
		})...)
		data, rowCount = append(data, levels...), rowCount+int64(nullCount)
	}
	footer := encodeThrift(&pqformat.FileMetaData{
		Version: 2, NumRows: rowCount,
		Schema: []pqformat.SchemaElement{
			{Name: "schema", NumChildren: thrift.New(int32(1))},
			{Name: "v", Type: thrift.New(kind), RepetitionType: thrift.New(pqformat.Optional)},
		},
		RowGroups: []pqformat.RowGroup{{NumRows: rowCount, Columns: []pqformat.ColumnChunk{{MetaData: pqformat.ColumnMetaData{
			Type: kind, Codec: codec, Encoding: []pqformat.Encoding{encoding}, PathInSchema: []string{"v"},
			NumValues: rowCount, DataPageOffset: 4, TotalCompressedSize: int64(len(data) - 4),
		}}}}},
	})
	return append(binary.LittleEndian.AppendUint32(append(data, footer...), uint32(len(footer))), "PAR1"...)
}

func TestDataPageV2WithNoValues(t *testing.T) {
	expected := [][]parquet.Value{{{}}, {{}}, {{}}}
	for _, codec := range []pqformat.CompressionCodec{pqformat.Uncompressed, pqformat.Snappy, pqformat.Gzip, pqformat.Zstd, pqformat.Brotli, pqformat.Lz4Raw, pqformat.Lz4} {
		for _, kind := range []pqformat.Type{pqformat.Boolean, pqformat.Int32, pqformat.Float, pqformat.ByteArray} {
			for _, nullCounts := range [][]int32{{3}, {0, 2, 0, 1, 0}} {
				rows, err := binarytest.Read(parquet.Columns{Names: []string{"v"}}, encodeNullPages(t, kind, pqformat.Plain, codec, nullCounts...), 1)
				if err != nil || !reflect.DeepEqual(rows, expected) {
					t.Errorf("%v, %v, pages of %v nulls: got %v, %v", codec, kind, nullCounts, rows, err)
				}
			}
		}
	}
}

func TestNullPageWithNoEncodingPrefix(t *testing.T) {
	expected := [][]parquet.Value{{{}}, {{}}, {{}}}
	for kind, encodings := range map[pqformat.Type][]pqformat.Encoding{
		pqformat.Boolean:   {pqformat.RLE},
		pqformat.Int32:     {pqformat.DeltaBinaryPacked, pqformat.ByteStreamSplit},
		pqformat.Int64:     {pqformat.DeltaBinaryPacked},
		pqformat.Double:    {pqformat.ByteStreamSplit},
		pqformat.ByteArray: {pqformat.DeltaLengthByteArray, pqformat.DeltaByteArray},
	} {
		for _, encoding := range encodings {
			for _, codec := range []pqformat.CompressionCodec{pqformat.Uncompressed, pqformat.Snappy, pqformat.Zstd} {
				for _, nullCounts := range [][]int32{{3}, {0, 2, 0, 1, 0}} {
					rows, err := binarytest.Read(parquet.Columns{Names: []string{"v"}}, encodeNullPages(t, kind, encoding, codec, nullCounts...), 1)
					if err != nil || !reflect.DeepEqual(rows, expected) {
						t.Errorf("%v, %v, %v, pages of %v nulls: got %v, %v", kind, encoding, codec, nullCounts, rows, err)
					}
				}
			}
		}
	}
}

func TestPageWithMissingValuesIsCorrupt(t *testing.T) {
	data := encodeNullPages(t, pqformat.Int64, pqformat.DeltaBinaryPacked, pqformat.Uncompressed, 3)
	levelsEnd := len(data) - 8 - int(binary.LittleEndian.Uint32(data[len(data)-8:]))
	data[levelsEnd-1] = 1 // the definition levels now declare three values
	if rows, err := binarytest.Read(parquet.Columns{Names: []string{"v"}}, data, 1); err == nil {
		t.Errorf("expected an error, got %v", rows)
	}
}
