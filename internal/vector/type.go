// Package vector holds column batches: the types of a job file's values, vectors of
// them, and their forms as sort keys, shuffled rows, text and JSON.
package vector

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-mr/riffle/internal/textconv"
)

// Kind says how a type's values are held; see Vector.
type Kind uint8

// The kinds. Int, Decimal and Float are in order of widening, as are Date and Timestamp.
const (
	// Null is the type of nil, and of a column that holds no value.
	Null Kind = iota
	Bool
	Int
	Decimal
	Float
	Date
	Timestamp
	TimeOfDay
	Text
	Bytes
	UUID
	// JSON is a value of a JSON input, whose type may differ from row to row.
	JSON
	List
	Struct
	Map
)

var kindNames = [...]string{"null", "bool", "int", "decimal", "float", "date", "time", "time of day", "text", "bytes", "uuid", "json", "list", "struct", "map"}

func (k Kind) String() string { return kindNames[k] }

// IsNumber reports whether k is Int, Decimal or Float.
func (k Kind) IsNumber() bool { return Int <= k && k <= Float }

// IsTime reports whether k is Date or Timestamp.
func (k Kind) IsTime() bool { return k == Date || k == Timestamp }

// IsString reports whether values of kind k are in Vector.Strings.
func (k Kind) IsString() bool { return Text <= k && k <= JSON }

// IsNested reports whether values of kind k are in Vector.Children.
func (k Kind) IsNested() bool { return k >= List }

// Type is the type of a column or expression. It is immutable once in use, and can be
// encoded with gob.
type Type struct {
	Kind Kind
	// Bits is 32 for a Float that prints as a float32, and otherwise 0.
	Bits int
	// Fields are the members of a Struct, the one item of a List, or the one
	// struct of key and value of a Map. For JSON they are the members that a sample
	// of the input has, and an array's items are the member ItemName.
	Fields []Field
	// DistinctNull marks text from a format that tells null from the empty string.
	// Otherwise the two are one key.
	DistinctNull bool
	// Untyped is set for Text whose type was never stated, and for JSON.
	Untyped *Untyped
	// Stored is how a Parquet input declared the type (width, signedness, unit,
	// precision, repetition), in a form that only the Parquet reader and writer interpret.
	// It lets a column that a job does not change leave as it came. An unsigned 64-bit
	// integer has the kind Decimal.
	Stored string
}

// ItemName names the field of a List, a Map or a JSON array.
const ItemName = "[]"

// Field is a named type.
type Field struct {
	Name string
	Type Type
}

// Untyped says how text is read where a number, a time or an order is needed.
type Untyped struct {
	// ID identifies the input column or JSON member that Sample describes. Copies keep it.
	ID    int64
	Parse textconv.ParseOptions
	// Sample classifies values from the start of the input. It only proposes an order,
	// which is then checked against all values.
	Sample TypeCounts
	// OrdersAsText is set if the input's format declares the column to be text.
	OrdersAsText bool
	// Paths lists where in the inputs' records JSON values may come from.
	Paths []JSONPath
}

// A JSONPath locates values within a column of a scan.
type JSONPath struct {
	ColumnID int
	// Names has a member's name, ItemName or AnyMemberName for each level below the column.
	Names []string
}

// AnyMemberName stands in a JSONPath for a member whose name is computed.
const AnyMemberName = "{}"

// NewChild returns the path of the member name.
func (p JSONPath) NewChild(name string) JSONPath {
	return JSONPath{ColumnID: p.ColumnID, Names: append(slices.Clip(p.Names), name)}
}

// IsEqual reports whether p and other locate the same values.
func (p JSONPath) IsEqual(other JSONPath) bool {
	return p.ColumnID == other.ColumnID && slices.Equal(p.Names, other.Names)
}

// TypeCounts counts non-null untyped values by what they look like.
type TypeCounts struct {
	// Numbers includes amounts such as $80 and 9%, and Times includes dates in an
	// unknown layout, since ordering either as text would be wrong.
	Numbers, Times, Others int64
	// For JSON, Tags has the bit 1<<tag for each Tag seen, and Fractions counts the
	// numbers that are not integers of 64 bits, and InexactFloats those that a float64 would change.
	Tags                     uint8
	Fractions, InexactFloats int64
	// DateOrder is what the dates among Times, such as 15/01/2025, require of their column.
	DateOrder textconv.DateOrder
}

// Of returns the plain type of a kind that is not nested.
func Of(kind Kind) Type { return Type{Kind: kind} }

// ListOf returns the type of a list of item.
func ListOf(item Type) Type { return Type{Kind: List, Fields: []Field{{ItemName, item}}} }

// HasSameShape reports whether values of t and other are held in the same way.
func (t Type) HasSameShape(other Type) bool {
	return t.Kind == other.Kind && (!t.Kind.IsNested() || slices.EqualFunc(t.Fields, other.Fields, func(a, b Field) bool {
		return a.Name == b.Name && a.Type.HasSameShape(b.Type)
	}))
}

func (t Type) String() string {
	switch t.Kind {
	case List:
		return "list of " + t.Fields[0].Type.String()
	case Map:
		entry := t.Fields[0].Type
		return fmt.Sprintf("map from %v to %v", entry.Fields[0].Type, entry.Fields[1].Type)
	case Struct:
		var members []string
		for _, field := range t.Fields {
			members = append(members, field.Name+": "+field.Type.String())
		}
		return "{" + strings.Join(members, ", ") + "}"
	}
	return t.Kind.String()
}
