package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"
	"github.com/twmb/avro"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

const (
	maxAvroDepth = 64
	// maxAvroTypeCount limits a schema in which each reference is replaced by its definition.
	maxAvroTypeCount = 100_000
	// avroNameProperty holds the name of a column that is not a valid Avro name.
	avroNameProperty = "riffle.name"
)

// An avroType is a node of a file's schema. Its Stored is the equivalent Parquet declaration,
// so that files unify, and columns keep their width, unit and precision, as Parquet's do.
type avroType struct {
	vector.Type
	node *avro.SchemaNode
	// children match Type.Fields, except in a union, where they are its branches.
	children []*avroType
	// isMultiple marks a union of several types besides null. It is a Struct of those types.
	isMultiple bool
	// unitNanos is the unit of a time or timestamp.
	unitNanos int64
}

type avroSchemaConverter struct {
	parse textconv.ParseOptions
	// definitions has the named types so far, and ancestors those that are being converted.
	definitions map[string]*avro.SchemaNode
	ancestors   []*avro.SchemaNode
	typeCount   int
}

// parseAvroSchema returns a Struct of the columns. A schema that is not a record is the column "value".
func parseAvroSchema(text string, parse textconv.ParseOptions) (*avroType, error) {
	schema, err := avro.Parse(text, avro.WithLaxNames(func(string) error { return nil }))
	if err != nil {
		return nil, fmt.Errorf("invalid Avro schema: %w", err)
	}
	root := schema.Root()
	if root.Type != "record" && root.Type != "error" {
		root = &avro.SchemaNode{Type: "record", Fields: []avro.SchemaField{{Name: "value", Type: *root}}}
	}
	converter := avroSchemaConverter{parse: parse, definitions: map[string]*avro.SchemaNode{}}
	return converter.convertNode(root, "")
}

func (c *avroSchemaConverter) convertNode(node *avro.SchemaNode, namespace string) (_ *avroType, err error) {
	if definition := cmp.Or(c.definitions[namespace+"."+node.Type], c.definitions[node.Type], c.definitions["."+node.Type]); definition != nil && node.Name == "" && node.Branches == nil {
		node = definition
	}
	switch c.typeCount++; {
	case slices.Contains(c.ancestors, node):
		return nil, fmt.Errorf("the Avro type %.80s is recursive, which no column can hold", node.Name)
	case len(c.ancestors) > maxAvroDepth:
		return nil, fmt.Errorf("the Avro schema exceeds the nesting limit of %d", maxAvroDepth)
	case c.typeCount > maxAvroTypeCount:
		return nil, fmt.Errorf("the Avro schema exceeds the limit of %d types", maxAvroTypeCount)
	}
	c.ancestors = append(c.ancestors, node)
	defer func() { c.ancestors = c.ancestors[:len(c.ancestors)-1] }()
	if slices.Contains([]string{"record", "error", "enum", "fixed"}, node.Type) && node.Name != "" {
		fullName := node.Name
		if !strings.Contains(fullName, ".") {
			fullName = node.Namespace + "." + fullName
		}
		c.definitions[fullName], namespace = node, fullName[:strings.LastIndex(fullName, ".")]
	}
	t := &avroType{node: node}
	addChild := func(name string, node *avro.SchemaNode) {
		var child *avroType
		if err == nil {
			child, err = c.convertNode(node, namespace)
		}
		if err == nil {
			t.children, t.Fields = append(t.children, child), append(t.Fields, vector.Field{Name: name, Type: child.Type})
		}
	}
	switch node.Type {
	case "null":
		return t, nil
	case "union":
		for i := range node.Branches {
			addChild("", &node.Branches[i])
		}
		t.setUnionType()
		return t, err
	case "record", "error":
		t.Kind = vector.Struct
		for i, field := range node.Fields {
			name, isRenamed := field.Props[avroNameProperty].(string)
			if !isRenamed {
				name = field.Name
			}
			addChild(name, &node.Fields[i].Type)
		}
	case "array":
		t.Kind = vector.List
		addChild(vector.ItemName, node.Items)
	case "map":
		addChild("key", &avro.SchemaNode{Type: "string"})
		addChild("value", node.Values)
		entry := &avroType{Type: vector.Type{Kind: vector.Struct, Fields: t.Fields}, node: &avro.SchemaNode{Type: "record"}, children: t.children}
		t.Kind, t.Fields, t.children = vector.Map, []vector.Field{{Name: vector.ItemName, Type: entry.Type}}, []*avroType{entry}
	default:
		return t, t.setLeafType(c.parse)
	}
	stored, _ := getOutputType(t.Type)
	t.Stored = encodeRequired(stored)
	return t, err
}

