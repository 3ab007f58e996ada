//go:build !purego

package scan

import "golang.org/x/sys/cpu"

// level picks each kernel's form: 0 is portable, 1 AVX2 and 2 AVX-512.
var level = func() uint8 {
	switch x := cpu.X86; {
	case !x.HasAVX2 || !x.HasBMI1 || !x.HasBMI2 || !x.HasPOPCNT:
		return 0
	case !x.HasAVX512BW || !x.HasAVX512VBMI || !x.HasAVX512VBMI2:
		return 1
	}
	return 2
}()

//go:noescape
func find(dst []uint32, s string, a, b byte) (n, scanned int)

//go:noescape
func match(dst []uint64, s string, a, b byte)

//go:noescape
func edges(dst []uint32, s string, c *Class) (n, scanned int)

//go:noescape
func find512(dst []uint32, s string, a, b byte) (n, scanned int) //nolint:unused // called from assembly

//go:noescape
func edges512(dst []uint32, s string, c *Class) (n, scanned int) //nolint:unused // called from assembly

func indexRows(fieldEnds, rowEnds []uint32, s string, quoteMask, quotedSeparatorMask uint64, separator byte) (fieldCount, rowCount int, hasQuotes, hasEscapes bool) {
	if level == 0 {
		return indexRowsPortable(fieldEnds, rowEnds, s, quoteMask, quotedSeparatorMask, separator)
	}
	return indexRowsAVX2(fieldEnds, rowEnds, s, quoteMask, quotedSeparatorMask, separator)
}

//go:noescape
func indexRowsAVX2(fieldEnds, rowEnds []uint32, s string, quoteMask, quotedSeparatorMask uint64, separator byte) (fieldCount, rowCount int, hasQuotes, hasEscapes bool)

// bitIndexes has, for each byte, the indexes of its set bits, one in each byte of the entry.
var bitIndexes = func() (table [256]uint64) { //nolint:unused // read from assembly
	for value := range table {
		for index := 7; index >= 0; index-- {
			if value>>index&1 != 0 {
				table[value] = table[value]<<8 | uint64(index)
			}
		}
	}
	return table
}()
