package infer

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-mr/riffle/internal/vector"
)

// Convert sets out, an empty vector of the kind of t, to the texts of the last Scan. t must be the
// type of that call's Evidence. An empty cell is null, and so is a null marker unless t is Text.
func (s *Scanner) Convert(t Type, out *vector.Vector) {
	switch out.Resize(len(s.texts)); t.Kind {
	case vector.Text:
		copy(out.Strings, s.texts)
		for row, text := range s.texts {
			if len(text) == 0 {
				out.SetNull(row)
			}
		}
		return
	case vector.Bool:
		for row, text := range s.texts {
			if out.Ints[row] = 0; isTrue(text) {
				out.Ints[row] = 1
			}
		}
	case vector.Int:
		copy(out.Ints, s.coefficients)
		for _, row := range s.irregularRows {
			out.Ints[row], _ = strconv.ParseInt(s.texts[row], 10, 64) // Scan has validated it
		}
	case vector.Decimal:
		s.convertDecimals(t, out)
	case vector.Float:
		s.convertFloats(out.Floats)
	case vector.Date:
		for row, seconds := range s.seconds {
			out.Ints[row] = seconds / vector.SecondsPerDay
		}
	case vector.Timestamp:
		copy(out.Ints, s.seconds)
		out.Clocks = append(out.Clocks, s.clocks...)
	}
	for _, row := range s.nullRows {
		out.SetNull(int(row))
	}
}

func (s *Scanner) convertDecimals(t Type, out *vector.Vector) {
	out.Scale = t.Scale
	if t.Precision == shortPrecision {
		// Every value has at most shortPrecision digits, so ScanNumbers has read the irregular ones too.
		for row, coefficient := range s.coefficients {
			out.Ints[row] = coefficient * vector.PowersOfTen[t.Scale-int(s.scales[row])]
		}
		return
	}
	out.Reset()
	for row, text := range s.texts {
		if s.scales[row] >= 0 {
			out.AppendDecimal(s.coefficients[row], int(s.scales[row]))
			continue
		}
		integer, fraction, _ := strings.Cut(s.normalize(text), ".")
		coefficient, _ := new(big.Int).SetString(integer+fraction, 10)
		out.AppendBigDecimal(coefficient, len(fraction))
	}
}

// convertFloats sets the nearest float of each number.
func (s *Scanner) convertFloats(floats []float64) {
	for row, coefficient := range s.coefficients {
		floats[row] = float64(coefficient) / math.Pow10(int(s.scales[row])) // both are exact
	}
	for _, row := range s.irregularRows {
		floats[row], _ = strconv.ParseFloat(s.normalize(s.texts[row]), 64) // Scan has validated it
	}
}

// ConvertToJSON is Convert for a vector of the kind JSON. Numbers keep their digits. Times keep
// their text too, unless the job states a layout.
func (s *Scanner) ConvertToJSON(t Type, out *vector.Vector) {
	if t.Kind == vector.Text {
		s.Convert(t, out)
		clear(out.Tags)
		return
	}
	copy(out.Resize(len(s.texts)).Strings, s.texts)
	tag := vector.TagString
	switch {
	case t.Kind == vector.Bool:
		for row, text := range s.texts {
			out.Strings[row] = strconv.FormatBool(isTrue(text))
		}
		tag = vector.TagBool
	case t.Kind.IsNumber():
		for row := 0; s.point != '.' && row < out.Len; row++ {
			out.Strings[row] = s.normalize(s.texts[row])
		}
		tag = vector.TagNumber
	case s.hasLayout:
		times := vector.New(vector.Of(t.Kind))
		s.Convert(t, times)
		var buffer []byte
		for row := range s.texts {
			if buffer = times.AppendText(buffer[:0], row); !t.HasZone {
				buffer = slices.DeleteFunc(buffer, func(c byte) bool { return c == 'Z' })
			}
			out.Strings[row] = out.Keep(buffer)
		}
	}
	for row := range out.Tags {
		out.Tags[row] = tag
	}
	for i := 0; tag == vector.TagNumber && i < len(s.irregularRows); i++ {
		if row := s.irregularRows[i]; isNonFinite(s.texts[row]) {
			out.Tags[row] = vector.TagString
		}
	}
	for _, row := range s.nullRows {
		out.SetNull(int(row))
	}
}
