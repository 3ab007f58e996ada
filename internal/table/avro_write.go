package table

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	pqformat "github.com/parquet-go/parquet-go/format"
	"github.com/twmb/avro"

	"github.com/riffle-mr/riffle/internal/avrofile"
	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// An avroTranscoder moves one value from the row encoding of package parquetfile to Avro's.
// Avro output thereby shares Parquet's choice of types, and its checks that each value fits.
type avroTranscoder func(dst, src []byte) (extended, rest []byte)

func newAvroSink(options SinkOptions) (Sink, error) {
	fields, unchanged := slices.Clone(options.Fields), []*vector.Column(nil)
	for i, field := range options.Fields {
		fields[i] = &vector.Column{ID: field.ID, Name: field.Name, Type: restrictToAvro(field.Type)}
		if slices.Contains(options.UnchangedColumns, field) {
			unchanged = append(unchanged, fields[i])
		}
	}
	options.Fields, options.UnchangedColumns = fields, unchanged
	elements, columns, _, err := buildParquetColumns(options)
	var root *parquetField
	for _, element := range elements[min(1, len(elements)):] {
		if !element.Type.Valid && element.NumChildren.V == 0 {
			return Sink{}, fmt.Errorf("the struct %q has no members, which Avro output does not support; drop the field", element.Name)
		}
	}
	if err == nil {
		root, err = parseParquetSchema(elements)
	}
	if err != nil {
		return Sink{}, avroOutputError{err}
	}
	node, transcode := new(avroSchemaBuilder).buildRecord(root)
	schema, err := node.Schema()
	if err == nil { // the output must be within the limits on input
		_, err = parseAvroSchema(schema.String(), textconv.ParseOptions{})
	}
	if err != nil {
		return Sink{}, fmt.Errorf("the fields have no Avro schema: %w", err)
	}
	return Sink{avrofile.FileFormat{Schema: schema.String()}, func() Renderer {
		return newAvroRenderer(newParquetRenderer(options, columns), transcode)
	}}, nil
}

// restrictToAvro replaces the declarations that Avro lacks: INT96, FLOAT16 and a time in nanoseconds.
func restrictToAvro(t vector.Type) vector.Type {
	if t.Kind.IsNested() {
		t.Fields = slices.Clone(t.Fields)
		for i := range t.Fields {
			t.Fields[i].Type = restrictToAvro(t.Fields[i].Type)
		}
		return t
	}
	stored, _ := getOutputType(t)
	switch physical := stored.Element.Type.V; {
	case physical == pqformat.Int96, t.Kind == vector.Float && physical == pqformat.FixedLenByteArray:
		t.Stored = ""
	case t.Kind == vector.TimeOfDay && physical == pqformat.Int64:
		stored.Element.LogicalType.Value = &pqformat.TimeType{Unit: getTimeUnit("micros")}
		t.Stored = stored.encode()
	}
	return t
}

// An avroOutputError is an error of the encoders that Avro shares with Parquet.
type avroOutputError struct{ error }

func (e avroOutputError) Unwrap() error { return e.error }

func (e avroOutputError) Error() string {
	return strings.NewReplacer("a Parquet ", "an Avro ", "'s Parquet ", "'s ", "Parquet output", "Avro output").Replace(e.error.Error())
}

var errAvroRowTooLarge = errors.New("the row exceeds Avro output's limit of 128 MiB")

func newAvroRenderer(renderParquet Renderer, transcode avroTranscoder) Renderer {
	var rows []byte
	var rowEnds []int
	return func(dst []byte, ends []int, b *vector.Batch) ([]byte, []int) {
		failureCount, rowStart := len(b.Failures), 0
		rows, rowEnds = renderParquet(rows[:0], rowEnds[:0], b)
		for i := failureCount; i < len(b.Failures); i++ {
			b.Failures[i].Err = avroOutputError{b.Failures[i].Err}
		}
		for row, rowEnd := range rowEnds {
			if start := len(dst); rowEnd > rowStart {
				dst, _ = transcode(binary.LittleEndian.AppendUint32(dst, 0), rows[rowStart+parquetfile.LengthBytes:rowEnd])
				size := len(dst) - start - avrofile.LengthBytes
				if binary.LittleEndian.PutUint32(dst[start:], uint32(size)); size > avrofile.MaxRecordBytes {
					dst = dst[:start]
					b.Fail(row, errAvroRowTooLarge)
				}
			}
			ends, rowStart = append(ends, len(dst)), rowEnd
		}
		return dst, ends
	}
}

// An avroSchemaBuilder gives each record and fixed type a distinct name.
type avroSchemaBuilder struct{ namedTypeCount int }

func (b *avroSchemaBuilder) newTypeName(prefix string) string {
	b.namedTypeCount++
	return fmt.Sprint(prefix, b.namedTypeCount)
}

