package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Magic starts and ends a file.
const Magic = "PAR1"

// Metadata is the subset of format.FileMetaData that stays valid when row groups
// move. It omits page indexes, which hold absolute offsets.
type Metadata struct {
	Version      int32                  `thrift:"1,required"`
	Schema       []format.SchemaElement `thrift:"2,required"`
	RowCount     int64                  `thrift:"3,required"`
	RowGroups    []RowGroup             `thrift:"4,required"`
	KeyValues    []format.KeyValue      `thrift:"5,optional"`
	CreatedBy    string                 `thrift:"6,optional"`
	ColumnOrders []format.ColumnOrder   `thrift:"7,optional"`
}

// RowGroup is a subset of format.RowGroup.
type RowGroup struct {
	Columns   []ColumnChunk `thrift:"1,required"`
	ByteCount int64         `thrift:"2,required"`
	RowCount  int64         `thrift:"3,required"`
}

// ColumnChunk is a subset of format.ColumnChunk.
type ColumnChunk struct {
	FilePath   string         `thrift:"1,optional"`
	FileOffset int64          `thrift:"2,required"`
	Metadata   ColumnMetadata `thrift:"3,required"`
	Encryption []byte         `thrift:"9,optional"`
}

// ColumnMetadata is a subset of format.ColumnMetaData. Unlike that, it does not turn
// an absent null count into zero.
type ColumnMetadata struct {
	Type                 format.Type             `thrift:"1,required"`
	Encodings            []format.Encoding       `thrift:"2,required"`
	Path                 []string                `thrift:"3,required"`
	Codec                format.CompressionCodec `thrift:"4,required"`
	ValueCount           int64                   `thrift:"5,required"`
	UncompressedBytes    int64                   `thrift:"6,required"`
	CompressedBytes      int64                   `thrift:"7,required"`
	DataPageOffset       int64                   `thrift:"9,required"`
	DictionaryPageOffset int64                   `thrift:"11,optional"`
	Statistics           struct {
		LegacyMax  []byte             `thrift:"1,optional"`
		LegacyMin  []byte             `thrift:"2,optional"`
		NullCount  thrift.Null[int64] `thrift:"3,optional"`
		Max        []byte             `thrift:"5,optional"`
		Min        []byte             `thrift:"6,optional"`
		IsMaxExact thrift.Null[bool]  `thrift:"7,optional"`
		IsMinExact thrift.Null[bool]  `thrift:"8,optional"`
	} `thrift:"12,optional"`
}

// ReadMetadata returns a file's metadata, and the offset at which it starts.
func ReadMetadata(file *io.SectionReader) (metadata *Metadata, offset int64, err error) {
	tail, err := readTail(file)
	if err != nil {
		return nil, 0, err
	}
	metadata = new(Metadata)
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), tail[:len(tail)-trailerBytes], metadata); err != nil {
		return nil, 0, NewCorruptError(err)
	} else if len(metadata.Schema) == 0 {
		return nil, 0, NewCorruptError(errors.New("the schema is empty"))
	}
	return metadata, file.Size() - int64(len(tail)), nil
}

// A FooterBuilder collects row groups in their encoded form, which is a fraction of
// the size of the structs.
type FooterBuilder struct {
	rowGroups [][]byte
	byteCount int64
	rowCount  int64
}

// AddRowGroup adds shift to the offsets of group, and appends it.
func (b *FooterBuilder) AddRowGroup(group *RowGroup, shift int64) error {
	for i := range group.Columns {
		chunk := &group.Columns[i]
		if chunk.FilePath != "" || len(chunk.Encryption) > 0 {
			return errors.New("the Parquet file's columns are encrypted or in other files")
		}
		for _, offset := range []*int64{&chunk.FileOffset, &chunk.Metadata.DataPageOffset, &chunk.Metadata.DictionaryPageOffset} {
			if *offset > 0 { // zero means absent
				*offset += shift
			}
		}
	}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), group)
	b.rowGroups = append(b.rowGroups, append([]byte(nil), encoded...)) // drops spare capacity
	b.byteCount, b.rowCount = b.byteCount+int64(len(encoded)), b.rowCount+group.RowCount
	if err == nil && b.byteCount > math.MaxInt32/2 {
		err = fmt.Errorf("the Parquet footer exceeds the limit of %d bytes: write more parts", math.MaxInt32/2)
	}
	return err
}

// WriteFooter ends a file with metadata, whose row groups and row count it replaces.
func (b *FooterBuilder) WriteFooter(w io.Writer, metadata Metadata) error {
	metadata.RowCount, metadata.RowGroups = b.rowCount, []RowGroup{}
	protocol := new(thrift.CompactProtocol)
	whole, err := thrift.Marshal(protocol, &metadata)
	if err != nil {
		return err
	}
	// Without the optional fields, the encoding ends with the empty list's header and a stop byte.
	required, err := thrift.Marshal(protocol, &Metadata{Version: metadata.Version, Schema: metadata.Schema, RowCount: b.rowCount, RowGroups: metadata.RowGroups})
	if err != nil {
		return err
	}
	listOffset := len(required) - 2
	head, tail := bytes.NewBuffer(required[:listOffset]), whole[listOffset+1:]
	if err := protocol.NewWriter(head).WriteList(thrift.List{Size: int32(len(b.rowGroups)), Type: thrift.STRUCT}); err != nil {
		return err
	}
	tail = append(binary.LittleEndian.AppendUint32(tail, uint32(int64(head.Len()+len(tail))+b.byteCount)), Magic...)
	for _, data := range slices.Concat([][]byte{head.Bytes()}, b.rowGroups, [][]byte{tail}) {
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	return nil
}
