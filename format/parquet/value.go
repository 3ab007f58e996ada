package parquet

import (
	"fmt"
	"reflect"
	"strconv"
	"time"

	pq "github.com/parquet-go/parquet-go"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/parquetfile"
	"github.com/riffle-mr/riffle/internal/textconv"
)

// Kind says what a Value holds.
type Kind uint8

// The kinds of Value.
const (
	Null Kind = iota
	Bool
	Int
	Float
	String // also a UUID, and a group, list or map as JSON
	Time
	Date    // in Value.Time, at midnight UTC
	Decimal // in Value.String, such as "-0.05"; also an unsigned 64-bit integer
	Bytes   // in Value.String
)

// kinds gives each kind's name, and the field of Value that holds it.
var kinds = [...]struct{ name, field string }{
	Null: {"null", "String"}, Bool: {"bool", "Bool"}, Int: {"int", "Int"}, Float: {"float", "Float"}, String: {"string", "String"},
	Time: {"time", "Time"}, Date: {"date", "Time"}, Decimal: {"decimal", "String"}, Bytes: {"bytes", "String"},
}

func (k Kind) String() string {
	if int(k) >= len(kinds) {
		return fmt.Sprintf("Kind(%d)", k)
	}
	return kinds[k].name
}

func (k Kind) field() reflect.StructField {
	f, _ := valueType.FieldByName(kinds[k].field)
	return f
}

// Value is a cell of a column of any type. Kind says which field is set.
type Value struct {
	Kind   Kind
	Bool   bool
	Int    int64
	Float  float64
	String string
	Time   time.Time
}

var valueType = reflect.TypeFor[Value]()

// AppendText adds the value as text output would show it. Null adds nothing.
func (v Value) AppendText(dst []byte) ([]byte, error) {
	switch v.Kind {
	case Bool:
		return strconv.AppendBool(dst, v.Bool), nil
	case Int:
		return textconv.AppendInt(dst, v.Int), nil
	case Float:
		return textconv.AppendFloat(dst, v.Float, 64), nil
	case Time:
		return textconv.AppendTime(dst, v.Time), nil
	case Date:
		return v.Time.AppendFormat(dst, time.DateOnly), nil
	}
	return append(dst, v.String...), nil
}

// Column describes a column of Values.
type Column struct {
	Name string
	Kind Kind
	// Scale is how many of a Decimal's 38 digits follow the point.
	Scale int
	// Nanos stores a Time in nanoseconds, not microseconds.
	Nanos bool
	// Zoneless marks a Time as a clock reading, not an instant: SQL's TIMESTAMP
	// WITHOUT TIME ZONE. Values hold it as if in UTC.
	Zoneless bool
}

func describeColumn(c *pq.Column) Column {
	column := Column{Name: c.Name(), Kind: String}
	if !(node{c, false}).isScalar() {
		return column
	}
	switch l := parquetfile.GetLogicalType(c.Type()).(type) {
	case *pqformat.NullType:
		return column
	case *pqformat.DecimalType:
		column.Scale = int(l.Scale)
	case *pqformat.TimestampType:
		column.Nanos, column.Zoneless = l.Unit.Value.Duration() == time.Nanosecond, !l.IsAdjustedToUTC
	}
	column.Kind = kindOf(c.Type())
	return column
}

// kindOf returns the kind of Value that a column of type t is read as, or Null
// if it cannot be read.
func kindOf(t pq.Type) Kind {
	switch l := parquetfile.GetLogicalType(t); {
	case decimals(t) != nil || isUint64(t):
		return Decimal
	case texts(t) != nil && (l == nil || is[*pqformat.BsonType](l)):
		return Bytes
	case texts(t) != nil:
		return String
	case integers(t) != nil:
		return Int
	case floats(t) != nil:
		return Float
	case bools(t) != nil:
		return Bool
	case times(t) != nil && is[*pqformat.DateType](l):
		return Date
	case times(t) != nil:
		return Time
	}
	return Null
}
