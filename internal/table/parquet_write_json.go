package table

import (
	"encoding/binary"
	"fmt"
	"math"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/rows"
	"github.com/riffle-mr/riffle/internal/rows/jsonrows"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

// A jsonEncoder is a parquetEncoder for one JSON value that is not null, as a vector holds it.
type jsonEncoder func(dst []byte, text string, tag vector.Tag) ([]byte, error)

// addJSONValue adds an optional field of the type that the sample of t has. That is a string if
// the sample has no values, and JSON text if it has several types, only empty objects, or numbers
// that fit neither int64 nor float64.
func (b *parquetSchemaBuilder) addJSONValue(name string, t vector.Type) jsonEncoder {
	var sample vector.TypeCounts
	if t.Untyped != nil {
		sample = t.Untyped.Sample
	}
	addElement := func(kind vector.Kind, childCount int) {
		b.addElement(getDefaultElement(kind), name, pqformat.Optional, childCount)
	}
	switch {
	case sample.Tags == 0 || sample.Tags == 1<<vector.TagString:
		addElement(vector.Text, 0)
		return requireTag(vector.TagString, appendParquetString)
	case sample.Tags == 1<<vector.TagBool:
		addElement(vector.Bool, 0)
		return requireTag(vector.TagBool, appendJSONBool)
	case sample.Tags == 1<<vector.TagNumber && sample.Fractions == 0:
		addElement(vector.Int, 0)
		return requireTag(vector.TagNumber, appendJSONInt)
	case sample.Tags == 1<<vector.TagNumber && sample.InexactFloats == 0:
		addElement(vector.Float, 0)
		return requireTag(vector.TagNumber, appendJSONFloat)
	case sample.Tags == 1<<vector.TagArray:
		addElement(vector.List, 1)
		b.addElement(pqformat.SchemaElement{}, "list", pqformat.Repeated, 1)
		var itemType vector.Type
		if len(t.Fields) > 0 {
			itemType = t.Fields[0].Type
		}
		return requireTag(vector.TagArray, newJSONArrayEncoder(b.addJSONValue("element", itemType)))
	case sample.Tags == 1<<vector.TagObject && len(t.Fields) > 0:
		addElement(vector.Struct, len(t.Fields))
		return requireTag(vector.TagObject, b.addJSONMembers(t.Fields))
	}
	addElement(vector.JSON, 0)
	return func(dst []byte, text string, tag vector.Tag) ([]byte, error) {
		if tag != vector.TagString {
			return appendParquetString(dst, text)
		}
		start := len(dst)
		quoted, err := textconv.AppendJSONString(binary.LittleEndian.AppendUint32(dst, 0), text)
		if err != nil {
			return dst, err
		}
		binary.LittleEndian.PutUint32(quoted[start:], uint32(len(quoted)-start-parquetfile.LengthBytes))
		return quoted, nil
	}
}

var jsonTagNames = [...]string{
	vector.TagString: "string", vector.TagNumber: "number", vector.TagBool: "boolean", vector.TagArray: "array", vector.TagObject: "object",
}

func requireTag(expected vector.Tag, appendValue func(dst []byte, text string) ([]byte, error)) jsonEncoder {
	return func(dst []byte, text string, tag vector.Tag) ([]byte, error) {
		if tag != expected {
			return dst, fmt.Errorf("expected a JSON %s, got the %s %.60s", jsonTagNames[expected], jsonTagNames[tag], text)
		}
		return appendValue(dst, text)
	}
}

// appendOptional takes a member or item as package jsonrows gives it.
func (encode jsonEncoder) appendOptional(dst []byte, text string, kind rows.Kind) ([]byte, error) {
	if kind == rows.Null || kind == rows.Missing {
		return append(dst, parquetfile.Absent), nil
	}
	return encode(append(dst, parquetfile.Present), text, jsonrows.GetTag(text, kind))
}

func appendJSONBool(dst []byte, text string) ([]byte, error) {
	if text == "true" {
		return append(dst, 1), nil
	}
	return append(dst, 0), nil
}

func appendJSONInt(dst []byte, text string) ([]byte, error) {
	n, err := textconv.ParseOptions{Decimal: '.'}.ParseInt(text)
	if err != nil {
		return dst, fmt.Errorf("expected a 64-bit integer, got %.60s", text)
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(n)), nil
}

// appendJSONFloat fails for a number with digits that a float64 does not keep.
func appendJSONFloat(dst []byte, text string) ([]byte, error) {
	f, isExact := textconv.ParseExactFloat(text)
	if !isExact {
		return dst, fmt.Errorf("a 64-bit float would change the number %.60s", text)
	}
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), nil
}

func newJSONArrayEncoder(encodeItem jsonEncoder) func(dst []byte, text string) ([]byte, error) {
	return func(dst []byte, text string) (_ []byte, itemErr error) {
		start, itemCount := len(dst), uint32(0)
		dst = binary.LittleEndian.AppendUint32(dst, 0)
		err := jsonrows.VisitItems(text, func(item string, kind rows.Kind) {
			if itemErr == nil {
				dst, itemErr = encodeItem.appendOptional(dst, item, kind)
				itemCount++
			}
		})
		if itemErr != nil {
			return dst, fmt.Errorf("item %d: %w", itemCount-1, itemErr)
		}
		binary.LittleEndian.PutUint32(dst[start:], itemCount)
		return dst, err
	}
}

func (b *parquetSchemaBuilder) addJSONMembers(fields []vector.Field) func(dst []byte, text string) ([]byte, error) {
	encoders, indexes := make([]jsonEncoder, len(fields)), make(map[string]int, len(fields))
	for i, field := range fields {
		encoders[i], indexes[field.Name] = b.addJSONValue(field.Name, field.Type), i
	}
	type member struct {
		text    string
		kind    rows.Kind
		isFound bool
	}
	return func(dst []byte, text string) (_ []byte, memberErr error) {
		var buffer [16]member
		members, index := append(buffer[:0], make([]member, len(fields))...), -1
		err := jsonrows.Members(text, func(name, value string, kind rows.Kind) {
			// Members usually come in the order of the schema.
			if index++; index == len(fields) || fields[index].Name != name {
				var isKnown bool
				if index, isKnown = indexes[name]; !isKnown {
					if kind != rows.Null {
						memberErr = fmt.Errorf("unexpected member %.60q", name)
					}
					return
				}
			}
			if members[index].isFound {
				memberErr = fmt.Errorf("the member %.60q occurs twice", name)
			}
			members[index] = member{value, kind, true}
		})
		for i := 0; i < len(fields) && err == nil && memberErr == nil; i++ {
			if !members[i].isFound {
				dst = append(dst, parquetfile.Absent)
			} else if dst, err = encoders[i].appendOptional(dst, members[i].text, members[i].kind); err != nil {
				err = fmt.Errorf("%s: %w", fields[i].Name, err)
			}
		}
		if err != nil {
			return dst, err
		}
		return dst, memberErr
	}
}
