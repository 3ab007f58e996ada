package textconv

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/riffle-mr/riffle/internal/codec"
	"github.com/riffle-mr/riffle/internal/scan"
	"github.com/riffle-mr/riffle/internal/view"
)

// compileJSON returns a formatter that writes what encoding/json would. It
// leaves to that package the types that need its rarer rules, and those that
// are within themselves, since their values may hold cycles.
func compileJSON(t reflect.Type, within []reflect.Type) Formatter {
	switch {
	case t == timeType:
		return func(dst []byte, p view.Pointer) ([]byte, error) {
			return append(AppendTime(append(dst, '"'), *view.At[time.Time](p)), '"'), nil
		}
	case HasText(t) || codec.Declares(t, reflect.TypeFor[json.Marshaler]()) || t == reflect.TypeFor[json.Number]() || slices.Contains(within, t):
		return standardJSON(t)
	}
	within = append(within, t)
	switch kind := t.Kind(); {
	case kind == reflect.String:
		return func(dst []byte, p view.Pointer) ([]byte, error) { return AppendJSONString(dst, *view.At[string](p)) }
	case kind == reflect.Float32:
		return jsonFloat[float32]
	case kind == reflect.Float64:
		return jsonFloat[float64]
	case reflect.Bool <= kind && kind <= reflect.Uintptr:
		format, _ := NewFormatter(Column{Type: t}) // it cannot fail for these kinds
		return format
	case kind == reflect.Pointer:
		elem := compileJSON(t.Elem(), within)
		return func(dst []byte, p view.Pointer) ([]byte, error) {
			if p = *view.At[view.Pointer](p); p.IsNil() {
				return append(dst, "null"...), nil
			}
			return elem(dst, p)
		}
	case kind == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return jsonArray(compileJSON(t.Elem(), within), t.Elem().Size())
	case kind == reflect.Struct:
		if fields, ok := PlainJSONFields(Column{Type: t}); ok {
			return jsonObject(fields, within)
		}
	}
	return standardJSON(t)
}

// PlainJSONFields returns the fields of a struct, unless that takes the rarer
// rules of encoding/json: embedded pointers, shadowed names, the string option.
func PlainJSONFields(c Column) (fields []Column, ok bool) {
	fields, err := c.Fields("json")
	names := map[string]bool{}
	for _, f := range fields {
		if names[f.Name] || f.HasOption("string") {
			return nil, false
		}
		names[f.Name] = true
	}
	return fields, err == nil && IsRecord(c.Type) && !slices.ContainsFunc(reflect.VisibleFields(c.Type), func(f reflect.StructField) bool {
		return f.Anonymous && f.Type.Kind() == reflect.Pointer
	})
}

// HasOption reports whether the column's tag has an option.
func (c Column) HasOption(name string) bool {
	return slices.Contains(strings.Split(c.Options, ","), name)
}

// NewJSONObject returns a formatter that writes columns, whose offsets count
// from its pointer, as members. Each has a comma in front, for EndJSONObject.
func NewJSONObject(columns []Column) (Formatter, error) {
	for _, c := range columns {
		if err := checkJSON(c, map[reflect.Type]bool{}); err != nil {
			return nil, err
		}
	}
	return jsonMembers(columns, nil), nil
}

// EndJSONObject puts braces around the members added from dst[start] on.
func EndJSONObject(dst []byte, start int) []byte {
	if len(dst) == start {
		return append(dst, "{}"...)
	}
	dst[start] = '{'
	return append(dst, '}')
}

func jsonObject(fields []Column, within []reflect.Type) Formatter {
	members := jsonMembers(fields, within)
	return func(dst []byte, p view.Pointer) ([]byte, error) {
		out, err := members(dst, p)
		return EndJSONObject(out, len(dst)), err
	}
}

func jsonMembers(fields []Column, within []reflect.Type) Formatter {
	type member struct {
		key    string
		offset uintptr
		format Formatter
		omit   func(view.Pointer) bool
	}
	members := make([]member, len(fields))
	for i, f := range fields {
		key, _ := AppendJSONString([]byte{','}, strings.ToValidUTF8(f.Name, "?"))
		members[i] = member{string(key) + ":", f.Offset, compileJSON(f.Type, within), omitted(f)}
	}
	return func(dst []byte, p view.Pointer) (_ []byte, err error) {
		for i := 0; i < len(members) && err == nil; i++ {
			m := &members[i]
			if field := p.Add(m.offset); m.omit == nil || !m.omit(field) {
				dst, err = m.format(append(dst, m.key...), field)
			}
		}
		return dst, err
	}
}

