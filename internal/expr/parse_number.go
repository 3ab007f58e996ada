package expr

import (
	"bytes"
	"cmp"
	"math"
	"math/big"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

func (p *textParser) parseNumbers(in, out *vector.Vector) {
	if out.Resize(in.Len); in.Len == 0 {
		return
	}
	p.scales = vector.ResizeSlice(p.scales, in.Len)
	texts, point := in.Strings[:in.Len], cmp.Or(p.format.Decimal, '.')
	if out.Type.Kind == vector.Float {
		p.coefficients = vector.ResizeSlice(p.coefficients, in.Len)
		textconv.ScanNumbers(texts, point, p.coefficients, p.scales)
		p.finishFloats(in, out)
		return
	}
	textconv.ScanNumbers(texts, point, out.Ints, p.scales)
	scaleBytes := view.Slice[byte](view.SliceData(p.scales), in.Len)
	switch isUniform := bytes.Equal(scaleBytes[1:], scaleBytes[:in.Len-1]); {
	case isUniform && (p.scales[0] == 0 || p.scales[0] > 0 && out.Type.Kind == vector.Decimal):
		out.Scale = int(p.scales[0])
	case out.Type.Kind == vector.Decimal:
		p.finishDecimals(in, out)
	default:
		for row, scale := range p.scales {
			if scale == 0 {
				continue
			}
			if p.parseRow(in, row) {
				out.Ints[row] = p.value.Ints[0]
			} else {
				out.SetNull(row)
			}
		}
	}
}

func (p *textParser) finishFloats(in, out *vector.Vector) {
	floats, coefficients := out.Floats[:len(p.scales)], p.coefficients[:len(p.scales)]
	for row, scale := range p.scales {
		// The coefficient of -0 has lost its sign.
		if n := coefficients[row]; scale >= 0 && uint64(n+maxExactInt) <= 2*maxExactInt && (n != 0 || in.Strings[row][0] != '-') {
			floats[row] = float64(n) / float64(vector.PowersOfTen[scale])
		} else if p.parseRow(in, row) {
			floats[row] = p.value.Floats[0]
		} else {
			out.SetNull(row)
		}
	}
}

// finishDecimals reads the rows that are not plain, and brings all to one scale.
func (p *textParser) finishDecimals(in, out *vector.Vector) {
	// bigs holds the rows whose coefficient or scale does not fit in ints or p.scales.
	type bigDecimal struct {
		coefficient *big.Int
		scale       int
	}
	var bigs map[int]bigDecimal
	ints, maxScale := out.Ints[:len(p.scales)], int8(0)
	for row, scale := range p.scales {
		if scale == textconv.NotPlain {
			if scale = 0; !p.parseRow(in, row) {
				out.SetNull(row)
			} else if ints[row], scale = p.value.Ints[0], int8(p.value.Scale); len(p.value.Bigs) > 0 || p.value.Scale > math.MaxInt8 {
				if bigs == nil {
					bigs = map[int]bigDecimal{}
				}
				bigs[row], scale = bigDecimal{p.value.GetBig(0), p.value.Scale}, 0
			}
			p.scales[row] = scale
		}
		maxScale = max(maxScale, scale)
	}
	out.Scale = int(maxScale)
	for _, d := range bigs {
		out.Scale = max(out.Scale, d.scale)
	}
	row := 0
	for ; row < len(ints) && bigs == nil; row++ {
		if p.scales[row] == maxScale {
			continue
		}
		shifted, ok := vector.ShiftInt(ints[row], int(maxScale-p.scales[row]))
		if !ok {
			break
		}
		ints[row] = shifted
	}
	if row == len(ints) {
		return
	}
	for i, n := range ints { // the rows before row are already shifted
		coefficient := cmp.Or(bigs[i].coefficient, big.NewInt(n))
		if i >= row {
			coefficient = vector.ShiftBig(coefficient, out.Scale-int(p.scales[i])-bigs[i].scale)
		}
		out.Bigs = append(out.Bigs, coefficient)
	}
}
