package table

import (
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/riffle-mr/riffle/internal/vector"
)

// unifyStoredTypes returns the Stored of a column that has the given types in some files,
// and the unified kind. isOptional says that other files give it only nulls.
func unifyStoredTypes(kind vector.Kind, types []fileType, isOptional bool) string {
	if !isOptional && !slices.ContainsFunc(types, func(t fileType) bool { return t.Stored != types[0].Stored }) {
		return types[0].Stored
	}
	var distinct []string
	var elements []pqformat.SchemaElement
	var unified storedType
	timeZone := getTimeZone(*types[0].Type)
	for i, t := range types {
		if i > 0 && t.Stored == types[i-1].Stored {
			continue
		}
		stored, ok := decodeStoredType(*t.Type)
		if !ok {
			return ""
		}
		isOptional = isOptional || stored.Element.RepetitionType.V == pqformat.Optional
		if stored.TimeZone != timeZone {
			timeZone = ""
		}
		stored.TimeZone = ""
		stored.Element.RepetitionType.Reset()
		if encoded := stored.encode(); !slices.Contains(distinct, encoded) {
			distinct, elements, unified = append(distinct, encoded), append(elements, stored.Element), stored
		}
	}
	if len(distinct) > 1 {
		unified, _ = getOutputType(vector.Of(kind))
		if element, ok := widenElements(kind, elements); ok {
			unified.Element = element
		}
	}
	if unified.Element.RepetitionType = thrift.New(pqformat.Required); isOptional {
		unified.Element.RepetitionType.Set(pqformat.Optional)
	}
	unified.TimeZone = timeZone
	return unified.encode()
}

// widenElements returns a type that holds the values of all elements, unless the default for kind is the narrowest.
func widenElements(kind vector.Kind, elements []pqformat.SchemaElement) (widened pqformat.SchemaElement, ok bool) {
	wholeDigits, scale := int32(0), int32(0)
	fitsInt32, fitsFloat, hasNanos, isUTC := true, true, false, false
	for _, element := range elements {
		physical := element.Type.V
		fitsInt32 = fitsInt32 && physical == pqformat.Int32
		leafType, _ := getParquetLeafType(&element) // a group has no leaf type
		fitsFloat = fitsFloat && leafType.Bits == 32
		switch logical := getParquetLogicalType(&element).(type) {
		case *pqformat.DecimalType:
			wholeDigits, scale = max(wholeDigits, logical.Precision-logical.Scale), max(scale, logical.Scale)
			continue
		case *pqformat.IntType:
			fitsInt32 = fitsInt32 && (logical.IsSigned || logical.BitWidth < 32)
		case *pqformat.TimestampType:
			unitNanos, _ := getUnitNanos(logical.Unit)
			hasNanos, isUTC = hasNanos || unitNanos == 1, isUTC || logical.IsAdjustedToUTC
		}
		const maxIntegerDigits = 20
		wholeDigits, hasNanos = max(wholeDigits, maxIntegerDigits), hasNanos || physical == pqformat.Int96
	}
	switch {
	case kind == vector.Int && fitsInt32:
		widened.Type.Set(pqformat.Int32)
	case kind == vector.Float && fitsFloat:
		widened.Type.Set(pqformat.Float)
	case kind == vector.Decimal:
		widened = newDecimalElement(min(wholeDigits+scale, maxParquetDecimalDigits), scale)
	case kind == vector.Timestamp:
		timestamp := &pqformat.TimestampType{IsAdjustedToUTC: isUTC, Unit: pqformat.TimeUnit{Value: &pqformat.NanoSeconds{}}}
		if !hasNanos {
			timestamp.Unit.Value, widened.ConvertedType = &pqformat.MicroSeconds{}, thrift.New(deprecated.TimestampMicros)
		}
		widened.Type, widened.LogicalType.Value = thrift.New(pqformat.Int64), timestamp
	default:
		return widened, false
	}
	return widened, true
}