func encodeRequired(stored storedType) string {
	stored.Element.RepetitionType = thrift.New(pqformat.Required)
	return stored.encode()
}

func (t *avroType) setUnionType() {
	var members []vector.Field
	for _, branch := range t.children {
		if branch.Kind != vector.Null {
			t.Type, members = branch.Type, append(members, vector.Field{Name: cmp.Or(branch.node.Name, branch.node.Type), Type: MakeNullable(branch.Type)})
		}
	}
	if t.isMultiple = len(members) > 1; t.isMultiple {
		t.Type = vector.Type{Kind: vector.Struct, Fields: members}
	} else if len(members) == 0 {
		t.Type = vector.Type{}
	} else if len(t.children) > 1 {
		t.Type = MakeNullable(t.Type)
	}
}

var avroPhysicalTypes = map[string]pqformat.Type{
	"boolean": pqformat.Boolean, "int": pqformat.Int32, "long": pqformat.Int64, "float": pqformat.Float, "double": pqformat.Double,
	"bytes": pqformat.ByteArray, "string": pqformat.ByteArray, "enum": pqformat.ByteArray, "fixed": pqformat.FixedLenByteArray,
}

func getTimeUnit(name string) pqformat.TimeUnit {
	switch name {
	case "millis":
		return pqformat.TimeUnit{Value: &pqformat.MilliSeconds{}}
	case "micros":
		return pqformat.TimeUnit{Value: &pqformat.MicroSeconds{}}
	}
	return pqformat.TimeUnit{Value: &pqformat.NanoSeconds{}}
}

// setLeafType ignores a logical type that is unknown or invalid, as the Avro specification requires.
func (t *avroType) setLeafType(parse textconv.ParseOptions) (err error) {
	node, logical := t.node, ""
	physical, isKnown := avroPhysicalTypes[node.Type]
	if !isKnown {
		return fmt.Errorf("invalid Avro schema: unknown type %.80q", node.Type)
	} else if node.OkLogicalType() {
		logical = node.LogicalType
	}
	element := pqformat.SchemaElement{Type: thrift.New(physical)}
	unit := getTimeUnit(logical[strings.LastIndex(logical, "-")+1:])
	t.unitNanos, _ = getUnitNanos(unit)
	switch {
	case logical == "decimal":
		element = newDecimalElement(int32(min(node.Precision, 1<<30)), int32(min(node.Scale, 1<<30)))
	case logical == "date":
		element = getDefaultElement(vector.Date)
	case logical == "uuid":
		element = getDefaultElement(vector.UUID)
	case strings.HasPrefix(logical, "time-"):
		element.LogicalType.Value = &pqformat.TimeType{Unit: unit}
	case strings.Contains(logical, "timestamp-"):
		element.LogicalType.Value = &pqformat.TimestampType{Unit: unit, IsAdjustedToUTC: !strings.HasPrefix(logical, "local-")}
		if converted, ok := map[string]deprecated.ConvertedType{"timestamp-millis": deprecated.TimestampMillis, "timestamp-micros": deprecated.TimestampMicros}[logical]; ok {
			element.ConvertedType.Set(converted)
		}
	case node.Type == "string" || node.Type == "enum":
		element = getDefaultElement(vector.Text)
	case node.Type == "fixed" && (node.Size == 0 || node.Size > 1<<30):
		element = getDefaultElement(vector.Bytes)
	case node.Type == "fixed":
		element.TypeLength.Set(int32(node.Size))
	}
	if t.Type, err = getParquetLeafType(&element); t.Untyped != nil {
		t.Untyped.Parse = parse
	}
	t.Stored = encodeRequired(storedType{Element: element})
	return err
}
