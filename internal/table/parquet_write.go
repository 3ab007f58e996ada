package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"
	simdutf8 "github.com/segmentio/asm/utf8"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// A parquetEncoder appends one row of v in the row encoding of package parquetfile. It has
// no state, so workers share it. After an error, what it has appended is unspecified.
type parquetEncoder func(dst []byte, v *vector.Vector, row int) ([]byte, error)

// A parquetColumn is one top-level field of the output.
type parquetColumn struct {
	name       string
	isOptional bool
	// isPlainText marks text that no Parquet input declared, and JSON values that should be strings.
	isPlainText bool
	// encodeValue takes a row that is not null.
	encodeValue parquetEncoder
	words       wordLayout
}

var errRequiredNull = errors.New("the value is null, but the input's Parquet schema says that it is required")

// buildParquetColumns returns the schema elements, the encoders and the named types of options.Fields.
func buildParquetColumns(options SinkOptions) (parquetSchemaBuilder, []parquetColumn, []vector.Field, error) {
	builder := parquetSchemaBuilder{{Name: "schema", NumChildren: thrift.New(int32(len(options.Fields)))}}
	columns, isUsed := make([]parquetColumn, len(options.Fields)), map[string]bool{}
	fields := make([]vector.Field, len(options.Fields))
	for i, field := range options.Fields {
		name := options.Names[i]
		fields[i] = vector.Field{Name: name, Type: field.Type}
		if isUsed[name] {
			return nil, nil, nil, fmt.Errorf("a Parquet file cannot have two columns named %q; rename or drop one", name)
		}
		isUsed[name] = true
		isOptional := !isStoredRequired(field.Type) || !slices.Contains(options.UnchangedColumns, field)
		isPlainText := field.Type.Kind == vector.Text && field.Type.Stored == "" ||
			field.Type.Kind == vector.JSON && field.Type.Untyped != nil && field.Type.Untyped.Sample.Tags == 1<<vector.TagString
		columns[i] = parquetColumn{name, isOptional, isPlainText, builder.addValue(name, field.Type, isOptional), getWordLayout(field.Type)}
	}
	return builder, columns, fields, nil
}

func newParquetSink(options SinkOptions) (Sink, error) {
	builder, columns, fields, err := buildParquetColumns(options)
	if err != nil {
		return Sink{}, err
	}
	schema, err := parquetfile.NewSchema(builder)
	if err != nil {
		return Sink{}, err
	}
	schema.KeyValues = encodeArrowMetadata(fields, builder)
	return Sink{
		Files:       parquetfile.FileFormat{GetSchema: func() (*parquetfile.Schema, error) { return schema, nil }},
		NewRenderer: func() Renderer { return newParquetRenderer(options, columns) },
	}, nil
}

func newParquetRenderer(options SinkOptions, columns []parquetColumn) Renderer {
	encoders, encoded := make([]columnEncoder, len(columns)), make([]cells, len(columns))
	for i := range columns {
		encoders[i] = columnEncoder{column: options.Fields[i], encode: columns[i].encodeCells, nullCell: string(rune(parquetfile.Absent))}
	}
	var failures rowErrors
	fail := failures.add
	return func(dst []byte, ends []int, b *vector.Batch) ([]byte, []int) {
		failures = failures[:0]
		for i, column := range columns {
			encoded[i] = encoders[i].encodeColumn(b, fail)
			if column.isOptional {
				continue
			}
			for row, isNull := range b.Get(options.Fields[i]).Nulls {
				if isNull {
					fail(row, fmt.Errorf("field %s: %w", column.name, errRequiredNull))
				}
			}
		}
		for row := range b.Len {
			err := failures.get(row)
			if err == nil && options.OtherMembers != nil {
				err = checkNoOtherMembers(b, options.OtherMembers, row)
			}
			if err == nil {
				dst, err = parquetfile.FinishRow(appendCells(binary.LittleEndian.AppendUint32(dst, 0), encoded, row), len(dst))
			}
			if err != nil {
				b.Fail(row, err)
			}
			ends = append(ends, len(dst))
		}
		return dst, ends
	}
}

