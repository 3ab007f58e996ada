// Package parquetfile reads and writes the structure of Parquet files, for any schema
// and with no reference to Go types.
//
// # Row encoding
//
// A [Writer] takes rows in this encoding, which follows the schema tree. Integers
// are little-endian.
//
//	row             uint32 size of the whole row, then each top-level field
//	required field  its value
//	optional field  the byte Absent, or the byte Present and its value
//	repeated field  uint32 item count, then the value of each item
//	group value     each of its fields
//	leaf value      as PLAIN encodes it, except that a boolean is one byte, 0 or 1
//
// So a BYTE_ARRAY is a uint32 length and the bytes. Lists and maps are the groups and
// repeated fields that the schema shows. Rows hold no levels: the Writer derives them.
package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// The first byte of an optional field.
const (
	Absent  = 0
	Present = 1
)

const (
	// LengthBytes is the size of a row size, an item count and a BYTE_ARRAY length.
	LengthBytes = 4
	// MaxRowBytes limits the encoding of one row.
	MaxRowBytes = 1 << 30
	// maxDepth keeps levels within a byte.
	maxDepth = math.MaxUint8
)

// A Schema is an immutable tree of fields.
type Schema struct {
	// KeyValues is the metadata of each file. It may be set before the first is written.
	KeyValues []format.KeyValue

	elements []format.SchemaElement
	fields   []*field
	leaves   []*field
}

type field struct {
	repetition format.FieldRepetitionType
	// The levels of an entry in which this field has a value.
	definitionLevel, repetitionLevel byte
	children                         []*field

	// The rest is for leaves.
	path         []string
	physicalType format.Type
	valueBytes   int // 0 for BYTE_ARRAY
	order        sortOrder
}

// NewSchema takes elements as a footer lists them: depth first, from the root.
func NewSchema(elements []format.SchemaElement) (*Schema, error) {
	if len(elements) < 2 {
		return nil, errors.New("the Parquet schema has no columns")
	}
	s, root := &Schema{elements: elements}, &field{}
	rest, err := s.parseChildren(root, elements[0].NumChildren.V, elements[1:])
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("the Parquet schema has %d elements outside its root", len(rest))
	}
	s.fields = root.children
	return s, err
}

// parseChildren takes the childCount subtrees of parent from the front of elements.
func (s *Schema) parseChildren(parent *field, childCount int32, elements []format.SchemaElement) (rest []format.SchemaElement, err error) {
	if len(parent.path) == maxDepth {
		return nil, fmt.Errorf("the Parquet column %s exceeds the nesting limit of %d", parent.path[0], maxDepth)
	}
	for range childCount {
		if len(elements) == 0 {
			return nil, fmt.Errorf("the Parquet group %q: expected %d fields, got %d", parent.path, childCount, len(parent.children))
		}
		element := &elements[0]
		elements = elements[1:]
		f := &field{
			repetition: element.RepetitionType.V, definitionLevel: parent.definitionLevel, repetitionLevel: parent.repetitionLevel,
			path: append(slices.Clip(parent.path), element.Name), physicalType: element.Type.V,
		}
		if f.repetition != format.Required {
			f.definitionLevel++
		}
		if f.repetition == format.Repeated {
			f.repetitionLevel++
		}
		parent.children = append(parent.children, f)
		if element.NumChildren.V > 0 {
			if elements, err = s.parseChildren(f, element.NumChildren.V, elements); err != nil {
				return nil, err
			}
			continue
		}
		f.valueBytes, f.order = getValueBytes(element), getSortOrder(element)
		if !element.Type.Valid || f.valueBytes <= 0 && f.physicalType != format.ByteArray {
			return nil, fmt.Errorf("the Parquet column %q has no fields, no physical type or a length of 0", f.path)
		}
		s.leaves = append(s.leaves, f)
	}
	return elements, nil
}

func getValueBytes(element *format.SchemaElement) int {
	switch element.Type.V {
	case format.Boolean:
		return 1
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return int(element.TypeLength.V)
	}
	return 0
}

func readLength(data []byte, offset int) int { return int(binary.LittleEndian.Uint32(data[offset:])) }

// getValueSize returns the size of the leaf value at offset, with any length prefix.
func (f *field) getValueSize(data []byte, offset int) int {
	if f.valueBytes > 0 {
		return f.valueBytes
	}
	return LengthBytes + readLength(data, offset)
}

// skipValue returns the end of the value of f that starts at offset.
func (f *field) skipValue(rows []byte, offset int) int {
	if f.children == nil {
		return offset + f.getValueSize(rows, offset)
	}
	for _, child := range f.children {
		count := 1
		switch child.repetition {
		case format.Optional:
			count, offset = int(rows[offset]), offset+1
		case format.Repeated:
			count, offset = readLength(rows, offset), offset+LengthBytes
		}
		for range count {
			offset = child.skipValue(rows, offset)
		}
	}
	return offset
}
