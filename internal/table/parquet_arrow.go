package table

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"

	flatbuffers "github.com/google/flatbuffers/go"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/vector"
)

// Parquet has no time zone names. Arrow's writers keep them under arrowSchemaKey, in a
// base64-encoded IPC message that holds a FlatBuffers Schema. Some readers take all types from
// that schema, so it is rebuilt for the output's columns instead of being copied.
const arrowSchemaKey = "ARROW:schema"

const (
	// arrowContinuation precedes the length of an IPC message, except in old files.
	arrowContinuation = "\xff\xff\xff\xff"
	maxTimeZoneLength = 256
)

// Slots of the tables Message, Schema, Field and Timestamp.
const (
	messageVersionSlot, messageHeaderTypeSlot, messageHeaderSlot                         = 0, 1, 2
	schemaFieldsSlot                                                                     = 1
	fieldNameSlot, fieldNullableSlot, fieldTypeTagSlot, fieldTypeSlot, fieldChildrenSlot = 0, 1, 2, 3, 5
	timestampZoneSlot                                                                    = 1
)

// Tags of Arrow's Type union.
const (
	arrowNull byte = 1 + iota
	arrowInt
	arrowFloat
	arrowBinary
	arrowText
	arrowBool
	arrowDecimal
	arrowDate
	arrowTime
	arrowTimestamp
	_ // Interval
	arrowList
	arrowStruct
	_ // Union
	arrowFixedBinary
	_ // FixedSizeList
	arrowMap
)

// readArrowTimeZones adds the zone names in a file's metadata to the Stored of its timestamps.
// It stops at malformed metadata, without which the data is still complete.
func readArrowTimeZones(fields []vector.Field, keyValues []pqformat.KeyValue) {
	index := slices.IndexFunc(keyValues, func(pair pqformat.KeyValue) bool { return pair.Key == arrowSchemaKey })
	if index < 0 || !containsType(fields, func(t vector.Type) bool { return t.Kind == vector.Timestamp }) {
		return
	}
	decoded, err := base64.StdEncoding.DecodeString(keyValues[index].Value)
	if err != nil {
		return
	}
	defer func() { _ = recover() }() // package flatbuffers panics at an invalid offset
	data := []byte(strings.TrimPrefix(string(decoded), arrowContinuation)[4:])
	message := flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}
	readFieldTimeZones(fields, getChildTable(message, messageHeaderSlot), schemaFieldsSlot)
}

func containsType(fields []vector.Field, matches func(vector.Type) bool) bool {
	return slices.ContainsFunc(fields, func(f vector.Field) bool { return matches(f.Type) || containsType(f.Type.Fields, matches) })
}

func getVTableOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

// getSlotOffset returns 0 if table lacks the slot.
func getSlotOffset(table flatbuffers.Table, slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(table.Offset(getVTableOffset(slot)))
}

func getChildTable(table flatbuffers.Table, slot int) (child flatbuffers.Table) {
	table.Union(&child, getSlotOffset(table, slot))
	return child
}

// readFieldTimeZones matches fields by index with the vector of Arrow fields in a slot of parent.
func readFieldTimeZones(fields []vector.Field, parent flatbuffers.Table, slot int) {
	offset := getSlotOffset(parent, slot)
	if offset == 0 || parent.VectorLen(offset) != len(fields) {
		return
	}
	for i := range fields {
		t := &fields[i].Type
		field := flatbuffers.Table{Bytes: parent.Bytes, Pos: parent.Indirect(parent.Vector(offset) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT))}
		readFieldTimeZones(t.Fields, field, fieldChildrenSlot)
		if t.Kind != vector.Timestamp || field.GetByteSlot(getVTableOffset(fieldTypeTagSlot), 0) != arrowTimestamp {
			continue
		}
		stored, _ := decodeStoredType(*t)
		logical, _ := getParquetLogicalType(&stored.Element).(*pqformat.TimestampType)
		timestamp := getChildTable(field, fieldTypeSlot)
		if zoneOffset := getSlotOffset(timestamp, timestampZoneSlot); zoneOffset != 0 && logical != nil && logical.IsAdjustedToUTC {
			if zone := timestamp.ByteVector(timestamp.Pos + zoneOffset); len(zone) <= maxTimeZoneLength && string(zone) != "UTC" {
				stored.TimeZone = string(zone)
				t.Stored = stored.encode()
			}
		}
	}
}