// encodeCells is a cellEncoder, whose cells have no terminator.
func (c *parquetColumn) encodeCells(dst []byte, ends []int, v *vector.Vector, fail func(row int, err error)) ([]byte, []int) {
	if c.isPlainText {
		if text, textEnds, ok := appendTextCells(dst, ends, v); ok {
			return text, textEnds
		}
	}
	if c.isOptional {
		if words, wordEnds, ok := c.words.appendCells(dst, ends, v); ok {
			return words, wordEnds
		}
	}
	nulls, isOptional, encodeValue := v.Nulls, c.isOptional, c.encodeValue
	for row := range v.Len {
		if row < len(nulls) && nulls[row] {
			dst = append(dst, parquetfile.Absent)
		} else {
			if isOptional {
				dst = append(dst, parquetfile.Present)
			}
			var err error
			if dst, err = encodeValue(dst, v, row); err != nil {
				fail(row, fmt.Errorf("field %s: %w", c.name, err))
			}
		}
		ends = append(ends, len(dst))
	}
	return dst, ends
}

// appendTextCells is encodeCells for an optional STRING, unless it returns false. It validates all
// cells in one call: an ASCII byte is on each side of every string, so none completes another.
func appendTextCells(dst []byte, ends []int, v *vector.Vector) (_ []byte, _ []int, ok bool) {
	start, nulls, tags := len(dst), v.Nulls, v.Tags
	for row, text := range v.Strings[:v.Len] {
		switch {
		case len(text) >= utf8.RuneSelf: // its length prefix may not be ASCII
			return nil, nil, false
		case row < len(nulls) && nulls[row]:
			dst = append(dst, parquetfile.Absent)
		case row < len(tags) && tags[row] != vector.TagString:
			return nil, nil, false
		case view.CanCopy32(text) && cap(dst)-len(dst) >= 5+32:
			cell := dst[len(dst):][:5+32]
			cell[0] = parquetfile.Present
			binary.LittleEndian.PutUint32(cell[1:], uint32(len(text)))
			view.Copy32(view.SliceData(cell[5:]), text)
			dst = dst[:len(dst)+5+len(text)]
		default:
			dst = append(append(dst, parquetfile.Present, byte(len(text)), 0, 0, 0), text...)
		}
		ends = append(ends, len(dst))
	}
	return dst, ends, simdutf8.Valid(dst[start:])
}

// A parquetSchemaBuilder lists schema elements as a footer does: depth first, from the root.
type parquetSchemaBuilder []pqformat.SchemaElement

func (b *parquetSchemaBuilder) addElement(element pqformat.SchemaElement, name string, repetition pqformat.FieldRepetitionType, childCount int) {
	if element.Name, element.RepetitionType = name, thrift.New(repetition); childCount > 0 {
		element.NumChildren.Set(int32(childCount))
	}
	*b = append(*b, element)
}

func isStoredRequired(t vector.Type) bool {
	stored, ok := decodeStoredType(t)
	return ok && stored.Element.RepetitionType.V == pqformat.Required
}

