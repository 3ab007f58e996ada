//go:build !amd64 || purego

package textconv

// ScanNumbers reads each text of the form -123.45 as a coefficient and a scale, and gives
// any other the scale NotPlain.
func ScanNumbers(texts []string, point byte, coefficients []int64, scales []int8) {
	scanNumbersPortable(texts, point, coefficients, scales)
}