func getTimeZone(t vector.Type) string {
	if t.Kind != vector.Timestamp {
		return ""
	}
	stored, _ := decodeStoredType(t)
	return stored.TimeZone
}

// encodeArrowMetadata returns the key-value metadata of a file with the schema elements, which
// were built from fields. It returns nil unless a field has a time zone name.
func encodeArrowMetadata(fields []vector.Field, elements []pqformat.SchemaElement) []pqformat.KeyValue {
	if !containsType(fields, func(t vector.Type) bool { return getTimeZone(t) != "" }) {
		return nil
	}
	root, err := parseParquetSchema(elements)
	if err != nil {
		return nil
	}
	b := arrowSchemaBuilder{flatbuffers.NewBuilder(0)}
	columns := b.addFields(root.Type.Fields, fields, nil)
	b.StartObject(schemaFieldsSlot + 1)
	b.PrependUOffsetTSlot(schemaFieldsSlot, columns, 0)
	schema := b.EndObject()
	const version5, schemaHeader = 4, 1
	b.StartObject(messageHeaderSlot + 1)
	b.PrependInt16Slot(messageVersionSlot, version5, 0)
	b.PrependByteSlot(messageHeaderTypeSlot, schemaHeader, 0)
	b.PrependUOffsetTSlot(messageHeaderSlot, schema, 0)
	b.Finish(b.EndObject())
	message := append(b.FinishedBytes(), make([]byte, -len(b.FinishedBytes())&7)...)
	message = append(binary.LittleEndian.AppendUint32([]byte(arrowContinuation), uint32(len(message))), message...)
	return []pqformat.KeyValue{{Key: arrowSchemaKey, Value: base64.StdEncoding.EncodeToString(message)}}
}

type arrowSchemaBuilder struct{ *flatbuffers.Builder }

// addFields adds a vector of Arrow fields for fields as they are written. originals has their time
// zones, and names, unless nil, replaces their names.
func (b arrowSchemaBuilder) addFields(fields, originals []vector.Field, names []string) flatbuffers.UOffsetT {
	offsets := make([]flatbuffers.UOffsetT, len(fields))
	for i, field := range fields {
		var original vector.Type
		if len(originals) == len(fields) { // a JSON value may have another shape
			original = originals[i].Type
		}
		if names != nil {
			field.Name = names[i]
		}
		offsets[i] = b.addField(field, original, nil)
	}
	return b.CreateVectorOfTables(offsets)
}

// addField takes in entryNames the names of the key and value, if field is the entry of a map.
func (b arrowSchemaBuilder) addField(field vector.Field, original vector.Type, entryNames []string) flatbuffers.UOffsetT {
	stored, _ := decodeStoredType(field.Type)
	var children flatbuffers.UOffsetT
	switch field.Type.Kind {
	case vector.Map:
		entry := b.addField(vector.Field{Name: stored.RepeatedName, Type: field.Type.Fields[0].Type}, original.Fields[0].Type, stored.ChildNames)
		children = b.CreateVectorOfTables([]flatbuffers.UOffsetT{entry})
	case vector.List:
		children = b.addFields(field.Type.Fields, original.Fields, stored.ChildNames)
	default:
		children = b.addFields(field.Type.Fields, original.Fields, entryNames)
	}
	name := b.CreateString(field.Name)
	tag, table := b.addType(field.Type, &stored.Element, getTimeZone(original))
	b.StartObject(fieldChildrenSlot + 1)
	b.PrependUOffsetTSlot(fieldNameSlot, name, 0)
	b.PrependBoolSlot(fieldNullableSlot, stored.Element.RepetitionType.V == pqformat.Optional, false)
	b.PrependByteSlot(fieldTypeTagSlot, tag, 0)
	b.PrependUOffsetTSlot(fieldTypeSlot, table, 0)
	b.PrependUOffsetTSlot(fieldChildrenSlot, children, 0)
	return b.EndObject()
}