// addValue adds the elements of a field, and returns the encoder of its rows that are not null.
func (b *parquetSchemaBuilder) addValue(name string, t vector.Type, isOptional bool) parquetEncoder {
	repetition := pqformat.Required
	if isOptional {
		repetition = pqformat.Optional
	}
	if t.Kind == vector.JSON {
		encodeJSON := b.addJSONValue(name, t)
		return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
			dst, err := encodeJSON(dst, v.Strings[row], v.Tags[row])
			if err != nil {
				err = &SampleError{err, t.Untyped, strings.Clone(v.Strings[row]), v.Tags[row]}
			}
			return dst, err
		}
	}
	stored, isStored := getOutputType(t)
	switch t.Kind {
	case vector.Struct:
		b.addElement(stored.Element, name, repetition, len(t.Fields))
		return newStructEncoder(b.addMembers(t.Fields))
	case vector.List:
		b.addElement(stored.Element, name, repetition, 1)
		b.addElement(pqformat.SchemaElement{}, stored.RepeatedName, pqformat.Repeated, 1)
		return newListEncoder(b.addField(stored.ChildNames[0], t.Fields[0].Type, isStoredRequired(t.Fields[0].Type)))
	case vector.Map:
		b.addElement(stored.Element, name, repetition, 1)
		b.addElement(pqformat.SchemaElement{}, stored.RepeatedName, pqformat.Repeated, 2)
		key, value := t.Fields[0].Type.Fields[0].Type, t.Fields[0].Type.Fields[1].Type
		return newListEncoder(newStructEncoder([]parquetEncoder{
			b.addField(stored.ChildNames[0], key, key.Stored == "" || isStoredRequired(key)),
			b.addField(stored.ChildNames[1], value, isStoredRequired(value)),
		}))
	}
	b.addElement(stored.Element, name, repetition, 0)
	return newLeafEncoder(t.Kind, &stored.Element, isStored)
}

// addField is addValue for a nested field. Its encoder also takes null rows.
func (b *parquetSchemaBuilder) addField(name string, t vector.Type, isRequired bool) parquetEncoder {
	encodeValue := b.addValue(name, t, !isRequired)
	return func(dst []byte, v *vector.Vector, row int) (_ []byte, err error) {
		switch isNull := v.IsNull(row); {
		case isNull && isRequired:
			err = errRequiredNull
		case isNull:
			return append(dst, parquetfile.Absent), nil
		case isRequired:
			dst, err = encodeValue(dst, v, row)
		default:
			dst, err = encodeValue(append(dst, parquetfile.Present), v, row)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
		return dst, err
	}
}

func (b *parquetSchemaBuilder) addMembers(fields []vector.Field) []parquetEncoder {
	encoders := make([]parquetEncoder, len(fields))
	for i, field := range fields {
		encoders[i] = b.addField(field.Name, field.Type, isStoredRequired(field.Type))
	}
	return encoders
}

func newStructEncoder(memberEncoders []parquetEncoder) parquetEncoder {
	return func(dst []byte, v *vector.Vector, row int) (_ []byte, err error) {
		for i := 0; i < len(memberEncoders) && err == nil; i++ {
			dst, err = memberEncoders[i](dst, v.Children[i], row)
		}
		return dst, err
	}
}

func newListEncoder(encodeItem parquetEncoder) parquetEncoder {
	return func(dst []byte, v *vector.Vector, row int) (_ []byte, err error) {
		start, end := int(v.Offsets[row]), int(v.Offsets[row+1])
		dst = binary.LittleEndian.AppendUint32(dst, uint32(end-start))
		for item := start; item < end && err == nil; item++ {
			dst, err = encodeItem(dst, v.Children[0], item)
		}
		return dst, err
	}
}

// getOutputType returns the type that a Parquet input declared for t, or else the default for its kind.
func getOutputType(t vector.Type) (stored storedType, isStored bool) {
	// A step that changes the kind may leave the declaration of its operand.
	if stored, isStored = decodeStoredType(t); isStored && stored.getKind() == t.Kind {
		return stored, true
	}
	switch stored = (storedType{Element: getDefaultElement(t.Kind)}); {
	case t.Kind == vector.List:
		stored.RepeatedName, stored.ChildNames = "list", []string{"element"}
	case t.Kind == vector.Map:
		stored.RepeatedName, stored.ChildNames = "key_value", []string{"key", "value"}
	case t.Kind == vector.Float && t.Bits == 32:
		stored.Element.Type.Set(pqformat.Float)
	}
	return stored, false
}

func (s storedType) getKind() vector.Kind {
	if len(s.ChildNames) > 0 || !s.Element.Type.Valid {
		return [...]vector.Kind{vector.Struct, vector.List, vector.Map}[len(s.ChildNames)]
	}
	leafType, _ := getParquetLeafType(&s.Element) // the reader has accepted the element
	return leafType.Kind
}
