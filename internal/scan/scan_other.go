//go:build !amd64 || purego

package scan

func find(dst []uint32, s string, a, b byte) (n, scanned int) { return findPortable(dst, s, a, b) }
func match(dst []uint64, s string, a, b byte)                 { matchPortable(dst, s, a, b) }
func edges(dst []uint32, s string, c *Class) (n, scanned int) { return edgesPortable(dst, s, c) }

func indexRows(fieldEnds, rowEnds []uint32, s string, quoteMask, quotedSeparatorMask uint64, separator byte) (fieldCount, rowCount int, hasQuotes, hasEscapes bool) {
	return indexRowsPortable(fieldEnds, rowEnds, s, quoteMask, quotedSeparatorMask, separator)
}