// addTable adds a table with values, which are int16, int32, bool or offsets, in consecutive slots.
func (b arrowSchemaBuilder) addTable(values ...any) flatbuffers.UOffsetT {
	b.StartObject(len(values))
	for slot, value := range values {
		switch value := value.(type) {
		case int16:
			b.PrependInt16(value)
		case int32:
			b.PrependInt32(value)
		case bool:
			b.PrependBool(value)
		case flatbuffers.UOffsetT:
			b.PrependUOffsetT(value)
		}
		b.Slot(slot)
	}
	return b.EndObject()
}

func getArrowTimeUnit(unit pqformat.TimeUnit) int16 {
	unitNanos, _ := getUnitNanos(unit)
	return int16(slices.Index([]int64{1e9, 1e6, 1e3, 1}, unitNanos))
}

// addType adds the Arrow type that readers infer from element, with the time zone if it has one.
func (b arrowSchemaBuilder) addType(t vector.Type, element *pqformat.SchemaElement, zone string) (tag byte, table flatbuffers.UOffsetT) {
	physical, logical, bitWidth := element.Type.V, getParquetLogicalType(element), int32(64)
	if physical == pqformat.Int32 {
		bitWidth = 32
	}
	integer, _ := logical.(*pqformat.IntType)
	switch t.Kind {
	case vector.Int, vector.Decimal:
		if decimal, ok := logical.(*pqformat.DecimalType); ok {
			const maxDecimal128Digits = 38
			if bitWidth = 128; decimal.Precision > maxDecimal128Digits {
				bitWidth = 256
			}
			return arrowDecimal, b.addTable(decimal.Precision, decimal.Scale, bitWidth)
		} else if integer != nil {
			return arrowInt, b.addTable(int32(integer.BitWidth), integer.IsSigned)
		}
		return arrowInt, b.addTable(bitWidth, true)
	case vector.Float:
		return arrowFloat, b.addTable(int16(slices.Index([]pqformat.Type{pqformat.FixedLenByteArray, pqformat.Float, pqformat.Double}, physical)))
	case vector.Date:
		const unitDay = int16(0)
		return arrowDate, b.addTable(unitDay)
	case vector.TimeOfDay:
		return arrowTime, b.addTable(getArrowTimeUnit(logical.(*pqformat.TimeType).Unit), bitWidth)
	case vector.Timestamp:
		timestamp, ok := logical.(*pqformat.TimestampType)
		if !ok { // INT96
			timestamp = &pqformat.TimestampType{Unit: pqformat.TimeUnit{Value: &pqformat.NanoSeconds{}}}
		}
		if !timestamp.IsAdjustedToUTC {
			return arrowTimestamp, b.addTable(getArrowTimeUnit(timestamp.Unit))
		}
		return arrowTimestamp, b.addTable(getArrowTimeUnit(timestamp.Unit), b.CreateString(cmp.Or(zone, "UTC")))
	case vector.Bytes, vector.UUID:
		if physical == pqformat.FixedLenByteArray {
			return arrowFixedBinary, b.addTable(element.TypeLength.V)
		}
	}
	return arrowTags[t.Kind], b.addTable()
}

// arrowTags has the types with no parameters.
var arrowTags = map[vector.Kind]byte{
	vector.Null: arrowNull, vector.Bool: arrowBool, vector.Text: arrowText, vector.Bytes: arrowBinary,
	vector.List: arrowList, vector.Struct: arrowStruct, vector.Map: arrowMap,
}