// getAvroName replaces each character that an Avro name cannot have with an underscore.
func getAvroName(name string) string {
	if name == "" || '0' <= name[0] && name[0] <= '9' {
		name = "_" + name
	}
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
}

func (b *avroSchemaBuilder) buildRecord(f *parquetField) (*avro.SchemaNode, avroTranscoder) {
	node, isUsed := &avro.SchemaNode{Type: "record", Name: b.newTypeName("Record")}, map[string]bool{}
	for _, child := range f.children {
		isUsed[child.Name] = true
	}
	var members []avroTranscoder
	for _, child := range f.children {
		childNode, transcode := b.buildField(child)
		field := avro.SchemaField{Name: getAvroName(child.Name), Type: *childNode, HasDefault: childNode.Type == "union"}
		if base := field.Name; base != child.Name {
			for suffix := 2; isUsed[field.Name]; suffix++ {
				field.Name = fmt.Sprint(base, "_", suffix)
			}
			field.Props, isUsed[field.Name] = map[string]any{avroNameProperty: child.Name}, true
		}
		node.Fields, members = append(node.Fields, field), append(members, transcode)
	}
	return node, func(dst, src []byte) (_, _ []byte) {
		for _, transcode := range members {
			dst, src = transcode(dst, src)
		}
		return dst, src
	}
}

// The branches of an optional field, as the zigzag encodings of 0 and 1.
const avroNullBranch, avroValueBranch = 0, 2

// buildField makes an optional field a union with null.
func (b *avroSchemaBuilder) buildField(f *parquetField) (*avro.SchemaNode, avroTranscoder) {
	node, transcode := b.buildValue(f)
	if isStoredRequired(f.Type) {
		return node, transcode
	}
	union := &avro.SchemaNode{Type: "union", Branches: []avro.SchemaNode{{Type: "null"}, *node}}
	if f.element != nil && f.element.Type.V == pqformat.ByteArray {
		return union, transcodeOptionalByteArray
	}
	return union, func(dst, src []byte) (_, _ []byte) {
		if src[0] == parquetfile.Absent {
			return append(dst, avroNullBranch), src[1:]
		}
		return transcode(append(dst, avroValueBranch), src[1:])
	}
}

func (b *avroSchemaBuilder) buildValue(f *parquetField) (*avro.SchemaNode, avroTranscoder) {
	if f.element != nil {
		return b.buildLeaf(f)
	} else if f.Type.Kind == vector.Struct {
		return b.buildRecord(f)
	}
	node, item := &avro.SchemaNode{Type: "array"}, f.children[0]
	var transcodeItem avroTranscoder
	if f.Type.Kind == vector.List {
		node.Items, transcodeItem = b.buildField(item)
	} else if node.Items, transcodeItem = b.buildRecord(item); node.Items.Fields[0].Type.Type == "string" && node.Items.Fields[0].Type.LogicalType == "" {
		// A map has the encoding of an array of its entries, but its keys must be strings.
		node = &avro.SchemaNode{Type: "map", Values: &node.Items.Fields[1].Type}
	}
	return node, func(dst, src []byte) (_, _ []byte) {
		itemCount := binary.LittleEndian.Uint32(src)
		if src = src[parquetfile.LengthBytes:]; itemCount > 0 {
			dst = binary.AppendVarint(dst, int64(itemCount))
		}
		for range itemCount {
			dst, src = transcodeItem(dst, src)
		}
		return append(dst, 0), src
	}
}

func getAvroUnitName(unit pqformat.TimeUnit) string {
	_, name := getUnitNanos(unit)
	return strings.TrimSuffix(name, "econds")
}