// omitted returns the test for the options omitempty and omitzero, or nil.
func omitted(f Column) func(view.Pointer) bool {
	empty, zero := f.HasOption("omitempty"), f.HasOption("omitzero")
	if !empty && !zero {
		return nil
	}
	return func(p view.Pointer) bool {
		pointer := p.Reflect(f.Type)
		v := pointer.Elem()
		if zero && v.IsZero() {
			return true
		} else if z, ok := pointer.Interface().(interface{ IsZero() bool }); zero && ok && z.IsZero() {
			return true
		}
		switch v.Kind() {
		case reflect.Struct:
			return false
		case reflect.Array, reflect.Map, reflect.Slice:
			return empty && v.Len() == 0
		}
		return empty && v.IsZero()
	}
}

func jsonArray(elem Formatter, size uintptr) Formatter {
	return func(dst []byte, p view.Pointer) (_ []byte, err error) {
		s := *view.At[[]struct{}](p)
		if s == nil {
			return append(dst, "null"...), nil
		}
		dst = append(dst, '[')
		for i := 0; i < len(s) && err == nil; i++ {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst, err = elem(dst, view.SliceData(s).Add(uintptr(i)*size))
		}
		return append(dst, ']'), err
	}
}

func jsonFloat[T float32 | float64](dst []byte, p view.Pointer) ([]byte, error) {
	v := *view.At[T](p)
	if f := float64(v); math.IsNaN(f) || math.IsInf(f, 0) {
		return dst, fmt.Errorf("JSON cannot hold the number %v", v)
	}
	dst = AppendFloat(dst, float64(v), 8*int(view.SizeOf[T]()))
	if n := len(dst); n > 4 && string(dst[n-4:n-1]) == "e-0" {
		dst = append(dst[:n-2], dst[n-1]) // 1e-7, as encoding/json has it
	}
	return dst, nil
}

// AppendJSONString adds s in quotes. JSON cannot hold text that is not UTF-8,
// and replacing the bytes at fault would merge different keys, so that is an error.
func AppendJSONString(dst []byte, s string) ([]byte, error) {
	const highs, hex = 0x8080808080808080, "0123456789abcdef"
	dst = append(dst, '"')
	// A short string is checked and copied as two parts that may overlap.
	if n, from := len(s), view.Bytes(s); 4 <= n && n <= 16 && cap(dst)-len(dst) > n {
		var first, last uint64
		if to := dst[len(dst):][:n]; n >= 8 {
			first, last = binary.LittleEndian.Uint64(from), binary.LittleEndian.Uint64(from[n-8:])
			binary.LittleEndian.PutUint64(to, first)
			binary.LittleEndian.PutUint64(to[n-8:], last)
		} else {
			low, high := binary.LittleEndian.Uint32(from), binary.LittleEndian.Uint32(from[n-4:])
			binary.LittleEndian.PutUint32(to, low)
			binary.LittleEndian.PutUint32(to[n-4:], high)
			first = uint64(low) | uint64(high)<<32
			last = first
		}
		if scan.MarkJSONEscapes(first)|scan.MarkJSONEscapes(last)|(first|last)&highs == 0 {
			return append(dst[:len(dst)+n], '"'), nil
		}
	}
	var all uint64
	for i := 0; i < len(s); i++ {
		for ; i+8 <= len(s); i += 8 {
			w := scan.Load(s[i:])
			if scan.MarkJSONEscapes(w) != 0 {
				break
			}
			dst, all = binary.LittleEndian.AppendUint64(dst, w), all|w
		}
		for ; i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\'; i++ {
			dst, all = append(dst, s[i]), all|uint64(s[i])
		}
		if i == len(s) {
			break
		} else if k := strings.IndexByte("\"\\\b\f\n\r\t", s[i]); k >= 0 {
			dst = append(dst, '\\', `"\bfnrt`[k])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[s[i]>>4], hex[s[i]&15])
		}
	}
	if all&highs != 0 && !utf8.ValidString(s) {
		return dst, fmt.Errorf("%.60q is not UTF-8, so JSON cannot hold it; convert the input to UTF-8 (Encoding), or write another format", s)
	}
	return append(dst, '"'), nil
}
