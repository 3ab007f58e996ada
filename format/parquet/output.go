package parquet

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/format"
	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// Output writes each pair as a row: the key's fields, then the value's. A key
// or value that is not a struct is the column "key" or "value".
//
// Pages are compressed with snappy, unless the job asks for zstd, gzip or lz4.
// A time is written in microseconds, or as its field's tag says:
// `parquet:",nanos"` or `parquet:",date"`. One that would lose digits is an error.
//
// A type with the method `ParquetValue() any` is written as that method's result,
// whose type must be the same for every value, including the zero value.
type Output struct {
	// OmitKey writes the value alone.
	OmitKey bool
	// Columns describes the cells of a value of type []Value. Any may be Null.
	Columns []Column

	omittedNames []string
}

// WithoutColumns returns o set to leave out the fields of these names, in any letter case.
// Readers refuse a file that has a column of its Hive directories.
func (o Output) WithoutColumns(names ...string) format.Output {
	o.omittedNames = names
	return o
}

// NewEncoder implements [format.Output].
func (o Output) NewEncoder(key, value any) (format.Encoder, error) {
	e := &encoder{row: group{Group: pq.Group{}}, omittedNames: o.omittedNames}
	e.GetSchema = sync.OnceValues(e.buildSchema)
	if !o.OmitKey {
		if err := e.addFields(key, "key"); err != nil {
			return nil, err
		}
	}
	var err error
	switch cells, dynamic := value.(*[]Value); {
	case dynamic != (len(o.Columns) > 0):
		err = errors.New("parquet.Output needs Columns if, and only if, the value is a []parquet.Value")
	case dynamic:
		err = e.addCells(cells, o.Columns)
	default:
		err = e.addFields(value, "value")
	}
	if err == nil && e.leaves == 0 {
		err = errors.New("parquet.Output has no columns to write")
	}
	if err == nil && e.leaves > pq.MaxColumnIndex {
		err = fmt.Errorf("parquet.Output has %d columns, and the limit is %d", e.leaves, pq.MaxColumnIndex)
	}
	if err == nil {
		err = textconv.Distinct(e.names, tagKey)
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// encoder renders pairs in the row encoding of package parquetfile.
type encoder struct {
	builder
	parquetfile.FileFormat
	row          group
	names        []textconv.Column
	fields       []rowField
	omittedNames []string
}

type rowField struct {
	at          view.Pointer
	encodeField fieldEncoder
}

func (e *encoder) addFields(variable any, name string) error {
	v := reflect.ValueOf(variable)
	fields := []textconv.Column{{Name: name, Path: name, Type: v.Type().Elem()}}
	if !declaresValuer(fields[0].Type) {
		var err error
		if fields, err = textconv.Fields(fields[0].Type, name, tagKey); err != nil {
			return err
		}
	}
	for _, f := range fields {
		if slices.ContainsFunc(e.omittedNames, func(name string) bool { return strings.EqualFold(name, f.Name) }) {
			continue
		}
		if err := check(f, hasOwnEncoding, nil); err != nil {
			return err
		}
		n, encodeField, err := e.build(f)
		if err != nil {
			return err
		}
		if n != nil {
			e.row.add(f.Name, n)
			e.names, e.fields = append(e.names, f), append(e.fields, rowField{view.PointerOf(v).Add(f.Offset), encodeField})
		}
	}
	return nil
}

func (e *encoder) addCells(cells *[]Value, columns []Column) error {
	fieldEncoders := make([]fieldEncoder, len(columns))
	for i, c := range columns {
		var n pq.Node
		var err error
		if n, fieldEncoders[i], err = e.buildCell(c); err != nil {
			return err
		}
		e.row.add(c.Name, n)
		e.names = append(e.names, textconv.Column{Name: c.Name, Path: fmt.Sprintf("Columns[%d]", i)})
	}
	e.fields = append(e.fields, rowField{view.Pointer{}, func(dst []byte, _ view.Pointer) (_ []byte, err error) {
		if len(*cells) != len(columns) {
			return dst, fmt.Errorf("a row has %d values for %d columns", len(*cells), len(columns))
		}
		for i := 0; i < len(columns) && err == nil; i++ {
			dst, err = fieldEncoders[i](dst, view.PointerTo(&(*cells)[i]))
		}
		return dst, err
	}})
	return nil
}

func (e *encoder) Append(dst []byte, _ bool) (_ []byte, err error) {
	row := append(dst, make([]byte, parquetfile.LengthBytes)...)
	for _, f := range e.fields {
		if row, err = f.encodeField(row, f.at); err != nil {
			return dst, err
		}
	}
	return parquetfile.FinishRow(row, len(dst))
}

func (e *encoder) buildSchema() (*parquetfile.Schema, error) {
	elements := appendSchemaElements(nil, "schema", &e.row)
	elements[0].RepetitionType.Reset()
	return parquetfile.NewSchema(elements)
}

// appendSchemaElements flattens the tree under n, as a footer lists it.
func appendSchemaElements(elements []pqformat.SchemaElement, name string, n pq.Node) []pqformat.SchemaElement {
	element, t := pqformat.SchemaElement{Name: name, RepetitionType: thrift.New(pqformat.Required)}, n.Type()
	if n.Optional() {
		element.RepetitionType.Set(pqformat.Optional)
	} else if n.Repeated() {
		element.RepetitionType.Set(pqformat.Repeated)
	}
	element.LogicalType.Value = parquetfile.GetLogicalType(t)
	if converted := t.ConvertedType(); converted != nil {
		element.ConvertedType.Set(*converted)
	}
	if decimal, ok := element.LogicalType.Value.(*pqformat.DecimalType); ok {
		element.Scale, element.Precision = thrift.New(decimal.Scale), thrift.New(decimal.Precision)
	}
	if n.Leaf() {
		if element.Type.Set(*t.PhysicalType()); t.Kind() == pq.FixedLenByteArray {
			element.TypeLength.Set(int32(t.Length()))
		}
		return append(elements, element)
	}
	element.NumChildren.Set(int32(len(n.Fields())))
	elements = append(elements, element)
	for _, child := range n.Fields() {
		elements = appendSchemaElements(elements, child.Name(), child)
	}
	return elements
}
