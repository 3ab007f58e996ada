//go:build !purego

package textconv

import (
	"sync"

	"golang.org/x/sys/cpu"
)

const vectorWidth = 16

// A numberLayout says how to read text of one length, index of the point and sign. The
// assembly depends on the offsets of its fields.
type numberLayout struct {
	// shuffle moves the digits to the end of a vector, and zeroes the rest.
	shuffle [vectorWidth]byte
	scale   int8
	sign    int64
}

// getNumberLayouts is indexed by length, index of the point (the length if there is none),
// and whether there is a minus sign.
var getNumberLayouts = sync.OnceValue(func() *[vectorWidth + 1][vectorWidth + 1][2]numberLayout {
	layouts := new([vectorWidth + 1][vectorWidth + 1][2]numberLayout)
	for length := range layouts {
		for pointIndex := range length + 1 {
			for signLength := range 2 {
				layout, source := &layouts[length][pointIndex][signLength], length-1
				for target := vectorWidth - 1; target >= 0; target, source = target-1, source-1 {
					if source == pointIndex {
						source--
					}
					if layout.shuffle[target] = 0x80; source >= signLength {
						layout.shuffle[target] = byte(source)
					}
				}
				layout.scale, layout.sign = int8(max(length-1-pointIndex, 0)), int64(1-2*signLength)
				if layout.shuffle[vectorWidth-1] == 0x80 { // there is no digit
					layout.scale = NotPlain
				}
			}
		}
	}
	return layouts
})

// scanPlainPrefix is ScanNumbers up to the first text that it cannot read, whose index it returns.
//
//go:noescape
func scanPlainPrefix(texts []string, point byte, coefficients *int64, scales *int8, layouts *numberLayout) int

// ScanNumbers reads each text of the form -123.45 as a coefficient and a scale, and gives
// any other the scale NotPlain.
func ScanNumbers(texts []string, point byte, coefficients []int64, scales []int8) {
	if !cpu.X86.HasAVX2 {
		scanNumbersPortable(texts, point, coefficients, scales)
		return
	}
	coefficients, scales = coefficients[:len(texts)], scales[:len(texts)]
	layouts := &getNumberLayouts()[0][0][0]
	for i := 0; i < len(texts); i++ {
		if i += scanPlainPrefix(texts[i:], point, &coefficients[i], &scales[i], layouts); i < len(texts) {
			coefficients[i], scales[i] = ScanLongNumber(texts[i], point)
		}
	}
}
