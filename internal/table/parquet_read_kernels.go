package table

import (
	"encoding/binary"
	"math/big"
	"slices"

	"github.com/riffle-mr/riffle/internal/vector"
	"github.com/riffle-mr/riffle/internal/view"
)

// extendSlice returns s with count more items, and those items, which are unspecified.
func extendSlice[T any](s []T, count int) (whole, added []T) {
	whole = slices.Grow(s, count)[:len(s)+count]
	return whole, whole[len(s):][:count]
}

func appendByCode[T any](dst, dictionary []T, codes []uint32) (_ []T, ok bool) {
	dst, added := extendSlice(dst, len(codes))
	return dst, gatherByCode(added, dictionary, codes)
}

// gatherByCode reports whether all codes are indexes of dictionary.
func gatherByCode[T any](dst, dictionary []T, codes []uint32) bool {
	limit := uint(len(dictionary))
	for ; len(codes) >= 4 && len(dst) >= 4; dst, codes = dst[4:], codes[4:] {
		a, b, c, d := uint(codes[0]), uint(codes[1]), uint(codes[2]), uint(codes[3])
		if a >= limit || b >= limit || c >= limit || d >= limit {
			return false
		}
		dst[0], dst[1], dst[2], dst[3] = dictionary[a], dictionary[b], dictionary[c], dictionary[d]
	}
	for i, code := range codes {
		if uint(code) >= limit {
			return false
		}
		dst[i] = dictionary[code]
	}
	return true
}

// insertNulls moves the rows of v, which has no nulls, to the indexes where nulls is false.
func insertNulls(v *vector.Vector, nulls []bool) {
	if len(nulls) == 0 {
		return
	}
	switch v.Len, v.Nulls = len(nulls), nulls; {
	case v.Type.Kind.IsString():
		v.Strings = insertAtNulls(v.Strings, nulls, "")
	case v.Type.Kind == vector.Float:
		valueCount := len(v.Floats)
		v.Floats, _ = extendSlice(v.Floats, len(nulls)-valueCount)
		insertNumberAtNulls(view.Slice[int64](view.SliceData(v.Floats), len(nulls))[:valueCount], nulls, 0)
	default:
		if v.Ints = insertNumberAtNulls(v.Ints, nulls, 0); len(v.Bigs) > 0 {
			v.Bigs = insertAtNulls(v.Bigs, nulls, new(big.Int))
		} else if len(v.Clocks) > 0 {
			v.Clocks = insertAtNulls(v.Clocks, nulls, vector.Clock{})
		}
	}
}

func insertAtNulls[T any](values []T, nulls []bool, null T) []T {
	source := len(values) - 1
	values, _ = extendSlice(values, len(nulls)-len(values))
	for i := len(nulls) - 1; i > source; i-- {
		if nulls[i] {
			values[i] = null
		} else {
			values[i] = values[source]
			source--
		}
	}
	return values
}

// insertNumberAtNulls is insertAtNulls without a branch that depends on the data.
func insertNumberAtNulls[T uint32 | int64](values []T, nulls []bool, null T) []T {
	source, flags := len(values)-1, view.Slice[byte](view.SliceData(nulls), len(nulls))
	values, _ = extendSlice(values, len(nulls)-len(values))
	values = values[:len(flags)]
	i := len(flags) - 1
	for ; i >= 0 && uint(source) < uint(len(values)); i-- {
		flag := flags[i]
		values[i] = (values[source]^null)&(T(flag)-1) ^ null
		source += int(flag) - 1
	}
	for ; i >= 0; i-- {
		values[i] = null
	}
	return values
}

// findNulls overwrites dst with whether each of levels is below maxLevel.
func findNulls(dst []bool, levels []byte, maxLevel byte) []bool {
	nulls, _ := extendSlice(dst[:0], len(levels))
	flags, i := view.Slice[byte](view.SliceData(nulls), len(nulls)), 0
	for ; maxLevel == 1 && i+8 <= len(levels); i += 8 {
		binary.LittleEndian.PutUint64(flags[i:], binary.LittleEndian.Uint64(levels[i:])^0x0101010101010101)
	}
	for ; i < len(levels); i++ {
		nulls[i] = levels[i] != maxLevel
	}
	return nulls
}

// selectByCode returns, in dst, those of rows whose code has the result 1. dst may be rows. ok
// is false if a code is not an index of results.
//
//go:noinline
func selectByCode(dst, rows []int32, codes []uint32, results []uint8) (_ []int32, ok bool) {
	count, limit := 0, uint(len(results))
	if len(rows) == len(codes) { // rows counts from 0
		row := 0
		for ; row+4 <= len(codes); row += 4 {
			group, out := (*[4]uint32)(codes[row:row+4]), (*[4]int32)(dst[count:count+4])
			a, b, c, d := uint(group[0]), uint(group[1]), uint(group[2]), uint(group[3])
			if a >= limit || b >= limit || c >= limit || d >= limit {
				return nil, false
			}
			second := results[a]
			third := second + results[b]
			fourth := third + results[c]
			out[0], out[second&3], out[third&3], out[fourth&3] = int32(row), int32(row+1), int32(row+2), int32(row+3)
			count += int(fourth + results[d])
		}
		rows = rows[row:]
	}
	for _, row := range rows {
		code := uint(codes[row])
		if code >= limit {
			return nil, false
		}
		dst[count] = row
		count += int(results[code])
	}
	return dst[:count], true
}
