package vector

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// GetTime returns a Date or Timestamp, in its own zone.
func (v *Vector) GetTime(row int) time.Time {
	if v.Type.Kind == Date {
		return time.Unix(v.Ints[row]*SecondsPerDay, 0).UTC()
	}
	clock := v.GetClock(row)
	t := time.Unix(v.Ints[row], int64(clock.Nanos))
	if clock.Zone != 0 {
		return t.In(time.FixedZone("", int(clock.Zone)*60))
	}
	return t.UTC()
}

// AppendText adds a row as people read it. Null adds nothing, and a nested value is JSON.
func (v *Vector) AppendText(dst []byte, row int) []byte {
	if v.IsNull(row) {
		return dst
	}
	switch v.Type.Kind {
	case Text, Bytes, JSON:
		return append(dst, v.Strings[row]...)
	case Int:
		return textconv.AppendInt(dst, v.Ints[row])
	case Decimal:
		if len(v.Bigs) == 0 && v.Scale <= textconv.MaxShortScale {
			return textconv.AppendDecimal(dst, v.Ints[row], v.Scale)
		}
		return v.appendDecimalText(dst, row)
	case Float:
		if v.Type.Bits == 32 {
			return textconv.AppendFloat(dst, v.Floats[row], 32)
		}
		return textconv.AppendFloat(dst, v.Floats[row], 64)
	case Bool:
		return strconv.AppendBool(dst, v.Ints[row] != 0)
	case Date:
		return textconv.AppendDate(dst, v.Ints[row])
	case Timestamp:
		return textconv.AppendTime(dst, v.GetTime(row))
	case TimeOfDay:
		if v.Ints[row] == SecondsPerDay*1e9 {
			return append(dst, "24:00:00"...)
		}
		return time.Unix(0, v.Ints[row]).UTC().AppendFormat(dst, "15:04:05.999999999")
	case UUID:
		id := view.Bytes(v.Strings[row])
		for _, size := range [...]int{4, 2, 2, 2} {
			dst, id = append(hex.AppendEncode(dst, id[:size]), '-'), id[size:]
		}
		return hex.AppendEncode(dst, id)
	}
	// Go's escapes keep the bytes that are not UTF-8, which JSON's cannot.
	dst, _ = v.appendJSON(dst, row, func(dst []byte, s string) ([]byte, error) {
		if !utf8.ValidString(s) {
			return strconv.AppendQuote(dst, s), nil
		}
		return textconv.AppendJSONString(dst, s)
	})
	return dst
}

// AppendTextRows adds each row as AppendText does, and then terminator. It appends to
// ends the length that dst has after each.
func (v *Vector) AppendTextRows(dst []byte, ends []int, terminator byte) ([]byte, []int) {
	switch kind, hasNulls := v.Type.Kind, len(v.Nulls) > 0; {
	case kind == Int && !hasNulls:
		return textconv.AppendInts(dst, ends, v.Ints[:v.Len], terminator)
	case kind == Decimal && !hasNulls && len(v.Bigs) == 0 && v.Scale <= textconv.MaxShortScale:
		for _, coefficient := range v.Ints[:v.Len] {
			dst = append(textconv.AppendDecimal(dst, coefficient, v.Scale), terminator)
			ends = append(ends, len(dst))
		}
	case kind == Float && !hasNulls && v.Type.Bits != 32:
		for _, f := range v.Floats[:v.Len] {
			dst = append(textconv.AppendFloat(dst, f, 64), terminator)
			ends = append(ends, len(dst))
		}
	default:
		for row := range v.Len {
			dst = append(v.AppendText(dst, row), terminator)
			ends = append(ends, len(dst))
		}
	}
	return dst, ends
}

// AppendJSONRows is AppendTextRows for AppendJSON, with a comma as the terminator. It
// calls fail for a row that JSON cannot hold, whose text is then unspecified.
func (v *Vector) AppendJSONRows(dst []byte, ends []int, fail func(row int, err error)) ([]byte, []int) {
	kind := v.Type.Kind
	if len(v.Nulls) == 0 && (kind == Int || kind == Decimal || kind == Float && !slices.ContainsFunc(v.Floats, isNonFinite)) {
		return v.AppendTextRows(dst, ends, ',')
	}
	for row := range v.Len {
		var err error
		switch {
		case kind == JSON && v.Tags[row] != TagString:
			dst = append(dst, v.Strings[row]...)
		case (kind == Text || kind == JSON) && !v.IsNull(row):
			dst, err = textconv.AppendJSONString(dst, v.Strings[row])
		default:
			dst, err = v.AppendJSON(dst, row)
		}
		if err != nil {
			fail(row, err)
		}
		dst = append(dst, ',')
		ends = append(ends, len(dst))
	}
	return dst, ends
}

func isNonFinite(f float64) bool { return math.IsNaN(f) || math.IsInf(f, 0) }

// GetText is AppendText as a string, which may be shared with v.
func (v *Vector) GetText(row int) string {
	if kind := v.Type.Kind; kind == Text || kind == Bytes || kind == JSON {
		return v.Strings[row]
	}
	return string(v.AppendText(nil, row))
}

// AppendJSON adds a row as JSON. Bytes are in base64. It fails on text that is not UTF-8.
func (v *Vector) AppendJSON(dst []byte, row int) ([]byte, error) {
	return v.appendJSON(dst, row, textconv.AppendJSONString)
}

func (v *Vector) appendJSON(dst []byte, row int, appendString func([]byte, string) ([]byte, error)) (_ []byte, err error) {
	if v.IsNull(row) {
		return append(dst, "null"...), nil
	}
	start := len(dst)
	switch kind := v.Type.Kind; {
	case kind == Text, kind == JSON && v.Tags[row] == TagString:
		return appendString(dst, v.Strings[row])
	case kind == Bytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), view.Bytes(v.Strings[row])), '"'), nil
	case kind.IsTime(), kind == TimeOfDay, kind == UUID, kind == Float && isNonFinite(v.Floats[row]):
		return append(v.AppendText(append(dst, '"'), row), '"'), nil
	case kind == List:
		for item := v.Offsets[row]; item < v.Offsets[row+1] && err == nil; item++ {
			dst, err = v.Children[0].appendJSON(append(dst, ','), int(item), appendString)
		}
		return enclose(dst, start, '[', ']'), err
	case kind == Struct:
		for i := 0; i < len(v.Children) && err == nil; i++ {
			if dst, err = appendString(append(dst, ','), v.Type.Fields[i].Name); err == nil {
				dst, err = v.Children[i].appendJSON(append(dst, ':'), row, appendString)
			}
		}
		return enclose(dst, start, '{', '}'), err
	case kind == Map:
		keys, values := v.Children[0].Children[0], v.Children[0].Children[1]
		for item := int(v.Offsets[row]); item < int(v.Offsets[row+1]) && err == nil; item++ {
			if dst, err = appendString(append(dst, ','), keys.GetText(item)); err == nil {
				dst, err = values.appendJSON(append(dst, ':'), item, appendString)
			}
		}
		return enclose(dst, start, '{', '}'), err
	}
	return v.AppendText(dst, row), nil
}

// enclose puts brackets around the items from dst[start] on, each of which follows a comma.
func enclose(dst []byte, start int, opening, closing byte) []byte {
	if len(dst) == start {
		return append(dst, opening, closing)
	}
	dst[start] = opening
	return append(dst, closing)
}
