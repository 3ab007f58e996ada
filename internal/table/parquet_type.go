package table

import (
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/vector"
)

const (
	// maxParquetDepth limits the nesting of schema elements. A list or map takes two.
	maxParquetDepth = 200
	// maxParquetDecimalDigits limits precision and scale. It is that of Arrow's widest decimal.
	maxParquetDecimalDigits = 76
)

// A storedType is the decoded form of vector.Type.Stored. Every type that comes from a
// Parquet schema has its own, at any depth. Lists and maps are described in their standard
// form, whichever legacy form the file has:
//
//	Element (LIST) { repeated group RepeatedName { ChildNames[0] } }
//	Element (MAP)  { repeated group RepeatedName { ChildNames[0]; ChildNames[1] } }
//
// The entry struct of a Map has no Stored, and its fields are always named key and value.
type storedType struct {
	// Element has no Name and no NumChildren, and is required or optional. The rest is as
	// in the file, which may state only a converted type; see getParquetLogicalType.
	Element      pqformat.SchemaElement `thrift:"1,required"`
	RepeatedName string                 `thrift:"2,optional"`
	ChildNames   []string               `thrift:"3,optional"`
	// TimeZone is the zone name that Arrow's metadata gives a timestamp, unless it is UTC.
	TimeZone string `thrift:"4,optional"`
}

func (s storedType) encode() string {
	s.Element.Name, s.Element.NumChildren = "", thrift.Null[int32]{}
	encoded, _ := thrift.Marshal(new(thrift.CompactProtocol), &s) // every value of this type has an encoding
	return string(encoded)
}

// decodeStoredType returns false if t does not come from a Parquet schema.
func decodeStoredType(t vector.Type) (s storedType, ok bool) {
	ok = t.Stored != "" && thrift.Unmarshal(new(thrift.CompactProtocol), []byte(t.Stored), &s) == nil
	return s, ok
}

// MakeNullable returns t for a column that may be null even if its Parquet input requires a value.
func MakeNullable(t vector.Type) vector.Type {
	if stored, ok := decodeStoredType(t); ok {
		stored.Element.RepetitionType = thrift.New(pqformat.Optional)
		t.Stored = stored.encode()
	}
	return t
}

// getParquetLogicalType returns the logical type of element, or else the equivalent of its
// converted type, or else nil.
func getParquetLogicalType(element *pqformat.SchemaElement) pqformat.LogicalTypeValue {
	if element.LogicalType.Value != nil || !element.ConvertedType.Valid {
		return element.LogicalType.Value
	}
	millis, micros := pqformat.TimeUnit{Value: &pqformat.MilliSeconds{}}, pqformat.TimeUnit{Value: &pqformat.MicroSeconds{}}
	switch converted := element.ConvertedType.V; converted {
	case deprecated.UTF8:
		return &pqformat.StringType{}
	case deprecated.Enum:
		return &pqformat.EnumType{}
	case deprecated.Json:
		return &pqformat.JsonType{}
	case deprecated.Bson:
		return &pqformat.BsonType{}
	case deprecated.List:
		return &pqformat.ListType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &pqformat.MapType{}
	case deprecated.Decimal:
		return &pqformat.DecimalType{Scale: element.Scale.V, Precision: element.Precision.V}
	case deprecated.Date:
		return &pqformat.DateType{}
	case deprecated.TimeMillis:
		return &pqformat.TimeType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimeMicros:
		return &pqformat.TimeType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.TimestampMillis:
		return &pqformat.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &pqformat.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &pqformat.IntType{BitWidth: 8 << (converted - deprecated.Uint8)}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &pqformat.IntType{BitWidth: 8 << (converted - deprecated.Int8), IsSigned: true}
	}
	return nil
}