func (b *avroSchemaBuilder) buildLeaf(f *parquetField) (*avro.SchemaNode, avroTranscoder) {
	physical, logical, size := f.element.Type.V, getParquetLogicalType(f.element), int(f.element.TypeLength.V)
	node, transcode := &avro.SchemaNode{Type: "bytes"}, avroTranscoder(transcodeByteArray)
	switch integer, _ := logical.(*pqformat.IntType); {
	case f.Type.Kind == vector.Decimal:
		node.LogicalType, node.Precision = "decimal", 20 // of an unsigned 64-bit integer
		if decimal, ok := logical.(*pqformat.DecimalType); ok {
			node.Precision, node.Scale = int(decimal.Precision), int(decimal.Scale)
		}
		return node, newDecimalTranscoder(physical, size, integer != nil)
	case f.Type.Kind == vector.UUID:
		return &avro.SchemaNode{Type: "string", LogicalType: "uuid"}, transcodeUUID
	case physical == pqformat.Boolean:
		node.Type, transcode = "boolean", newCopyTranscoder(1)
	case physical == pqformat.Float:
		node.Type, transcode = "float", newCopyTranscoder(4)
	case physical == pqformat.Double:
		node.Type, transcode = "double", newCopyTranscoder(8)
	case physical == pqformat.Int64:
		node.Type, transcode = "long", func(dst, src []byte) (_, _ []byte) {
			return binary.AppendVarint(dst, int64(binary.LittleEndian.Uint64(src))), src[8:]
		}
	case physical == pqformat.Int32 && integer != nil && !integer.IsSigned:
		node.Type, transcode = "long", func(dst, src []byte) (_, _ []byte) {
			return binary.AppendVarint(dst, int64(binary.LittleEndian.Uint32(src))), src[4:]
		}
	case physical == pqformat.Int32:
		node.Type, transcode = "int", func(dst, src []byte) (_, _ []byte) {
			return binary.AppendVarint(dst, int64(int32(binary.LittleEndian.Uint32(src)))), src[4:]
		}
	case physical == pqformat.FixedLenByteArray && f.Type.Kind == vector.Text:
		node.Type, transcode = "string", func(dst, src []byte) (_, _ []byte) { return avrofile.AppendBytes(dst, src[:size]), src[size:] }
	case physical == pqformat.FixedLenByteArray:
		node.Type, node.Name, node.Size, transcode = "fixed", b.newTypeName("Fixed"), size, newCopyTranscoder(size)
	case f.Type.Kind == vector.Text:
		node.Type = "string"
	}
	switch f.Type.Kind {
	case vector.Date:
		node.LogicalType = "date"
	case vector.TimeOfDay:
		node.LogicalType = "time-" + getAvroUnitName(logical.(*pqformat.TimeType).Unit)
	case vector.Timestamp:
		timestamp := logical.(*pqformat.TimestampType)
		if node.LogicalType = "timestamp-" + getAvroUnitName(timestamp.Unit); !timestamp.IsAdjustedToUTC {
			node.LogicalType = "local-" + node.LogicalType
		}
	}
	return node, transcode
}

func newCopyTranscoder(size int) avroTranscoder {
	return func(dst, src []byte) (_, _ []byte) { return append(dst, src[:size]...), src[size:] }
}

func transcodeByteArray(dst, src []byte) (_, _ []byte) {
	end := parquetfile.LengthBytes + int(binary.LittleEndian.Uint32(src))
	return avrofile.AppendBytes(dst, src[parquetfile.LengthBytes:end]), src[end:]
}

// transcodeOptionalByteArray copies a short value with one move of constant size, not a call.
func transcodeOptionalByteArray(dst, src []byte) (_, _ []byte) {
	const shortSize, srcPrefixSize, dstPrefixSize = 32, 1 + parquetfile.LengthBytes, 2
	if src[0] == parquetfile.Absent {
		return append(dst, avroNullBranch), src[1:]
	}
	size, start := int(binary.LittleEndian.Uint32(src[1:])), len(dst)
	if size > shortSize || cap(src) < srcPrefixSize+shortSize || cap(dst)-start < dstPrefixSize+shortSize {
		return transcodeByteArray(append(dst, avroValueBranch), src[1:])
	}
	cell := dst[start : start+dstPrefixSize+shortSize]
	cell[0], cell[1] = avroValueBranch, byte(2*size)
	value := [shortSize]byte(src[srcPrefixSize : srcPrefixSize+shortSize])
	*(*[shortSize]byte)(cell[dstPrefixSize:]) = value
	return dst[:start+dstPrefixSize+size], src[srcPrefixSize+size:]
}

func transcodeUUID(dst, src []byte) (_, _ []byte) {
	const textLength = 36
	dst = binary.AppendVarint(dst, textLength)
	for _, size := range [...]int{4, 2, 2, 2, 6} {
		dst, src = append(hex.AppendEncode(dst, src[:size]), '-'), src[size:]
	}
	return dst[:len(dst)-1], src
}

func newDecimalTranscoder(physical pqformat.Type, size int, isUnsigned bool) avroTranscoder {
	switch physical {
	case pqformat.ByteArray:
		return transcodeByteArray
	case pqformat.FixedLenByteArray:
		return func(dst, src []byte) (_, _ []byte) {
			return avrofile.AppendBytes(dst, trimSignExtension(src[:size])), src[size:]
		}
	case pqformat.Int32:
		size = 4
	default:
		size = 8
	}
	return func(dst, src []byte) (_, _ []byte) {
		var buffer [9]byte // the last byte is the zero sign of an unsigned integer
		coefficient := buffer[:copy(buffer[:], src[:size])]
		if isUnsigned {
			coefficient = buffer[:size+1]
		}
		slices.Reverse(coefficient)
		return avrofile.AppendBytes(dst, trimSignExtension(coefficient)), src[size:]
	}
}
