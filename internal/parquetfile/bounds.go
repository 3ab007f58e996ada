package parquetfile

import "github.com/parquet-go/parquet-go/format"

// GetBounds returns a lower and an upper bound of the values of a column chunk, or nil if
// its statistics give none in the order of its logical type. The bounds ignore nulls and NaN,
// need not be values of the chunk, and may themselves be NaN.
func (f *Footer) GetBounds(rowGroupIndex, leafIndex int) *Values {
	leaf, statistics := f.leaves[leafIndex], &f.RowGroups[rowGroupIndex].Columns[leafIndex].Metadata.Statistics
	hasTypeOrder := false
	if leafIndex < len(f.ColumnOrders) {
		_, hasTypeOrder = f.ColumnOrders[leafIndex].Value.(*format.TypeDefinedOrder)
	}
	// Writers from before column orders compared everything as signed, which is right only for these.
	isSignedNumber := leaf.order == orderSigned && leaf.physicalType < format.ByteArray
	lower, upper := statistics.Min, statistics.Max
	if len(upper) == 0 && isSignedNumber {
		lower, upper = statistics.LegacyMin, statistics.LegacyMax
	}
	switch width := leaf.valueBytes; {
	case leaf.order == orderUndefined, len(upper) == 0, !hasTypeOrder && (len(f.ColumnOrders) > 0 || !isSignedNumber):
	case width == 0:
		return &Values{Count: 2, Strings: []string{string(lower), string(upper)}}
	case len(lower) == width && len(upper) == width:
		return &Values{Count: 2, Width: width, Data: append(lower[:width:width], upper...)}
	}
	return nil
}