// getParquetLeafType returns the type of a leaf, without Stored. A logical type that does
// not apply to the physical type is ignored. FLOAT16 is a Float of 32 bits, ENUM and JSON
// are Text, INT96 is a Timestamp, and other binary types are Bytes.
func getParquetLeafType(element *pqformat.SchemaElement) (vector.Type, error) {
	physical, length := element.Type.V, element.TypeLength.V
	isInteger, isFixed := physical == pqformat.Int32 || physical == pqformat.Int64, physical == pqformat.FixedLenByteArray
	if !element.Type.Valid || physical < pqformat.Boolean || physical > pqformat.FixedLenByteArray || isFixed && length <= 0 {
		return vector.Type{}, fmt.Errorf("invalid physical type %d of length %d", physical, length)
	}
	isBinary := isFixed || physical == pqformat.ByteArray
	switch logical := getParquetLogicalType(element).(type) {
	case *pqformat.NullType:
		return vector.Of(vector.Null), nil
	case *pqformat.StringType, *pqformat.EnumType, *pqformat.JsonType:
		if isBinary {
			return vector.Type{Kind: vector.Text, DistinctNull: true, Untyped: &vector.Untyped{OrdersAsText: true}}, nil
		}
	case *pqformat.DecimalType:
		if logical.Scale < 0 || max(logical.Scale, logical.Precision) > maxParquetDecimalDigits {
			return vector.Type{}, fmt.Errorf("%v: precision and scale must be from 0 to %d", logical, maxParquetDecimalDigits)
		} else if isInteger || isBinary {
			return vector.Of(vector.Decimal), nil
		}
	case *pqformat.IntType:
		if physical == pqformat.Int64 && !logical.IsSigned {
			return vector.Of(vector.Decimal), nil
		}
	case *pqformat.DateType:
		if physical == pqformat.Int32 {
			return vector.Of(vector.Date), nil
		}
	case *pqformat.TimeType:
		if isInteger && logical.Unit.Value != nil {
			return vector.Of(vector.TimeOfDay), nil
		}
	case *pqformat.TimestampType:
		if physical == pqformat.Int64 && logical.Unit.Value != nil {
			return vector.Of(vector.Timestamp), nil
		}
	case *pqformat.UUIDType:
		if isFixed && length == 16 {
			return vector.Of(vector.UUID), nil
		}
	case *pqformat.Float16Type:
		if isFixed && length == 2 {
			return vector.Type{Kind: vector.Float, Bits: 32}, nil
		}
	}
	switch physical {
	case pqformat.Boolean:
		return vector.Of(vector.Bool), nil
	case pqformat.Int32, pqformat.Int64:
		return vector.Of(vector.Int), nil
	case pqformat.Int96:
		return vector.Of(vector.Timestamp), nil
	case pqformat.Float:
		return vector.Type{Kind: vector.Float, Bits: 32}, nil
	case pqformat.Double:
		return vector.Of(vector.Float), nil
	}
	return vector.Of(vector.Bytes), nil
}

// A parquetField is a field of one file. Its children match Type.Fields.
type parquetField struct {
	vector.Field
	children []*parquetField
	// definitionLevel is the least at which the field is not null. For a List or Map, an
	// item exists at the next level. repetitionLevel counts the lists around the field.
	definitionLevel, repetitionLevel byte
	// element and leafIndex, the index of the column chunk, are for leaves.
	element   *pqformat.SchemaElement
	leafIndex int
}

// A parquetNode is a schema element with its children.
type parquetNode struct {
	*pqformat.SchemaElement
	children  []*parquetNode
	leafIndex int
}

func (n *parquetNode) isRepeated() bool { return n.RepetitionType.V == pqformat.Repeated }

// parseParquetSchema takes elements as a footer lists them, and returns a Struct of the columns.
func parseParquetSchema(elements []pqformat.SchemaElement) (*parquetField, error) {
	leafCount := 0
	var parseNode func(depth int) (*parquetNode, error)
	parseNode = func(depth int) (*parquetNode, error) {
		if len(elements) == 0 {
			return nil, fmt.Errorf("corrupt Parquet file: the schema ends after %d leaf columns", leafCount)
		} else if depth > maxParquetDepth {
			return nil, fmt.Errorf("the Parquet schema exceeds the nesting limit of %d", maxParquetDepth)
		}
		node := &parquetNode{SchemaElement: &elements[0], leafIndex: leafCount}
		if elements = elements[1:]; depth > 0 && node.NumChildren.V <= 0 {
			leafCount++
		}
		for range node.NumChildren.V {
			child, err := parseNode(depth + 1)
			if err != nil {
				return nil, err
			}
			node.children = append(node.children, child)
		}
		return node, nil
	}
	node, err := parseNode(0)
	if err != nil {
		return nil, err
	}
	root := &parquetField{Field: vector.Field{Type: vector.Of(vector.Struct)}}
	return root, root.addMembers(node.children)
}

func (f *parquetField) addChild(name string, child *parquetField) {
	child.Name = name
	f.children, f.Type.Fields = append(f.children, child), append(f.Type.Fields, child.Field)
}

