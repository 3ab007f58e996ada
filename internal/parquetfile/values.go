package parquetfile

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/riffle-mr/riffle/internal/view"
)

// Values are values of one physical type. They alias a Reader's buffers.
type Values struct {
	Count int
	// Data has Width bytes for each value, as PLAIN stores them, but a byte for a boolean.
	Data  []byte
	Width int
	// Strings has the values of a BYTE_ARRAY, whose Width is 0.
	Strings []string
}

// GetNumbers returns the values as T, whose size must be v.Width.
func GetNumbers[T int32 | uint32 | int64 | float32 | float64](v *Values) []T {
	return view.Slice[T](view.SliceData(v.Data), len(v.Data)/int(view.SizeOf[T]()))
}

// GetBytes returns the bytes of one value.
func (v *Values) GetBytes(index int) []byte {
	if v.Width == 0 {
		return view.Bytes(v.Strings[index])
	}
	return v.Data[index*v.Width:][:v.Width]
}

// Slice returns the values from index start up to end.
func (v *Values) Slice(start, end int) Values {
	if v.Width == 0 {
		return Values{Count: end - start, Data: v.Data, Strings: v.Strings[start:end]}
	}
	return Values{Count: end - start, Data: v.Data[start*v.Width : end*v.Width], Width: v.Width}
}

// GetInt96Time returns a timestamp of Impala, Hive or Spark: nanoseconds, then a Julian day.
func (v *Values) GetInt96Time(index int) time.Time {
	const julianEpoch, microsPerDay = 2440588, 24 * 60 * 60 * 1e6
	value := v.GetBytes(index)
	nanos, days := int64(binary.LittleEndian.Uint64(value)), int64(int32(binary.LittleEndian.Uint32(value[8:])))-julianEpoch
	// Spark's own arithmetic wraps around for its last 6,700 years, and so must this.
	return time.UnixMicro(days*microsPerDay + nanos/1e3).Add(time.Duration(nanos % 1e3)).UTC()
}

// cutPlain makes v the first count values of data, and returns the rest.
func (v *Values) cutPlain(data []byte, count, width int) (rest []byte, err error) {
	if v.Count, v.Width = count, width; count*width > len(data) || width == 0 && count*LengthBytes > len(data) {
		return nil, errMissingValues
	}
	if width > 0 {
		v.Data = data[:count*width]
		return data[count*width:], nil
	}
	strings, text, offset := slices.Grow(v.Strings[:0], count)[:count], view.String(data), 0
	index := 0
	if count > 0 {
		// While lengths are equal, as those of codes and hashes are, an offset need not wait
		// for the load of the previous length.
		length := binary.LittleEndian.Uint32(data)
		for stride := LengthBytes + int(length); index < count && stride <= len(data)-offset; index, offset = index+1, offset+stride {
			value := data[offset : offset+stride]
			if binary.LittleEndian.Uint32(value) != length {
				break
			}
			strings[index] = view.String(value[LengthBytes:])
		}
	}
	for i := index; i < len(strings); i++ {
		start := offset + LengthBytes
		if start > len(data) {
			return nil, errMissingValues
		}
		if offset = start + int(binary.LittleEndian.Uint32(data[offset:start])); offset > len(text) {
			return nil, errMissingValues
		}
		strings[i] = text[start:offset]
	}
	v.Data, v.Strings = data[:offset], strings
	return data[offset:], nil
}
