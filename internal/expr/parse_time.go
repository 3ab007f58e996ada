package expr

import (
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/vector"
)

func (p *textParser) parseTimes(in, out *vector.Vector) {
	ints, isDate := out.Resize(in.Len).Ints, out.Type.Kind == vector.Date
	if p.times == nil {
		p.times = new(textconv.TimeScanner)
	}
	texts := in.Strings[:len(ints)]
	for row := 0; row < len(texts); row++ {
		if row += p.times.ScanPrefix(texts[row:], ints[row:], isDate); row == len(texts) {
			break
		}
		if !p.parseRow(in, row) {
			out.SetNull(row)
		} else if ints[row] = p.value.Ints[0]; len(p.value.Clocks) > 0 {
			out.AllocClocks()[row] = p.value.Clocks[0]
		}
	}
}
