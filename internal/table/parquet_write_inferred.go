package table

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/vector"
)

// NewDecimalType returns the type that Parquet output declares with that precision and scale.
func NewDecimalType(precision, scale int) vector.Type {
	const maxInt64Precision = 18
	element := newDecimalElement(int32(precision), int32(scale))
	if precision <= maxInt64Precision {
		element.Type, element.TypeLength = thrift.New(pqformat.Int64), thrift.Null[int32]{}
	}
	return newOptionalType(vector.Decimal, element)
}

// NewLocalTimestampType returns the type that Parquet output declares as a time with no zone.
func NewLocalTimestampType() vector.Type {
	element := pqformat.SchemaElement{Type: thrift.New(pqformat.Int64)}
	element.LogicalType.Value = &pqformat.TimestampType{Unit: pqformat.TimeUnit{Value: &pqformat.MicroSeconds{}}}
	return newOptionalType(vector.Timestamp, element)
}

func newOptionalType(kind vector.Kind, element pqformat.SchemaElement) vector.Type {
	element.RepetitionType = thrift.New(pqformat.Optional)
	return vector.Type{Kind: kind, Stored: storedType{Element: element}.encode()}
}