func (f *parquetField) addMembers(nodes []*parquetNode) error {
	for _, node := range nodes {
		member, err := newParquetField(node, node.RepetitionType.V, f.definitionLevel, f.repetitionLevel)
		if err != nil {
			return fmt.Errorf("column %s: %w", node.Name, err)
		}
		f.addChild(node.Name, member)
	}
	return nil
}

// newParquetField converts node as if it had the given repetition. The levels are its parent's.
func newParquetField(node *parquetNode, repetition pqformat.FieldRepetitionType, definitionLevel, repetitionLevel byte) (f *parquetField, err error) {
	f = &parquetField{definitionLevel: definitionLevel, repetitionLevel: repetitionLevel}
	stored := storedType{Element: *node.SchemaElement}
	if stored.Element.RepetitionType = thrift.New(pqformat.Required); repetition == pqformat.Optional {
		stored.Element.RepetitionType.V = pqformat.Optional
		f.definitionLevel++
	}
	logical := getParquetLogicalType(node.SchemaElement)
	_, isList := logical.(*pqformat.ListType)
	_, isMap := logical.(*pqformat.MapType)
	switch {
	case repetition == pqformat.Repeated:
		err = f.setListItem(&stored, node, pqformat.Required)
	case len(node.children) == 0:
		f.element, f.leafIndex = node.SchemaElement, node.leafIndex
		f.Type, err = getParquetLeafType(node.SchemaElement)
	case !isList && !isMap || len(node.children) > 1 || !node.children[0].isRepeated():
		if isList || isMap {
			stored.Element = pqformat.SchemaElement{RepetitionType: stored.Element.RepetitionType}
		}
		f.Type.Kind = vector.Struct
		err = f.addMembers(node.children)
	case isMap && len(node.children[0].children) == 2:
		err = f.setMapEntry(&stored, node.children[0])
	default:
		// These are the format's rules for lists that lack the middle group. A map without
		// values is a list of its keys.
		repeated := node.children[0]
		if inner := repeated.children; len(inner) == 1 && !inner[0].isRepeated() && repeated.Name != "array" && repeated.Name != node.Name+"_tuple" {
			err = f.setListItem(&stored, inner[0], inner[0].RepetitionType.V)
			stored.RepeatedName = repeated.Name
		} else {
			err = f.setListItem(&stored, repeated, pqformat.Required)
		}
		stored.Element.FieldID = node.FieldID
	}
	f.Type.Stored = stored.encode()
	return f, err
}

func (f *parquetField) setListItem(stored *storedType, node *parquetNode, repetition pqformat.FieldRepetitionType) error {
	item, err := newParquetField(node, repetition, f.definitionLevel+1, f.repetitionLevel+1)
	f.Type.Kind = vector.List
	f.addChild(vector.ItemName, item)
	stored.RepeatedName, stored.ChildNames = "list", []string{node.Name}
	stored.Element = pqformat.SchemaElement{
		RepetitionType: stored.Element.RepetitionType, ConvertedType: thrift.New(deprecated.List), LogicalType: pqformat.LogicalType{Value: &pqformat.ListType{}},
	}
	return err
}

func (f *parquetField) setMapEntry(stored *storedType, repeated *parquetNode) error {
	entry := &parquetField{Field: vector.Field{Type: vector.Of(vector.Struct)}, definitionLevel: f.definitionLevel + 1, repetitionLevel: f.repetitionLevel + 1}
	if err := entry.addMembers(repeated.children); err != nil {
		return err
	}
	for i, name := range []string{"key", "value"} {
		stored.ChildNames = append(stored.ChildNames, entry.children[i].Name)
		entry.children[i].Name, entry.Type.Fields[i].Name = name, name
	}
	f.Type.Kind = vector.Map
	f.addChild(vector.ItemName, entry)
	stored.RepeatedName = repeated.Name
	stored.Element.ConvertedType, stored.Element.LogicalType = thrift.New(deprecated.Map), pqformat.LogicalType{Value: &pqformat.MapType{}}
	return nil
}

// getLeaves yields the leaves under f, in the order of their column chunks.
func (f *parquetField) getLeaves(yield func(*parquetField) bool) {
	if f.element != nil {
		yield(f)
	}
	for _, child := range f.children {
		for leaf := range child.getLeaves {
			if !yield(leaf) {
				return
			}
		}
	}
}
