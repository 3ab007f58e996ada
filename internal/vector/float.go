package vector

import (
	"math"
	"strconv"
)

// GetNearestFloat returns the float nearest to a row of an Int, Decimal or Float, so it never
// reverses an order. A null gives 0.
func (v *Vector) GetNearestFloat(row int) float64 {
	if v.Type.Kind == Float {
		return v.Floats[row]
	}
	// Dividing one exact float by another rounds correctly.
	if n := v.Ints[row]; len(v.Bigs) == 0 && (v.Scale == 0 || v.Scale <= 22 && -1<<53 <= n && n <= 1<<53) {
		return float64(n) / math.Pow10(v.Scale)
	}
	f, _ := strconv.ParseFloat(v.GetText(row), 64) // a decimal is valid and within range
	return f
}
